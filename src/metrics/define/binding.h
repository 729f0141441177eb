// The inside of RkMetrics. Private to src/metrics.
//
// All metrics are compiled into one graph of formulas, whose rows are functions and whose columns are aggregates.
// An aggregate in turn points into the graph of its packet type. A query runs whatever its metrics reach.
#pragma once

#include "metrics/define/statements.h"
#include "metrics/scan/plan.h"

enum { RK_MAX_CHAIN = 1000, RK_MAX_TREE_DEPTH = 32, RK_MAX_PASSES = 8, RK_MAX_AGGREGATES = 10000 };

// Which value of an aggregate a formula reads: a flavor's, or the total.
typedef enum {
    RK_READ_EXCLUSIVE = RK_EXCLUSIVE,
    RK_READ_INCLUSIVE = RK_INCLUSIVE,
    RK_READ_OVERALL,
    RK_READINGS,
} RkAggregateReading;

// The columns of formulas. Each aggregate has one for each reading.
enum { RK_COLUMN_SIZE, RK_COLUMN_ADDRESS, RK_COLUMN_AGGREGATES };

// RK_COLUMN_SIZE or RK_COLUMN_ADDRESS of a function, which may be NULL; NAN if it is unknown.
static inline double rk_static_value(const RkFunction *function, size_t column)
{
    uint64_t value = !function ? 0 : column == RK_COLUMN_SIZE ? function->size : function->address;
    return value ? (double)value : NAN;
}

// How a value varies from row to row.
typedef enum {
    RK_SHAPE_LITERAL,
    RK_SHAPE_STATIC,   // by the function alone
    RK_SHAPE_OVERALL,  // not at all, but it comes from the run
    RK_SHAPE_ADDITIVE, // exclusive values sum to the total
    RK_SHAPE_OTHER,
} RkValueShape;

typedef struct {
    RkValueShape shape;
    RkUnit unit;
    bool in_seconds; // a time that no factor has touched, which a `unit` clause must not convert again
    bool has_duration, is_per_duration; // it reads `duration`; it divides a value of packets by that
} RkTraits;

// An aggregate of arithmetic on times is converted to seconds, but not for a `unit` clause that says what the bare
// numbers count, as in `sum(io: EVT_TIME * 2) unit ns`. So a formula is compiled in both ways.
typedef enum { RK_CONVERTED, RK_AS_WRITTEN, RK_CONVERSIONS } RkConversion;

typedef enum { RK_UNCHECKED, RK_CHECKING, RK_CHECKED } RkCheckState;

// A metric or a group.
typedef struct RkEntry RkEntry;
struct RkEntry {
    RkMetric metric;
    RkStatement *statement;
    RkStatement *expanded; // without macros; NULL until it is checked
    const RkNode *under;   // the argument of its own clause, or of its macro's; or NULL

    RkCheckState state;
    GPtrArray *uses;     // the name nodes of its formula that stand for metrics
    size_t uses_checked; // how many of them
    int chain;           // the length of the longest chain of definitions that starts here
    GError *fault;       // or NULL
    char *missing;       // NULL, or why it was not recorded
    const char *lacks;   // the metric that `missing` is about, if it is another
    int passes;          // over the packets, which `overall()` inside an aggregate adds to
    RkDimension dimension;
    RkTraits traits, traits_as_written;
    RkValue values[RK_READINGS], values_as_written[RK_READINGS];
};

struct RkMetrics {
    const RkDataset *dataset;
    GPtrArray *entries; // in the order of definition
    GPtrArray *private_entries;
    GHashTable *built_ins; // name to RkEntry, for built-ins to refer to
    GHashTable *visible;   // the same for users, with theirs on top
    GHashTable *groups;
    RkMacros *built_in_macros, *users_macros; // neither side sees the other's
    size_t expansion_budget;

    RkPackets *packets;
    RkGraph *formulas;
    GPtrArray *aggregates;
    GHashTable *aggregate_numbers;

    GArray *tree; // NULL until it is asked for
    GPtrArray *tree_faults;
};

// entry_lookup.c

// What `name` means in the definition of `user`; NULL if nothing.
RkEntry *rk_metrics_look_up(const RkMetrics *metrics, const RkEntry *user, const char *name);

