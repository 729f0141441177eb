// The snapshots of the experiments, in the order of their times.
#pragma once

#include "experiment/format/snapshot_counters.h"
#include "report/session/session.h"

// The counters that packets have, and then two sums of them.
enum { RK_SHOWN_FAULTS = RK_SNAP_COUNTERS, RK_SHOWN_SWITCHES, RK_SHOWN_COUNTERS };

typedef struct {
    const char *key;
    const char *heading;
    RkCellKind unit;
} RkShownCounter;
extern const RkShownCounter rk_shown_counters[RK_SHOWN_COUNTERS];

// Texts belong to the catalog. NAN stands for missing.
typedef struct {
    int64_t process, pid, number;
    const char *program;
    const char *name;
    const char *earlier_name; // of the process's snapshot before it; NULL for its first
    RkSnapshotKind kind;
    double time, length;                   // seconds
    double totals[RK_SHOWN_COUNTERS];      // since its process started; for a level, the level
    double differences[RK_SHOWN_COUNTERS]; // from the snapshot before it
} RkSnapshotRow;

typedef struct {
    GArray *rows; // those that pass the filter
    bool has[RK_SHOWN_COUNTERS];
    bool has_several_processes;
} RkSnapshotRows;

// Adds the filter's caption to the report, and warns of what is missing.
RkSnapshotRows *rk_snapshot_rows_new(const RkSlice *slice, RkReport *report, GError **error);
void rk_snapshot_rows_free(RkSnapshotRows *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkSnapshotRows, rk_snapshot_rows_free)

// Over some rows: a level's largest value, or the sum of the differences. NAN if some of that sum is not known.
double rk_snapshot_rows_total(const RkSnapshotRow *rows, size_t count, size_t counter);

// The order in which counters are shown; each is there once.
extern const size_t rk_shown_order[RK_SHOWN_COUNTERS];
