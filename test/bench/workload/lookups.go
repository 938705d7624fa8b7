package workload

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

const lookupTemplate = `{{- $xr := .observed.composite.resource }}
apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1
kind: ExtraResources
requirements:
  own:
    apiVersion: v1
    kind: Secret
    namespace: default
    matchName: {{ $xr.spec.claimRef.name }}
{{- range getExtraResources . "own" }}
---
apiVersion: {{ $xr.apiVersion }}
kind: {{ $xr.kind }}
status:
  tier: {{ .resource.metadata.labels.tier }}
{{- end }}
`

// LookingUp composes nothing. Each composite takes its tier from the Secret that has its claim's name.
func LookingUp(name string) Workload { return variant(name, pipeline(templateStep(lookupTemplate))) }

// LookedUp returns the Secret for a claim of LookingUp.
func LookedUp(claim string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: document{
		"apiVersion": "v1", "kind": "Secret", "metadata": document{"name": claim, "labels": document{"tier": Tier}},
	}}
}
