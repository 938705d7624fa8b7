package rbac

import (
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
)

// An entry is a line of a template's YAML, with the lines indented under it. A
// YAML parser would refuse the text: with every branch taken, keys repeat.
type entry struct {
	key, value string
	indent     int
	children   []*entry
}

func outline(text string) *entry {
	root := &entry{indent: -1}
	if strings.HasPrefix(strings.TrimSpace(text), "{") && root.addFlow(text) {
		return root
	}
	path := []*entry{root}
	for line := range strings.Lines(text) {
		content := strings.TrimSpace(line)
		if content == "" || content[0] == '#' {
			continue
		}
		e := &entry{indent: len(line) - len(strings.TrimLeft(line, " "))}
		// An action that opens a line has most often been trimmed up to it.
		key, value, keyed := strings.Cut(strings.TrimPrefix(content, computed), ":")
		value, _, _ = strings.Cut(value, " #")
		e.key, e.value = strings.Trim(key, `"' `), strings.Trim(value, "\"' \t")
		if strings.HasPrefix(e.value, "{") {
			e.addFlow(e.value)
		}
		if !keyed {
			// It may be indented by its own action, so it says nothing of the structure.
			last := path[len(path)-1]
			last.children = append(last.children, e)
			continue
		}
		for path[len(path)-1].indent >= e.indent {
			path = path[:len(path)-1]
		}
		parent := path[len(path)-1]
		parent.children, path = append(parent.children, e), append(path, e)
	}
	return root
}

// addFlow adds the keys of a mapping in braces, and reports whether it parsed.
func (e *entry) addFlow(text string) bool {
	var object map[string]any
	if yaml.Unmarshal([]byte(text), &object) != nil {
		return false
	}
	e.addObject(object)
	return true
}

func (e *entry) addObject(object map[string]any) {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		child := &entry{key: key}
		child.value, _ = object[key].(string)
		if inner, ok := object[key].(map[string]any); ok {
			child.addObject(inner)
		}
		e.children = append(e.children, child)
	}
}

func (e *entry) has(key string) bool { return len(e.values(key)) > 0 }

func (e *entry) values(key string) []string {
	var values []string
	for _, c := range e.children {
		if c.key == key {
			values = append(values, c.value)
		}
	}
	return values
}

// types pairs the apiVersions and kinds right under the entry. Branches may
// give several of either. Where it is unclear which go together, the apiVersion
// is left empty.
func (e *entry) types() []v1.TypeReference {
	versions, kinds := e.values("apiVersion"), e.values("kind")
	if len(kinds) == 0 {
		return nil
	}
	types := make([]v1.TypeReference, max(len(versions), len(kinds)))
	for i := range types {
		types[i].Kind = kinds[min(i, len(kinds)-1)]
		if len(versions) == len(kinds) || len(versions) == 1 || len(kinds) == 1 && len(versions) > 0 {
			types[i].APIVersion = versions[min(i, len(versions)-1)]
		}
	}
	return types
}

// nestedTypes returns the types two levels down: those of a Usage's two sides,
// or of a template's requirements.
func (e *entry) nestedTypes() []v1.TypeReference {
	var types []v1.TypeReference
	for _, section := range e.children {
		if section.key != "spec" && section.key != "requirements" {
			continue
		}
		for _, item := range section.children {
			types = append(types, item.types()...)
		}
	}
	return types
}
