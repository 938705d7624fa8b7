# ConfigMaps stand in for a provider's resources. Like a disk, the volume cannot be changed.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: ledger
spec:
  compositeTypeRef: {apiVersion: fleet.example.org/v1, kind: XLedger}
  rollout:
    waves: [1, "10%", "100%"]
    timeout: 10s
    onFailure: Rollback
  mode: Pipeline
  pipeline:
  - step: render
    functionRef: {name: function-patch-and-transform}
    input:
      apiVersion: pt.fn.crossplane.io/v1beta1
      kind: Resources
      resources:
      - name: settings
        base:
          apiVersion: v1
          kind: ConfigMap
          metadata: {namespace: default}
          data: {maxConnections: "100"}
        patches:
        - {type: FromCompositeFieldPath, fromFieldPath: spec.region, toFieldPath: data.region}
        readinessChecks: [{type: None}]
      - name: volume
        base:
          apiVersion: v1
          kind: ConfigMap
          metadata: {namespace: default}
          immutable: true
          data: {storageClass: standard}
        readinessChecks: [{type: None}]
      - name: backups
        base:
          apiVersion: v1
          kind: ConfigMap
          metadata: {namespace: default}
          data: {schedule: daily}
        readinessChecks: [{type: None}]
