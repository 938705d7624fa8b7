package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/resource"
)

// The kinds of Usage, as the start of a YAML mapping.
const (
	namespacedUsage = `apiVersion: protection.crossplane.io/v1beta1, kind: Usage`
	clusterUsage    = `apiVersion: protection.crossplane.io/v1beta1, kind: ClusterUsage`
	olderUsage      = `apiVersion: apiextensions.crossplane.io/v1beta1, kind: Usage`
)

const (
	inUseLabel = "metadata.labels[crossplane.io/in-use]"
	usedByMark = "metadata.annotations[tenon.dev/used-by]"
)

func (f *fixture) usage(kind, name, spec string) ref {
	f.t.Helper()
	where := "name: NS-" + name
	if kind == namespacedUsage {
		where = "name: " + name + ", namespace: NS"
	}
	return f.put(`{` + kind + `, metadata: {` + where + `}, spec: {` + spec + `}}`)
}

// naming returns spec.of or spec.by for an object.
func naming(r ref) string {
	return fmt.Sprintf(`{apiVersion: %s, kind: %s, resourceRef: {name: %s}}`, r.APIVersion, r.Kind, r.Name)
}

func (f *fixture) plainMap(name, labels string) ref {
	f.t.Helper()
	return f.put(`{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + name + `, namespace: NS, labels: {` + labels + `}}}`)
}

func (f *fixture) plainPart(name string) ref {
	f.t.Helper()
	return f.put(`{apiVersion: GROUP/v1, kind: Part, metadata: {name: ` + name + `}}`)
}

func inForce(o *object) error {
	if c := resource.ConditionsOf(o.Object).Get("Ready"); c.Status != "True" || c.ObservedGeneration != o.GetGeneration() {
		return errors.New("it is not Ready")
	}
	return nil
}

func unmarked(o *object) error {
	return verify(o, []check{field(inUseLabel, nil), field(usedByMark, nil)})
}

func beingDeleted(o *object) error {
	if o.GetDeletionTimestamp() == nil {
		return errors.New("it is not being deleted")
	}
	return nil
}

func ownedBy(names ...string) check {
	return func(o *object) error {
		var got []string
		for _, owner := range o.GetOwnerReferences() {
			got = append(got, owner.Name)
		}
		if !slices.Equal(got, names) {
			return errors.Errorf("its owners are %v, want %v", got, names)
		}
		return nil
	}
}

// awaitInUse waits until a delete would be refused with the text.
func (f *fixture) awaitInUse(r ref, text string) {
	f.t.Helper()
	eventually(f.t, func() error {
		err := f.served(f.t, r).Delete(f.t.Context(), r.Name, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
		if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "This resource is in-use by ") || !strings.Contains(err.Error(), text) {
			return errors.Errorf("deleting %s gives %v, want a refusal that says %q", r, err, text)
		}
		return nil
	})
}

func (c *cluster) applyExample(t *testing.T, dir string, files ...string) {
	t.Helper()
	for _, file := range files {
		text, err := os.ReadFile(filepath.Join("../../examples", dir, file))
		must(t, err)
		c.apply(t, string(text))
	}
}

func TestUsageExample(t *testing.T) {
	f := isolate(t)
	f.applyExample(t, "usage", "objects.yaml", "usages.yaml")
	settings := ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "shop", Name: "payment-settings"}
	f.awaitInUse(settings, `1 usage(s), including Usage "shop/checkout-uses-settings" by resource ServiceAccount/checkout`)
	f.awaitInUse(ref{APIVersion: "v1", Kind: "Namespace", Name: "shop"}, `ClusterUsage "keep-shop" with reason: "The shop is in production"`)
}

func TestUsageEndsWithItsUser(t *testing.T) {
	f := isolate(t)
	target, user := f.plainMap("target", ""), f.plainMap("user", "")
	usage := f.usage(namespacedUsage, "u", "replayDeletion: true, of: "+naming(target)+", by: "+naming(user))
	f.await(t, usage, inForce, ownedBy("user"), field("metadata.annotations[crossplane.io/usage-details]", "ConfigMap/user uses ConfigMap/target"))
	f.awaitInUse(target, "by resource ConfigMap/user")
	before := f.expect(t, target, field(inUseLabel, "true"))

	expectRefusal(t, f.tryDelete(t, target, metav1.DeletePropagationForeground), "in-use by")
	expectRefusal(t, f.served(t, target).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{FieldSelector: "metadata.name=target"}), "in-use by")
	f.expectRest(usage)

	f.delete(t, user)
	f.awaitGone(t, usage)
	f.expect(t, target, sameAs(before), unmarked) // A person's delete is not replayed.
	f.delete(t, target)
}

func TestUsageSelectors(t *testing.T) {
	f, other := isolate(t), shared.fixture(t)
	other.plainMap("a", "role: target")
	usage := f.usage(namespacedUsage, "u", `
  of: {apiVersion: v1, kind: ConfigMap, resourceSelector: {matchLabels: {role: target}}},
  by: {apiVersion: v1, kind: ServiceAccount, resourceSelector: {matchLabels: {role: user}}}`)
	f.await(t, usage, condition("Ready", "False", "spec.of.resourceSelector matches no ConfigMap"))

	target := f.plainMap("m", "role: target")
	f.await(t, usage, condition("Ready", "False", "spec.by.resourceSelector matches no ServiceAccount"), field("spec.of.resourceRef.name", "m"))
	f.expect(t, target, unmarked)

	late := f.plainMap("b", "role: target")
	f.put(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: app, namespace: NS, labels: {role: user}}}`)
	f.await(t, usage, inForce, field("spec.of.resourceRef.name", "m"), field("spec.by.resourceRef.name", "app"))

	// The choice survives a replace with the original manifest.
	f.patch(t, usage, `{metadata: {finalizers: null, annotations: null}, spec: {of: {resourceRef: null}}}`)
	f.await(t, usage, inForce, field("spec.of.resourceRef.name", "m"))
	f.expect(t, late, unmarked)

	second := f.usage(namespacedUsage, "second", `reason: r, of: {apiVersion: v1, kind: ConfigMap, resourceSelector: {matchLabels: {role: target}}}`)
	f.await(t, second, inForce, field("spec.of.resourceRef.name", "b"))
}

