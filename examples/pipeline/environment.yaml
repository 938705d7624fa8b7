# What differs from stage to stage. An edit reaches the workspaces of that stage.
apiVersion: apiextensions.crossplane.io/v1beta1
kind: EnvironmentConfig
metadata:
  name: workspaces-dev
  labels:
    platform.example.org/stage: dev
data:
  domain: dev.example.org
  quota: {cpu: "4", memory: 8Gi}
---
apiVersion: apiextensions.crossplane.io/v1beta1
kind: EnvironmentConfig
metadata:
  name: workspaces-prod
  labels:
    platform.example.org/stage: prod
data:
  domain: example.org
  quota: {cpu: "32", memory: 64Gi}
