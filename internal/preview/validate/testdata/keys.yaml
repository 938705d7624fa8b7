apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata:
  name: xqueues.example.org
  labels:
    tenon.dev/broker: "yes" # error 5: "yes" is unknown: use true or false
    tenon.dev/cascade: "true" # error 5: move it to metadata.annotations
  annotations:
    tenon.dev/serviceName: queue # error 5: did you mean "tenon.dev/service-name"?
    tenon.dev/description: A queue.
spec:
  group: example.org
  names: {kind: XQueue, plural: xqueues}
  versions:
  - {name: v1, served: true, referenceable: true, schema: {openAPIV3Schema: {type: object}}}
---
apiVersion: example.org/v1
kind: Database
metadata:
  name: orders
  annotations:
    tenon.dev/allow-composition-changes: "true" # error 5: did you mean "tenon.dev/allow-composition-change"?
    tenon.dev/mine: a # error 5: use a prefix of your own
spec: {}
