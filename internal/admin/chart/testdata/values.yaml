# Every feature of the chart is on.
image: {repository: "registry.example.org:5000/platform/tenon", tag: v1.2.3}
imagePullSecrets: [{name: registry}]
replicas: 3
shards: 3
spread: required
resources:
  requests: {cpu: 1, memory: 1.5Gi}
  limits: {memory: 2Gi}
log: {format: text, debug: true}
tracing: {endpoint: "http://collector.monitoring:4317"}
metrics:
  service: {annotations: {prometheus.io/scrape: "true"}}
  serviceMonitor: {enabled: true, labels: {release: prometheus}}
  prometheusRule: {enabled: true, labels: {release: prometheus}}
broker:
  enabled: true
  namespace: orders
  tlsSecret: broker-tls
  id: "east: $(HOME) {{ x }}"
  service: {type: LoadBalancer, port: 8443, annotations: {example.org/internal: "yes"}}
serviceAccount: {name: engine, annotations: {example.org/role: "123"}}
rbac:
  extraRules:
    - {apiGroups: [example.org], resources: [buckets], verbs: [get, list, watch]}
extraArgs: [--broker-timeout=3h]
extraEnv:
  - {name: HTTPS_PROXY, value: "http://proxy.example.org:3128"}
extraVolumes:
  - {name: roots, configMap: {name: roots}}
extraVolumeMounts:
  - {name: roots, mountPath: /etc/ssl/certs, readOnly: true}
podLabels: {team: platform, app.kubernetes.io/name: ignored}
podAnnotations: {example.org/note: "line one\nline two"}
priorityClassName: platform
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{key: platform, operator: Exists}]