func TestUsageSaysWhatItLacks(t *testing.T) {
	f := isolate(t)
	target := f.plainMap("target", "")
	for name, c := range map[string]struct{ kind, spec, want string }{
		"no-kind":      {namespacedUsage, `reason: r, of: {resourceRef: {name: a}}`, "needs an apiVersion and a kind"},
		"bad-name":     {namespacedUsage, `reason: r, of: {apiVersion: v1, kind: ConfigMap, resourceRef: {name: a/b}}`, "cannot hold /"},
		"bad-label":    {namespacedUsage, `reason: r, of: {apiVersion: v1, kind: ConfigMap, resourceSelector: {matchLabels: {a: "b,c"}}}`, "matchLabels is not valid"},
		"no-owner":     {namespacedUsage, `reason: r, of: {apiVersion: v1, kind: ConfigMap, resourceSelector: {matchControllerRef: true}}`, "no controlling owner"},
		"no-target":    {namespacedUsage, `reason: r, of: ` + naming(f.core("Secret", "a")), "which spec.of names, does not exist"},
		"no-user":      {namespacedUsage, `of: ` + naming(target) + `, by: ` + naming(f.core("Secret", "a")), "which spec.by names, does not exist"},
		"wrong-scope":  {clusterUsage, `reason: r, of: ` + naming(target), "is namespaced"},
		"unknown-kind": {olderUsage, `reason: r, of: ` + naming(f.own("Nothing", "a")), "does not serve kind Nothing"},
	} {
		usage := f.usage(c.kind, name, c.spec)
		f.await(t, usage, condition("Ready", "False", c.want))
		f.delete(t, usage)
		f.awaitGone(t, usage)
	}
	f.expect(t, target, unmarked)

	_, err := f.tryApply(t, parse(t, f.expand(`{`+clusterUsage+`, metadata: {name: NS}, spec: {of: `+naming(target)+`}}`))[0])
	if !apierrors.IsInvalid(err) {
		t.Errorf("a Usage with neither by nor reason gives %v", err)
	}
}

