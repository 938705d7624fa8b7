# Stand-ins for two providers' kinds. Nothing acts on them.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rdsinstances.aws.example.org
spec:
  group: aws.example.org
  names:
    kind: RDSInstance
    plural: rdsinstances
  scope: Cluster
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cloudsqlinstances.gcp.example.org
spec:
  group: gcp.example.org
  names:
    kind: CloudSQLInstance
    plural: cloudsqlinstances
  scope: Cluster
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
