{{- $accounts := list .Values.serviceAccount }}
{{- if .Values.rbacManager.enabled }}
{{- $accounts = append $accounts .Values.rbacManager.serviceAccount }}
{{- end }}
{{- range $accounts }}
{{- if .create }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .name | quote }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "tenon.labels" $ | nindent 4 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
