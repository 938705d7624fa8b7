{{- if .Values.broker.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: tenon-broker
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "tenon.labels" . | nindent 4 }}
    app.kubernetes.io/component: broker
  {{- with .Values.broker.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.broker.service.type }}
  selector:
    {{- include "tenon.selector" "controller" | nindent 4 }}
  ports:
    - {name: https, port: {{ int .Values.broker.service.port }}, targetPort: broker, protocol: TCP}
{{- end }}
