#ifndef HC_CORE_HASH_H
#define HC_CORE_HASH_H

#include <stddef.h>
#include <stdint.h>

constexpr uint64_t HC_HASH_START = UINT64_C(0xcbf29ce484222325);

/* FNV-1a: continues `hash` over more bytes. */
static inline uint64_t hc_hash(uint64_t hash, const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * 0x100000001b3;
    return hash;
}

#endif
