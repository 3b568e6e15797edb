#!/bin/bash
# `lint.sh check` runs every static check and reports all that fail; `lint.sh format` rewrites the sources.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install_packages.sh scripts/packages/lint.txt
requirements=scripts/packages/lint-python.txt
tools=${XDG_CACHE_HOME:-$HOME/.cache}/kernway-dev/python
if ! cmp -s "$requirements" "$tools/installed.txt"; then
  /usr/bin/python3 -m venv --clear "$tools"
  "$tools/bin/pip" install --quiet --requirement "$requirements"
  cp "$requirements" "$tools/installed.txt"
fi

# Runs the command after the pattern on the matching files, new ones included.
on_files() {
  git ls-files -z --cached --others --exclude-standard -- "$1" |
    while IFS= read -r -d '' file; do [[ ! -e $file ]] || printf '%s\0' "$file"; done |
    xargs -0 "${@:2}"
}

if [[ ${1-} == format ]]; then
  on_files '*.[ch]pp' clang-format-19 -i
  "$tools/bin/ruff" check --select I --fix
  "$tools/bin/ruff" format
  exit
fi

status=0
on_files '*.[ch]pp' clang-format-19 --dry-run --Werror || status=1
"$tools/bin/ruff" format --check || status=1
"$tools/bin/ruff" check || status=1
"$tools/bin/mypy" --exclude '^(build|tests)/' . || status=1
scripts/check_layers.py || status=1
scripts/tidy.py || status=1
exit $status
