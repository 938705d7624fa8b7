package e2e

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	manifests "github.com/tenon-dev/tenon/cluster"
	"github.com/tenon-dev/tenon/internal/admin/install"
	"github.com/tenon-dev/tenon/internal/catalog/osb/server"
	"github.com/tenon-dev/tenon/internal/controller"
	"github.com/tenon-dev/tenon/internal/controlplane"
	"github.com/tenon-dev/tenon/internal/core/object"
)

const (
	upgradeData = "testdata/upgrade"
	// upgradeOrders is the namespace of the claims that the recorded broker made.
	upgradeOrders = "orders"
)

func TestUpgradeKeepsWhatTheLastReleaseStored(t *testing.T) {
	t.Parallel()
	ownClusters.hold(t)
	if *releasedProgram != "" {
		recordUpgrade(t)
	}
	brokerAddress, err := freeAddress()
	must(t, err)
	var text string
	for _, file := range []string{"crds.txt", "objects.txt"} {
		data, err := os.ReadFile(filepath.Join(upgradeData, file))
		must(t, err)
		text += strings.ReplaceAll(string(data), "BROKER_URL", "http://"+brokerAddress)
	}
	before, dir := parseStore(t, anHourOld(t, text)), t.TempDir()
	before.write(t, dir)

	cp, err := controlplane.Start(t.Context(), controlplane.Options{Dir: dir, UnsafeNoFsync: true})
	must(t, err)
	defer cp.Stop()
	c := connect(cp.Config())
	for _, o := range before {
		if o.GetKind() == "CustomResourceDefinition" { // Its stored version is not served.
			c.await(t, crdRef(o.GetName()), sameAs(o))
			continue
		}
		served := c.await(t, refTo(o))
		served.SetResourceVersion("")
		// Protobuf leaves out the type of an embedded object, such as a volume claim template.
		types := cmpopts.IgnoreMapEntries(func(key string, _ any) bool { return key == "apiVersion" || key == "kind" })
		if diff := cmp.Diff(o.Object, served.Object, types); diff != "" {
			t.Errorf("%s is not served as it was stored (-stored +served):\n%s", refTo(o), diff)
		}
	}

	// As in tenon up, the engine and the role manager are administrators.
	c.engineConfig = cp.Config()
	must(t, c.runEngine(controller.Options{Logger: engineLog(), Broker: server.Options{
		Address: brokerAddress, Namespace: upgradeOrders, Secret: "tenon-system/tenon-broker", Timeout: time.Hour,
	}}))
	defer c.stopEngine()
	c.startRoleManager(c.config, nil)
	defer c.stopRoleManager()
	claims := 0
	for _, o := range before {
		if isClaimOrComposite(o) {
			c.await(t, refTo(o), ready, healthy)
			claims++
		}
	}
	if claims == 0 {
		t.Fatal("the recording has no claim and no composite")
	}
	c.awaitIdle(t)
	c.stopRoleManager()
	c.stopEngine()
	cp.Stop()

	after := readStore(t, dir)
	// The engine installs its own admission policies as this version has them, and adds the CRDs that are new.
	files, err := fs.Glob(manifests.Manifests, "policies/*.yaml")
	must(t, err)
	crds, err := install.CRDs()
	must(t, err)
	maps.DeleteFunc(after, func(key string, o *Object) bool {
		isOwn := func(crd *Object) bool { return refTo(crd).ID() == refTo(o).ID() }
		return before[key] == nil && slices.ContainsFunc(crds, isOwn)
	})
	for _, file := range files {
		data, err := fs.ReadFile(manifests.Manifests, file)
		must(t, err)
		own := refTo(parse(t, string(data))[0])
		isOwn := func(_ string, o *Object) bool { return refTo(o).ID() == own.ID() }
		maps.DeleteFunc(before, isOwn)
		maps.DeleteFunc(after, isOwn)
	}
	if diff := cmp.Diff(slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after))); diff != "" {
		t.Errorf("objects were created or deleted (-before +after):\n%s", diff)
	}
	for key, o := range before {
		if after[key] == nil {
			continue
		}
		if diff := cmp.Diff(keptByUpgrade(o), keptByUpgrade(after[key])); diff != "" {
			t.Errorf("%s changed (-before +after):\n%s", key, diff)
		}
	}
}

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)

