/* Layouts that only the caller's callbacks know. */
#ifndef HC_CORE_OPAQUE_H
#define HC_CORE_OPAQUE_H

#include "core/layout.h"

/* Makes `piece` one element. The layout has been checked. */
hiercoll_status hc_opaque_create(const hiercoll_opaque_layout *layout, struct hc_piece *piece);
void hc_opaque_destroy(struct hc_opaque *opaque);

/* Moves `count` whole elements, `stride` apart. */
hiercoll_status hc_opaque_move(const struct hc_opaque *opaque, bool unpacking, uintptr_t elements,
                               uintptr_t stride, size_t count, uintptr_t packed);

/* Appends one element's runs, found by packing stand-ins. The element is not empty. */
hiercoll_status hc_opaque_learn(const hiercoll_opaque_layout *layout, struct hc_list *runs);

/* One element in plain runs, for ranges that cut an element. Valid as long as `opaque` is. */
hiercoll_status hc_opaque_map(struct hc_opaque *opaque, const struct hc_piece **map);

#endif
