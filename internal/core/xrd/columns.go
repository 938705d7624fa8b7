package xrd

import (
	"slices"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// HealthColumn returns the printer column that Tenon adds to Crossplane's.
func HealthColumn() extv1.CustomResourceColumnDefinition {
	return column("HEALTHY", "string", ".status.conditions[?(@.type=='"+object.TypeHealthy+"')].status")
}

func withHealthColumn(columns []extv1.CustomResourceColumnDefinition) []extv1.CustomResourceColumnDefinition {
	ready := slices.IndexFunc(columns, func(c extv1.CustomResourceColumnDefinition) bool { return c.Name == "READY" })
	return slices.Insert(columns, ready+1, HealthColumn())
}
