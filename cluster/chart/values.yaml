# values.schema.json checks these values, and refuses any key that is not here.

image:
  # No image is published. Build one from cluster/Dockerfile, push it, and name it here.
  repository: tenon-controller
  # Empty is the chart's appVersion.
  tag: ""
  # sha256:..., which wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
# Such as [{name: registry}].
imagePullSecrets: []

# Pods of each shard. One leads, and the others stand by.
replicas: 2
# Each shard is a Deployment that reconciles its share of the claims and composites.
shards: 1

# Of each engine pod. GOMEMLIMIT is set to 90% of the memory limit.
resources:
  requests:
    cpu: 100m
    memory: 256Mi
  limits:
    memory: 1Gi

# One for each shard that has more than one replica.
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# Whether a shard's replicas keep to different nodes and zones: preferred, required or none.
# With required, only different nodes are a must.
spread: preferred

log:
  # text or json.
  format: json
  debug: false

tracing:
  # The URL of an OpenTelemetry collector. Empty is off.
  endpoint: ""

metrics:
  service:
    enabled: true
    annotations: {}
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}

# Serves marked XRDs as an Open Service Broker.
broker:
  enabled: false
  # Where the claims that it creates go. Required.
  namespace: ""
  # A Secret in the release's namespace, with username and password, or token.
  credentialsSecret: tenon-broker
  # A Secret in the release's namespace, with tls.crt and tls.key. Required.
  tlsSecret: ""
  # Sets the service and plan IDs apart from another broker's. Never change it.
  id: ""
  timeout: 2h
  service:
    type: ClusterIP
    port: 443
    annotations: {}

# Whether the release holds Tenon's CRDs and admission policies. Either way the
# engine brings them up to date when it starts, and an uninstall leaves them.
crds:
  install: true

serviceAccount:
  create: true
  name: tenon-controller
  annotations: {}

rbac:
  # Whether to create the roles and bindings of both accounts.
  create: true
  # More rules for the engine, such as for the kinds that Compositions create.
  extraRules: []
  # Lets the engine remove Crossplane's webhooks, and gives it every role that
  # aggregates to Crossplane's, such as those of providers.
  takeover: true
  # Lets the engine make Services and patch workloads in every namespace, for Bindings.
  bindingWorkloads: true

# The process that writes each XRD's roles, under an account of its own.
rbacManager:
  enabled: true
  serviceAccount:
    create: true
    name: tenon-rbac-manager
    annotations: {}
  resources:
    requests:
      cpu: 10m
      memory: 64Mi
    limits:
      memory: 256Mi
  extraArgs: []

# For the engine's container.
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
# How long the engine may take to start answering its probes.
startupSeconds: 300

# Where Crossplane is, or would be. Once Tenon has run, only a Lease there stops
# it. Empty means any namespace, so that any tenant could.
crossplaneNamespace: crossplane-system

# For the pods of this chart, and not those of functions.
podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# Where the platform assigns IDs, as OpenShift does, set runAsUser and runAsGroup to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
