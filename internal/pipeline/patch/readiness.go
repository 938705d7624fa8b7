package patch

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/apis/patch/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// A check returns what a live resource waits for, or "" if it passes. It never
// quotes a field's value, which may be secret.
type check func(live step.Object) string

func (c *compiler) checks(list []v1beta1.ReadinessCheck, at *field.Path) []check {
	if len(list) == 0 {
		return []check{conditionCheck("Ready", "True")}
	}
	var out []check
	for i := range list {
		if k := c.check(&list[i], i, at.Index(i)); k != nil {
			out = append(out, k)
		}
	}
	return out
}

func (c *compiler) check(in *v1beta1.ReadinessCheck, index int, at *field.Path) check {
	kind := cmp.Or(in.Type,
		when(in.MatchCondition != nil, v1beta1.ReadinessCheckTypeMatchCondition),
		when(in.MatchString != "", v1beta1.ReadinessCheckTypeMatchString),
		when(in.MatchInteger != 0, v1beta1.ReadinessCheckTypeMatchInteger))
	var want any
	switch kind {
	case v1beta1.ReadinessCheckTypeNone:
		return nil
	case v1beta1.ReadinessCheckTypeMatchCondition:
		m := deref(in.MatchCondition)
		return conditionCheck(cmp.Or(m.Type, "Ready"), cmp.Or(m.Status, "True"))
	case v1beta1.ReadinessCheckTypeNonEmpty:
	case v1beta1.ReadinessCheckTypeMatchString:
		want = in.MatchString
	case v1beta1.ReadinessCheckTypeMatchInteger:
		want = in.MatchInteger
	case v1beta1.ReadinessCheckTypeMatchTrue:
		want = true
	case v1beta1.ReadinessCheckTypeMatchFalse:
		want = false
	default:
		c.unknown(at.Child("type"), kind,
			"None, NonEmpty, MatchString, MatchInteger, MatchTrue, MatchFalse or MatchCondition")
		return nil
	}
	if !c.require(in.FieldPath != "", at.Child("fieldPath"), kind) {
		return nil
	}
	path, err := ParsePath(in.FieldPath)
	if err != nil {
		c.Warnf(at.Child("fieldPath"), "%v; the check never passes", err)
		return func(step.Object) string { return fmt.Sprintf("readinessChecks[%d] cannot pass: %v", index, err) }
	}
	return fieldCheck(path, want, index)
}

// fieldCheck wants a field to be present and, unless want is nil, equal to it.
func fieldCheck(path Path, want any, index int) check {
	waiting := fmt.Sprintf("readinessChecks[%d] waits for %s to be %#v", index, path, want)
	if want == nil {
		waiting = fmt.Sprintf("readinessChecks[%d] waits for %s to be set", index, path)
	}
	return func(live step.Object) string {
		got, found, err := path.Get(live)
		switch {
		case err != nil:
			return waiting + ", but " + err.Error()
		case !found:
			return waiting
		case want == nil:
			return ""
		case object.TypeName(got) != object.TypeName(want):
			return waiting + ", but it is " + object.TypeName(got)
		}
		return when(object.Clone(got) != want, waiting)
	}
}

func conditionCheck(kind, status string) check {
	waiting := "waiting for condition " + kind + "=" + status
	return func(live step.Object) string {
		c := object.ConditionOf(live, kind)
		if cmp.Or(c.Status, "Unknown") == status {
			return ""
		}
		if c.Type == "" {
			return waiting
		}
		return describeCondition(c)
	}
}

// unready returns why a live resource is not ready, or "".
func (t *template) unready(live step.Object) string {
	if live == nil {
		return "not created yet"
	}
	var reason string
	for i := 0; i < len(t.checks) && reason == ""; i++ {
		reason = t.checks[i](live)
	}
	if reason == "" {
		return ""
	}
	// A provider says what went wrong in Synced, while Ready only says Creating.
	if synced := object.ConditionOf(live, object.TypeSynced); synced.Status == object.False {
		if cause := describeCondition(synced); cause != reason {
			return reason + "; " + cause
		}
	}
	return reason
}

func describeCondition(c object.Condition) string {
	return shorten(c.Type + "=" + c.Status + when(c.Reason != "", " ("+c.Reason+")") +
		when(c.Message != "", ": "+c.Message))
}
