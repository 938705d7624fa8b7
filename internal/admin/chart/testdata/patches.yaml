apiVersion: apps/v1
kind: Deployment
metadata: {name: tenon-controller}
spec:
  template:
    spec:
      containers:
        - name: controller
          env: [{name: NO_PROXY, value: .svc}]
---
target: {kind: Deployment, labelSelector: app.kubernetes.io/name=tenon}
patch:
  - {op: add, path: /spec/revisionHistoryLimit, value: 2}
