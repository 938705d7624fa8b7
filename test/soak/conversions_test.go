package soak

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenon-dev/tenon/test/account"
)

const (
	v1 = "v1"
	v2 = "v2"

	maxCaches = 8
)

var versions = []string{v1, v2}

// A conversionModel has the XRD of Caches, with a Composition for each of its two versions.
type conversionModel struct {
	referenceable string
	// The first of the caches is never deleted.
	caches []*cache
}

type cache struct {
	namespace, name string
	// composedAt is the version of its Composition.
	composedAt string
	limit      string
	gb         int64
	durable    bool
	// note has no place in v1.
	note string
}

// spec returns the fields that both versions have, as one of them spells them.
func (c *cache) spec(version string) object {
	if version == v1 {
		return object{"maxConns": c.limit, "gb": c.gb, "mode": map[bool]string{false: "ram", true: "disk"}[c.durable]}
	}
	return object{
		"limit": c.limit, "storage": fmt.Sprint(c.gb, "Gi"),
		"mode": map[bool]string{false: "Volatile", true: "Durable"}[c.durable],
	}
}

func (m *model) applyCacheXRD() step {
	first := xrdVersion(v1, m.referenceable == v1,
		object{"maxConns": text, "gb": object{"type": "integer"}, "mode": text}, object{"shown": text})
	second := xrdVersion(v2, m.referenceable == v2,
		object{"limit": text, "storage": text, "mode": text, "note": text}, object{"applied": text})
	second["changes"] = []object{
		{"move": object{"from": "spec.maxConns", "to": "spec.limit"}},
		{"move": object{"from": "status.shown", "to": "status.applied"}},
		{"map": object{"field": "spec.mode", "values": object{"ram": "Volatile", "disk": "Durable"}}},
		{"convert": object{
			"from": "spec.gb", "to": "spec.storage", "forward": "string(self) + 'Gi'", "backward": "int(self.replace('Gi', ''))",
		}},
	}
	return apply(xrds, "", xCaches.crdName(), object{"spec": object{
		"group": convertedGroup, "names": names(xCaches), "claimNames": names(caches), "versions": []object{first, second},
	}})
}

func cacheComposition(version string) string { return "cache-" + version }

// applyCacheComposition copies the spec, as the Composition sees it, to a ConfigMap with the claim's name.
func applyCacheComposition(version string) step {
	data, status := object{}, object{"shown": "${copy.data.maxConns}"}
	for field := range new(cache).spec(version) {
		data[field] = "${string(composite.spec." + field + ")}"
	}
	if version == v2 {
		data["note"], status = "${composite.spec.?note.orValue('')}", object{"applied": "${copy.data.limit}"}
	}
	return applyEdition(xCaches.at(version), cacheComposition(version), 0, graphOf(object{
		"status": status,
		"resources": []object{{"id": "copy", "template": object{
			"apiVersion": "v1", "kind": configMaps.Kind, "data": data,
			"metadata": object{"namespace": "${composite.spec.claimRef.namespace}", "name": "${composite.spec.claimRef.name}"},
		}}},
	}))
}

func (p *planner) defineCaches() []step {
	p.referenceable = pick(p.rand, versions)
	steps := []step{p.applyCacheXRD()}
	for _, version := range versions {
		steps = append(append(steps, applyCacheComposition(version)), p.addCache(version)...)
	}
	return steps
}

func (p *planner) createCache() []step {
	if len(p.caches) == maxCaches {
		return nil
	}
	return p.addCache(pick(p.rand, versions))
}

func (p *planner) addCache(composedAt string) []step {
	c := &cache{namespace: pick(p.rand, teams), name: p.fresh("cache"), composedAt: composedAt}
	p.caches = append(p.caches, c)
	return []step{p.withNewValues(c)}
}

// withNewValues applies a claim through either version.
func (p *planner) withNewValues(c *cache) step {
	c.limit, c.durable = p.fresh("l"), p.oneIn(2)
	c.gb = int64(p.serial)
	version := pick(p.rand, versions)
	spec := c.spec(version)
	spec["compositionRef"] = named(cacheComposition(c.composedAt))
	return apply(caches.at(version), c.namespace, c.name, object{"spec": spec})
}

