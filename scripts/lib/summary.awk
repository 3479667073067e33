# Reads medians.awk's output. For each layout and distance, prints every cell and then the means.
# A ratio is the other's time over hiercoll's, so more is better. With full=1, all peers get a column.
BEGIN { FS = ","; WORST = 8; FLOOR = 0.95 }

{
    group = $1 FS $2
    series = $3 ($4 == "blocking" ? "" : " " $4) $5
    cell = series size_text($6)
    if (!(group in cell_count)) groups[++group_count] = group
    if (!((group, cell) in series_of)) cells[group, ++cell_count[group]] = cell
    series_of[group, cell] = series
    size_of[cell] = $6 ? "all of" size_text($6) : series
    if ($4 == "nonblocking") blocking_twin[cell] = $3 $5 size_text($6)
    if (length(cell) > cell_width) cell_width = length(cell)
    time[group, cell, $7] = $9
    ran[$1, cell, $7] = 1
    if (!($7 in host)) {
        if ($7 ~ /^(hiercoll|bare)-/) ours[++our_count] = $7
        else peers[++peer_count] = $7
    }
    if ($7 ~ /^bare-sessions-/) any_in_sessions = 1
    host[$7] = $8
}

END {
    if (!group_count) {
        print "compare: there are no timings to summarise" >"/dev/stderr"
        exit 1
    }
    for (g = 1; g <= group_count; g++) {
        group = groups[g]
        split(group, part, FS)
        printf "%s== %s ranks%s ==\n\n", (g > 1 ? "\n" : ""), part[1], (part[2] == "unknown" ? "" : ", cores " part[2])
        find_fastest(part[1])
        print_cells()
        if (our_count && peer_count) print_means()
        for (o = 1; o <= our_count; o++) print_laggards(ours[o])
    }
}

function size_text(bytes) {
    if (bytes == 0) return ""
    if (bytes % 1048576 == 0) return " " bytes / 1048576 "M"
    return " " (bytes % 1024 ? bytes : bytes / 1024 "K")
}

function timed(cell, name) { return (group, cell, name) in time }
function time_text(cell, name,    t) {
    if (!timed(cell, name)) return "-"
    t = time[group, cell, name]
    return sprintf(t < 10 ? "%.3f" : t < 1000 ? "%.1f" : "%.0f", t)
}
function ratio(cell, name, other) {
    return timed(cell, name) && timed(cell, other) ? time[group, cell, other] / time[group, cell, name] : 0
}
function short(name) { sub(/^hiercoll-/, "", name); return name }
function label(text) { printf "%-" (cell_width < 30 ? 30 : cell_width) "s", text }

# A cell is partial if some peer ran it only at another distance: a faster one may be missing.
function find_fastest(layout,    c, p, cell) {
    any_partial = 0
    for (c = 1; c <= cell_count[group]; c++) {
        cell = cells[group, c]
        fastest[cell] = partial[cell] = ""
        for (p = 1; p <= peer_count; p++)
            if (!timed(cell, peers[p])) {
                if ((layout, cell, peers[p]) in ran) any_partial = partial[cell] = "*"
            } else if (fastest[cell] == "" || ratio(cell, peers[p], fastest[cell]) > 1) {
                fastest[cell] = peers[p]
            }
    }
}

function shown(p) { return full || !our_count || peers[p] == "ompi4" || peers[p] == "mpich4" }

function print_cells(    c, i, cell, r) {
    label("us (ratio to the fastest peer)")
    for (i = 1; i <= peer_count; i++) if (shown(i)) printf " %9s", peers[i]
    if (peer_count) printf " %9s %-10s", "fastest", "peer"
    for (i = 1; i <= our_count; i++) printf " %16s", short(ours[i])
    print ""
    for (c = 1; c <= cell_count[group]; c++) {
        label(cell = cells[group, c])
        for (i = 1; i <= peer_count; i++) if (shown(i)) printf " %9s", time_text(cell, peers[i])
        if (peer_count) printf " %9s %-10s", time_text(cell, fastest[cell]), fastest[cell] partial[cell]
        for (i = 1; i <= our_count; i++) {
            r = ratio(cell, ours[i], fastest[cell])
            printf " %16s", time_text(cell, ours[i]) (r ? sprintf(" (%.2f)", r) : "")
        }
        print ""
    }
    if (any_partial) print "* Some peers were timed only at another distance. More rounds will fill them in."
}

