# An application, and two objects that must not be deleted from under it.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: checkout
  namespace: shop
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: payment-settings
  namespace: shop
  labels:
    purpose: payments
data:
  currency: EUR