func (p *planner) editCache() []step {
	s := p.withNewValues(pick(p.rand, p.caches))
	if p.oneIn(2) {
		s.Verb = verbPatch
	}
	return []step{s}
}

func (c *cache) patchNote(note any) step {
	s := apply(caches.at(v2), c.namespace, c.name, object{"spec": object{"note": note}})
	s.Verb = verbPatch
	return s
}

// noteCache sets a value that must outlast the edits through v1.
func (p *planner) noteCache() []step {
	c := pick(p.rand, p.caches)
	c.note = p.fresh("n")
	return []step{c.patchNote(c.note)}
}

func (p *planner) deleteCache() []step {
	c := pick(p.rand, p.caches[1:])
	if c == nil {
		return nil
	}
	p.caches = without(p.caches, c)
	return []step{{Verb: verbDelete, Kind: caches.at(pick(p.rand, versions)), Namespace: c.namespace, Name: c.name}}
}

// moveReferenceable does not wait for the objects to be stored again.
func (p *planner) moveReferenceable() []step {
	if p.referenceable = without(versions, p.referenceable)[0]; p.referenceable == v2 {
		return []step{p.applyCacheXRD()}
	}
	// A note would hold the move back, so there is none until the CRDs have moved.
	var steps []step
	for _, c := range filter(p.caches, func(c *cache) bool { return c.note != "" }) {
		c.note, steps = "", append(steps, c.patchNote(nil))
	}
	moved := wants{}
	moved.addCacheCRDs(v1, anyValue)
	return append(steps, p.applyCacheXRD(), step{Verb: verbAwaitClaims, Wants: moved})
}

func (w wants) addCacheCRDs(storage, stored string) {
	for _, k := range []kind{caches, xCaches} {
		w[key(crds.Kind, k.crdName())] = want{facts: facts{
			"owner": key(xrds.Kind, xCaches.crdName()), "storage version": storage, "stored versions": stored,
		}}
	}
}

func (w wants) addConversions(m *model) {
	w.addClaimDefinition(xCaches, "")
	w.addCacheCRDs(m.referenceable, fmt.Sprint([]string{m.referenceable}))
	for _, name := range []string{"tenon-conversion-ca", "tenon-conversion-tls"} {
		w[key(secrets.Kind, account.Namespace, name)] = want{}
	}
	for _, version := range versions {
		w.addComposition(cacheComposition(version), 1, 0)
		for _, c := range m.caches {
			w.addCache(c, version)
		}
	}
}

// addCache adds a claim and its composite as they are read through one version.
func (w wants) addCache(c *cache, version string) {
	values, composite := facts{"note": when(version == v2, c.note)}, compositeKey(xCaches, c.name)
	for field, value := range c.spec(version) {
		values[field] = fmt.Sprint(value)
	}
	if version == c.composedAt {
		copied := maps.Clone(values)
		copied["owner"] = composite
		w[key(configMaps.Kind, c.namespace, c.name)] = want{facts: copied}
	}
	values[map[string]string{v1: "shown", v2: "applied"}[version]] = c.limit
	w[compositeKey(xCaches.at(version), c.name)] = want{facts: healthy(maps.Clone(values))}
	values["composite"] = composite
	w[key(caches.at(version).view(), c.namespace, c.name)] = want{facts: healthy(values)}
}

// cacheFacts has the fields of both versions, since each view must lack those of the other.
func (t *observed) cacheFacts(d directory) facts {
	f := facts{"composite": d.follow(t.Object, "spec", "resourceRef")}
	for _, field := range []string{"maxConns", "gb", "mode", "limit", "storage", "note"} {
		f[field] = str(t.Object, "spec", field)
	}
	f["shown"], f["applied"] = str(t.Object, "status", "shown"), str(t.Object, "status", "applied")
	return t.withHealth(f)
}

func (t *observed) storageFacts() facts {
	stored, _, _ := unstructured.NestedStringSlice(t.Object, "status", "storedVersions")
	all := items(t.Object, "spec", "versions")
	// The API server requires one.
	storage := all[slices.IndexFunc(all, func(v object) bool { return v["storage"] == true })]
	return facts{"storage version": str(storage, "name"), "stored versions": fmt.Sprint(stored)}
}
