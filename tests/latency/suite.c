#include "latency/suite.h"

double total_of(const char *metric, const char *arguments)
{
    g_autoptr(json_object) report = test_report("%s -define 'it = %s' -metrics e.it x.er", arguments, metric);
    return test_cell(report, "<Total>", "e.it");
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("latency");
    add_model_tests(suite);
    add_program_tests(suite);
    return suite;
}
