apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: graph}
spec:
  compositeTypeRef: {apiVersion: example.org/v1, kind: XDatabase}
  mode: Pipeline
  pipeline:
  - step: graph
    functionRef: {name: function-graph}
    input:
      apiVersion: tenon.dev/v1alpha1
      kind: Graph
      resources:
      - id: instance
        template:
          apiVersion: cloud.example.org/v1beta1
          kind: Instance
          spec:
            region: ${composite.spec.network.reigon} # error 13: did you mean "region"?
            storage: ${composite.spec.owner} # error 13: must be a number
            teir: small # error 13: did you mean "tier"?
      - id: other
        template:
          apiVersion: other.example.org/v1
          kind: Thing # note 11: not checked
          spec: {any: "${instance.status.address}"}
      - id: typo
        template:
          apiVersion: v1
          kind: ConfigMapp # error 11: did you mean "ConfigMap"?
