#include "algorithms/patterns/shared.h"
#include "algorithms/select.h"

const struct hc_algorithm *const hc_algorithms[] = {
    &hc_shared_barrier, &hc_shared_bcast, &hc_shared_direct, &hc_shared_slices,
    &hc_shared_blocks,  &hc_shared_pairs, &hc_shared_row,    NULL,
};
