package console

import (
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/catalog/offering"
	"github.com/tenon-dev/tenon/internal/cli"
	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/health"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube"
)

const buckets = "/claims/storage.example.org/Bucket/"

// offerBuckets lets a new namespace order from testdata/store.yaml, and returns once a tenant of it can.
func offerBuckets(t *testing.T, namespace string) {
	t.Helper()
	applyFiles(t, "testdata/store.yaml")
	tenant := member(t, namespace, "edit")
	applyYAML(t, fmt.Sprintf(`
apiVersion: storage.example.org/v1
kind: BucketClass
metadata: {name: standard, namespace: %[1]s, labels: {default: "true"}}
spec: {compositeClassRef: {name: standard}}
---
apiVersion: storage.example.org/v1
kind: BucketClass
metadata: {name: archive, namespace: %[1]s}
spec: {compositeClassRef: {name: archive}}`, namespace))
	client, err := kube.New(tenant)
	must(t, err)
	eventually(t, func() error {
		classes, err := client.List(t.Context(), kube.Query{
			Resource:  schema.GroupVersionResource{Group: "storage.example.org", Version: "v1", Resource: "bucketclasses"},
			Namespace: namespace,
		})
		for _, c := range classes {
			if class.PresetsIn(c.Object) == nil {
				return errors.Errorf("class %s has no presets: %v", c.GetName(), c.Object)
			}
		}
		return err
	})
}

func applyBucket(t *testing.T, namespace, name, spec string) {
	t.Helper()
	applyYAML(t, fmt.Sprintf(
		`{apiVersion: storage.example.org/v1, kind: Bucket, metadata: {name: %s, namespace: %s}, spec: %s}`,
		name, namespace, spec))
	eventually(t, func() error {
		if verdict := health.Of(get(t, "bucket", namespace, name).Object); verdict.Status != object.True {
			return errors.Errorf("it is not healthy: %v", verdict)
		}
		return nil
	})
}

