# The API that the platform team offers: a Database, which app teams claim in
# their own namespaces.
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata:
  name: xdatabases.platform.example.org
spec:
  group: platform.example.org
  names:
    kind: XDatabase
    plural: xdatabases
  claimNames:
    kind: Database
    plural: databases
  connectionSecretKeys: [host, port, username, password]
  versions:
  - name: v1alpha1
    served: true
    referenceable: true
    additionalPrinterColumns:
    - name: SIZE
      type: string
      jsonPath: .spec.size
    schema:
      openAPIV3Schema:
        type: object
        description: A PostgreSQL database.
        properties:
          spec:
            type: object
            description: The database that is asked for.
            properties:
              size:
                type: string
                description: How much memory and how many connections the database gets.
                enum: [small, medium, large]
                default: small
              version:
                type: integer
                description: The major version of PostgreSQL.
                minimum: 15
                default: 17
                x-kubernetes-validations:
                - rule: self >= oldSelf
                  message: a database cannot be downgraded
          status:
            type: object
            properties:
              host:
                type: string
                description: The database's DNS name inside the cluster.
