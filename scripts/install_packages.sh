#!/bin/bash
# Installs those Debian packages of a list that are missing.
set -euo pipefail

list=$(sed 's/#.*//' "$1" | tr '\n' ' ')
read -r -a wanted <<<"$list"

if ! command -v apt-get >/dev/null; then
  echo "This system has no apt-get; going on as if it had the equivalents of: ${wanted[*]}" >&2
  exit 0
fi

missing=()
for package in "${wanted[@]}"; do
  [[ $(dpkg-query --show --showformat='<${db:Status-Status}>' "$package" 2>/dev/null) == *'<installed>'* ]] ||
    missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

as_root=()
if ((EUID != 0)); then
  if ! command -v sudo >/dev/null; then
    echo "Packages are missing, and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
    exit 1
  fi
  as_root=(sudo)
fi

# Tests start servers of their own. Debian would also make one for the system, and start it at every boot.
if [[ " ${missing[*]} " == *" postgresql-"* ]]; then
  no_server=/etc/postgresql-common/createcluster.d/kernway.conf
  trap '"${as_root[@]}" rm -f "$no_server"' EXIT
  echo "create_main_cluster = false" | "${as_root[@]}" install -D --mode=644 /dev/stdin "$no_server"
fi

echo "Installing ${missing[*]}"
apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes -o DPkg::Lock::Timeout=300)
# One unreachable third-party repository fails the update, although Debian's own lists arrived.
"${apt[@]}" update || echo "apt-get update failed; going on with the lists at hand" >&2
"${apt[@]}" install --no-install-recommends --no-remove "${missing[@]}"
