apiVersion: retail.example.org/v1
kind: Shop
metadata:
  name: shop
  namespace: default
spec:
  compositeDeletePolicy: Foreground
