package patch

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// An Endpoint is an object that patches read or write.
type Endpoint string

// The endpoints.
const (
	OnComposite   Endpoint = "composite"
	OnResource    Endpoint = "resource"
	OnEnvironment Endpoint = "environment"
)

const discardedMessage = "has no effect, because a pipeline can write only the composite's status; " +
	"write under status, or use mode Resources"

// A patch is one compiled patch, in one place.
type patch struct {
	// index is the place in its list of the patch, or of the set that holds it.
	index      int
	set        string
	indexInSet int
	// at is where it is written in the Composition.
	at *field.Path

	from, to   Endpoint
	sources    []Path
	combine    *format
	transforms []transform
	target     Path
	// badTarget is why toFieldPath could not be parsed.
	badTarget error

	required bool
	// merge is nil to replace the target.
	merge      *mergePolicy
	mergesLive bool
	// floats makes transforms see numbers as a function does.
	floats bool
	// discarded marks a write to the composite that the engine will not make.
	discarded bool
}

// String names the patch as its author wrote it.
func (p *patch) String() string {
	sources := make([]string, len(p.sources))
	for i, s := range p.sources {
		sources[i] = s.String()
	}
	set := when(p.set != "", fmt.Sprintf("patch %d of set %q, ", p.indexInSet, p.set))
	target := when(p.badTarget == nil, " to "+p.target.String())
	return fmt.Sprintf("patches[%d] (%s%s%s)", p.index, set, strings.Join(sources, ", "), target)
}

// evaluate returns the value to write, which may share memory with from, or the
// source that is missing.
func (p *patch) evaluate(account *budget.Account, from step.Object) (value any, missing *Path, err error) {
	value, missing, err = p.read(from)
	if missing != nil || err != nil {
		return nil, missing, err
	}
	for i, t := range p.transforms {
		if err := account.Borrow(transformSize(value)); err != nil {
			return nil, nil, err
		}
		if value, err = t(value); err != nil {
			return nil, nil, errors.Wrapf(p.quoteUnknownKey(err), "transforms[%d]", i)
		}
		if s, ok := value.(string); ok && len(s) > maxValueSize {
			return nil, nil, errors.Wrapf(errTooLarge, "transforms[%d]", i)
		}
	}
	if s, ok := value.(string); ok && len(p.transforms) > 0 && !utf8.ValidString(s) {
		// The API server would store this, and the value would never match.
		value = string([]rune(s))
	}
	return value, nil, p.badTarget
}

// transformSize returns the most memory that a transform of the value may need: two
// copies of it, or of the JSON in it.
func transformSize(value any) int {
	if s, ok := value.(string); ok {
		return 2 * (len(s) + budget.MeasureJSON(s).Size)
	}
	return 2 * budget.SizeOf(value)
}

func (p *patch) read(from step.Object) (value any, missing *Path, err error) {
	var values []any
	if p.combine != nil {
		values = make([]any, 0, len(p.sources))
	}
	for i := range p.sources {
		v, found, err := p.sources[i].Get(from)
		if err != nil {
			return nil, nil, err
		}
		if !found {
			return nil, &p.sources[i], nil
		}
		if p.floats && (p.combine != nil || len(p.transforms) > 0) {
			v = object.WithFloats(v)
		}
		if p.combine == nil {
			return v, nil, nil
		}
		values = append(values, v)
	}
	value, err = p.combine.apply(values...)
	return value, nil, err
}

// quoteUnknownKey adds the key to a map transform's error, if the key comes from the composite. Whoever sees
// the message can read the composite too. A value from a resource or the environment may be secret.
func (p *patch) quoteUnknownKey(err error) error {
	var unknown *unknownKeyError
	if p.from != OnComposite || !errors.As(err, &unknown) {
		return err
	}
	return errors.Errorf("%q is not a key of the map; use one of %s", shorten(unknown.key), unknown.known)
}

// absent is the error of a Required patch without a source.
func (p *patch) absent(source *Path) error {
	return errors.Errorf("the %s has no %s, which is required", p.from, source)
}

// write puts a copy of value at the target. live says that obj holds values
// from an earlier pass.
func (p *patch) write(obj step.Object, value any, live bool) error {
	if !p.target.wild {
		return p.writeAt(obj, p.target, value, live)
	}
	targets := p.target.expand(obj)
	if len(targets) == 0 {
		return errors.Errorf("the wildcard matches nothing in the %s; the whole path must exist before this patch runs", p.to)
	}
	if len(targets)*size(value, 0) > maxValueSize {
		return errTooLarge
	}
	for _, target := range targets {
		if err := p.writeAt(obj, target, value, live); err != nil {
			return err
		}
	}
	return nil
}

func (p *patch) writeAt(obj step.Object, at Path, value any, live bool) error {
	value = object.Clone(value)
	if p.merge != nil {
		policy := *p.merge
		policy.live = live
		if err := policy.checkWork(at.lookup(obj), value); err != nil {
			return err
		}
		value = policy.merge(at.lookup(obj), value)
	}
	return at.Set(obj, value)
}

// keepTarget gives the target the value that the live resource has there.
func (p *patch) keepTarget(desired, live step.Object) error {
	if p.badTarget != nil {
		return nil //nolint:nilerr // A path that cannot be parsed has no value to keep.
	}
	for _, at := range p.target.expand(desired) {
		if value := at.lookup(live); value != nil {
			if err := at.Set(desired, object.Clone(value)); err != nil {
				return err
			}
		}
	}
	return nil
}

// mergeLive merges the rendered target into what the live resource has there.
func (p *patch) mergeLive(desired, live step.Object) error {
	policy := *p.merge
	policy.live = true
	for _, at := range p.target.expand(desired) {
		rendered := at.lookup(desired)
		value := liveValue(live, at, rendered)
		if value == nil {
			continue
		}
		if rendered != nil {
			if err := policy.checkWork(value, rendered); err != nil {
				return err
			}
			value = policy.merge(value, rendered)
		}
		if err := at.Set(desired, value); err != nil {
			return err
		}
	}
	return nil
}
