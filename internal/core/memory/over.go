package memory

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/cluster"
)

// Over returns a Base that has what a cluster has cached. It makes no request.
func Over(c cluster.Cluster) Base { return cached{c} }

type cached struct{ cluster.Cluster }

func (c cached) Kind(q cluster.Query) (cluster.Kind, error) {
	store, err := c.Store(q)
	if err != nil {
		return cluster.Kind{}, err
	}
	return store.Kind(), nil
}

func (c cached) Find(q cluster.Query, key types.NamespacedName) (*Record, error) {
	o, _, err := c.Get(q, key)
	if o == nil {
		return nil, err
	}
	return NewRecord(o.Document()), nil
}

func (c cached) Linked(q cluster.Query, link string) []*cluster.Object {
	store, err := c.Store(q)
	if err != nil {
		return nil // Kind has reported it.
	}
	return store.Linked(link)
}
