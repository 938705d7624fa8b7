# What a team on another platform writes. Both wait until the broker is registered.
apiVersion: catalog.tenon.dev/v1alpha1
kind: Instance
metadata:
  name: sessions
  namespace: default
spec:
  serviceClassName: redis
  planName: small
  parameters:
    eviction: allkeys-lfu
---
apiVersion: catalog.tenon.dev/v1alpha1
kind: Binding
metadata:
  name: sessions
  namespace: default
spec:
  instanceRef:
    name: sessions