// assertParameters compares a spec, without the fields that steer the engine.
func assertParameters(t *testing.T, spec map[string]any, want string) {
	t.Helper()
	spec = object.Without(spec)
	maps.DeleteFunc(spec, func(name string, _ any) bool { return offering.IsMachinery(name) })
	var wanted map[string]any
	must(t, yaml.Unmarshal([]byte(want), &wanted))
	got, err := yaml.Marshal(spec)
	must(t, err)
	normal, err := yaml.Marshal(wanted)
	must(t, err)
	if diff := cmp.Diff(string(normal), string(got)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func awaitGone(t *testing.T, kind, namespace, name string) {
	t.Helper()
	client := objects(t, kind, namespace)
	eventually(t, func() error {
		if _, err := client.Get(t.Context(), name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return errors.Errorf("%s %s is still there, or: %v", kind, name, err)
		}
		return nil
	})
}

func control(name string) string { return `[name="f.` + name + `"]` }
func about(name string) string   { return `[id="f.` + name + `:about"]` }

func TestATenantOrders(t *testing.T) {
	offerBuckets(t, "shop")
	b := asTenant(t, "shop")
	b.see("#offers", "Database", "Bucket", "Object storage", "archive")
	b.lack("nav", "Fleet")
	b.snap("catalog")
	b.fill("#search", "zones")
	b.lack("#offers", "Database")
	b.script(`() => location.search.includes('q=zones') || fail('the address lacks the search')`)
	b.script(`() => one('.offer').click()`)

	b.see(control("quotaGB") + `[placeholder="50 (from the class)"]`)
	b.fill("#name", "Not a name")
	b.fill(control("quotaGB"), "5000")
	b.script(`() => one('[name=plan][value=archive]').click()`)
	b.see("#parameters", "Fixed by the class")
	b.press("main", "Add to Readers")
	b.script(`() => document.activeElement.name === 'f.readers.0.team' || fail('the new row lacks the focus')`)
	b.fill(control("readers.0.team"), "Web")
	b.press("main", "Review")
	b.see("#name-about", "lower-case")
	b.see(about("region"), "required")
	b.see(about("quotaGB")+" .error", "1000")
	b.see(about("readers.0.team")+" .error", "[a-z]")
	b.snap("order-errors")

	b.fill("#name", "uploads")
	b.fill(control("region"), "eu-west")
	b.fill(control("quotaGB"), "")
	b.fill(control("readers.0.team"), "web")
	b.fill(control("lifecycle.expireDays"), "30")
	b.press("main", "Add to Tags")
	b.fill(control("tags.0:key"), "owner")
	b.fill(control("tags.0"), "007")
	b.press("main", "Review")
	b.see("#review", "Checked by the server", "spec.quotaGB: 500", "You may not read it")
	b.script(`() => one('#yaml summary').click()`)
	b.see("#yaml", "kind: Bucket", `owner: "007"`, "name: archive")
	b.snap("order-review")
	_, err := objects(t, "bucket", "shop").Get(t.Context(), "uploads", metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		t.Fatalf("after the review: got %v, want NotFound", err)
	}

	// What has not been reviewed is not ordered, even if the button is pressed.
	b.fill(control("lifecycle.expireDays"), "60")
	b.lack("#review footer", "Order")
	b.script(`() => document.querySelector('[value=apply]').click()`)
	b.see("#review", "expireDays: 60")
	b.press("#review", "Order")
	b.see("#notice", "Ordered uploads")
	b.see("#claim-head", "Healthy")
	b.see("#connection", "endpoint", "password")
	b.snap("claim-tenant")
	assertParameters(t, object.Map(get(t, "bucket", "shop", "uploads").Object, "spec"),
		`{region: eu-west, lifecycle: {expireDays: 60}, readers: [{team: web}], tags: {owner: "007"}}`)

	b.press("main", "Delete")
	b.see("#unseen", "XBucket", "Its class retains what is ordered now")

	b.visit("/catalog/order?service=database")
	b.fill(control("version"), "9")
	b.fill("#name", "orders")
	b.press("main", "Review")
	b.see(about("version")+" .error", "greater than or equal to 15")

	b.script(`() => one('#switcher summary').click()`)
	b.fill("#switcher input", "default")
	b.script(`() => one('#switcher form').requestSubmit()`)
	b.see("#offers", "You may not order here")
	b.visit("/claims")
	b.see("#claims", "cannot be listed")
	b.visit("/claims/platform.example.org/Database/default/orders")
	b.see("main", "You may not do this")
	b.snap("forbidden")
}

func TestAnAdministratorSeesWhatAnOrderMakes(t *testing.T) {
	b := asAdmin(t)
	b.visit("/catalog/order?namespace=default&service=database")
	b.snap("order")
	b.fill("#name", "orders")
	b.press("main", "Review")
	b.see("#name-about", "taken")
	b.fill("#name", "reports")
	b.press("main", "Review")
	b.see("#review", "XDatabase", "StatefulSet", "Service")
	b.snap("order-admin")
	b.visit("/claims/platform.example.org/Database/default/orders")
	b.see("#resources", "StatefulSet")
	b.snap("claim")
	b.resize(390, 800)
	b.snap("claim-narrow")

	b.press("main", "Edit")
	b.fill(control("version"), "16")
	b.press("main", "Review")
	b.see(about("version"), "cannot be downgraded")
	b.snap("edit-narrow")
}

func TestEdit(t *testing.T) {
	offerBuckets(t, "edits")
	applyBucket(t, "edits", "logs",
		`{region: eu-west, quotaGB: 5, lifecycle: {expireDays: 7, tier: cold}, tags: {a: "1", b: ""}}`)
	b := asAdmin(t)
	b.visit(buckets + "edits/logs/edit")
	b.press("main", "Review")
	b.see("#review", "Nothing has changed")

	b.fill(control("quotaGB"), "")
	b.fill(control("lifecycle.expireDays"), "8")
	b.press("main", "Remove Item 1 of Tags")
	b.press("main", "Review")
	b.see("#review", "- spec.quotaGB: 5", `- data.quota: "5"`, `+ data.quota: "50"`)
	b.snap("edit")
	patch(t, "bucket", "edits", "logs", `{"metadata": {"labels": {"added": "meanwhile"}}}`)
	b.press("#review", "Save")
	b.see("#notice", "Saved logs")
	const saved = `{region: %s, lifecycle: {expireDays: 8, tier: cold}, tags: {b: ""}}`
	stored := get(t, "bucket", "edits", "logs")
	assertParameters(t, object.Map(stored.Object, "spec"), fmt.Sprintf(saved, "eu-west"))
	if stored.GetLabels()["added"] != "meanwhile" || object.Map(stored.Object, "spec", "resourceRef") == nil {
		t.Errorf("the edit has lost what the form does not show: %v", stored.Object)
	}

	b = asTenant(t, "edits")
	b.visit(buckets + "edits/logs/edit")
	b.fill(control("quotaGB"), "9")
	b.press("main", "Review")
	b.see("#review", "+ spec.quotaGB: 9")
	patch(t, "bucket", "edits", "logs", `{"spec": {"region": "us-east"}}`)
	b.press("#review", "Save")
	b.see("#stale", "has changed")
	assertParameters(t, object.Map(get(t, "bucket", "edits", "logs").Object, "spec"), fmt.Sprintf(saved, "us-east"))
}

func TestLookingAfterAClaim(t *testing.T) {
	offerBuckets(t, "care")
	applyBucket(t, "care", "files", `{region: eu-west}`)
	b := asTenant(t, "care")
	b.visit(buckets + "care/files")
	b.press("main", "Get credentials")
	b.see("#connection", "password")
	stored := func() string { return object.String(get(t, "secret", "care", "files").Object, "data", "password") }
	raw, err := base64.StdEncoding.DecodeString(stored())
	must(t, err)
	password := string(raw)
	if page := b.script(`() => document.documentElement.outerHTML`); password == "" || strings.Contains(page, password) {
		t.Fatal("the password is empty, or in the page before it is asked for")
	}
	b.awaitLive()
	b.press("#connection", "Show password")
	b.see("#connection", password)
	b.lack("#connection", "eu-west")

	// An update keeps the value that is shown, the open dialog and the focus.
	b.press("main", "Rotate passwords")
	patch(t, "bucket", "care", "files", `{"spec": {"quotaGB": 77}}`)
	b.see("#values", "77")
	b.see("#connection", password)
	b.script(`() => document.activeElement.closest('dialog[open]') ? '' : fail('the dialog has lost the focus')`)
	b.snap("rotate")
	b.press("dialog", "Rotate")
	b.see("#notice", "new passwords")
	eventually(t, func() error {
		if stored() == base64.StdEncoding.EncodeToString(raw) {
			return errors.New("the password is the old one")
		}
		return nil
	})

	b.press("main", "Run export")
	b.fill(control("label"), "Q1")
	b.press("main", "Run on files")
	b.see(about("label")+" .error", "[a-z]")
	b.snap("action")
	b.fill(control("label"), "spring")
	b.press("main", "Run on files")
	b.see("#runs", "Succeeded", "file: spring.csv")

	link, _ := serve(t, member(t, "care", "view"), "care")
	viewer := open(t, link)
	viewer.visit(buckets + "care/files")
	viewer.see("#connection", "You may not read this Secret")
	viewer.lack("#edit, #delete, #rotate, #actions", "")
	viewer.visit(buckets + "care/files/delete")
	viewer.see("main", "You may not delete")

	b.press("main", "Delete")
	b.see("#unseen", "XBucket")
	operator := asAdmin(t)
	patch(t, "bucket", "care", "files", `{"metadata": {"annotations": {"tenon.dev/deletion-policy": "Protect"}}}`)
	eventually(t, func() error {
		if operator.visit(buckets + "care/files/delete"); !strings.Contains(operator.text("main"), "cannot be deleted") {
			return errors.New("the deletion of a protected claim is offered")
		}
		return nil
	})
	patch(t, "bucket", "care", "files", `{"metadata": {"annotations": {"tenon.dev/deletion-policy": "Delete"}}}`)
	eventually(t, func() error {
		if operator.visit(buckets + "care/files/delete"); strings.Contains(operator.text("main"), "cannot be deleted") {
			return errors.New(operator.text("main"))
		}
		return nil
	})
	operator.see("#goes", "XBucket", "Secret", "May hold data")
	operator.see("#stays", "ConfigMap", "Orphan")
	operator.snap("delete")
	kept := strings.TrimPrefix(operator.text("#stays .object b"), "buckets/")

	b.fill("#confirm", "file")
	b.press("main", "Delete files")
	b.see("#mistyped", "nothing was deleted")
	composite := object.String(get(t, "bucket", "care", "files").Object, "spec", "resourceRef", "name")
	b.fill("#confirm", "files")
	b.press("main", "Delete files")
	b.see("#claims", "No claims yet")
	b.snap("claims-empty")
	awaitGone(t, "xbucket", "", composite)
	if get(t, "configmap", "buckets", kept).GetDeletionTimestamp() != nil {
		t.Errorf("ConfigMap %s was said to stay", kept)
	}
}

func TestLivePagesKeepUsersTextAsText(t *testing.T) {
	const markup = `<img src=x onerror="throw 1">"'</textarea><script>throw 2</script>`
	offerBuckets(t, "live")
	applyBucket(t, "live", "fine", fmt.Sprintf(`{region: eu-west, tags: {%[1]q: %[1]q}}`, markup))
	link, stop := serve(t, adminConfig, "live")
	b := open(t, link)
	assertText := func() {
		t.Helper()
		b.script(`() => document.querySelector('main img, main script') && fail('text has become an element')`)
	}
	b.visit(buckets + "live/fine/edit")
	got := b.script(`(key, value) => one(key).value + one(value).value`, control("tags.0:key"), control("tags.0"))
	if got != markup+markup {
		t.Errorf("the form has %q", got)
	}
	assertText()
	b.visit(buckets + "live/fine")
	b.awaitLive()
	applyYAML(t, fmt.Sprintf(`{apiVersion: v1, kind: Event, metadata: {name: e, namespace: live}, type: Warning,
reason: Odd, message: %q, involvedObject: {kind: Bucket, namespace: live, name: fine, uid: %q}}`,
		markup, get(t, "bucket", "live", "fine").GetUID()))
	b.see("#events", markup)
	b.see("#values", markup)
	assertText()

	b.visit("/claims?q=" + url.QueryEscape(markup))
	b.see("#claims", "Nothing matches")
	assertText()
	b.fill("#search", "")
	b.see("#claims", "fine")
	b.awaitLive()
	applyYAML(t, `{apiVersion: storage.example.org/v1, kind: Bucket, metadata: {name: lost, namespace: live},
spec: {region: eu-west, classRef: {name: glacier}}}`)
	b.see("#claims tbody tr:first-child", "lost", "Failing")
	b.script(`() => document.activeElement.id === 'search' || fail('the search has lost the focus')`)
	b.snap("claims")
	b.press("#claims", "lost")
	b.see("#causes", "Root cause", "glacier")
	b.snap("claim-failing")

	// A hidden tab gives up its connection, and catches up when it is shown.
	const setHidden = `(value) => {
		Object.defineProperty(document, 'hidden', {value, configurable: true});
		document.dispatchEvent(new Event('visibilitychange'));
		return stream.readyState === EventSource.CLOSED;
	}`
	b.awaitLive()
	if b.script(setHidden, true) != "true" {
		t.Error("a hidden tab keeps its stream")
	}
	patch(t, "bucket", "live", "lost", `{"spec": {"classRef": {"name": "standard"}}}`)
	b.script(setHidden, false)
	b.see("#claim-head", "Healthy")
	b.lack("#causes", "")

	stop()
	b.see("#offline", "Disconnected")
	b.snap("disconnected")
}

func TestAPageSaysWhenTheClusterIsGone(t *testing.T) {
	transport, err := rest.TransportFor(adminConfig)
	must(t, err)
	target, err := url.Parse(adminConfig.Host)
	must(t, err)
	var down atomic.Bool
	relay := httputil.NewSingleHostReverseProxy(target)
	relay.Transport, relay.FlushInterval, relay.ErrorLog = transport, -1, log.New(io.Discard, "", 0)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			http.Error(w, "down", http.StatusBadGateway)
			return
		}
		relay.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		down.Store(true)
		proxy.CloseClientConnections()
		proxy.Close()
	})
	link, _ := serve(t, &rest.Config{Host: proxy.URL}, "default")
	b := open(t, link)
	for _, path := range []string{"/claims", "/fleet?q=default/orders"} {
		b.visit(path)
		b.awaitLive()

		down.Store(true)
		proxy.CloseClientConnections()
		b.see("#offline", "Disconnected")
		b.see("main", "orders")
		b.lack("main", "could not be listed")
		down.Store(false)
		b.lack("#offline", "")
		b.see("main", "orders")
	}

	down.Store(true)
	b.visit("/catalog")
	b.see("main", "The cluster does not answer")
}

