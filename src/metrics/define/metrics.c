// Binding, and look-up by name.
#include "metrics/define/binding.h"

G_DEFINE_QUARK(rk_metrics_error, rk_metrics_error)

const char *rk_unit_name(RkUnit unit)
{
    static const char *const names[] = {
        [RK_UNIT_NONE] = "number",
        [RK_UNIT_COUNT] = "count",
        [RK_UNIT_BYTES] = "bytes",
        [RK_UNIT_SECONDS] = "seconds",
        [RK_UNIT_RATIO] = "ratio",
        [RK_UNIT_PERCENT] = "percent",
        [RK_UNIT_ADDRESS] = "address",
        [RK_UNIT_TEXT] = "text",
        [RK_UNIT_PER_SECOND] = "count/second",
        [RK_UNIT_BYTES_PER_SECOND] = "bytes/second",
        [RK_UNIT_SECONDS_PER_BYTE] = "seconds/byte",
        [RK_UNIT_BYTE_SECONDS] = "byte-seconds",
    };
    return names[unit];
}

static void entry_free(gpointer data)
{
    RkEntry *entry = data;
    rk_statement_unref(entry->statement);
    g_clear_pointer(&entry->expanded, rk_statement_unref);
    g_clear_pointer(&entry->uses, g_ptr_array_unref);
    g_clear_error(&entry->fault);
    g_free(entry->missing);
    g_free(entry);
}

// A metric that is one use of a definition with parameters has those of its clauses that it does not give itself.
static void inherit_clauses(RkMacros *macros, const RkStatement *statement, const RkNode *clauses[RK_CLAUSES])
{
    for (int depth = 0; statement && depth <= RK_MAX_MACRO_DEPTH; depth++) {
        for (RkClause clause = 0; clause < RK_CLAUSES; clause++)
            clauses[clause] = clauses[clause] ?: statement->clauses[clause];
        const RkNode *body = statement->expression;
        statement = body && body->kind == RK_NODE_CALL ? g_hash_table_lookup(macros, body->text) : NULL;
    }
}

static RkEntry *entry_new(const RkMetrics *metrics, RkStatement *statement, const char *name, bool built_in)
{
    const RkNode *clauses[RK_CLAUSES] = {NULL};
    inherit_clauses(rk_metrics_macros(metrics, built_in), statement, clauses);
    RkMetric metric = {
        .name = name,
        .title = clauses[RK_CLAUSE_TITLE] ? clauses[RK_CLAUSE_TITLE]->text : name,
        .help = clauses[RK_CLAUSE_HELP] ? clauses[RK_CLAUSE_HELP]->text : "",
        .hidden = clauses[RK_CLAUSE_HIDDEN],
        .built_in = built_in,
        .chief = clauses[RK_CLAUSE_CHIEF],
    };
    return RK_NEW((RkEntry){metric, rk_statement_ref(statement), .under = clauses[RK_CLAUSE_UNDER]});
}

static RkEntry *add_entry(RkMetrics *metrics, RkStatement *statement, const char *name, bool built_in)
{
    RkEntry *entry = entry_new(metrics, statement, name, built_in);
    g_ptr_array_add(metrics->entries, entry);
    g_hash_table_replace(statement->expression ? metrics->visible : metrics->groups, rk_unconst(name), entry);
    if (built_in && statement->expression)
        g_hash_table_replace(metrics->built_ins, rk_unconst(name), entry);
    return entry;
}

static void add_statements(RkMetrics *metrics, const GPtrArray *statements, bool built_in)
{
    for (size_t i = 0; i < statements->len; i++)
        rk_macros_note(rk_metrics_macros(metrics, built_in), statements->pdata[i]);
    RK_EACH_POINTER (RkStatement, statement, statements)
        if (!rk_statement_is_macro(statement))
            add_entry(metrics, statement, statement->name->text, built_in);
}

static void add_counter(RkMetrics *metrics, const RkCounter *counter, size_t tag)
{
    const char *unit = counter->kind == RK_VALUE_NANOSECONDS    ? "ns"
                       : counter->kind == RK_VALUE_MICROSECONDS ? "us"
                       : counter->kind == RK_VALUE_BYTES        ? "bytes"
                                                                : "count";
    // The name comes from a file, and need not be one that the language can spell.
    bool is_plain = g_regex_match_simple("^[A-Za-z_]\\w{0,200}\\z", counter->name, G_REGEX_RAW, 0);
    g_autofree char *fractions =
        rk_dataset_has_fractions(metrics->dataset, counter)
            ? g_strdup_printf(" + sum(hwc: HWCFRAC where HWCTAG == %zu) / %d.0", tag, RK_FRACTION_SCALE)
            : g_strdup("");
    g_autofree char *text =
        g_strdup_printf("define %s = sum(hwc: HWCINT where HWCTAG == %zu)%s unit %s under hwc chief",
                        is_plain ? counter->name : "counter", tag, fractions, unit);
    RkSourceText source = {"builtins.rc", text, 1, 1};
    g_autoptr(RkStatement) statement = rk_statement_parse(&source, RK_SYNTAX_STATEMENT, NULL);
    RkEntry *entry = add_entry(metrics, statement, counter->name, true);
    if (counter->title && *counter->title)
        entry->metric.title = counter->title;
    if (!rk_dataset_has_counter(metrics->dataset, counter))
        entry->missing = g_strdup("only other experiments have this counter");
}

