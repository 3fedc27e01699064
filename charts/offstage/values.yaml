images:
  # Holds the images manager and shim. make release sets it to where it put them.
  registry: localhost/offstage
  # Default: the chart's appVersion.
  tag: ""
  # Whole references, in place of the above: for a digest, or your own build of the manager.
  manager: ""
  shim: ""
  pullPolicy: IfNotPresent
  # Names of Secrets, for the manager's pod. A Tool names its own.
  pullSecrets: []

# The namespaces to serve, which must exist. Empty: all of them.
namespaces: []

# More than 1 needs PostgreSQL.
replicas: 1

database:
  postgres:
    # A Secret that holds a postgres:// URL. Empty: SQLite.
    secretName: ""
    key: uri
  sqlite:
    size: 10Gi
    # Default: the cluster's. Choose block storage: SQLite is not safe on NFS.
    storageClass: ""
    # A claim of your own, in place of the above.
    existingClaim: ""

tls:
  # A Secret with tls.crt and tls.key for the gateway. Empty: the manager makes a certificate.
  secretName: ""
  # Use that Secret for tool pods too. It then needs ca.crt, and must cover shim.host.
  forShims: false
  # Further names and IP addresses for the certificate that the manager makes.
  hosts: []

gateway:
  service:
    type: ClusterIP
    port: 443
    annotations: {}

shim:
  # The name at which tool pods reach the manager. Default: that of the shim Service.
  host: ""

# How long work under way may take when a pod stops. The pod's grace period follows from it.
drainTimeoutSeconds: 600

# Further flags of the manager, such as {global-concurrency: 50}. A list repeats its flag.
flags: {}

metrics:
  # Serve /metrics on the pod's port 8082, with no authentication.
  enabled: true
  # These two need the Prometheus Operator's CRDs.
  podMonitor: {enabled: false, labels: {}}
  prometheusRule: {enabled: false, labels: {}}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: {enabled: false, labels: {grafana_dashboard: "1"}}

plugin:
  # Who may use kubectl offstage besides cluster admins, as subjects of a RoleBinding.
  # They can forward ports to every pod in the release's namespace.
  subjects: []

# Turn both off in every release of a cluster but the first.
crds: {install: true}
userRoles: {install: true}

serviceAccount:
  annotations: {}

# The rest are as in a Pod.
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1Gi}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
podLabels: {}
podAnnotations: {}
env: []
envFrom: []
volumes: []
volumeMounts: []
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
