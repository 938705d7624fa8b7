// Package cluster holds the manifests that Tenon installs in a cluster.
package cluster

import "embed"

// Manifests holds Tenon's CRDs under crds/, which are generated from apis/, and
// its admission policies under policies/. Each file is one object. Its alert
// rules, under monitoring/, are a Prometheus rule file.
//
//go:embed crds/*.yaml policies/*.yaml monitoring/alerts.yaml
var Manifests embed.FS

// Chart holds the Helm chart under chart/. Its folder files/ has only symbolic
// links, which cannot be embedded; each stands for the same name in Manifests.
//
//go:embed chart/*.yaml chart/*.json chart/templates/*
var Chart embed.FS