func TestOrderingFromABroker(t *testing.T) {
	applyFiles(t, "../../examples/catalog/namespace.yaml", "../../examples/catalog/definition.yaml",
		"../../examples/catalog/composition.yaml", "../../examples/catalog/classes.yaml")
	address, err := os.ReadFile(filepath.Join(stateDir, "broker-url"))
	must(t, err)
	var output strings.Builder
	if cli.Execute(t.Context(), cli.NewRootCommand(), []string{
		"catalog", "register", "self", "--url", strings.TrimSpace(string(address)), "--wait",
		"--basic-secret", "tenon-system/tenon-broker", "--kubeconfig", filepath.Join(stateDir, "kubeconfig"),
	}, nil, &output, &output) != 0 {
		t.Fatal(output.String())
	}

	b := asTenant(t, "carts")
	b.see("#offers", "From broker self")
	b.snap("catalog-broker")
	b.visit("/catalog/order?service=redis&broker=self&plan=small")
	b.fill("#name", "carts")
	b.fill(control("eviction"), "noeviction")
	b.press("main", "Review")
	b.see("#review", "Broker self", "small")
	b.press("#review", "Order")
	b.see("#claim-head", "Healthy")
	b.press("main", "Get credentials")
	b.see("#connection", "password")
	b.snap("instance")

	b.press("main", "Edit")
	b.fill(control("eviction"), "allkeys-lfu")
	b.press("main", "Review")
	b.see("#review", `+ spec.parameters.eviction: "allkeys-lfu"`)
	b.press("#review", "Save")
	b.see("#values", "allkeys-lfu")

	b.press("main", "Delete")
	b.see("#goes", "Binding", "redis")

	// A confirmation counts only for what the page showed.
	applyYAML(t, `{apiVersion: catalog.tenon.dev/v1alpha1, kind: Binding, metadata: {name: late, namespace: carts},
spec: {instanceRef: {name: carts}, secretName: late}}`)
	b.fill("#confirm", "carts")
	b.press("main", "Delete carts")
	b.see("#changed", "nothing was deleted")
	b.see("#goes", "late")
	if get(t, "instance", "carts", "carts").GetDeletionTimestamp() != nil {
		t.Fatal("the Instance is deleted, with a Binding that the page did not show")
	}
	b.fill("#confirm", "carts")
	b.press("main", "Delete carts")
	awaitGone(t, "instance", "carts", "carts")
}
