// Every report of the table of commands, under settings that combine badly, is held to -functions.
#include "config.h"

#include "report/suite.h"

#include <math.h>

typedef enum {
    EACH_FUNCTION, // the rows that `key` gives to a function add up to its exclusive value
    ONE_FUNCTION,  // the rows add up to that of `load`
    WHOLE,         // the rows add up to <Total>
    RUNS,          // it has no metric of packets, so it only has to run
    LACKS_DATA,    // it needs another kind of run, and must say so
} Rule;

typedef struct {
    const char *names; // that share the rule
    Rule rule;
    const char *command; // with $v for the name; NULL for that alone
    const char *column;  // with $m for the metric; NULL for "e.$m"
    const char *key;
    const char *only;   // "KEY=VALUE" of the rows that count
    const char *metric; // NULL for heapallocbytes
    bool has_size;      // its rows are functions, so formulas may use `size`
    bool folds_inlined;
} View;

static const View views[] = {
    {"functions fsummary", EACH_FUNCTION, .key = "name", .has_size = true},
    {"fsingle", ONE_FUNCTION, "$v load", .has_size = true},
    {"callers-callees gprof", EACH_FUNCTION, .column = "a.$m", .key = "name", .only = "role=self", .has_size = true},
    {"csingle", ONE_FUNCTION, "$v load", "a.$m", .only = "role=self", .has_size = true},
    {"cprepend", ONE_FUNCTION, "-csingle load $v main -crmfirst", "a.$m", .only = "role=self"},
    {"cappend", ONE_FUNCTION, "-csingle main $v load -crmfirst", "a.$m", .only = "role=self"},
    {"crmfirst", ONE_FUNCTION, "-csingle main -cappend load $v", "a.$m", .only = "role=self"},
    {"crmlast", ONE_FUNCTION, "-csingle load -cappend main $v", "a.$m", .only = "role=self"},
    {"calltree ctree", EACH_FUNCTION, "-tree_threshold 0 $v bottom-up", "a.$m", "name", "depth=1", .has_size = true},
    {"imbalance", EACH_FUNCTION, .column = "e.$m.mean", .key = "name", .has_size = true},
    {"lines lsummary", EACH_FUNCTION, .key = "symbol"},
    {"pcs psummary", EACH_FUNCTION, .key = "symbol", .folds_inlined = true},
    {"source", ONE_FUNCTION, .command = "$v load"},
#ifdef HAVE_ZYDIS
    {"disasm", ONE_FUNCTION, "$v load", .only = "kind=instruction"},
#else
    {"disasm", LACKS_DATA, .command = "$v load"},
#endif
    {"allocs heap", EACH_FUNCTION, .column = "$m", .key = "stack"},
    {"leaks", EACH_FUNCTION, .column = "$m", .key = "stack", .metric = "heapleakbytes"},
    {"iocallstack", EACH_FUNCTION, .column = "$m", .key = "stack", .metric = "iowritebytes"},
    {"ioactivity iodetail", WHOLE, .column = "$m", .metric = "iowritebytes"},
    {"heapstat", WHOLE, .column = "bytes", .only = "section=allocations"},
    {"iostat", WHOLE, .column = "bytes", .only = "section=write_sizes", .metric = "iowritebytes"},
    {"overview summary", WHOLE, .column = "value", .only = "name=heapallocbytes"},
    {"objects threads processes cpus seconds samples experiment_ids datasize duration", .rule = WHOLE},
    {"by", WHOLE, .command = "$v STACKID"},
    {"indxobj", WHOLE, .command = "$v threads"},
    {"check", WHOLE, "$v '$m > 0'", .column = "left"},
    {"locks", WHOLE, .column = "$m", .only = "role=lock", .metric = "syncn"},
    {"export", EACH_FUNCTION, "-metrics $m $v folded:x", .column = "e.samples", .key = "name"},
    {"html", RUNS, .command = "$v x.html -functions"}, // tests/html holds the page to the reports
    {"explain", RUNS, .command = "$v density"},
    {"sample_detail", RUNS, .command = "$v 1"},
    {"interactive", RUNS, .command = "-functions $v </dev/null"},
    {"object_list metric_list cmetric_list gmetric_list describe header snapshots statistics indxobj_list "
     "lint experiment_list thread_list cpu_list sample_list procstats stalls",
     .rule = RUNS},
    {"races deadlocks ranks dataobjects regions critical waits gains", .rule = LACKS_DATA},
};

