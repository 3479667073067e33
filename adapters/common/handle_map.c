#include "common/handle_map.h"

#include <stdlib.h>

bool hc_map_insert(struct hc_map *map, uintptr_t key, void *value)
{
    struct hc_map_node *bucket = hc_map_bucket(map, key);
    struct hc_map_node *node = hc_map_search(bucket, 0);
    if (!node) {
        node = calloc(1, sizeof *node);
        if (!node)
            return false;
        node->next = bucket->next;
        bucket->next = node;
    }
    atomic_store_explicit(&node->value, value, memory_order_relaxed);
    atomic_store_explicit(&node->key, key, memory_order_release); /* pairs with hc_map_search */
    return true;
}

static void *vacate(struct hc_map_node *node)
{
    void *value = node->value;
    atomic_store_explicit(&node->value, nullptr, memory_order_relaxed);
    atomic_store_explicit(&node->key, 0, memory_order_release);
    return value;
}

void *hc_map_remove(struct hc_map *map, uintptr_t key)
{
    struct hc_map_node *node = hc_map_search(hc_map_bucket(map, key), key);
    return node ? vacate(node) : nullptr;
}

static void release_node(struct hc_map_node *node, void (*release)(void *value))
{
    void *value = node->key ? vacate(node) : nullptr;
    if (value && release)
        release(value);
}

void hc_map_clear(struct hc_map *map, void (*release)(void *value))
{
    for (size_t i = 0; i < 1 << HC_MAP_BITS; i++) {
        struct hc_map_node *bucket = &map->buckets[i];
        struct hc_map_node *next = bucket->next;
        bucket->next = nullptr;
        release_node(bucket, release);
        for (struct hc_map_node *node = next; node; node = next) {
            next = node->next;
            release_node(node, release);
            free(node);
        }
    }
}
