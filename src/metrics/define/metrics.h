// Definitions bound to a dataset: which metrics there are, what each is, and their tree.
// Functions that take it as const, queries among them, may run on several threads at once. The others compile
// definitions on first use, and need it to themselves.
#pragma once

#include "experiment/dataset/dataset.h"
#include "metrics/define/definitions.h"

typedef struct RkMetrics RkMetrics;

// What a metric's values are. Times of any unit have been converted to seconds.
typedef enum {
    RK_UNIT_NONE, // a plain number
    RK_UNIT_COUNT,
    RK_UNIT_BYTES,
    RK_UNIT_SECONDS,
    RK_UNIT_PER_SECOND,
    RK_UNIT_BYTES_PER_SECOND,
    RK_UNIT_SECONDS_PER_BYTE,
    RK_UNIT_BYTE_SECONDS,
    RK_UNIT_RATIO,
    RK_UNIT_PERCENT, // a fraction, to be shown as a percentage
    RK_UNIT_ADDRESS, // of `address`
    RK_UNIT_TEXT,    // of `name`, whose values are all NAN: the caller prints the function's name
} RkUnit;

// "number", "count", "bytes", "seconds", "bytes/second" and the like, "ratio", "percent", "address", "text".
const char *rk_unit_name(RkUnit unit);

typedef enum { RK_EXCLUSIVE, RK_INCLUSIVE, RK_FLAVORS } RkFlavor;

// A metric that can be evaluated on this dataset. It belongs to its RkMetrics.
typedef struct {
    const char *name;
    const char *title; // the name, if none was given
    const char *help;  // "" if none was given
    RkUnit unit;
    bool adds_up;   // exclusive values sum to the total, so percentages of it mean something
    bool is_static; // a fact about the function, with no flavor: name, size, address and formulas of them
    bool hidden;    // left out of the tree and of `all`, but usable by name
    bool built_in;
    bool chief; // a built-in or counter that earns a default column when it was recorded
} RkMetric;

// Takes the definitions as they are now: bind again to see later ones, which is cheap. `definitions` may then be
// freed. Borrows `dataset`, which must outlive the result.
RkMetrics *rk_metrics_new(const RkDefinitions *definitions, const RkDataset *dataset);
void rk_metrics_free(RkMetrics *metrics);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkMetrics, rk_metrics_free)

#define RK_METRICS_ERROR rk_metrics_error_quark()
GQuark rk_metrics_error_quark(void);

// A faulty definition is reported in another domain, with its file, line and caret.
typedef enum {
    RK_METRICS_ERROR_UNKNOWN,      // the message gives the nearest known name
    RK_METRICS_ERROR_NOT_RECORDED, // the message names the `collect` option
} RkMetricsError;

// Checks the metric's definition on first use. NULL if it is unknown, not recorded or faulty.
const RkMetric *rk_metrics_find(RkMetrics *metrics, const char *name, GError **error);

// A metric for a report's own use: a built-in's name, or a definition as `-define` takes it. Names in it mean the
// built-ins, whatever users have defined, and nothing else can refer to it. Fails as `rk_metrics_find` does.
const RkMetric *rk_metrics_private(RkMetrics *metrics, const char *text, GError **error);

// A metric of `owner` as `metrics` has it, which binds the same definitions to a slice of the same dataset. Fails if
// the slice did not record it.
const RkMetric *rk_metrics_same(RkMetrics *metrics, const RkMetrics *owner, const RkMetric *metric, GError **error);

// A metric whose values are the variance that sampling gives to those of `metric`: 0 if they are exact, and undefined
// if one run cannot tell.
const RkMetric *rk_metrics_variance(RkMetrics *metrics, const RkMetric *metric);

// The metric's value in a row that has no packets; NAN if that depends on the row or on the total.
double rk_metrics_empty_value(const RkMetrics *metrics, const RkMetric *metric);

// The same in the row of a function, whose size and address are known.
double rk_metrics_empty_value_in(const RkMetrics *metrics, const RkMetric *metric, const RkFunction *function);

// A bit for each RkPacketType that the metric is computed from.
uint32_t rk_metrics_packet_types(const RkMetrics *metrics, const RkMetric *metric);

// A node of the metric tree.
typedef struct {
    int depth; // 0 for a main branch
    const char *name;
    const char *title;
    const RkMetric *metric; // NULL for a branch, such as `clock`
} RkMetricNode;

// The recorded metrics that are not hidden, and the branches that hold any, each node before its children. Borrowed.
const RkMetricNode *rk_metrics_tree(RkMetrics *metrics, size_t *count);

// The errors of users' definitions that the tree leaves out because they are faulty, not merely unrecorded.
// Borrowed; ends with NULL.
const char *const *rk_metrics_tree_faults(RkMetrics *metrics);

// What `-explain` says. Each text ends without a newline, and may hold bytes that a terminal should not be sent.
typedef struct {
    char *name;
    char *definition;   // as written; then, a line each, the definitions that it uses
    char *origin;       // "built in", or "file:line"
    char *place;        // "clock > total > totalcpu > user"
    char *not_recorded; // NULL, or the reason; there is then no bytecode
    char *bytecode;     // several lines
} RkExplanation;

// Also explains a metric that was not recorded.
RkExplanation *rk_metrics_explain(RkMetrics *metrics, const char *name, GError **error);
void rk_explanation_free(RkExplanation *explanation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkExplanation, rk_explanation_free)
