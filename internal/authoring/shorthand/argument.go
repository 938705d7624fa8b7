package shorthand

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/suggest"
)

// Limits on one argument. A path is also a key of the starter's ConfigMap.
const (
	maxDepth      = 20
	maxPathLength = 253
)

var (
	fieldName = regexp.MustCompile(`^\w[\w-]*$`)

	// optionStart matches after a colon that ends a value. Any other colon, as
	// in postgres:16 or https://example.org, is part of the value.
	optionStart = regexp.MustCompile(`^[A-Za-z]+(=|:|$)`)
)

// An argument is one PATH:TYPE[:OPTION]... taken apart.
type argument struct {
	text string
	path []segment

	// types holds any number of "list" and "map", and then at most one other.
	types   []string
	options []option
}

// A segment is a name in a path. Brackets after it make the field a list.
type segment struct {
	name string
	list bool
}

type option struct {
	name, value string
	hasValue    bool
}

func parseArgument(text string) (argument, error) {
	a := argument{text: text}
	path, rest, found := strings.Cut(text, ":")
	if !found || rest == "" {
		return a, errors.Errorf("it has no type: write %s:string, or put quotes around an argument that has spaces", path)
	}
	var err error
	if a.path, err = parsePath(path); err != nil {
		return a, err
	}
	if a.types, rest, err = parseTypes(rest); err != nil {
		return a, err
	}
	if a.path[len(a.path)-1].list {
		a.types = slices.Insert(a.types, 0, "list")
	}
	if len(a.path)+len(a.types) > maxDepth {
		return a, errors.Errorf("it is nested more than %d levels deep", maxDepth)
	}
	a.options = parseOptions(rest)
	return a, nil
}

// parsePath returns a path that starts with spec or status.
func parsePath(text string) ([]segment, error) {
	if len(text) > maxPathLength {
		return nil, errors.Errorf("its path is longer than %d characters", maxPathLength)
	}
	var path []segment
	for part := range strings.SplitSeq(text, ".") {
		name, list := strings.CutSuffix(part, "[]")
		if !fieldName.MatchString(name) {
			return nil, errors.Errorf("%q is not a field name: use letters, digits, _ and -, with one dot between names", name)
		}
		path = append(path, segment{name, list})
	}
	if first := path[0]; first.name != "spec" && first.name != "status" {
		return slices.Insert(path, 0, segment{name: "spec"}), nil
	} else if len(path) == 1 || first.list {
		return nil, errors.Errorf("%[1]s is always an object: "+
			"write %[1]s.NAME for a field in it, or spec.%[1]s for a field of that name", first.name)
	}
	return path, nil
}

// Types returns the names of the types.
func Types() []string {
	return []string{"string", "integer", "number", "boolean", "int-or-string", "object", "list", "map"}
}

var typeAliases = map[string]string{"int": "integer", "float": "number", "bool": "boolean", "array": "list"}

func isContainer(typeName string) bool { return typeName == "list" || typeName == "map" }

// parseTypes reads the types at the start of text, and returns what follows.
func parseTypes(text string) (types []string, rest string, err error) {
	for rest = text; ; {
		word, after, _ := strings.Cut(rest, ":")
		name := cmp.Or(typeAliases[word], word)
		switch {
		case strings.HasPrefix(rest, "[]"):
			types, rest = append(types, "list"), rest[len("[]"):]
		case strings.HasPrefix(rest, "map[string]"):
			types, rest = append(types, "map"), rest[len("map[string]"):]
		case isContainer(name):
			types, rest = append(types, name), after
		case slices.Contains(Types(), name):
			return append(types, name), after, nil
		case strings.HasPrefix(word, "enum="):
			return append(types, "string"), rest, nil
		case len(types) > 0 && (rest == "" || strings.Contains(word, "=") || slices.Contains(Options(), word)):
			return types, rest, nil
		default:
			return nil, "", unknownType(word, len(types) > 0)
		}
	}
}

func unknownType(word string, mayBeOption bool) error {
	name, _, _ := strings.Cut(word, "=")
	if slices.Contains(Options(), name) {
		return errors.Errorf("the type comes before %s: use one of %s", name, strings.Join(Types(), ", "))
	}
	known := Types()
	if mayBeOption {
		known = append(known, Options()...)
	}
	if near := suggest.Closest(word, known); near != "" {
		return errors.Errorf("unknown type %q: did you mean %q?", word, near)
	}
	return errors.Errorf("unknown type %q: use one of %s", word, strings.Join(Types(), ", "))
}

func parseOptions(text string) []option {
	var options []option
	for text != "" {
		end := endOfOption(text)
		name, value, hasValue := strings.Cut(text[:end], "=")
		options = append(options, option{name, strings.ReplaceAll(value, `\:`, ":"), hasValue})
		text = strings.TrimPrefix(text[end:], ":")
	}
	return options
}

func endOfOption(text string) int {
	inValue := false
	for i := range len(text) {
		inValue = inValue || text[i] == '='
		if text[i] == ':' && (!inValue || (text[i-1] != '\\' && optionStart.MatchString(text[i+1:]))) {
			return i
		}
	}
	return len(text)
}