func TestUsageFollowsChanges(t *testing.T) {
	f := isolate(t)
	usage := f.usage(clusterUsage, "u", `reason: "two\nlines`+strings.Repeat(" and more", 1000)+`", of: `+naming(f.own("Part", "first")))
	f.await(t, usage, condition("Ready", "False", "does not serve"))
	f.put(partCRD)
	first, second := f.plainPart("first"), f.plainPart("second")
	f.awaitInUse(first, "two lines and more")

	f.patch(t, first, `metadata: {labels: null, annotations: null}`)
	f.awaitInUse(first, "two lines")

	// Deleting a CRD takes its objects, whatever their marks.
	crd := ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: "parts." + f.group}
	f.delete(t, crd)
	f.awaitGone(t, crd)
	f.put(partCRD)
	for _, name := range []string{"first", "second", "user", "heir"} {
		eventually(t, func() error {
			_, err := f.tryApply(t, parse(t, f.expand(`{apiVersion: GROUP/v1, kind: Part, metadata: {name: `+name+`}}`))[0])
			return err
		})
	}
	f.awaitInUse(first, "two lines")

	f.patch(t, usage, `spec: {reason: null, of: `+naming(second)+`, by: `+naming(f.own("Part", "user"))+`}`)
	f.await(t, usage, inForce, ownedBy("user"))
	f.expect(t, first, unmarked)
	f.patch(t, usage, `spec: {by: `+naming(f.own("Part", "heir"))+`}`)
	f.await(t, usage, inForce, ownedBy("heir"))
	f.awaitInUse(second, "Part/heir")
}

func TestUsageLosesItsFinalizer(t *testing.T) {
	f := isolate(t)
	target, user := f.plainMap("target", ""), f.plainMap("user", "")
	usage := f.put(`{` + namespacedUsage + `, metadata: {name: u, namespace: NS, labels: {crossplane.io/composite: x}}, spec: {of: ` + naming(target) + `, by: ` + naming(user) + `}}`)
	f.await(t, usage, inForce)
	f.delete(t, usage)
	f.await(t, usage, condition("Ready", "False", "Deleting", "Waiting for ConfigMap "+f.ns+"/user"))
	f.awaitInUse(target, "ConfigMap/user")

	f.patch(t, usage, `metadata: {finalizers: null}`)
	f.await(t, target, unmarked)
}

func TestUsagesShareATarget(t *testing.T) {
	f := isolate(t)
	f.put(partCRD)
	target := f.plainPart("target")
	wave := func(prefix string) (usages []ref) {
		for i := range 8 {
			usages = append(usages, f.usage([]string{clusterUsage, olderUsage}[i%2], fmt.Sprint(prefix, i), "reason: r, of: "+naming(target)))
		}
		return usages
	}
	first := wave("a")
	keeper := f.usage(olderUsage, "keeper", "reason: r, of: "+naming(target))
	f.awaitInUse(target, "9 usage(s)")

	changes, err := f.served(t, target).Watch(t.Context(), metav1.ListOptions{ResourceVersion: f.expect(t, target).GetResourceVersion()})
	must(t, err)
	var running sync.WaitGroup
	running.Go(func() {
		for event := range changes.ResultChan() {
			if o, ok := event.Object.(*object); ok && o.GetLabels()["crossplane.io/in-use"] == "" && o.GetName() == target.Name {
				t.Error("the target was unprotected for a moment")
			}
		}
	})
	for _, usage := range first {
		f.delete(t, usage)
	}
	second := wave("b")
	f.awaitGone(t, first...)
	f.awaitInUse(target, "9 usage(s)")
	changes.Stop()
	running.Wait()

	for _, usage := range append(second, keeper) {
		f.delete(t, usage)
	}
	f.awaitGone(t, append(second, keeper)...)
	f.expect(t, target, unmarked)
}

