package e2e

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// dieAfter lets n of the engine's writes through, loses the reply to the last,
// and fails every request from then on. To the server, that is a kill.
func (c *cluster) dieAfter(n int64) (dead func() bool) {
	var writes atomic.Int64
	c.setInterceptor(func(r request, send func() (*http.Response, error)) (*http.Response, error) {
		counts, seen := r.isWrite() && r.Resource != "events", writes.Load()
		if counts {
			seen = writes.Add(1)
		}
		switch {
		case seen < n:
			return send()
		case seen == n && counts:
			if response, err := send(); err == nil {
				_ = response.Body.Close()
			}
		}
		return nil, errors.New("killed")
	})
	return func() bool { return writes.Load() >= n }
}

// TestKilledAfterEveryWrite kills the engine after the first write of a claim's
// creation, update and deletion, then after the second, and so on to the end.
func TestKilledAfterEveryWrite(t *testing.T) {
	t.Parallel()
	f := newCluster(t).fixture(t)
	f.define()
	f.compose("-one", "", inPipeline(configMap("stays", "", sizePatch)+twoValues+configMap("goes", "")))
	f.compose("-two", "", inPipeline(configMap("stays", "", sizePatch)+twoValues+configMap("comes", "")))
	// Another claim keeps the XRD in use throughout.
	f.readyClaim("bystander", "")
	f.awaitIdle(t)
	claim := ref{APIVersion: f.group + "/v1", Kind: "Widget", Namespace: f.ns, Name: "a"}
	base := f.listObjects()

	phases := []struct {
		name string
		act  func()
		want []string
	}{
		{"create", func() { f.claim("a", "size: s, compositionRef: {name: NS-one}, "+wantsSecret) },
			[]string{"ConfigMap goes", "ConfigMap stays", "Secret ", "Secret ", "Widget ", "XWidget "}},
		{"update", func() { f.claim("a", "size: l, compositionRef: {name: NS-two}, "+wantsSecret) },
			[]string{"ConfigMap comes", "ConfigMap stays", "Secret ", "Secret ", "Widget ", "XWidget "}},
		{"delete", func() { f.delete(t, claim) }, nil},
	}
	for n, kills := int64(1), 1; kills > 0; n++ {
		kills = 0
		for _, phase := range phases {
			finished := func() error {
				if phase.want != nil {
					if o, err := f.tryGet(claim); err != nil || ready(o) != nil {
						return errors.Errorf("%s, killed after write %d: the claim is not ready: %v %v", phase.name, n, o, err)
					}
				}
				if diff := cmp.Diff(slices.Sorted(slices.Values(slices.Concat(base, phase.want))), f.listObjects()); diff != "" {
					return errors.Errorf("%s, killed after write %d (-want +got):\n%s", phase.name, n, diff)
				}
				return nil
			}
			dead := f.dieAfter(n)
			phase.act()
			eventually(t, func() error {
				if dead() {
					return nil
				}
				return finished()
			})
			if dead() {
				kills++
				f.stopEngine()
				f.setInterceptor(nil)
				f.restartEngine(t)
			}
			eventually(t, finished)
		}
		if kills == 0 && n < 8 {
			t.Fatalf("only %d writes were seen, so the kills cannot have worked", n-1)
		}
	}
}

// listObjects lists everything that a claim can leave, by kind and resource name.
func (f *fixture) listObjects() []string {
	f.t.Helper()
	var all []string
	for _, kind := range []ref{f.core("ConfigMap", ""), f.core("Secret", ""), f.own("Widget", ""), f.own("XWidget", "")} {
		for _, o := range f.list(f.t, kind, "") {
			all = append(all, o.GetKind()+" "+object.Annotation(o.Object, object.AnnotationResourceName))
		}
	}
	slices.Sort(all)
	return all
}

// laggingBody delays each part of a watch.
type laggingBody struct{ io.ReadCloser }

func (b laggingBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	time.Sleep(20 * time.Millisecond)
	return n, err
}

func refusal(code int, reason string) *http.Response {
	body := fmt.Sprintf(`{"kind":"Status","apiVersion":"v1","status":"Failure","reason":%q,"message":"a webhook denied the request: refused for the test","code":%d}`, reason, code)
	return &http.Response{
		StatusCode: code, Header: http.Header{"Content-Type": {"application/json"}},
		Body: io.NopCloser(strings.NewReader(body)),
	}
}

