// A metric's definition, place and bytecode, for people.
#include "expr/program.h"
#include "metrics/define/binding.h"

// A definition on one line, without `define`. With `whole` unset, also without the clauses that leave its value alone.
static void append_definition(GString *text, const RkStatement *statement, bool whole)
{
    const RkUnitClause *unit = rk_unit_clause(statement->clauses[RK_CLAUSE_UNIT]);
    g_autofree char *written = g_strdup(statement->source.text + statement->name->span.start);
    if (!whole)
        written[statement->body_end - statement->name->span.start] = '\0';
    g_auto(GStrv) lines = g_regex_split_simple("\\s*\\\\?\\s*\\n\\s*", g_strstrip(written), G_REGEX_RAW, 0);
    g_autofree char *line = g_strjoinv(" ", lines);
    g_string_append(text, line);
    if (!whole && unit)
        g_string_append_printf(text, " unit %s", unit->name);
}

static char *list_definitions(const RkMetrics *metrics, RkEntry *entry)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    g_ptr_array_add(queue, entry);
    for (size_t i = 0; i < queue->len; i++) {
        const RkEntry *next = g_ptr_array_index(queue, i);
        g_string_append(text, i ? "\n" : "");
        append_definition(text, next->statement, i == 0);
        g_string_append(text, i && next->missing ? "  # not recorded" : "");
        RK_EACH_POINTER (RkStatement, macro, next->expanded->borrowed)
            if (macro != next->statement && g_hash_table_add(listed, macro))
                append_definition(g_string_append(text, macro->is_let ? "\nlet " : "\n"), macro, false);
        RK_EACH_POINTER (const RkNode, use, next->uses) {
            RkEntry *used = rk_metrics_look_up(metrics, next, use->text);
            if (g_hash_table_add(listed, used))
                g_ptr_array_add(queue, used);
        }
    }
    return g_string_free(text, FALSE);
}

static char *describe_place(const RkMetrics *metrics, const RkEntry *entry)
{
    GString *text = g_string_new(NULL);
    RkEntry *ancestors[RK_MAX_TREE_DEPTH];
    for (int i = rk_entry_ancestors(metrics, entry, ancestors, NULL); i-- > 0;)
        g_string_append_printf(text, "%s > ", ancestors[i]->metric.name);
    g_string_append(text, entry->metric.name);
    return g_string_free(text, FALSE);
}

// Accumulators are shown as t0, t1..., by their place in `aggregates`.
static void append_accumulators(GString *text, const RkPlan *plan, const RkProgram *program, GPtrArray *aggregates)
{
    static const char *const mnemonics[] = {[RK_ACCUMULATOR_INTEGER_SUM] = "sum",
                                            [RK_ACCUMULATOR_REAL_SUM] = "sum.r",
                                            [RK_ACCUMULATOR_MAXIMUM] = "max.r",
                                            [RK_ACCUMULATOR_HISTOGRAM] = "bucket",
                                            [RK_ACCUMULATOR_DISTINCT] = "distinct"};
    for (size_t i = 0; i < plan->groups->len; i++) {
        RkAggregateGroup group = g_array_index(plan->groups, RkAggregateGroup, i);
        const uint32_t *outputs = &program->outputs[RK_OUTPUT_GROUPS + 2 * i];
        for (size_t bit = 0; bit < group.count; bit++) {
            const RkAggregate *aggregate = g_ptr_array_index(plan->aggregates, group.first + bit);
            guint number = 0;
            g_ptr_array_find(aggregates, aggregate, &number);
            g_string_append_printf(text, "  t%-2u = %-7s r%u by stack r%u, if bit %zu of r%u\n", number,
                                   mnemonics[aggregate->kind], outputs[1], program->outputs[RK_OUTPUT_STACK], bit,
                                   outputs[0]);
        }
    }
}

