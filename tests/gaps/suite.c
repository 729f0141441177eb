// What could not be recorded must not pass for zero.
#include "experiment/write/writer.h"
#include "support/programs.h"

static void assert_analysis_refused(const char *arguments, const char *cause)
{
    g_autoptr(TestRun) run = test_run("analyze -norc %s", arguments);
    ck_assert_msg(run->status == 2, "analyze %s: status %d: %s", arguments, run->status, run->out);
    assert_contains(run->err, cause);
}

static void assert_passes(const char *arguments)
{
    g_autofree char *out = test_output("analyze -norc %s", arguments);
    assert_contains(out, "PASS");
}

static void assert_summary(const char *arguments, const char *part)
{
    static const char *const all_clear[] = {"nothing leaked", "there was no I/O", "no lock was contended"};
    g_autofree char *summary = test_output("analyze -norc %s", arguments);
    assert_contains(summary, part);
    for (size_t i = 0; i < G_N_ELEMENTS(all_clear); i++)
        ck_assert_msg(!strstr(summary, all_clear[i]), "\"%s\" in: %s", all_clear[i], summary);
}

START_TEST(what_no_process_traced_is_not_recorded)
{
    static const char *const requests[] = {"-check 'heapleakbytes == 0'",
                                           "-partial -check 'iotime == 0'",
                                           "-check 'sync + deadlocks == 0'",
                                           "-metrics syncheld",
                                           "-leaks",
                                           "-locks"};
    if (!build_program("cc -O2 -static", "gaps/programs/leak.c"))
        return;
    g_free(test_output("collect -H on -i on -s on -r deadlock -o x.er ./program"));
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
        g_autofree char *arguments = g_strconcat(requests[i], " x.er", NULL);
        assert_analysis_refused(arguments, "not recorded: nothing could be traced in program (statically linked)");
    }
    assert_summary("-summary x.er", "locks, files, leaks, deadlocks: nothing could be traced in program");
    assert_passes("-check 'totalcpu > 0' x.er");
}
END_TEST

START_TEST(a_part_is_named_and_can_be_filtered_out)
{
    if (!build_program("cc -O2 -static", "gaps/programs/leak.c"))
        return;
    g_free(test_output("collect -p %s -H on -s on -o x.er sh -c './program; true'", _i ? "on" : "off"));
    assert_analysis_refused("-check 'sync == 0' x.er", "only in part");
    assert_analysis_refused("-filters 'HSIZE > 1' -check 'heapleakbytes < 1GiB' x.er", "program (statically linked)");
    assert_passes("-partial -check 'sync == 0' x.er");
    assert_passes("-filters 'PROCNAME != \"program\"' -check 'sync == 0' x.er");
    assert_analysis_refused("-partial -filters 'PROCNAME == \"program\"' -check 'sync == 0' x.er", "not recorded");
    assert_summary("-summary x.er", "locks, leaks: data is missing from program (statically linked)");
    g_autofree char *whole = test_output("analyze -norc -filters 'PROCNAME == \"sh\"' -summary x.er");
    assert_contains(whole, "no lock was contended");
    ck_assert_ptr_null(strstr(whole, "Partly"));

    g_free(test_output("collect -s on -o whole.er true && collect -o plain.er true"));
    assert_analysis_refused("-compare on -check 'sync <= base(sync)' x.er whole.er", "only in part");
    assert_analysis_refused("-check 'sync == 0' whole.er plain.er", "plain.er (recorded without -s on)");
    assert_passes("-filters 'EXPGRID == 1' -check 'sync == 0' whole.er plain.er");
}
END_TEST

START_TEST(a_sandbox_ends_the_trace)
{
    if (!build_program("cc -O2", "gaps/programs/leak.c"))
        return;
    g_free(test_output("collect -H on -o x.er ./program sandboxed"));
    assert_analysis_refused("-check 'heapleakbytes == 0' x.er", "seccomp filter");
    assert_passes("-partial -check 'heapallocbytes == 1' x.er");
    assert_summary("-summary x.er", "Partly recorded");
}
END_TEST

START_TEST(a_malloc_of_its_own_leaves_the_other_traces_whole)
{
    if (!build_program("cc -O2", "heap/programs/own_malloc.c"))
        return;
    g_free(test_output("collect -H on -s on -o x.er ./program"));
    assert_analysis_refused("-partial -check 'heapleakbytes == 0' x.er", "a malloc of its own");
    assert_passes("-check 'sync == 0' x.er");
}
END_TEST

START_TEST(a_function_without_stacks_has_no_budget)
{
    if (!build_program("cc -O2 -static", "gaps/programs/leak.c"))
        return;
    g_free(test_output("%scollect -o x.er ./program", lock_down()));
    assert_analysis_refused("-check 'i.totalcpu(\"work\") < 1ms' x.er", "program (statically linked)");
    assert_passes("-check 'totalcpu > 40ms' x.er");
}
END_TEST

START_TEST(races_need_an_instrumented_program)
{
    g_free(test_output("printf '#!/bin/sh\\n' >script && chmod +x script && collect -r race -o x.er ./script"));
    assert_analysis_refused("-check 'raccess == 0' x.er", "-fsanitize=thread");
}
END_TEST

// As format 1.1 has it: with a warning, and without the table of gaps.
static void write_old_experiment(const char *path, const char *const *programs)
{
    const RkProperty *properties[] = {rk_schema_find("STACKID"), rk_schema_find("EVT_TIME")};
    g_autofree char *experiment = rk_experiment_create(path, false, NULL);
    g_autoptr(RkWriter) writer = rk_writer_new(experiment, 0, RK_ARCHIVE_OFF, NULL);
    rk_writer_add_feature(writer, "sync");
    rk_writer_declare_packets(writer, RK_PACKET_SYNC, properties, G_N_ELEMENTS(properties));
    for (int i = 0; programs[i]; i++) {
        uint32_t process = rk_writer_add_process(writer, &(RkProcessInfo){i + 1, i, programs[i], programs[i], 0});
        rk_writer_add_thread(writer, process, i + 1, programs[i], 0);
    }
    rk_writer_set_warning(writer, "outside_8",
                          "server could only be sampled from outside (written in Go): no call there is traced");
    ck_assert(rk_writer_finish(writer, 1, NULL, NULL));
}

START_TEST(older_experiments_go_by_their_warnings)
{
    write_old_experiment("alone.er", (const char *[]){"server", NULL});
    assert_analysis_refused("-partial -check 'sync == 0' alone.er",
                            "nothing could be traced in server (written in Go)");
    write_old_experiment("two.er", (const char *[]){"sh", "server", NULL});
    assert_analysis_refused("-check 'sync == 0' two.er", "only in part");
    assert_passes("-filters 'PROCNAME == \"sh\"' -check 'sync == 0' two.er");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("gaps");
    TCase *tests = test_case_new(suite, "gaps");
    tcase_add_test(tests, what_no_process_traced_is_not_recorded);
    tcase_add_loop_test(tests, a_part_is_named_and_can_be_filtered_out, 0, 2);
    tcase_add_test(tests, a_sandbox_ends_the_trace);
    tcase_add_test(tests, a_malloc_of_its_own_leaves_the_other_traces_whole);
    tcase_add_test(tests, a_function_without_stacks_has_no_budget);
    tcase_add_test(tests, races_need_an_instrumented_program);
    tcase_add_test(tests, older_experiments_go_by_their_warnings);
    return suite;
}