func TestFaults(t *testing.T) {
	t.Parallel()
	c := newCluster(t)

	t.Run("many composites on a lagging cache", func(t *testing.T) {
		f := c.fixture(t)
		f.setInterceptor(func(r request, send func() (*http.Response, error)) (*http.Response, error) {
			response, err := send()
			if err == nil && r.Verb == "watch" {
				response.Body = laggingBody{response.Body}
			}
			return response, err
		})
		const composites, children = 20, 8
		var templates strings.Builder
		for i := range children {
			templates.WriteString(configMap(fmt.Sprint("c", i), ""))
		}
		f.define()
		f.compose("", "", inResources(templates.String()))
		var claims []ref
		for i := range composites {
			claims = append(claims, f.claim(fmt.Sprint("a", i), ""))
		}
		recorded := sets.New[string]()
		for _, claim := range claims {
			f.await(t, claim, ready)
			for _, r := range resourceRefs(f.expect(t, f.compositeOf(claim))) {
				recorded.Insert(f.expect(t, r).GetName())
			}
		}
		f.awaitOwnIdle()
		if got := len(f.list(t, f.core("ConfigMap", ""), "")); got != composites*children || recorded.Len() != got {
			t.Errorf("%d ConfigMaps exist and %d are recorded, want %d", got, recorded.Len(), composites*children)
		}
		f.awaitCount(f.own("XWidget", ""), composites)
	})

	t.Run("a watch that does not start", func(t *testing.T) {
		f := c.fixture(t)
		f.setInterceptor(func(r request, send func() (*http.Response, error)) (*http.Response, error) {
			if r.Verb == "watch" && r.APIGroup == f.group {
				return refusal(http.StatusInternalServerError, "InternalError"), nil
			}
			return send()
		})
		xrd := f.define()
		f.await(t, xrd, condition("Established", "False", "refused for the test"))
		f.setInterceptor(nil)
		f.awaitDefinition(xrd)
		f.simple()
		f.readyClaim("a", "")
	})

	t.Run("a kind that cannot be listed stalls nothing else", func(t *testing.T) {
		f := c.fixture(t)
		f.setInterceptor(func(r request, send func() (*http.Response, error)) (*http.Response, error) {
			if r.Resource == "parts" {
				return refusal(http.StatusForbidden, "Forbidden"), nil
			}
			return send()
		})
		f.put(partCRD)
		f.simple()
		f.compose("-parts", "", inResources(part("disk", "readinessChecks: [{type: None}]")))
		stuck := f.claim("stuck", "compositionRef: {name: NS-parts}")
		f.await(t, stuck, condition("Ready", "False", "disk", "cannot watch kind Part"))
		f.readyClaim("fine", "compositionRef: {name: NS}")
		f.setInterceptor(nil)
		f.await(t, stuck, ready)
	})

	t.Run("a webhook's conflict is reported", func(t *testing.T) {
		f := c.fixture(t)
		f.setInterceptor(func(r request, send func() (*http.Response, error)) (*http.Response, error) {
			if r.Resource == "configmaps" && r.isWrite() {
				return refusal(http.StatusConflict, "Conflict"), nil
			}
			return send()
		})
		f.simple()
		claim := f.claim("a", "")
		f.await(t, claim, condition("Ready", "False", "main", "refused for the test"))
		f.setInterceptor(nil)
		f.await(t, claim, ready)
	})

	t.Run("a refused write is retried with backoff", func(t *testing.T) {
		f := c.fixture(t)
		f.define()
		f.compose("", "", inResources(`- {name: main, readinessChecks: [{type: None}], base: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS-later}}}`))
		claim := f.claim("a", "")
		f.await(t, claim, condition("Ready", "False", "not found"))
		f.awaitIdle(t)
		f.put(`{apiVersion: v1, kind: Namespace, metadata: {name: NS-later}}`)
		f.await(t, claim, ready)
	})
}

func TestDefinitionIsCreatedAgain(t *testing.T) {
	f := isolate(t)
	f.simple()
	claim, xr := f.readyClaim("a", "size: big")
	child, xrd := f.child(xr, "main"), f.define()
	f.patch(t, xrd, `metadata: {annotations: {tenon.dev/cascade: "true"}}`)
	f.delete(t, xrd)
	f.awaitGone(t, xrd, child)

	f.put(strings.Replace(widgetXRD, "spec: {type: object, x-kubernetes-preserve-unknown-fields: true}",
		"spec: {type: object, properties: {size: {type: string, default: new}}}", 1))
	f.awaitDefinition(xrd)
	f.readyClaim(claim.Name, "")
	f.expect(t, claim, field("status.size", "new"))
}

func TestSchemaEditsReachRunningControllers(t *testing.T) {
	f := isolate(t)
	xrd := func(properties, versions string) string {
		return strings.Replace(widgetXRD, "spec: {type: object, x-kubernetes-preserve-unknown-fields: true}",
			"spec: {type: object, properties: {"+properties+"}}", 1) + versions
	}
	f.put(xrd("old: {type: string}", ""))
	f.compose("", "", inResources(configMap("main", "", sizePatch)))
	claim, xr := f.readyClaim("a", "")
	child := f.expect(t, f.child(xr, "main"))

	wider := xrd("size: {type: string}", "")
	f.put(wider)
	eventually(t, func() error {
		f.patch(t, claim, `spec: {size: big}`)
		return field("spec.size", "big")(f.expect(t, claim))
	})
	f.await(t, refTo(child), field("data.size", "big"))

	// Another version becomes the referenceable one, with its own Composition.
	second := asVersion2(wider)
	f.awaitDefinition(f.put(strings.Replace(wider, "referenceable: true", "referenceable: false", 1) + second))
	f.await(t, claim, ready, field("spec.resourceRef.apiVersion", f.group+"/v2"))
	f.put(`
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: NS-v2}
spec:
  compositeTypeRef: {apiVersion: GROUP/v2, kind: XWidget}
  resources:` + indent(configMap("main", "", sizePatch), 2))
	f.patch(t, claim, f.expand(`spec: {size: bigger, compositionRef: {name: NS-v2}}`))
	f.await(t, claim, ready, field("spec.resourceRef.apiVersion", f.group+"/v2"))
	f.expect(t, refTo(child), sameAs(child), field("data.size", "bigger"))
}
