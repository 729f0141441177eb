// Holds a profile to what its program printed (see measure.h), within the errors of "How exact the numbers are" in
// docs/collect.md.
#include "support/programs.h"

#include <math.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { FUNCTION, COLUMN, VALUE, TOLERANCE, FIELDS };

// What the errors of one run depend on.
typedef struct {
    double tick; // the kernel's; 0 until the conditions are read
    double period;
    double cpu, queued, overhead; // of all threads
} Conditions;

static Conditions read_conditions(json_object *report, const char *arguments)
{
    struct timespec resolution;
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    Conditions conditions = {.tick = (double)resolution.tv_nsec / 1e9};

    g_autoptr(json_object) header = test_report("-header %s", strrchr(arguments, ' ') ?: arguments);
    const char *clock = json_object_get_string(json_object_object_get(test_row(header, "clock"), "value"));
    if (clock && g_str_has_prefix(clock, "every ")) {
        conditions.period = g_ascii_strtod(clock + strlen("every "), NULL) / 1e3;
        conditions.cpu = test_cell(report, "<Total>", "i.totalcpu");
        conditions.queued = test_cell(report, "<Total>", "i.wait");
        g_autoptr(json_object) own =
            test_report("-metrics e.overhead -limit 1 %s", strrchr(arguments, ' ') ?: arguments);
        conditions.overhead = test_cell(own, "<Total>", "e.overhead");
    }
    return conditions;
}

// So much CPU time, with the queueing that went with it in this run.
static double stretched(const Conditions *conditions, double cpu)
{
    return cpu + (cpu < conditions->cpu ? cpu / conditions->cpu : 1) * conditions->queued;
}

// The table in docs/development.md gives the reasons.
static double modelled_tolerance(const Conditions *conditions, char **fields, double value)
{
    double tick = conditions->tick, longest_interval = 1.5 * conditions->period + tick;
    double sampling = longest_interval + conditions->period + conditions->overhead;
    if (g_str_equal(fields[TOLERANCE], "timed"))
        return value / 100 + stretched(conditions, 3 * tick);
    ck_assert_str_eq(fields[TOLERANCE], "sampled");
    if (g_str_has_suffix(fields[COLUMN], ".totalcpu"))
        return value / 100 + sampling + 2 * tick;
    return value / 100 + stretched(conditions, sampling + 3 * tick);
}

static bool is_defined(const char *function)
{
    g_autoptr(TestRun) run = test_run("shopt -s nullglob; nm -C program *.so | grep -E ' [tTW] %s($|[(.])'", function);
    return *run->out;
}

void assert_expectations(const char *lines, const char *experiment)
{
    g_autoptr(json_object) report = test_report("-metrics ei.all %s", experiment);
    g_auto(GStrv) expectations = g_strsplit(lines, "\n", -1);
    g_autoptr(GString) wrong = g_string_new(NULL);
    Conditions conditions = {0};
    ck_assert_msg(g_strv_length(expectations) > 1, "the program expects nothing");
    for (char **line = expectations; **line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, " ", -1);
        ck_assert_uint_eq(g_strv_length(fields), FIELDS);
        if (!test_row(report, fields[FUNCTION]) && !is_defined(fields[FUNCTION])) {
            g_string_append_printf(wrong, "%s has no row, and is no function of the program; ", fields[FUNCTION]);
            continue;
        }
        double found = test_cell_or_zero(report, fields[FUNCTION], fields[COLUMN]);
        double value = g_ascii_strtod(fields[VALUE], NULL), tolerance = g_ascii_strtod(fields[TOLERANCE], NULL);
        if (g_ascii_isalpha(*fields[TOLERANCE])) {
            if (conditions.tick == 0)
                conditions = read_conditions(report, experiment);
            tolerance = modelled_tolerance(&conditions, fields, value);
        }
        if (!(fabs(found - value) <= tolerance))
            g_string_append_printf(wrong, "%s %s is %f, not %f within %f; ", fields[FUNCTION], fields[COLUMN], found,
                                   value, tolerance);
        if (tolerance > 0 && g_getenv("RK_MARGINS"))
            dprintf(STDOUT_FILENO, "MARGIN %.2f %s: %s: found %f, tolerance %f\n", fabs(found - value) / tolerance,
                    tcase_name(), *line, found, tolerance);
    }
    ck_assert_msg(wrong->len == 0, "%.1500s", wrong->str);
}