// anHourOld moves all the times in a recording, so that nothing falls due as it ages, such as a Broker's relist.
func anHourOld(t *testing.T, recording string) string {
	t.Helper()
	at := func(text string) time.Time {
		parsed, err := time.Parse(time.RFC3339, text)
		must(t, err)
		return parsed
	}
	shift := time.Since(at(timestamp.FindString(recording))) - time.Hour
	return timestamp.ReplaceAllStringFunc(recording, func(text string) string {
		return at(text).Add(shift).Format(time.RFC3339)
	})
}

// keptByUpgrade returns an object without what the upgrade has to add or change.
func keptByUpgrade(o *Object) map[string]any {
	o = o.DeepCopy()
	without := func(path ...string) { unstructured.RemoveNestedField(o.Object, path...) }
	withoutItem := func(key, value string, path ...string) {
		object.Set(o.Object, slices.DeleteFunc(object.Slice(o.Object, path...), func(item any) bool {
			fields, _ := item.(map[string]any)
			return fields[key] == value
		}), path...)
	}
	switch kind := o.GetKind(); {
	case kind == "CustomResourceDefinition":
		without("metadata", "generation")
		without("metadata", "annotations", "tenon.dev/schema")
		without("metadata", "annotations", "tenon.dev/settings")
		without("metadata", "annotations", "tenon.dev/used-consents")
		without("metadata", "annotations", "tenon.dev/has-infrastructure")
		without("metadata", "annotations", "tenon.dev/has-protected-resources")
		without("spec", "validation")
		for _, version := range object.Slice(o.Object, "spec", "versions") {
			delete(version.(map[string]any), "schema")
		}
		withoutItem("name", "HEALTHY", "spec", "additionalPrinterColumns")
	case kind == "Namespace":
		without("metadata", "annotations", "tenon.dev/has-infrastructure")
	case kind == "Composition":
		withoutItem("type", "Ready", "status", "conditions")
	case kind == "CompositionRevision":
		without("metadata", "annotations", "tenon.dev/content-digest")
		without("metadata", "annotations", "tenon.dev/stable-for")
		withoutItem("kind", "CustomResourceDefinition", "metadata", "ownerReferences")
	case object.Value(o.Object, "spec", "compositeClassRef") != nil:
		without("status", "presets")
	case kind == "ClaimPolicy":
		without("status", "lastValidSpec")
	case kind == "Usage", kind == "ClusterUsage":
		withoutItem("type", "Synced", "status", "conditions")
	case isClaimOrComposite(o):
		for _, conditionType := range []string{
			object.TypeHealthy, object.TypeBound, object.TypeSelected, object.TypeProtected,
		} {
			withoutItem("type", conditionType, "status", "conditions")
		}
		without("metadata", "labels", object.LabelClaimUID)
		for _, key := range []string{
			object.AnnotationBaseline, object.AnnotationIdentity, object.AnnotationClassValues, object.AnnotationEditCause,
		} {
			without("metadata", "annotations", key)
		}
	default:
		return o.Object
	}
	if len(o.GetAnnotations()) == 0 {
		without("metadata", "annotations")
	}
	if len(o.GetLabels()) == 0 {
		without("metadata", "labels")
	}
	// The same managers must go on owning the object.
	managers := map[string]any{}
	for _, entry := range o.GetManagedFields() {
		managers[fmt.Sprint(entry.Manager, " ", entry.Operation, " ", entry.Subresource)] = true
	}
	object.Set(o.Object, managers, "metadata", "managedFields")
	return o.Object
}

func isClaimOrComposite(o *Object) bool {
	return object.Map(o.Object, "spec", "resourceRef") != nil || len(resourceRefs(o)) > 0
}
