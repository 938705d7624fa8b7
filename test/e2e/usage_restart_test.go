package e2e

import (
	"net/http"
	"testing"

	"github.com/pkg/errors"
)

// The steps stop the engine, and share a server to do it on.
func TestUsagesAcrossRestarts(t *testing.T) {
	t.Parallel()
	f := newCluster(t).fixture(t)
	a, b, user := f.plainMap("a", ""), f.plainMap("b", ""), f.plainMap("user", "")

	t.Run("Crossplane's label protects, and heals", func(t *testing.T) {
		f.stopEngine()
		target := f.plainMap("inherited", `crossplane.io/in-use: "true"`)
		f.awaitInUse(target, "according to its label")
		var usages []ref
		for _, name := range []string{"goes", "stays"} {
			usages = append(usages, f.put(`{`+namespacedUsage+`, metadata: {name: `+name+`, namespace: NS, finalizers: [usage.apiextensions.crossplane.io]},
  spec: {reason: r, of: `+naming(target)+`}}`))
		}
		f.delete(t, usages[0])
		f.restartEngine(t)
		f.awaitGone(t, usages[0])
		f.expect(t, target, field(inUseLabel, "true"))
		f.awaitInUse(target, `1 usage(s), including Usage "`+f.ns+`/stays"`)
	})

	t.Run("a restart costs nothing", func(t *testing.T) {
		f.await(t, f.usage(namespacedUsage, "waits", "by: "+naming(user)+", of: "+naming(f.core("Secret", "absent"))),
			condition("Ready", "False"))
		f.expectQuietRestart(t, f.restartEngine)
	})

	t.Run("a record copied from elsewhere reaches nothing", func(t *testing.T) {
		f.stopEngine()
		theirs := f.expect(t, f.cluster.fixture(t).plainMap("theirs", `crossplane.io/in-use: "true"`))
		usage := f.put(`{` + namespacedUsage + `, metadata: {name: copied, namespace: NS, annotations: {tenon.dev/protects: v1 ConfigMap ` + theirs.GetNamespace() + `/theirs}},
  spec: {reason: r, of: ` + naming(user) + `}}`)
		f.restartEngine(t)
		f.await(t, usage, isReady)
		f.expect(t, refTo(theirs), untouched(theirs))
	})

	// The Usage is edited or deleted while the engine is down after each write.
	t.Run("a kill leaks no mark", func(t *testing.T) {
		for n := int64(1); n <= 3; n++ {
			killed := func(act func()) {
				dead := f.dieAfter(n)
				act()
				eventually(t, func() error {
					if !dead() {
						return errors.Errorf("the engine made fewer than %d writes", n)
					}
					return nil
				})
				f.stopEngine()
				f.setInterceptor(nil)
			}
			var usage ref
			killed(func() { usage = f.usage(namespacedUsage, "u", "reason: r, of: "+naming(a)) })
			f.patch(t, usage, "spec: {of: "+naming(b)+"}")
			killed(func() { f.restartEngine(t) })
			f.delete(t, usage)
			f.restartEngine(t)
			f.awaitGone(t, usage)
			f.expect(t, a, unmarked)
			f.expect(t, b, unmarked)
		}
	})

	t.Run("a refused mark is reported and retried", func(t *testing.T) {
		f.setInterceptor(func(r request, send func() (*http.Response, error)) (*http.Response, error) {
			if r.isWrite() && r.Resource == "configmaps" {
				return refusal(http.StatusForbidden, "Forbidden"), nil
			}
			return send()
		})
		usage := f.usage(namespacedUsage, "refused", "reason: r, of: "+naming(a))
		f.await(t, usage, condition("Ready", "False", "ReconcileError", "cannot update the label"))
		f.setInterceptor(nil)
		f.await(t, usage, isReady)
	})
}
