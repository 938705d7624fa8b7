package patch

import (
	"maps"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

const wildcard = "*"

// A Path is a parsed field path, such as spec.ports[0] or data[tls.crt].
// fieldpath.Paved does the same job, but parses the path and encodes the value
// as JSON on every call.
type Path struct {
	segments fieldpath.Segments
	// wild is set by [*] alone: in a.*.b the star is an ordinary key.
	wild bool
}

// ParsePath parses a field path.
func ParsePath(text string) (Path, error) {
	if text == "" {
		return Path{}, errors.New("is required: give a field path such as spec.region")
	}
	if len(text) > maxPathLength {
		return Path{}, errors.Errorf("is longer than the limit of %d characters for a field path", maxPathLength)
	}
	segments, err := fieldpath.Parse(text)
	if err != nil {
		return Path{}, errors.Errorf("%q is not a field path (%v): write it like a.b[0] or a[dotted.key]", text, err)
	}
	return Path{segments: segments, wild: strings.Contains(text, "[*]")}, nil
}

// CompilePath parses a field path that is written at a place in a Composition, and reports a mistake in it.
func CompilePath(text string, at *field.Path, report *step.Report) Path {
	path, err := ParsePath(text)
	if err != nil {
		report.Errorf(at, "%v", err)
	}
	return path
}

func (p Path) String() string { return p.segments.String() }

// Get returns the value at the path, without copying it. A path that leads
// through a null finds nothing; one that leads through a value of the wrong
// type is an error.
func (p Path) Get(obj step.Object) (value any, found bool, err error) {
	value = obj
	for i, s := range p.segments {
		if value == nil {
			return nil, false, nil
		}
		if s.Type == fieldpath.SegmentIndex {
			array, ok := value.([]any)
			if !ok {
				return nil, false, p.mismatch(i, value)
			}
			if s.Index >= uint(len(array)) {
				return nil, false, nil
			}
			value = array[s.Index]
			continue
		}
		fields, ok := value.(map[string]any)
		if !ok {
			return nil, false, p.mismatch(i, value)
		}
		if value, ok = fields[s.Field]; !ok {
			return nil, false, nil
		}
	}
	return value, true, nil
}

// lookup is Get for callers to whom a null or a mismatch is just as missing.
func (p Path) lookup(obj step.Object) any {
	value, _, _ := p.Get(obj)
	return value
}

// Set puts value at the path, without copying it, and creates whatever leads
// there. obj must not be nil.
func (p Path) Set(obj step.Object, value any) error {
	if err := p.checkIndexes(); err != nil {
		return err
	}
	_, err := p.set(obj, 0, value)
	return err
}

func (p Path) set(node any, i int, value any) (any, error) {
	if i == len(p.segments) {
		return value, nil
	}
	s := p.segments[i]
	if s.Type == fieldpath.SegmentIndex {
		array, ok := node.([]any)
		if !ok && node != nil {
			return nil, p.mismatch(i, node)
		}
		for uint(len(array)) <= s.Index {
			array = append(array, nil)
		}
		child, err := p.set(array[s.Index], i+1, value)
		if err != nil {
			return nil, err
		}
		array[s.Index] = child
		return array, nil
	}
	fields, ok := node.(map[string]any)
	if !ok && node != nil {
		return nil, p.mismatch(i, node)
	}
	child, err := p.set(fields[s.Field], i+1, value)
	if err != nil {
		return nil, err
	}
	if fields == nil {
		fields = map[string]any{}
	}
	fields[s.Field] = child
	return fields, nil
}

// checkIndexes bounds the arrays that writing to the path can create.
func (p Path) checkIndexes() error {
	for _, s := range p.segments {
		if s.Type == fieldpath.SegmentIndex && s.Index > maxIndex {
			return errors.Errorf("index %d is above the limit of %d", s.Index, maxIndex)
		}
	}
	return nil
}

func (p Path) mismatch(i int, found any) error {
	want := "an object"
	if p.segments[i].Type == fieldpath.SegmentIndex {
		want = "an array"
	}
	at := "the root"
	if i > 0 {
		at = p.segments[:i].String()
	}
	return errors.Errorf("%s is %s, not %s", at, object.TypeName(found), want)
}

// expand returns the paths that p stands for in obj. With wildcards, those are
// the matches that exist down to their last field.
func (p Path) expand(obj step.Object) []Path {
	if i := slices.IndexFunc(p.segments, p.isWildcard); i >= 0 {
		return expandFrom(obj, p.segments, i)
	}
	return []Path{p}
}

func expandFrom(obj step.Object, segments fieldpath.Segments, i int) []Path {
	for i < len(segments) && segments[i].Field != wildcard {
		i++
	}
	value, found, _ := Path{segments: segments[:i]}.Get(obj)
	if !found {
		return nil
	}
	if i == len(segments) {
		return []Path{{segments: segments}}
	}
	var paths []Path
	for _, child := range children(value) {
		next := slices.Clone(segments)
		next[i] = child
		paths = append(paths, expandFrom(obj, next, i+1)...)
	}
	return paths
}

func children(value any) []fieldpath.Segment {
	var segments []fieldpath.Segment
	switch v := value.(type) {
	case []any:
		for i := range uint(len(v)) {
			segments = append(segments, fieldpath.Segment{Type: fieldpath.SegmentIndex, Index: i})
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			segments = append(segments, fieldpath.Segment{Type: fieldpath.SegmentField, Field: key})
		}
	}
	return segments
}

func (p Path) isWildcard(s fieldpath.Segment) bool { return p.wild && s.Field == wildcard }

// container returns the outermost array or wildcard collection that the path
// leads into, and false with the path itself if there is none.
func (p Path) container() (Path, bool) {
	for i, s := range p.segments {
		if s.Type == fieldpath.SegmentIndex || p.isWildcard(s) {
			return Path{segments: p.segments[:i]}, i > 0
		}
	}
	return p, false
}

// under reports whether the path starts at the given top-level field.
func (p Path) under(name string) bool {
	return len(p.segments) > 0 && p.segments[0].Field == name
}
