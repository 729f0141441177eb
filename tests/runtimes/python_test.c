// Records Python programs that tell their own stacks and times. $RK_PYTHON chooses the interpreter.
#include "support/programs.h"

#define PYTHON "\"${RK_PYTHON:-/usr/bin/python3}\""
#define PROGRAM(name) PYTHON " \"$RK_SOURCE_DIR/tests/runtimes/programs/" name "\""

static bool has_python(void)
{
    return can_run(PYTHON " -V", "python3 is not installed");
}

START_TEST(traced_calls_have_the_stacks_and_lines_of_a_traceback)
{
    if (!has_python())
        return;
    g_autofree char *printed = test_output("collect -a off -p off -i on -o x.er " PROGRAM("stacks.py"));
    static const char settings[] = "-filters 'IOFNAME == \"/dev/null\"' -metrics i.iowritebytes";
    g_autoptr(json_object) lines = test_report("%s -limit 0 -lines x.er", settings);
    g_autofree char *folded = test_output("analyze -filters 'IOFNAME == \"/dev/null\"' -metrics iowritebytes "
                                          "-object_select '[python]' -export folded:- x.er "
                                          "| sed 's/ ([^;]*)//g; s/;<[^;]*[.]so[^;]*>//g'");
    g_auto(GStrv) expectations = g_strsplit(g_strchomp(printed), "\n", -1);
    ck_assert_uint_gt(g_strv_length(expectations), 300);
    for (char **line = expectations; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, "\t", 3);
        g_autofree char *stack = g_strdup_printf(";%s %s\n", fields[1], fields[2]);
        if (g_str_equal(fields[0], "stack"))
            assert_contains(folded, stack);
        else
            ck_assert_double_eq(test_cell(lines, fields[1], "i.iowritebytes"), g_ascii_strtod(fields[2], NULL));
    }
}

START_TEST(samples_and_waits_have_pythons_functions)
{
    if (!has_python())
        return;
    g_autofree char *printed = test_output("cp \"$RK_SOURCE_DIR/tests/runtimes/programs/times.py\" . && "
                                           "%scollect -a off -o x.er " PYTHON " times.py",
                                           _i ? lock_down() : "");
    assert_expectations(printed, "x.er");
    g_autoptr(json_object) report = test_report("-metrics i.total x.er");
    ck_assert_double_gt(test_cell(report, "never_returns", "i.total"), 0.25);

    g_autoptr(json_object) callees = test_report("-filters 'FNAME(\"in_library\") SOME IN STACK' x.er");
    ck_assert_ptr_nonnull(test_row(callees, "deflate"));
}

START_TEST(the_view_mode_chooses_frames_and_keeps_totals)
{
    if (!has_python())
        return;
    g_free(
        test_output("collect -a off -o x.er " PYTHON " -c 'def hot(): return sum(i for i in range(2000000))\nhot()'"));
    static const struct {
        const char *mode;
        bool has_function, has_interpreter;
    } modes[] = {{"user", true, false}, {"expert", true, true}, {"machine", false, true}};
    g_autoptr(json_object) usual = test_report("-metrics i.totalcpu x.er");
    ck_assert_ptr_null(test_row(usual, "_PyEval_EvalFrameDefault"));
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
        g_autoptr(json_object) report = test_report("-metrics i.totalcpu -limit 0 -viewmode %s x.er", modes[i].mode);
        ck_assert_int_eq(test_row(report, "hot") != NULL, modes[i].has_function);
        ck_assert_int_eq(test_row(report, "_PyEval_EvalFrameDefault") != NULL, modes[i].has_interpreter);
        ck_assert_double_eq(test_cell(report, "<Total>", "i.totalcpu"), test_cell(usual, "<Total>", "i.totalcpu"));
    }
}

START_TEST(locks_are_contention_and_other_waits_are_idle)
{
    if (!has_python())
        return;
    g_free(test_output("collect -a off -s on -o x.er " PROGRAM("waits.py")));
    static const struct {
        const char *function;
        bool is_contended;
    } waits[] = {
        {"acquires", true}, {"enters", true}, {"awaits_event", false}, {"awaits_job", false}, {"joins", false}};
    for (size_t i = 0; i < G_N_ELEMENTS(waits); i++) {
        const char *function = waits[i].function;
        g_autoptr(json_object) report =
            test_report("-filters 'THRNAME == \"thread that %s ✓\"' -metrics i.mutexwait:i.condwait x.er", function);
        double contended = test_cell(report, function, "i.mutexwait"), idle = test_cell(report, function, "i.condwait");
        ck_assert_msg(waits[i].is_contended ? contended > 0.4 && idle == 0 : idle > 0.4 && contended < idle / 2,
                      "%s: %g s contended, and %g s idle", function, contended, idle);
    }
    // Each rival waits while the other runs.
    g_autoptr(json_object) report = test_report("-metrics i.mutexwait:i.condwait x.er");
    ck_assert_double_gt(test_cell(report, "rival", "i.mutexwait"), 0.3);
    ck_assert_double_eq(test_cell(report, "rival", "i.condwait"), 0);
    g_autofree char *locks = test_output("analyze -locks x.er");
    assert_contains(locks, "GIL");
    assert_contains(locks, "rival");
    assert_contains(locks, "holds");
}

