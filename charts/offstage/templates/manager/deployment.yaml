{{- $name := include "offstage.name" . }}
{{- $postgres := .Values.database.postgres }}
{{- if and (gt (int .Values.replicas) 1) (not $postgres.secretName) }}
{{- fail "replicas: SQLite serves one replica; for more, set database.postgres.secretName" }}
{{- end }}
{{- if and .Values.tls.forShims (not .Values.tls.secretName) }}
{{- fail "tls.forShims: needs tls.secretName" }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "offstage.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  # On SQLite a rollout waits for the drain.
  progressDeadlineSeconds: {{ add .Values.drainTimeoutSeconds 600 }}
  strategy:
    {{- if $postgres.secretName }}
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- else }}
    type: Recreate
    {{- end }}
  selector:
    matchLabels: {{- include "offstage.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "offstage.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}-manager
      # The drain timeout, and time to store what it cut off.
      terminationGracePeriodSeconds: {{ add .Values.drainTimeoutSeconds 15 }}
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: manager
          image: {{ include "offstage.image" (list . "manager") | quote }}
          imagePullPolicy: {{ .Values.images.pullPolicy }}
          args: {{- include "offstage.args" . | nindent 12 }}
          env:
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: SHIM_IMAGE
              value: {{ include "offstage.image" (list . "shim") | quote }}
            {{- if $postgres.secretName }}
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: OFFSTAGE_DATABASE
              valueFrom: {secretKeyRef: {name: {{ quote $postgres.secretName }}, key: {{ quote $postgres.key }}}}
            {{- else }}
            # Not a flag, so that "manager backup" finds it too.
            - name: OFFSTAGE_DATABASE
              value: /var/lib/offstage/offstage.db
            {{- end }}
            - name: GOMEMLIMIT
              valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}
            {{- with .Values.env }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- with .Values.envFrom }}
          envFrom: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: https, containerPort: 8443}
            - {name: health, containerPort: 8081}
            {{- if .Values.metrics.enabled }}
            - {name: metrics, containerPort: 8082}
            {{- end }}
            - {name: shim, containerPort: 8083}
          # Time for another manager to drain and let go of the database, and ten minutes for a migration.
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 1
            failureThreshold: {{ add .Values.drainTimeoutSeconds 600 }}
          # A restart interrupts attempts, so a manager that is only busy gets a minute.
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if not $postgres.secretName }}
            - {name: data, mountPath: /var/lib/offstage}
            {{- end }}
            {{- if .Values.tls.secretName }}
            - {name: tls, mountPath: /etc/offstage/tls, readOnly: true}
            {{- end }}
            {{- with .Values.volumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- if not $postgres.secretName }}
        - name: data
          persistentVolumeClaim: {claimName: {{ .Values.database.sqlite.existingClaim | default (print $name "-data") | quote }}}
        {{- end }}
        {{- with .Values.tls.secretName }}
        - name: tls
          secret: {secretName: {{ quote . }}}
        {{- end }}
        {{- with .Values.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
      {{- with .Values.images.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- if $postgres.secretName }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "offstage.labels" . | nindent 14 }}
      {{- end }}
      {{- range $field, $value := pick .Values "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- if $value }}{{ dict $field $value | toYaml | nindent 6 }}{{ end }}
      {{- end }}
