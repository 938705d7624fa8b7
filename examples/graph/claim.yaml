# What an app team writes.
apiVersion: platform.example.org/v1alpha1
kind: Network
metadata:
  name: shop
  namespace: default
spec:
  region: eu-west-1
  cidr: 10.0.0.0/16
  tags: {team: shop}
  subnets:
  - {name: web, zone: eu-west-1a, cidr: 10.0.0.0/20, public: true}
  - {name: data-a, zone: eu-west-1a, cidr: 10.0.16.0/20}
  - {name: data-b, zone: eu-west-1b, cidr: 10.0.32.0/20}
