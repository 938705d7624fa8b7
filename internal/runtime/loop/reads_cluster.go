package loop

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/cluster"
)

// Cluster returns the Reads as the passes in core take them.
func (r *Reads) Cluster() cluster.Cluster { return watchedCluster{r} }

type watchedCluster struct{ *Reads }

func (c watchedCluster) Store(q cluster.Query) (cluster.Store, error) { return c.Reads.Store(q) }

func (c watchedCluster) Get(q cluster.Query, key types.NamespacedName) (*cluster.Object, cluster.Store, error) {
	o, store, err := c.Reads.Get(q, key)
	if err != nil {
		return nil, nil, err
	}
	return o, store, nil
}
