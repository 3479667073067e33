#include "algorithms/patterns/blocks.h"
#include "algorithms/patterns/shared.h"
#include "algorithms/select.h"

const struct hc_algorithm *const hc_algorithms[] = {
    &hc_shared_barrier,
    &hc_shared_bcast,
    &hc_shared_direct,
    &hc_shared_slices,
    &hc_shared_blocks,
    &hc_shared_pairs,
    &hc_shared_row,
    /* Whole blocks, between nodes. */
    &hc_gather_linear,
    &hc_gather_node_linear,
    &hc_gather_knomial,
    &hc_gather_node_knomial,
    &hc_allgather_ring,
    &hc_allgather_node_ring,
    &hc_allgather_circulant,
    &hc_allgather_node_circulant,
    &hc_alltoall_pairwise,
    &hc_alltoall_node_pairwise,
    &hc_alltoall_bruck,
    &hc_alltoall_node_bruck,
    NULL,
};
