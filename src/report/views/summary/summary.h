// What the parts of -summary share.
#pragma once

#include "report/session/session.h"
#include "report/views/findings.h"

typedef struct {
    const char *metric, *title;
    enum { RK_ON_CPU, RK_BLOCKED, RK_NEITHER } kind;
} RkSummaryState;

// Together they are `total`.
enum { RK_SUMMARY_STATES = 13 };
extern const RkSummaryState rk_summary_states[RK_SUMMARY_STATES];

// These get a line where they are not 0, as do the counters. NULL ends them.
extern const char *const rk_summary_others[];

// `values` are the functions', for `metrics`. Borrows the session.
typedef struct {
    RkSession *session;
    const RkCatalog *catalog;
    RkReport *report;
    GPtrArray *metrics;
    RkValues *values;
    bool is_for_page;
    size_t idle_threads; // that are set apart
} RkSummary;

// A built-in's total, or 0 if it was not recorded or not asked for.
double rk_summary_total(const RkSummary *summary, const char *name);
double rk_summary_total_at(const RkSummary *summary, int index);

// The metric's index in the query, or -1.
int rk_summary_find(const RkSummary *summary, const char *name);

// The same for a state's time outside the idle threads.
int rk_summary_find_state(const RkSummary *summary, const RkSummaryState *state);

// idle_threads.c: if there are some beside others, counts them, and sets a condition that their packets pass.
bool rk_summary_find_idle_threads(RkSummary *summary, char **condition, GError **error);

// first_screen.c: hands the report to the session, and adds the top functions and the commands to type next.
void rk_summary_show_screen(RkSummary *summary);

// worst.c: the lock, the file and the leak that cost most.
bool rk_summary_add_worst(RkSummary *summary, GError **error);

// changes.c: what a comparison has in place of states, metrics and the worst.
bool rk_summary_add_changes(RkSummary *summary, GError **error);

// missing_traces.c: the traces that are missing, wholly or in part.
bool rk_summary_add_gaps(const RkSummary *summary, GError **error);

// caveats.c
void rk_summary_add_caveats(RkSummary *summary);
