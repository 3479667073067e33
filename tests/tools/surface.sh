#!/usr/bin/env bash
# surface.sh VERSION SHARED_LIBRARY STATIC_LIBRARY TOOL...: what other programs and people see.
# shellcheck source=tests/tools/common.sh
. "$(dirname "$0")/common.sh"
version=$1 shared=$2 static=$3 root=$(dirname "$0")/../..
header=$root/api/hiercoll.h

declared=$(tr '\n' ' ' <"$header" | grep -oP 'HIERCOLL_API [\w *]*?\Khiercoll_\w+(?=\()' | sort)
[[ $declared == *hiercoll_allreduce* ]] || fail "can't read the header"
symbols() { nm --defined-only "$@" | awk 'NF == 3 && $2 != "A" { print $3 }' | sort; }
diff <(echo "$declared") <(symbols -g "$static") || fail "the static library exports other symbols"
diff <(echo "$declared") <(symbols -D "$shared" | sed -n 's/@@HIERCOLL_[0-9.]*$//p; t; s/$/ unversioned/p' | sort) ||
    fail "the shared library exports other symbols"

run 0 readelf -d "$shared"
shows "SONAME.*\[libhiercoll\.so\.${version%%.*}\]"
# Each of these could clash with a copy that the application or its MPI brings.
lacks 'NEEDED.*lib(inih|jansson|ucp|ucs|ibverbs|rdmacm|pmix|mpi)'

strict=(-Wall -Wextra -Wpedantic -Werror -fsyntax-only)
for standard in c99 c11 c23; do run 0 cc -std=$standard "${strict[@]}" -x c "$header"; done
for standard in c++11 c++23; do run 0 c++ -std=$standard "${strict[@]}" -x c++ "$header"; done

for tool in "${@:4}"; do
    name=$(basename "$tool")
    run 0 "$tool" --version
    shows "^$name $version\$"
    run 0 "$tool" --help
    shows "^[Uu]sage: .*$name"
    sed 's/\\-/-/g' "$root/docs/man/$name.1" >"$scratch/page"
    while read -r option; do
        grep -q -- "$option" "$scratch/page" || fail "the man page of $name lacks $option"
    done < <(grep -oP '^ +(-\w, )?\K--[a-z-]+' "$scratch/output")
done
