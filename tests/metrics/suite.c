#include "metrics/suite.h"

size_t row_named(const RkDataset *dataset, const char *name)
{
    const RkCatalog *catalog = rk_dataset_catalog(dataset);
    size_t count;
    const RkFunction *functions = rk_catalog_functions(catalog, &count);
    for (size_t i = 0; i < count; i++) {
        if (strcmp(rk_catalog_text(catalog, functions[i].symbol), name) == 0)
            return i;
    }
    ck_assert_str_eq(name, "<Total>");
    return RK_ROW_TOTAL;
}

RkMetrics *bind_rc(const RkDataset *dataset, const char *rc, GError **error)
{
    test_write_file("test.rc", rc);
    g_autoptr(RkDefinitions) definitions = rk_definitions_new();
    g_autoptr(GPtrArray) settings = rk_definitions_load(definitions, "test.rc", error);
    return settings ? rk_metrics_new(definitions, dataset) : NULL;
}

double value_of(RkMetrics *metrics, const RkDataset *dataset, const char *name, const char *function, RkFlavor flavor)
{
    g_autoptr(GError) error = NULL;
    const RkMetric *metric = rk_metrics_find(metrics, name, &error);
    ck_assert_msg(metric, "%s", error->message);
    g_autoptr(RkValues) values = rk_query_functions(metrics, &(RkQuery){.metrics = &metric, .metric_count = 1}, &error);
    ck_assert_msg(values, "%s", error->message);
    return rk_values_get(values, row_named(dataset, function), 0, flavor);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("metrics");
    add_case_tests(suite);
    add_rc_tests(suite);
    add_attribution_tests(suite);
    add_random_tests(suite);
    add_concurrent_tests(suite);
    return suite;
}
