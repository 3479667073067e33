#!/usr/bin/env bash
# The benchmark runs every kind of cell on the C API, prints each format, and notices wrong results.
# shellcheck source=tests/bench/common.sh
source "$(dirname "$0")/common.sh"
bench=$1 faulty=$2

every=(-n 3 -c all -m '8,20k' --odd 1 -i 3)
all_ok 132 "$bench" "${every[@]}" -M all
all_ok 33 "$bench" "${every[@]}" --in-place --alloc --untimed-write
all_ok 41 "$bench" "${every[@]}" --stride 3 -T int8,double_complex
all_ok 96 "$bench" -n 3 -c scan -m 1k -i 1 -T all -o all
all_ok 33 "$bench" "${every[@]}" -n 1

# A cell whose cores kept moving has no times.
all_ok 2 "$bench" -n 2 -c allreduce -m 64 -M blocking,persistent -t 1ms -z --overlap
jq -e 'map(select(.distance != "moved")) | all(
    .ranks == 2 and .bytes == 64 and .iterations >= 2 and .p99_us > 0 and
    0 < .min_us and .min_us <= .avg_us and .avg_us <= .max_us and
    (.overlap_percent == null) == (.mode == "blocking") and
    (.distance == "unknown") == (.trip_ns == null))' "$work/cells" >/dev/null || fail "$(cat "$work/cells")"

small=(-n 1 -c bcast -m 64 -i 5)
expect 0 '^bcast,blocking,double,,0,1,1,64,([0-9.]+,){3},,5,,unknown,ok,0,0$' "$bench" "${small[@]}" -f csv
also '^collective,mode,type,op,in_place,stride,ranks,bytes,max_us,.*,trip_ns,distance,check,alloc,untimed_write$'
expect 0 '^# bcast, blocking, double, 1 rank$' "$bench" "${small[@]}"
also '^ +64( +[0-9.]+){3} +5 +unknown +ok$'
if "$bench" "${small[@]}" >/dev/full 2>&1; then fail "a full disk went unnoticed"; fi

for collective in bcast allreduce alltoall; do
    spoilt=("$faulty" -n 2 -c "$collective" -m 64k -i 4)
    expect 0 ' ok$' env HC_FAULT=none "${spoilt[@]}"
    expect 1 "wrong result: blocking $collective .* element 8191 on rank 1" env HC_FAULT=last "${spoilt[@]}"
    expect 1 'element 4096 on rank 1' env HC_FAULT=misplaced "${spoilt[@]}"
    expect 1 ' wrong$' env HC_FAULT=stale "${spoilt[@]}"
done
expect 0 ' unsupported$' env HC_FAULT=decline "${spoilt[@]}"
