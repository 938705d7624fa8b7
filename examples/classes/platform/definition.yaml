apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata:
  name: xpostgreses.data.example.org
spec:
  group: data.example.org
  names:
    kind: XPostgres
    plural: xpostgreses
  claimNames:
    kind: Postgres
    plural: postgreses
  offerClasses: true
  versions:
  - name: v1alpha1
    served: true
    referenceable: true
    schema:
      openAPIV3Schema:
        type: object
        description: A PostgreSQL database, wherever it runs.
        properties:
          spec:
            type: object
            properties:
              version:
                type: integer
                description: The major version of PostgreSQL.
                minimum: 15
                default: 16
              storageGB:
                type: integer
                description: The size of the disk.
                minimum: 1
                default: 10
              backupDays:
                type: integer
                description: How long backups are kept.
                minimum: 0
                default: 1
