# A Cache lives in its team's namespace, with no claim in front of it.
apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: caches.apps.example.org
spec:
  scope: Namespaced
  group: apps.example.org
  names:
    kind: Cache
    plural: caches
  versions:
  - name: v1alpha1
    served: true
    referenceable: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              megabytes:
                type: integer
                description: How much memory the cache may use.
                minimum: 16
                default: 64
          status:
            type: object
            properties:
              settings:
                type: string
                description: The name of the ConfigMap that holds the cache's settings.
