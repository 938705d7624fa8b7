package lookup

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// Find returns the query's objects in its order. The caller owns them.
func (q *Query) Find(ctx context.Context, req *step.Request, state *step.State) ([]step.Object, error) {
	s := q.Of
	if s.Name == "" {
		env, _ := state.Context[step.EnvironmentKey].(map[string]any)
		var err error
		if s.Labels, err = q.resolveLabels(req.Composite, env); err != nil {
			return nil, err
		}
		// A selector with no label, or none left, must not match everything.
		if len(s.Labels) == 0 {
			return nil, nil
		}
	}
	found, err := req.Reader.Objects(ctx, s)
	if err != nil {
		return nil, err
	}
	if err := q.checkCount(len(found)); err != nil || !q.Multiple {
		return found, err
	}
	if err := q.sort(found); err != nil {
		return nil, err
	}
	if q.max != nil && uint64(len(found)) > *q.max {
		found = found[:*q.max]
	}
	return found, nil
}

func (q *Query) resolveLabels(composite, env step.Object) (map[string]string, error) {
	labels := map[string]string{}
	for _, l := range q.labels {
		if l.from == nil {
			labels[l.key] = l.value
			continue
		}
		source, where := composite, "composite"
		if l.fromEnvironment {
			source, where = env, "environment"
		}
		value, _, _ := l.from.Get(source)
		switch text, ok := value.(string); {
		case ok:
			labels[l.key] = text
		case l.optional:
		case value == nil:
			return nil, errors.Errorf("label %s needs %s of the %s, which is not set", l.key, l.from, where)
		default:
			return nil, errors.Errorf("label %s needs %s of the %s to be a string", l.key, l.from, where)
		}
	}
	return labels, nil
}

func (q *Query) checkCount(n int) error {
	switch {
	case q.Multiple && q.min != nil && uint64(n) < *q.min:
		return errors.Errorf("%d objects of kind %s match %s, and minMatch is %d", n, q.Of.Kind, q.describeLabels(), *q.min)
	case q.Multiple, n == 1, n == 0 && q.Optional:
		return nil
	case q.Of.Name != "":
		return errors.Errorf("%s %s does not exist: create it, or set policy.resolution to Optional",
			q.Of.Kind, strings.TrimPrefix(q.Of.Namespace+"/"+q.Of.Name, "/"))
	}
	return errors.Errorf("%d objects of kind %s match %s, and mode Single needs exactly one",
		n, q.Of.Kind, q.describeLabels())
}

// describeLabels names fields instead of quoting them: they may be secret.
func (q *Query) describeLabels() string {
	labels := map[string]bool{}
	for _, l := range q.labels {
		if l.from != nil {
			l.value = "<" + l.from.String() + ">"
		}
		labels[l.key+"="+l.value] = true
	}
	return strings.Join(slices.Sorted(maps.Keys(labels)), ",")
}

// sort counts a missing value as empty or zero, and keeps ties in their order.
func (q *Query) sort(objects []step.Object) error {
	var texts, numbers, others bool
	key := func(obj step.Object) (string, float64) {
		value, _, _ := q.sortBy.Get(obj)
		switch v := value.(type) {
		case nil:
		case string:
			texts = true
			return v, 0
		case int64:
			numbers = true
			return "", float64(v)
		case float64:
			numbers = true
			return "", v
		default:
			others = true
		}
		return "", 0
	}
	slices.SortStableFunc(objects, func(a, b step.Object) int {
		textA, numberA := key(a)
		textB, numberB := key(b)
		return cmp.Or(cmp.Compare(textA, textB), cmp.Compare(numberA, numberB))
	})
	if others || texts && numbers {
		return errors.Errorf("cannot sort by %s: it must be a string in every %s, or a number in every one",
			q.sortBy, q.Of.Kind)
	}
	return nil
}