static guint aggregate_hash(gconstpointer key)
{
    const RkAggregate *aggregate = key;
    return (aggregate->value * 1000003 + aggregate->condition) * 31 + g_double_hash(&aggregate->percent);
}

static gboolean aggregate_equal(gconstpointer left, gconstpointer right)
{
    const RkAggregate *a = left, *b = right;
    return a->type == b->type && a->kind == b->kind && a->value == b->value && a->condition == b->condition &&
           a->percent == b->percent && a->takes == b->takes;
}

RkMetrics *rk_metrics_new(const RkDefinitions *definitions, const RkDataset *dataset)
{
    RkMetrics *metrics = RK_NEW((RkMetrics){
        .dataset = dataset,
        .entries = g_ptr_array_new_with_free_func(entry_free),
        .private_entries = g_ptr_array_new_with_free_func(entry_free),
        .built_ins = g_hash_table_new(g_str_hash, g_str_equal),
        .visible = g_hash_table_new(g_str_hash, g_str_equal),
        .groups = g_hash_table_new(g_str_hash, g_str_equal),
        .built_in_macros = rk_macros_new(),
        .users_macros = rk_macros_new(),
        .expansion_budget = RK_EXPANSION_BUDGET,
        .packets = rk_packets_new(dataset),
        .formulas = rk_graph_new(),
        .aggregates = g_ptr_array_new_with_free_func(g_free),
        .aggregate_numbers = g_hash_table_new(aggregate_hash, aggregate_equal),
        .tree_faults = g_ptr_array_new(),
    });
    metrics->packets->macros = metrics->users_macros;
    add_statements(metrics, definitions->built_in, true);
    size_t count;
    const RkCounter *counters = rk_dataset_counters(dataset, &count);
    for (size_t i = 0; i < count; i++)
        add_counter(metrics, &counters[i], i);
    add_statements(metrics, definitions->users, false);
    return metrics;
}

void rk_metrics_free(RkMetrics *metrics)
{
    g_clear_pointer(&metrics->tree, g_array_unref);
    g_ptr_array_unref(metrics->tree_faults);
    g_hash_table_unref(metrics->aggregate_numbers);
    g_ptr_array_unref(metrics->aggregates);
    rk_graph_free(metrics->formulas);
    rk_packets_free(metrics->packets);
    g_hash_table_unref(metrics->groups);
    g_hash_table_unref(metrics->visible);
    g_hash_table_unref(metrics->built_ins);
    g_ptr_array_unref(metrics->private_entries);
    g_ptr_array_unref(metrics->entries);
    g_hash_table_unref(metrics->built_in_macros);
    g_hash_table_unref(metrics->users_macros);
    g_free(metrics);
}

static RkEntry *checked(RkMetrics *metrics, RkEntry *entry, GError **error)
{
    rk_entry_resolve(metrics, entry);
    if (entry->fault)
        g_propagate_error(error, g_error_copy(entry->fault));
    return entry->fault ? NULL : entry;
}

RkEntry *rk_metrics_find_entry(RkMetrics *metrics, const char *name, GError **error)
{
    RkEntry *entry = g_hash_table_lookup(metrics->visible, name);
    if (entry)
        return checked(metrics, entry, error);
    RkSuggestion suggestion = {.wanted = name};
    bool is_branch = g_hash_table_contains(metrics->groups, name);
    if (!is_branch)
        rk_metrics_suggest(metrics, &suggestion);
    g_autofree char *advice = rk_suggestion_text(&suggestion, "; `analyze -metric_list` lists the metrics");
    if (g_hash_table_contains(metrics->users_macros, name))
        g_set_error(error, RK_METRICS_ERROR, RK_METRICS_ERROR_UNKNOWN,
                    "`%s` is a `let` or has parameters, so it is no metric; define one that uses it", name);
    else
        g_set_error(error, RK_METRICS_ERROR, RK_METRICS_ERROR_UNKNOWN,
                    is_branch ? "`%s` is a branch of the tree, not a metric%s" : "unknown metric `%s`%s", name, advice);
    return NULL;
}

char *rk_entry_missing_text(const RkEntry *entry)
{
    if (entry->lacks && strcmp(entry->lacks, entry->metric.name) != 0)
        return g_strdup_printf("`%s` needs `%s`, which was not recorded: %s", entry->metric.name, entry->lacks,
                               entry->missing);
    return g_strdup_printf("`%s` was not recorded: %s", entry->metric.name, entry->missing);
}

