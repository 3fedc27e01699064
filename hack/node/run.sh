#!/usr/bin/env bash
# Runs a command beside a throwaway one-node Kubernetes cluster, and exits with its status.
#
#   run.sh [-i IMAGE.tar]... COMMAND [ARG...]
#
# The cluster and the command share new network, mount and process namespaces. They
# have no route out, and the kernel ends every process in them with the command.
# The command finds the cluster in KUBECONFIG, and pods reach it at OFFSTAGE_E2E_HOST.
set -euo pipefail

fail() {
  echo "$*" >&2
  exit 1
}

((EUID == 0)) || fail "The test node needs root. To use a cluster that you have, see E2E_CLUSTER in CONTRIBUTING.md."
for program in etcd kubeadm kubectl kubelet kube-{apiserver,controller-manager,scheduler,proxy} containerd ctr; do
  command -v "$program" >/dev/null || fail "The test node needs $program on PATH."
done

state=$(mktemp -d -t offstage-node.XXXXXX)
# Namespaces do not hide cgroups, so the pods get a tree of their own that can be removed.
cgroup=$(basename "$state" | tr . -)
mapfile -t hierarchies < <(findmnt --noheadings --list --types cgroup,cgroup2 --output TARGET)

clean_up() {
  for hierarchy in "${hierarchies[@]}"; do
    # The kernel may still be ending the last processes.
    for _ in {1..50}; do
      [[ -d $hierarchy/$cgroup ]] || break
      find "$hierarchy/$cgroup" -depth -type d -delete 2>/dev/null || sleep 0.2
    done
  done
  rm -rf "$state"
}
trap clean_up EXIT
for hierarchy in "${hierarchies[@]}"; do mkdir -p "$hierarchy/$cgroup"; done

# In the background, so that a signal is seen at once. Killing unshare kills all that it holds.
setpriv --pdeathsig KILL env --default-signal=INT,QUIT \
  unshare --net --mount --pid --fork --kill-child --mount-proc "$(dirname "$0")/boot.sh" "$state" "$cgroup" "$@" <&0 &
trap 'kill -KILL $!; wait; exit 130' HUP INT TERM
wait $!
