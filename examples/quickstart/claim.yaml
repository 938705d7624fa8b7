# What an app team writes.
apiVersion: platform.example.org/v1alpha1
kind: Database
metadata:
  name: orders
  namespace: default
spec:
  size: small
  writeConnectionSecretToRef:
    name: orders-db
