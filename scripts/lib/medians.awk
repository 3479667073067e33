# Reads scripts/compare's results, and prints each contender's median at each distance, in CSV:
#   layout,distance,collective,mode,variant,bytes,contender,host,microseconds
# Cells keep the order in which they first appear.
BEGIN { FS = OFS = "," }

{ sub(/\r$/, "") }
/contender,host,layout,/ {
    for (i = 2; i <= NF; i++) column[$i] = i
    columns = NF
    next
}
!columns || NF != columns { next }

$column["check"] == "wrong" && !reported[$1, $column["mode"], $column["collective"]]++ {
    print "compare: wrong result from " $1 " in " $column["mode"] " " $column["collective"] \
        "; such cells are left out" >"/dev/stderr"
}

{
    cell = $column["collective"] FS $column["mode"] FS variant() FS $column["bytes"]
    if (!(cell in key_count)) { cells[++cell_count] = cell; key_count[cell] = 0 }
}

$column["check"] == "ok" && $column["max_us"] > 0 {
    key = $column["layout"] FS $column["distance"] FS cell FS $1 FS $column["host"]
    if (!(key in count)) keys[cell, ++key_count[cell]] = key
    insert(key, $column["max_us"] + 0)
}

END {
    for (c = 1; c <= cell_count; c++)
        for (k = 1; k <= key_count[cells[c]]; k++) {
            n = count[key = keys[cells[c], k]]
            print key, (sample[key, int((n + 1) / 2)] + sample[key, int(n / 2) + 1]) / 2
        }
}

# What sets the cell apart from a sum of contiguous doubles.
function variant(    text) {
    if ($column["type"] != "" && $column["type"] != "double") text = text " " $column["type"]
    if ($column["op"] != "" && $column["op"] != "sum") text = text " " $column["op"]
    if ($column["in_place"] == 1) text = text " in-place"
    if ($column["stride"] > 1) text = text " stride-" $column["stride"]
    if ($column["alloc"] == 1) text = text " alloc"
    if ($column["untimed_write"] == 1) text = text " untimed-write"
    return text
}

function insert(key, value,    i) {
    for (i = ++count[key]; i > 1 && sample[key, i - 1] > value; i--) sample[key, i] = sample[key, i - 1]
    sample[key, i] = value
}
