# What the infrastructure operators offer.
apiVersion: data.example.org/v1alpha1
kind: XPostgresClass
metadata:
  name: rds
spec:
  description: Amazon RDS, with a month of backups
  compositionRef:
    name: postgres-rds
  defaults:
    storageGB: 100
  overrides:
    backupDays: 30
  reclaimPolicy: Retain
  namespaceSelector:
    matchLabels:
      stage: production
---
apiVersion: data.example.org/v1alpha1
kind: XPostgresClass
metadata:
  name: cloudsql
spec:
  description: Google Cloud SQL
  compositionRef:
    name: postgres-cloudsql
  defaults:
    storageGB: 50
    backupDays: 7
  namespaceSelector:
    matchLabels:
      stage: production
---
apiVersion: data.example.org/v1alpha1
kind: XPostgresClass
metadata:
  name: in-cluster
spec:
  description: One pod, with no backups
  compositionRef:
    name: postgres-in-cluster
  overrides:
    backupDays: 0
