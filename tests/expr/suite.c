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

RkProgram *evaluate(const char *text, const RkInteger *const *columns, size_t rows, Result *results, GError **error)
{
    RkSourceText source = {"test", (char *)text, 1, 1};
    g_autoptr(RkStatement) statement = rk_statement_parse(&source, RK_SYNTAX_EXPRESSION, error);
    g_autoptr(RkGraph) graph = rk_graph_new();
    RkScope scope = {.graph = graph, .name = compile_name, .call = compile_name};
    RkOperand operand;
    if (!statement || !rk_compile(&scope, statement->expression, &operand, error))
        return NULL;

    RkProgram *program = rk_program_new(graph, (RkRef[]){operand.value.number, operand.value.defined}, 2, NULL);
    g_autoptr(RkMachine) machine = rk_machine_new(program);
    for (size_t first = 0; first < rows; first += RK_BATCH_ROWS) {
        size_t count = MIN(rows - first, RK_BATCH_ROWS);
        rk_machine_run(machine, (RkInput){columns, NULL}, first, count);
        const RkInteger *values = rk_machine_output(machine, 0), *defined = rk_machine_output(machine, 1);
        for (size_t i = 0; i < count; i++)
            results[first + i] = (Result){defined[i], rk_graph_is_real(graph, operand.value.number), {values[i]}};
    }
    return program;
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("expr");
    add_case_tests(suite);
    add_random_tests(suite);
    return suite;
}
