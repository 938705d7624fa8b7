{{- if .Values.metrics.service.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: tenon-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "tenon.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
  {{- with .Values.metrics.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  # Each pod has its own figures, and one that is not ready has the most to tell.
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "tenon.selector" "controller" | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics, protocol: TCP}
{{- end }}
{{- if .Values.metrics.serviceMonitor.enabled }}
{{- if not .Values.metrics.service.enabled }}
{{- fail "metrics.serviceMonitor.enabled needs metrics.service.enabled" }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: tenon
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "tenon.labels" . | fromYaml) (.Values.metrics.serviceMonitor.labels | default dict) | toYaml | nindent 4 }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "tenon.selector" "metrics" | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .Values.metrics.serviceMonitor.interval }}
      honorLabels: true
{{- end }}
{{- if .Values.metrics.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: tenon
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "tenon.labels" . | fromYaml) (.Values.metrics.prometheusRule.labels | default dict) | toYaml | nindent 4 }}
spec:
  {{- .Files.Get "files/monitoring/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
