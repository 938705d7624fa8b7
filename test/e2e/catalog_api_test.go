package e2e

import (
	"encoding/pem"
	"io"
	"log"
	"net/http/httptest"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	catalog "github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
)

// TestCatalogTypedClient orders from a broker with an authority of its own,
// through the Go types.
func TestCatalogTypedClient(t *testing.T) {
	b := isolate(t).unregisteredBroker()
	server := httptest.NewUnstartedServer(b)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	b.url = server.URL
	b.register("")
	b.await(t, b.ref, unreadyFor("certificate is untrusted", "spec.caBundle"))
	b.expectRoutes("", "")

	scheme, ctx := runtime.NewScheme(), t.Context()
	must(t, catalog.AddToScheme(scheme))
	c, err := client.New(b.config, client.Options{Scheme: scheme, FieldValidation: metav1.FieldValidationStrict})
	must(t, err)
	var broker catalog.Broker
	must(t, c.Get(ctx, client.ObjectKey{Name: b.ns}, &broker))
	patch := client.MergeFrom(broker.DeepCopy())
	broker.Spec.CABundle = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	must(t, c.Patch(ctx, &broker, patch))
	b.awaitReady(b.ref)

	named := metav1.ObjectMeta{Namespace: b.ns, Name: "db"}
	instance := &catalog.Instance{
		ObjectMeta: named, Spec: catalog.InstanceSpec{ServiceClassName: b.ns + "-db", PlanName: "small"},
	}
	instance.Spec.Parameters = &runtime.RawExtension{Raw: []byte(`{"size": 1}`)}
	must(t, c.Create(ctx, instance))
	must(t, c.Create(ctx,
		&catalog.Binding{ObjectMeta: named, Spec: catalog.BindingSpec{InstanceRef: catalog.LocalReference{Name: "db"}}}))
	b.awaitReady(b.catalogRef("Binding", "db"))
	b.awaitReady(b.catalogRef("Instance", "db"))
	b.expectBody(b.seen("db", "provision")[0], `parameters: {size: 1}`)

	for _, kind := range []struct {
		plural  string
		ref     ref
		object  client.Object
		list    client.ObjectList
		columns map[string]any
	}{
		{"brokers", b.ref, &catalog.Broker{}, &catalog.BrokerList{},
			map[string]any{"URL": b.url, "READY": "True", "REASON": "FetchedCatalog", "CLASSES": int64(2), "API": "2.17"}},
		{"serviceclasses", b.class("db-id"), &catalog.ServiceClass{}, &catalog.ServiceClassList{},
			map[string]any{"EXTERNAL-NAME": b.ns + "-db", "BROKER": b.ns, "DESCRIPTION": "A database"}},
		{"serviceplans", b.plan("small-id"), &catalog.ServicePlan{}, &catalog.ServicePlanList{},
			map[string]any{
				"EXTERNAL-NAME": "small", "CLASS": b.ns + "-db", "BROKER": b.ns, "FREE": true, "DESCRIPTION": "Small",
			}},
		{"instances", b.catalogRef("Instance", "db"), &catalog.Instance{}, &catalog.InstanceList{},
			map[string]any{
				"CLASS": b.ns + "-db", "PLAN": "small", "READY": "True", "REASON": "ProvisionedSuccessfully", "BROKER": b.ns,
				"EXTERNAL-ID": b.seen("db")[0].instance,
			}},
		{"bindings", b.catalogRef("Binding", "db"), &catalog.Binding{}, &catalog.BindingList{},
			map[string]any{"INSTANCE": "db", "SECRET": "db", "SERVICE": "db", "READY": "True", "REASON": "InjectedBindResult"}},
	} {
		must(t, c.Get(ctx, client.ObjectKey{Namespace: kind.ref.Namespace, Name: kind.ref.Name}, kind.object))
		typed, err := runtime.DefaultUnstructuredConverter.ToUnstructured(kind.object)
		must(t, err)
		if diff := cmp.Diff(toJSON(t, b.expect(t, kind.ref).Object["spec"]), toJSON(t, typed["spec"])); diff != "" {
			t.Errorf("the spec of %s (-stored +typed):\n%s", kind.ref, diff)
		}
		must(t, c.List(ctx, kind.list, client.InNamespace(kind.ref.Namespace),
			client.MatchingFields{"metadata.name": kind.ref.Name}))
		if n := meta.LenList(kind.list); n != 1 {
			t.Errorf("listed %d %s, want 1", n, kind.plural)
		}
		row := b.row(kind.plural, kind.ref)
		for column, want := range kind.columns {
			if row[column] != want {
				t.Errorf("column %s of %s is %v, want %v", column, kind.plural, row[column], want)
			}
		}
	}

	must(t, c.Get(ctx, client.ObjectKeyFromObject(instance), instance))
	if !meta.IsStatusConditionTrue(instance.Status.Conditions, catalog.ConditionReady) ||
		instance.Status.PlanID != "small-id" {
		t.Errorf("the Instance's status is %+v", instance.Status)
	}
}
