// Rc files, limits, explanations, and the built-ins as a whole.
#include "metrics/suite.h"

START_TEST(an_rc_file_reads_the_same_however_it_was_saved)
{
    static const char *const texts[] = {
        "define x = 2 * samples\n\ndmetrics i.x\n",
        "\357\273\277define x = 2 * samples\r\n\r\ndmetrics i.x\r\n",
        "define x = 2 * samples\r\rdmetrics i.x",
        " \tDEFINE  x=2*samples title \"a # b\"  # it's twice \\\n  \ndmetrics i.x  # mine\n",
        "define x = 2 \\  \r\n   * samples\ndmetrics i.x\n",
    };
    test_write_file("my.rc", texts[_i]);
    g_autoptr(RkDefinitions) definitions = rk_definitions_new();
    g_autoptr(GPtrArray) settings = rk_definitions_load(definitions, "my.rc", NULL);
    ck_assert_ptr_nonnull(settings);
    ck_assert_uint_eq(settings->len, 1);
    const RkSetting *setting = settings->pdata[0];
    ck_assert_str_eq(setting->text, "dmetrics i.x");
    ck_assert_int_eq(setting->line, 3);

    g_autoptr(RkDataset) dataset = dataset_named("samples");
    g_autoptr(RkMetrics) metrics = rk_metrics_new(definitions, dataset);
    ck_assert_double_eq(value_of(metrics, dataset, "x", "eval", RK_INCLUSIVE), 110);
}
END_TEST

START_TEST(an_error_in_a_setting_is_located)
{
    test_write_file("my.rc", "\n  limit many\n");
    g_autoptr(RkDefinitions) definitions = rk_definitions_new();
    g_autoptr(GPtrArray) settings = rk_definitions_load(definitions, "my.rc", NULL);
    g_autoptr(GError) error = NULL;
    rk_setting_error(settings->pdata[0], 6, 4, &error, "not a number");
    ck_assert_str_eq(error->message, "my.rc:2:9: not a number\n    limit many\n          ^~~~");
}
END_TEST

START_TEST(a_file_that_is_no_rc_file_is_refused)
{
    static const char *const refusals[][2] = {
        {"missing.rc", "No such file"}, {".", "directory"}, {"wide.rc", "UTF-16"}, {"/dev/zero", "limit of 4 MiB"}};
    ck_assert(g_file_set_contents("wide.rc", "\xff\xfe#\0", 4, NULL));
    g_autoptr(RkDefinitions) definitions = rk_definitions_new();
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(rk_definitions_load(definitions, refusals[_i][0], &error));
    assert_contains(error->message, refusals[_i][0]);
    assert_contains(error->message, refusals[_i][1]);
}
END_TEST

START_TEST(a_chain_of_definitions_costs_its_length_up_to_the_limit)
{
    g_autoptr(GString) rc = g_string_new("define m0 = samples\n");
    for (int i = 1; i < 20000; i++)
        g_string_append_printf(rc, "define m%d = (m%d + m%d) / 2\n", i, i - 1, i - 1);
    g_autoptr(RkDataset) dataset = dataset_named("samples");
    g_autoptr(RkMetrics) metrics = bind_rc(dataset, rc->str, NULL);
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(rk_metrics_find(metrics, "m19999", &error));
    assert_contains(error->message, "limit of 1000");
    ck_assert_double_eq(value_of(metrics, dataset, "m998", "eval", RK_INCLUSIVE), 55);
}
END_TEST

START_TEST(a_stack_may_be_very_deep)
{
    g_autoptr(GString) text = g_string_new("packets hwc HWCINT\nmain");
    for (int i = 0; i < 200000; i++)
        g_string_append(text, i % 2 ? ";even" : ";odd");
    g_string_append(text, ";end 7");
    g_autoptr(RkDataset) dataset = dataset_from_text(text->str);
    g_autoptr(RkMetrics) metrics =
        bind_rc(dataset,
                "define x = percentile(hwc: HWCINT, 50) + sum(hwc: HWCINT where FNAME(\"end\") IN STACK && "
                "(FNAME(\"even\"), FNAME(\"end\")) ORDERED IN STACK)",
                NULL);
    ck_assert_double_eq(value_of(metrics, dataset, "x", "odd", RK_INCLUSIVE), 14);
}
END_TEST

START_TEST(many_sums_of_one_value_stay_apart)
{
    g_autoptr(GString) rc = g_string_new("define x = 0");
    for (int i = 0; i < 150; i++)
        g_string_append_printf(rc, " + count(hwc where HWCINT * 3 > %d)", i);
    g_autoptr(RkDataset) dataset = dataset_named("samples");
    g_autoptr(RkMetrics) metrics = bind_rc(dataset, rc->str, NULL);
    ck_assert_double_eq(value_of(metrics, dataset, "x", "<Total>", RK_INCLUSIVE), 300);
}
END_TEST

