/* Copies between cores. The C library's are tuned for memory that one core has to itself, and what
 * they do with lines in another core's cache changes from one version to the next. */
#ifndef HC_CORE_KERNELS_COPY_H
#define HC_CORE_KERNELS_COPY_H

#include "core/kernels/fold.h"

#if defined __x86_64__
#include <immintrin.h>
#endif

enum { HC_LINE = 64 };

HC_INLINE void hc_store_around_cache(char *to, hc_lanes lanes)
{
#if defined __AVX512F__
    _mm512_stream_si512((void *)to, (__m512i)lanes);
#elif defined __AVX2__
    _mm256_stream_si256((void *)to, (__m256i)lanes);
#elif defined __x86_64__
    _mm_stream_si128((void *)to, (__m128i)lanes);
#else
    memcpy(to, &lanes, sizeof lanes);
#endif
}

HC_INLINE void hc_copy_line(char *to, const char *from, bool streaming)
{
#pragma GCC unroll 4
    for (size_t at = 0; at < HC_LINE; at += HC_VECTOR_BYTES) {
        hc_lanes lanes = hc_load(from, at, HC_VECTOR_BYTES);
        if (streaming)
            hc_store_around_cache(to + at, lanes);
        else
            hc_store(to, at, HC_VECTOR_BYTES, lanes);
    }
}

HC_INLINE void hc_copy_lines(char *to, const char *from, size_t bytes, bool streaming)
{
    size_t at = -(uintptr_t)to % HC_LINE;
    if (at)
        hc_copy_line(to, from, false);
    for (; at + HC_LINE <= bytes; at += HC_LINE)
        hc_copy_line(to + at, from + at, streaming);
    if (at < bytes)
        hc_copy_line(to + bytes - HC_LINE, from + bytes - HC_LINE, false);
}

static void hc_copy_cached(void *to, const void *from, size_t bytes)
{
    hc_copy_lines(to, from, bytes, false);
}

static void hc_copy_streamed(void *to, const void *from, size_t bytes)
{
    hc_copy_lines(to, from, bytes, true);
#if defined __x86_64__
    _mm_sfence();
#endif
}

#ifdef __AVX512F__
/* For processors whose rep movsb overwrites whole lines without fetching them first. */

enum { HC_LEAST_STRING = 16 << 10, HC_LEAST_SHARED_STRING = 4 << 10, HC_ALIASING = 4096 };

HC_INLINE void hc_copy_string(void *to, const void *from, size_t bytes, size_t least)
{
    if (bytes < least)
        hc_copy_lines(to, from, bytes, false);
    else
        __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
}

static void hc_copy_string_own(void *to, const void *from, size_t bytes)
{
    hc_copy_string(to, from, bytes, HC_LEAST_STRING);
}

static void hc_copy_string_near(void *to, const void *from, size_t bytes)
{
    hc_copy_string(to, from, bytes, HC_LEAST_SHARED_STRING);
}

static void hc_copy_string_far(void *to, const void *from, size_t bytes)
{
    /* Within a page, this looks like an overlap, for which it takes a path that does fetch. */
    if (((uintptr_t)to - (uintptr_t)from - 1) % HC_ALIASING < HC_LINE - 1)
        hc_copy_streamed(to, from, bytes);
    else
        hc_copy_string(to, from, bytes, 0);
}
#endif

#endif
