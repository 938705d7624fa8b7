apiVersion: v2
name: tenon
description: A composition engine for Kubernetes that runs Crossplane's manifests unchanged
type: application
# `make dist` writes the release's version over both.
version: 0.0.0-devel
appVersion: devel
