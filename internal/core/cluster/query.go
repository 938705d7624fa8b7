package cluster

import (
	"strings"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/shard"
)

// A Query names a set of objects to watch.
type Query struct {
	GVK schema.GroupVersionKind
	// Namespace is ignored for a cluster-scoped kind.
	Namespace string
	// Labels and Fields are selectors, as the API takes them.
	Labels, Fields string
	Index          Index
	Division       Division
}

// Named returns the Query for one object.
func Named(gvk schema.GroupVersionKind, key types.NamespacedName) Query {
	byName := fields.OneTermEqualSelector("metadata.name", key.Name)
	return Query{GVK: gvk, Namespace: key.Namespace, Fields: byName.String()}
}

// Name returns the name that the query selects, or "".
func (q Query) Name() string {
	selector, err := fields.ParseSelector(q.Fields)
	if err != nil {
		return ""
	}
	name, _ := selector.RequiresExactMatch("metadata.name")
	return name
}

// An Index says by which link a Store finds its objects.
type Index int

// The links that can be indexed.
const (
	NoIndex Index = iota
	// ByController links to the controlling owner's UID.
	ByController
	// ByClaim links a composite to its claim, or to the one that released it, as namespace/name.
	ByClaim
	// ByComposite links a claim to its composite's name.
	ByComposite
)

// A Division says how shards divide the objects of a Query.
type Division int

// The divisions. With one shard they are all the same.
const (
	// Whole is every object, in every shard that asks.
	Whole Division = iota
	// Exclusive gives each object to one shard.
	Exclusive
	// Inclusive gives the objects that are in no bucket to every shard.
	Inclusive
)

// Whole returns the query for the objects of all shards.
func (q Query) Whole() Query {
	q.Division = Whole
	return q
}

// Within returns the query as one shard sends it.
func (q Query) Within(share shard.Share) Query {
	switch q.Division {
	case Exclusive:
		q.Labels = strings.Trim(q.Labels+","+share.Exclusive(), ",")
	case Inclusive:
		q.Labels = strings.Trim(q.Labels+","+share.Inclusive(), ",")
	case Whole:
	}
	return q.Whole()
}

// Composites selects this shard's composites of an XRD. The composite and claim
// controllers both use it, so each sees the other's writes at once.
func Composites(xrd *v1.CompositeResourceDefinition) Query {
	return Query{GVK: xrd.CompositeGVK(), Index: ByClaim, Division: Exclusive}
}

// AwaitingConsent selects the composites of a kind for which a change of the platform is held, in every shard.
func AwaitingConsent(gvk schema.GroupVersionKind) Query {
	return Query{GVK: gvk, Labels: object.LabelAwaitsConsent}
}

// Claims selects this shard's claims of an XRD.
func Claims(xrd *v1.CompositeResourceDefinition) Query {
	return Query{GVK: xrd.ClaimGVK(), Index: ByComposite, Division: Exclusive}
}

// Compositions selects every Composition.
func Compositions() Query { return Query{GVK: v1.CompositionGVK} }

// Composed selects this shard's composed resources of a kind, and no other objects.
// The composite and Usage controllers share its watch.
func Composed(gvk schema.GroupVersionKind) Query {
	return Query{GVK: gvk, Labels: object.LabelComposite, Index: ByController, Division: Exclusive}
}

// A Matcher tells whether a query selects an object. Few queries need its labels.
type Matcher func(key types.NamespacedName, secretType string, objectLabels func() labels.Set) bool

// Matcher returns a test of whether the query's watch would follow an object.
func (q Query) Matcher() Matcher {
	byLabel, labelErr := labels.Parse(q.Labels)
	byField, fieldErr := fields.ParseSelector(q.Fields)
	return func(key types.NamespacedName, secretType string, objectLabels func() labels.Set) bool {
		return labelErr == nil && fieldErr == nil &&
			(q.Namespace == "" || q.Namespace == key.Namespace) &&
			(byLabel.Empty() || byLabel.Matches(objectLabels())) &&
			(byField.Empty() || byField.Matches(fields.Set{"metadata.name": key.Name, "type": secretType}))
	}
}
