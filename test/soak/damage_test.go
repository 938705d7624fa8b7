package soak

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/tenon-dev/tenon/test/rig"
)

// A damager damages a cluster, and knows what the checks should then find.
type damager struct {
	*trial
	t        *testing.T
	present  map[string]*observed
	expected findings
}

// testDamage shows that each check can fail. The cluster is of no use afterwards.
func (tr *trial) testDamage(t *testing.T) {
	for len(tr.families[0].claims) == 0 || len(tr.instances) == 0 || tr.boundInstance() == nil {
		tr.perform(t, tr.next())
	}
	tr.addExtensions(t)
	tr.perform(t, operation{Steps: slices.Concat(tr.resize(), tr.callFunction(), tr.runAction())})
	tr.settle(t)
	if len(tr.fleet.recentActivity(t.Context(), time.Hour)) == 0 {
		t.Error("a controller that has been at work counts as quiet")
	}
	v := &damager{trial: tr, t: t, present: byKey(tr.objectLog.present())}
	v.damageConversion(tr.caches[0])
	v.requireFound(tr.kinds())

	// The engine would mend most of the damage.
	for _, m := range tr.fleet.running() {
		m.Process().Kill()
	}
	v.damageClaim(tr.families[0], tr.families[0].claims[0])
	v.damagePlatform(tr.families[0])
	v.damageBroker(tr.boundInstance())
	v.damagePackages()
	v.damageRuns()
	v.requireFound(tr.unconvertedKinds())
}

func (v *damager) requireFound(kinds []kind) {
	must(v.t, eventually(v.t.Context(), func() error {
		if err := v.refresh(v.t.Context(), kinds...); err != nil {
			return err
		}
		found := slices.Concat(audit(v.wants(), v.objectLog.present()), v.harm())
		return errors.Wrap(unfound(v.expected, found).orNil(), "the checks overlook")
	}))
	v.expected = nil
}

func unfound(expected, found findings) findings {
	return filter(expected, func(e finding) bool {
		return !slices.ContainsFunc(found, func(f finding) bool { return f.check == e.check && f.key == e.key })
	})
}

func (v *damager) expect(c check, k string) {
	v.expected = append(v.expected, finding{check: c, key: k})
}

func (v *damager) objects(k kind, at string) (dynamic.ResourceInterface, string) {
	return v.client.Resource(k.resource()).Namespace(v.present[at].GetNamespace()), v.present[at].GetName()
}

func (v *damager) patch(k kind, at, patch string, subresource ...string) {
	objects, name := v.objects(k, at)
	_, err := objects.Patch(v.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{},
		subresource...)
	must(v.t, err)
	v.expect(checkWrong, at)
}

func (v *damager) delete(k kind, at string) {
	objects, name := v.objects(k, at)
	must(v.t, objects.Delete(v.t.Context(), name, metav1.DeleteOptions{}))
	v.expect(checkDeleted, at)
}

// copy creates an object like one that there was, and returns its key.
func (v *damager) copy(k kind, at, suffix string, edit func(*unstructured.Unstructured)) string {
	objects, name := v.objects(k, at)
	u := v.present[at].DeepCopy()
	u.SetName(name + suffix)
	u.SetResourceVersion("")
	u.SetManagedFields(nil)
	if edit != nil {
		edit(u)
	}
	u, err := objects.Create(v.t.Context(), u, metav1.CreateOptions{})
	must(v.t, err)
	return identify(*u).key
}

func (v *damager) set(value string, path ...string) func(*unstructured.Unstructured) {
	return func(u *unstructured.Unstructured) { must(v.t, unstructured.SetNestedField(u.Object, value, path...)) }
}

func (v *damager) damageClaim(f *family, c *claim) {
	composite, base, secret := key("composite", c.id), key("resource", c.id, slotBase), key("secret", c.id, platform)
	v.patch(f.claimKind(), key("claim", c.id), `{"status":{"conditions":[]}}`, "status")
	v.patch(f.composites(), composite, `{"spec":{"tier":"stale"}}`)
	v.patch(configMaps, base, `{"data":{"size":"stale"}}`)
	v.patch(secrets, secret, `{"stringData":{"withheld":"key"}}`)

	v.expect(checkDuplicated, v.copy(f.composites(), composite, "-twin", nil))
	v.expect(checkLeaked, v.copy(f.composites(), composite, "-left", v.set("gone", "spec", "id")))
	v.expect(checkLeaked, v.copy(configMaps, base, "-left", v.set("pruned", "data", "slot")))
	v.expect(checkLeaked, v.copy(secrets, secret, "-left", v.set("gone", "stringData", "id")))

	top := key("resource", c.id, slotTop)
	v.expect(checkReplaced, top)
	must(v.t, v.send(v.t.Context(), patchOf(widgets, v.present[top], annotated(annotationExternalName, "empty"))))
	must(v.t, v.refresh(v.t.Context(), widgets))

	// Only its UID tells this one from the one that there was.
	v.delete(widgets, top)
	v.copy(widgets, top, "", nil)
}

func (v *damager) damagePlatform(f *family) {
	v.delete(configMaps, key(configMaps.Kind, platform, bystander))
	v.expect(checkMissing, key(configMaps.Kind, platform, bystander))

	c := f.compositions[0]
	revision := revisionKey(c.name, v.present[key(compositions.Kind, c.name)].GetLabels()[labelEdition])
	v.expect(checkLeaked,
		v.copy(revisions, revision, "-left", v.set("gone", "metadata", "labels", "crossplane.io/composition-name")))

	left := ownKind("Left", "s")
	v.expect(checkLeaked, v.copy(crds, key(crds.Kind, widgets.crdName()), "", func(u *unstructured.Unstructured) {
		u.SetName(left.crdName())
		must(v.t, unstructured.SetNestedMap(u.Object, names(left), "spec", "names"))
	}))
}

