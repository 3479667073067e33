#!/usr/bin/env bash
# tune.sh HIERCOLL_TUNE HIERCOLL_INFO [PEER]: on local ranks, or under that MPI's launcher.
# shellcheck source=tests/tools/common.sh
. "$(dirname "$0")/common.sh"
tune=$1 info=$2 file="$scratch/a b.ini" peer=$(dirname "$0")/../../scripts/peer

if [[ -n ${3:-} ]]; then
    run 0 "$peer" run "$3" 2 HIERCOLL_SHM=0 \
        "$tune" -c barrier,allreduce -m 8,4k -t 0.5 -o "$file"
    shows 'ranks=2 nodes=2 over host'
    HIERCOLL_CONFIG=$file run 0 "$info" -s settings
    shows 'HIERCOLL_SHM +no +\(file\)'
    # A launcher of another MPI leaves each process alone in its world.
    [[ $3 == ompi4 ]] || exit 0
    run 1 "$peer" run "$3" 1 PMI_SIZE=2 "$tune" -o "$file"
    shows "can't join this launcher's 2 ranks"
    exit
fi

HIERCOLL_SEGMENT=8k HIERCOLL_HOST_BUFFERS=1 HIERCOLL_REPORT=$scratch/report.json \
    run 0 "$tune" -n 2 -c allreduce -m 64,7,8 -t 3 -o "$file"
shows 'wrote [0-2] rules? to .*a b.ini, for ranks=2 nodes=1 over shm'
jq -e '.collectives.allreduce.algorithms | has("shared_direct") and has("shared_slices")' \
    "$scratch/report.json" >/dev/null || fail "a candidate never ran"
grep -qx '\[rules ranks=2 nodes=1\]' "$file" || fail "the layout is not recorded"
cat "$file" "$file" >"$scratch/joined.ini"
HIERCOLL_CONFIG=$scratch/joined.ini run 0 "$info" -s settings
shows 'HIERCOLL_SEGMENT +8KiB +\(file\)'
shows 'HIERCOLL_HOST_BUFFERS +no'
lacks '^hiercoll:'

run 0 "$tune" -n 2 -c all -t 1us -o -
shows 'for lack of time'
run 0 "$tune" -n 1 -m 8 -t 0.2 -o -
run 1 "$tune" -n 2 -t 3600 -o "$scratch/missing/file"
shows 'cannot write .*missing/file: No such file'
run 1 "$tune" -n 2 -t 3600 -o "$scratch"
shows 'Is a directory'
for bad in '-t 0' '-t soon' '-c gatherv' '-n 0' '--mpi lam' '--mpi mpich -n 2' -o; do
    read -ra words <<<"$bad"
    run 2 "$tune" "${words[@]}"
    shows '^hiercoll: .*--help$'
done
