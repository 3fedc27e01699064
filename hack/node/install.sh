#!/usr/bin/env bash
# Installs the Debian packages whose programs run.sh needs and the machine lacks.
set -euo pipefail

missing=()
for need in containerd:containerd runc:runc iptables:iptables conntrack:conntrack ip:iproute2 \
  busybox:busybox-static /usr/lib/cni/bridge:containernetworking-plugins; do
  command -v "${need%:*}" >/dev/null || missing+=("${need#*:}")
done

if ((${#missing[@]})); then
  if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
    echo "The test node needs root and these Debian packages: ${missing[*]}" >&2
    echo "To use a cluster that you have, see E2E_CLUSTER in CONTRIBUTING.md." >&2
    exit 1
  fi
  echo "Installing ${missing[*]}"
  apt-get update --quiet=2
  DEBIAN_FRONTEND=noninteractive apt-get install --quiet=2 --no-install-recommends "${missing[@]}" >/dev/null
fi

if ldd "$(command -v busybox)" &>/dev/null; then
  echo "The test node needs a static busybox: install busybox-static." >&2
  exit 1
fi
