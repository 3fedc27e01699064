# Generated from charts/offstage by make bases. Do not edit.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: offstage
  namespace: "offstage-system"
  labels:
    app.kubernetes.io/name: offstage
    app.kubernetes.io/instance: "offstage"
    app.kubernetes.io/component: manager
spec:
  replicas: 1
  # On SQLite a rollout waits for the drain.
  progressDeadlineSeconds: 1200
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: offstage
      app.kubernetes.io/instance: "offstage"
      app.kubernetes.io/component: manager
  template:
    metadata:
      labels:
        app.kubernetes.io/component: manager
        app.kubernetes.io/instance: offstage
        app.kubernetes.io/name: offstage
    spec:
      serviceAccountName: offstage-manager
      # The drain timeout, and time to store what it cut off.
      terminationGracePeriodSeconds: 615
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: manager
          image: "localhost/offstage/manager:dev"
          imagePullPolicy: IfNotPresent
          args:
            - --drain-timeout=600s
            - --gateway-tls-bind-address=:8443
            - --health-probe-bind-address=:8081
            - --metrics-bind-address=:8082
            - --shim-advertise-address=offstage-shim.$(POD_NAMESPACE).svc:8083
            - --shim-bind-address=:8083
            - --shim-image=$(SHIM_IMAGE)
            - --tls-hosts=offstage,offstage.$(POD_NAMESPACE),offstage.$(POD_NAMESPACE).svc,offstage.$(POD_NAMESPACE).svc.cluster.local
            - --tls-secret=$(POD_NAMESPACE)/offstage-ca
          env:
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: SHIM_IMAGE
              value: "localhost/offstage/shim:dev"
            # Not a flag, so that "manager backup" finds it too.
            - name: OFFSTAGE_DATABASE
              value: /var/lib/offstage/offstage.db
            - name: GOMEMLIMIT
              valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}
          ports:
            - {name: https, containerPort: 8443}
            - {name: health, containerPort: 8081}
            - {name: metrics, containerPort: 8082}
            - {name: shim, containerPort: 8083}
          # Time for another manager to drain and let go of the database, and ten minutes for a migration.
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 1
            failureThreshold: 1200
          # A restart interrupts attempts, so a manager that is only busy gets a minute.
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 5
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: data, mountPath: /var/lib/offstage}
      volumes:
        - {name: tmp, emptyDir: {}}
        - name: data
          persistentVolumeClaim: {claimName: "offstage-data"}
