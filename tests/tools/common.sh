# shellcheck shell=bash
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset "${!HIERCOLL_@}"

fail() { echo "FAILED: $*" >&2; exit 1; }

# run STATUS COMMAND...: keeps its standard output and error for `shows` and `lacks`.
run() {
    local status=0
    "${@:2}" >"$scratch/output" 2>&1 || status=$?
    [[ $status != 77 ]] || { cat "$scratch/output"; exit 77; }
    [[ $status == "$1" ]] || fail "${*:2} exited $status, not $1:"$'\n'"$(cat "$scratch/output")"
}
shows() { grep -Eq -- "$1" "$scratch/output" || fail "no /$1/ in:"$'\n'"$(cat "$scratch/output")"; }
lacks() { ! grep -E -- "$1" "$scratch/output" || fail "unwanted /$1/"; }