START_TEST(an_explanation_gives_definition_place_and_bytecode)
{
    g_autoptr(RkDataset) dataset = dataset_named("traces");
    g_autoptr(RkMetrics) metrics = bind_rc(dataset, "\ndefine x = user * \\\n   (1 + 2) under lock", NULL);
    g_autoptr(RkExplanation) explanation = rk_metrics_explain(metrics, "x", NULL);
    ck_assert_str_eq(explanation->definition,
                     "x = user * (1 + 2) under lock\nuser = state(MSTATE.USER)\n"
                     "state(code) = time(MSTATE == code)\ntime(condition) = sum(clock: NTICK_USEC where condition)");
    ck_assert_str_eq(explanation->origin, "test.rc:2");
    ck_assert_str_eq(explanation->place, "clock > total > lock > x");
    assert_contains(explanation->bytecode, "column  MSTATE");
    ck_assert(g_regex_match_simple("mul.r +r\\d+, 3\n", explanation->bytecode, 0, 0));

    g_autoptr(RkExplanation) system = rk_metrics_explain(metrics, "system", NULL);
    ck_assert(g_regex_match_simple("eq +r\\d+, [1-9]\n", system->bytecode, 0, 0));

    g_autoptr(RkExplanation) missing = rk_metrics_explain(metrics, "syncn", NULL);
    assert_contains(missing->not_recorded, "-s on");
    ck_assert_ptr_null(missing->bytecode);
}
END_TEST

START_TEST(short_forms_take_no_more_instructions_than_the_long_one)
{
    static const char *const forms[] = {"define x = sum(io: IONBYTE where IOTYPE == READ && EVT_TIME > 1ms)",
                                        "let SLOW = EVT_TIME > 1ms\ndefine only(m, test) = m where test\n"
                                        "define x = only(ioreadbytes, SLOW)"};
    g_autoptr(RkDataset) dataset = dataset_named("traces");
    g_autoptr(RkMetrics) spelt_out = bind_rc(dataset, forms[0], NULL), abridged = bind_rc(dataset, forms[1], NULL);
    g_autoptr(RkExplanation) one = rk_metrics_explain(spelt_out, "x", NULL),
                             other = rk_metrics_explain(abridged, "x", NULL);
    g_auto(GStrv) long_lines = g_strsplit(one->bytecode, "\n", -1), short_lines = g_strsplit(other->bytecode, "\n", -1);
    ck_assert_uint_eq(g_strv_length(short_lines), g_strv_length(long_lines));
}
END_TEST

START_TEST(an_included_file_is_found_beside_its_includer_and_read_in_its_place)
{
    ck_assert_int_eq(g_mkdir_with_parents("team", 0700), 0);
    test_write_file("team/outer.rc", "limit 2\r\n  INCLUDE  \"inner one.rc\" # why\r\n");
    test_write_file("team/inner one.rc", "limit 3\nlet N = 5\ndefine x = 1");
    test_write_file("my.rc", "limit 1\ninclude \"team/outer.rc\"\nlimit 4\ndefine x = N");
    g_autoptr(RkDefinitions) definitions = rk_definitions_new();
    g_autoptr(GPtrArray) settings = rk_definitions_load(definitions, "my.rc", NULL);
    ck_assert_uint_eq(settings->len, 4);
    ck_assert_str_eq(((RkSetting *)settings->pdata[2])->text, "limit 3");
    ck_assert_str_eq(((RkSetting *)settings->pdata[2])->file, "team/inner one.rc");
    g_autoptr(RkDataset) dataset = dataset_named("samples");
    g_autoptr(RkMetrics) metrics = rk_metrics_new(definitions, dataset);
    ck_assert_double_eq(value_of(metrics, dataset, "x", "<Total>", RK_EXCLUSIVE), 5);
}
END_TEST

static const char *const bad_includes[][2] = {
    {"include \"none.rc\"", "my.rc:1:9: cannot include none.rc: No such file"},
    {"include \"./my.rc\"", "cycle"},
    {"include \".\"", "not a regular file"},
    {"include team.rc", "write include \"FILE\""},
    {"include", "write include \"FILE\""},
    {"include <../my>", "no shipped file is named `../my`"},
    {"include \"0.rc\"", "nested deeper than the limit of 16"},
    {"include \"10.rc\"", "limit of 256 files"},
};

START_TEST(a_bad_include_is_refused)
{
    enum { FILES = 20 };
    for (int i = 0; i <= FILES; i++) {
        g_autofree char *name = g_strdup_printf("%d.rc", i);
        g_autofree char *text = g_strdup_printf("include \"%d.rc\"\ninclude \"%d.rc\"", i + 1, i + 1);
        test_write_file(name, i < FILES ? text : "");
    }
    test_write_file("my.rc", bad_includes[_i][0]);
    g_autoptr(RkDefinitions) definitions = rk_definitions_new();
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(rk_definitions_load(definitions, "my.rc", &error));
    assert_contains(error->message, bad_includes[_i][1]);
}
END_TEST

