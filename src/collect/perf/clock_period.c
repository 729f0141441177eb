#include "collect/perf/clock_period.h"

#include "collect/shared/syscall.h"

#define SHORTEST_SHARE 0.9

enum { DRAWS = 128, MOST_PHASES = 64 };

// Samples stay at q phases of a loop if period / loop is close to a fraction with the denominator q. This is the least
// q * |q * ratio - p|, which is 0 for such a fraction and 0.38 for the golden ratio (Diophantine approximation).
static double evenness(double ratio)
{
    double least = 1;
    for (int phases = 1; phases <= MOST_PHASES; phases++) {
        double turns = phases * ratio, whole = (double)(int64_t)(turns + 0.5);
        if (whole > 0)
            least = MIN(least, phases * ABS(turns - whole));
    }
    return least;
}

// Programs that pace themselves choose round periods or rates. Any other loop is left to the chance of the draw.
static double evenness_in_round_loops(double period, double wanted)
{
    static const double loops[] = {1, 1 / 0.6, 2, 2.5, 1 / 0.3, 4, 5};
    double least = evenness(period / wanted);
    for (int64_t decade = 100 * RK_MICROSECOND; (double)decade <= 10 * wanted; decade *= 10)
        for (size_t i = 0; i < G_N_ELEMENTS(loops); i++)
            least = MIN(least, evenness(period / (loops[i] * (double)decade)));
    return least;
}

int64_t rk_draw_clock_period(int64_t wanted, GRand *random)
{
    int64_t best = wanted;
    double best_evenness = 0;
    for (int i = 0; i < DRAWS; i++) {
        int64_t period = (int64_t)((double)wanted * g_rand_double_range(random, SHORTEST_SHARE, 1));
        double found = evenness_in_round_loops((double)period, (double)wanted);
        if (found > best_evenness) {
            best = period;
            best_evenness = found;
        }
    }
    return best;
}