RkMacros *rk_metrics_macros(const RkMetrics *metrics, bool built_in);

// Offers the metrics' names, recorded counters first.
void rk_metrics_suggest(const RkMetrics *metrics, RkSuggestion *suggestion);

// Fills `ancestors`, nearest first, and returns how many there are; -1 if an `under` clause is faulty.
int rk_entry_ancestors(const RkMetrics *metrics, const RkEntry *entry, RkEntry *ancestors[RK_MAX_TREE_DEPTH],
                       GError **error);

// metrics.c

// A metric that is known and not faulty, whether recorded or not.
RkEntry *rk_metrics_find_entry(RkMetrics *metrics, const char *name, GError **error);

// An entry that nothing else can refer to. `name` must last as long as the statement.
RkEntry *rk_metrics_add_private(RkMetrics *metrics, RkStatement *statement, const char *name, bool built_in);

// Fails as `rk_metrics_find` does.
const RkMetric *rk_entry_if_usable(RkMetrics *metrics, RkEntry *entry, GError **error);

// The sentence that says why the entry was not recorded. The caller frees it.
char *rk_entry_missing_text(const RkEntry *entry);

// The aggregates that `outputs` read, in order. `formulas` is the metrics' graph, or a copy. Those of `elapsed`, which
// no scan accumulates, are only in the first list.
GPtrArray *rk_metrics_elapsed_of(const RkMetrics *metrics, const RkGraph *formulas, const RkRef *outputs, size_t count);
GPtrArray *rk_metrics_aggregates_of(const RkMetrics *metrics, const RkGraph *formulas, const RkRef *outputs,
                                    size_t count);

// resolve.c

// Checks and compiles a metric and all that it uses, unless that has been done. Its `fault` says how that went.
void rk_entry_resolve(RkMetrics *metrics, RkEntry *entry);

// formula.c

typedef struct {
    RkScope scope;
    RkMetrics *metrics;
    RkEntry *entry;
    RkAggregateReading reading;
    RkConversion conversion;
    int passes;                                     // the most that what has been compiled needs
    GHashTable *traits[RK_CONVERSIONS];             // of the names and calls compiled so far, by node
    GHashTable *calls[RK_CONVERSIONS][RK_READINGS]; // their results, or nested ones would take exponential time
} RkFormulaScope;

// The metrics that it uses must have been compiled.
bool rk_entry_compile(RkMetrics *metrics, RkEntry *entry, GError **error);

// Whether the names among a call's arguments are metrics.
bool rk_call_takes_metrics(const RkNode *call);

// A real value in one row, whose `columns` each have one number; NAN if it is undefined.
double rk_formula_evaluate(const RkGraph *graph, RkValue value, const double *const *columns);

// aggregates.c

bool rk_is_aggregate(const char *name);
const char *rk_aggregate_name(size_t index); // NULL after the last
bool rk_compile_aggregate(RkFormulaScope *scope, const RkNode *node, RkOperand *result, RkTraits *traits,
                          GError **error);
size_t rk_aggregate_number(const RkMetrics *metrics, const RkAggregate *aggregate);

// The formulas' column for an aggregate, which is added unless an equal one is there.
RkRef rk_aggregate_column(RkMetrics *metrics, const RkAggregate *aggregate, RkAggregateReading reading);

// Compiles the value or the condition of an aggregate, and notes in the scope's entry what was not recorded.
bool rk_compile_packet_part(RkFormulaScope *scope, RkPacketType type, const RkNode *node, bool takes_text,
                            RkOperand *result, GError **error);

// narrow.c

// Adds the condition of a call of `where` to every aggregate in `value`.
bool rk_narrow(RkFormulaScope *scope, const RkNode *call, RkValue *value, GError **error);

// traits.c

// `leaves` has the traits of every name and call in the formula.
RkTraits rk_traits_of(const RkNode *node, GHashTable *leaves);
RkTraits rk_traits_of_sum(RkTraits a, RkTraits b);

// The unit of a value with those traits.
RkUnit rk_unit_of(RkDimension dimension, RkTraits traits);
