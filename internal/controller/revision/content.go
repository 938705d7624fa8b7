package revision

import (
	"bytes"
	"encoding/json"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/revision"
)

// annotationContent holds the fingerprint of the Composition that a revision
// stands for. A revision of Crossplane's gets it when it is first found current.
const annotationContent = "tenon.dev/content-digest"

// copiesOfTheManifest are the annotations in which tools keep what they applied.
// They change with spec.rollout, which is no part of a revision.
var copiesOfTheManifest = []string{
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

// fingerprint is like Hash, but the same whether or not defaults are spelled out,
// and whatever tool applied the Composition.
func fingerprint(comp *v1.Composition) string {
	annotations := map[string]string{}
	maps.Copy(annotations, comp.Annotations)
	for _, key := range copiesOfTheManifest {
		delete(annotations, key)
	}
	return revision.HashOf(comp.Labels, annotations, withDefaults(&comp.Spec))
}

func sameContent(a, b *v1.CompositionSpec) bool {
	return revision.HashOf(withDefaults(a)) == revision.HashOf(withDefaults(b))
}

// standsFor reports whether one of the Composition's revisions holds it as it is,
// under a name that is not its hash. Crossplane may have hashed other defaults
// and does not always copy annotations, so its latest revision goes by the rest.
func standsFor(rev *v1.CompositionRevision, comp *v1.Composition, content string, latest bool) bool {
	if recorded, ok := rev.Annotations[annotationContent]; ok {
		return recorded == content
	}
	if recorded, ok := rev.Annotations[v1.AnnotationEarlierContent]; ok {
		return recorded == revision.HashOf(comp.Labels, comp.Annotations, withDefaults(&comp.Spec))
	}
	copied := maps.Clone(rev.Labels)
	delete(copied, v1.LabelCompositionName)
	delete(copied, v1.LabelCompositionHash)
	return latest && maps.Equal(copied, comp.Labels) && sameContent(&rev.Spec.CompositionSpec, &comp.Spec)
}

func withDefaults(spec *v1.CompositionSpec) map[string]any {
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

// snapshot returns the revision of the Composition as it is now, unnumbered.
func snapshot(comp *v1.Composition) *v1.CompositionRevision {
	rev := revision.Of(comp)
	rev.Annotations = map[string]string{annotationContent: fingerprint(comp)}
	return rev
}
