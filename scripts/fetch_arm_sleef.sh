#!/bin/bash
# Unpacks Debian's SLEEF for AArch64 into build/arm64. The system gains no architecture, and root is not needed.
set -euo pipefail
folder=$(dirname "$0")/../build/arm64
[[ ! -e $folder/usr/lib/aarch64-linux-gnu/libsleef.so.3 ]] || exit 0

lists=$(mktemp -d)
trap 'rm -rf "$lists"' EXIT
mkdir -p "$lists/partial" "$folder"
apt=(apt-get --quiet -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State::status=/dev/null
  -o "Dir::State::lists=$lists" -o "Dir::Cache=$lists/cache")
"${apt[@]}" update || echo "apt-get update failed; going on with the lists that arrived" >&2
(cd "$lists" && "${apt[@]}" download libsleef3)
dpkg-deb --extract "$lists"/libsleef3_*.deb "$folder"
