// Package shard divides claims, composites and their resources among replicas.
// It does no I/O.
//
// Each object is labelled with one of a fixed number of buckets, and each shard
// takes some of the buckets. So a change in the number of shards relabels nothing.
package shard

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// Buckets is the number of buckets, and so the most shards that there can be.
// Stored labels depend on it.
const Buckets = 64

// A Share is one shard's part of the fleet. Its zero value is all of it.
type Share struct {
	Index, Count int
}

// Partial reports whether there are other shards.
func (s Share) Partial() bool { return s.Count > 1 }

// First reports whether this is the shard that labels new objects, and runs
// everything that is not a claim or a composite.
func (s Share) First() bool { return s.Index == 0 }

func (s Share) String() string { return fmt.Sprintf("%d-of-%d", s.Index, max(s.Count, 1)) }

// Exclusive returns a label selector that gives each object to exactly one
// shard. An object that is in no bucket goes to the first.
func (s Share) Exclusive() string {
	if s.First() {
		return s.Inclusive()
	}
	return s.selector("in", true)
}

// Inclusive returns a label selector for all but the objects of other shards'
// buckets.
func (s Share) Inclusive() string {
	if !s.Partial() {
		return ""
	}
	return s.selector("notin", false)
}

func (s Share) selector(operator string, own bool) string {
	var buckets []string
	for b := range Buckets {
		if (b%s.Count == s.Index) == own {
			buckets = append(buckets, strconv.Itoa(b))
		}
	}
	return fmt.Sprintf("%s %s (%s)", object.LabelBucket, operator, strings.Join(buckets, ","))
}

// For returns the bucket of a namespace, or of the name of a composite that has none.
func For(name string) string {
	sum := sha256.Sum256([]byte(name))
	return strconv.Itoa(int(sum[0]) % Buckets)
}

// Of returns the bucket that an object's label names, or "" if it names none.
func Of(obj map[string]any) string {
	label := object.Label(obj, object.LabelBucket)
	if b, err := strconv.Atoi(label); err != nil || b < 0 || b >= Buckets || strconv.Itoa(b) != label {
		return ""
	}
	return label
}

// LeaseName names the leader's Lease. With several shards, each Lease's name starts with it.
const LeaseName = "tenon-controller"

// DesiredBucket returns the bucket that a claim, or a composite without a claim, should be in. The objects of a
// namespace share a bucket, so that one shard sees all that count against its limits. A composed object stays
// with its parent composite, which sets the label. Until the parent has done so, the result is a guess.
func DesiredBucket(u *unstructured.Unstructured) string {
	root := object.Label(u.Object, object.LabelComposite)
	if root != "" && metav1.GetControllerOfNoCopy(u) != nil {
		return cmp.Or(Of(u.Object), For(cmp.Or(object.Label(u.Object, object.LabelClaimNamespace), u.GetNamespace(), root)))
	}
	if u.GetNamespace() != "" {
		return For(u.GetNamespace())
	}
	// One that has outlived its claim stays where it was.
	return cmp.Or(Of(u.Object), For(u.GetName()))
}
