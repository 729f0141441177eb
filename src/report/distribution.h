// Reports that count packets by classes of size or duration, a section for each distribution.
#pragma once

#include "report/session.h"

// The texts are packet expressions, but for `name` and `title`.
typedef struct {
    const char *name; // "allocations"
    const char *title;
    RkPacketType type;
    const char *where;
    const char *measure; // the property that is classed: a size, or a time in nanoseconds
    const char *count;   // what a packet adds to each column
    const char *bytes;
    const char *time; // or NULL
} RkDistribution;

// `time_heading` stands above the column of times.
RkReport *rk_distribution_report_new(const char *view, const char *time_heading);

bool rk_distribution_add(RkReport *report, RkSession *session, const RkDistribution *distribution, GError **error);

// A row that is no class, but something that happened in one process.
typedef struct {
    const char *section;
    const char *title;
    const char *name;
    double bytes;
    double seconds;
    int64_t pid;
} RkMoment;

void rk_distribution_add_moment(RkReport *report, const RkMoment *moment);
