package removal

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// A search looks for protected resources, through nested composites and claims.
type search struct {
	cluster cluster.Cluster
	seen    map[types.UID]bool
	found   []map[string]any
}

// ProtectedIn returns the protected objects that deleting a composite would
// reach.
func ProtectedIn(ctx context.Context, c cluster.Cluster, composite *cluster.Object) ([]map[string]any, error) {
	s := &search{cluster: c, seen: map[types.UID]bool{}}
	err := s.resources(ctx, composite)
	return s.found, err
}

// ProtectedAt returns the protected objects that deleting a composed resource
// would reach, itself included.
func ProtectedAt(ctx context.Context, c cluster.Cluster, at *Found) ([]map[string]any, error) {
	s := &search{cluster: c, seen: map[types.UID]bool{}}
	err := s.visit(ctx, at)
	return s.found, err
}

func (s *search) resources(ctx context.Context, composite *cluster.Object) error {
	xr := object.AsComposite(composite.Decode().Object)
	children, err := Controlled(ctx, s.cluster, composite, xr.ResourceRefs(), deletion.Guarded(xr.Object))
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
	s.seen[at.Stored.UID] = true
	obj := at.Stored.Decode()
	if deletion.Protected(obj.Object) {
		s.found = append(s.found, obj.Object)
	}
	if policy, _ := deletion.PolicyOf(obj.Object); !at.Store.Kind().Composes ||
		policy == deletion.Orphan && !at.Stored.Deleting {
		return nil
	}

	// It is a composite of either layout, or a claim.
	if err := s.resources(ctx, at.Stored); err != nil {
		return err
	}
	ref, _ := object.RefAt(obj.Object, "spec", object.FieldResourceRef)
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
	return s.resources(ctx, bound.Stored)
}

// maxNamed is how many protected objects a message names.
const maxNamed = 10

// DescribeProtected names some protected objects, and says how to let one go.
func DescribeProtected(objects []map[string]any) string {
	objects = slices.SortedFunc(slices.Values(objects), func(a, b map[string]any) int {
		return strings.Compare(object.RefTo(a).ID(), object.RefTo(b).ID())
	})
	var names []string
	for _, obj := range objects[:min(len(objects), maxNamed)] {
		name := object.RefTo(obj).String()
		if _, err := deletion.PolicyOf(obj); err != nil {
			name += " (" + err.Error() + ")"
		}
		names = append(names, name)
	}
	if len(objects) > maxNamed {
		names = append(names, "and more")
	}
	first := object.RefTo(objects[0])
	command := "kubectl annotate " + strings.ToLower(first.GVK().GroupKind().String()) + " " + first.Name
	if first.Namespace != "" {
		command += " -n " + first.Namespace
	}
	return "Protected resources: " + strings.Join(names, ", ") +
		". To let one go, set its policy to Delete or Orphan, as in: " +
		command + " --overwrite " + object.AnnotationDeletionPolicy + "=" + string(deletion.Delete)
}
