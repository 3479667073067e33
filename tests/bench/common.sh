# shellcheck shell=bash
# Assertions for the tests in this folder.
set -euo pipefail
scripts=$(readlink -f "$(dirname "$0")/../../scripts")
work=$(mktemp -d)
export scripts
trap 'rm -rf "$work"' EXIT

fail() { echo "FAILED: $*" >&2; exit 1; }

same() { [[ $1 == "$2" ]] || fail "got '$1', not '$2'"; }

# expect STATUS PATTERN COMMAND...: the command ends with STATUS and prints PATTERN on either stream.
expect() {
    local status=0
    "${@:3}" >"$work/printed" 2>&1 </dev/null || status=$?
    ((status != 77)) || { cat "$work/printed"; exit 77; }
    [[ $status == "$1" ]] || fail "${*:3}: status $status, not $1: $(cat "$work/printed")"
    also "$2"
}

# also PATTERN: the latest command printed this too.
also() { grep -qE -- "$1" "$work/printed" || fail "no '$1' in: $(cat "$work/printed")"; }

# all_ok COUNT COMMAND...: the benchmark prints COUNT cells, and every one passed its check.
all_ok() {
    "${@:2}" -f json >"$work/cells" || fail "${*:2}"
    same "$(jq -c '[length, (map(.check) | unique)]' "$work/cells")" "[$1,[\"ok\"]]"
}
