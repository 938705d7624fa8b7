# Stand-ins for a cloud provider's kinds. provider.sh plays the provider.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: vpcs.cloud.example.org}
spec:
  group: cloud.example.org
  names: {kind: VPC, plural: vpcs, categories: [cloud]}
  scope: Cluster
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              region: {type: string}
              cidr: {type: string}
              tags: {type: object, additionalProperties: {type: string}}
          status:
            type: object
            properties:
              id: {type: string}
              conditions: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: subnets.cloud.example.org}
spec:
  group: cloud.example.org
  names: {kind: Subnet, plural: subnets, categories: [cloud]}
  scope: Cluster
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              vpcId: {type: string}
              zone: {type: string}
              cidr: {type: string}
              public: {type: boolean}
          status:
            type: object
            properties:
              id: {type: string}
              conditions: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: internetgateways.cloud.example.org}
spec:
  group: cloud.example.org
  names: {kind: InternetGateway, plural: internetgateways, categories: [cloud]}
  scope: Cluster
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              vpcId: {type: string}
          status:
            type: object
            properties:
              id: {type: string}
              conditions: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: routetables.cloud.example.org}
spec:
  group: cloud.example.org
  names: {kind: RouteTable, plural: routetables, categories: [cloud]}
  scope: Cluster
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              vpcId: {type: string}
          status:
            type: object
            properties:
              id: {type: string}
              conditions: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: routes.cloud.example.org}
spec:
  group: cloud.example.org
  names: {kind: Route, plural: routes, categories: [cloud]}
  scope: Cluster
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              routeTableId: {type: string}
              gatewayId: {type: string}
              destination: {type: string}
          status:
            type: object
            properties:
              id: {type: string}
              conditions: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: routetableassociations.cloud.example.org}
spec:
  group: cloud.example.org
  names: {kind: RouteTableAssociation, plural: routetableassociations, categories: [cloud]}
  scope: Cluster
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              routeTableId: {type: string}
              subnetId: {type: string}
          status:
            type: object
            properties:
              id: {type: string}
              conditions: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: securitygroups.cloud.example.org}
spec:
  group: cloud.example.org
  names: {kind: SecurityGroup, plural: securitygroups, categories: [cloud]}
  scope: Cluster
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              vpcId: {type: string}
              description: {type: string}
          status:
            type: object
            properties:
              id: {type: string}
              conditions: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: securitygrouprules.cloud.example.org}
spec:
  group: cloud.example.org
  names: {kind: SecurityGroupRule, plural: securitygrouprules, categories: [cloud]}
  scope: Cluster
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              securityGroupId: {type: string}
              protocol: {type: string, enum: [tcp, udp]}
              port: {type: integer}
              sources: {type: array, items: {type: string}}
          status:
            type: object
            properties:
              id: {type: string}
              conditions: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
