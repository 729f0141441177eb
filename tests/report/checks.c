// Budgets.

#include "report/suite.h"

static const struct {
    const char *arguments;
    int status;
    const char *row; // in CSV, up to the unit
} cases[] = {
    {"-check 'samples == 200' app.folded", 0, "check,pass,200,'==,200,count"},
    {"-check 'samples == 200' app.folded new.folded", 1, "check,fail,460,'==,200,count"},
    {"-check 'i.samples(\"read\") <= 50% * samples' app.folded", 1, "check,fail,120,<=,100,count"},
    {"-check 'samples(\"read\") < e.samples(\"add\")' app.folded", 0, "check,pass,20,<,50,count"},
    {"-check 'max(hwc: HWCINT) > 99' app.folded", 0, "check,pass,100,>,99,number"},
    {"-define 'own = e.samples / i.samples' -check 'own(\"add\") != 1' app.folded", 0, "check,pass,0.625,!=,1,ratio"},
    {"-filters 'HWCINT < 50' -check 'samples >= 51' app.folded", 1, "check,fail,50,>=,51,count"},
    {"-check 'samples / 0 != 1' app.folded", 1, "check,fail,,!=,1,"},
    {"-check '!(max(hwc: HWCINT where 0) > 1)' app.folded", 1, "check,fail"},
    {"-check 'samples > 1 && samples < 2' app.folded", 1, "part,fail,200,<,2,count"},
    {"-check 'samples < 1' -check 'samples > 1' app.folded", 1, "check,pass,200,>,1,count"},
    {"-compare on -check 'samples <= base(samples + 1)' app.folded new.folded", 1, "check,fail,260,<=,201,count"},
    {"-compare delta -check 'i.samples(\"add\") < base(i.samples(\"add\"))' app.folded new.folded", 0,
     "check,pass,0,<,80,count"},
    // 1.96 * sqrt(200 + 260), and 1.96 * sqrt(20 + 20)
    {"-compare on -check 'noise(samples) > 42' app.folded new.folded", 0, "check,pass,42.03"},
    {"-compare on -check 'noise(e.samples(\"read\")) > 12' app.folded new.folded", 0, "check,pass,12.39"},
    {"-compare_by 'HWCINT >= 50' -check 'samples == 3 * base(samples)' app.folded", 0, "check,pass,150,'==,150,count"},
};

START_TEST(a_check_shows_both_sides_and_sets_the_status)
{
    write_app_change();
    g_autoptr(TestRun) run = test_run("analyze -printmode csv %s", cases[_i].arguments);
    ck_assert_msg(run->status == cases[_i].status, "%s: status %d: %s", cases[_i].arguments, run->status, run->err);
    assert_contains(run->out, cases[_i].row);
}
END_TEST

START_TEST(a_check_that_cannot_be_judged_is_an_error)
{
    write_app();
    assert_refused("analyze -check 'i.samples(\"raed\") < 1' app.folded", "read");
    assert_refused("analyze -check 'samples < smples' app.folded", "-check:1:11: unknown metric `smples`");
    assert_refused("analyze -check 'heapleakbytes == 0' app.folded", "collect -H on");
    assert_refused("analyze -check 'samples <= base(samples)' app.folded", "needs a comparison");
    assert_refused("analyze -compare on -check 'noise(2 * base(samples))' app.folded app.folded", "`noise` takes");
    assert_refused("analyze -check ' ' app.folded", "a condition is missing");
    assert_refused("analyze -check 'samples < 1' -check 'samples <' app.folded", "-check:1:");
}
END_TEST

START_TEST(a_crashed_run_passes_only_as_partial)
{
    test_run_free(test_run("collect -o a.er sh -c 'kill -KILL $$'"));
    assert_refused("analyze -check 'totalcpu < 100s' a.er", "-partial");
    g_autofree char *out = test_output("analyze -check 'totalcpu < 100s' -partial a.er");
    assert_contains(out, "100.000 s");
}
END_TEST

void add_check_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "checks");
    tcase_add_loop_test(tests, a_check_shows_both_sides_and_sets_the_status, 0, G_N_ELEMENTS(cases));
    tcase_add_test(tests, a_check_that_cannot_be_judged_is_an_error);
    tcase_add_test(tests, a_crashed_run_passes_only_as_partial);
}
