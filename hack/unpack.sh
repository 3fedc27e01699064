#!/usr/bin/env bash
# Unpacks a Debian package, with the libraries that the machine lacks. Installing it would start a service.
# DIRECTORY gets a program with the package's name, which runs PROGRAM.
#
#   unpack.sh PACKAGE PROGRAM DIRECTORY
set -euo pipefail
package=$1 program=$2 directory=$3

fail() {
  echo "The tests need $package: put it on PATH. $*" >&2
  exit 1
}

needed() {
  apt-get install --simulate --no-install-recommends "$package" |
    awk -v package="$package" '$1 == "Inst" && ($2 == package || $2 ~ /^lib/ && $2 !~ /perl/) {print $2}'
}

command -v apt-get >/dev/null || fail "It can be fetched only with apt-get."
if ((EUID == 0)); then apt-get update --quiet=2; fi
packages=$(needed) || fail "apt-get does not offer it."

rm -rf "$directory" && mkdir -p "$directory" && cd "$directory"
xargs apt-get download --quiet=2 --option APT::Sandbox::User="$(id -un)" <<<"$packages"
for file in *.deb; do dpkg-deb --extract "$file" root && rm "$file"; done

cat >"$package" <<WRAPPER
#!/bin/sh
root=\$(dirname "\$0")/root
for directory in "\$root"/usr/lib/*-linux-*; do export LD_LIBRARY_PATH="\$directory"; done
exec "\$root$program" "\$@"
WRAPPER
chmod +x "$package"
