#include "algorithms/patterns/blocks.h"
#include "algorithms/patterns/multicast.h"
#include "algorithms/patterns/reductions.h"
#include "algorithms/patterns/shared.h"
#include "algorithms/select.h"

const struct hc_algorithm *const hc_algorithms[] = {
    &hc_shared_barrier,
    &hc_shared_bcast,
    &hc_shared_direct,
    &hc_shared_slices,
    &hc_shared_chain,
    &hc_shared_blocks,
    &hc_shared_pairs,
    &hc_shared_deal,
    &hc_shared_row,
    /* Barrier, bcast and the reductions, between nodes. Of two that cost the same, the first wins.
     */
    &hc_barrier_dissemination,
    &hc_barrier_node_tree,
    &hc_bcast_knomial,
    &hc_bcast_chain,
    &hc_bcast_double_tree,
    &hc_bcast_node_simple,
    &hc_bcast_node_pipeline,
    &hc_reduce_knomial,
    &hc_reduce_double_tree,
    &hc_reduce_node_pipeline,
    &hc_allreduce_radix_exchange,
    &hc_allreduce_recursive_doubling,
    &hc_allreduce_ring,
    &hc_allreduce_segmented_ring,
    &hc_reduce_scatter_circulant,
    &hc_reduce_scatter_direct,
    &hc_scan_chain,
    &hc_scan_doubling,
    &hc_allreduce_linear,
    &hc_allreduce_gather_fold,
    &hc_allreduce_reduce_bcast,
    &hc_allreduce_node_simple,
    &hc_allreduce_node_multi_leader,
    &hc_allreduce_node_pipeline,
    &hc_reduce_scatter_node_pipeline,
    &hc_scan_node_pipeline,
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
    /* Only when asked for. */
    &hc_barrier_multicast,
    &hc_bcast_multicast,
    &hc_allreduce_multicast,
    &hc_allgather_multicast,
    NULL,
};
