# Generated from charts/offstage by make bases. Do not edit.
# Conversations are not included: the gateway asks for the virtual resource threads before it shows one.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: offstage-view
  labels:
    app.kubernetes.io/name: offstage
    app.kubernetes.io/instance: "offstage"
    app.kubernetes.io/component: manager
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [offstage.dev]
    resources: [agents, agentruns, agenttriggers, backgroundtasks, tools]
    verbs: [get, list, watch]
---
# To write a Tool or an Agent is as strong as to create a pod.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: offstage-edit
  labels:
    app.kubernetes.io/name: offstage
    app.kubernetes.io/instance: "offstage"
    app.kubernetes.io/component: manager
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [offstage.dev]
    resources: [agents, agentruns, agenttriggers, backgroundtasks, threads, tools]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
# For an application that talks to the agents that others wrote.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: offstage-client
  labels:
    app.kubernetes.io/name: offstage
    app.kubernetes.io/instance: "offstage"
    app.kubernetes.io/component: manager
rules:
  - apiGroups: [offstage.dev]
    resources: [agents, tools]
    verbs: [get, list, watch]
  - apiGroups: [offstage.dev]
    resources: [agentruns]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [offstage.dev]
    resources: [backgroundtasks]
    verbs: [get, list, watch, patch]
  - apiGroups: [offstage.dev]
    resources: [threads]
    verbs: [get, list, create, update, patch, delete]
