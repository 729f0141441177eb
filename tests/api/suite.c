#include "api/suite.h"

bool build_with_library(const char *compiler_and_flags, const char *source)
{
    lock_down();
    g_autofree char *command = g_strconcat(
        compiler_and_flags,
        " -Wl,--no-as-needed $(PKG_CONFIG_PATH=$PWD/install/lib/pkgconfig pkg-config --cflags --libs reckon)", NULL);
    g_autofree char *path = g_strconcat("api/programs/", source, NULL);
    return build_program(command, path);
}

double inclusive(const char *function, const char *metric, const char *filter)
{
    g_autoptr(json_object) report = test_report("-filters '%s' -metrics i.%s a.er", filter, metric);
    g_autofree char *column = g_strconcat("i.", metric, NULL);
    return test_cell(report, function, column);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("api");
    add_counters_tests(suite);
    add_markers_tests(suite);
    add_regions_tests(suite);
    add_latency_tests(suite);
    add_snapshots_tests(suite);
    return suite;
}
