// Records Java programs that tell their own stacks, with the `java` and `javac` in PATH.
#include "support/programs.h"

// The tests' folders lie side by side, so the first compiles for all.
static bool build(void)
{
    if (!has_program("javac") || !can_run("test $(uname -m) = x86_64", "HotSpot's frames are read on x86-64 alone"))
        return false;
    g_free(test_output("[ -d ../classes/demo ] || javac -J-XX:TieredStopAtLevel=1 -encoding UTF-8 -Xlint:all -Werror "
                       "-d ../classes \"$RK_SOURCE_DIR\"/tests/jvm/programs/*.java; cp -r ../classes/demo ."));
    return true;
}

// A line for each stack of Java's frames: their names, each after a semicolon, and a value.
static char *folded_stacks(const char *settings)
{
    return test_output("analyze %s -object_select '[java]' -export folded:- x.er "
                       "| sed 's/^/;/; s/;<[^;]*[.]so[^;]*>//g; s/;<java>//g'",
                       settings);
}

static const char *const compilers[] = {"-Xint", "-Xbatch -XX:TieredStopAtLevel=1", "-Xbatch -XX:-TieredCompilation",
                                        "-XX:-Inline"};

START_TEST(traced_calls_have_the_stacks_and_lines_of_a_stack_trace)
{
    if (!build())
        return;
    g_autofree char *printed = test_output("collect -a off -p off -i on -o x.er java %s demo.Stacks", compilers[_i]);
    static const char settings[] = "-filters 'IOFNAME == \"/dev/null\"' -metrics i.iowritebytes";
    g_autoptr(json_object) lines = test_report("%s -limit 0 -lines x.er", settings);
    g_autofree char *folded = folded_stacks(settings);
    g_auto(GStrv) expectations = g_strsplit(g_strchomp(printed), "\n", -1);
    ck_assert_uint_gt(g_strv_length(expectations), 20);
    for (char **line = expectations; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, "\t", -1);
        if (g_str_equal(fields[0], "stack")) {
            g_autofree char *stack = g_strdup_printf(
                ";%s;java.io.FileOutputStream.write;java.io.FileOutputStream.writeBytes %s\n", fields[1], fields[2]);
            assert_contains(folded, stack);
        } else {
            g_autofree char *row = g_strdup_printf("%s, line %s in \"Stacks.java\"", fields[1], fields[2]);
            ck_assert_double_eq(test_cell(lines, row, "i.iowritebytes"), g_ascii_strtod(fields[3], NULL));
        }
    }
}

START_TEST(a_class_is_not_mistaken_for_one_that_was_unloaded)
{
    enum { CLASSES = 20 };
    if (!build())
        return;
    g_autofree char *unloaded = test_output(
        "collect -a off -p hi -i on -o x.er java %s demo.Churn %d",
        _i ? "-Xbatch -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=3m" : "-Xint -XX:+UseSerialGC", CLASSES);
    ck_assert_double_ge(g_ascii_strtod(unloaded, NULL), CLASSES - 1);
    g_autoptr(json_object) report = test_report("-metrics i.iowritebytes -limit 0 x.er");
    for (int i = 1; i <= CLASSES; i++) {
        g_autofree char *method = g_strdup_printf("demo.Churn$Class%03d.step", i);
        ck_assert_double_eq(test_cell(report, method, "i.iowritebytes"), 2 * i);
    }
}

// Returns the CPU time in `a` and its callees, whose stacks must all be possible ones.
static double assert_true_callers(void)
{
    g_autofree char *folded = folded_stacks("-filters 'THRNAME == \"main\"' -metrics totalcpu");
    g_auto(GStrv) stacks = g_strsplit(g_strchomp(folded), "\n", -1);
    double found = 0;
    for (char **stack = stacks; *stack; stack++) {
        if (!g_regex_match_simple("[.]a[_; ]", *stack, 0, 0) || strstr(*stack, "<Stack-unwind-failed>"))
            continue;
        ck_assert_msg(g_regex_match_simple("^;demo.Calls.main;demo.Calls.a"
                                           "(;demo.Calls.(One.a_b(;demo.Calls.One.a_b_c(;demo.Calls.One.a_b_c_d)?)?|"
                                           "Two.a_b(;demo.Calls.Two.a_b_e)?|Three.a_b(;demo.Calls.Three.a_b_f)?))?"
                                           "(;(?!demo)[^;]*)* [0-9]+$",
                                           *stack, 0, 0),
                      "this stack cannot be: %s", *stack);
        found += g_ascii_strtod(strrchr(*stack, ' '), NULL) / 1e9;
    }
    return found;
}

START_TEST(samples_in_half_built_frames_have_their_true_callers)
{
    if (!build())
        return;
    g_autofree char *printed = test_output("collect -a off -p hi -o x.er java %s demo.Calls 0.7", compilers[_i]);
    g_autoptr(json_object) report = test_report("-filters 'THRNAME == \"main\"' -metrics totalcpu x.er");
    double own = g_ascii_strtod(printed, NULL) - test_cell(report, "<Profiling-overhead>", "e.totalcpu");
    ck_assert_double_eq_tol(assert_true_callers(), own, 0.1 * own);
}

START_TEST(the_stacks_of_a_large_program_are_whole)
{
    if (!build())
        return;
    g_free(test_output("collect -a off -p hi -o x.er javac -J-XX:TieredStopAtLevel=1 -encoding UTF-8 -d . "
                       "\"$RK_SOURCE_DIR\"/tests/jvm/programs/*.java"));
    g_autoptr(json_object) report = test_report("-filters 'THRNAME == \"main\"' -metrics i.totalcpu -limit 0 x.er");
    double lost = test_cell_or_zero(report, "<Torn-frames>", "i.totalcpu") +
                  test_cell_or_zero(report, "<Stack-unwind-failed>", "i.totalcpu");
    ck_assert_double_lt(lost, 0.03 * test_cell(report, "com.sun.tools.javac.Main.main", "i.totalcpu"));
}

