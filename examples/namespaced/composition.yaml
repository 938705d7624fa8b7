# No template names a namespace: every resource goes into the Cache's own.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: cache
spec:
  compositeTypeRef:
    apiVersion: apps.example.org/v1alpha1
    kind: Cache
  mode: Pipeline
  pipeline:
  - step: render
    functionRef:
      name: function-patch-and-transform
    input:
      apiVersion: pt.fn.crossplane.io/v1beta1
      kind: Resources
      resources:
      - name: settings
        base:
          apiVersion: v1
          kind: ConfigMap
        patches:
        - fromFieldPath: spec.megabytes
          toFieldPath: data.maxmemory
          transforms:
          - type: string
            string:
              type: Format
              fmt: "%vmb"
        - type: ToCompositeFieldPath
          fromFieldPath: metadata.name
          toFieldPath: status.settings
        # These become the Secret <name>-connection, as one more resource.
        connectionDetails:
        - name: port
          type: FromValue
          value: "6379"
        readinessChecks:
        - type: None
