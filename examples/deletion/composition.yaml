# ConfigMaps stand in for a provider's resources.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: shop
spec:
  compositeTypeRef: {apiVersion: retail.example.org/v1, kind: XShop}
  mode: Pipeline
  pipeline:
  - step: render
    functionRef: {name: function-patch-and-transform}
    input:
      apiVersion: pt.fn.crossplane.io/v1beta1
      kind: Resources
      resources:
      - name: network
        base: {apiVersion: v1, kind: ConfigMap, metadata: {name: shop-network, namespace: default}}
        readinessChecks: [{type: None}]
      - name: database
        base:
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: shop-database
            namespace: default
            annotations: {tenon.dev/deletion-policy: Protect}
        readinessChecks: [{type: None}]
      - name: backups
        base:
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: shop-backups
            namespace: default
            annotations: {tenon.dev/deletion-policy: Orphan}
        readinessChecks: [{type: None}]
      - name: app
        base: {apiVersion: v1, kind: ConfigMap, metadata: {name: shop-app, namespace: default}}
        readinessChecks: [{type: None}]
  - step: order
    functionRef: {name: function-sequencer}
    input:
      apiVersion: sequencer.fn.crossplane.io/v1beta1
      kind: Input
      resetCompositeReadiness: true
      rules:
      - sequence: [network, database, app]
