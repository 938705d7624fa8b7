# The API that the platform team offers: a Workspace, which is a namespace with
# a quota, settings and service accounts.
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata:
  name: xworkspaces.platform.example.org
spec:
  group: platform.example.org
  names:
    kind: XWorkspace
    plural: xworkspaces
  claimNames:
    kind: Workspace
    plural: workspaces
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
            properties:
              stage:
                type: string
                description: Decides the quota and the domain.
                enum: [dev, prod]
                default: dev
              accounts:
                type: array
                description: The service accounts to create.
                maxItems: 20
                items:
                  type: string
                  pattern: '^[a-z]([a-z0-9-]{0,30}[a-z0-9])?$'
          status:
            type: object
            properties:
              namespace:
                type: string
                description: The workspace's namespace.
