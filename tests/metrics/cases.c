// Runs cases.ini, whose first lines say what its keys mean.
#include "metrics/suite.h"

#include <math.h>

static GKeyFile *cases;
static char **case_names;

// With " ;; " as a line's end. The caller frees it.
static char *get(const char *name, const char *key, const char *fallback)
{
    g_autofree char *value = g_key_file_get_value(cases, name, key, NULL);
    if (!value)
        return g_strdup(fallback);
    g_auto(GStrv) lines = g_strsplit(value, " ;; ", -1);
    return g_strjoinv("\n", lines);
}

static void check_text(const char *name, const char *key, const char *found)
{
    g_autofree char *expected = get(name, key, NULL);
    ck_assert_msg(!expected || strcmp(expected, found) == 0, "[%s] %s = %s", name, key, found);
}

static void check_values(const char *name, RkFlavor flavor, const RkDataset *dataset, const RkValues *values)
{
    g_autofree char *text = get(name, flavor == RK_EXCLUSIVE ? "exclusive" : "inclusive", "");
    g_auto(GStrv) cells = g_strsplit(text, ", ", -1);
    for (size_t i = 0; cells[i]; i++) {
        g_auto(GStrv) words = g_strsplit(cells[i], " ", 2);
        size_t row = row_named(dataset, words[0]);
        double value = rk_values_get(values, row, 0, flavor);
        g_autofree char *found = !rk_values_has_packets(values, row) ? g_strdup("none")
                                 : isnan(value)                      ? g_strdup("undefined")
                                                                     : g_strdup_printf("%.12g", value);
        ck_assert_msg(strcmp(found, words[1]) == 0, "[%s] %s, not %s", name, found, cells[i]);
    }
}

static void check_tree(const char *name, RkMetrics *metrics)
{
    size_t count;
    const RkMetricNode *nodes = rk_metrics_tree(metrics, &count);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        int change = (i + 1 < count ? nodes[i + 1].depth : 0) - nodes[i].depth;
        g_string_append_printf(text, "%s%.*s%s", nodes[i].name, MAX(-change, 0), "))))))))", change > 0 ? "(" : " ");
    }
    g_autofree char *expected = get(name, "tree", "");
    ck_assert_msg(strstr(text->str, expected), "[%s] %s", name, text->str);
}

static bool run_case(const char *name, const RkDataset *dataset, GError **error)
{
    g_autofree char *rc = get(name, "rc", "");
    g_autofree char *metric_name = get(name, "metric", "x");
    g_autofree char *filter_text = get(name, "filter", "");
    g_autoptr(RkMetrics) metrics = bind_rc(dataset, rc, error);
    const RkMetric *metric = metrics ? rk_metrics_find(metrics, metric_name, error) : NULL;
    g_autoptr(RkFilter) filter = metric ? rk_filter_new(dataset, NULL, "-filters", filter_text, error) : NULL;
    RkQuery query = {&metric, 1, filter, .fold_inlined = g_key_file_has_key(cases, name, "fold_inlined", NULL)};
    g_autoptr(RkValues) values = filter ? rk_query_functions(metrics, &query, error) : NULL;
    if (!values)
        return false;

    check_values(name, RK_EXCLUSIVE, dataset, values);
    check_values(name, RK_INCLUSIVE, dataset, values);
    check_text(name, "unit", rk_unit_name(metric->unit));
    check_text(name, "title", metric->title);
    check_text(name, "kind", metric->is_static ? "static" : metric->adds_up ? "adds up" : "does not add up");
    check_tree(name, metrics);
    g_autofree char *warnings = g_strjoinv("\n", (char **)rk_values_warnings(values));
    g_autofree char *expected = get(name, "warning", NULL);
    ck_assert_msg(expected ? strstr(warnings, expected) != NULL : !*warnings, "[%s] warnings: %s", name, warnings);
    return true;
}

START_TEST(a_case_gives_its_result)
{
    const char *name = case_names[_i];
    g_autofree char *data = get(name, "data", "samples");
    g_autofree char *expected_error = get(name, "error", NULL);
    g_autoptr(RkDataset) dataset = dataset_named(data);
    g_autoptr(GError) error = NULL;
    if (run_case(name, dataset, &error))
        ck_assert_msg(!expected_error, "[%s] no error", name);
    else
        ck_assert_msg(expected_error && strstr(error->message, expected_error), "[%s] %s", name, error->message);
}
END_TEST

void add_case_tests(Suite *suite)
{
    g_autofree char *path = g_build_filename(g_getenv("RK_SOURCE_DIR"), "tests/metrics/cases.ini", NULL);
    cases = g_key_file_new();
    if (!g_key_file_load_from_file(cases, path, 0, NULL))
        g_error("cannot read cases.ini: run the tests with `make check`");
    gsize count;
    case_names = g_key_file_get_groups(cases, &count);
    tcase_add_loop_test(test_case_new(suite, "cases"), a_case_gives_its_result, 0, count);
}
