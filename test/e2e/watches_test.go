package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/test/bench/workload"
)

// A watchedBody is the response to a watch. Its reads wait for the gate to close.
type watchedBody struct {
	io.ReadCloser
	gate   <-chan struct{}
	closed func()
}

func (b watchedBody) Read(p []byte) (int, error) {
	if b.gate != nil {
		<-b.gate
	}
	return b.ReadCloser.Read(p)
}

func (b watchedBody) Close() error {
	b.closed()
	return b.ReadCloser.Close()
}

func TestLookupsByNameShareAWatch(t *testing.T) {
	t.Parallel()
	const claims, mostWatches = 20, 9
	f := newCluster(t).fixture(t)
	var open atomic.Int64
	var bodies sync.Map
	var denied, expired atomic.Bool
	f.setInterceptor(func(r request, send func() (*http.Response, error)) (*http.Response, error) {
		ofSecrets := r.Resource == "secrets" && !strings.Contains(r.query, "type%3D") && r.Namespace != "tenon-system"
		switch shared := ofSecrets && r.Name == ""; {
		case shared && denied.Load():
			return refusal(http.StatusForbidden, "Forbidden"), nil
		case shared && r.Verb == "watch" && expired.Swap(false):
			return refusal(http.StatusGone, "Expired"), nil
		}
		response, err := send()
		if err == nil && ofSecrets && r.Verb == "watch" && response.StatusCode == http.StatusOK {
			open.Add(1)
			if r.Name == "" {
				bodies.Store(response.Body, true)
			}
			response.Body = watchedBody{ReadCloser: response.Body, closed: sync.OnceFunc(func() { open.Add(-1) })}
		}
		return response, err
	})
	f.define()
	f.compose("", "", pipelineOf(templateStep(`
apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1
kind: ExtraResources
requirements:
  in: {apiVersion: v1, kind: Secret, namespace: NS, matchName: {{ .observed.composite.resource.spec.claimRef.name }}}`+
		templatedMap(`is-{{ range getExtraResources . "in" }}{{ .resource.metadata.labels.value }}{{ end }}`)), autoReadyStep))

	each := func(do func(name string)) {
		for i := range claims {
			do(fmt.Sprint("claim-", i))
		}
	}
	set := func(value string) {
		each(func(name string) {
			f.put(`{apiVersion: v1, kind: Secret, metadata: {name: ` + name + `, namespace: NS, labels: {value: ` + value + `}}}`)
		})
	}
	expect := func(value string) {
		t.Helper()
		each(func(name string) { f.await(t, f.core("ConfigMap", name), field("data.value", "is-"+value)) })
	}
	expectWatches := func(least, most int64) {
		t.Helper()
		eventually(t, func() error {
			if n := open.Load(); n < least || n > most {
				return errors.Errorf("%d watches of Secrets are open, want %d to %d", n, least, most)
			}
			return nil
		})
	}
	cutSharedWatch := func() {
		bodies.Range(func(body, _ any) bool { return body.(io.Closer).Close() == nil })
	}

	each(func(name string) { f.claim(name, "") })
	expect("")
	for _, value := range []string{"created", "edited"} {
		set(value)
		expect(value)
	}
	expectWatches(1, mostWatches)

	f.awaitIdle(t)
	f.mu.Lock()
	from := len(f.log)
	f.mu.Unlock()
	f.put(`{apiVersion: v1, kind: Secret, metadata: {name: unrelated, namespace: NS}}`)
	f.put(`{apiVersion: v1, kind: Secret, metadata: {name: claim-19, namespace: default}}`)
	f.awaitIdle(t)
	f.mu.Lock()
	for _, r := range f.log[from:] {
		if r.Resource == "secrets" {
			t.Errorf("Secrets that nothing reads caused the request %s", r)
		}
	}
	f.mu.Unlock()

	// The server has lost the changes that were made while the watch was cut.
	expired.Store(true)
	cutSharedWatch()
	each(func(name string) { f.delete(t, f.core("Secret", name)) })
	expect("")

	// Roles may allow a namespace and not the cluster.
	denied.Store(true)
	cutSharedWatch()
	set("denied")
	expect("denied")
	expectWatches(claims, claims)

	each(func(name string) { f.delete(t, f.claim(name, "")) })
	expectWatches(0, 0)
}

func TestANewClaimDoesNotWaitForTheResourcesOfOthers(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.create(t, workload.XRD())
	c.create(t, workload.Composition())
	old := refTo(c.create(t, workload.Claim("old")))
	c.await(t, old, ready)
	c.awaitIdle(t)

	gate := make(chan struct{})
	finishList := sync.OnceFunc(func() { close(gate) })
	defer finishList()
	c.stopEngine()
	c.setInterceptor(func(r request, send func() (*http.Response, error)) (*http.Response, error) {
		response, err := send()
		if err == nil && r.Verb == "watch" && r.Resource == "configmaps" && response.StatusCode == http.StatusOK {
			response.Body = watchedBody{ReadCloser: response.Body, gate: gate, closed: func() {}}
		}
		return response, err
	})
	requests := c.record()
	c.restartEngine(t)
	c.await(t, refTo(c.create(t, workload.Claim("new"))), ready, field("status.tier", workload.Tier))

	finishList()
	c.awaitIdle(t)
	expectBudget(t, requests(), writesPerClaim)
}
