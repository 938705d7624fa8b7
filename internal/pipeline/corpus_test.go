package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

const sharedDir = "../../../shared"

// TestCorpus renders public Compositions to a steady state without a server,
// and compares that with what Crossplane built.
func TestCorpus(t *testing.T) {
	cases, _ := filepath.Glob(filepath.Join(sharedDir, "corpus", "*", "composition.yaml"))
	if len(cases) == 0 {
		t.Skip("the shared corpus is absent")
	}
	for _, file := range cases {
		dir := filepath.Dir(file)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			spec := decode[v1.Composition](t, readFile(t, file)).Spec
			program, err := Compile(&spec, nil)
			if err != nil {
				t.Fatal(err)
			}
			for _, w := range program.Warnings() {
				t.Log(w)
			}
			w := newWorld(t, dir, &spec)
			w.check(t, w.settle(t, program), decode[step.Object](t, readFile(t, filepath.Join(dir, "expected.yaml"))))
		})
	}
}

// A shelf is a Reader of fixed objects.
type shelf struct {
	Held []step.Object
	// SecretReads counts the calls of ConnectionDetails.
	SecretReads int
}

func parseShelf(t *testing.T, documents string) *shelf {
	t.Helper()
	s := &shelf{}
	for text := range strings.SplitSeq(documents, "\n---") {
		if obj := decode[step.Object](t, text); obj != nil {
			s.Held = append(s.Held, obj)
		}
	}
	slices.SortFunc(s.Held, func(a, b step.Object) int {
		return cmp.Compare(object.RefTo(a).String(), object.RefTo(b).String())
	})
	return s
}

func (s *shelf) Objects(_ context.Context, want step.Selector) ([]step.Object, error) {
	var found []step.Object
	for _, obj := range s.Held {
		ref := object.RefTo(obj)
		matches := ref.APIVersion == want.APIVersion && ref.Kind == want.Kind &&
			ref.Name == cmp.Or(want.Name, ref.Name) && ref.Namespace == cmp.Or(want.Namespace, ref.Namespace)
		for key, value := range want.Labels {
			matches = matches && object.Label(obj, key) == value
		}
		if matches {
			found = append(found, runtime.DeepCopyJSON(obj))
		}
	}
	return found, nil
}

// ConnectionDetails gives each object that names a Secret that name as its password.
func (s *shelf) ConnectionDetails(_ context.Context, of step.Object) (map[string][]byte, error) {
	s.SecretReads++
	if name := object.String(of, "spec", "writeConnectionSecretToRef", "name"); name != "" {
		return map[string][]byte{"password": []byte(name)}, nil
	}
	return nil, nil
}

// A world stands in for the engine, the API server and the providers.
type world struct {
	step.Request
	schema     *structural.Structural
	statuses   step.Object
	namespaced bool
}

func newWorld(t *testing.T, dir string, spec *v1.CompositionSpec) *world {
	t.Helper()
	w := &world{Request: step.Request{Resources: map[string]step.Object{}, Reader: noSecrets{}}}
	if b, err := os.ReadFile(filepath.Join(dir, "extra.yaml")); err == nil {
		w.Reader = parseShelf(t, string(b))
	}
	if b, err := os.ReadFile(filepath.Join(dir, "provider.yaml")); err == nil {
		w.statuses = decode[step.Object](t, string(b))
	}
	xrd := decode[step.Object](t, readFile(t, filepath.Join(dir, "definition.yaml")))
	w.schema, w.namespaced = schemaOf(t, xrd), get(t, xrd, "spec.scope") == "Namespaced"
	xr := &unstructured.Unstructured{Object: decode[step.Object](t, readFile(t, filepath.Join(dir, "input.yaml")))}
	labels := map[string]string{}
	maps.Copy(labels, xr.GetLabels())
	if xr.GetKind() != spec.CompositeTypeRef.Kind {
		name, namespace := xr.GetName(), cmp.Or(xr.GetNamespace(), "default")
		labels["crossplane.io/claim-name"], labels["crossplane.io/claim-namespace"] = name, namespace
		set(t, xr.Object, "spec.claimRef",
			step.Object{"apiVersion": xr.GetAPIVersion(), "kind": xr.GetKind(), "name": name, "namespace": namespace})
		unstructured.RemoveNestedField(xr.Object, "spec", "writeConnectionSecretToRef")
		xr.SetKind(spec.CompositeTypeRef.Kind)
		xr.SetName(name + "-abcde")
		xr.SetNamespace("")
	}
	labels["crossplane.io/composite"] = xr.GetName()
	xr.SetLabels(labels)
	xr.SetUID("00000000-1111-2222-3333-444444444444")
	if ns := spec.WriteConnectionSecretsToNamespace; ns != "" &&
		get(t, xr.Object, "spec.writeConnectionSecretToRef") == nil {
		set(t, xr.Object, "spec.writeConnectionSecretToRef", step.Object{"name": string(xr.GetUID()), "namespace": ns})
	}
	w.Composite = xr.Object
	w.admit()
	return w
}

