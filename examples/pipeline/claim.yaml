# What an app team writes.
apiVersion: platform.example.org/v1alpha1
kind: Workspace
metadata:
  name: shop
  namespace: default
spec:
  stage: dev
  accounts: [web, worker]
