// What commands work on: the experiments that are open, the definitions, and the settings so far.
#pragma once

#include "experiment/cluster/cluster.h"
#include "metrics/query/query.h"
#include "report/base/hiding.h"
#include "report/base/names.h"
#include "report/render/output.h"
#include "report/session/settings.h"

// An item of a `dmetrics` or `dsort` line, which can be understood only once the experiments are open.
typedef struct {
    char *text;
    char *origin; // "file:line"
} RkDefault;

typedef struct {
    GArray *items;   // of RkDefault, those of later files first
    size_t position; // where the file being read adds its next
} RkDefaults;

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
    char *text;   // an expression; NULL keeps all
    bool is_used; // by a report
} RkCondition;

// A session owns everything in it.
typedef struct {
    RkSettings settings;
    GPtrArray *paths; // of the experiments
    RkDefinitions *definitions;
    RkDataset *dataset; // use rk_session_dataset
    RkMetrics *metrics; // use rk_session_metrics
    RkOutput *output;
    GPtrArray *warnings;      // for the next report
    GArray *damage;           // the RkQuery.damage of its queries
    char *origin;             // of the command being run
    bool is_in_rc;            // the command that runs is from an rc file
    GPtrArray *index_objects; // the user's, of RkIndexObject
    bool has_dropped_all;     // so that no other experiment is sought
    bool has_failed;          // an error has been told, and the work went on

    bool sort_is_new; // no report has come since `-sort`
    RkDefaults default_metrics;
    RkDefaults default_sorts;
    RkCondition conditions[RK_CONDITIONS];
    char *filter_text; // of them all
    RkFilter *filter;
    GArray *whatifs; // of RkWhatIf (latency.h)
    RkHiding *hiding;
    GPtrArray *fragment;      // of GStrv: a function's name, and perhaps its number
    RkComparison *comparison; // while a view runs under those settings; or NULL
    RkParts *parts;           // likewise, for `-compare_by`
    bool check_has_failed;
    RkSearch *search;
    const RkCluster *team; // that it leads, under -mpi; borrowed
} RkSession;

// What a query reads: all of a session's packets, or one part of a comparison. Borrows it all.
typedef struct {
    RkSession *session; // for its settings and warnings alone
    RkDataset *dataset;
    RkMetrics *metrics; // bound to `dataset`
    RkFilter *filter;   // or NULL
} RkSlice;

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

// Makes the filter anew from `conditions`, if the experiments are open.
bool rk_session_apply_conditions(RkSession *session, GError **error);

// The metrics must have been bound.
RkSlice rk_session_slice(RkSession *session);

// Evaluates `metrics` (of RkMetric) under the current settings. Adds the filter and any warnings to `report`.
// `grouping` is NULL for rows of functions.
RkValues *rk_slice_query_groups(const RkSlice *slice, const GPtrArray *metrics, const RkGrouping *grouping,
                                RkReport *report, GError **error);
RkValues *rk_session_query_groups(RkSession *session, const GPtrArray *metrics, const RkGrouping *grouping,
                                  RkReport *report, GError **error);

// Adds what rk_metrics_private gives to `list`, unless it fails.
bool rk_add_private_metric(GPtrArray *list, RkMetrics *metrics, const char *text, GError **error);
// `texts` are as that takes them, and end with NULL.
GPtrArray *rk_private_metrics(RkMetrics *metrics, const char *const *texts, GError **error);
RkValues *rk_session_query_private(RkSession *session, const char *const *texts, const RkGrouping *grouping,
                                   RkReport *report, GError **error);

// For other kinds of rows: the query of the current settings, which is valid until the next is made; and what adds its
// captions and warnings once it has run.
RkQuery rk_slice_new_query(const RkSlice *slice, const GPtrArray *metrics);
RkQuery rk_session_new_query(RkSession *session, const GPtrArray *metrics);
void rk_session_note_query(RkSession *session, const RkValues *values, RkReport *report);
void rk_session_note_settings(RkSession *session, const char *const *warnings, RkReport *report);

// Makes what queries have put in `damage` the dataset's warnings. Noting a query, and queuing a report, do it too.
void rk_session_note_damage(const RkSession *session);

// Refuses the report if packets of that type were not recorded. The second opens the experiments first.
bool rk_slice_require(const RkSlice *slice, RkPacketType type, const RkReport *report, GError **error);
bool rk_session_require(RkSession *session, RkPacketType type, const RkReport *report, GError **error);

// The names of `functions` (of size_t) under `-name`.
RkNames *rk_session_names(const RkSession *session, const GArray *functions);

// The argument of -header and -statistics: an experiment's number from 1, or 0 for NULL and "all".
bool rk_session_choose_experiment(RkSession *session, const char *command, const char *word, size_t *chosen,
                                  GError **error);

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
