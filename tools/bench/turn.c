#include "turn.h"

#include "support.h"

#include <string.h>

static size_t step_bytes(const bench_cell *cell)
{
    return cell->stride * bench_type_size(cell->type);
}

static size_t elements_held(bench_holding holding, const bench_cell *cell, int ranks)
{
    if (holding == BENCH_NOTHING)
        return 0;
    return holding == BENCH_ONE_BLOCK ? cell->count : cell->count * (size_t)ranks;
}

size_t bench_buffer_bytes(const bench_cell *cell, int ranks)
{
    const bench_traits *traits = &bench_collective_traits[cell->collective];
    bench_holding larger = traits->send > traits->receive ? traits->send : traits->receive;
    return elements_held(larger, cell, ranks) * step_bytes(cell);
}

bench_turn bench_turn_create(const bench_group *group, const bench_cell *cell, int root, char *send,
                             char *receive)
{
    const bench_traits *traits = &bench_collective_traits[cell->collective];
    bool is_root = group->rank == root;
    bool sends = is_root || !traits->root_sends, receives = is_root || !traits->root_receives;
    bench_turn turn = {
        .input = {send, sends ? elements_held(traits->send, cell, group->size) : 0},
        .output = {receive, receives ? elements_held(traits->receive, cell, group->size) : 0},
        .root = root,
    };
    if (cell->collective == BENCH_BCAST) {
        turn.input.start = receive;
        turn.output.count -= turn.input.count;
    } else if (cell->in_place && traits->root_sends && is_root) {
        turn.output.count = 0;
        receive = nullptr;
    } else if (cell->in_place && !traits->root_sends && receives) {
        size_t own_block = traits->send < traits->receive ? (size_t)group->rank : 0;
        turn.input.start = receive + own_block * cell->count * step_bytes(cell);
        send = nullptr;
    }
    if (cell->collective == BENCH_EXSCAN && group->rank == 0)
        turn.output.count = 0;
    turn.call = bench_call_create(group, cell, root, send, receive);
    return turn;
}

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

/* A whole number of periods of a source, made once and then repeated over a long block. */
typedef struct tile {
    char bytes[BENCH_PERIOD * BENCH_LARGEST_ELEMENT];
    size_t count; /* elements to move at once: 1 where they are strided */
} tile;

static void make_tile(tile *self, const bench_data *data, bench_source source, size_t count)
{
    size_t size = bench_type_size(data->cell->type), wanted = smaller(count, BENCH_PERIOD);
    bench_values_make(data, source, smaller(wanted, data->period), self->bytes);
    for (size_t i = data->period; i < wanted; i++)
        memcpy(self->bytes + i * size, self->bytes, size);
    self->count = data->cell->stride == 1 ? BENCH_PERIOD : 1;
}

void bench_turn_write(const bench_turn *turn, const bench_group *group, const bench_data *data)
{
    size_t size = bench_type_size(data->cell->type), step = step_bytes(data->cell);
    tile values;
    make_tile(&values, data, (bench_source){group->rank, 1, 0}, turn->input.count);
    for (size_t i = 0; i < turn->input.count; i += values.count)
        memcpy(turn->input.start + i * step, values.bytes + i % BENCH_PERIOD * size,
               smaller(values.count, turn->input.count - i) * size);
}

static bench_source source_of_block(const bench_turn *turn, const bench_group *group,
                                    const bench_cell *cell, int block)
{
    const bench_traits *traits = &bench_collective_traits[cell->collective];
    size_t first = traits->send == BENCH_BLOCK_PER_RANK ? (size_t)group->rank * cell->count : 0;
    if (cell->collective == BENCH_SCAN || cell->collective == BENCH_EXSCAN)
        return (bench_source){0, group->rank + (cell->collective == BENCH_SCAN), first};
    if (traits->reduces)
        return (bench_source){0, group->size, first};
    return (bench_source){traits->root_sends ? turn->root : block, 1, first};
}

/* Returns the index of the first wrong element, or the block's count. */
static size_t first_wrong(const char *block, const bench_data *data, bench_source source)
{
    size_t size = bench_type_size(data->cell->type), step = step_bytes(data->cell);
    size_t count = data->cell->count;
    tile values;
    make_tile(&values, data, source, count);
    for (size_t i = 0; i < count;) {
        size_t run = smaller(values.count, count - i);
        if (memcmp(block + i * step, values.bytes + i % BENCH_PERIOD * size, run * size) == 0)
            i += run;
        else if (run == 1)
            return i;
        else
            values.count = 1;
    }
    return count;
}

bool bench_turn_check(const bench_turn *turn, const bench_group *group, const bench_data *data)
{
    const bench_cell *cell = data->cell;
    int block = 0;
    for (size_t first = 0; first < turn->output.count; first += cell->count, block++) {
        size_t wrong = first_wrong(turn->output.start + first * step_bytes(cell), data,
                                   source_of_block(turn, group, cell, block));
        if (wrong < cell->count) {
            bench_log("wrong result: %s %s of %zu bytes, at element %zu on rank %d",
                      bench_mode_names[cell->mode], bench_collective_names[cell->collective],
                      bench_cell_bytes(cell), first + wrong, group->rank);
            return false;
        }
    }
    return true;
}