START_TEST(the_view_mode_chooses_frames)
{
    if (!build())
        return;
    g_free(test_output("%scollect -a off -o x.er java -Xint demo.Calls 0.3", lock_down()));
    static const struct {
        const char *mode;
        bool has_method, has_machine;
    } modes[] = {{"user", true, false}, {"expert", true, true}, {"machine", false, true}};
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
        g_autoptr(json_object) report = test_report("-metrics i.totalcpu -limit 0 -viewmode %s x.er", modes[i].mode);
        ck_assert_int_eq(test_row(report, "demo.Calls.a") != NULL, modes[i].has_method);
        ck_assert_int_eq(test_row(report, "Interpreter") != NULL, modes[i].has_machine);
    }
}

START_TEST(locks_are_contention_sleep_is_sleep_and_other_waits_are_idle)
{
    if (!build())
        return;
    g_free(test_output("collect -a off -s on -o x.er java %s demo.Waits",
                       _i ? "-Xcomp -XX:CompileCommand=quiet -XX:CompileCommand=compileonly,demo.*::*" : ""));
    static const struct {
        const char *method, *metric;
    } waits[] = {{"enters", "mutexwait"}, {"calls", "mutexwait"},   {"locks", "mutexwait"},
                 {"reads", "mutexwait"},  {"sleeps", "sleep"},      {"waits", "condwait"},
                 {"awaits", "condwait"},  {"acquires", "condwait"}, {"getTask", "condwait"}};
    for (size_t i = 0; i < G_N_ELEMENTS(waits); i++) {
        g_autoptr(TestRun) run = test_run("analyze -filters 'THRNAME == \"the thread that %s ✓\" && "
                                          "FNAME(\".*[.]%s\") SOME IN STACK' -check '%s > 450ms' x.er",
                                          waits[i].method, waits[i].method, waits[i].metric);
        ck_assert_msg(run->status == 0, "%s", g_strdelimit(g_strconcat(run->out, run->err, NULL), "\n", ' '));
    }
    g_autofree char *locks = test_output("analyze -limit 0 -locks x.er | sed '/^Idle/q'");
    assert_contains(locks, "synchronized in demo.Waits.enters");
    assert_contains(locks, "ReentrantLock in demo.Waits.locks");
    ck_assert_msg(g_regex_match_simple("holder .*demo.Waits.holds", locks, 0, 0), "%s", locks);
}

START_TEST(threads_that_are_never_sampled_have_their_names)
{
    if (!build())
        return;
    g_autofree char *threads = test_output("collect -a off -p off -s on -o x.er java demo.Waits && "
                                           "analyze -metrics sync -limit 0 -threads x.er");
    assert_contains(threads, "the thread that locks ✓");
    assert_contains(threads, "the thread that enters ✓");
    assert_contains(threads, " main\n");
}

START_TEST(attaching_names_blocked_and_running_threads)
{
    if (!build())
        return;
    g_autoptr(TestRun) run =
        test_run("java -XX:-Inline -XX:+PrintCompilation demo.Calls 100 >log & "
                 "trap 'kill -9 $!' EXIT; " UNTIL("grep -q a_b_c_d log") "collect -a off -p hi -P $! -t 1 -o x.er");
    ck_assert_msg(run->status == 0, "%s", run->err);
    g_autoptr(json_object) blocked = test_report("-filters 'THRNAME == \"Reference Handler\"' -metrics i.total x.er");
    ck_assert_double_gt(test_cell(blocked, "java.lang.ref.Reference.processPendingReferences", "i.total"), 0.8);
    if (strstr(run->err, "<No-stack>")) {
        test_skip("perf events are refused");
        return;
    }
    g_autoptr(json_object) running = test_report("-filters 'THRNAME == \"main\"' -metrics i.totalcpu x.er");
    ck_assert_double_gt(assert_true_callers(), 0.8 * test_cell(running, "<Total>", "i.totalcpu"));
}

START_TEST(an_unknown_version_is_told_and_has_native_stacks)
{
    if (!build_program("cc -rdynamic", "jvm/programs/future.c"))
        return;
    g_autoptr(TestRun) run = test_run("collect -a off -o x.er ./program && analyze -metrics total -functions x.er");
    assert_contains(run->err, "HotSpot");
    assert_contains(run->err, "native frames alone");
    assert_contains(run->out, "JVM_GetNestHost");
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("java");
    TCase *tests = test_case_new(suite, "frames");
    tcase_add_loop_test(tests, traced_calls_have_the_stacks_and_lines_of_a_stack_trace, 0, G_N_ELEMENTS(compilers));
    tcase_add_loop_test(test_case_new(suite, "unloading"), a_class_is_not_mistaken_for_one_that_was_unloaded, 0, 2);
    tcase_add_loop_test(tests, samples_in_half_built_frames_have_their_true_callers, 0, G_N_ELEMENTS(compilers));
    tcase_add_test(tests, the_view_mode_chooses_frames);
    tcase_add_test(test_case_new(suite, "javac"), the_stacks_of_a_large_program_are_whole);
    tcase_add_loop_test(tests, locks_are_contention_sleep_is_sleep_and_other_waits_are_idle, 0, 2);
    tcase_add_test(tests, threads_that_are_never_sampled_have_their_names);
    tcase_add_test(tests, an_unknown_version_is_told_and_has_native_stacks);
    tcase_add_test(test_case_new(suite, "attaching"), attaching_names_blocked_and_running_threads);
    return suite;
}
