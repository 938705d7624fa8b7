// Package apis registers the Go types of the kinds that Tenon serves.
package apis

//go:generate go tool -modfile=../cluster/tools.mod controller-gen object crd paths=./... output:crd:dir=../cluster/crds

import (
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
)

// AddToScheme registers every kind that Tenon serves.
func AddToScheme(s *runtime.Scheme) error {
	return v1.AddToScheme(s)
}
