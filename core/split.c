/* Contexts made from another, which carries their exchange. */
#include "core/context.h"
#include "core/log.h"
#include "core/request.h"

#include <stdlib.h>

struct offer {
    int color, key, rank;
    int unused; /* keeps the cards that follow the offers aligned */
};

static int compare_offers(const void *left, const void *right)
{
    const struct offer *a = left, *b = right;
    if (a->color != b->color)
        return a->color < b->color ? -1 : 1;
    return a->key != b->key ? (a->key < b->key ? -1 : 1) : a->rank - b->rank;
}

/* A split's members exchange their cards through the parent, along with all its other ranks. */
struct split {
    hiercoll_context *parent;
    const struct offer *members;
    int size;
    struct hc_card *everyone;
};

static int exchange_through_parent(void *self, const void *mine, void *all, size_t bytes,
                                   void **pending)
{
    const struct split *split = self;
    *pending = nullptr;
    if (hc_run_internally(split->parent, HIERCOLL_ALLGATHER, mine, split->everyone, bytes))
        return -1;
    for (int i = 0; i < split->size; i++)
        ((struct hc_card *)all)[i] = split->everyone[split->members[i].rank];
    return 0;
}

static hiercoll_status split_by_offers(hiercoll_context *parent, struct offer *offers, int color,
                                       hiercoll_context **context)
{
    struct split split = {.parent = parent, .everyone = (struct hc_card *)(offers + parent->size)};
    int *ranks = (int *)(split.everyone + parent->size), own = -1;
    qsort(offers, (size_t)parent->size, sizeof *offers, compare_offers);
    for (const struct offer *offer = offers; color >= 0 && offer < offers + parent->size; offer++)
        if (offer->color == color) {
            split.members = split.size ? split.members : offer;
            own = offer->rank == parent->rank ? split.size : own;
            ranks[split.size++] = parent->members[offer->rank].rank;
        }
    if (own < 0)
        return hc_run_internally(parent, HIERCOLL_ALLGATHER, &(struct hc_card){}, split.everyone,
                                 sizeof(struct hc_card));
    return hc_context_create(parent->runtime, ranks, split.size, own,
                             &(hiercoll_exchange){exchange_through_parent, &split}, true, context);
}

static hiercoll_status split(hiercoll_context *parent, int color, int key, bool modest,
                             hiercoll_context **context)
{
    *context = nullptr;
    hiercoll_runtime *runtime = parent->runtime;
    struct offer *offers =
        malloc((size_t)parent->size * (sizeof *offers + sizeof(struct hc_card) + sizeof(int)));
    hc_lock(runtime, &runtime->lock);
    bool many = runtime->tags_in_use[HC_MAX_TAGS / 64 / 2] == UINT64_MAX;
    hc_unlock(runtime, &runtime->lock);

    uint8_t mine = !offers ? HIERCOLL_ERR_NO_MEMORY : modest && many ? HIERCOLL_NOT_SUPPORTED : 0;
    uint8_t worst;
    hiercoll_status status = hc_run_internally(parent, HIERCOLL_ALLREDUCE, &mine, &worst, 1);
    status = status ? status : (hiercoll_status)worst;
    if (!offers)
        return HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "no memory for a context");
    if (!status)
        status =
            hc_run_internally(parent, HIERCOLL_ALLGATHER,
                              &(struct offer){color, key, parent->rank, 0}, offers, sizeof *offers);
    if (!status)
        status = split_by_offers(parent, offers, color, context);
    free(offers);
    if (!status && *context && (*context)->unusable) {
        hiercoll_context_destroy(*context);
        *context = nullptr;
        status = modest ? HIERCOLL_NOT_SUPPORTED
                        : HC_FAIL(HIERCOLL_ERR_LIMIT, "a rank has too many contexts for another");
    }
    return status;
}

hiercoll_status hiercoll_context_split(hiercoll_context *parent, int color, int key,
                                       hiercoll_context **context)
{
    if (!parent || !context)
        return HC_FAIL(HIERCOLL_ERR_ARGUMENT, "hiercoll_context_split: an argument is NULL");
    return split(parent, color, key, false, context);
}

hiercoll_status hc_context_duplicate(hiercoll_context *parent, hiercoll_context **context)
{
    return split(parent, 0, 0, true, context);
}
