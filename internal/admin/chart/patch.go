package chart

import (
	"encoding/json"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/pkg/errors"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

// maxCopied bounds what the copy operations of one JSON patch may add.
const maxCopied = 1 << 20

// A patch changes the objects that its target selects.
type patch struct {
	target   target
	selector labels.Selector
	// body is a list of JSON patch operations, or a strategic merge patch.
	body any
}

// A target's empty fields match anything.
type target struct {
	Group         string `json:"group,omitempty"`
	Version       string `json:"version,omitempty"`
	Kind          string `json:"kind,omitempty"`
	Namespace     string `json:"namespace,omitempty"`
	Name          string `json:"name,omitempty"`
	LabelSelector string `json:"labelSelector,omitempty"`
}

// Patch applies the patches in a file or standard input, in order. Each document is
// part of an object, or has the keys target and patch.
func Patch(
	objects []*unstructured.Unstructured, reader manifest.Reader, path string,
) ([]*unstructured.Unstructured, error) {
	documents, err := reader.ReadMappings(path)
	if err != nil {
		return nil, err
	}
	if len(documents) == 0 {
		return nil, errors.Errorf("%s has no patch", manifest.NameOf(path))
	}
	for _, d := range documents {
		var p patch
		if err = p.parse(d.Fields); err == nil {
			objects, err = p.apply(objects)
		}
		if err != nil {
			return nil, errors.Wrapf(err, "%s:%d", manifest.NameOf(path), d.Line)
		}
	}
	return objects, nil
}

func (p *patch) parse(fields map[string]any) error {
	if fields["target"] == nil && fields["patch"] == nil {
		ref := object.RefTo(fields)
		if ref.Kind == "" || ref.Name == "" {
			return errors.New("a patch needs kind and metadata.name, or else target and patch")
		}
		gvk := ref.GVK()
		p.target = target{Group: gvk.Group, Version: gvk.Version, Kind: gvk.Kind, Namespace: ref.Namespace, Name: ref.Name}
		p.selector, p.body = labels.Everything(), fields
		return nil
	}
	var entry struct {
		Target target `json:"target"`
		Patch  any    `json:"patch"`
	}
	if err := decodeStrictly(fields, &entry); err != nil {
		return err
	}
	if entry.Target == (target{}) {
		return errors.New("target needs a kind, a name or a labelSelector")
	}
	selector, err := labels.Parse(entry.Target.LabelSelector)
	if err != nil {
		return errors.Wrap(err, "target.labelSelector is invalid")
	}
	p.target, p.selector, p.body = entry.Target, selector, entry.Patch
	// Kustomize has the patch as text.
	if text, ok := p.body.(string); ok {
		if err := yaml.UnmarshalStrict([]byte(text), &p.body); err != nil {
			return errors.Wrap(err, "patch is not YAML")
		}
	}
	switch body := p.body.(type) {
	case map[string]any:
		// The target says which objects; a name here is only a placeholder.
		delete(body, "apiVersion")
		delete(body, "kind")
		unstructured.RemoveNestedField(body, "metadata", "name")
		return nil
	case []any:
		return nil
	}
	return errors.New("patch must be a list of JSON patch operations, or a mapping to merge")
}

// apply returns the objects, patched. It is an error if the patch selects none.
func (p patch) apply(objects []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	if !slices.ContainsFunc(objects, p.selects) {
		return nil, errors.Errorf("the patch matches nothing; %s", p.candidates(objects))
	}
	merge, _ := p.body.(map[string]any)
	var result []*unstructured.Unstructured
	for _, o := range objects {
		switch {
		case !p.selects(o):
			result = append(result, o)
		case merge["$patch"] != "delete":
			patched, err := p.change(o)
			if err != nil {
				return nil, errors.Wrapf(err, "cannot patch %s %s", o.GetKind(), o.GetName())
			}
			result = append(result, patched)
		}
	}
	return result, nil
}

func (p patch) selects(o *unstructured.Unstructured) bool {
	is := func(want, got string) bool { return want == "" || want == got }
	t, gvk := p.target, o.GroupVersionKind()
	return is(t.Group, gvk.Group) && is(t.Version, gvk.Version) && is(t.Kind, gvk.Kind) &&
		is(t.Namespace, o.GetNamespace()) && is(t.Name, o.GetName()) && p.selector.Matches(labels.Set(o.GetLabels()))
}

// candidates says what a patch that matches nothing could have meant.
func (p patch) candidates(objects []*unstructured.Unstructured) string {
	var kinds, alike []string
	for _, o := range objects {
		kinds = append(kinds, o.GetKind())
		if o.GetKind() == p.target.Kind {
			alike = append(alike, o.GetAPIVersion()+" "+object.RefTo(o.Object).String())
		}
	}
	if len(alike) > 0 {
		return "there is " + strings.Join(alike, ", ")
	}
	slices.Sort(kinds)
	return "the kinds are " + strings.Join(slices.Compact(kinds), ", ")
}

func (p patch) change(o *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	// Of a kind that the scheme lacks, typed is nil.
	typed, _ := scheme.Scheme.New(o.GroupVersionKind())
	after, err := p.changeJSON(o, typed)
	if err != nil {
		return nil, err
	}
	patched := &unstructured.Unstructured{}
	if err := patched.UnmarshalJSON(after); err != nil || patched.GetName() == "" {
		return nil, errors.New("the result lacks its kind or its name")
	}
	if typed == nil {
		return patched, nil
	}
	if err := decodeStrictly(patched.Object, typed); err != nil {
		return nil, err
	}
	return patched, checkContainers(typed)
}

// checkContainers catches a misspelt container's name, which a merge takes for a new container.
func checkContainers(o runtime.Object) error {
	deployment, ok := o.(*appsv1.Deployment)
	if !ok {
		return nil
	}
	for _, c := range deployment.Spec.Template.Spec.Containers {
		if c.Image == "" {
			return errors.Errorf("container %q would have no image: give one, or name a container that is there", c.Name)
		}
	}
	return nil
}

func (p patch) changeJSON(o *unstructured.Unstructured, typed runtime.Object) ([]byte, error) {
	before, _ := o.MarshalJSON() // It was decoded from JSON.
	body, err := json.Marshal(p.body)
	if err != nil {
		return nil, err
	}
	if _, isList := p.body.([]any); isList {
		operations, err := jsonpatch.DecodePatch(body)
		if err != nil {
			return nil, err
		}
		return operations.ApplyWithOptions(before, &jsonpatch.ApplyOptions{AccumulatedCopySizeLimit: maxCopied})
	}
	if typed == nil {
		return jsonpatch.MergePatch(before, body)
	}
	return strategicpatch.StrategicMergePatch(before, body, typed)
}

// decodeStrictly refuses a field that into does not have.
func decodeStrictly(fields map[string]any, into any) error {
	raw, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	unknown, err := strictjson.UnmarshalStrict(raw, into)
	if err == nil && len(unknown) > 0 {
		return unknown[0]
	}
	return err
}
