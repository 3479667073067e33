#!/usr/bin/env bash
# The benchmark reads options as people type them, and refuses bad ones by name.
# shellcheck source=tests/bench/common.sh
source "$(dirname "$0")/common.sh"
bench=$1

cells() { "$bench" --list -f json "${@:2}" | jq -r "map($1) | join(\" \")"; }
refused() { expect 2 "^hiercoll: bench: .*$1" "$bench" "${@:2}"; }

expect 0 'Usage: hiercoll-bench' "$bench" --help
expect 0 '^hiercoll-bench [0-9]' "$bench" --version
while read -r option; do
    grep -qF -- "${option//-/\\-}" "$scripts/../docs/man/hiercoll-bench.1" || fail "no $option in the man page"
done < <("$bench" --help | grep -oE -- '--[a-z-]+')

same "$(cells .bytes -c bcast -m 8:100:4)" '8 32 104'
same "$(cells .bytes -c bcast -m ' 1k, 64 KiB,1.5M ,2MB,')" '1024 65536 1572864 2097152'
same "$(cells .bytes -c bcast -m 1:4 -T int16)" '2 4'
same "$(cells .collective -c 'Reduce-Scatter, BCAST' -c barrier -m 8)" 'barrier bcast reduce_scatter'
same "$(cells .mode -c scan -m 8 -M all)" 'blocking nonblocking persistent dup'
same "$(cells '.type + ":" + .op' -c reduce -m 8 -T int8,float -o max,band)" 'int8:max int8:band float:max'
same "$(cells .collective -c bcast,allreduce -m 8 --stride 2)" bcast

odd=$(cells .count -c bcast -m 1k:1m:4 --odd 5)
same "$(cells .count -c bcast -m 1k:1m:4 --odd 5)" "$odd"
same "$(cells '.count % 2' -c bcast -m 1k:1m:4 --odd 5)" '1 1 1 1 1 1'
[[ $(cells .count -c bcast -m 1k:1m:4 --odd 6) != "$odd" ]] || fail "the seed changes nothing"

refused "'alreduce' is not one of .*allreduce" -c alreduce
refused "'' is not one of" -c ''
for size in 0 -8 1x 1.5 65G 1e99 nan 8:; do refused 'is not a size' -m "$size"; done
refused 'ends before it begins' -m 1m:1k
refused 'from 2 to' -m 8:64:1
refused 'more than 1024 sizes' -m "$(seq -s, 1100)"
for ranks in 0 -1 two 2.5 1025; do refused '--ranks: .* from 1 to 1024' -n "$ranks"; done
refused 'is not a time' -t soon
refused "'xml' is not one of table, csv, json" -f xml
refused "unknown option '--fast'" --fast
refused "unknown option '-q'" -qz
refused '--sizes needs a value' --sizes
refused "unexpected 'bcast'" bcast
refused 'none of these ops' -c allreduce -o band
refused 'no reduction of a vector type' -c allreduce --stride 2
refused '--overlap needs' --overlap -M blocking
refused 'need --compare' --rounds 2
expect 1 'no memory for two buffers' "$bench" -n 4 -c alltoall -m 64G --stride 1024
