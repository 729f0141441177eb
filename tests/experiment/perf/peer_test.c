// Records with perf, and holds what we read to what `perf script` and `perf report` do.
#include "experiment/fixtures.h"
#include "support/programs.h"

#define SOURCE "experiment/perf/programs/family.c"

static const char *const functions[] = {"work_spin", "work_touch", "work_recurse", "work_thread", "main"};

static bool record(const char *flags, const char *options, const char *arguments)
{
    g_autofree char *compiler = g_strconcat("cc -O0 -g ", flags, NULL);
    if (!build_program(compiler, SOURCE))
        return false;
    g_autoptr(TestRun) run =
        test_run("perf record -q --no-bpf-event -o perf.data %s -- ./program %s", options, arguments);
    if (run->status != 0) {
        g_autofree char *reason = g_strdup_printf("perf cannot record with %s: %.200s", options, g_strstrip(run->err));
        test_skip(reason);
    }
    return run->status == 0;
}

// Sums the periods of an event's samples: all, those in a function, and those under it.
static void ask_script(const char *event, const char *function, double sums[3])
{
    g_autofree char *out = test_output(
        "[ -e script ] || perf script -i perf.data --no-inline -F period,event,ip,sym > script; "
        "awk -v RS= -F '\\n' '$1 ~ / %s/ { all += $1; self += ($2 ~ / %s$/) * $1; under += ($0 ~ / %s(\\n|$)/) * $1 } "
        "END { printf \"%%.0f %%.0f %%.0f\", all, self, under }' script",
        event, function, function);
    char *rest = out;
    for (size_t i = 0; i < 3; i++)
        sums[i] = g_ascii_strtod(rest, &rest);
}

static void assert_like_script(json_object *report, const char *event, const char *metric, double unit)
{
    g_autofree char *exclusive = g_strconcat("e.", metric, NULL), *inclusive = g_strconcat("i.", metric, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        double sums[3];
        ask_script(event, functions[i], sums);
        ck_assert_double_gt(sums[0], 0);
        ck_assert_double_eq_tol(test_cell(report, "<Total>", exclusive) / unit, sums[0], 0.5);
        ck_assert_double_eq_tol(test_cell_or_zero(report, functions[i], exclusive) / unit, sums[1], 0.5);
        ck_assert_double_eq_tol(test_cell_or_zero(report, functions[i], inclusive) / unit, sums[2], 0.5);
    }
}

#define EVENTS "-e cpu-clock/period=500000/u,page-faults/period=7/u "

static const struct {
    const char *flags;
    const char *options;
} recordings[] = {
    {"", EVENTS "-g"},
    {"-no-pie", EVENTS "-g -z"},
    {"", EVENTS "-g -o - >perf.data"},
    {"-Wl,--build-id=md5", EVENTS "-g --buildid-mmap"},
    {"-Wl,--build-id=none", EVENTS "-g"},
    {"", "-e '{cpu-clock,page-faults}:Su' -c 200000 -g"},
    {"-fomit-frame-pointer", "-e cpu-clock/period=500000/u --call-graph dwarf,16384"},
};

START_TEST(each_function_has_the_values_that_perf_script_gives)
{
    if (!record(recordings[_i].flags, recordings[_i].options, ""))
        return;
    g_autoptr(json_object) report = test_report("-metrics ei.all perf.data");
    assert_like_script(report, "cpu-clock", "cpu_clock", 1e-9);
    if (strstr(recordings[_i].options, "page-faults"))
        assert_like_script(report, "page-faults", "page_faults", 1);
    ck_assert_double_gt(test_cell(report, "main", "i.cpu_clock"), 0);
}
END_TEST

