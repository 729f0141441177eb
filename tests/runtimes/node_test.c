// Records JavaScript programs that tell their own stacks and times. $RK_NODE chooses the program.
#include "support/programs.h"

#define NODE "\"${RK_NODE:-node}\""
#define PROGRAM(name) "\"$RK_SOURCE_DIR/tests/runtimes/programs/" name "\""

static bool has_node(void)
{
    return can_run(NODE " -v", "node is not installed");
}

static void add_to(GHashTable *sums, const char *key, size_t bytes)
{
    bytes += GPOINTER_TO_SIZE(g_hash_table_lookup(sums, key));
    g_hash_table_insert(sums, g_strdup(key), GSIZE_TO_POINTER(bytes));
}

// Each line ends in a blank and a number, and lines may repeat what precedes that.
static GHashTable *add_up(const char *lines)
{
    GHashTable *sums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(GStrv) split = g_strsplit(lines, "\n", -1);
    for (char **line = split; *line && **line; line++) {
        char *blank = strrchr(*line, ' ');
        *blank = '\0';
        add_to(sums, *line, g_ascii_strtoull(blank + 1, NULL, 10));
    }
    return sums;
}

static void assert_same_sums(const char *expected_lines, const char *found_lines)
{
    g_autoptr(GHashTable) expected = add_up(expected_lines);
    g_autoptr(GHashTable) found = add_up(found_lines);
    ck_assert_uint_gt(g_hash_table_size(expected), 20);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, expected);
    for (void *key, *sum; g_hash_table_iter_next(&iterator, &key, &sum);)
        ck_assert_msg(g_hash_table_lookup(found, key) == sum, "%s: %zu bytes, not %zu", (char *)key,
                      GPOINTER_TO_SIZE(g_hash_table_lookup(found, key)), GPOINTER_TO_SIZE(sum));
}

#define WRITES "analyze -filters 'IOFNAME == \"/dev/null\"' -metrics i.iowritebytes -limit 0 "

enum { INTERPRETED, OPTIMIZED, BASELINE, TIERS };

START_TEST(traced_calls_have_the_stacks_and_lines_of_a_stack_trace)
{
    static const char *const flags[] = {"--no-opt --no-sparkplug", "--no-sparkplug --no-concurrent-recompilation",
                                        "--no-opt --always-sparkplug"};
    if (!has_node())
        return;
    // Node 24 keeps no positions for Maglev's code, and does not export the sizes of its bytecodes.
    g_autofree char *version = test_output(NODE " -v");
    bool lacks_lines = g_str_has_prefix(version, "v24.");
    g_free(test_output("collect -a off -p off -i on -o x.er " NODE " --expose-gc --allow-natives-syntax %s %s %s",
                       flags[_i], lacks_lines ? "--no-maglev" : "", PROGRAM("stacks.js")));
    // The program knows no columns, and none of Node's own frames.
    g_autofree char *expected_stacks = test_output("cat stacks");
    g_autofree char *stacks = test_output(
        WRITES "-export folded:- x.er | sed -E 's/^.*;([(]anonymous[)]:1:1 [(]stacks.js|later|inWorker)/\\1/; "
               "s/;write;.* /;write /; s/ [(]stacks.js[)]//; s/(:[0-9]+):[0-9]+/\\1/g'");
    assert_same_sums(expected_stacks, stacks);

    if (_i == BASELINE && lacks_lines)
        return;
    g_autofree char *expected_lines = test_output("cat lines");
    g_autofree char *lines = test_output(WRITES "-printmode csv -lines x.er | sed -nE 's/(:[0-9]+):[0-9]+/\\1/; "
                                                "s/^([0-9]+),\"(.*) in \"\"stacks.js.*/\\2 \\1/p'");
    assert_same_sums(expected_lines, lines);
}

