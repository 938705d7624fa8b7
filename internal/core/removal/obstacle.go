package removal

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
)

// An Obstacle is an object that keeps a deletion from starting.
type Obstacle struct {
	Ref object.Ref
	// Remark, if any, says more of why the object is protected.
	Remark string
	// SharedWith is set if the object is not protected, but stands for the same external resource as another.
	SharedWith object.Ref
	// Lift is the object to annotate in order to end the protection. It is zero if that cannot end it.
	Lift object.Ref
}

// A search looks for obstacles, through nested composites and claims.
type search struct {
	cluster cluster.Cluster
	// seen holds the objects that the deletion would reach.
	seen  map[types.UID]bool
	found []Obstacle
	// external holds those of them whose deletion deletes an external resource.
	external []*Found
	// staying holds the objects that the deletion would leave in place.
	staying []object.Ref
}

// ObstaclesIn returns the obstacles to deleting a composite.
func ObstaclesIn(ctx context.Context, c cluster.Cluster, composite *cluster.Object) ([]Obstacle, error) {
	s := &search{cluster: c, seen: map[types.UID]bool{}}
	if err := s.composite(ctx, composite); err != nil {
		return nil, err
	}
	return s.finish()
}

// ObstaclesAt returns the obstacles to deleting a composed resource, itself included, and the objects beneath it
// that would stay. going holds other objects that are deleted with it.
func ObstaclesAt(
	ctx context.Context, c cluster.Cluster, at *Found, going map[types.UID]bool,
) (obstacles []Obstacle, staying []object.Ref, err error) {
	s := &search{cluster: c, seen: map[types.UID]bool{}}
	if err := s.visit(ctx, at); err != nil {
		return nil, nil, err
	}
	if len(s.external) > 0 {
		maps.Copy(s.seen, going)
	}
	obstacles, err = s.finish()
	return obstacles, s.staying, err
}

// composite searches one that is reached through its claim.
func (s *search) composite(ctx context.Context, stored *cluster.Object) error {
	if obj := stored.Decode().Object; !stored.Deleting && deletion.OwnProtection(obj).Annotation {
		s.found = append(s.found, Obstacle{Ref: object.RefTo(obj), Lift: object.RefTo(obj)})
	}
	return s.resources(ctx, stored)
}

