package gotemplate

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unsafe"
)

// An identity tells one string from every other, for as long as it is referred to.
type identity struct {
	address uintptr
	length  int
}

// identify only compares addresses. Package reflect gives the same one, but allocates to do so.
func identify(text string) identity {
	return identity{uintptr(unsafe.Pointer(unsafe.StringData(text))), len(text)}
}

// known returns a literal of the template, or a string that was built from one.
func (in *instance) known(text string) (traced, bool) {
	id := identify(text)
	if t, ok := in.built[id]; ok {
		return t, true
	}
	return traced{text: text}, in.literals[id]
}

func (in *instance) trace(text string) traced {
	if isWords(text) {
		return traced{text: text}
	}
	if t, ok := in.known(text); ok {
		return t
	}
	return allData(text)
}

func (in *instance) remember(t traced) error {
	if isWords(t.text) {
		return nil
	}
	if in.built == nil {
		in.built = map[identity]traced{}
	}
	in.built[identify(t.text)] = t
	return in.allocate(entrySize + len(t.data)*2*itemSize)
}

// A resultKind says how a function builds its result from its arguments.
type resultKind int

const (
	// The zero kind returns a part of an argument, or else something new.
	_ resultKind = iota
	// concatenates writes out its arguments, with text between them or within.
	concatenates
	// joins does so with the items of a list.
	joins
	// indents puts spaces before each line.
	indents
	// replaces changes parts of its third argument.
	replaces
	// rewrites changes its second argument in ways that cannot be followed.
	rewrites
	// encodes returns one value, as YAML or JSON.
	encodes
)

var resultKinds = byName(map[string]resultKind{
	"print printf println cat quote squote repeat upper lower setResourceNameAnnotation": concatenates,

	"indent nindent":                         indents,
	"join":                                   joins,
	"replace":                                replaces,
	"regexReplaceAll regexReplaceAllLiteral": rewrites,
	"toYaml toJson toPrettyJson toRawJson":   encodes,
})

// An invocation is a call of a function that has returned.
type invocation struct {
	*meteredFunc
	args []any
}

// follow notes the origin of a string that a function returned, and returns what to use for it.
func (in *instance) follow(call invocation, result string) (string, error) {
	if isWords(result) {
		return result, nil
	}
	if found, err := in.followPart(call.args, result); found {
		return result, err
	}
	t, err := in.assembled(call, result)
	if err != nil || t.text == "" {
		return result, err
	}
	// Go shares the bytes of some strings, such as those of one character.
	t.text = strings.Clone(t.text)
	return t.text, in.remember(t)
}

// followParts notes the origin of the strings that a function has split its argument into.
func (in *instance) followParts(args []any, result any) error {
	parts, _ := result.([]string)
	if numbered, ok := result.(map[string]string); ok {
		parts = slices.Collect(maps.Values(numbered))
	}
	for _, part := range parts {
		if _, err := in.followPart(args, part); err != nil {
			return err
		}
	}
	return nil
}

// followPart handles a result that shares its bytes with a known argument.
func (in *instance) followPart(args []any, part string) (found bool, err error) {
	for _, arg := range args {
		text, _ := arg.(string)
		at, from := identify(part).address, identify(text).address
		if part == "" || at < from || at+uintptr(len(part)) > from+uintptr(len(text)) {
			continue
		}
		if whole, ok := in.known(text); ok {
			start := int(at - from) //nolint:gosec // It is an offset into text.
			return true, in.remember(whole.slice(start, start+len(part)))
		}
	}
	return false, nil
}

// assembled traces a new string. It returns no text for one that is all data.
func (in *instance) assembled(call invocation, result string) (traced, error) {
	isKnown := func(i int) bool {
		_, ok := in.known(arguments{values: call.args}.text(i))
		return ok
	}
	hasData := func(arg any) bool { return len(in.traceValue(arg).data) > 0 }
	isMixed := func(arg any) bool {
		text, _ := arg.(string)
		return in.trace(text).isMixed()
	}
	switch how := call.resultKind; {
	case how == concatenates, how == joins, how == replaces && isKnown(2):
		return in.retrace(call, result)
	case how == indents:
		args := arguments{values: call.args}
		return in.trace(args.text(1)).indented(result, int(args.number(0))), nil
	case how == encodes:
		if text, ok := call.args[0].(string); ok && isWords(text) {
			return traced{text: result}, nil
		}
		// The line break that ends YAML is the helper's.
		return traced{result, []span{{end: len(strings.TrimSuffix(result, "\n"))}}}, nil
	case how == rewrites && isKnown(1) && !slices.ContainsFunc(call.args[1:], hasData):
		return traced{text: result}, nil
	case how == rewrites && isKnown(1) && !in.traceValue(call.args[1]).isOneValue(),
		slices.ContainsFunc(call.args, isMixed):
		return allMixed(result), nil
	}
	return traced{}, nil
}

func allMixed(text string) traced { return traced{text, []span{{end: len(text), mixed: true}}} }

// retrace finds where the data is in a result, by repeating the call with marks around the data.
func (in *instance) retrace(call invocation, result string) (traced, error) {
	m := &marker{instance: in}
	args := slices.Clone(call.args)
	for i, arg := range args {
		switch {
		case call.resultKind == joins && i == 1:
			args[i] = m.markItems(arg)
		case call.resultKind != replaces || i > 0:
			args[i] = m.markValue(arg)
		}
	}
	if m.mark == "" {
		return traced{text: result}, nil
	}
	text, err := call.again(args)
	if t, ok := m.mark.remove(text); ok && t.text == result {
		return t, err
	}
	return allMixed(result), err
}

// traceValue returns a value as it is printed, if that can hold data.
func (in *instance) traceValue(value any) traced {
	switch v := value.(type) {
	case nil, bool, int, int64, float64:
		return traced{}
	case string:
		return in.trace(v)
	}
	return in.trace(fmt.Sprint(normalized(value)))
}
