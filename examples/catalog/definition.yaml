# The label puts this API in the broker's catalog, as the service "redis".
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata:
  name: xcaches.catalog.example.org
  labels:
    tenon.dev/broker: "true"
  annotations:
    tenon.dev/service-name: redis
    tenon.dev/service-tags: redis, key-value
spec:
  group: catalog.example.org
  names:
    kind: XCache
    plural: xcaches
  claimNames:
    kind: Cache
    plural: caches
  offerClasses: true
  connectionSecretKeys: [host, port, password]
  versions:
  - name: v1alpha1
    served: true
    referenceable: true
    schema:
      openAPIV3Schema:
        type: object
        description: A Redis cache.
        properties:
          spec:
            type: object
            required: [memoryMiB]
            properties:
              memoryMiB:
                type: integer
                description: How much the cache holds.
                minimum: 16
              eviction:
                type: string
                description: What happens when the cache is full.
                enum: [allkeys-lru, allkeys-lfu, noeviction]
                default: allkeys-lru
