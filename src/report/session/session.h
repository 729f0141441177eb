// What commands work on: the experiments, the definitions, and the settings so far.
#pragma once

#include "experiment/cluster/cluster.h"
#include "metrics/query/attribution.h"
#include "metrics/query/query.h"
#include "report/base/hiding.h"
#include "report/render/output.h"
#include "symbols/elf/demangle.h"

// An item of a `dmetrics` or `dsort` line, which can be understood only once the experiments are open.
typedef struct {
    char *text;
    char *origin; // "file:line"
} RkDefault;

typedef struct {
    GArray *items;   // of RkDefault, those of later files first
    size_t position; // where the file being read adds its next
} RkDefaults;

// How -source and -disasm look.
typedef struct {
    double source_threshold; // the percentage of the hottest line's value at which a line is marked
    double disassembly_threshold;
    bool shows_bytes;
    bool hides_source; // between instructions
} RkListingSettings;

// The texts are interned, and NULL unless they were set.
typedef struct {
    RkCompareMode mode;
    const char *by;
    const char *legend;
} RkCompareSettings;

typedef struct RkComparison RkComparison;

// The parts of the filter (selections.h).
typedef enum {
    RK_CONDITION_DESCENDANTS,
    RK_CONDITION_THREADS,
    RK_CONDITION_CPUS,
    RK_CONDITION_SAMPLES,
    RK_CONDITION_FILTER,
    RK_CONDITION_REPORT, // only while one report is made
    RK_CONDITIONS,
} RkConditionKind;

typedef struct {
    const char *text; // an interned expression; NULL keeps all
    bool is_used;     // by a report
} RkCondition;

// A session owns everything in it.
typedef struct {
    GPtrArray *paths; // of the experiments
    RkDefinitions *definitions;
    RkDataset *dataset; // use rk_session_dataset
    RkMetrics *metrics; // use rk_session_metrics
    RkOutput *output;
    GPtrArray *warnings;      // for the next report
    char *origin;             // of the command being run
    bool is_in_rc;            // the command that runs is from an rc file
    GPtrArray *index_objects; // the user's, of RkIndexObject
    bool has_dropped_all;     // so that no other experiment is sought
    bool has_failed;          // an error has been told, and the work went on
    bool is_quiet;

    char *metric_list;    // NULL for the default
    char *sort;           // NULL for the list's first metric
    bool sort_by_default; // `dsort` applies
    bool sort_is_new;     // no report has come since `-sort`
    RkDefaults default_metrics;
    RkDefaults default_sorts;
    RkCondition conditions[RK_CONDITIONS];
    char *filter_text; // of them all
    RkFilter *filter;
    int64_t limit; // 0 for none, -1 if it was not set
    RkNameStyle name_style;
    bool name_has_object;
    bool fold_inlined;
    bool parts_async; // `-async off`
    RkHiding *hiding;
    GPtrArray *fragment; // of GStrv: a function's name, and perhaps its number
    RkTreeShape tree;    // a depth of 0 is the default
    RkPrintMode print_mode;
    RkCompareSettings compare;
    RkComparison *comparison; // while a view runs under those settings; or NULL
    bool accepts_partial;
    bool check_has_failed;
    RkSearch *search;
    RkListingSettings listing;
    const RkCluster *team; // that it leads, under -mpi; borrowed
} RkSession;

RkSession *rk_session_new(void);
void rk_session_free(RkSession *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkSession, rk_session_free)

// Whether one was named, or lies in the current folder.
bool rk_session_has_experiment(const RkSession *session);

// Opens the experiments on first use; if none was named, the newest in the current folder.
const RkDataset *rk_session_dataset(RkSession *session, GError **error);

// Forgets all that came from the experiments, so that `paths` may change.
void rk_session_close(RkSession *session);

// Valid until the definitions change.
RkMetrics *rk_session_metrics(RkSession *session, GError **error);
void rk_session_definitions_changed(RkSession *session);

// Evaluates `metrics` (of RkMetric) under the current settings. Adds the filter and any warnings to `table`.
RkValues *rk_session_query(RkSession *session, const GPtrArray *metrics, RkReport *report, GError **error);

// The same for groups of packets. `grouping` is NULL for functions.
RkValues *rk_session_query_groups(RkSession *session, const GPtrArray *metrics, const RkGrouping *grouping,
                                  RkReport *report, GError **error);

// For other kinds of rows: the query of the current settings, which is valid until the next is made; and what adds its
// captions and warnings once it has run.
RkQuery rk_session_new_query(RkSession *session, const GPtrArray *metrics);
void rk_session_note_query(RkSession *session, const RkValues *values, RkReport *report);
void rk_session_note_settings(RkSession *session, const char *const *warnings, RkReport *report);

// Opens the experiments, and refuses the report if they lack packets of that type.
bool rk_session_require(RkSession *session, RkPacketType type, const RkReport *report, GError **error);

// Whether the next report goes to a terminal, as text.
bool rk_session_is_read_by_eye(const RkSession *session);

// How many rows a table of functions may have.
size_t rk_session_row_limit(const RkSession *session);

// The same for a table whose rows have stacks.
size_t rk_session_stack_limit(const RkSession *session);

void rk_session_warn(RkSession *session, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Prints it, and after a first failure what the experiments have lost, which may be the true cause.
void rk_session_say_error(const RkSession *session, const GError *error);

// Takes over the report, adds the warnings that apply, and queues it for printing.
void rk_session_report(RkSession *session, RkReport *report);
