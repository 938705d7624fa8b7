apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: postgres-rds
spec:
  compositeTypeRef:
    apiVersion: data.example.org/v1alpha1
    kind: XPostgres
  resources:
  - name: server
    readinessChecks:
    - type: None
    base:
      apiVersion: aws.example.org/v1
      kind: RDSInstance
      spec:
        engine: postgres
    patches:
    - fromFieldPath: spec.version
      toFieldPath: spec.engineVersion
      transforms:
      - type: string
        string:
          fmt: "%d"
    - fromFieldPath: spec.storageGB
      toFieldPath: spec.allocatedStorage
    - fromFieldPath: spec.backupDays
      toFieldPath: spec.backupRetentionPeriod
---
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: postgres-cloudsql
spec:
  compositeTypeRef:
    apiVersion: data.example.org/v1alpha1
    kind: XPostgres
  resources:
  - name: server
    readinessChecks:
    - type: None
    base:
      apiVersion: gcp.example.org/v1
      kind: CloudSQLInstance
    patches:
    - fromFieldPath: spec.version
      toFieldPath: spec.databaseVersion
      transforms:
      - type: string
        string:
          fmt: POSTGRES_%d
    - fromFieldPath: spec.storageGB
      toFieldPath: spec.diskSize
    - fromFieldPath: spec.backupDays
      toFieldPath: spec.retainedBackups
---
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: postgres-in-cluster
spec:
  compositeTypeRef:
    apiVersion: data.example.org/v1alpha1
    kind: XPostgres
  resources:
  - name: server
    readinessChecks:
    - type: None
    base:
      apiVersion: apps/v1
      kind: StatefulSet
      spec:
        template:
          spec:
            containers:
            - name: postgres
            volumes:
            - name: data
    patches:
    - fromFieldPath: spec.claimRef.namespace
      toFieldPath: metadata.namespace
    - fromFieldPath: metadata.name
      toFieldPath: spec.selector.matchLabels.database
    - fromFieldPath: metadata.name
      toFieldPath: spec.template.metadata.labels.database
    - fromFieldPath: spec.version
      toFieldPath: spec.template.spec.containers[0].image
      transforms:
      - type: string
        string:
          fmt: postgres:%d
    - fromFieldPath: spec.storageGB
      toFieldPath: spec.template.spec.volumes[0].emptyDir.sizeLimit
      transforms:
      - type: string
        string:
          fmt: "%dGi"