func (s *search) resources(ctx context.Context, composite *cluster.Object) error {
	xr := object.AsComposite(composite.Decode().Object)
	children, _, err := Controlled(ctx, s.cluster, composite, xr.ResourceRefs(), deletion.Guarded(xr.Object))
	if err != nil {
		return err
	}
	for _, c := range children {
		if err := s.visit(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

func (s *search) visit(ctx context.Context, at *Found) error {
	if s.seen[at.Stored.UID] {
		return nil
	}
	obj := at.Stored.Decode().Object
	policy, mistake := deletion.PolicyOf(obj)
	if policy == deletion.Orphan && !at.Stored.Deleting {
		s.staying = append(append(s.staying, at.Ref), object.AsComposite(obj).ResourceRefs()...)
		return nil
	}
	s.seen[at.Stored.UID] = true
	reported := object.ConditionOf(obj, object.TypeProtected)
	switch composes := at.Store.Kind().Composes; {
	case at.Stored.Deleting:
	case mistake != nil:
		s.found = append(s.found, Obstacle{Ref: at.Ref, Lift: at.Ref, Remark: mistake.Error()})
	case composes && (reported.Reason == deletion.ByClass || reported.Reason == deletion.ByPolicy):
		s.found = append(s.found, Obstacle{Ref: at.Ref, Remark: reported.Message})
	case policy == deletion.Protect, composes && deletion.OwnProtection(obj).Annotation:
		s.found = append(s.found, Obstacle{Ref: at.Ref, Lift: at.Ref})
	case !composes && at.Stored.External != "" && deletion.DeletesExternal(obj) && !consentsByHand(at.Stored, obj):
		s.external = append(s.external, at)
	}
	if !at.Store.Kind().Composes {
		return nil
	}

	// It is a composite of either layout, or a claim.
	if err := s.resources(ctx, at.Stored); err != nil {
		return err
	}
	ref, _ := object.RefAt(obj, "spec", object.FieldResourceRef)
	if ref.GVK().Group != at.Ref.GVK().Group {
		return nil
	}
	bound, err := Find(ctx, s.cluster, ref, true)
	if bound == nil {
		return err
	}
	xr := object.Composite{Unstructured: bound.Stored.Decode()}
	if claim, _ := xr.ClaimRef(); claim.ID() != at.Ref.ID() {
		return nil
	}
	if class.Retains(xr.Object) {
		s.staying = append(s.staying, xr.ResourceRefs()...)
	}
	return s.composite(ctx, bound.Stored)
}

// consentsByHand reports whether a person has written Delete on an object. A template that says so has consented
// to the loss of its own data, and not of another claim's.
func consentsByHand(stored *cluster.Object, obj map[string]any) bool {
	return deletion.Consents(obj) && !stored.OwnedAbove("metadata", "annotations", object.AnnotationDeletionPolicy)
}

// finish adds the resources whose external resource is still needed by one that stays, in whatever shard.
func (s *search) finish() ([]Obstacle, error) {
	for _, at := range s.external {
		q := cluster.Composed(at.Ref.GVK())
		if s.cluster.Partial() {
			q = q.Whole()
		}
		other, err := Twin(s.cluster, q, at.Stored, func(o *cluster.Object) bool { return !s.seen[o.UID] })
		if err != nil {
			return nil, errors.Wrapf(err, "cannot tell whether others use the external resource of %s", at.Ref)
		}
		if other.Name != "" {
			s.found = append(s.found, Obstacle{Ref: at.Ref, SharedWith: other})
		}
	}
	return s.found, nil
}

// Twin returns the first matching object of a query that stands for the same external resource as a composed one,
// or the zero Ref.
func Twin(
	c cluster.Cluster, q cluster.Query, of *cluster.Object, match func(*cluster.Object) bool,
) (object.Ref, error) {
	all, err := c.Sharing(q, of.External)
	var first object.Ref
	for _, o := range all {
		if o.UID != of.UID && !o.Deleting && match(o) && (first.Name == "" || o.Key.String() < first.Key().String()) {
			first = object.NewRef(q.GVK, o.Key)
		}
	}
	return first, err
}

// maxNamed is how many protected objects a message names.
const maxNamed = 10

// Describe names some obstacles, and says how to get past one.
func Describe(obstacles []Obstacle) string {
	obstacles = slices.SortedFunc(slices.Values(obstacles), func(a, b Obstacle) int {
		return strings.Compare(a.Ref.ID(), b.Ref.ID())
	})
	var protected, shared, sentences []string
	var lift, orphan object.Ref
	for _, o := range obstacles {
		switch {
		case o.SharedWith.Name != "":
			shared, orphan = append(shared, o.Ref.String()+" (with "+o.SharedWith.String()+")"), cmp.Or(orphan, o.Ref)
		case o.Remark != "":
			protected = append(protected, o.Ref.String()+" ("+o.Remark+")")
		default:
			protected = append(protected, o.Ref.String())
		}
		lift = cmp.Or(lift, o.Lift)
	}
	if len(protected) > 0 {
		sentences = append(sentences, headingProtected+text.List(protected, maxNamed))
	}
	if lift.Name != "" {
		sentences = append(sentences, "To let one go, set its policy to Delete or Orphan, as in: "+deletion.LiftCommand(lift))
	}
	if len(shared) > 0 {
		sentences = append(sentences, headingShared+text.List(shared, maxNamed), "To leave one in place and go on, run: "+
			deletion.AnnotateCommand(orphan, object.AnnotationDeletionPolicy, string(deletion.Orphan)))
	}
	return strings.Join(sentences, ". ")
}

// The headings of the lists that Describe makes.
const (
	headingProtected = "Protected resources: "
	headingShared    = "Resources that share their external resource, whose data would be deleted with them: "
)

// NamesObstacles reports whether a message holds what Describe returns. Only a person can end such a wait.
func NamesObstacles(message string) bool {
	return strings.Contains(message, headingProtected) || strings.Contains(message, headingShared)
}