// Other profilers' samples are counters, which their users look for under the clock's names.
static char *offer_counter(const RkDataset *dataset, const RkEntry *entry)
{
    bool needs_clock = g_str_equal(entry->missing, rk_schema_feature_advice("clock"));
    RK_EACH_OF (counter, rk_dataset_counters, dataset)
        if (needs_clock && rk_dataset_has_counter(dataset, counter))
            return g_strdup_printf(", or use this recording's `%s`", counter->name);
    return g_strdup("");
}

static const RkMetric *if_recorded(const RkMetrics *metrics, const RkEntry *entry, GError **error)
{
    if (entry && entry->missing) {
        g_autofree char *message = rk_entry_missing_text(entry), *offer = offer_counter(metrics->dataset, entry);
        g_set_error(error, RK_METRICS_ERROR, RK_METRICS_ERROR_NOT_RECORDED, "%s%s", message, offer);
        return NULL;
    }
    return entry ? &entry->metric : NULL;
}

const RkMetric *rk_metrics_find(RkMetrics *metrics, const char *name, GError **error)
{
    return if_recorded(metrics, rk_metrics_find_entry(metrics, name, error), error);
}

const RkMetric *rk_entry_if_usable(RkMetrics *metrics, RkEntry *entry, GError **error)
{
    return if_recorded(metrics, checked(metrics, entry, error), error);
}

RkEntry *rk_metrics_add_private(RkMetrics *metrics, RkStatement *statement, const char *name, bool built_in)
{
    RkEntry *entry = entry_new(metrics, statement, name, built_in);
    g_ptr_array_add(metrics->private_entries, entry);
    return entry;
}

const RkMetric *rk_metrics_same(RkMetrics *metrics, const RkMetrics *owner, const RkMetric *metric, GError **error)
{
    unsigned index = 0;
    if (g_ptr_array_find(owner->entries, metric, &index))
        return rk_entry_if_usable(metrics, metrics->entries->pdata[index], error);
    RkStatement *statement = ((const RkEntry *)metric)->statement;
    return rk_entry_if_usable(metrics, rk_metrics_add_private(metrics, statement, metric->name, metric->built_in),
                              error);
}

const RkMetric *rk_metrics_private(RkMetrics *metrics, const char *text, GError **error)
{
    RkEntry *entry = g_hash_table_lookup(metrics->built_ins, text);
    if (!entry) {
        RkSourceText source = {"report", text, 1, 1};
        g_autoptr(RkStatement) statement = rk_statement_parse(&source, RK_SYNTAX_DEFINITION, error);
        if (!statement)
            return NULL;
        entry = rk_metrics_add_private(metrics, statement, statement->name->text, true);
    }
    return rk_entry_if_usable(metrics, entry, error);
}

static GPtrArray *list_aggregates(const RkMetrics *metrics, const RkGraph *formulas, const RkRef *outputs, size_t count,
                                  bool of_elapsed)
{
    g_autofree bool *columns = g_new0(bool, RK_COLUMN_AGGREGATES + metrics->aggregates->len * RK_READINGS);
    rk_graph_mark_inputs(formulas, outputs, count, columns, NULL);
    GPtrArray *aggregates = g_ptr_array_new();
    for (size_t i = 0; i < metrics->aggregates->len; i++) {
        RkAggregate *aggregate = metrics->aggregates->pdata[i];
        if (memchr(&columns[RK_COLUMN_AGGREGATES + i * RK_READINGS], true, RK_READINGS) &&
            (aggregate->kind == RK_ACCUMULATOR_ELAPSED) == of_elapsed)
            g_ptr_array_add(aggregates, aggregate);
    }
    return aggregates;
}

GPtrArray *rk_metrics_aggregates_of(const RkMetrics *metrics, const RkGraph *formulas, const RkRef *outputs,
                                    size_t count)
{
    return list_aggregates(metrics, formulas, outputs, count, false);
}

GPtrArray *rk_metrics_elapsed_of(const RkMetrics *metrics, const RkGraph *formulas, const RkRef *outputs, size_t count)
{
    return list_aggregates(metrics, formulas, outputs, count, true);
}

uint32_t rk_metrics_packet_types(const RkMetrics *metrics, const RkMetric *metric)
{
    RkValue value = ((const RkEntry *)metric)->values[RK_EXCLUSIVE];
    if (metric->is_static || value.defined == RK_FALSE)
        return 0;
    g_autoptr(GPtrArray) aggregates =
        rk_metrics_aggregates_of(metrics, metrics->formulas, (RkRef[]){value.number, value.defined}, 2);
    uint32_t types = 0;
    for (size_t i = 0; i < aggregates->len; i++)
        types |= 1U << ((const RkAggregate *)g_ptr_array_index(aggregates, i))->type;
    return types;
}
