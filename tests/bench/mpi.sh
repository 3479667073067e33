#!/usr/bin/env bash
# The benchmark's MPI build, --compare, and scripts/compare on real libraries.
# shellcheck source=tests/bench/common.sh
source "$(dirname "$0")/common.sh"
build=$1 tools=$1/tools

on_open_mpi=("$scripts/peer" run ompi4 3 "$tools/hiercoll-bench-openmpi" -c all -m '8,20k' --odd 1 -i 3)
all_ok 132 "${on_open_mpi[@]}" -M all --in-place
all_ok 21 "${on_open_mpi[@]}" --stride 2 --alloc
on_mpich=("$scripts/peer" run mpich4 2 "$tools/hiercoll-bench-mpich")
all_ok 96 "${on_mpich[@]}" -c allreduce -m 1k -i 1 -T all -o all -M persistent
expect 2 'mpirun starts the ranks' "${on_mpich[@]}" -n 2

# One rank has no distance, so every cell has a pair to compare.
compare=("$tools/hiercoll-bench" --compare mpich -c 'barrier,bcast' -m 8 -i 50 --rounds 1)
expect 0 'mpich is [0-9.]+x as fast: the geometric mean of 2 of 2 cells' "${compare[@]}" -n 1
HIERCOLL_REPORT=$work/report.json "${compare[@]}" --compare openmpi -n 3 -f json >"$work/cells"
jq -e 'length == 2 and all(.ranks == 3 and (.speedup == null or .speedup > 0))' "$work/cells"
jq -e '.collectives.bcast.taken >= 50' "$work/report.json"
expect 1 'the MPI job failed without hiercoll' "${compare[@]}" --launcher false
expect 1 'give plain words' "${compare[@]}" --launcher "\$(touch $work/ran)"
[[ ! -e $work/ran ]] || fail "--launcher ran a command substitution"

# Stand-ins for two peers: one hangs and one fails.
mkdir -p "$work"/peers/{mpich5,mvapich}/bin
printf '#!/bin/sh\nexec sleep 100\n' >"$work/peers/mpich5/bin/mpiexec.hydra"
printf '#!/bin/sh\nexit 3\n' >"$work/peers/mvapich/bin/mpiexec.hydra"
chmod +x "$work"/peers/*/bin/*
script=(env PEERS_DIR="$work/peers" "$scripts/compare" --build "$build" --results "$work/results.csv"
    --collectives bcast --sizes 8 --ranks 1)
expect 0 '^mpich4( +[0-9.]+ \(1\)){4}$' "${script[@]}" --rounds 1 --contenders mpich4,hiercoll,impi -- -i 50
also 'impi is skipped'
expect 0 'mpich5 on 1 ranks printed nothing for 1 s' "${script[@]}" --stall 1 --contenders mpich5
expect 0 'mvapich on 1 ranks failed' "${script[@]}" --contenders mvapich,hiercoll-api -- -i 50
same "$(wc -l <"$work/results.csv")" $((1 + 5 + 3))
expect 2 "unknown contender 'lam'" "${script[@]}" --contenders lam
expect 2 "'bcst' is not one of" "${script[@]}" --collectives bcst
