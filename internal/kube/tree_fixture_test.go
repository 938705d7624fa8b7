package kube_test

import (
	"strings"
	"testing"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/trace"
)

func kind(apiVersion, name string, namespaced bool, categories ...string) kube.Kind {
	gv := schema.FromAPIVersionAndKind(apiVersion, name).GroupVersion()
	return kube.Kind{Name: name, Resource: gv.WithResource(name), Namespaced: namespaced, Categories: categories}
}

const catalogV1 = "catalog.tenon.dev/v1alpha1"

var kinds = kube.NewKinds(
	kind("v1", "ConfigMap", true), kind("v1", "Secret", true), kind("v1", "Service", true),
	kind("a/v1", "W", true, "claim"), kind("a/v1", "X", false, "composite"), kind("a/v1", "NX", true, "composite"),
	kind("a/v1", "Part", false),
	kind(catalogV1, "Instance", true), kind(catalogV1, "Binding", true), kind(catalogV1, "Broker", false),
	kind(catalogV1, "ServiceClass", false), kind(catalogV1, "ServicePlan", false),
)

// walked walks from the first of some objects, as if all had just been read. One
// with the field "read" stands for an object that is absent or forbidden.
func walked(t *testing.T, documents ...string) *kube.Node {
	t.Helper()
	var objects []*unstructured.Unstructured
	for _, document := range documents {
		obj := &unstructured.Unstructured{}
		data, err := yaml.YAMLToJSON([]byte("{" + strings.ReplaceAll(document, "CATALOG", "apiVersion: "+catalogV1) + "}"))
		if err == nil {
			err = utiljson.Unmarshal(data, &obj.Object)
		}
		if err != nil {
			t.Fatalf("%s: %v", document, err)
		}
		objects = append(objects, obj)
	}
	failures := map[any]error{
		"absent":    apierrors.NewNotFound(schema.GroupResource{}, ""),
		"forbidden": apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no")),
	}
	walker := kube.WalkerOf(kinds, objects, func(o *unstructured.Unstructured) error { return failures[o.Object["read"]] })
	return walker.Walk(t.Context(), object.RefTo(objects[0].Object))
}

func traced(t *testing.T, documents ...string) *trace.Result {
	t.Helper()
	result, err := trace.Judge(walked(t, documents...))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func conditions(items ...string) string { return "conditions: [" + strings.Join(items, ", ") + "]" }

func is(conditionType, status, reason, message string) string {
	return `{type: ` + conditionType + `, status: "` + status + `", reason: "` + reason + `", message: "` + message + `", observedGeneration: 1}`
}

func unready(message string) string { return is("Ready", "False", "Creating", message) }

func unsynced(message string) string { return is("Synced", "False", "ReconcileError", message) }

var ready = is("Ready", "True", "Available", "")

// manifestOf is one of group a.
func manifestOf(kind, name, metadata string, status ...string) string {
	return `apiVersion: a/v1, kind: ` + kind + `, metadata: {name: ` + name + `, ` + metadata + `}, status: {` + conditions(status...) + `}`
}

// composite has resources, as KIND/NAME, whose resource names are their names.
func composite(name, metadata string, resources []string, status ...string) string {
	var refs, names []string
	for _, r := range resources {
		kind, name, _ := strings.Cut(r, "/")
		refs = append(refs, `{apiVersion: a/v1, kind: `+kind+`, name: `+name+`}`)
		names = append(names, `"`+name+`": "`+kind+`.a//`+name+`"`)
	}
	metadata = `annotations: {tenon.dev/resources: '{` + strings.Join(names, ",") + `}'}, ` + metadata
	return manifestOf("X", name, metadata, status...) + `, spec: {resourceRefs: [` + strings.Join(refs, ", ") + `]}`
}
