// Package cluster holds the manifests that Tenon installs in a cluster.
package cluster

import "embed"

// Manifests holds Tenon's CRDs under crds/, which are generated from apis/, and
// its admission policies under policies/. Each file is one object.
//
//go:embed crds/*.yaml policies/*.yaml
var Manifests embed.FS