#define SKIP "-skip '^wrap_' -object_hide libc "
#define FILTER "-filters 'FNAME(\"work\") SOME IN STACK || !(FNAME(\"load\") SOME IN STACK)' "
#define COMPARE "-compare on old.er "

static const char *const settings[] = {"", SKIP, FILTER, COMPARE, SKIP FILTER COMPARE, SKIP "copy.er"};

static void record_two_builds(void)
{
    g_free(test_output(
        "set -e; run() { cc -g -pthread $2 \"$RK_SOURCE_DIR/tests/report/programs/layers.c\" -o app; "
        "collect -H on -i on -s all -o $1 ./app; }; run old.er; run new.er -DWRAPPER=wrap_new; cp -r new.er copy.er"));
}

static const View *view_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
        g_auto(GStrv) names = g_strsplit(views[i].names, " ", -1);
        if (g_strv_contains((const char *const *)names, name))
            return &views[i];
    }
    ck_abort_msg("-%s is not among the views of " __FILE__, name);
    return NULL;
}

static char *expand(const char *pattern, const char *name, const char *metric)
{
    GString *text = g_string_new(pattern);
    g_autofree char *option = g_strconcat("-", name, NULL);
    g_string_replace(text, "$v", option, 0);
    g_string_replace(text, "$m", metric, 0);
    return g_string_free(text, FALSE);
}

// A stack stands for its innermost function.
static const char *text_in(json_object *row, const char *key)
{
    json_object *value = json_object_object_get(row, key);
    if (json_object_is_type(value, json_type_array))
        value = json_object_object_get(json_object_array_get_idx(value, 0), "function");
    return value ? json_object_get_string(value) : "";
}

// Over the rows below <Total> that `view` counts and, unless that is NULL, gives to `function`. Undefined counts as 0.
static double sum_rows(json_object *report, const View *view, const char *column, const char *function, size_t group)
{
    g_auto(GStrv) only = g_strsplit(view->only ?: "", "=", 2);
    json_object *rows = json_object_object_get(report, "rows");
    double sum = 0;
    for (size_t i = 0; i < json_object_array_length(rows); i++) {
        json_object *row = json_object_array_get_idx(rows, i), *value = json_object_object_get(row, column);
        if (g_str_equal(text_in(row, "name"), "<Total>") || (*only && !g_str_equal(text_in(row, only[0]), only[1])) ||
            (function && !g_str_equal(text_in(row, view->key), function)))
            continue;
        bool is_compared = json_object_is_type(value, json_type_array);
        sum += json_object_get_double(is_compared ? json_object_array_get_idx(value, group) : value);
    }
    return sum;
}

typedef struct {
    const char *name, *setting;
    const View *view;
    json_object *report, *functions;
    double scale; // from the view's values to those of -functions
} Trial;

