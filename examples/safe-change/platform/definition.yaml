apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata:
  name: xledgers.fleet.example.org
spec:
  group: fleet.example.org
  names: {kind: XLedger, plural: xledgers}
  claimNames: {kind: Ledger, plural: ledgers}
  versions:
  - name: v1
    served: true
    referenceable: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required: [region]
            properties:
              region: {type: string}
