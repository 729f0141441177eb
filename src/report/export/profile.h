// The filtered packets as weighted stacks, which is what most viewers read. They add the weights up, so only metrics
// that add up are in it.
#pragma once

#include "report/export/export.h"
#include "report/export/export_stacks.h"

// Leave unnamed fields zero.
typedef struct {
    RkFrameGrain grain;
    bool has_one_metric; // that of -sort, or else the first
    bool allows_negative;
    const char *labels[RK_MAX_KEYS]; // properties that keep samples of one stack apart; then NULL
} RkProfileShape;

typedef struct {
    uint32_t path;
    size_t group; // a row of `groups`, whose keys from 1 on are the labels
} RkSample;

typedef struct {
    GPtrArray *metrics; // of RkMetric; at least one
    RkExportStacks *stacks;
    GArray *samples; // of RkSample, in the order of their paths. Without labels, a path has at most one
    GArray *values;  // of double, by sample and then metric: exclusive, and in the metric's unit
    RkValues *groups;
} RkProfile;

RkProfile *rk_profile_new(const RkExport *export, const RkProfileShape *shape, GError **error);
void rk_profile_free(RkProfile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkProfile, rk_profile_free)

static inline const RkSample *rk_profile_sample(const RkProfile *profile, size_t sample)
{
    return &g_array_index(profile->samples, RkSample, sample);
}

static inline double rk_profile_value(const RkProfile *profile, size_t sample, size_t metric)
{
    return g_array_index(profile->values, double, (sample * profile->metrics->len) + metric);
}

// For formats that hold whole numbers: turns times into nanoseconds, and scales a metric that has fractions, with a
// warning. Returns each metric's unit, such as "nanoseconds", "bytes", "count" or "millionths". The caller frees the
// array, but not its texts.
const char **rk_profile_make_whole(RkProfile *profile, const RkExport *export, GError **error);