func (v *damager) damageBroker(i *instance) {
	b := v.broker
	b.mu.Lock()
	defer b.mu.Unlock()
	instance, binding := key(brokerInstance, i.name), key(brokerBinding, i.bindings[0].name)
	for at, leaked := range map[string]string{instance: key(brokerInstance, "left"), binding: key(brokerBinding, "left")} {
		h := *b.held[string(v.present[at].GetUID())]
		h.id, h.Parameters = leaked, maps.Clone(h.Parameters)
		h.Parameters["name"] = "left"
		b.hold(&h)
		v.expect(checkLeaked, leaked)
	}
	id := string(v.present[instance].GetUID())
	b.delete(brokerCall{id: id, h: b.held[id]})
	v.expect(checkOrder, instance)
	v.expect(checkDeleted, instance)
}

// The admission policies and the engine's own order leave no easy way to do the
// damage below to a cluster, so it is done to the record.

func TestObjectLogFindsWrongOrderAndUnwantedDeletions(t *testing.T) {
	base, top := key("resource", "c1", slotBase), key("resource", "c1", slotTop)
	l := newObjectLog()
	l.expect(wants{base: {allowedDeletions: 1}, top: {after: base}})
	for i, e := range []struct {
		event watch.EventType
		slot  string
	}{{watch.Added, slotTop}, {watch.Added, slotBase}, {watch.Deleted, slotBase}, {watch.Deleted, slotTop}} {
		l.observe(e.event, unstructured.Unstructured{Object: object{
			"kind": configMaps.Kind, "data": object{"id": "c1", "slot": e.slot},
			"metadata": object{"uid": e.slot, "resourceVersion": string(rune('1' + i))},
		}})
	}
	expected := findings{{check: checkOrder, key: top}, {check: checkOrder, key: base}, {check: checkDeleted, key: top}}
	if found := l.history(); len(found) != len(expected) || len(unfound(expected, found)) > 0 {
		t.Errorf("got %v\nwant %v", found, expected)
	}
}

func TestTrafficChecksCanFail(t *testing.T) {
	replica := func(shard, shards, generation int) *member {
		return &member{Replica: &rig.Replica{}, shard: shard, shards: shards, generation: generation}
	}
	a, b, first, second := replica(0, 1, 0), replica(0, 1, 0), replica(0, 2, 1), replica(1, 2, 1)
	lease := func(m *member, holder string) request {
		return request{
			rig.Request{Verb: "update", Resource: leases.Plural, Name: m.lease(), Holder: holder, Status: http.StatusOK}, m,
		}
	}
	write := func(m *member) request {
		return request{rig.Request{Verb: "patch", Resource: widgets.Plural, Name: "w", Status: http.StatusOK}, m}
	}
	create := func(m *member, resource, name string) request {
		return request{rig.Request{Verb: "create", Resource: resource, Name: name, Status: http.StatusCreated}, m}
	}
	follow := func(m *member, selector string) request {
		return request{
			rig.Request{
				Verb: "watch", Resource: widgets.Plural, URL: url.URL{RawQuery: url.Values{"labelSelector": {selector}}.Encode()},
			}, m,
		}
	}
	// An audit may fall between any two requests.
	writesWithoutLease := func(all []request) findings { return leaseHistory{}.with(all[:1]).with(all[1:]).findings }
	tr := &trial{planner: &planner{}, objectLog: newObjectLog()}
	labelled := func(kindName, namespace, bucket string) *observed {
		return identify(unstructured.Unstructured{Object: object{
			"apiVersion": widgets.apiVersion(), "kind": kindName, "spec": object{"id": "c1"},
			"metadata": object{"namespace": namespace, "name": "w", "labels": object{labelBucket: bucket}},
		}})
	}
	tr.objectLog.put(labelled("Alpha", teams[0], "1"))
	tr.objectLog.put(labelled(widgets.Kind, "", ""))

	for name, found := range map[string]findings{
		"a standby writes": writesWithoutLease([]request{lease(a, "a"), write(a), write(b)}),
		"a standby creates an XRD's CRD": writesWithoutLease([]request{
			create(b, crds.Plural, brokers.crdName()), create(b, crds.Plural, leaves.crdName()),
		}),
		"a former leader writes":        writesWithoutLease([]request{lease(a, "a"), lease(b, "b"), write(b), write(a)}),
		"a leader writes after release": writesWithoutLease([]request{lease(a, "a"), lease(a, ""), write(a)}),
		"old and new shards both write": writesWithoutLease([]request{
			lease(a, "a"), lease(second, "s"), write(second), write(a),
		}),
		"a shard writes another's object": tr.outsideShard([]request{write(second), write(first)}),
		"a shard creates without a name": tr.outsideShard([]request{
			create(second, widgets.Plural, "w"), create(second, widgets.Plural, ""),
		}),
		"a shard watches everything": tr.outsideShard([]request{follow(second, "")}),
		"a shard watches too little": tr.outsideShard([]request{follow(second, labelBucket+"=1")}),
		"a resource is in another bucket": inWrongBucket([]*observed{
			labelled("Alpha", teams[0], "1"), labelled(widgets.Kind, "", "2"),
		}),
	} {
		if len(found) != 1 {
			t.Errorf("%s: got %v, want one", name, found)
		}
	}
}
