/* The network and hierarchical algorithms of barrier, bcast and the reductions. */
#ifndef HC_ALGORITHMS_PATTERNS_REDUCTIONS_H
#define HC_ALGORITHMS_PATTERNS_REDUCTIONS_H

#include "algorithms/algorithm.h"

extern const struct hc_algorithm hc_barrier_dissemination;

extern const struct hc_algorithm hc_bcast_knomial;
extern const struct hc_algorithm hc_bcast_chain;
extern const struct hc_algorithm hc_bcast_double_tree;

extern const struct hc_algorithm hc_reduce_knomial;
extern const struct hc_algorithm hc_reduce_double_tree;

extern const struct hc_algorithm hc_allreduce_radix_exchange;
extern const struct hc_algorithm hc_allreduce_recursive_doubling;
extern const struct hc_algorithm hc_allreduce_ring;
extern const struct hc_algorithm hc_allreduce_segmented_ring;
extern const struct hc_algorithm hc_allreduce_linear;      /* reduce too */
extern const struct hc_algorithm hc_allreduce_gather_fold; /* reduce, scan and exscan too */

extern const struct hc_algorithm hc_reduce_scatter_circulant; /* allreduce too */
extern const struct hc_algorithm hc_reduce_scatter_direct;    /* allreduce and reduce too */

extern const struct hc_algorithm hc_scan_doubling;
extern const struct hc_algorithm hc_scan_chain; /* reduce too */

extern const struct hc_algorithm hc_allreduce_reduce_bcast;

/* Over the hierarchy. */
extern const struct hc_algorithm hc_barrier_node_tree;
extern const struct hc_algorithm hc_bcast_node_simple, hc_bcast_node_pipeline;
extern const struct hc_algorithm hc_reduce_node_pipeline;
extern const struct hc_algorithm hc_allreduce_node_simple, hc_allreduce_node_pipeline;
extern const struct hc_algorithm hc_allreduce_node_multi_leader;
extern const struct hc_algorithm hc_reduce_scatter_node_pipeline;
extern const struct hc_algorithm hc_scan_node_chain;
extern const struct hc_algorithm hc_scan_node_pipeline;

#endif