static void append_packet_program(GString *text, RkMetrics *metrics, RkPacketType type, GPtrArray *aggregates)
{
    g_autoptr(RkPlan) plan = rk_plan_new(metrics->packets, type, aggregates, &(RkRef){RK_TRUE}, 1, false);
    if (plan->aggregates->len == 0)
        return;
    size_t count;
    const RkProperty *properties = rk_dataset_properties(metrics->dataset, &count);
    g_autofree const char **columns = g_new(const char *, count + 1);
    columns[rk_piece_column(metrics->dataset)] = "NTICK_USEC";
    for (size_t i = 0; i < count; i++)
        columns[i] = properties[i].name;
    g_autoptr(RkProgram) program = rk_program_new(plan->graph, (RkRef *)plan->outputs->data, plan->outputs->len, NULL);
    g_string_append_printf(text, "for each %s packet:\n", rk_schema_packet(type)->name);
    rk_program_print(program, columns, (const char *const *)metrics->packets->table_names->pdata, text);
    append_accumulators(text, plan, program, aggregates);
}

static void append_row_program(GString *text, const RkMetrics *metrics, RkValue value, const GPtrArray *aggregates)
{
    static const char *const readings[RK_READINGS] = {"exclusive", "inclusive", "overall"};
    g_autoptr(GPtrArray) columns = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(columns, (int)(RK_COLUMN_AGGREGATES + metrics->aggregates->len * RK_READINGS));
    columns->pdata[RK_COLUMN_SIZE] = g_strdup("size");
    columns->pdata[RK_COLUMN_ADDRESS] = g_strdup("address");
    for (size_t column = RK_COLUMN_AGGREGATES; column < columns->len; column++) {
        const RkAggregate *aggregate = metrics->aggregates->pdata[(column - RK_COLUMN_AGGREGATES) / RK_READINGS];
        columns->pdata[column] = aggregate->kind == RK_ACCUMULATOR_ELAPSED ? g_strdup("elapsed") : NULL;
    }
    for (size_t i = 0; i < aggregates->len; i++) {
        size_t first = RK_COLUMN_AGGREGATES + rk_aggregate_number(metrics, aggregates->pdata[i]) * RK_READINGS;
        for (RkAggregateReading reading = 0; reading < RK_READINGS; reading++)
            columns->pdata[first + reading] = g_strdup_printf("%s t%zu", readings[reading], i);
    }
    RkRef outputs[] = {value.number, value.defined};
    g_autoptr(RkProgram) program = rk_program_new(metrics->formulas, outputs, value.defined == RK_TRUE ? 1 : 2, NULL);
    g_string_append(text, "for each row (the exclusive value):\n");
    rk_program_print(program, (const char *const *)columns->pdata, NULL, text);
    g_string_append_printf(text, "  return r%u", program->outputs[0]);
    if (program->output_count > 1)
        g_string_append_printf(text, ", defined if r%u", program->outputs[1]);
}

static char *list_bytecode(RkMetrics *metrics, const RkEntry *entry)
{
    GString *text = g_string_new(NULL);
    RkValue value = entry->values[RK_READ_EXCLUSIVE];
    g_autoptr(GPtrArray) aggregates =
        rk_metrics_aggregates_of(metrics, metrics->formulas, (RkRef[]){value.number, value.defined}, 2);
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
        append_packet_program(text, metrics, type, aggregates);
    append_row_program(text, metrics, value, aggregates);
    return g_string_free(text, FALSE);
}

RkExplanation *rk_metrics_explain(RkMetrics *metrics, const char *name, GError **error)
{
    RkEntry *entry = rk_metrics_find_entry(metrics, name, error);
    if (!entry)
        return NULL;
    const RkSourceText *source = &entry->statement->source;
    return RK_NEW((RkExplanation){
        .name = g_strdup(name),
        .definition = list_definitions(metrics, entry),
        .origin =
            entry->metric.built_in ? g_strdup("built in") : g_strdup_printf("%s:%d", source->origin, source->line),
        .place = describe_place(metrics, entry),
        .not_recorded = entry->missing ? rk_entry_missing_text(entry) : NULL,
        .bytecode = entry->missing ? NULL : list_bytecode(metrics, entry),
    });
}

void rk_explanation_free(RkExplanation *explanation)
{
    g_free(explanation->name);
    g_free(explanation->definition);
    g_free(explanation->origin);
    g_free(explanation->place);
    g_free(explanation->not_recorded);
    g_free(explanation->bytecode);
    g_free(explanation);
}