START_TEST(the_kernel_has_the_functions_that_perf_report_gives)
{
    if (!record("", "-e page-faults:k -c 1", ""))
        return;
    g_autofree char *top = test_output(
        "perf report -i perf.data --stdio -q -F period,sym | awk '$2 == \"[k]\" && !seen++ { print $1, $3 }'");
    char *name;
    double faults = g_ascii_strtod(top, &name);
    if (!*g_strstrip(name) || g_str_has_prefix(name, "0x")) {
        test_skip("perf cannot name the kernel's functions");
        return;
    }
    name[strcspn(name, ".")] = '\0';
    for (int i = 0; i < 2; i++) {
        g_autoptr(json_object) report = test_report("-metrics page_faults perf.data");
        ck_assert_double_eq(test_cell(report, name, "e.page_faults"), faults);
        shell("rm -rf .debug");
    }
}
END_TEST

START_TEST(samples_can_be_filtered_by_address_and_thread)
{
    if (!record("", "-e page-faults:u -c 1 -d -m 256", ""))
        return;
    g_autoptr(json_object) report = test_report(
        "-filters 'VADDR >> 24 == 0x50 && PID == TID && PROCNAME == \"program\"' -metrics page_faults perf.data");
    ck_assert_double_eq(test_cell(report, "<Total>", "e.page_faults"), 200);
    ck_assert_double_eq(test_cell(report, "work_touch", "e.page_faults"), 200);
}
END_TEST

static double time_in(const char *options, const char *function)
{
    g_autoptr(json_object) report = test_report("%s -metrics cpu_clock perf.data", options);
    return test_cell_or_zero(report, function, "e.cpu_clock");
}

#define REBUILD "rm program && cc -O0 -g -pthread -Dwork_spin=impostor \"$RK_SOURCE_DIR/tests/" SOURCE "\" -o program"

START_TEST(another_build_never_gives_names)
{
    if (!record("-no-pie", EVENTS, ""))
        return;
    double spin = time_in("", "work_spin");
    ck_assert_double_gt(spin, 0);
    shell("mkdir moved debug && cp program moved && objcopy --only-keep-debug program debug/any && " REBUILD);
    ck_assert_double_eq(time_in("", "work_spin"), spin);
    shell("rm -r .debug");
    ck_assert_double_eq(time_in("", "impostor"), 0);
    ck_assert_double_ge(time_in("", "<Unknown> (<program>)"), spin);
    ck_assert_double_eq(time_in("-debugdir moved", "work_spin"), spin);
    ck_assert_double_eq(time_in("-debugdir debug", "work_spin"), spin);
}
END_TEST

START_TEST(a_rebuilt_program_is_noticed_without_build_ids)
{
    if (!record("", EVENTS "-o - >perf.data", ""))
        return;
    double spin = time_in("", "work_spin");
    shell("mkdir moved larger && cp program moved && " REBUILD);
    ck_assert_double_gt(spin, 0);
    ck_assert_double_ge(time_in("", "<Unknown> (<program>)"), spin);
    ck_assert_double_eq(time_in("-pathmap \"$PWD\" moved", "work_spin"), spin);
    ck_assert_double_eq(time_in("-debugdir moved", "work_spin"), spin);
    ck_assert_double_ge(time_in("-debugdir .", "<Unknown> (<program>)"), spin);

    shell("cp /bin/bash larger/program");
    g_autoptr(TestRun) misfit = test_run("analyze -debugdir larger -functions perf.data");
    assert_contains(misfit->err, "nor the places given");
}
END_TEST

START_TEST(generated_code_is_named_by_its_map)
{
    if (!record("", "-e cpu-clock:u -c 1000000 --call-graph dwarf", "generate >line"))
        return;
    g_autofree char *out = test_output("read -r map entry <line; echo \"$entry\" >$map; trap 'rm $map' EXIT; "
                                       "analyze -norc -printmode json -metrics cpu_clock perf.data");
    g_autoptr(json_object) report = json_tokener_parse(out);
    double generated = test_cell(report, "JS:hot loop", "e.cpu_clock");
    ck_assert_double_gt(generated, 0);
    ck_assert_double_ge(test_cell(report, "work_generate", "i.cpu_clock"), generated);

    // Only root can give a file away.
    g_autofree char *doubted =
        test_output("read -r map entry <line; echo \"$entry\" >$map; trap 'rm -f $map $map.2' EXIT; "
                    "chown 12345 $map || ln $map $map.2; analyze -norc -functions perf.data 2>&1");
    ck_assert_ptr_null(strstr(doubted, "JS:hot loop"));
    assert_contains(doubted, "belongs to you or to root");
}
END_TEST