static void assert_agrees(const Trial *trial, const char *metric, size_t group)
{
    static const View functions = {.key = "name"};
    const View *view = trial->view;
    g_autofree char *column = expand(view->column ?: "e.$m", trial->name, metric);
    g_autofree char *exclusive = g_strconcat("e.", metric, NULL);
    json_object *rows = json_object_object_get(trial->functions, "rows");
    ck_assert_double_gt(sum_rows(trial->functions, &functions, exclusive, NULL, group), 0);
    for (size_t i = 0; i < (view->rule == EACH_FUNCTION ? json_object_array_length(rows) : 1); i++) {
        // In the place of <Total> comes the sum of all rows, which shows any that are too many.
        const char *each = i > 0 ? text_in(json_object_array_get_idx(rows, i), "name") : NULL;
        double expected =
            sum_rows(trial->functions, &functions, exclusive, view->rule == ONE_FUNCTION ? "load" : each, group);
        double found = trial->scale * sum_rows(trial->report, view, column, each, group);
        ck_assert_msg(fabs(found - expected) <= 1e-9 * expected, "%s -%s: %s of %s is %g in group %zu, and not %g",
                      trial->setting, trial->name, column, each ?: "all rows", found, group, expected);
    }
}

static void hold_to_functions(const char *name, const char *setting)
{
    const View *view = view_named(name);
    const char *metric = view->metric ?: "heapallocbytes";
    g_autofree char *command = expand(view->command ?: "$v", name, metric);
    g_autofree char *options = g_strdup_printf("-plumbing off -define 'density = %s / size' -metrics e.%s:e.density %s",
                                               metric, metric, setting);
    if (view->rule == LACKS_DATA) {
        g_autofree char *line = g_strdup_printf("analyze %s %s new.er", options, command);
        assert_refused(line, "analyze: ");
        return;
    }
    bool is_export = g_str_equal(name, "export"), is_imbalance = g_str_equal(name, "imbalance");
    if (is_export)
        g_free(test_output("analyze %s %s new.er", options, command));
    g_autoptr(json_object) report = is_export ? test_report("x") : test_report("%s %s new.er", options, command);
    if (view->rule == RUNS)
        return;

    // Those two put the runs together, and -check judges the last.
    bool compares = strstr(setting, "-compare") && !is_export && !is_imbalance;
    g_autoptr(json_object) functions = test_report("%s %s %s new.er", options, compares ? "" : "-compare off",
                                                   view->folds_inlined ? "-inline off" : "");
    Trial trial = {name, setting, view, report, functions, is_imbalance ? (strstr(setting, ".er") ? 4 : 2) : 1};
    for (size_t group = compares && g_str_equal(name, "check"); group < (compares ? 2 : 1); group++) {
        assert_agrees(&trial, metric, group);
        if (view->has_size)
            assert_agrees(&trial, "density", group);
    }
}

START_TEST(every_view_agrees_with_functions)
{
    record_two_builds();
    g_autofree char *listed = test_output("analyze --help | sed -n '/^Reports:/,/^$/s/^  -\\([^ ]*\\).*/\\1/p'");
    g_auto(GStrv) names = g_strsplit(g_strchomp(listed), "\n", -1);
    ck_assert_uint_gt(g_strv_length(names), G_N_ELEMENTS(views));
    for (char **name = names; *name; name++)
        hold_to_functions(*name, settings[_i]);
}
END_TEST

START_TEST(a_comparison_matches_stacks_as_they_are_shown)
{
    record_two_builds();
    for (const char *const *view = (const char *[]){"allocs", "leaks", "heap", "iocallstack", NULL}; *view; view++) {
        g_autofree char *whole = test_output("analyze -compare on -%s old.er new.er", *view);
        assert_contains(whole, "removed");
        g_autofree char *shown = test_output("analyze " SKIP "-compare on -%s old.er new.er", *view);
        ck_assert_msg(!strstr(shown, "removed") && !strstr(shown, "added"), "%s", shown);
    }
    // The row stands for two stacks of each run.
    g_autoptr(json_object) report = test_report(
        SKIP FILTER "-define 'largest = max(heap: HSIZE)' -metrics largest -compare on -leaks old.er new.er");
    ck_assert_double_eq(compared_value(report, "load", "largest", 1), 3000);
}
END_TEST

void add_every_view_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "every_view");
    tcase_add_loop_test(tests, every_view_agrees_with_functions, 0, G_N_ELEMENTS(settings));
    tcase_add_test(tests, a_comparison_matches_stacks_as_they_are_shown);
}
