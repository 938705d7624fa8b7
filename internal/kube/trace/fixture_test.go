package trace

import (
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// traced walks from the first of some objects, as if all had just been read. One
// with the field "read" stands for an object that is absent or forbidden.
func traced(t *testing.T, documents ...string) *Result {
	t.Helper()
	ks := &kinds{loaded: time.Now().Add(time.Hour), byGVK: map[schema.GroupVersionKind]kind{}}
	ks.index(schema.GroupVersion{Version: "v1"}, []metav1.APIResource{
		{Kind: "ConfigMap", Namespaced: true}, {Kind: "Secret", Namespaced: true}, {Kind: "Service", Namespaced: true},
	})
	ks.index(schema.GroupVersion{Group: "a", Version: "v1"}, []metav1.APIResource{
		{Kind: "W", Namespaced: true, Categories: []string{"claim"}}, {Kind: "X", Categories: []string{"composite"}}, {Kind: "Part"},
		{Kind: "NX", Namespaced: true, Categories: []string{"composite"}},
	})
	ks.index(schema.GroupVersion{Group: "catalog.tenon.dev", Version: "v1alpha1"}, []metav1.APIResource{
		{Kind: "Instance", Namespaced: true}, {Kind: "Binding", Namespaced: true}, {Kind: "Broker"}, {Kind: "ServiceClass"}, {Kind: "ServicePlan"},
	})
	c := &Client{kinds: ks, sources: map[sourceKey]*source{}}
	for _, role := range []Role{RoleServiceClass, RoleServicePlan} {
		c.source(ks.byGVK[catalogRef(role, "").GVK()], "").all = &listing{}
	}

	var root object.Ref
	for i, document := range documents {
		obj := &unstructured.Unstructured{}
		data, err := yaml.YAMLToJSON([]byte("{" + strings.ReplaceAll(document, "CATALOG", "apiVersion: catalog.tenon.dev/v1alpha1") + "}"))
		if err == nil {
			err = utiljson.Unmarshal(data, &obj.Object)
		}
		if err != nil {
			t.Fatalf("%s: %v", document, err)
		}
		r := &read{object: obj}
		switch obj.Object["read"] {
		case "absent":
			r = &read{err: apierrors.NewNotFound(schema.GroupResource{}, "")}
		case "forbidden":
			r = &read{err: apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))}
		}
		s := c.source(ks.byGVK[obj.GroupVersionKind()], obj.GetNamespace())
		if s.objects[obj.GetName()] = r; s.all != nil {
			s.all.items, s.all.err = append(s.all.items, *obj), r.err
		}
		if s.all != nil && s.all.err != nil {
			s.all.items = nil
		}
		if i == 0 {
			root = object.RefTo(obj.Object)
		}
	}
	result, err := c.trace(t.Context(), root)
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
