#include "sync/suite.h"

static bool has(json_object *row, const char *column, const char *text)
{
    return g_strcmp0(json_object_get_string(json_object_object_get(row, column)), text) == 0;
}

size_t count_rows(json_object *report, const char *column, const char *text, const char *other_column,
                  const char *other_text)
{
    json_object *rows = json_object_object_get(report, "rows");
    size_t count = 0;
    for (size_t i = 0; i < json_object_array_length(rows); i++) {
        json_object *row = json_object_array_get_idx(rows, i);
        count += has(row, column, text) && has(row, other_column, other_text);
    }
    return count;
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("sync");
    add_wait_tests(suite);
    add_contention_tests(suite);
    add_deadlock_tests(suite);
    return suite;
}
