// Runs cases.ini, and tests the limits.
#include "expr/suite.h"
#include "expr/syntax.h"

#include <inttypes.h>

enum { MAX_ROWS = 16 };

static GKeyFile *cases;
static char **case_names;

// "a: 30 7 8, b: 10 0 16". Returns the number of rows.
static size_t read_columns(const char *text, int64_t cells[COLUMNS][MAX_ROWS])
{
    size_t rows = 1;
    g_auto(GStrv) columns = g_strsplit(text ? text : "", ", ", -1);
    for (size_t i = 0; columns[i]; i++) {
        g_auto(GStrv) values = g_strsplit(columns[i] + strlen("a: "), " ", -1);
        for (rows = 0; values[rows]; rows++)
            cells[columns[i][0] - 'a'][rows] = g_ascii_strtoll(values[rows], NULL, 10);
    }
    return rows;
}

static char *print_results(const Result *results, size_t rows)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < rows; i++) {
        if (!results[i].defined)
            g_string_append(text, "undefined ");
        else if (results[i].is_real)
            g_string_append_printf(text, "%g ", results[i].value.real);
        else
            g_string_append_printf(text, "%" PRId64 " ", results[i].value.integer);
    }
    return g_strchomp(g_string_free(text, FALSE));
}

START_TEST(a_case_gives_its_result)
{
    const char *name = case_names[_i];
    g_autofree char *columns = g_key_file_get_value(cases, name, "columns", NULL);
    g_autofree char *expression = g_key_file_get_value(cases, name, "expression", NULL);
    g_autofree char *expected = g_key_file_get_value(cases, name, "result", NULL);
    g_autofree char *expected_error = g_key_file_get_value(cases, name, "error", NULL);
    int instructions = g_key_file_get_integer(cases, name, "instructions", NULL);

    int64_t cells[COLUMNS][MAX_ROWS] = {{0}};
    size_t rows = read_columns(columns, cells);
    Result results[MAX_ROWS];
    g_autoptr(GError) error = NULL;
    g_autoptr(RkProgram) program =
        evaluate(expression, (const RkInteger *[]){cells[0], cells[1], cells[2]}, rows, results, &error);
    g_autofree char *found = program ? print_results(results, rows) : g_strdup(error->message);
    ck_assert_msg(expected_error ? !program && strstr(found, expected_error) : strcmp(found, expected) == 0, "[%s] %s",
                  name, found);
    if (program && instructions)
        ck_assert_msg((int)program->instructions->len == instructions, "[%s] %u", name, program->instructions->len);
}
END_TEST

static char *repeat(const char *before, size_t count, const char *middle, const char *after)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        g_string_append(text, before);
    g_string_append(text, middle);
    for (size_t i = 0; i < count; i++)
        g_string_append(text, after);
    return g_string_free(text, FALSE);
}

// The value for a = 1, or the error's message. The caller frees it.
static char *outcome(const char *expression)
{
    Result result;
    g_autoptr(GError) error = NULL;
    g_autoptr(RkProgram) program =
        evaluate(expression, (const RkInteger *[COLUMNS]){(int64_t[]){1}}, 1, &result, &error);
    return program ? print_results(&result, 1) : g_strdup(error->message);
}

START_TEST(nesting_works_up_to_the_limit_and_is_refused_past_it)
{
    static const char *const forms[][2] = {{"(", ")"}, {"-", ""}, {"", "*a"}, {"0?0:", ""}, {"", " IN 1"}};
    g_autofree char *deep = repeat(forms[_i][0], RK_MAX_NESTING, "a", forms[_i][1]);
    g_autofree char *value = outcome(deep);
    ck_assert_str_eq(value, "1");
    for (size_t depth = RK_MAX_NESTING + 1; depth < 13000; depth += 11000) {
        g_autofree char *deeper = repeat(forms[_i][0], depth, "a", forms[_i][1]);
        g_autofree char *refusal = outcome(deeper);
        assert_contains(refusal, "limit of 1000 levels");
        ck_assert_uint_lt(strlen(refusal), 400);
    }
}
END_TEST

START_TEST(a_long_list_is_not_deep)
{
    GString *text = g_string_new("a IN (");
    for (int i = 9000; i > 0; i--)
        g_string_append_printf(text, "%d%c", i, i > 1 ? ',' : ')');
    g_autofree char *expression = g_string_free(text, FALSE);
    g_autofree char *value = outcome(expression);
    ck_assert_str_eq(value, "1");
}
END_TEST

START_TEST(an_overlong_statement_is_refused)
{
    g_autofree char *text = repeat(" ", RK_MAX_STATEMENT_BYTES, "a", "");
    g_autofree char *refusal = outcome(text);
    assert_contains(refusal, "limit of 65536 bytes");
}
END_TEST

START_TEST(an_error_shows_its_line_and_a_caret)
{
    g_autofree char *message = outcome("a && \\\n\t\"é\x1b\" == nothing");
    ck_assert_str_eq(message, "test:2:10: unknown name\n"
                              "     \"é \" == nothing\n"
                              "             ^~~~~~~");
}
END_TEST

void add_case_tests(Suite *suite)
{
    g_autofree char *path = g_build_filename(g_getenv("RK_SOURCE_DIR"), "tests/expr/cases.ini", NULL);
    cases = g_key_file_new();
    if (!g_key_file_load_from_file(cases, path, 0, NULL))
        g_error("cannot read cases.ini: run the tests with `make check`");
    gsize count;
    case_names = g_key_file_get_groups(cases, &count);

    TCase *tests = test_case_new(suite, "cases");
    tcase_add_loop_test(tests, a_case_gives_its_result, 0, count);
    tcase_add_loop_test(tests, nesting_works_up_to_the_limit_and_is_refused_past_it, 0, 5);
    tcase_add_test(tests, a_long_list_is_not_deep);
    tcase_add_test(tests, an_overlong_statement_is_refused);
    tcase_add_test(tests, an_error_shows_its_line_and_a_caret);
}
