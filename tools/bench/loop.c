/* Whatever the harness does here dilutes every ratio, so it is inlined and vectorised by hand, and
 * does not depend on the optimisation level of a peer's compiler wrapper. */
#include "loop.h"

#include "support.h"

#include <string.h>

#define INLINE [[gnu::always_inline]] static inline
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define WIDEST_VECTORS [[gnu::target_clones("avx2", "default")]]
#else
#define WIDEST_VECTORS
#endif

typedef uint64_t vector __attribute__((vector_size(BENCH_PATTERN_BYTES)));

INLINE void fill_bytes(char *to, size_t bytes, const char *pattern)
{
    vector wide;
    memcpy(&wide, pattern, sizeof wide);
    for (; bytes >= 4 * sizeof wide; to += 4 * sizeof wide, bytes -= 4 * sizeof wide) {
        memcpy(to, &wide, sizeof wide);
        memcpy(to + sizeof wide, &wide, sizeof wide);
        memcpy(to + 2 * sizeof wide, &wide, sizeof wide);
        memcpy(to + 3 * sizeof wide, &wide, sizeof wide);
    }
    for (; bytes >= sizeof wide; to += sizeof wide, bytes -= sizeof wide)
        memcpy(to, &wide, sizeof wide);
#pragma GCC unroll 5
    for (size_t piece = sizeof wide / 2; piece > 0; piece /= 2)
        if (bytes & piece) {
            memcpy(to, pattern, piece);
            to += piece;
        }
}

INLINE uint64_t read_word(const char *from, size_t bytes)
{
    uint64_t words[2] = {0, 0};
    memcpy(words, from, bytes);
    return words[0] ^ words[1];
}

INLINE uint64_t read_bytes(const char *from, size_t bytes)
{
    uint64_t digest = 0;
    if (bytes >= 2 * sizeof(vector)) {
        vector even = {}, odd = {}, first, second;
        for (; bytes >= 2 * sizeof even; from += 2 * sizeof even, bytes -= 2 * sizeof even) {
            memcpy(&first, from, sizeof first);
            memcpy(&second, from + sizeof first, sizeof second);
            even ^= first;
            odd ^= second;
        }
        even ^= odd;
        digest = even[0] ^ even[1] ^ even[2] ^ even[3];
    }
    for (; bytes >= sizeof digest; from += sizeof digest, bytes -= sizeof digest)
        digest ^= read_word(from, sizeof digest);
    for (; bytes > 0; from++, bytes--)
        digest ^= (unsigned char)*from;
    return digest;
}

/* Writes `pattern` to each element, or reads each if it is NULL. */
INLINE uint64_t visit_elements(bench_span span, size_t size, size_t step, const char *pattern)
{
    uint64_t digest = 0;
    char element[BENCH_LARGEST_ELEMENT];
    if (pattern)
        memcpy(element, pattern, size);
    for (size_t i = 0; i < span.count; i++)
        if (pattern)
            memcpy(span.start + i * step, element, size);
        else
            digest ^= read_word(span.start + i * step, size);
    return digest;
}

INLINE uint64_t visit_strided(const bench_loop *loop, bench_span span, const char *pattern)
{
    switch (loop->element_bytes) {
    case 1:
        return visit_elements(span, 1, loop->step_bytes, pattern);
    case 2:
        return visit_elements(span, 2, loop->step_bytes, pattern);
    case 4:
        return visit_elements(span, 4, loop->step_bytes, pattern);
    case 8:
        return visit_elements(span, 8, loop->step_bytes, pattern);
    default:
        return visit_elements(span, BENCH_LARGEST_ELEMENT, loop->step_bytes, pattern);
    }
}

INLINE const bench_turn *write_next_input(bench_loop *loop)
{
    loop->turn = loop->turn + 1 < loop->turn_count ? loop->turn + 1 : 0;
    if (loop->turn == 0)
        loop->version = loop->version + 1 < BENCH_VERSIONS ? loop->version + 1 : 0;
    const bench_turn *turn = &loop->turns[loop->turn];
    const char *pattern = loop->patterns[loop->version];
    if (turn->input.count == 0)
        return turn;
    if (loop->step_bytes == loop->element_bytes)
        fill_bytes(turn->input.start, turn->input.count * loop->element_bytes, pattern);
    else
        visit_strided(loop, turn->input, pattern);
    return turn;
}

INLINE void read_output(bench_loop *loop, const bench_turn *turn)
{
    if (turn->output.count == 0)
        return;
    if (loop->step_bytes == loop->element_bytes)
        loop->digest += read_bytes(turn->output.start, turn->output.count * loop->element_bytes);
    else
        loop->digest += visit_strided(loop, turn->output, nullptr);
}

WIDEST_VECTORS static void iterate(bench_loop *loop, size_t iterations)
{
    for (size_t i = 0; i < iterations; i++) {
        const bench_turn *turn = write_next_input(loop);
        bench_call_run(turn->call);
        read_output(loop, turn);
    }
}

WIDEST_VECTORS static double time_after_barrier(bench_loop *loop)
{
    const bench_turn *turn = write_next_input(loop);
    bench_call_run(loop->barrier);
    double start = bench_seconds();
    bench_call_run(turn->call);
    read_output(loop, turn);
    return bench_seconds() - start;
}

double bench_loop_run(bench_loop *loop, size_t iterations)
{
    if (loop->barrier) {
        double seconds = 0;
        for (size_t i = 0; i < iterations; i++)
            seconds += time_after_barrier(loop);
        return seconds;
    }
    double start = bench_seconds();
    iterate(loop, iterations);
    return bench_seconds() - start;
}

double bench_loop_overlap(bench_loop *loop, size_t iterations, double busy)
{
    double inside = 0;
    for (size_t i = 0; i < iterations; i++) {
        const bench_turn *turn = write_next_input(loop);
        double called = bench_seconds();
        bench_call_start(turn->call);
        double started = bench_seconds(), computed = started;
        while (computed - started < busy)
            computed = bench_seconds();
        bench_call_wait(turn->call);
        inside += started - called + bench_seconds() - computed;
        read_output(loop, turn);
    }
    return inside;
}
