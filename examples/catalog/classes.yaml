# The broker's plans. They share a Composition, so an instance can move between them.
apiVersion: catalog.example.org/v1alpha1
kind: XCacheClass
metadata:
  name: small
spec:
  description: 64 MiB
  compositionRef:
    name: redis-in-cluster
  overrides:
    memoryMiB: 64
---
apiVersion: catalog.example.org/v1alpha1
kind: XCacheClass
metadata:
  name: large
spec:
  description: 1 GiB, or what you ask for
  compositionRef:
    name: redis-in-cluster
  defaults:
    memoryMiB: 1024
---
# A team in this cluster needs no broker: it claims a Cache of this class.
apiVersion: catalog.example.org/v1alpha1
kind: CacheClass
metadata:
  name: standard
  namespace: default
  labels:
    default: "true"
spec:
  compositeClassRef:
    name: small
