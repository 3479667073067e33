#include "options.h"

#include "bench/cell.h"
#include "bench/support.h"
#include "command.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_RANKS = 1 << 20, CYCLIC = 256, FABRIC, UNIT, NONCOMMUTATIVE };

static const char help[] =
    "Usage: hiercoll-info [OPTION]...\n"
    "Shows what hiercoll finds on this machine, and which algorithm a call would get and why.\n\n"
    "  -s, --show LIST         machine, transports, layout, rules, settings, algorithms (these\n"
    "                          six), and reference: every setting's meaning, as Markdown\n"
    "  -c, --collectives LIST  explain the choice for these: MPI's names in lower case, or 'all'\n"
    "  -m, --sizes SIZES       bytes in a rank's block: 4K, 8,1M or FIRST:LAST[:FACTOR]; one size\n"
    "                          shows every candidate, several show the choices (8:16M:8)\n"
    "      --unit BYTES        the size of a reduction's element (8)\n"
    "      --noncommutative    the reduction's op is not commutative\n"
    "  -l, --layout LAYOUT     8 ranks on a node, 4x2 for 4 nodes of 2, or 1+3+2 (one per core)\n"
    "      --cyclic            deal ranks to the nodes in turn rather than in blocks\n"
    "      --fabric KIND       rdma or tcp between the nodes (as on this machine)\n"
    "  -j, --job               use the real layout of the PMIx launcher that started this\n";

static const struct option long_options[] = {
    {"show", required_argument, nullptr, 's'},
    {"collectives", required_argument, nullptr, 'c'},
    {"sizes", required_argument, nullptr, 'm'},
    {"unit", required_argument, nullptr, UNIT},
    {"noncommutative", no_argument, nullptr, NONCOMMUTATIVE},
    {"layout", required_argument, nullptr, 'l'},
    {"cyclic", no_argument, nullptr, CYCLIC},
    {"fabric", required_argument, nullptr, FABRIC},
    {"job", no_argument, nullptr, 'j'},
    {"help", no_argument, nullptr, 'h'},
    {"version", no_argument, nullptr, 'V'},
    {},
};

typedef struct parser {
    info_options *options;
    int *node_sizes;
    size_t nodes, ranks;
    bool cyclic;
} parser;

/* "RANKS" or "NODESxRANKS". */
static bool add_nodes(parser *self, char *term, bench_complaint *why)
{
    char *first = strsep(&term, "xX");
    size_t nodes = 1, ranks;
    if ((term && !bench_parse_whole(first, 1, MOST_RANKS, &nodes, why)) ||
        !bench_parse_whole(term ? term : first, 1, MOST_RANKS, &ranks, why))
        return false;
    self->ranks += nodes * ranks;
    if (self->ranks > MOST_RANKS)
        return bench_complain(why, "the limit is %d ranks", MOST_RANKS);
    while (nodes-- > 0)
        self->node_sizes[self->nodes++] = (int)ranks;
    return true;
}

static bool parse_layout(parser *self, const char *text, bench_complaint *why)
{
    char *copy = bench_allocate(strlen(text) + 1, 1), *rest = memcpy(copy, text, strlen(text) + 1);
    if (!self->node_sizes)
        self->node_sizes = bench_allocate(MOST_RANKS, sizeof(int));
    self->nodes = self->ranks = 0;
    bool ok = true;
    while (ok && rest)
        ok = add_nodes(self, strsep(&rest, "+,"), why);
    free(copy);
    return ok;
}

static bool take(void *result, int key, const char *text, bench_complaint *why)
{
    static const char *const sections[INFO_SECTIONS] = {
        "machine", "transports", "layout", "rules", "settings", "algorithms", "reference"};
    static const char *const fabrics[] = {"auto", "rdma", "tcp"};
    parser *self = result;
    info_options *to = self->options;
    unsigned fabric;
    switch (key) {
    case 's':
        return bench_parse_names(text, sections, INFO_SECTIONS, &to->sections, why);
    case 'c':
        return bench_parse_names(text, bench_collective_names, BENCH_COLLECTIVES, &to->collectives,
                                 why);
    case 'm':
        return bench_parse_sizes(text, to->sizes, &to->size_count, INFO_MOST_SIZES, why);
    case UNIT:
        return bench_parse_whole(text, 1, 1 << 20, &to->unit, why);
    case 'l':
        return parse_layout(self, text, why);
    case FABRIC:
        if (!bench_parse_name(text, fabrics, 3, &fabric, why))
            return false;
        to->layout.fabric = fabric;
        return true;
    default:
        self->cyclic |= key == CYCLIC;
        to->noncommutative |= key == NONCOMMUTATIVE;
        to->real_job |= key == 'j';
        return true;
    }
}

static void deal_ranks(parser *self)
{
    info_options *to = self->options;
    to->layout.nodes = to->nodes = bench_allocate(self->ranks, sizeof(int));
    /* The nodes that still have room, so that a full one is not visited again. */
    int *open = bench_allocate(self->nodes, sizeof(int));
    for (size_t node = 0; node < self->nodes; node++)
        open[node] = (int)node;
    for (size_t count = self->nodes, kept; count > 0; count = kept) {
        kept = 0;
        for (size_t i = 0; i < count; i++) {
            int *room = &self->node_sizes[open[i]];
            for (int share = self->cyclic ? 1 : *room; share > 0; share--, --*room)
                to->nodes[to->layout.ranks++] = open[i];
            if (*room > 0)
                open[kept++] = open[i];
        }
    }
    free(open);
}

static bool finish(void *result, bench_complaint *why)
{
    parser *self = result;
    info_options *to = self->options;
    if (to->real_job && (self->nodes || self->cyclic || to->layout.fabric))
        return bench_complain(why, "with --job, the launcher sets the layout and the fabric");
    if (!to->collectives && (to->size_count || to->unit || to->noncommutative))
        return bench_complain(why, "say which collective that is for, as in -c allreduce");
    if (!to->sections)
        to->sections = to->collectives ? 1U << INFO_LAYOUT : (1U << INFO_REFERENCE) - 1;
    for (size_t bytes = to->unit ? to->unit : 8, given = to->size_count;
         !given && bytes <= 16 << 20; bytes *= 8)
        to->sizes[to->size_count++] = bytes;
    if (self->nodes > 0)
        deal_ranks(self);
    return true;
}

int info_options_parse(info_options *options, int argc, char **argv)
{
    *options = (info_options){.layout.struct_size = sizeof options->layout};
    parser self = {.options = options};
    command info = {"hiercoll-info",        help, ":hVs:c:m:l:j", long_options, take, finish,
                    command_is_later_rank()};
    int status = command_parse(&info, argc, argv, &self);
    free(self.node_sizes);
    return status;
}
