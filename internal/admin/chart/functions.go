package chart

import (
	"io/fs"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/cluster"
)

// A refusalError is a template's own complaint about the values.
type refusalError string

func (e refusalError) Error() string { return string(e) }

// functions returns Sprig's functions, and those of Helm's that the chart uses.
func functions(t *template.Template) template.FuncMap {
	f := sprig.TxtFuncMap()
	f["include"] = func(name string, data any) (string, error) {
		var text strings.Builder
		err := t.ExecuteTemplate(&text, name, data)
		return text.String(), err
	}
	f["toYaml"] = func(value any) (string, error) {
		text, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(text), "\n"), err
	}
	f["fromYaml"] = func(text string) (map[string]any, error) {
		value := map[string]any{}
		err := yaml.Unmarshal([]byte(text), &value)
		return value, err
	}
	f["fail"] = func(message string) (string, error) { return "", refusalError(message) }
	f["required"] = func(message string, value any) (any, error) {
		if value == nil || value == "" {
			return nil, refusalError(message)
		}
		return value, nil
	}
	// As under `helm template`, there is no cluster to look in.
	f["lookup"] = func(_, _, _, _ string) map[string]any { return map[string]any{} }
	return f
}

// linked is the chart's folder of links to the manifests beside it.
const linked = "files/"

// files is a template's .Files.
type files struct{}

// Get returns the text of a file.
func (files) Get(name string) (string, error) {
	text, err := cluster.Manifests.ReadFile(strings.TrimPrefix(name, linked))
	return string(text), err
}

// Glob returns the names that match, as keys.
func (files) Glob(pattern string) (map[string]bool, error) {
	names, err := fs.Glob(cluster.Manifests, strings.TrimPrefix(pattern, linked))
	found := map[string]bool{}
	for _, name := range names {
		found[linked+name] = true
	}
	return found, err
}
