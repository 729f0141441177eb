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

Suite *test_suite(void)
{
    Suite *suite = suite_create("python");
    TCase *frames = test_case_new(suite, "frames");
    tcase_add_test(frames, traced_calls_have_the_stacks_and_lines_of_a_traceback);
    tcase_add_loop_test(frames, samples_and_waits_have_pythons_functions, 0, 2);
    tcase_add_test(frames, the_view_mode_chooses_frames_and_keeps_totals);
    return suite;
}