func schemaOf(t *testing.T, xrd step.Object) *structural.Structural {
	t.Helper()
	raw, err := json.Marshal(get(t, xrd, "spec.versions[0].schema.openAPIV3Schema"))
	if err != nil {
		t.Fatal(err)
	}
	external, internal := decode[extv1.JSONSchemaProps](t, string(raw)), &apiextensions.JSONSchemaProps{}
	if err := extv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&external, internal, nil); err != nil {
		t.Fatal(err)
	}
	s, err := structural.NewStructural(internal)
	if err != nil {
		t.Fatal(err)
	}
	if s.Properties == nil {
		s.Properties = map[string]structural.Structural{}
	}
	spec := s.Properties["spec"]
	spec.Properties = maps.Collect(maps.All(spec.Properties))
	for _, injected := range []string{"claimRef", "writeConnectionSecretToRef", "compositionRef", "compositionSelector"} {
		spec.Properties[injected] = structural.Structural{Extensions: structural.Extensions{XPreserveUnknownFields: true}}
	}
	s.Properties["spec"] = spec
	return s
}

func (w *world) admit() {
	pruning.Prune(w.Composite, w.schema, true)
	defaulting.PruneNonNullableNullsWithoutDefaults(w.Composite, w.schema)
	defaulting.Default(w.Composite, w.schema)
}

func (w *world) settle(t *testing.T, program *Program) *step.State {
	t.Helper()
	for range 20 {
		state := mustRun(t, program, &w.Request)
		before, beforeResources := runtime.DeepCopyJSON(w.Composite), maps.Clone(w.Resources)
		object.MergeInto(w.Composite, object.Clone(state.Composite.Object), object.MergeRules{})
		w.admit()
		for name, r := range state.Resources {
			if r.Err == nil {
				w.Resources[name] = w.store(t, name, r.Object)
			}
		}
		if reflect.DeepEqual(before, w.Composite) && reflect.DeepEqual(beforeResources, w.Resources) {
			return state
		}
	}
	t.Fatal("rendering does not reach a fixed point")
	return nil
}

func (w *world) store(t *testing.T, name string, desired step.Object) step.Object {
	t.Helper()
	obj := runtime.DeepCopyJSON(desired)
	first, _ := get(t, w.Resources[name], "metadata.name").(string)
	wanted, _ := get(t, obj, "metadata.name").(string)
	set(t, obj, "metadata.name", cmp.Or(first, wanted, get(t, w.Composite, "metadata.name").(string)+"-fghij"))
	if namespace := get(t, w.Composite, "metadata.namespace"); w.namespaced {
		set(t, obj, "metadata.namespace", cmp.Or[any](namespace, "default"))
	}
	set(t, obj, "metadata.uid", "uid-"+name)
	kind, _ := obj["kind"].(string)
	obj["status"] = object.Clone(w.statuses[kind])
	set(t, obj, "status.conditions", []any{
		step.Object{"type": "Ready", "status": "True", "reason": "Available", "lastTransitionTime": "2026-01-01T00:00:00Z"},
	})
	return obj
}

func (w *world) check(t *testing.T, state *step.State, want step.Object) {
	t.Helper()
	ready, resources := state.Composite.Readiness != step.Unready, step.Object{}
	for name, r := range state.Resources {
		ready = ready && r.Readiness == step.Ready
		if r.Err != nil {
			t.Error(r.Err)
		}
		resources[name] = withoutEngineFields(w.Resources[name])
	}
	expected, _ := want["resources"].(step.Object)
	for _, r := range expected {
		withoutEngineFields(r.(step.Object))
	}
	status, ok := w.Composite["status"].(step.Object)
	if !ok {
		status = step.Object{}
	}
	got := step.Object{"synced": true, "ready": ready, "compositeStatus": status, "resources": resources}
	varies := gocmp.FilterValues(func(a, b any) bool { return a == "<varies>" || b == "<varies>" }, gocmp.Ignore())
	if diff := gocmp.Diff(want, got, varies); diff != "" {
		t.Errorf("-Crossplane +Tenon:\n%s", diff)
	}
}

func withoutEngineFields(obj step.Object) step.Object {
	delete(obj, "status")
	metadata := obj["metadata"].(step.Object)
	delete(metadata, "uid")
	// The recordings leave finalizers out.
	delete(metadata, "finalizers")
	for _, name := range []string{"labels", "annotations"} {
		keys, _ := metadata[name].(step.Object)
		maps.DeleteFunc(keys, func(key string, _ any) bool {
			return strings.HasPrefix(key, "crossplane.io/compos") || strings.HasPrefix(key, "crossplane.io/claim-")
		})
		if len(keys) == 0 {
			delete(metadata, name)
		}
	}
	return obj
}
