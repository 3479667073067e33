# Reads medians.awk's output for one layout, such as "1,3,2:turn", on 1 Gbit links. Prints each time
# in milliseconds, and hiercoll's as a multiple of the wire's and as a speed-up over HAN.
BEGIN {
    FS = ","
    # TCP carries 1448 bytes in each frame of 1514.
    MS_PER_BYTE = 8e-6 * 1514 / 1448
    nodes = split(layout, ranks_on, ",")
    for (i = 1; i <= nodes; i++) {
        ranks += ranks_on[i]
        if (i == 1 || ranks_on[i] + 0 < fewest) fewest = ranks_on[i] + 0
    }
    # The least that the busiest link must carry, in blocks.
    blocks["bcast"] = blocks["reduce"] = 1
    blocks["allreduce"] = 2 * (nodes - 1) / nodes
    blocks["allgather"] = ranks - fewest
}

{
    cell = $3 " " $6
    if (!(cell in wire)) cells[++cell_count] = cell
    if (!($7 in seen)) names[++name_count] = $7
    seen[$7] = 1
    wire[cell] = blocks[$3] * $6 * MS_PER_BYTE
    time[cell, $7] = $9 / 1000
}

END {
    printf "== %s, ms (of the wire's time) ==\n%-20s %7s", layout, "", "wire"
    for (n = 1; n <= name_count; n++) printf " %14s", names[n]
    for (c = 1; c <= cell_count; c++) {
        cell = cells[c]
        printf "\n%-20s %7s", cell, wire[cell] ? sprintf("%.1f", wire[cell]) : "-"
        for (n = 1; n <= name_count; n++) printf " %14s", entry(cell, names[n])
    }
    printf "\n%-28s", "mean speed-up over HAN"
    for (n = 1; n <= name_count; n++) printf " %14s", speed_up(names[n])
    print ""
}

function entry(cell, name,    t) {
    if (!((cell, name) in time)) return "-"
    t = time[cell, name]
    return sprintf("%.1f", t) (wire[cell] ? sprintf(" (%.2f)", t / wire[cell]) : "")
}

function speed_up(name,    c, sum, count) {
    for (c = 1; c <= cell_count; c++)
        if ((cells[c], name) in time && (cells[c], "ompi4-han") in time) {
            sum += log(time[cells[c], "ompi4-han"] / time[cells[c], name])
            count++
        }
    return count ? sprintf("%.2f", exp(sum / count)) : "-"
}
