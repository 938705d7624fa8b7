// Package secretcache reads Secrets from watches.
package secretcache

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// OfBindings is connection.OfBindings.
var OfBindings = connection.OfBindings

// Read is connection.Read.
func Read(reads *loop.Reads, key types.NamespacedName) (*cluster.Object, error) {
	return connection.Read(reads.Cluster(), key)
}
