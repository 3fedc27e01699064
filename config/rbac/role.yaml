---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: offstage-manager
rules:
- apiGroups:
  - ""
  resourceNames:
  - extension-apiserver-authentication
  resources:
  - configmaps
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - configmaps
  - namespaces
  - secrets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - deletecollection
  - list
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - offstage.dev
  resources:
  - agentruns
  verbs:
  - create
  - delete
  - get
  - list
  - watch
- apiGroups:
  - offstage.dev
  resources:
  - agentruns/status
  - agenttriggers/status
  - backgroundtasks/status
  - tools/status
  verbs:
  - update
- apiGroups:
  - offstage.dev
  resources:
  - agents
  - agenttriggers
  - tools
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - offstage.dev
  resources:
  - agents/status
  verbs:
  - patch
  - update
- apiGroups:
  - offstage.dev
  resources:
  - backgroundtasks
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
