# What "standard" means in each namespace.
apiVersion: v1
kind: Namespace
metadata:
  name: store
  labels:
    stage: production
---
apiVersion: data.example.org/v1alpha1
kind: PostgresClass
metadata:
  name: standard
  namespace: store
  labels:
    default: "true"
spec:
  compositeClassRef:
    name: rds
  defaults:
    storageGB: 200
---
apiVersion: v1
kind: Namespace
metadata:
  name: analytics
  labels:
    stage: production
---
apiVersion: data.example.org/v1alpha1
kind: PostgresClass
metadata:
  name: standard
  namespace: analytics
  labels:
    default: "true"
spec:
  compositeClassRef:
    name: cloudsql
---
apiVersion: v1
kind: Namespace
metadata:
  name: sandbox
  labels:
    stage: development
---
apiVersion: data.example.org/v1alpha1
kind: PostgresClass
metadata:
  name: standard
  namespace: sandbox
  labels:
    default: "true"
spec:
  compositeClassRef:
    name: in-cluster
