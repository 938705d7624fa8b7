apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: workspace
spec:
  compositeTypeRef:
    apiVersion: platform.example.org/v1alpha1
    kind: XWorkspace
  mode: Pipeline
  pipeline:
  - step: environment
    functionRef:
      name: function-environment-configs
    input:
      apiVersion: environmentconfigs.fn.crossplane.io/v1beta1
      kind: Input
      spec:
        environmentConfigs:
        - type: Selector
          selector:
            matchLabels:
            - key: platform.example.org/stage
              valueFromFieldPath: spec.stage
  - step: render
    functionRef:
      name: function-go-templating
    input:
      apiVersion: gotemplating.fn.crossplane.io/v1beta1
      kind: GoTemplate
      source: Inline
      inline:
        template: |
          {{- $xr := .observed.composite.resource }}
          {{- $env := index .context "apiextensions.crossplane.io/environment" }}
          {{- $namespace := $xr.metadata.name | quote }}
          apiVersion: v1
          kind: Namespace
          metadata:
            name: {{ $namespace }}
            annotations:
              {{ setResourceNameAnnotation "namespace" }}
          ---
          apiVersion: v1
          kind: ResourceQuota
          metadata:
            name: quota
            namespace: {{ $namespace }}
            annotations:
              {{ setResourceNameAnnotation "quota" }}
              # A quota has no conditions, and auto-ready has no check for it.
              gotemplating.fn.crossplane.io/ready: "True"
          spec:
            hard: {{ toJson $env.quota }}
          ---
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: settings
            namespace: {{ $namespace }}
            annotations:
              {{ setResourceNameAnnotation "settings" }}
          data:
            domain: {{ quote $env.domain }}
          {{- range $xr.spec.accounts }}
          ---
          apiVersion: v1
          kind: ServiceAccount
          metadata:
            name: {{ quote . }}
            namespace: {{ $namespace }}
            annotations:
              {{ setResourceNameAnnotation (print "account-" .) }}
          {{- end }}
          ---
          apiVersion: {{ $xr.apiVersion }}
          kind: {{ $xr.kind }}
          status:
            namespace: {{ $namespace }}
  - step: ready
    functionRef:
      name: function-auto-ready
  - step: order
    functionRef:
      name: function-sequencer
    input:
      apiVersion: sequencer.fn.crossplane.io/v1beta1
      kind: Input
      resetCompositeReadiness: true
      rules:
      - sequence: [namespace, (quota|settings|account-.*)]
