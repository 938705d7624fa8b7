package cache

import (
	"context"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// emptying returns the operations for the maps that ownership shows intent to empty.
func (s *Store) emptying(o *cluster.Object, intent map[string]any, manager string, sub ...string) []cluster.Operation {
	decoded := sync.OnceValue(func() map[string]any { return o.Decode().Object })
	var ops []cluster.Operation
	for _, m := range o.Ownership(s.Kind(), manager, strings.Join(sub, "/")).Emptied(intent, decoded) {
		// An apply may be made at any version, and another writer may have added a member since.
		ops = append(ops,
			cluster.Operation{Op: "test", Path: m.Pointer, Value: m.Members},
			cluster.Operation{Op: "replace", Path: m.Pointer, Value: map[string]any{}})
	}
	return ops
}

// prepare sends the operations, if any, and returns the precondition for the apply that follows.
// If the server refuses them, it is left to that apply to succeed or to say why not.
func (s *Store) prepare(
	ctx context.Context, p cluster.Precondition, ops []cluster.Operation, sub ...string,
) (_ cluster.Precondition, done bool, _ error) {
	if len(ops) == 0 {
		return p, false, nil
	}
	o, err := s.patch(ctx, p.Object.Key, types.JSONPatchType, append(tests(p), ops...), object.ManagerEngine, sub...)
	switch {
	case apierrors.IsInvalid(err), apierrors.IsForbidden(err), apierrors.IsBadRequest(err), apierrors.IsNotFound(err):
		return p, false, nil
	case err != nil:
		return p, false, err
	case p.Unchanged:
		p = cluster.IfUnchanged(o)
	}
	return p, true, nil
}

// tests returns the precondition as part of a JSON patch.
func tests(p cluster.Precondition) []cluster.Operation {
	ops := []cluster.Operation{{Op: "test", Path: "/metadata/uid", Value: p.Object.UID}}
	if p.Unchanged {
		version := p.Object.ResourceVersion
		ops = append(ops, cluster.Operation{Op: "replace", Path: "/metadata/resourceVersion", Value: version})
	}
	return ops
}
