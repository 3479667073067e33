#include "core/ops.h"

#ifdef __x86_64__
#include <cpuid.h>

extern const struct hc_kernels hc_kernels_avx2, hc_kernels_avx512, hc_kernels_strings;

static bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("f16c");
}

static bool has_avx512(void)
{
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}

/* From Zen 5 on. On Zen 3, rep movsb is no faster than a loop; others have not been timed. */
static bool has_fast_strings(void)
{
    unsigned eax, ebx, ecx, edx;
    return __builtin_cpu_is("amd") && __get_cpuid(1, &eax, &ebx, &ecx, &edx) &&
           (eax >> 8 & 0xf) + (eax >> 20 & 0xff) >= 0x1a;
}
#endif

extern const struct hc_kernels hc_kernels_baseline;

const struct hc_kernels *hc_kernels_usable(size_t index)
{
    const struct hc_kernels *usable[4];
    size_t count = 0;
#ifdef __x86_64__
    if (has_avx2()) {
        if (has_avx512() && has_fast_strings())
            usable[count++] = &hc_kernels_strings;
        if (has_avx512())
            usable[count++] = &hc_kernels_avx512;
        usable[count++] = &hc_kernels_avx2;
    }
#endif
    usable[count++] = &hc_kernels_baseline;
    return index < count ? usable[index] : nullptr;
}
