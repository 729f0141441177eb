// Whether two groups of runs differ by more than chance.
#pragma once

#include <stddef.h>

// One figure's values in the runs of a group. Start with zeros.
typedef struct {
    size_t count;
    double sum;
    double squares;  // of the deviations from the mean
    double sampling; // the sum of the variances that sampling gives the values
} RkMoments;

// An undefined value is left out.
void rk_moments_add(RkMoments *moments, double value, double sampling_variance);

// NAN if it has no values.
double rk_moments_mean(const RkMoments *moments);

// The difference of the means exceeds this by chance in 5% of comparisons. NAN if that is unknown.
double rk_noise_margin(const RkMoments *a, const RkMoments *b);