// Each definition doubles the aggregates of the one before, or adds a pass.
START_TEST(runaway_growth_is_refused)
{
    g_autoptr(GString) rc = g_string_new("define m0 = samples\n");
    for (int i = 0; i < 40; i++)
        g_string_append_printf(rc,
                               _i ? "define m%1$d = count(hwc where HWCINT > overall(m%2$d))\n"
                                  : "define m%1$d = (m%2$d where HWCINT > %1$d) + (m%2$d where HWCTAG < %1$d)\n",
                               i + 1, i);
    g_autoptr(RkDataset) dataset = dataset_named("samples");
    g_autoptr(RkMetrics) metrics = bind_rc(dataset, rc->str, NULL);
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(rk_metrics_find(metrics, "m40", &error));
    assert_contains(error->message, _i ? "limit of 8 passes" : "limit of 10000 aggregates");
}
END_TEST

START_TEST(cancelling_one_query_leaves_another_alone)
{
    g_autoptr(RkDataset) dataset = dataset_named("samples");
    g_autoptr(RkMetrics) metrics = bind_rc(dataset, "", NULL);
    const RkMetric *metric = rk_metrics_find(metrics, "samples", NULL);
    atomic_bool set = true, clear = false;
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(rk_query_functions(metrics, &(RkQuery){&metric, 1, .cancel = &set}, &error));
    ck_assert(g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_INTR));
    g_autoptr(RkValues) values = rk_query_functions(metrics, &(RkQuery){&metric, 1, .cancel = &clear}, NULL);
    ck_assert_double_gt(rk_values_get(values, RK_ROW_TOTAL, 0, RK_EXCLUSIVE), 0);
}
END_TEST

START_TEST(only_faulty_definitions_are_faults)
{
    g_autoptr(RkDataset) dataset = dataset_named("samples");
    g_autoptr(RkMetrics) metrics = bind_rc(dataset, "define a = cycles + sync\ndefine b = nothing\ndefine c = b", NULL);
    const char *const *faults = rk_metrics_tree_faults(metrics);
    ck_assert_uint_eq(g_strv_length((char **)faults), 1);
    assert_contains(faults[0], "unknown metric `nothing`");
}
END_TEST

START_TEST(the_reference_in_the_manual_is_current)
{
    g_autoptr(TestRun) run = test_run("cd \"$RK_SOURCE_DIR\" && scripts/metric-reference | diff docs/metrics.md -");
    ck_assert_msg(run->status == 0, "docs/metrics.md is not what scripts/metric-reference prints:\n%.2000s", run->out);
}
END_TEST

START_TEST(the_definitions_in_the_manual_are_sound)
{
    g_autofree char *rc = test_output("sed -n '/^```rc$/,/^```$/p' \"$RK_SOURCE_DIR/docs/language.md\"");
    assert_contains(rc, "define");
    g_autoptr(RkDataset) dataset = dataset_named("traces");
    g_autoptr(GError) error = NULL;
    g_autoptr(RkMetrics) metrics = bind_rc(dataset, rc, &error);
    ck_assert_msg(metrics, "%s", error->message);
    ck_assert_pstr_eq(rk_metrics_tree_faults(metrics)[0], NULL);
}
END_TEST

void add_rc_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "rc");
    tcase_add_loop_test(tests, an_rc_file_reads_the_same_however_it_was_saved, 0, 5);
    tcase_add_test(tests, an_error_in_a_setting_is_located);
    tcase_add_loop_test(tests, a_file_that_is_no_rc_file_is_refused, 0, 4);
    tcase_add_test(tests, a_chain_of_definitions_costs_its_length_up_to_the_limit);
    tcase_add_test(tests, a_stack_may_be_very_deep);
    tcase_add_test(tests, many_sums_of_one_value_stay_apart);
    tcase_add_test(tests, an_explanation_gives_definition_place_and_bytecode);
    tcase_add_test(tests, short_forms_take_no_more_instructions_than_the_long_one);
    tcase_add_test(tests, an_included_file_is_found_beside_its_includer_and_read_in_its_place);
    tcase_add_loop_test(tests, a_bad_include_is_refused, 0, G_N_ELEMENTS(bad_includes));
    tcase_add_loop_test(tests, runaway_growth_is_refused, 0, 2);
    tcase_add_test(tests, cancelling_one_query_leaves_another_alone);
    tcase_add_test(tests, only_faulty_definitions_are_faults);
    tcase_add_test(tests, the_reference_in_the_manual_is_current);
    tcase_add_test(tests, the_definitions_in_the_manual_are_sound);
}
