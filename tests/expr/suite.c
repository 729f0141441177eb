#include "expr/suite.h"

#include "expr/compile.h"

static bool compile_name(RkScope *scope, const RkNode *node, RkOperand *result, GError **error)
{
    static const char *const names[] = {"a", "b", "c", "ns", "us"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (strcmp(names[i], node->text) == 0) {
            result->value = rk_value_defined(rk_graph_column(scope->graph, i % COLUMNS, RK_TYPE_Integer));
            result->time = i < COLUMNS ? RK_TIME_NONE : i == COLUMNS ? RK_TIME_NANOSECONDS : RK_TIME_MICROSECONDS;
            return true;
        }
    }
    return rk_node_fail(node, error, "unknown name");
}

// A program made for the bounds of a few rows must give them the same results.
static void check_bounded(const RkGraph *graph, const RkRef *outputs, const RkInteger *const *columns, size_t first,
                          size_t count, const Result *results)
{
    RkBounds of_columns[COLUMNS] = {0};
    for (size_t i = 0; i < COLUMNS && columns[i]; i++) {
        of_columns[i] = (RkBounds){{INT64_MAX}, {INT64_MIN}};
        for (size_t row = first; row < first + count; row++)
            of_columns[i] = (RkBounds){{MIN(of_columns[i].low.integer, columns[i][row])},
                                       {MAX(of_columns[i].high.integer, columns[i][row])}};
    }
    g_autoptr(GArray) schedule = rk_graph_schedule(graph, outputs, 2);
    g_autofree RkBounds *bounds = g_new0(RkBounds, rk_graph_size(graph));
    rk_graph_bound(graph, schedule, (RkInputBounds){of_columns, (bool[COLUMNS]){0}, NULL}, bounds);
    g_autoptr(RkProgram) program = rk_program_new(graph, outputs, 2, bounds);
    g_autoptr(RkMachine) machine = rk_machine_new(program);
    rk_machine_run(machine, (RkInput){columns, NULL}, first, count);
    const RkInteger *values = rk_machine_output(machine, 0), *defined = rk_machine_output(machine, 1);
    RkBounds own = bounds[outputs[0]];
    bool agrees = true;
    for (size_t i = 0; i < count; i++) {
        Result result = results[first + i];
        bool is_outside = result.is_real ? result.value.real < own.low.real || result.value.real > own.high.real
                                         : values[i] < own.low.integer || values[i] > own.high.integer;
        agrees &= !is_outside && defined[i] == result.defined && (!result.defined || values[i] == result.value.integer);
    }
    if (!agrees)
        ck_abort_msg("the bounds of rows %zu to %zu are wrong", first, first + count);
}

RkProgram *evaluate(const char *text, const RkInteger *const *columns, size_t rows, Result *results, GError **error)
{
    RkSourceText source = {"test", (char *)text, 1, 1};
    g_autoptr(RkStatement) statement = rk_statement_parse(&source, RK_SYNTAX_EXPRESSION, error);
    g_autoptr(RkGraph) graph = rk_graph_new();
    RkScope scope = {.graph = graph, .name = compile_name, .call = compile_name};
    RkOperand operand;
    if (!statement || !rk_compile(&scope, statement->expression, &operand, error))
        return NULL;

    RkRef outputs[] = {operand.value.number, operand.value.defined};
    RkProgram *program = rk_program_new(graph, outputs, 2, NULL);
    g_autoptr(RkMachine) machine = rk_machine_new(program);
    for (size_t first = 0; first < rows; first += RK_BATCH_ROWS) {
        size_t count = MIN(rows - first, RK_BATCH_ROWS);
        rk_machine_run(machine, (RkInput){columns, NULL}, first, count);
        const RkInteger *values = rk_machine_output(machine, 0), *defined = rk_machine_output(machine, 1);
        for (size_t i = 0; i < count; i++)
            results[first + i] = (Result){defined[i], rk_graph_is_real(graph, operand.value.number), {values[i]}};
    }
    for (size_t first = 0, count = 1; first + count <= rows && count <= RK_BATCH_ROWS; first += count, count *= 2)
        check_bounded(graph, outputs, columns, first, count, results);
    return program;
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("expr");
    add_case_tests(suite);
    add_random_tests(suite);
    return suite;
}
