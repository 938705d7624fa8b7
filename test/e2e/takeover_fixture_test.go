package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/object"
)

const coreGroup = "apiextensions.crossplane.io"

// standInCRD defines one of Crossplane's cluster-scoped kinds, with any spec.
func standInCRD(group, version, kind, plural string) string {
	return fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[4]s.%[1]s}
spec:
  group: %[1]s
  names: {kind: %[3]s, plural: %[4]s}
  scope: Cluster
  versions:
  - name: %[2]s
    served: true
    storage: true
    subresources: {status: {}}
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`, group, version, kind, plural)
}

// crossplaneCluster has stand-ins for Crossplane's CRDs, and no engine.
func crossplaneCluster(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	f := newClusterWithoutEngine(t).fixture(t)
	for _, kind := range []string{"CompositeResourceDefinition", "Composition", "CompositionRevision"} {
		f.put(standInCRD(coreGroup, "v1", kind, strings.ToLower(kind)+"s"))
	}
	return f
}

func crdRef(name string) ref {
	return ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: name}
}

var revisionKind = ref{APIVersion: coreGroup + "/v1", Kind: "CompositionRevision"}

// write creates an object and its status as the named manager, by update.
func (f *fixture) write(manager string, o *Object) *Object {
	f.t.Helper()
	client := f.served(f.t, refTo(o))
	created, err := client.Create(f.t.Context(), o, metav1.CreateOptions{FieldManager: manager})
	must(f.t, errors.Wrapf(err, "cannot create %s", refTo(o)))
	if status := o.Object["status"]; status != nil && o.GetKind() != "CustomResourceDefinition" {
		created.Object["status"] = status
		created, err = client.UpdateStatus(f.t.Context(), created, metav1.UpdateOptions{FieldManager: manager})
		must(f.t, err)
	}
	return created
}

// createAsCrossplane creates an object as Crossplane would, controlled by owner if there is one.
func (f *fixture) createAsCrossplane(owner *Object, text string) *Object {
	f.t.Helper()
	o := parse(f.t, f.expand(text))[0]
	if owner != nil {
		object.Set(o.Object, []any{object.ControllerRef(owner)}, "metadata", "ownerReferences")
	}
	return f.write("crossplane", o)
}

// loadSnapshot recreates recorded objects, owners first, with their field ownership.
func (f *fixture) loadSnapshot(path string) []*Object {
	f.t.Helper()
	text, err := os.ReadFile(path)
	must(f.t, err)
	uids := map[types.UID]types.UID{}
	var loaded []*Object
	for _, recorded := range parse(f.t, string(text)) {
		o := recorded.DeepCopy()
		for _, name := range []string{"uid", "resourceVersion", "managedFields"} {
			delete(object.Map(o.Object, "metadata"), name)
		}
		owners := o.GetOwnerReferences()
		for i := range owners {
			owners[i].UID = uids[owners[i].UID]
		}
		o.SetOwnerReferences(owners)
		uids[recorded.GetUID()] = f.write("loader", o).GetUID()
		if managed := object.Slice(recorded.Object, "metadata", "managedFields"); managed != nil {
			f.patch(f.t, refTo(o), "metadata: {managedFields: "+toJSON(f.t, managed)+"}")
		}
		loaded = append(loaded, f.expect(f.t, refTo(o)))
	}
	return loaded
}

// takeOver starts the engine, and checks that it falls silent, and stays so
// over a restart.
func (f *fixture) takeOver(claims ...ref) {
	f.t.Helper()
	f.restartEngine(f.t)
	for _, claim := range claims {
		f.await(f.t, claim, ready)
	}
	// A watch starts over 2 s after its CRD has changed. That wait is for the API server,
	// so it is not on the engine's clock.
	time.Sleep(2500 * time.Millisecond)
	f.expectQuietRestart(f.t, f.restartEngine)
}

func sameField(before *Object, name string) check { return field(name, before.Object[name]) }

func conditionTypes(want ...string) check {
	return func(o *Object) error {
		var got []string
		for _, c := range object.ConditionsOf(o.Object) {
			// This one lists what it checked.
			if c.Type == "Permitted" && c.Status == "True" {
				c.Message = ""
			}
			got = append(got, c.Type+c.Message)
		}
		slices.Sort(got)
		if diff := cmp.Diff(want, got); diff != "" {
			return errors.Errorf("conditions with their messages (-want +got):\n%s", diff)
		}
		return nil
	}
}

// editTemplates changes each resource template of a Composition, in either dialect.
func (f *fixture) editTemplates(r ref, edit func(template map[string]any)) {
	f.t.Helper()
	spec := object.Map(f.expect(f.t, r).Object, "spec")
	templates := object.Slice(spec, "resources")
	for _, step := range object.Slice(spec, "pipeline") {
		m, _ := step.(map[string]any)
		templates = object.Slice(m, "input", "resources")
	}
	for _, template := range templates {
		m, _ := template.(map[string]any)
		edit(m)
	}
	f.patch(f.t, r, "spec: "+toJSON(f.t, spec))
}
