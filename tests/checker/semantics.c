/* MPI's meaning of each collective, written without the library's help. */
#include "tests/checker/model.h"

#include <stdlib.h>

#define SIDES(in, out) .side = {CHECKER_##in, CHECKER_##out}

const struct checker_collective checker_collectives[HIERCOLL_COLLECTIVE_COUNT] = {
    [HIERCOLL_BARRIER] = {"barrier", SIDES(NONE, NONE)},
    [HIERCOLL_BCAST] = {"bcast", SIDES(NONE, ONE), .rooted = true},
    [HIERCOLL_REDUCE] = {"reduce", SIDES(ONE, ONE_ROOT), .rooted = true, .reduces = true},
    [HIERCOLL_ALLREDUCE] = {"allreduce", SIDES(ONE, ONE), .reduces = true},
    [HIERCOLL_GATHER] = {"gather", SIDES(ONE, ROW_ROOT), .rooted = true},
    [HIERCOLL_GATHERV] = {"gatherv", SIDES(ONE, ROW_ROOT), .rooted = true, .uneven = true},
    [HIERCOLL_SCATTER] = {"scatter", SIDES(ROW_ROOT, ONE), .rooted = true},
    [HIERCOLL_SCATTERV] = {"scatterv", SIDES(ROW_ROOT, ONE), .rooted = true, .uneven = true},
    [HIERCOLL_ALLGATHER] = {"allgather", SIDES(ONE, ROW)},
    [HIERCOLL_ALLGATHERV] = {"allgatherv", SIDES(ONE, ROW), .uneven = true},
    [HIERCOLL_ALLTOALL] = {"alltoall", SIDES(ROW, ROW)},
    [HIERCOLL_ALLTOALLV] = {"alltoallv", SIDES(ROW, ROW), .uneven = true},
    [HIERCOLL_ALLTOALLW] = {"alltoallw", SIDES(ROW, ROW), .uneven = true},
    [HIERCOLL_REDUCE_SCATTER] = {"reduce_scatter", SIDES(ROW, ONE), .reduces = true,
                                 .uneven = true},
    [HIERCOLL_REDUCE_SCATTER_BLOCK] = {"reduce_scatter_block", SIDES(ROW, ONE), .reduces = true},
    [HIERCOLL_SCAN] = {"scan", SIDES(ONE, ONE), .reduces = true},
    [HIERCOLL_EXSCAN] = {"exscan", SIDES(ONE, ONE_BEYOND), .reduces = true},
};

static bool is_row(const struct model *model, enum hc_role role)
{
    return model->kind->side[role] == CHECKER_ROW || model->kind->side[role] == CHECKER_ROW_ROOT;
}

static int block_count(const struct model *model, int rank, enum hc_role role)
{
    switch (model->kind->side[role]) {
    case CHECKER_ONE:
        return 1;
    case CHECKER_ONE_ROOT:
        return rank == model->call->root;
    case CHECKER_ONE_BEYOND:
        return rank > 0;
    case CHECKER_ROW:
        return model->size;
    case CHECKER_ROW_ROOT:
        return rank == model->call->root ? model->size : 0;
    default:
        return 0;
    }
}

size_t view_size(const struct model *model, const struct view *view, int block)
{
    return view->counts ? view->counts[block] : model->call->bytes;
}

size_t view_start(const struct model *model, const struct view *view, int block)
{
    return view->starts ? view->starts[block] : (size_t)block * model->call->bytes;
}

/* A quarter of the blocks are empty, and block 0 or a quarter of them are the largest. */
static size_t uneven_size(const struct model *model, size_t key)
{
    const struct checker_case *call = model->call;
    size_t unit = model->kind->reduces ? call->unit : 1;
    uint64_t drawn = checker_mix(checker_mix(call->seed) + key);
    if (key == call->seed % (size_t)model->size || drawn % 4 == 0)
        return call->bytes;
    return drawn % 4 == 1 ? 0 : (drawn >> 2) % (call->bytes / unit + 1) * unit;
}

