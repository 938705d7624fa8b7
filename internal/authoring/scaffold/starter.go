package scaffold

import (
	"bytes"
	"embed"
	"encoding/json"
	"path/filepath"
	"strconv"
	"strings"
	"text/template"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/authoring/authored"
	"github.com/tenon-dev/tenon/internal/authoring/example"
	"github.com/tenon-dev/tenon/internal/authoring/layout"
	"github.com/tenon-dev/tenon/internal/core/object"
)

//go:embed templates
var templates embed.FS

// starter is what the templates are filled with.
type starter struct {
	XRD *v1.CompositeResourceDefinition

	// Name is the kind that users write, in lower case.
	Name string

	// InputFile is the example's path from the test's folder.
	InputFile string

	Settings []setting

	// Expected has the settings that the example has a value for.
	Expected []setting

	// Outputs are the status fields that can hold the ConfigMap's name.
	Outputs []string
}

// A setting is a field of spec, as a key of the starter's ConfigMap.
type setting struct {
	Key, Type string
	Value     string
}

// From returns the field's path in the composite.
func (s setting) From() string { return "spec." + s.Key }

// To returns the key's path in the ConfigMap.
func (s setting) To() string {
	if strings.Contains(s.Key, ".") {
		return "data[" + s.Key + "]"
	}
	return "data." + s.Key
}

// Starter returns the files of an API made by New: its XRD, a Composition, an
// example and a test. The last two are in folders of their own, so that kubectl
// can apply the top folder before it knows the API's kinds.
func Starter(d authored.Definition) ([]File, error) {
	api, err := d.API(false, "")
	if err != nil {
		return nil, err
	}
	definition, err := layout.Definition(d.XRD, d.Order)
	if err != nil {
		return nil, err
	}
	e, err := example.For(api, example.Options{Full: true, Namespace: metav1.NamespaceDefault})
	if err != nil {
		return nil, err
	}
	if len(e.Problems) > 0 {
		return nil, errors.Errorf("cannot make a valid example (%s): loosen that field's limits, or give it example=VALUE",
			strings.Join(e.Problems, "; "))
	}

	name := strings.ToLower(api.Kind())
	s := &starter{XRD: d.XRD, Name: name, InputFile: "../examples/" + name + ".yaml"}
	s.addSettings(api.Schema.Properties["spec"], "", d.Order.Child("spec"), object.Map(e.Defaulted, "spec"))
	s.addOutputs(api.Schema.Properties["status"], d.Order.Child("status"))
	composition, err := s.fill("composition.tmpl")
	if err != nil {
		return nil, err
	}
	test, err := s.fill("test.tmpl")
	return []File{
		{"definition.yaml", definition.YAML},
		{"composition.yaml", composition},
		{filepath.Join("examples", name+".yaml"), e.YAML},
		{filepath.Join("tests", name+".yaml"), test},
	}, err
}

func (s *starter) addSettings(obj extv1.JSONSchemaProps, prefix string, order *layout.Order, values map[string]any) {
	for _, name := range layout.Keys(obj.Properties, order) {
		p := obj.Properties[name]
		if len(p.Properties) > 0 {
			s.addSettings(p, prefix+name+".", order.Child(name), object.Map(values, name))
			continue
		}
		one := setting{Key: prefix + name, Type: p.Type, Value: asText(values[name])}
		s.Settings = append(s.Settings, one)
		if values[name] != nil {
			s.Expected = append(s.Expected, one)
		}
	}
}

// asText returns what the starter's transforms make of a value.
func asText(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	raw, _ := json.Marshal(value) // It was decoded from JSON.
	return string(raw)
}

func (s *starter) addOutputs(status extv1.JSONSchemaProps, order *layout.Order) {
	for _, name := range layout.Keys(status.Properties, order) {
		p := status.Properties[name]
		if p.Type == "string" && len(authored.Limits(&p, strings.Clone)) == 0 {
			s.Outputs = append(s.Outputs, "status."+name)
		}
	}
}

func (s *starter) fill(name string) ([]byte, error) {
	t, err := template.New(name).Funcs(template.FuncMap{"yaml": layout.Inline}).ParseFS(templates, "templates/"+name)
	if err != nil {
		return nil, errors.Wrapf(err, "cannot read the template of %s", name)
	}
	var out bytes.Buffer
	err = t.Execute(&out, s)
	return out.Bytes(), errors.Wrapf(err, "cannot fill the template of %s", name)
}
