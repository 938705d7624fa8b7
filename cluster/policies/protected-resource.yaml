# Every default is spelled out, so that the stored spec equals this one and a
# restart has nothing to write.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: protected-resource.tenon.dev
  labels:
    app.kubernetes.io/part-of: tenon
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector:
      matchExpressions:
        - {key: crossplane.io/composite, operator: Exists}
    resourceRules:
      - apiGroups: ["*"]
        apiVersions: ["*"]
        operations: [DELETE]
        resources: ["*"]
        scope: "*"
  matchConditions:
    # An unknown value protects too.
    - name: protected
      expression: >-
        !(oldObject.metadata.?annotations[?'tenon.dev/deletion-policy'].orValue('Delete') in ['Delete', 'Orphan'])
    # An operator may copy a resource's labels and annotations to its own objects.
    - name: not-a-copy
      expression: >-
        !('tenon.dev/held-for' in oldObject.metadata.labels) ||
        oldObject.metadata.?ownerReferences.orValue([]).all(o,
        !o.?controller.orValue(false) || o.uid == oldObject.metadata.labels['tenon.dev/held-for'])
  validations:
    # A delete that has begun cannot be undone.
    - expression: has(oldObject.metadata.deletionTimestamp)
      reason: Forbidden
      message: This resource is protected. To lift that, set its annotation tenon.dev/deletion-policy to Delete
      messageExpression: >-
        'This resource is protected by its annotation tenon.dev/deletion-policy. To lift that, run: kubectl annotate ' +
        request.resource.resource + (request.resource.group == '' ? '' : '.' + request.resource.group) + ' ' + oldObject.metadata.name +
        (has(oldObject.metadata.namespace) ? ' -n ' + oldObject.metadata.namespace : '') +
        ' --overwrite tenon.dev/deletion-policy=Delete'
