#!/usr/bin/env bash
# info.sh HIERCOLL_INFO
# shellcheck source=tests/tools/common.sh
. "$(dirname "$0")/common.sh"
info=$1 root=$(dirname "$0")/../..

run 0 "$info"
for fact in 'instruction set +[a-z]' 'shm +available' 'ucx +(un)?available: .' \
    'tcp +(un)?available: .' 'verbs +(un)?available: .' 'HIERCOLL_SHM +yes +\(default\)' 'allreduce .* shared_direct'; do
    shows "$fact"
done

HIERCOLL_CONFIG=$root/tests/settings/version-1.ini HIERCOLL_FAN=' 4' run 0 "$info" -s rules,settings
shows 'HIERCOLL_FAN +4 +\(environment\)'
shows 'HIERCOLL_CHUNK +16KiB +\(file\)'
shows 'ranks=8 nodes=1 +allreduce:0-4KiB=shared_direct'
HIERCOLL_SEGMNT=1 run 0 "$info" -s layout
shows 'did you mean HIERCOLL_SEGMENT'
HIERCOLL_SEGMENT=big run 1 "$info"
shows 'HIERCOLL_SEGMENT is "big"'

export HWLOC_SYNTHETIC='pack:2 l3:2 core:8 pu:1'
run 0 "$info" -s layout -l '2 x 32'
shows 'level 0 +groups of 8 ranks'
shows 'level 3 +2 nodes'
run 0 "$info" -s layout -l 1+33+2 --cyclic --fabric RDMA
shows 'ranks +36$'
shows 'crowded +yes'
HIERCOLL_SHM=0 run 0 "$info" -s layout -l 5
shows 'nodes +5$'

HIERCOLL_MULTICAST=1 run 0 "$info" -c bcast -m 1k -l 16x1 --fabric rdma
shows 'Chosen: multicast'
HIERCOLL_ALGORITHMS=allreduce:1M-=ring run 0 "$info" -c allreduce -m 1M -l 4x2
shows '^\* ring .*asked for by allreduce:1MiB-=ring in HIERCOLL_ALGORITHMS'
shows "shared_direct .* can't: the ranks do not all share memory"
HIERCOLL_ALGORITHMS=allreduce=ring run 0 "$info" -c allreduce -m 1M -l 4x2 --noncommutative
shows "^  ring .* can't: the op is not commutative"
shows 'Chosen: .*, by the cost model'
run 0 "$info" -c all -m 12 -l 3x3
[[ $(grep -c '^\* ' "$scratch/output") == 17 ]] || fail "not one choice per collective"
unset HWLOC_SYNTHETIC

for bad in '-l 0' '-l 4x' '-l 2048x1024' '-c alreduce' '-m 8' '-c bcast -m 1Q' '-j -l 2' -x extra; do
    read -ra words <<<"$bad"
    run 2 "$info" "${words[@]}"
    shows '^hiercoll: .*--help$'
done
run 1 "$info" -c reduce -m 12 --unit 8
shows 'not whole elements'

diff <("$info" --show reference) <(sed -n '/^| Setting /,/^$/{/^|/p}' "$root/docs/settings.md") ||
    fail "the table in docs/settings.md is stale: replace it with hiercoll-info --show reference"
