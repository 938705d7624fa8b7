// Package shorthandtest makes random shorthand for tests.
package shorthandtest

import (
	"fmt"
	"math/rand/v2"
)

type source struct{ *rand.Rand }

// Random returns valid arguments that use the whole shorthand, with names and
// values that YAML would misread. A seed always gives the same ones.
func Random(seed uint64) []string {
	s := source{rand.New(rand.NewPCG(seed, 0))}
	arguments := s.fields("", 0)
	if s.oneIn(2) {
		arguments = append(arguments, s.fields("status.", 0)...)
	}
	s.Shuffle(len(arguments), func(i, j int) { arguments[i], arguments[j] = arguments[j], arguments[i] })
	return arguments
}

func (s source) oneIn(n int) bool { return s.IntN(n) == 0 }

func (s source) pick(words ...string) string { return words[s.IntN(len(words))] }

func (s source) maybe(option string) string { return s.pick("", option) }

func (s source) fields(prefix string, depth int) []string {
	names := []string{
		"name", "size", "y", "no", "null", "1e3", "007", "fav_number", "dry-run", "type", "properties", "items",
		"default", "kind", "metadata", "True",
	}
	var arguments []string
	for _, i := range s.Perm(len(names))[:1+s.IntN(4)] {
		path, required := prefix+names[i], ""
		if prefix != "status." && s.oneIn(3) {
			required = ":required"
		}
		if depth == 3 || !s.oneIn(3) {
			arguments = append(arguments, path+":"+s.leaf()+required+s.maybe(":desc="+s.text()))
			continue
		}
		switch s.IntN(4) {
		case 0:
			path += "[]"
		case 1:
			arguments = append(arguments, path+":"+s.pick("list", "map", "list:minItems=2", "map:list", "object")+required)
		case 2:
			arguments = append(arguments, path+":object:optional")
		}
		arguments = append(arguments, s.fields(path+".", depth+1)...)
	}
	return arguments
}

func (s source) text() string {
	return s.pick("y", "No", "null", "~", "1e3", "0x1F", "12:30", "2030-01-01", "<<", `say "hi"`, "it's", "two\nlines",
		" lead\n\ttab ",
		"a: b #c", "- x", "{{ x }}", "*star", "https://example.org/a?b=c&d", "naïve\u2028é", "a|b`c`", "%d")
}

func (s source) leaf() string {
	typeName, options, value := s.scalar()
	switch s.IntN(8) {
	case 0:
		return s.pick("list:", "[]") + typeName + options +
			s.pick("", ":minItems=3", ":maxItems=2", ":maxItems=0", ":default=")
	case 1:
		return s.pick("map:", "map[string]") + typeName + options + s.pick("", ":minItems=2", ":default=k="+value)
	case 2:
		return s.pick("object", "list:object", "list:map:"+typeName+options)
	}
	return typeName + options + s.pick("", "", ":default="+value, ":example="+value)
}

// scalar returns a type, options for it, and a value that they allow.
func (s source) scalar() (typeName, options, value string) {
	low := s.IntN(200) - 100
	switch s.IntN(10) {
	case 0:
		return "boolean", "", s.pick("true", "false")
	case 1:
		return "integer", s.maybe(fmt.Sprint(":min=", low)) + s.maybe(fmt.Sprint(":max=", low+s.IntN(3))), fmt.Sprint(low)
	case 2:
		return "integer", fmt.Sprintf(":multipleOf=7:min=%d:max=%d", 7*low-6, 7*low+3), fmt.Sprint(7 * low)
	case 3:
		return "number", fmt.Sprintf(":min=%d.25:max=%[1]d.75", low+100) + s.maybe(":multipleOf=0.5"),
			fmt.Sprint(low+100, ".5")
	case 4:
		value = s.text()
		return "string", ":enum=" + value + ",other", value
	case 5:
		return "string", s.pick(":format=email", ":format=email:maxLength=10", `:format=email:pattern=@b\.io$`), "a@b.io"
	case 6:
		return "string", s.pick(`:pattern=^[a-z]{2}-[a-z]+-\d$`, ":pattern=west") + s.maybe(":minLength=9") +
			s.maybe(":maxLength=9"), "eu-west-1"
	case 7:
		return "int-or-string", "", s.pick("80", "http")
	}
	value = s.text()
	return "string", s.maybe(fmt.Sprint(":minLength=", len([]rune(value)))) +
		s.maybe(fmt.Sprint(":maxLength=", len(value))), value
}
