# The job of the basic Composition in upbound/configuration-aws-network, as a Graph.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: network
spec:
  compositeTypeRef:
    apiVersion: platform.example.org/v1alpha1
    kind: XNetwork
  mode: Pipeline
  pipeline:
  - step: graph
    functionRef:
      name: function-graph
    input:
      apiVersion: tenon.dev/v1alpha1
      kind: Graph
      resources:
      - id: vpc
        template:
          apiVersion: cloud.example.org/v1
          kind: VPC
          spec:
            region: ${composite.spec.region}
            cidr: ${composite.spec.cidr}
            tags: "${composite.spec.?tags.orValue({}).merge({'Name': composite.metadata.name})}"

      # The XRD says that a subnet's name identifies it.
      - id: subnets
        forEach:
        - subnet: ${composite.spec.subnets}
        template:
          apiVersion: cloud.example.org/v1
          kind: Subnet
          spec:
            vpcId: ${vpc.status.id}
            zone: ${subnet.zone}
            cidr: ${subnet.cidr}
            public: ${subnet.public}

      # Only a network with a public subnet has a gateway, and so a route to it.
      - id: gateway
        includeWhen:
        - ${composite.spec.subnets.exists(s, s.public)}
        template:
          apiVersion: cloud.example.org/v1
          kind: InternetGateway
          spec:
            vpcId: ${vpc.status.id}

      - id: table
        template:
          apiVersion: cloud.example.org/v1
          kind: RouteTable
          spec:
            vpcId: ${vpc.status.id}

      - id: route
        template:
          apiVersion: cloud.example.org/v1
          kind: Route
          spec:
            routeTableId: ${table.status.id}
            gatewayId: ${gateway.status.id}
            destination: 0.0.0.0/0

      - id: associations
        forEach:
        - subnet: ${subnets.filter(s, s.spec.public)}
        key: ${subnet.metadata.name}
        template:
          apiVersion: cloud.example.org/v1
          kind: RouteTableAssociation
          spec:
            routeTableId: ${table.status.id}
            subnetId: ${subnet.status.id}

      - id: group
        template:
          apiVersion: cloud.example.org/v1
          kind: SecurityGroup
          spec:
            vpcId: ${vpc.status.id}
            description: The databases of ${composite.metadata.name}

      - id: rules
        forEach:
        - port: ${composite.spec.databasePorts}
        template:
          apiVersion: cloud.example.org/v1
          kind: SecurityGroupRule
          spec:
            securityGroupId: ${group.status.id}
            protocol: tcp
            port: ${port}
            sources:
            - ${composite.spec.cidr}

      status:
        vpcId: ${vpc.status.id}
        publicSubnetIds: ${subnets.filter(s, s.spec.public).map(s, s.status.id)}
        privateSubnetIds: ${subnets.filter(s, !s.spec.public).map(s, s.status.id)}
        securityGroupId: ${group.status.id}
