# The API that the platform team offers: a Network, which is a VPC with subnets,
# a way out for the public ones, and a security group for databases.
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata:
  name: xnetworks.platform.example.org
spec:
  group: platform.example.org
  names:
    kind: XNetwork
    plural: xnetworks
  claimNames:
    kind: Network
    plural: networks
  versions:
  - name: v1alpha1
    served: true
    referenceable: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required: [region, cidr, subnets]
            properties:
              region:
                type: string
              cidr:
                type: string
                description: The addresses of the whole network.
              subnets:
                type: array
                maxItems: 20
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name, zone, cidr]
                  properties:
                    name:
                      type: string
                      maxLength: 30
                      pattern: '^[a-z]([a-z0-9-]*[a-z0-9])?$'
                    zone:
                      type: string
                    cidr:
                      type: string
                    public:
                      type: boolean
                      description: Gives the subnet a route to the internet.
                      default: false
              databasePorts:
                type: array
                description: The ports that the network's own addresses may reach.
                default: [3306, 5432]
                maxItems: 10
                x-kubernetes-list-type: set
                items:
                  type: integer
              tags:
                type: object
                additionalProperties:
                  type: string
          status:
            type: object
            properties:
              vpcId:
                type: string
              publicSubnetIds:
                type: array
                items:
                  type: string
              privateSubnetIds:
                type: array
                items:
                  type: string
              securityGroupId:
                type: string
