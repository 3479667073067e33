/* A map from MPI handles to pointers. Readers take no lock; writers hold hc_lock. */
#ifndef HC_ADAPTERS_HANDLE_MAP_H
#define HC_ADAPTERS_HANDLE_MAP_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum { HC_MAP_BITS = 10 };

/* Nodes are reused rather than freed, so a reader may walk a chain at any time. */
struct hc_map_node {
    _Atomic uintptr_t key; /* 0 when unused */
    void *_Atomic value;
    struct hc_map_node *_Atomic next;
};

struct hc_map {
    struct hc_map_node buckets[1 << HC_MAP_BITS];
};

static inline struct hc_map_node *hc_map_bucket(struct hc_map *map, uintptr_t key)
{
    return &map->buckets[(key * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - HC_MAP_BITS)];
}

static inline struct hc_map_node *hc_map_search(struct hc_map_node *node, uintptr_t key)
{
    while (__builtin_expect(atomic_load_explicit(&node->key, memory_order_acquire) != key, 0)) {
        node = atomic_load_explicit(&node->next, memory_order_acquire);
        if (!node)
            break;
    }
    return node;
}

static inline void *hc_map_find(struct hc_map *map, uintptr_t key)
{
    struct hc_map_node *node = hc_map_search(hc_map_bucket(map, key), key);
    return node ? atomic_load_explicit(&node->value, memory_order_relaxed) : nullptr;
}

/* The key must be new and not 0. False when out of memory. */
bool hc_map_insert(struct hc_map *map, uintptr_t key, void *value);
/* Returns the value that the key had, or NULL. */
void *hc_map_remove(struct hc_map *map, uintptr_t key);
/* Empties the map, handing each value to `release` if that is given. Nobody else may use it. */
void hc_map_clear(struct hc_map *map, void (*release)(void *value));

#endif