static size_t uneven_key(const struct model *model, int rank, enum hc_role role, int block)
{
    if (!is_row(model, HC_IN) || !is_row(model, HC_OUT))
        return (size_t)(is_row(model, role) ? block : rank);
    /* In place, an alltoall sends to a peer as much as it receives from it. */
    bool mine_first = model->call->in_place ? rank < block : role == HC_IN;
    return (size_t)(mine_first ? rank * model->size + block : block * model->size + rank);
}

static void lay_out(struct model *model, int rank, enum hc_role role)
{
    struct view *view = &model->rank[rank].view[role];
    view->blocks = block_count(model, rank, role);
    view->space = role == HC_IN ? SEND_SPACE : RECEIVE_SPACE;
    view->read_only = role == HC_IN;
    if (!model->kind->uneven || !view->blocks)
        return;
    view->counts = checker_allocate((size_t)view->blocks, sizeof(size_t));
    view->starts = checker_allocate((size_t)view->blocks + 1, sizeof(size_t));
    for (int block = 0; block < view->blocks; block++) {
        view->counts[block] = uneven_size(model, uneven_key(model, rank, role, block));
        view->starts[block + 1] = view->starts[block] + view->counts[block];
    }
    model->rank[rank].rows[role] = (struct hc_row){view->counts, 1, nullptr};
}

void semantics_pose(struct model *model, int rank)
{
    const struct checker_case *call = model->call;
    struct rank *self = &model->rank[rank];
    lay_out(model, rank, HC_IN);
    lay_out(model, rank, HC_OUT);
    self->problem =
        (struct hc_problem){.collective = call->collective,
                            .root = model->kind->rooted ? call->root : 0,
                            .bytes = heard_words(model) ? 0 : call->bytes,
                            .unit = model->kind->reduces ? call->unit : 1,
                            .commutative = !model->kind->reduces || call->commutative,
                            .in_place = call->in_place && hc_among(call->collective, HC_ALLTOALLS),
                            .hierarchy = call->world->hierarchies[rank],
                            .machine = &call->machine};
    if (call->collective == HIERCOLL_ALLGATHERV)
        self->problem.total = view_start(model, &self->view[HC_OUT], model->size);
    else if (call->collective == HIERCOLL_REDUCE_SCATTER)
        self->problem.total = view_start(model, &self->view[HC_IN], model->size);
    else if (model->kind->uneven)
        self->problem.bytes = HC_UNKNOWN_BYTES;
}

static void alias_in_place(struct model *model, int rank)
{
    struct rank *self = &model->rank[rank];
    struct view *in = &self->view[HC_IN], *out = &self->view[HC_OUT];
    if (!in->blocks || !out->blocks)
        return;
    if (model->kind->side[HC_IN] == CHECKER_ROW_ROOT) {
        out->space = SEND_SPACE;
        out->base = view_start(model, in, rank);
        out->read_only = true;
        return;
    }
    in->space = RECEIVE_SPACE;
    if (is_row(model, HC_IN))
        self->staged = !(self->schedule.algorithm->flags & HC_SAFE_IN_PLACE);
    else if (is_row(model, HC_OUT))
        in->base = view_start(model, out, rank);
}

/* A reduction's symbols are a rank and a position in its input. Other inputs are numbered as one
 * stream, so that gathered neighbours join into one span. */
void semantics_fill(struct model *model)
{
    size_t stream = 0;
    for (int rank = 0; rank < model->size; rank++) {
        struct rank *self = &model->rank[rank];
        if (model->call->in_place)
            alias_in_place(model, rank);
        struct view *input = &self->view[HC_IN];
        if (model->call->collective == HIERCOLL_BCAST && rank == model->call->root) {
            input = &self->view[HC_OUT];
            input->read_only = true;
        }
        size_t bytes = view_start(model, input, input->blocks);
        struct term term = model->kind->reduces ? term_of_rank(rank) : (struct term){};
        self->input_source = model->kind->reduces ? 0 : stream;
        spans_append(&self->space[input->space],
                     (struct span){input->base, bytes, self->input_source, term});
        stream += bytes;
        if (heard_words(model)) {
            self->heard = checker_allocate(heard_words(model), sizeof *self->heard);
            self->heard[rank / 64] = (uint64_t)1 << rank % 64;
        }
    }
}

