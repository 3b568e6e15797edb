#!/bin/bash
# `lint.sh check` runs every static check and reports all that fail; `lint.sh format` rewrites the sources.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install_packages.sh scripts/packages/lint.txt
tools=${XDG_CACHE_HOME:-$HOME/.cache}/kernway-dev/python
scripts/make_venv.sh /usr/bin/python3 scripts/packages/lint-python.txt "$tools"

# Runs the command after the pattern on the matching files, new ones included.
on_files() {
  git ls-files -z --cached --others --exclude-standard -- "$1" |
    while IFS= read -r -d '' file; do [[ ! -e $file ]] || printf '%s\0' "$file"; done |
    xargs -0 "${@:2}"
}

# Debian's fmt 9 forgives what Homebrew's does not.
check_fmt_includes() {
  local wrong
  wrong=$(
    on_files '*.[ch]pp' grep -l '<fmt/core.h>' || true
    on_files '*.[ch]pp' grep -lZ 'fmt::join' | xargs -0r grep -L '<fmt/ranges.h>' || true
  )
  [[ -n $wrong ]] || return 0
  printf 'Include <fmt/format.h>, not <fmt/core.h>, and <fmt/ranges.h> for fmt::join, in:\n%s\n' "$wrong" >&2
  return 1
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
"$tools/bin/mypy" --python-executable "$tools/../test-python/bin/python3" --exclude '^(build|tests)/' . || status=1
scripts/check_layers.py || status=1
check_fmt_includes || status=1
scripts/check_workflows.sh || status=1
scripts/tidy.py || status=1
exit $status
