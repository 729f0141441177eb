// Reports that count packets by classes of size or duration, a section for each distribution.
#pragma once

#include "report/compare/measures.h"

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

// `subject` is the caption. `time_heading` stands above the column of times; with NULL, text has none.
RkReport *rk_distribution_report_new(RkSession *session, const char *view, const char *subject,
                                     const char *time_heading);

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

// The same for a comparison, which shows only the bytes: the total of the first of `measures`.
void rk_distribution_add_bytes(RkReport *report, const RkMoment *moment, const RkMeasures *measures);