static size_t expected_source(const struct model *model, int rank, int block)
{
    const struct rank *giver = &model->rank[is_row(model, HC_OUT) ? block : model->call->root];
    if (model->kind->reduces)
        giver = &model->rank[rank];
    return giver->input_source +
           (is_row(model, HC_IN) ? view_start(model, &giver->view[HC_IN], rank) : 0);
}

static const char *judge_term(const struct model *model, struct term found, struct term serial)
{
    if (found.ranks != serial.ranks)
        return "the wrong set of operands";
    if (!model->call->commutative && found.last != serial.last)
        return "operands out of rank order";
    if (model->call->machine.reproducible && found.tree != serial.tree)
        return "another association than the reproducible one";
    return nullptr;
}

static void verify_block(struct model *model, int rank, int block, struct term serial)
{
    const struct rank *self = &model->rank[rank];
    const struct view *out = &self->view[HC_OUT];
    size_t source = expected_source(model, rank, block);
    model->data.count = 0;
    if (!spans_extract(&model->data, 0, &self->space[out->space],
                       out->base + view_start(model, out, block), view_size(model, out, block)))
        model_fail(model, nullptr, "rank %d never wrote part of block %d", rank, block);
    for (size_t i = 0; i < model->data.count; i++) {
        const struct span *span = &model->data.span[i];
        const char *wrong =
            span->source != source + span->at ? "data from the wrong place" : nullptr;
        if (!wrong && model->kind->reduces)
            wrong = judge_term(model, span->term, serial);
        if (wrong)
            model_fail(model, nullptr, "rank %d ends with %s in block %d at %zu", rank, wrong,
                       block, span->at);
    }
}

static void verify_same_bits(struct model *model, int rank)
{
    const struct spans *first = &model->rank[0].space[RECEIVE_SPACE];
    const struct spans *mine = &model->rank[rank].space[RECEIVE_SPACE];
    bool same = first->count == mine->count;
    for (size_t i = 0; same && i < mine->count; i++)
        same = first->span[i].at == mine->span[i].at &&
               first->span[i].term.tree == mine->span[i].term.tree;
    if (!same)
        model_fail(model, nullptr, "ranks 0 and %d end with different associations", rank);
}

static void verify_barrier(struct model *model, int rank)
{
    for (int other = 0; other < model->size; other++)
        if (!(model->rank[rank].heard[other / 64] >> other % 64 & 1))
            model_fail(model, nullptr, "rank %d can leave before rank %d enters", rank, other);
}

void semantics_verify(struct model *model)
{
    hiercoll_collective collective = model->call->collective;
    struct term *prefix = checker_allocate((size_t)model->size, sizeof *prefix);
    prefix[0] = term_of_rank(0);
    for (int rank = 1; rank < model->size; rank++)
        prefix[rank] = term_combine(prefix[rank - 1], term_of_rank(rank));
    for (int rank = 0; rank < model->size && !model_failed(model); rank++) {
        int last = collective == HIERCOLL_SCAN     ? rank
                   : collective == HIERCOLL_EXSCAN ? rank - 1
                                                   : model->size - 1;
        for (int block = 0; block < model->rank[rank].view[HC_OUT].blocks; block++)
            verify_block(model, rank, block, prefix[last]);
        if (collective == HIERCOLL_ALLREDUCE)
            verify_same_bits(model, rank);
        if (collective == HIERCOLL_BARRIER)
            verify_barrier(model, rank);
    }
    free(prefix);
}
