package gotemplate

import (
	"reflect"
	"strings"

	"github.com/tenon-dev/tenon/internal/core/budget"
)

// The sizes, in bytes, that a value counts for beside its contents.
const (
	itemSize  = 16
	entrySize = 48
	// indentSize is what a level of depth adds to each line of YAML or JSON.
	indentSize = 4
	// parsedSize is the most that one value takes while it is being parsed.
	parsedSize = 400
	// workFactor is the most that a function takes for each byte that it reads.
	workFactor = 16
)

// A sizer adds up a value as if it were written out, counting shared parts as
// often as they appear. It gives up at the limits.
type sizer struct {
	size int
	// overhead is the memory that Go takes for the value beside its size.
	overhead int
}

func (s *sizer) add(value any, depth int) error {
	if depth > maxValueDepth {
		return errTooDeep
	}
	s.size += itemSize + depth
	s.overhead += budget.ValueSize - itemSize
	switch v := value.(type) {
	case nil, bool, int, int64, float64:
	case string:
		s.addText(v, depth)
	case []byte:
		s.size += len(v)
	case []any:
		for _, e := range v {
			if err := s.add(e, depth+1); err != nil {
				return err
			}
		}
	case map[string]any:
		s.overhead += budget.MapSize(len(v))
		for key, e := range v {
			s.addText(key, depth)
			if err := s.add(e, depth+1); err != nil {
				return err
			}
		}
	default:
		if err := s.addOther(reflect.ValueOf(value), depth); err != nil {
			return err
		}
	}
	if s.size > maxValueSize {
		return errTooLarge
	}
	return nil
}

func (s *sizer) addText(text string, depth int) {
	s.size += len(text)
	if depth > 0 {
		s.size += strings.Count(text, "\n") * depth * indentSize
	}
}

// addOther handles the typed lists, dicts and structs that functions return.
func (s *sizer) addOther(v reflect.Value, depth int) error {
	switch v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			if err := s.add(v.Index(i).Interface(), depth+1); err != nil {
				return err
			}
		}
	case reflect.Map:
		// The body of a loop over v.Seq2 is a closure, which would move every sizer to the heap.
		for entries := v.MapRange(); entries.Next(); {
			if err := s.add([]any{entries.Key().Interface(), entries.Value().Interface()}, depth); err != nil {
				return err
			}
		}
	case reflect.Struct:
		for i := range v.NumField() {
			s.size += itemSize + surfaceSize(v.Field(i))
		}
	default:
		s.size += surfaceSize(v)
	}
	return nil
}

// surfaceSize is the size of a value without what its elements refer to.
func surfaceSize(v reflect.Value) int {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	switch v.Kind() {
	case reflect.String:
		return v.Len()
	case reflect.Slice:
		return v.Len() * int(v.Type().Elem().Size())
	case reflect.Map:
		return v.Len() * entrySize
	default:
		return 0
	}
}
