#include "code/suite.h"

bool build_hot(const char *compiler_and_flags)
{
    g_autofree char *compiler = g_strndup(compiler_and_flags, strcspn(compiler_and_flags, " "));
    if (!has_program(compiler))
        return false;
    g_free(test_output("[[ -d src ]] || { mkdir src && cp \"$RK_SOURCE_DIR\"/tests/code/programs/{hot.c,mix.h} src; }"
                       " && %s src/hot.c -o hot",
                       compiler_and_flags));
    return true;
}

void record_heap(const char *options)
{
    g_free(test_output("collect -O a.er -p off -H on %s ./hot", options));
}

int marked_line(const char *file, const char *mark)
{
    g_autofree char *found = test_output("grep -an '// %s$' src/%s", mark, file);
    return (int)g_ascii_strtoll(found, NULL, 10);
}

size_t row_count(json_object *report)
{
    return json_object_array_length(json_object_object_get(report, "rows"));
}

json_object *row_at(json_object *report, size_t row)
{
    return json_object_array_get_idx(json_object_object_get(report, "rows"), row);
}

double number_of(json_object *row, const char *key)
{
    return json_object_get_double(json_object_object_get(row, key));
}

json_object *line_row(json_object *report, const char *function, int line)
{
    for (size_t i = 0; i < row_count(report); i++) {
        json_object *row = row_at(report, i);
        if (number_of(row, "line") == line &&
            (g_str_equal(text_of(row, "function"), function) || g_str_equal(text_of(row, "symbol"), function)))
            return row;
    }
    ck_abort_msg("no line %d of %s in %.1500s", line, function, json_object_get_string(report));
}

double column_sum(json_object *report, const char *key)
{
    double sum = 0;
    for (size_t i = 1; i < row_count(report); i++)
        sum += number_of(row_at(report, i), key);
    return sum;
}

const char *warnings_of(json_object *report)
{
    return json_object_to_json_string_ext(json_object_object_get(report, "warnings"),
                                          JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("code");
    add_line_tests(suite);
    add_disassembly_tests(suite);
    add_finding_tests(suite);
    add_debuginfod_tests(suite);
    return suite;
}
