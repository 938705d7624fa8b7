apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: lifecycle}
spec:
  compositeTypeRef: {apiVersion: example.org/v1, kind: XDatabase}
  rollout:
    waves:
    - 1
    - 150% # error 7: out of range
  mode: Pipeline
  pipeline:
  - step: patch
    functionRef: {name: function-patch-and-transform}
    input:
      apiVersion: pt.fn.crossplane.io/v1beta1
      kind: Resources
      resources:
      - name: a
        base:
          apiVersion: v1
          kind: ConfigMap
          metadata:
            annotations:
              tenon.dev/deletion-policy: orphan # error 15: did you mean "Orphan"?
              tenon.dev/former-name: old, b # error 15: "b" is still in use
      - name: b
        base:
          apiVersion: v1
          kind: ConfigMap
          metadata:
            annotations:
              tenon.dev/deletion-policy: patched
              tenon.dev/former-name: old # error 15: "a" also has the former name "old"
        patches:
        - {fromFieldPath: metadata.name, toFieldPath: "metadata.annotations[tenon.dev/deletion-policy]"}
  - step: graph
    functionRef: {name: function-graph}
    input:
      apiVersion: tenon.dev/v1alpha1
      kind: Graph
      resources:
      - id: c
        template:
          apiVersion: v1
          kind: ConfigMap
          metadata:
            annotations:
              tenon.dev/deletion-policy: Keep # error 15: use Delete, Orphan or Protect
              tenon.dev/former-name: older
      - id: d
        includeWhen: ["${composite.metadata.name == 'a'}"]
        template:
          apiVersion: v1
          kind: ConfigMap
          metadata:
            annotations:
              tenon.dev/deletion-policy: ${composite.metadata.name}
              tenon.dev/former-name: c # warning 15: "c" is still in use
