/* fp16 and bf16 to and from float, rounding to nearest even whatever the rounding mode. A NaN keeps
 * its sign and the top of its payload and becomes quiet, as it does in F16C. */
#ifndef HC_CORE_KERNELS_HALF_H
#define HC_CORE_KERNELS_HALF_H

#include "core/kernels/fold.h"

#ifdef __F16C__
#include <immintrin.h>
#endif

HC_INLINE uint32_t hc_widen_bf16(uint16_t half) { return (uint32_t)half << 16; }

HC_INLINE uint16_t hc_narrow_bf16(uint32_t bits)
{
    uint32_t rounded = bits + 0x7fff + (bits >> 16 & 1);
    return ((int32_t)(bits & 0x7fffffff) > 0x7f800000 ? bits | 0x400000 : rounded) >> 16;
}

HC_INLINE uint32_t hc_widen_fp16(uint16_t half)
{
    uint32_t sign = (uint32_t)(half & 0x8000) << 16, size = half & 0x7fff;
    if (size >= 0x7c00)
        return sign | size << 13 | (size > 0x7c00 ? 0x7fc00000 : 0x7f800000);
    if (size >= 0x400)
        return sign | ((size << 13) + ((127 - 15) << 23));
    float subnormal = (float)size * 0x1p-24F; /* exact */
    memcpy(&size, &subnormal, sizeof size);
    return sign | size;
}

HC_INLINE uint32_t hc_shift_rounding(uint32_t value, unsigned shift)
{
    return (value + (1U << (shift - 1)) - 1 + (value >> shift & 1)) >> shift;
}

HC_INLINE uint16_t hc_narrow_fp16(uint32_t bits)
{
    uint32_t sign = bits >> 16 & 0x8000, size = bits & 0x7fffffff, exponent = size >> 23;
    if (size > 0x7f800000)
        return sign | 0x7e00 | (size >> 13 & 0x3ff);
    if (exponent >= 127 + 16)
        return sign | 0x7c00;
    if (exponent >= 127 - 14)
        return sign | hc_shift_rounding(size - ((127 - 15) << 23), 13);
    if (exponent >= 127 - 25)
        return sign | hc_shift_rounding((size & 0x7fffff) | 0x800000, 126 - exponent);
    return sign;
}

HC_INLINE void hc_widen_each(uint32_t (*widen)(uint16_t), char *restrict floats,
                             const char *restrict halves, size_t first, size_t count)
{
    for (size_t i = first; i < count; i++) {
        uint16_t half;
        memcpy(&half, halves + 2 * i, sizeof half);
        uint32_t bits = widen(half);
        memcpy(floats + 4 * i, &bits, sizeof bits);
    }
}

HC_INLINE void hc_narrow_each(uint16_t (*narrow)(uint32_t), char *restrict halves,
                              const char *restrict floats, size_t first, size_t count)
{
    for (size_t i = first; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, floats + 4 * i, sizeof bits);
        uint16_t half = narrow(bits);
        memcpy(halves + 2 * i, &half, sizeof half);
    }
}

static inline void hc_widen(uint8_t leaf, void *floats, const void *halves, size_t count)
{
    size_t i = 0;
    if (leaf == HC_LEAF_BFLOAT16) {
        hc_widen_each(hc_widen_bf16, floats, halves, 0, count);
        return;
    }
#ifdef __F16C__
#pragma GCC unroll 4
    for (; i < count / 8 * 8; i += 8) {
        __m128i narrow;
        memcpy(&narrow, (const char *)halves + 2 * i, sizeof narrow);
        __m256 wide = _mm256_cvtph_ps(narrow);
        memcpy((char *)floats + 4 * i, &wide, sizeof wide);
    }
#endif
    hc_widen_each(hc_widen_fp16, floats, halves, i, count);
}

static inline void hc_narrow(uint8_t leaf, void *halves, const void *floats, size_t count)
{
    size_t i = 0;
    if (leaf == HC_LEAF_BFLOAT16) {
        hc_narrow_each(hc_narrow_bf16, halves, floats, 0, count);
        return;
    }
#ifdef __F16C__
#pragma GCC unroll 4
    for (; i < count / 8 * 8; i += 8) {
        __m256 wide;
        memcpy(&wide, (const char *)floats + 4 * i, sizeof wide);
        __m128i narrow = _mm256_cvtps_ph(wide, _MM_FROUND_TO_NEAREST_INT);
        memcpy((char *)halves + 2 * i, &narrow, sizeof narrow);
    }
#endif
    hc_narrow_each(hc_narrow_fp16, halves, floats, i, count);
}

#endif
