apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# Deleting a CRD deletes every object of its kind.
commonAnnotations:
  argocd.argoproj.io/sync-options: Prune=false,Delete=false
resources:
  - bases/offstage.dev_agentruns.yaml
  - bases/offstage.dev_agents.yaml
  - bases/offstage.dev_agenttriggers.yaml
  - bases/offstage.dev_backgroundtasks.yaml
  - bases/offstage.dev_tools.yaml