func TestUsageStaysInItsNamespace(t *testing.T) {
	f, other := isolate(t), shared.fixture(t)
	f.put(partCRD)
	user, theirs, global := f.plainMap("user", ""), other.plainMap("theirs", ""), f.plainPart("global")
	labelled := other.plainMap("labelled", `crossplane.io/in-use: "true"`)
	before := f.expect(t, labelled)

	f.await(t, f.usage(namespacedUsage, "up", "reason: r, of: "+naming(global)), condition("Ready", "False", "use a ClusterUsage"))
	f.expect(t, global, unmarked)

	across := func(name string) ref {
		return f.usage(namespacedUsage, name, `by: `+naming(user)+`, of: {apiVersion: v1, kind: ConfigMap, resourceRef: {name: `+name+`, namespace: `+other.ns+`}}`)
	}
	usage, second := across("theirs"), across("labelled")
	f.await(t, usage, condition("Ready", "False", "tenon.dev/allow-usages-from"))
	f.expect(t, theirs, unmarked)
	f.delete(t, second)
	f.awaitGone(t, second)
	f.expect(t, labelled, untouched(before))

	namespace := ref{APIVersion: "v1", Kind: "Namespace", Name: other.ns}
	f.patch(t, namespace, `metadata: {annotations: {tenon.dev/allow-usages-from: "x, `+f.ns+`"}}`)
	f.await(t, usage, inForce)
	f.awaitInUse(theirs, f.ns+"/theirs")
	f.patch(t, namespace, `metadata: {annotations: null}`)
	f.await(t, theirs, unmarked)
}

func TestUsageOrdersANamespaceDeletion(t *testing.T) {
	f := isolate(t)
	// The target sorts first, so its refusal ends each delete of the collection.
	target, user := f.plainMap("a-target", ""), f.plainMap("b-user", "")
	f.patch(t, user, `metadata: {finalizers: [example.org/slow]}`)
	f.await(t, f.put(`{`+namespacedUsage+`, metadata: {name: u, namespace: NS, labels: {crossplane.io/composite: x}}, spec: {of: `+naming(target)+`, by: `+naming(user)+`}}`), inForce)
	kept := f.plainMap("a-kept", "")
	f.await(t, f.usage(namespacedUsage, "reason", "reason: r, of: "+naming(kept)), inForce)
	f.awaitInUse(target, "b-user")
	before := f.expect(t, target)

	namespace := ref{APIVersion: "v1", Kind: "Namespace", Name: f.ns}
	f.delete(t, namespace)
	f.await(t, user, beingDeleted)
	f.awaitGone(t, kept)
	f.expect(t, target, sameAs(before))
	f.patch(t, user, `metadata: {finalizers: null}`)
	f.awaitGone(t, namespace)
}

// tier is the template of a Part that takes a while to delete, as a provider's does.
func tier(name string) string {
	return `
- name: ` + name + `
  base: {apiVersion: GROUP/v1, kind: Part, metadata: {labels: {tier: ` + name + `}, finalizers: [example.org/slow]}}
  readinessChecks: [{type: None}]
`
}

func tierUses(by, of string, replay bool) string {
	side := `{apiVersion: GROUP/v1, kind: Part, resourceSelector: {matchControllerRef: true, matchLabels: {tier: %s}}}`
	return fmt.Sprintf(`
- name: %s-uses-%s
  base: {`+olderUsage+`, spec: {replayDeletion: %t, by: `+side+`, of: `+side+`}}
`, by, of, replay, by, of)
}

func threeTiers(replay bool) string {
	return tierUses("app", "cluster", replay) + tierUses("cluster", "network", replay) + tier("network") + tier("cluster") + tier("app")
}

// tiersOf returns a composite's tiers, in the order in which they must go.
func (f *fixture) tiersOf(xr ref) []ref {
	f.t.Helper()
	tiers := []ref{f.child(xr, "app"), f.child(xr, "cluster"), f.child(xr, "network")}
	f.awaitInUse(tiers[1], tiers[0].Name)
	f.awaitInUse(tiers[2], tiers[1].Name)
	return tiers
}

// expectOrder plays the provider, and checks that each goes only after the last.
func (f *fixture) expectOrder(tiers []ref) {
	f.t.Helper()
	for i, r := range tiers {
		f.await(f.t, r, beingDeleted)
		settle(f.t, f.recordOwn())
		for _, later := range tiers[i+1:] {
			if beingDeleted(f.expect(f.t, later)) == nil {
				f.t.Fatalf("%s was deleted before %s was gone", later, r)
			}
		}
		f.await(f.t, r, field("metadata.finalizers", []any{"example.org/slow"}))
		f.patch(f.t, r, `metadata: {finalizers: null}`)
	}
	f.awaitGone(f.t, tiers...)
}

