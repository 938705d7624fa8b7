# The kinds that the other files use. Each of those is checked with this one.
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata: {name: xdatabases.example.org}
spec:
  group: example.org
  names: {kind: XDatabase, plural: xdatabases}
  claimNames: {kind: Database, plural: databases}
  connectionSecretKeys: [username, password]
  versions:
  - name: v1
    served: true
    referenceable: true
    schema: &database
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-validations:
            - {rule: "!has(self.replicas) || self.size != 'small'", message: a small database has no replicas, fieldPath: .replicas}
            properties:
              size: {type: string, enum: [small, large], default: small}
              replicas: {type: integer, minimum: 1}
              public: {type: boolean}
              owner: {type: string, format: email}
              zones: {type: array, x-kubernetes-list-type: set, items: {type: string}}
              tags: {type: object, additionalProperties: {type: string}}
              extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
              network: {type: object, required: [region], properties: {region: {type: string}, port: {type: integer}}}
          status:
            type: object
            properties:
              host: {type: string}
  - {name: v1alpha1, served: true, referenceable: false, schema: *database}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: instances.cloud.example.org}
spec:
  group: cloud.example.org
  scope: Cluster
  names: {kind: Instance, plural: instances}
  versions:
  - name: v1beta1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required: [region]
            properties:
              region: {type: string}
              tier: {type: string, enum: [small, huge]}
              storage: {type: number}
              location: {type: object, properties: {region: {type: string}}}
              rules: {type: array, items: {type: object, properties: {zone: {type: string}}}}
          status:
            type: object
            properties:
              address: {type: string}
              port: {type: integer}
              state: {type: string, enum: [Creating, Available]}
