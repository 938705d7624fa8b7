// Package placeholder finds the text that Go prints in place of a value that is
// missing or does not suit its format, such as <no value> and %!s(<nil>).
package placeholder

import (
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/redact"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// maxCounted bounds both the placeholders counted in one field, and the typed texts that are exempt.
const maxCounted = 100

// pattern also matches a placeholder that has passed through upper or toJson. A match never includes part of a
// value, so a message may quote it.
var pattern = regexp.MustCompile(`(?i)%!\pL?\((?:<nil>\)|MISSING\))?|(?:<|\\u003c)(?:no value|nil)(?:>|\\u003e)`)

// A Field is a field of an object that has a placeholder in its key or its value.
type Field struct {
	Path string
	// Text is the first placeholder in it.
	Text string
}

// Added returns the fields in which desired has more placeholders than live,
// sorted. The items of a list count together, since they may have moved.
//
// written is called only if there are any. It returns texts that someone typed,
// in which what looks like a placeholder is meant.
func Added(desired, live step.Object, written func() []string) []Field {
	if desired = withDecodedData(desired); !object.AnyString(desired, true, occurs) {
		return nil
	}
	meant := written()
	slices.SortFunc(meant, redact.LongestFirst)
	meant = slices.Compact(meant)
	meant = meant[:min(len(meant), maxCounted)]
	var added []Field
	had := find(withDecodedData(live), meant)
	for anyItem, fields := range find(desired, meant) {
		if len(fields) <= len(had[anyItem]) {
			continue
		}
		old := sets.New(had[anyItem]...)
		fresh := slices.DeleteFunc(slices.Clone(fields), old.Has)
		if len(fresh) == 0 {
			fresh = fields[:1]
		}
		added = append(added, fresh...)
	}
	slices.SortStableFunc(added, func(a, b Field) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(added, func(a, b Field) bool { return a.Path == b.Path })
}

// Lines returns the lines of a value's strings that look like they have a
// placeholder, without the white space around them.
func Lines(value step.Object) []string {
	var lines []string
	step.Leaves(value, func(_ fieldpath.Segments, leaf any) {
		text, _ := leaf.(string)
		for line := range strings.Lines(text) {
			if occurs(line) {
				lines = append(lines, strings.TrimSpace(line))
			}
		}
	})
	return lines
}

// IsOnly reports whether a text is one placeholder and nothing else.
func IsOnly(text string) bool { return pattern.FindString(text) == text }

// occurs reports whether a text has a placeholder. It runs on every string of every
// resource, so it rules most out before it tries the pattern.
func occurs(text string) bool { return strings.ContainsAny(text, `<%\`) && pattern.MatchString(text) }

// withDecodedData returns a Secret with its data decoded from base64, and any other object as it is.
func withDecodedData(obj step.Object) step.Object {
	if !object.IsSecret(obj) {
		return obj
	}
	out := maps.Clone(obj)
	out["data"] = object.MapScalars(obj["data"], func(value any) any {
		encoded, _ := value.(string)
		if plain, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			return string(plain)
		}
		return value
	})
	return out
}

// find lists each placeholder under its field's path without the indexes.
func find(obj step.Object, meant []string) map[string][]Field {
	found := map[string][]Field{}
	step.Leaves(obj, func(at fieldpath.Segments, leaf any) {
		text, _ := leaf.(string)
		for _, typed := range meant {
			text = strings.ReplaceAll(text, typed, "")
		}
		for i, segment := range at {
			if occurs(segment.Field) && !slices.Contains(meant, segment.Field) {
				// A key counts once, however much is under it.
				found[withoutIndexes(at[:i+1])+" key"] = []Field{{at[:i+1].String(), pattern.FindString(segment.Field)}}
			}
		}
		if !occurs(text) {
			return
		}
		anyItem, path := withoutIndexes(at), at.String()
		for _, match := range pattern.FindAllString(text, maxCounted) {
			found[anyItem] = append(found[anyItem], Field{path, match})
		}
	})
	return found
}

func withoutIndexes(path fieldpath.Segments) string {
	return slices.DeleteFunc(slices.Clone(path), func(s fieldpath.Segment) bool {
		return s.Type == fieldpath.SegmentIndex
	}).String()
}
