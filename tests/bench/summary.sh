#!/usr/bin/env bash
# scripts/compare's arithmetic and scripts/plot, on made-up timings with known answers.
# shellcheck source=tests/bench/common.sh
source "$(dirname "$0")/common.sh"

row() { # CONTENDER BYTES DISTANCE MICROSECONDS...
    local time
    for time in "${@:4}"; do echo "$1,ompi4,2,bcast,${mode:-blocking},double,,0,1,$2,$time,$3,${check:-ok},0,0"; done
}

{
    echo contender,host,layout,collective,mode,type,op,in_place,stride,bytes,max_us,distance,check,alloc,untimed_write
    row ompi4 8 near 100 4 3
    row impi 8 near 1 3
    row hiercoll-api 8 near 1
    row ompi4 1024 near 16
    row impi 1024 near 0.5
    row hiercoll-api 1024 near 1
    row ompi4 8 far 30
    row hiercoll-api 8 far 40
    row hiercoll-api 8 moved ''
    mode=nonblocking row hiercoll-api 8 near 1.07
    check=wrong row impi 8 near 0.001
} >"$work/results.csv"

expect 0 '^bcast 8 +4.000 +2.000 impi +1.000 \(2.00\)$' "$scripts/compare" --summary "$work/results.csv"
also '^ompi4 +8.00 \(2\)$'
also '^the fastest peer +1.00 \(2\)$'
also '1 of 2 cells below 0.95'
also 'worst against the fastest peer: bcast 1K 0.50; bcast 8 2.00$'
also 'bcast nonblocking 8 \+70 ns'
also '^bcast 8 +30.0 +30.0 ompi4\* +40.0 \(0.75\)$'
also '^the fastest peer +-$'
also 'slower than ompi4: bcast 8 0.75$'
also 'wrong result from impi'

{
    head -n 1 "$work/results.csv"
    row ompi4 8 near 3
    row hiercoll-api 8 near 4
    row hiercoll-mpich-shim 8 near 6 | sed s/ompi4/mpich4/
    row bare-crowd-cached 8 near 2
    row bare-crowd-direct 8 near 8
    row bare-sessions-cached 8 near 5
} >"$work/bare.csv"
expect 0 'bcast: 1 below, at 0.75, in 2.00 of a bare loop' "$scripts/compare" --summary "$work/bare.csv"
also 'bcast: 1 below, at 0.50, in 1.20 of a bare loop'

# As a spreadsheet on Windows would save it.
{ printf '\357\273\277'; sed 's/$/\r/' "$work/results.csv"; } >"$work/saved.csv"
same "$("$scripts/compare" --summary "$work/saved.csv" 2>&1)" "$("$scripts/compare" --summary "$work/results.csv" 2>&1)"
expect 1 'no timings' "$scripts/compare" --summary /dev/null

if command -v gnuplot >/dev/null; then
    expect 0 '^speedup-2-ranks-near-blocking.png$' "$scripts/plot" "$work/results.csv" "$work/my plots"
    for picture in "$work/my plots"/{latency,speedup}-2-ranks-near-blocking.png; do
        same "$(head -c 4 "$picture" | tail -c 3)" PNG
    done
else
    expect 2 'gnuplot is not installed' "$scripts/plot" "$work/results.csv"
fi
