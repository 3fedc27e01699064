#!/usr/bin/env bash
# Unpacks Debian's PgBouncer, with the libraries that the machine lacks. Installing it would start a service.
#
#   pgbouncer.sh DIRECTORY
set -euo pipefail

fail() {
  echo "The tests need PgBouncer: put pgbouncer on PATH. $*" >&2
  exit 1
}

needed() {
  apt-get install --simulate --no-install-recommends pgbouncer | awk '/^Inst (pgbouncer|lib)/ && $2 !~ /perl/ {print $2}'
}

command -v apt-get >/dev/null || fail "It can be fetched only with apt-get."
if ((EUID == 0)); then apt-get update --quiet=2; fi
packages=$(needed) || fail "apt-get does not offer it."

rm -rf "$1" && mkdir -p "$1" && cd "$1"
xargs apt-get download --quiet=2 --option APT::Sandbox::User="$(id -un)" <<<"$packages"
for package in *.deb; do dpkg-deb --extract "$package" root && rm "$package"; done

cat >pgbouncer <<'WRAPPER'
#!/bin/sh
root=$(dirname "$0")/root
for directory in "$root"/usr/lib/*-linux-*; do export LD_LIBRARY_PATH="$directory"; done
exec "$root/usr/sbin/pgbouncer" "$@"
WRAPPER
chmod +x pgbouncer
