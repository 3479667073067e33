#include "verdict.h"

#include "bench/support.h"

#include <math.h>
#include <string.h>

constexpr double LEAST_GAIN = 0.05;

/* The noise is the spread of the ratios, without the best and the worst. */
double tune_judge(double ratios[TUNE_PAIRS])
{
    double median = bench_quantile(ratios, TUNE_PAIRS, 0.5);
    double noise = ratios[TUNE_PAIRS - 2] - ratios[1];
    return 1 - median > fmax(LEAST_GAIN, noise) ? median : 1;
}

static bool wins(const tune_cell *cell, const char *name)
{
    return cell->winner && strcmp(cell->winner, name) == 0;
}

static bool is_no_slower(const tune_cell *cell, const char *name)
{
    for (const tune_candidate *c = cell->candidates; c < cell->candidates + cell->count; c++)
        if (strcmp(c->name, name) == 0)
            return c->measured > 0 && c->measured <= cell->candidates[0].measured;
    return false;
}

/* Halfway in ratio, and no further than a factor of two. */
static size_t towards(const tune_cell *from, const tune_cell *to)
{
    double ratio = sqrt((double)to->bytes / (double)from->bytes);
    return (size_t)((double)from->bytes * fmin(fmax(ratio, 0.5), 2));
}

/* Times are close to linear in size, so what is no slower at two sizes is no slower between them.
 * A rule therefore reaches towards a neighbouring size only if its algorithm held up there. */
static void print_rule(FILE *out, const tune_cell *first, const tune_cell *last, bool has_previous,
                       bool has_next)
{
    const char *name = first->winner;
    size_t least = first->bytes <= sizeof(double) ? 0 : first->bytes, most = last->bytes;
    if (has_previous && is_no_slower(first - 1, name))
        least = towards(first, first - 1) + 1;
    if (has_next && is_no_slower(last + 1, name))
        most = towards(last, last + 1);
    (void)fputs(hiercoll_collective_name(first->collective), out);
    if (first->collective != HIERCOLL_BARRIER)
        (void)fprintf(out, " %zu-%zu", least, most);
    (void)fprintf(out, " = %s  #", name);
    for (const tune_cell *cell = first; cell <= last; cell++)
        (void)fprintf(out, "%s %.2fx %s at %zu", cell > first ? "," : "", 1 / cell->ratio,
                      cell->candidates[0].name, cell->bytes);
    (void)fputc('\n', out);
}

size_t tune_print_rules(FILE *out, const tune_cell *cells, size_t count)
{
    size_t rules = 0;
    for (size_t first = 0, end; first < count; first = end) {
        end = first + 1;
        if (!cells[first].winner)
            continue;
        while (end < count && wins(&cells[end], cells[first].winner))
            end++;
        print_rule(out, &cells[first], &cells[end - 1], first > 0, end < count);
        rules++;
    }
    return rules;
}
