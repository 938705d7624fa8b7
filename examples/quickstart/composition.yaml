# How a Database is made, here from core kinds only.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: postgres-in-cluster
spec:
  compositeTypeRef:
    apiVersion: platform.example.org/v1alpha1
    kind: XDatabase
  writeConnectionSecretsToNamespace: databases
  patchSets:
  - name: named-after-composite
    patches:
    - fromFieldPath: metadata.name
      toFieldPath: metadata.name
  resources:
  - name: credentials
    base:
      apiVersion: v1
      kind: Secret
      metadata:
        namespace: databases
      stringData:
        POSTGRES_USER: app
    patches:
    - type: PatchSet
      patchSetName: named-after-composite
    # Good enough for a demonstration: whoever can read the composite can work
    # this password out. A real provider generates its own.
    - fromFieldPath: metadata.uid
      toFieldPath: stringData.seed
    - fromFieldPath: metadata.uid
      toFieldPath: stringData.POSTGRES_PASSWORD
      transforms:
      - type: string
        string: {type: Convert, convert: ToBase64}
    connectionDetails:
    - name: username
      value: app
    # A Secret's data reads as base64, so this is the password set above.
    - name: password
      fromFieldPath: data.seed
    readinessChecks:
    - type: None

  - name: settings
    base:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        namespace: databases
    patches:
    - type: PatchSet
      patchSetName: named-after-composite
    - fromFieldPath: spec.size
      toFieldPath: data.MAX_CONNECTIONS
      transforms:
      - type: map
        map: {small: "50", medium: "200", large: "800"}
    - fromFieldPath: metadata.name
      toFieldPath: data.HOST
      transforms:
      - type: string
        string: {fmt: "%s.databases.svc"}
    - type: ToCompositeFieldPath
      fromFieldPath: data.HOST
      toFieldPath: status.host
    connectionDetails:
    - name: host
      fromFieldPath: data.HOST
    readinessChecks:
    - type: None

  - name: server
    base:
      apiVersion: apps/v1
      kind: StatefulSet
      metadata:
        namespace: databases
      spec:
        template:
          spec:
            containers:
            - name: postgres
              args: [-c, max_connections=$(MAX_CONNECTIONS)]
              envFrom:
              - secretRef: {}
              - configMapRef: {}
              volumeMounts:
              - {name: data, mountPath: /var/lib/postgresql/data, subPath: data}
        volumeClaimTemplates:
        - metadata: {name: data}
          spec:
            accessModes: [ReadWriteOnce]
            resources:
              requests: {storage: 10Gi}
    patches:
    - type: PatchSet
      patchSetName: named-after-composite
    - {fromFieldPath: metadata.name, toFieldPath: spec.serviceName}
    - {fromFieldPath: metadata.name, toFieldPath: spec.selector.matchLabels.database}
    - {fromFieldPath: metadata.name, toFieldPath: spec.template.metadata.labels.database}
    - fromFieldPath: metadata.name
      toFieldPath: spec.template.spec.containers[0].envFrom[0].secretRef.name
    - fromFieldPath: metadata.name
      toFieldPath: spec.template.spec.containers[0].envFrom[1].configMapRef.name
    - fromFieldPath: spec.version
      toFieldPath: spec.template.spec.containers[0].image
      transforms:
      - type: string
        string: {fmt: "postgres:%d"}
    - fromFieldPath: spec.size
      toFieldPath: spec.template.spec.containers[0].resources.requests.memory
      transforms:
      - type: map
        map: {small: 512Mi, medium: 2Gi, large: 8Gi}
    # `tenon up` has no nodes, so no pod ever starts. On a real cluster, use
    # {type: MatchInteger, fieldPath: status.readyReplicas, matchInteger: 1}.
    readinessChecks:
    - type: None

  - name: service
    base:
      apiVersion: v1
      kind: Service
      metadata:
        namespace: databases
      spec:
        ports:
        - {name: postgres, port: 5432}
    patches:
    - type: PatchSet
      patchSetName: named-after-composite
    - {fromFieldPath: metadata.name, toFieldPath: spec.selector.database}
    connectionDetails:
    - name: port
      fromFieldPath: spec.ports[0].port
    readinessChecks:
    - type: NonEmpty
      fieldPath: spec.clusterIP
