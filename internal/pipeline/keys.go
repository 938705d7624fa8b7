package pipeline

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	graphv1 "github.com/tenon-dev/tenon/apis/graph/v1alpha1"
	"github.com/tenon-dev/tenon/apis/patch/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// A misspelt label or annotation of Tenon's would do nothing, and leave its
// resource without the protection that it asks for. This file finds such keys
// where a Composition spells them out, and again in what it renders.

var keyMaps = []string{object.InLabels, object.InAnnotations}

// checkInputKeys checks the input of a built-in step. What cannot be decoded is
// the step's own to report.
func checkInputKeys(builtin string, input []byte, at *field.Path, report *step.Report) {
	switch builtin {
	case "function-patch-and-transform":
		in := &v1beta1.Resources{}
		_ = kjson.Unmarshal(input, in)
		checkPatchKeys(in, at, report)
	case GraphFunction:
		in := &graphv1.Graph{}
		_ = kjson.Unmarshal(input, in)
		for i := range in.Resources {
			checkObjectKeys(in.Resources[i].Template, nil, at.Child("resources").Index(i).Child("template"), report)
		}
	case "function-go-templating":
		var in step.Object
		_ = kjson.Unmarshal(input, &in)
		at = at.Child("inline")
		checkTextKeys(object.String(in, "inline", "template"), at.Child("template"), report)
		for i, item := range object.Slice(in, "inline", "templates") {
			text, _ := item.(string)
			checkTextKeys(text, at.Child("templates").Index(i), report)
		}
	}
}

func checkPatchKeys(in *v1beta1.Resources, at *field.Path, report *step.Report) {
	sets := map[string][]string{}
	for i, set := range in.PatchSets {
		sets[set.Name] = checkTargets(set.Patches, nil, at.Child("patchSets").Index(i).Child("patches"), report)
	}
	for i := range in.Resources {
		t, at := &in.Resources[i], at.Child("resources").Index(i)
		checkObjectKeys(t.Base, checkTargets(t.Patches, sets, at.Child("patches"), report), at.Child("base"), report)
	}
}

// checkTargets returns the keys that the patches write, or the patch sets that they include.
func checkTargets(patches []v1beta1.Patch, sets map[string][]string, at *field.Path, report *step.Report) []string {
	var written []string
	for i := range patches {
		p := &patches[i]
		written = append(written, sets[ptr.Deref(p.PatchSetName, "")]...)
		name, target := "toFieldPath", ptr.Deref(p.ToFieldPath, "")
		if p.ToFieldPath == nil {
			name, target = "fromFieldPath", ptr.Deref(p.FromFieldPath, "")
		}
		path, _ := fieldpath.Parse(target)
		if len(path) != 3 || path[0].Field != "metadata" || !slices.Contains(keyMaps, path[1].Field) {
			continue
		}
		key := path[2].Field
		written = append(written, key)
		if mistake := object.KeyMistake(path[1].Field, key); mistake != "" {
			report.Unknownf(at.Index(i).Child(name), "%s %s", key, mistake)
		}
	}
	return written
}

// checkObjectKeys also checks the values, but for those that a patch or an expression decides.
func checkObjectKeys(raw *runtime.RawExtension, patched []string, at *field.Path, report *step.Report) {
	var obj step.Object
	if raw == nil || kjson.Unmarshal(raw.Raw, &obj) != nil {
		return
	}
	for _, in := range keyMaps {
		for key, value := range object.Map(obj, "metadata", in) {
			if strings.Contains(key, "${") {
				continue
			}
			mistake := object.KeyMistake(in, key)
			if text, _ := value.(string); mistake == "" && !slices.Contains(patched, key) && !strings.Contains(text, "${") {
				mistake = object.ValueMistake(key, value)
			}
			if mistake != "" {
				report.Unknownf(at.Child("metadata", in).Key(key), "%s", mistake)
			}
		}
	}
}

var (
	templateComment = regexp.MustCompile(`(?s)/\*.*?\*/`)
	// yamlKey matches a line that starts with a literal key.
	yamlKey = regexp.MustCompile(`^( *)["']?([\w./-]+)["']?:(?:\s|$)`)
)

// checkTextKeys checks the keys that a Go template has as plain lines under the
// metadata of a document. It follows indentation, as the text is not YAML yet.
func checkTextKeys(text string, at *field.Path, report *step.Report) {
	text = templateComment.ReplaceAllStringFunc(text, func(comment string) string {
		return strings.Repeat("\n", strings.Count(comment, "\n"))
	})
	type level struct {
		indent int
		key    string
	}
	var above []level
	for i, line := range strings.Split(text, "\n") {
		match := yamlKey.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		here := level{len(match[1]), match[2]}
		above = slices.DeleteFunc(above, func(l level) bool { return l.indent >= here.indent })
		if len(above) == 2 && above[0].key == "metadata" && slices.Contains(keyMaps, above[1].key) {
			if mistake := object.KeyMistake(above[1].key, here.key); mistake != "" {
				report.Unknownf(at, "line %d: %s %s", i+1, here.key, mistake)
			}
		}
		above = append(above, here)
	}
}

// checkRenderedKeys keeps each resource that has a misspelt key from being applied.
func (p *Program) checkRenderedKeys(state *step.State) {
	mistakes := map[string]error{}
	for name, r := range state.Resources {
		if err := firstKeyMistake(r.Object); err != nil && r.Err == nil {
			mistakes[name] = err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(mistakes)) {
		if p.lenient {
			state.Warn("resource %q: %v", name, mistakes[name])
		} else {
			state.Resources[name].Err = mistakes[name]
		}
	}
}

func firstKeyMistake(obj step.Object) error {
	for _, in := range keyMaps {
		var wrong []string
		for key := range object.Map(obj, "metadata", in) {
			if object.KeyMistake(in, key) != "" {
				wrong = append(wrong, key)
			}
		}
		if len(wrong) > 0 {
			key := slices.Min(wrong)
			return errors.Errorf("metadata.%s[%.100s] %s", in, key, object.KeyMistake(in, key))
		}
	}
	return nil
}
