package render

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// A Loader returns every object of a kind in a cluster, and none if the kind is
// not served. It is called at most once for each kind, from any goroutine.
// Objects that keep their managedFields lose, as on a server, the fields that are
// no longer applied.
type Loader func(ctx context.Context, gvk schema.GroupVersionKind) ([]Object, error)

// A source holds what exists before any render. Its objects never change.
type source struct {
	given map[schema.GroupKind][]Object
	load  Loader

	mu    sync.Mutex
	kinds map[schema.GroupVersionKind]*once[map[string]Object]
}

func newSource(given []Object, load Loader) *source {
	s := &source{given: map[schema.GroupKind][]Object{}, load: load, kinds: map[schema.GroupVersionKind]*once[map[string]Object]{}}
	for _, obj := range given {
		gk := object.RefTo(obj).GVK().GroupKind()
		s.given[gk] = append(s.given[gk], obj)
	}
	return s
}

// kind returns the objects of a kind, by ID.
func (s *source) kind(ctx context.Context, gvk schema.GroupVersionKind) (map[string]Object, error) {
	s.mu.Lock()
	if s.kinds[gvk] == nil {
		s.kinds[gvk] = &once[map[string]Object]{}
	}
	entry := s.kinds[gvk]
	s.mu.Unlock()

	return entry.get(func() (map[string]Object, error) {
		var loaded []Object
		if s.load != nil {
			var err error
			if loaded, err = s.load(ctx, gvk); err != nil {
				return nil, errors.Wrapf(err, "cannot list %s", gvk.GroupKind())
			}
		}
		byID := map[string]Object{}
		for _, obj := range slices.Concat(loaded, s.given[gvk.GroupKind()]) {
			byID[object.RefTo(obj).ID()] = atVersion(obj, gvk)
		}
		return byID, nil
	})
}

// atVersion converts an object as a CRD without a conversion webhook does.
func atVersion(obj Object, gvk schema.GroupVersionKind) Object {
	if apiVersion := gvk.GroupVersion().String(); obj != nil && obj["apiVersion"] != apiVersion {
		obj = maps.Clone(obj)
		obj["apiVersion"] = apiVersion
	}
	return obj
}
