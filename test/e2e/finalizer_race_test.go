package e2e

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/pkg/errors"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/controller/function"
	"github.com/tenon-dev/tenon/internal/core/shard"
)

// A holdingWebhook is a webhook that holds each delete after the API server has looked
// for finalizers, which it does only once.
type holdingWebhook struct {
	waiting sync.Map // Of the kinds that have come.
	open    chan struct{}
}

func (d *holdingWebhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: !*review.Request.DryRun}
	if review.Response.Allowed {
		d.waiting.Store(review.Request.Kind.Kind, true)
		<-d.open
	}
	_ = json.NewEncoder(w).Encode(review)
}

func TestDeleteThatOvertakesTheFinalizerLeaksNothing(t *testing.T) {
	t.Parallel()
	t.Run("under one leader", func(t *testing.T) {
		t.Parallel()
		c := newCluster(t)
		overtakeFinalizers(t, c, c, func(remove func()) { remove() })
	})
	t.Run("when the leader fails before it cleans up", func(t *testing.T) {
		t.Parallel()
		c := newClusterWithoutEngine(t)
		leader := c.newReplica(t).run(t, shard.Share{})
		c.await(t, ref{
			APIVersion: "coordination.k8s.io/v1", Kind: "Lease", Namespace: function.DefaultNamespace, Name: "tenon-controller",
		})
		standby := c.newReplica(t).run(t, shard.Share{})
		overtakeFinalizers(t, c, leader.cluster, func(remove func()) {
			eventually(t, func() error { return standby.probe(t) })
			leader.setInterceptor(func(r request, send func() (*http.Response, error)) (*http.Response, error) {
				if r.Resource != "leases" {
					return nil, errors.New("the leader is cut off")
				}
				return send()
			})
			remove()
			leader.stopEngine()
		})
	})
}

// overtakeFinalizers has a claim, an Instance and a Binding removed in spite of their finalizers, when around says so.
func overtakeFinalizers(t *testing.T, c, engine *cluster, around func(remove func())) {
	t.Helper()
	b := c.fixture(t).scriptedBroker("")
	b.await(t, b.define(), condition("Offered", "True"))
	b.compose("", "", inResources(configMap("map", "")))
	kept := b.order("kept", "planName: small")
	b.await(t, kept, isReady)
	webhook := &holdingWebhook{open: make(chan struct{})}
	open := sync.OnceFunc(func() { close(webhook.open) })
	server := httptest.NewTLSServer(webhook)
	defer server.Close()
	defer open()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	b.apply(t, `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: door}
webhooks:
- name: door.example.org
  clientConfig: {url: "`+server.URL+`", caBundle: `+base64.StdEncoding.EncodeToString(ca)+`}
  rules: [{operations: [DELETE], apiGroups: ["*"], apiVersions: ["*"], resources: [widgets, instances, bindings]}]
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 30`)

	// The engine's writes wait until each delete has begun.
	writes := make(chan struct{})
	allow := sync.OnceFunc(func() { close(writes) })
	defer allow()
	engine.setInterceptor(func(r request, send func() (*http.Response, error)) (*http.Response, error) {
		if r.isWrite() && r.Resource != "leases" {
			<-writes
		}
		return send()
	})
	claim, instance, binding := b.claim("a", ""), b.order("db", "planName: small"), b.bind("kept", "")
	eventually(t, func() error {
		if b.served(t, claim).Delete(t.Context(), claim.Name,
			metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}) == nil {
			return errors.New("the webhook is not in force")
		}
		return nil
	})
	var deletes sync.WaitGroup
	for _, r := range []ref{claim, instance, binding} {
		client := b.served(t, r)
		deletes.Go(func() {
			if err := client.Delete(t.Context(), r.Name, metav1.DeleteOptions{}); err != nil {
				t.Error(err)
			}
		})
		eventually(t, func() error {
			if _, ok := webhook.waiting.Load(r.Kind); !ok {
				return errors.Errorf("the delete of %s has not begun", r)
			}
			return nil
		})
	}
	allow()
	b.await(t, claim, ready, field("metadata.deletionTimestamp", nil))
	b.await(t, instance, isReady)
	b.await(t, binding, isReady)
	xr := b.compositeOf(claim)
	child := b.child(xr, "map")

	// What the cleaning up needs is deleted too, and the broker takes its time.
	b.script("kept", "unbind", scripted(202, "{}"))
	b.script("db", "deprovision", scripted(500, "{}"), scripted(202, "{}"))
	b.delete(t, b.ref)
	around(func() {
		open()
		deletes.Wait()
	})
	b.awaitGone(t, claim, instance, binding, xr, child)
	b.awaitCalls("kept", "unbind", 1)
	b.expect(t, kept, isReady)
	b.delete(t, kept)
	b.awaitGone(t, kept, b.ref)
	b.expectRoutes("kept", "provision bind unbind unbind deprovision")
	b.expectRoutes("db", "provision deprovision deprovision deprovision")
}
