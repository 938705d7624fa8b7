package revision

import (
	"bytes"
	"encoding/json"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// AnnotationContent holds the fingerprint of the Composition that a revision
// stands for. A revision of Crossplane's gets it when it is first found current.
const AnnotationContent = "tenon.dev/content-digest"

// unrevised are the annotations that are no part of a revision. Tenon reads its own from the Composition. In the
// others, tools keep what they applied, which changes with spec.rollout.
var unrevised = []string{
	object.AnnotationAllowDataLoss, object.AnnotationDeletionGrace,
	corev1.LastAppliedConfigAnnotation,
	"kapp.k14s.io/original", "kapp.k14s.io/original-diff-md5",
	"objectset.rio.cattle.io/applied",
}

// schemaDefaults are Crossplane's, parents first. A * is each item of a list.
var schemaDefaults = []struct {
	path  string
	value any
}{
	{"publishConnectionDetailsWithStoreConfigRef", map[string]any{"name": "default"}},
	{
		"resources.*.readinessChecks",
		[]any{map[string]any{"type": "MatchCondition", "matchCondition": map[string]any{"type": "Ready", "status": "True"}}},
	},
	{"resources.*.readinessChecks.*.matchCondition.type", "Ready"},
	{"resources.*.readinessChecks.*.matchCondition.status", "True"},
}

// patchDefaults are those of a patch.
var patchDefaults = map[string]string{
	"type":                               "FromCompositeFieldPath",
	"transforms.*.match.fallbackTo":      "Value",
	"transforms.*.match.patterns.*.type": "literal",
	"transforms.*.math.type":             "Multiply",
	"transforms.*.string.type":           "Format",
}

// Fingerprint is like Hash, but the same whether or not defaults are spelled out,
// and whatever tool applied the Composition.
func Fingerprint(comp *v1.Composition) string {
	annotations := map[string]string{}
	maps.Copy(annotations, comp.Annotations)
	for _, key := range unrevised {
		delete(annotations, key)
	}
	return HashOf(comp.Labels, annotations, WithDefaults(&comp.Spec))
}

// SameContent reports whether two specs render alike.
func SameContent(a, b *v1.CompositionSpec) bool {
	return HashOf(WithDefaults(a)) == HashOf(WithDefaults(b))
}

// WithDefaults returns the content of a spec, with its defaults spelled out.
func WithDefaults(spec *v1.CompositionSpec) map[string]any {
	// What was decoded from JSON always encodes, and decodes again. Numbers stay
	// text, since a float would merge two large integers.
	encoded, _ := json.Marshal(spec.Content())
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	out := map[string]any{}
	_ = decoder.Decode(&out)

	out["mode"] = spec.EffectiveMode()
	for _, d := range schemaDefaults {
		setDefault(out, strings.Split(d.path, "."), d.value)
	}
	for path, value := range patchDefaults {
		for _, list := range []string{"resources", "patchSets"} {
			setDefault(out, strings.Split(list+".*.patches.*."+path, "."), value)
		}
	}
	return out
}

func setDefault(node any, path []string, value any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			setDefault(item, path[1:], value)
		}
	case map[string]any:
		if current := node[path[0]]; len(path) > 1 {
			setDefault(current, path[1:], value)
		} else if current == nil || current == "" {
			node[path[0]] = value
		}
	}
}
