# The settings cannot be deleted until the ServiceAccount is gone.
apiVersion: protection.crossplane.io/v1beta1
kind: Usage
metadata:
  name: checkout-uses-settings
  namespace: shop
spec:
  of:
    apiVersion: v1
    kind: ConfigMap
    resourceSelector:
      matchLabels:
        purpose: payments
  by:
    apiVersion: v1
    kind: ServiceAccount
    resourceRef:
      name: checkout
---
# The namespace cannot be deleted until this ClusterUsage is.
apiVersion: protection.crossplane.io/v1beta1
kind: ClusterUsage
metadata:
  name: keep-shop
spec:
  of:
    apiVersion: v1
    kind: Namespace
    resourceRef:
      name: shop
  reason: The shop is in production
