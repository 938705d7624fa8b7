apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: cache.example.org # error 3: must be "caches.example.org"
spec:
  group: example.org
  scope: Namespaced
  names: {kind: Cache, plural: caches}
  defaultCompositionReff: {name: a} # error 3: did you mean "defaultCompositionRef"?
  versions:
  - name: v1
    served: true
    referenceable: true
    deprecated: "no" # error 5: must be a boolean
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required:
            - memroy # warning 15: did you mean "memory"?
            properties:
              memory:
                type: string
                descripton: How much. # warning 17: did you mean "description"?
              a: {description: a} # error 15: must not be empty
              b: {description: b} # error 15: must not be empty
              c: {description: c} # error 15: must not be empty
              d: {description: d} # error 15: must not be empty
              e: {type: array} # error 15: items: is required
              f: {type: strnig} # error 19: did you mean "string"?
---
apiVersion: example.org/v1
kind: Cache # note 1: until its XRD or CRD is fixed
metadata: {name: a}
---
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata: {name: xqueues.example.org}
spec:
  group: example.org
  names: {kind: XQueue, plural: xqueues}
  versions:
  - name: v1
    served: true
    referenceable: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-validations:
            - rule: self.dept > 0 # error 15: undefined field 'dept'
            properties:
              depth: {type: integer}
  - name: v2
    served: true
    referenceable: false
    schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
              depth: {type: integer, minimum: one} # error 38: minimum: must be a number, not a string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.example.org}
spec:
  group: example.org
  scope: Cluster
  names: {kind: Thing, plural: things}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {description: No type.} # error 11: must not be empty
