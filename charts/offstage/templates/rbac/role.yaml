{{- /* With a list of namespaces, only the rules for signing callers in and for reading those namespaces stay cluster-wide. */}}
{{- $everywhere := list }}
{{- $perNamespace := list }}
{{- range (.Files.Get "files/role.yaml" | fromYaml).rules }}
{{- if or (not $.Values.namespaces) (has "tokenreviews" .resources) (has "subjectaccessreviews" .resources) (has "extension-apiserver-authentication" .resourceNames) }}
{{- $everywhere = append $everywhere . }}
{{- else if has "namespaces" .resources }}
{{- /* A Role would be deleted with its namespace, whose absence the manager could then not see. */}}
{{- $everywhere = append $everywhere (dict "apiGroups" .apiGroups "resources" (list "namespaces") "resourceNames" (uniq $.Values.namespaces) "verbs" .verbs) }}
{{- $perNamespace = append $perNamespace (set . "resources" (without .resources "namespaces")) }}
{{- else }}
{{- $perNamespace = append $perNamespace . }}
{{- end }}
{{- end -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "offstage.name" . }}-manager
  labels: {{- include "offstage.labels" . | nindent 4 }}
rules: {{- toYaml $everywhere | nindent 2 }}
{{- range uniq .Values.namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "offstage.name" $ }}-manager
  namespace: {{ quote . }}
  labels: {{- include "offstage.labels" $ | nindent 4 }}
rules: {{- toYaml $perNamespace | nindent 2 }}
---
{{ include "offstage.binding" (list $ "manager" .) }}
{{- end }}
