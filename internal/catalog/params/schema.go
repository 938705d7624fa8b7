package params

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/go-openapi/jsonpointer"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/core/pattern"
)

const (
	// These bound a schema once its references are inlined, which can multiply its size.
	maxSchemaBytes = 8 << 20
	maxSchemaNodes = 20000
	maxRefDepth    = 8
	// instructionBytes is the size of one instruction of a compiled pattern.
	instructionBytes = 40
	maxFaults        = 10
)

// Check validates the parameters against a JSON Schema of draft 4. If the schema cannot be
// understood, any parameters pass, and the broker validates them.
func (p Parameters) Check(schema *runtime.RawExtension) error {
	compiled := compile(schema)
	if compiled == nil {
		return nil
	}
	var redactor Redactor
	redactor.Hide(p.Secret)
	var faults []string
	for _, err := range validate.NewSchemaValidator(compiled, nil, "parameters", strfmt.Default).Validate(p.All).Errors {
		faults = append(faults, redactor.Text(strings.Replace(err.Error(), " in body", "", 1)))
	}
	if len(faults) == 0 {
		return nil
	}
	slices.Sort(faults)
	faults = slices.Compact(faults)
	return invalid("the parameters do not fit the plan's schema: %s",
		strings.Join(faults[:min(len(faults), maxFaults)], "; "))
}

func compile(schema *runtime.RawExtension) *spec.Schema {
	var root map[string]any
	if schema == nil || utiljson.Unmarshal(schema.Raw, &root) != nil {
		return nil
	}
	in := inliner{root: root}
	inlined := in.schema(root, 0)
	if in.failed {
		return nil
	}
	data, err := json.Marshal(inlined)
	compiled := &spec.Schema{}
	if err != nil || json.Unmarshal(data, compiled) != nil {
		return nil
	}
	return compiled
}

// An inliner copies a schema with its references resolved, since the validator
// follows none.
type inliner struct {
	root         map[string]any
	nodes, bytes int
	failed       bool
}

func (in *inliner) schema(node any, refs int) any {
	if in.nodes++; in.nodes > maxSchemaNodes || in.bytes > maxSchemaBytes {
		in.failed = true
		return nil
	}
	switch node := node.(type) {
	case []any:
		out := make([]any, len(node))
		for i, item := range node {
			out[i] = in.schema(item, refs)
		}
		return out
	case map[string]any:
		if ref, ok := node["$ref"].(string); ok {
			return in.follow(ref, refs)
		}
		return in.keywords(node, refs)
	}
	in.bytes += budget.SizeOf(node)
	return node
}

func (in *inliner) keywords(node map[string]any, refs int) map[string]any {
	out := map[string]any{}
	for keyword, value := range node {
		switch keyword {
		case "items", "additionalItems", "additionalProperties", "not", "allOf", "anyOf", "oneOf":
			out[keyword] = in.schema(value, refs)
		case "properties", "patternProperties", "dependencies":
			named, _ := value.(map[string]any)
			schemas := make(map[string]any, len(named))
			for name, item := range named {
				in.bytes += len(name)
				schemas[name] = in.schema(item, refs)
			}
			out[keyword] = schemas
		case "type", "enum", "required", "pattern", "multipleOf", "uniqueItems",
			"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
			"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties":
			in.bytes += budget.SizeOf(value)
			out[keyword] = value
		}
	}
	// Go's regular expressions lack some of JavaScript's, such as lookahead.
	if text, ok := out["pattern"].(string); ok && !in.compiles(text) {
		delete(out, "pattern")
	}
	// Later drafts give the bound itself where draft 4 has a flag.
	for exclusive, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if _, flag := out[exclusive].(bool); !flag && out[exclusive] != nil {
			out[bound], out[exclusive] = out[exclusive], true
		}
	}
	return out
}

// follow resolves a reference within the schema. One that leaves it, or that
// recurs too deep, allows anything.
func (in *inliner) follow(ref string, refs int) any {
	target, err := url.Parse(ref)
	if err != nil || !strings.HasPrefix(ref, "#") || refs >= maxRefDepth {
		return map[string]any{}
	}
	pointer, err := jsonpointer.New(target.Fragment)
	if err != nil {
		return map[string]any{}
	}
	node, _, err := pointer.Get(in.root)
	if err != nil {
		return map[string]any{}
	}
	return in.schema(node, refs+1)
}

func (in *inliner) compiles(text string) bool {
	instructions, err := pattern.Instructions(text)
	in.bytes += instructions * instructionBytes
	return err == nil && instructions > 0
}
