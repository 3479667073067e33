#!/usr/bin/env bash
# examples.sh local|pmix|cluster BUILD [FAULTY_BENCH]: the examples, started in each way.
# shellcheck source=tests/bench/common.sh
source "$(dirname "$0")/common.sh"
examples=$2/examples
solved='ranks, [0-9]{2,3} iterations, error'

case $1 in
local)
    expect 0 '^1 \+ \.\.\. \+ [0-9]+ = [0-9]+$' "$examples/allreduce"
    expect 0 '^rank 3: team sum 4, xor 2.5$' "$examples/embedding"
    expect 0 "^1 $solved" "$examples/conjugate_gradient" 1
    expect 0 "^5 $solved" "$examples/conjugate_gradient" 5
    ldd "$examples/conjugate_gradient" >"$work/libraries"
    grep -q libhiercoll "$work/libraries" || fail "the example does not use the shared library"
    if grep -E 'lib(mpi|pmix)' "$work/libraries"; then fail "the example links an MPI or PMIx"; fi
    ;;
pmix)
    for peer in ompi4 ompi5; do
        [[ $peer == ompi4 ]] || "$scripts/peer" has $peer || continue
        expect 0 '^1 \+ \.\.\. \+ 3 = 6$' "$scripts/peer" run $peer 3 "$examples/allreduce"
    done
    all_ok 2 "$scripts/peer" run ompi4 2 "$2/tools/hiercoll-bench" -c scan -m 8,1k -i 2
    expect 1 'a call failed' "$scripts/peer" run ompi4 2 HC_FAULT=error "$3" -c bcast -m 8
    ! "$scripts/peer" has mpich4 ||
        expect 1 'offers no PMIx' "$scripts/peer" run mpich4 2 "$examples/allreduce"
    ;;
cluster)
    [[ $(find "$2/transports" -name '*ucx*.so') ]] || { echo "skipped: built without UCX"; exit 77; }
    expect 0 "^5 $solved" "$scripts/fake-cluster" with 3 "$scripts/peer" cluster ompi4 2,1,2 \
        HIERCOLL_REPORT="$work/report.json" "$examples/conjugate_gradient"
    same "$(jq .nodes "$work/report.json")" 3
    ;;
esac
