# The settings, password and address of a cache. `tenon up` has no nodes, so the
# server itself is left out.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: redis-in-cluster
spec:
  compositeTypeRef:
    apiVersion: catalog.example.org/v1alpha1
    kind: XCache
  writeConnectionSecretsToNamespace: caches
  resources:
  - name: settings
    base:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        namespace: caches
    patches:
    - {fromFieldPath: metadata.name, toFieldPath: metadata.name}
    - {fromFieldPath: spec.eviction, toFieldPath: data.maxmemory-policy}
    - fromFieldPath: spec.memoryMiB
      toFieldPath: data.maxmemory
      transforms:
      - type: string
        string: {fmt: "%dmb"}
    - fromFieldPath: metadata.name
      toFieldPath: data.host
      transforms:
      - type: string
        string: {fmt: "%s.caches.svc.cluster.local"}
    connectionDetails:
    - {name: host, fromFieldPath: data.host}
    readinessChecks:
    - type: None

  - name: credentials
    base:
      apiVersion: v1
      kind: Secret
      metadata:
        namespace: caches
    patches:
    - {fromFieldPath: metadata.name, toFieldPath: metadata.name}
    # Good enough for a demonstration: whoever can read the composite can work
    # this password out. A real provider generates its own.
    - {fromFieldPath: metadata.uid, toFieldPath: stringData.seed}
    connectionDetails:
    - {name: password, fromFieldPath: data.seed}
    readinessChecks:
    - type: None

  - name: service
    base:
      apiVersion: v1
      kind: Service
      metadata:
        namespace: caches
      spec:
        ports:
        - {name: redis, port: 6379}
    patches:
    - {fromFieldPath: metadata.name, toFieldPath: metadata.name}
    - {fromFieldPath: metadata.name, toFieldPath: spec.selector.cache}
    connectionDetails:
    - name: port
      fromFieldPath: spec.ports[0].port
    readinessChecks:
    - type: None