START_TEST(sampled_switches_give_the_time_blocked)
{
    if (!record("", "-e context-switches:k -c 1 --switch-events --call-graph dwarf", "sleep >slept"))
        return;
    g_autofree char *slept = test_output("cat slept");
    g_autoptr(json_object) report = test_report("-metrics i.total:i.sleep:i.walltime perf.data");
    ck_assert_double_ge(test_cell(report, "<Total>", "i.walltime"), 0.09);
    ck_assert_double_ge(test_cell(report, "work_sleep", "i.sleep"), 0.09);
    ck_assert_double_eq_tol(test_cell(report, "work_sleep", "i.total"), g_ascii_strtod(slept, NULL), 0.05);
}
END_TEST

START_TEST(descendants_can_be_left_out)
{
    if (!record("", EVENTS, ""))
        return;
    g_autofree char *pid = test_output("perf record -q --no-bpf-event -o perf.data -e page-faults/period=1/u -- "
                                       "sh -c 'echo -n $$; ls >/dev/null; exec ls >/dev/null'");
    g_autofree char *faults = test_output("perf script -i perf.data -F comm,pid | grep -c '^ *sh  *%s *$'", pid);
    g_autoptr(json_object) first = test_report("-en_desc off -metrics e.page_faults perf.data");
    ck_assert_double_eq(test_cell(first, "<Total>", "e.page_faults"), g_ascii_strtod(faults, NULL));
}
END_TEST

START_TEST(the_text_of_perf_script_has_the_sums_of_the_recording)
{
    static const char *const forms[][2] = {{EVENTS "-g", ""},
                                           {EVENTS "--sample-cpu -d", "--header -F +pid --ns --show-task-events"}};
    if (!record("", forms[_i][0], ""))
        return;
    g_free(test_output("perf script -i perf.data %s > text", forms[_i][1]));
    g_autoptr(json_object) text = test_report("-metrics cpu_clock:page_faults text");
    g_autoptr(json_object) data = test_report("-metrics cpu_clock:page_faults perf.data");
    static const char *const columns[] = {"e.cpu_clock", "i.cpu_clock", "e.page_faults", "i.page_faults"};
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        ck_assert_double_gt(test_cell(text, "<Total>", columns[i]), 0);
        ck_assert_double_eq(test_cell(text, "<Total>", columns[i]), test_cell(data, "<Total>", columns[i]));
        for (size_t k = 0; k < G_N_ELEMENTS(functions); k++)
            ck_assert_double_eq(test_cell_or_zero(text, functions[k], columns[i]),
                                test_cell_or_zero(data, functions[k], columns[i]));
    }
}
END_TEST

void add_perf_peer_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "perf peer");
    tcase_add_loop_test(tests, the_text_of_perf_script_has_the_sums_of_the_recording, 0, 2);
    tcase_add_loop_test(tests, each_function_has_the_values_that_perf_script_gives, 0, G_N_ELEMENTS(recordings));
    tcase_add_test(tests, the_kernel_has_the_functions_that_perf_report_gives);
    tcase_add_test(tests, samples_can_be_filtered_by_address_and_thread);
    tcase_add_test(tests, descendants_can_be_left_out);
    tcase_add_test(tests, another_build_never_gives_names);
    tcase_add_test(tests, a_rebuilt_program_is_noticed_without_build_ids);
    tcase_add_test(tests, generated_code_is_named_by_its_map);
    tcase_add_test(tests, sampled_switches_give_the_time_blocked);
}
