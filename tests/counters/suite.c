#include "counters/suite.h"

#include <unistd.h>

bool can_count(const char *event)
{
    g_autoptr(TestRun) run = test_run("collect -p off -a off -O probe.er -h %s true && rm -r probe.er", event);
    if (run->status == 0)
        return true;
    ck_assert_msg(run->status < 128 && strstr(run->err, "collect: cannot count "), "status %d: %s", run->status,
                  run->err);
    test_skip(g_strchomp(run->err));
    return false;
}

const char *drop_privilege(void)
{
    if (geteuid() != 0)
        return "";
    g_free(test_output("cp -r \"$(dirname \"$(command -v collect)\")/..\" install && chmod -R a+rwX ."));
    return "setpriv --reuid=65534 --regid=65534 --clear-groups install/bin/";
}

double total_of(const char *column, const char *arguments)
{
    g_autoptr(json_object) report = test_report("%s -metrics %s", arguments, column);
    return test_cell(report, "<Total>", column);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("counters");
    add_event_tests(suite);
    add_overflow_tests(suite);
    add_outside_tests(suite);
    return suite;
}
