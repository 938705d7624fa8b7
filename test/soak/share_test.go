package soak

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

const (
	labelBucket = "tenon.dev/bucket"
	bucketCount = 64

	checkShare check = "beyond its share"
)

// A bucketIndex remembers the claim for which each object was made, and so its
// bucket, even if it was deleted before it got the label.
type bucketIndex struct {
	// ids are by kind, namespace and name.
	ids        map[string]map[types.UID]string
	namespaces map[string]string
	buckets    map[string]string
}

func newBucketIndex() bucketIndex {
	return bucketIndex{
		ids: map[string]map[types.UID]string{}, namespaces: map[string]string{}, buckets: map[string]string{},
	}
}

func (c bucketIndex) add(t *observed) {
	place, id := key(t.GetKind(), t.GetNamespace(), t.GetName()), t.payload()["id"]
	if c.ids[place] == nil {
		c.ids[place] = map[types.UID]string{}
	}
	c.ids[place][t.GetUID()] = id
	if t.role() == roleClaim {
		c.namespaces[id] = t.GetNamespace()
		c.buckets[t.GetNamespace()] = cmp.Or(t.GetLabels()[labelBucket], c.buckets[t.GetNamespace()])
	}
}

func (c bucketIndex) bucketsAt(place string) []string {
	var out []string
	for _, id := range c.ids[place] {
		out = append(out, c.buckets[c.namespaces[id]])
	}
	return out
}

// owns gives the first shard whatever is in no bucket.
func (m *member) owns(bucket string) bool {
	n, _ := strconv.Atoi(bucket)
	return n%m.shards == m.shard
}

// outsideShard finds the requests by which a shard reads or writes another's objects.
func (tr *trial) outsideShard(requests []request) findings {
	divided := map[string]string{}
	for _, k := range []kind{configMaps, secrets, widgets, leaves} {
		divided[k.Plural] = k.Kind
	}
	for _, f := range tr.families {
		divided[f.claimKind().Plural], divided[f.composites().Plural] = f.claimKind().Kind, f.composites().Kind
	}
	var out findings
	labelled := map[string]int{}
	for _, r := range requests {
		if divided[r.Resource] == "" {
			continue
		}
		place := key(divided[r.Resource], r.Namespace, r.Name)
		buckets := tr.objectLog.bucketsAt(place)
		// A write that names no object cannot be shown to be within the share.
		outside := r.readsBeyondShare() || r.changes() && r.Name == ""
		if r.changes() && r.Succeeded() && len(buckets) > 0 && !slices.ContainsFunc(buckets, r.by.owns) {
			// The first shard puts each new claim or composite in its bucket, with
			// one write, and deletes those of an XRD that cascades.
			if r.Verb != "delete" {
				labelled[place]++
			}
			composed := r.Resource == configMaps.Plural || r.Resource == secrets.Plural || r.Resource == widgets.Plural
			outside = r.by.shard != 0 || composed || labelled[place] > len(buckets)
		}
		if outside {
			out = append(out, finding{checkShare, r.by.String(), fmt.Sprintf("%s, in buckets %v", r, buckets)})
		}
	}
	return out
}

func (r request) readsBeyondShare() bool {
	query := r.URL.Query()
	switch {
	case !r.IsWatch() && !r.IsList(), r.Name != "", r.selects(labelLookup + "=true"):
		return false
	case r.MetadataOnly && !r.IsList() && r.selects(""):
		// Many reads by name share one watch. It begins with no list, so it cannot fill a cache.
		return false
	case r.Resource == widgets.Plural && r.selects("crossplane.io/composite"):
		// Before it deletes a resource with an external name, a shard looks for another of that name in every shard.
		return false
	case r.by.shard == 0 && r.selects("") && r.Resource != widgets.Plural && strings.Contains(r.URL.Path, group):
		// Once a Composition is deleted, the first shard reads every claim and composite for the revisions in use.
		return false
	case r.selects("tenon.dev/awaits-consent"):
		return r.by.shard != 0 // The first shard reports on each Composition what waits in any shard.
	case r.Resource == secrets.Plural && !strings.Contains(query.Get("fieldSelector"), "connection"):
		return r.by.shard != 0 // The catalog's Secrets are the first shard's.
	case !r.IsWatch() && (query.Get("limit") == "1" || r.by.shard == 0):
		// Any shard may ask whether there is an object at all. The first goes through
		// them once when an XRD or class is edited or deleted, and caches nothing.
		return false
	}
	selector, err := labels.Parse(query.Get("labelSelector"))
	for n := range bucketCount {
		bucket := strconv.Itoa(n)
		if err != nil ||
			selector.Matches(labels.Set{labelBucket: bucket, "crossplane.io/composite": "any"}) != r.by.owns(bucket) {
			return true
		}
	}
	return false
}

// inWrongBucket finds what was made for a claim and is not in the bucket of its namespace.
func inWrongBucket(present []*observed) findings {
	homes, buckets := map[string]string{}, map[string]string{}
	for _, t := range present {
		if t.role() == roleClaim {
			homes[t.payload()["id"]], buckets[t.GetNamespace()] = t.GetNamespace(), t.GetLabels()[labelBucket]
		}
	}
	var out findings
	for _, t := range present {
		home, ok := homes[t.payload()["id"]]
		if got := t.GetLabels()[labelBucket]; ok && (got == "" || got != buckets[home]) {
			out = append(out, finding{
				checkWrong, t.key, fmt.Sprintf("%s has the bucket %q, and namespace %s has %q", t, got, home, buckets[home]),
			})
		}
	}
	return out
}