START_TEST(small_objects_that_live_until_finalization_are_leaks)
{
    if (!has_python())
        return;
    g_autofree char *printed = test_output("collect -a off -p off -H on -o x.er " PROGRAM("objects.py"));
    assert_expectations(printed, "x.er");
}

START_TEST(an_embedded_interpreter_is_found_when_it_is_loaded)
{
    if (!has_python() || !build_program("cc", "runtimes/programs/embed.c"))
        return;
    g_free(test_output(PYTHON " -c 'from sysconfig import get_config_var as v; print(v(\"LIBDIR\") + \"/\" + "
                              "v(\"INSTSONAME\"))' >library"));
    if (!can_run("grep -q '[.]so' library && test -f \"$(cat library)\"", "this Python has no shared library"))
        return;
    g_free(test_output("collect -a off -H on -o x.er ./program \"$(cat library)\" "
                       "'def make():\n  for _ in [0] * 1000: bytes(200)\nmake()'"));
    g_autoptr(json_object) report = test_report("-filters 'HSIZE == 233' -metrics i.heapalloccnt x.er");
    ck_assert_double_eq(test_cell(report, "make", "i.heapalloccnt"), 1000);
}

START_TEST(attaching_names_blocked_and_running_threads)
{
    if (!has_python())
        return;
    test_write_file("app.py", "import threading\n"
                              "def idle(): threading.Event().wait()\n"
                              "def busy():\n  open('ready', 'w').close()\n  while True: pass\n"
                              "threading.Thread(target=idle, name='idler').start()\nbusy()\n");
    g_autoptr(TestRun) run = test_run(
        PYTHON " app.py & trap 'kill -9 $!' EXIT; " UNTIL("[ -e ready ]") "collect -a off -p hi -P $! -t 1 -o x.er");
    ck_assert_msg(run->status == 0, "%s", run->err);
    g_autoptr(json_object) blocked = test_report("-filters 'THRNAME == \"idler\"' -metrics i.total x.er");
    ck_assert_double_gt(test_cell(blocked, "idle", "i.total"), 0.8 * test_cell(blocked, "<Total>", "i.total"));
    g_autoptr(json_object) running = test_report("-metrics i.totalcpu x.er");
    if (strstr(run->err, "<No-stack>"))
        test_skip("perf events are refused");
    else
        ck_assert_double_gt(test_cell(running, "busy", "i.totalcpu"),
                            0.5 * test_cell(running, "<Total>", "i.totalcpu"));
}

START_TEST(an_unknown_version_is_told_and_has_native_stacks)
{
    test_write_file("old.c",
                    "int PyEval_EvalFrameEx(void) { for (volatile int i = 0; i < 100000000; i++); return 0; }\n"
                    "int main(void) { return PyEval_EvalFrameEx(); }\n");
    g_autoptr(TestRun) run =
        test_run("cc -rdynamic -o python old.c && collect -a off -o x.er ./python && analyze x.er");
    assert_contains(run->err, "not CPython 3.9 to 3.14");
    assert_contains(run->out, "PyEval_EvalFrameEx");
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("python");
    TCase *frames = test_case_new(suite, "frames");
    tcase_add_test(frames, traced_calls_have_the_stacks_and_lines_of_a_traceback);
    tcase_add_loop_test(frames, samples_and_waits_have_pythons_functions, 0, 2);
    tcase_add_test(frames, the_view_mode_chooses_frames_and_keeps_totals);
    tcase_add_test(frames, an_unknown_version_is_told_and_has_native_stacks);
    TCase *features = test_case_new(suite, "features");
    tcase_add_test(features, locks_are_contention_and_other_waits_are_idle);
    tcase_add_test(features, small_objects_that_live_until_finalization_are_leaks);
    tcase_add_test(features, an_embedded_interpreter_is_found_when_it_is_loaded);
    tcase_add_test(features, attaching_names_blocked_and_running_threads);
    return suite;
}