START_TEST(samples_and_waits_have_javascripts_functions)
{
    if (!has_node())
        return;
    g_autofree char *printed =
        test_output("cp " PROGRAM("times.js") " . && %scollect -a off -o x.er " NODE " %s times.js",
                    _i ? lock_down() : "", _i ? "--no-opt" : "");
    assert_expectations(printed, "x.er");
    g_autoptr(json_object) user = test_report("-metrics e.totalcpu:i.totalcpu -limit 0 x.er");
    ck_assert_double_gt(test_cell(user, "mix", "e.totalcpu"), 0.5 * test_cell(user, "spin", "i.totalcpu"));
    g_autoptr(json_object) machine = test_report("-metrics i.totalcpu -limit 0 -viewmode machine x.er");
    ck_assert_ptr_null(test_row(machine, "mix"));
}

START_TEST(attaching_names_blocked_and_running_threads)
{
    if (!has_node())
        return;
    test_write_file("app.js", "const threads = require('worker_threads');\n"
                              "function idle() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); }\n"
                              "function step(n) { return n < 2 ? n : step(n - 1) + step(n - 2); }\n"
                              "function busy() { require('fs').writeFileSync('ready', ''); for (;;) step(20); }\n"
                              "if (threads.isMainThread) { new threads.Worker(__filename); idle(); } else busy();\n");
    g_autoptr(TestRun) run = test_run(
        NODE " app.js & trap 'kill -9 $!' EXIT; " UNTIL("[ -e ready ]") "collect -a off -p hi -P $! -t 0.5 -o x.er");
    ck_assert_msg(run->status == 0, "%s", run->err);
    g_autoptr(json_object) report = test_report("-metrics i.total:i.totalcpu -limit 0 x.er");
    ck_assert_double_gt(test_cell(report, "idle", "i.total"), 0.4);
    if (strstr(run->err, "<No-stack>"))
        test_skip("perf events are refused");
    else
        ck_assert_double_gt(test_cell(report, "step", "i.totalcpu"), 0.7 * test_cell(report, "<Total>", "i.totalcpu"));
}

static const char *const map_flags[] = {"", "--perf-basic-prof", "--perf-prof"};

START_TEST(a_regular_expression_is_named_by_the_flag_that_is_advised)
{
    if (!has_node())
        return;
    test_write_file("app.js",
                    "function match() { /(a+)+b/.test('a'.repeat(18)); }\n"
                    "for (const start = process.cpuUsage(); process.cpuUsage(start).user < 200000;) match();\n"
                    "console.log(process.pid);\n");
    g_autofree char *summary = test_output("pid=$(collect -a off -p hi -o x.er " NODE
                                           " %s app.js) && rm -f /tmp/perf-$pid.map && analyze -summary x.er",
                                           map_flags[_i]);
    ck_assert_int_eq(strstr(summary, "node --perf-basic-prof supplies") != NULL, _i == 0);
    ck_assert_int_eq(strstr(summary, "(a+)+b") != NULL, _i != 0);
    g_autoptr(json_object) report = test_report("-metrics i.totalcpu -limit 0 x.er");
    ck_assert_double_gt(test_cell(report, "match", "i.totalcpu"), 0.1);
}

START_TEST(an_unknown_version_is_told_and_has_native_stacks)
{
    test_write_file("future.c", "int major __asm__(\"_ZN2v88internal7Version6major_E\") = 99;\n"
                                "void version(void) __asm__(\"_ZN2v82V810GetVersionEv\");\n"
                                "void version(void) { for (volatile int i = 0; i < 100000000; i++); }\n"
                                "int main(void) { version(); }\n");
    g_autoptr(TestRun) run = test_run("cc -rdynamic -o node future.c && collect -a off -o x.er ./node && analyze x.er");
    assert_contains(run->err, "of V8");
    assert_contains(run->out, "v8::V8::GetVersion");
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("node");
    TCase *traces = test_case_new(suite, "traces");
    tcase_add_loop_test(traces, traced_calls_have_the_stacks_and_lines_of_a_stack_trace, 0, TIERS);
    TCase *samples = test_case_new(suite, "samples");
    tcase_add_loop_test(samples, samples_and_waits_have_javascripts_functions, 0, 2);
    tcase_add_test(samples, attaching_names_blocked_and_running_threads);
    tcase_add_loop_test(samples, a_regular_expression_is_named_by_the_flag_that_is_advised, 0, G_N_ELEMENTS(map_flags));
    tcase_add_test(samples, an_unknown_version_is_told_and_has_native_stacks);
    return suite;
}