func TestUsagesOrderAClaimsDeletion(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"Background", "Foreground"} {
		for _, replay := range []bool{true, false} {
			t.Run(fmt.Sprint(policy, "/replay=", replay), func(t *testing.T) {
				f := isolate(t)
				f.put(partCRD)
				f.define()
				in := map[bool]dialect{true: inPipeline, false: inResources}[replay]
				f.compose("", "", in(threeTiers(replay)))
				_, bystander := f.readyClaim("bystander", "")
				claim, xr := f.readyClaim("a", "compositeDeletePolicy: "+policy)
				tiers, usages := f.tiersOf(xr), []ref{f.child(xr, "app-uses-cluster"), f.child(xr, "cluster-uses-network")}
				f.expectRest(xr)
				version := f.expect(t, usages[0]).GetResourceVersion()
				f.expectRest(xr)
				f.expect(t, usages[0], field("metadata.resourceVersion", version))

				requests := f.recordOwn()
				f.delete(t, claim)
				f.expectOrder(tiers)
				f.awaitGone(t, append(usages, claim, xr)...)
				f.tiersOf(bystander)
				// The garbage collector alone would get there too, after its backoff.
				if !slices.ContainsFunc(requests(), func(r request) bool { return r.Verb == "delete" && r.Resource == "parts" }) {
					t.Error("no released object was deleted at once")
				}
			})
		}
	}
}

func TestUsagesOrderAPrune(t *testing.T) {
	f := isolate(t)
	f.put(partCRD)
	f.define()
	f.compose("", "", inPipeline(configMap("stays", "")+threeTiers(false)))
	claim, xr := f.readyClaim("a", "")
	tiers := f.tiersOf(xr)

	f.compose("", "", inPipeline(configMap("stays", "")))
	f.await(t, xr, condition("Synced", "False", "cannot delete "+tiers[1].String(), "in-use by"))
	f.expectOrder(tiers)
	f.await(t, claim, ready)
	f.await(t, xr, ready)
}

func TestE20PrunedUsageIsReleased(t *testing.T) {
	bothDialects(t, func(t *testing.T, f *fixture, in dialect) {
		f.put(partCRD)
		f.define()
		f.compose("", "", in(tier("cluster")+tier("app")+tierUses("app", "cluster", true)))
		_, xr := f.readyClaim("a", "")
		target, usage := f.child(xr, "cluster"), f.child(xr, "app-uses-cluster")
		before, user := f.expect(t, target, field(inUseLabel, "true")), f.expect(t, f.child(xr, "app"))

		f.compose("", "", in(tier("cluster")+tier("app")))
		f.awaitGone(t, usage)
		f.expect(t, target, sameAs(before), unmarked)
		f.expect(t, refTo(user), sameAs(user))
		f.await(t, xr, ready)
		f.delete(t, target)
	})
}

func TestUsageMarksAreNotCopied(t *testing.T) {
	f := isolate(t)
	f.define()
	f.compose("", "", inPipeline(configMap("copy", "", `{fromFieldPath: metadata.labels}`, `{fromFieldPath: metadata.annotations}`)))
	_, xr := f.readyClaim("a", "")
	f.await(t, f.usage(clusterUsage, "u", "reason: r, of: "+naming(xr)), inForce)
	settle(t, f.recordOwn())
	f.expect(t, f.child(xr, "copy"), unmarked)
}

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
		f.await(t, f.usage(namespacedUsage, "waits", "by: "+naming(user)+", of: "+naming(f.core("Secret", "absent"))), condition("Ready", "False"))
		settle(t, f.record())
		requests := f.record()
		f.restartEngine(t)
		settle(t, requests)
		if got := requests(); len(got) > 0 {
			t.Errorf("the engine sent %v", got)
		}
	})

	t.Run("a record copied from elsewhere reaches nothing", func(t *testing.T) {
		f.stopEngine()
		theirs := f.expect(t, f.cluster.fixture(t).plainMap("theirs", `crossplane.io/in-use: "true"`))
		usage := f.put(`{` + namespacedUsage + `, metadata: {name: copied, namespace: NS, annotations: {tenon.dev/protects: v1 ConfigMap ` + theirs.GetNamespace() + `/theirs}},
  spec: {reason: r, of: ` + naming(user) + `}}`)
		f.restartEngine(t)
		f.await(t, usage, inForce)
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
		f.await(t, usage, inForce)
	})
}
