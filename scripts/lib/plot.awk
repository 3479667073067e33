# Reads medians.awk's output, and prints gnuplot commands.
BEGIN {
    FS = ","
    split("#d55e00 #e69f00 #0072b2 #009e73 #cc79a7 #56b4e9", colours, " ")
}

# The fields end up in gnuplot's strings and in file names.
{ gsub(/[^-A-Za-z0-9_+., ]/, "_") }

$6 > 0 {
    picture = $1 "-ranks" ($2 == "unknown" ? "" : "-" $2) "-" $4
    if (!(picture in title)) pictures[++picture_count] = picture
    title[picture] = $1 " ranks, " ($2 == "unknown" ? "" : "cores " $2 ", ") $4
    panel = picture SUBSEP $3 $5
    if (!((panel, $6) in has_size)) {
        has_size[panel, $6] = 1
        if (add_size(panel, $6 + 0) == 2) panels[picture, ++panel_count[picture]] = $3 $5
    }
    time[panel, $6, $7] = $9
    if (!($7 in host)) {
        names[++name_count] = $7
        if ($7 ~ /^hiercoll-/) colour[$7] = colours[our_count++ % 6 + 1]
    }
    host[$7] = $8
    if (!($7 in colour) && (!((panel, $6, "fastest") in time) || $9 < time[panel, $6, "fastest"]))
        time[panel, $6, "fastest"] = $9
}

END {
    for (p = 1; p <= picture_count; p++) {
        if (!panel_count[pictures[p]]) continue
        draw(pictures[p], "latency")
        if (our_count && our_count < name_count) draw(pictures[p], "speedup")
    }
}

function add_size(panel, bytes,    i) {
    for (i = ++size_count[panel]; i > 1 && size[panel, i - 1] > bytes; i--) size[panel, i] = size[panel, i - 1]
    size[panel, i] = bytes
    return size_count[panel]
}

# Adds a line to the panel: the time of `name`, divided by that of `divisor` if there is one.
function add_line(panel, name, divisor, style, key,    i, bytes, value, points) {
    for (i = 1; i <= size_count[panel]; i++) {
        bytes = size[panel, i]
        if (!((panel, bytes, name) in time) || (divisor != "" && !((panel, bytes, divisor) in time))) continue
        value = time[panel, bytes, name] / (divisor == "" ? 1 : time[panel, bytes, divisor])
        points = points bytes " " value "\n"
        if (value < lowest) lowest = value
        if (value > highest) highest = value
    }
    if (points == "") return 0
    lines = lines ", '-' with " style " title '" key "'"
    data = data points "e\n"
    return 1
}

function our_style(name) { return "linespoints lw 2 pt 7 ps 0.6 lc rgb '" colour[name] "'" }

function add_latencies(panel,    i, keyed) {
    for (i = 1; i <= name_count; i++)
        if (!(names[i] in colour) && names[i] != "ompi4")
            keyed += add_line(panel, names[i], "", "lines lc rgb '#b8b8b8'", keyed ? "" : "other peers")
    add_line(panel, "ompi4", "", "lines lw 2 lc rgb 'black'", "Open MPI 4.1")
    for (i = 1; i <= name_count; i++)
        if (names[i] in colour) add_line(panel, names[i], "", our_style(names[i]), names[i])
}

function add_speedups(panel,    i, name) {
    for (i = 1; i <= name_count; i++) {
        if (!((name = names[i]) in colour)) continue
        add_line(panel, host[name], name, our_style(name), name " over " host[name])
        add_line(panel, "fastest", name, "lines lw 1.5 dt 2 lc rgb '" colour[name] "'", "")
    }
}

function draw(picture, kind,    count, columns, rows, i) {
    count = panel_count[picture]
    columns = count < 4 ? count : count == 4 ? 2 : 4
    rows = int((count + columns - 1) / columns)
    print "reset"
    printf "set terminal pngcairo noenhanced font 'sans,10' size %d,%d\n", 560 * columns, 440 * rows + 30
    printf "set output '%s-%s.png'\n", kind, picture
    printf "set multiplot layout %d,%d title '%s%s'\n", rows, columns, title[picture], \
        (kind == "speedup" ? " (dashed: over the fastest peer)" : "")
    print "set logscale x 2; set xlabel 'bytes'; set grid lc rgb '#dddddd' lt 1; set autoscale xfix; set offsets graph 0.02, graph 0.02, 0, 0; set rmargin 4"
    print "set xtics ('1' 1, '8' 8, '64' 64, '512' 512, '4K' 2**12, '32K' 2**15, '256K' 2**18, '2M' 2**21, '16M' 2**24, '128M' 2**27, '1G' 2**30)"
    if (kind == "latency") print "set logscale y; set ylabel 'microseconds'"
    else print "set logscale y 2; set ylabel 'times as fast'"
    for (i = 1; i <= count; i++) {
        lines = data = ""
        lowest = 0.6
        highest = 4
        if (kind == "latency") add_latencies(picture SUBSEP panels[picture, i])
        else add_speedups(picture SUBSEP panels[picture, i])
        if (kind == "speedup") printf "set yrange [%g:%g]\n", lowest / 1.2, highest * 2
        printf "set title '%s'\n", panels[picture, i]
        print (i > 1 ? "unset key" : "set key Left reverse left top")
        printf "plot %s lc rgb 'black' notitle%s\n%s", (kind == "latency" ? "NaN" : "1"), lines, data
    }
    printf "unset multiplot; set print '-'; print '%s-%s.png'\n", kind, picture
}
