#include "report/compare/noise.h"

#include <math.h>

// Student's t for 95%, both tails.
static const struct {
    double freedom, t;
} quantiles[] = {{1, 12.706}, {1.5, 6.017}, {2, 4.303}, {3, 3.182}, {5, 2.571}, {10, 2.228}, {INFINITY, 1.960}};

// The logarithm of Student's t is nearly linear in 1 / freedom.
static double student_t(double freedom)
{
    size_t i = 1;
    while (quantiles[i].freedom < freedom)
        i++;
    double low = 1 / quantiles[i - 1].freedom, high = 1 / quantiles[i].freedom;
    return quantiles[i - 1].t * pow(quantiles[i].t / quantiles[i - 1].t, (low - 1 / freedom) / (low - high));
}

double rk_moments_mean(const RkMoments *moments)
{
    return moments->count > 0 ? moments->sum / (double)moments->count : NAN;
}

void rk_moments_add(RkMoments *moments, double value, double sampling_variance)
{
    if (isnan(value))
        return;
    double before = moments->count > 0 ? rk_moments_mean(moments) : value;
    moments->count++;
    moments->sum += value;
    moments->squares += (value - before) * (value - rk_moments_mean(moments));
    moments->sampling += sampling_variance < 0 ? 0 : sampling_variance; // rounding can leave a ratio's just below 0
}

typedef struct {
    double variance; // of one run
    double freedom;
} Estimate;

// Runs that agree exactly, as small counts often do, do not show that there is no noise.
static Estimate estimate(const RkMoments *moments)
{
    double count = (double)moments->count, rounding = 1e-12 * rk_moments_mean(moments);
    if (moments->squares > rounding * rounding)
        return (Estimate){moments->squares / (count - 1), count - 1};
    return (Estimate){moments->sampling / count, INFINITY};
}

double rk_noise_margin(const RkMoments *a, const RkMoments *b)
{
    if (a->count == 0 || b->count == 0)
        return NAN;
    if (a->count == 1 && b->count > 1)
        return rk_noise_margin(b, a);
    Estimate first = estimate(a), second = estimate(b);
    // A single run varies at least as those of the other group do.
    if (b->count == 1 && isfinite(first.freedom) && !(second.variance > first.variance))
        return student_t(first.freedom) * sqrt(first.variance * (1 + 1 / (double)a->count));

    // Welch's test.
    double x = first.variance / (double)a->count, y = second.variance / (double)b->count;
    if (!(x + y > 0))
        return x + y;
    return student_t((x + y) * (x + y) / (x * x / first.freedom + y * y / second.freedom)) * sqrt(x + y);
}