# `other` is a peer, "complete" for the fastest where none is missing, or "" for the fastest.
function print_mean(title, other, series,    o, c, cell, r, sum, n) {
    label(title)
    for (o = 1; o <= our_count; o++) {
        sum = n = 0
        for (c = 1; c <= cell_count[group]; c++) {
            cell = cells[group, c]
            if (series != "" && series_of[group, cell] != series && size_of[cell] != series) continue
            if (other == "complete" && partial[cell]) continue
            r = ratio(cell, ours[o], other in host ? other : fastest[cell])
            if (r) { sum += log(r); n++ }
        }
        printf " %16s", n ? sprintf("%.2f (%d)", exp(sum / n), n) : "-"
    }
    print ""
}

function print_means(    i, series, seen) {
    print ""
    label("geometric mean (cells) against")
    for (i = 1; i <= our_count; i++) printf " %16s", short(ours[i])
    print ""
    for (i = 1; i <= peer_count; i++) print_mean(peers[i], peers[i], "")
    print_mean("the fastest peer", "complete", "")
    if (any_partial) print_mean("the fastest peer, with *", "", "")
    for (i = 1; i <= cell_count[group]; i++) {
        series = series_of[group, cells[group, i]]
        if (!seen[series]++) print_mean("  " series, "", series)
    }
    for (i = 1; i <= cell_count[group]; i++) {
        series = size_of[cells[group, i]]
        if (!seen[series]++) print_mean("  " series, "", series)
    }
}

# Prints the WORST cells of `score`, lowest first, and empties it.
function print_lowest(title, score, format, scale,    shown_count, cell, lowest) {
    for (shown_count = 0; ; shown_count++) {
        lowest = ""
        for (cell in score) if (lowest == "" || score[cell] < score[lowest]) lowest = cell
        if (lowest == "") break
        if (shown_count < WORST)
            printf "%s%s " format, (shown_count ? "; " : "  " title ": "), lowest, scale * score[lowest]
        delete score[lowest]
    }
    if (shown_count) print ""
}

# The time of `name` over that of the best bare loop whose ranks are started as its own are, or 0.
function over_bare(cell, name,    in_sessions, o, r, most) {
    in_sessions = any_in_sessions && host[name] !~ /^ompi/
    for (o = 1; o <= our_count; o++)
        if (ours[o] ~ /^bare-/ && (ours[o] ~ /^bare-sessions-/) == in_sessions &&
            (r = ratio(cell, ours[o], name)) > most)
            most = r
    return most
}

function print_bare_gaps(name, by_fastest,    c, cell, r, series, order, count, cells_in, lag, gap) {
    for (c = 1; c <= cell_count[group]; c++) {
        cell = cells[group, c]
        if (!(cell in by_fastest) || by_fastest[cell] >= FLOOR || !(r = over_bare(cell, name))) continue
        series = series_of[group, cell]
        if (!cells_in[series]++) order[++count] = series
        lag[series] += log(by_fastest[cell])
        gap[series] += log(r)
    }
    for (c = 1; c <= count; c++) {
        series = order[c]
        printf "  %s: %d below, at %.2f, in %.2f of a bare loop's time\n", series, cells_in[series], \
            exp(lag[series] / cells_in[series]), exp(gap[series] / cells_in[series])
    }
}

function print_laggards(name,    c, cell, r, compared, below, slower, by_fastest, by_host, by_twin) {
    for (c = 1; c <= cell_count[group]; c++) {
        cell = cells[group, c]
        if ((r = ratio(cell, name, fastest[cell]))) { by_fastest[cell] = r; compared++; below += r < FLOOR }
        if ((r = ratio(cell, name, host[name])) && r < 1) { by_host[cell] = r; slower++ }
        # Above a few microseconds, noise hides a difference of 100 ns.
        if (cell in blocking_twin && timed(cell, name) && timed(blocking_twin[cell], name) &&
            time[group, blocking_twin[cell], name] < 2)
            by_twin[cell] = time[group, blocking_twin[cell], name] - time[group, cell, name]
    }
    printf "\n%s: %d of %d cells below %.2f of the fastest peer, %d slower than %s\n", \
        name, below, compared, FLOOR, slower, host[name]
    if (name !~ /^bare-/) print_bare_gaps(name, by_fastest)
    print_lowest("worst against the fastest peer", by_fastest, "%.2f", 1)
    print_lowest("slower than " host[name], by_host, "%.2f", 1)
    print_lowest("nonblocking over blocking, in cells under 2 us", by_twin, "%+.0f ns", -1000)
}
