#include "support/programs.h"

static const char *const builds[] = {"gcc -O0 -g", "gcc -O2 -g -D_FORTIFY_SOURCE=2",
                                     "gcc -O2 -g -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64"};

static void assert_program_is_right(const char *build, const char *source, const char *options)
{
    if (!build_program(build, source))
        return;
    g_autofree char *lines = test_output("%scollect -O a.er -i on %s ./program", lock_down(), options);
    assert_expectations(lines, "a.er");
}

static double total(const char *metric, const char *filter)
{
    g_autoptr(json_object) report = test_report("-filters '%s' -metrics i.%s a.er", filter, metric);
    g_autofree char *column = g_strconcat("i.", metric, NULL);
    return test_cell(report, "<Total>", column);
}

START_TEST(every_form_of_call_is_counted_once)
{
    assert_program_is_right(builds[_i], "io/programs/calls.c", "");
    ck_assert_double_eq(total("ioerrorcnt", "ERRNO == 9"), 4);    // EBADF
    ck_assert_double_eq(total("ioothercnt", "SYSCALL == 74"), 1); // fsync
}
END_TEST

START_TEST(stdio_is_counted_where_it_meets_the_kernel)
{
    assert_program_is_right(builds[_i], "io/programs/streams.c", _i ? "" : "-H on");
}
END_TEST

START_TEST(disturbed_calls_stay_exact)
{
    assert_program_is_right("gcc -O2 -g", "io/programs/disturbed.c", "");
}
END_TEST

START_TEST(a_call_that_never_returns_counts)
{
    if (!build_program(builds[_i], "io/programs/unfinished.c"))
        return;
    g_autofree char *lines = test_output("collect -O a.er -i on ./program %s", _i ? "killed || true" : "");
    assert_expectations(lines, "-define 'unfinished = count(io where IOUNFINISHED)' a.er");
}
END_TEST

START_TEST(what_is_cut_off_a_datagram_is_not_read)
{
    assert_program_is_right("gcc -O2 -g", "io/programs/truncated.c", "");
}
END_TEST

START_TEST(asynchronous_calls_make_the_data_partial)
{
    if (!build_program("gcc -O2", "io/programs/asynchronous.c"))
        return;
    g_autoptr(TestRun) check =
        test_run("collect -O a.er -i on ./program && analyze -norc -check 'ioreadbytes == 0' a.er");
    ck_assert_int_ne(check->status, 0);
    assert_contains(check->err, "asynchronous");
}
END_TEST

START_TEST(names_follow_descriptors)
{
    if (!build_program("gcc -O2 -g", "io/programs/names.c"))
        return;
    g_autofree char *out = test_output("collect -O a.er -i on ./program");
    g_auto(GStrv) lines = g_strsplit(g_strchomp(out), "\n", -1);
    ck_assert_uint_gt(g_strv_length(lines), 10);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, " ", 2);
        g_autoptr(json_object) report = test_report(
            "-define 'named = count(io where IOFNAME =~ \"%s\")' -metrics i.named:i.iowritecnt a.er", fields[1]);
        double writes = test_cell(report, fields[0], "i.iowritecnt");
        ck_assert_msg(writes > 0 && test_cell(report, fields[0], "i.named") == writes, "not so: %s", *line);
    }
    ck_assert_double_eq(total("ioerrorcnt", "IOFNAME == \"no/such/file\" && ERRNO == 2"), 1);
    g_autoptr(TestRun) run = test_run("analyze -norc a.er 2>&1");
    assert_contains(run->out, "replaced a descriptor");
}
END_TEST

START_TEST(an_opening_keeps_its_number_through_dup_and_fork)
{
    g_free(test_output("collect -O a.er -i on bash -c 'exec 7>file; echo 1 >&7; (echo 22 >&7); echo 333 >>file'"));
    g_autoptr(json_object) report = test_report("-define 'first = min(io: IOVFD where IOTYPE == WRITE)' "
                                                "-filters 'IOFNAME =~ \"/file$\"' -metrics i.first a.er");
    g_autofree char *filter = g_strdup_printf("IOVFD == %.0f", test_cell(report, "<Total>", "i.first"));
    ck_assert_double_eq(total("iowritebytes", filter), 5);
    ck_assert_double_eq(total("iowritebytes", "IOFNAME =~ \"/file$\""), 9);
}
END_TEST

START_TEST(a_pause_records_nothing_and_keeps_names_right)
{
    if (!build_program("gcc -O2 -g", "io/programs/paused.c"))
        return;
    g_free(test_output("collect -O a.er -i on -y USR1,r ./program"));
    ck_assert_double_eq(total("iowritebytes", "IOFNAME =~ \"/before$\""), 1);
    ck_assert_double_eq(total("iowritebytes", "IOFNAME =~ \"/after$\""), 12);
    g_autoptr(TestRun) run = test_run("analyze -norc a.er 2>&1");
    ck_assert_ptr_null(strstr(run->out, "replaced a descriptor"));
}
END_TEST

static const struct {
    const char *tool, *command;
} real_programs[] = {
    {"sort", "sort -S 100k -T . -r input -o sorted"},
    {"cp", "cp input copy"},
    {"tar", "tar czf archive input"},
    {"sed", "sed s/1/one/"},
    {"sqlite3", "sqlite3 base 'create table t(a)' '.import input t' 'select * from t'"},
    {"g++", "./program"},
};

// Only the files in this folder, since the loader's reads are not traced.
static double bytes_by_strace(const char *calls)
{
    g_autofree char *sum = test_output("cat trace.* | grep -E \"^(%s|copy_file_range|sendfile)\\([0-9]+<$(pwd -P)/\" | "
                                       "awk '/ = [0-9]+$/ { sum += $NF } "
                                       "END { print sum }'",
                                       calls);
    return g_ascii_strtod(sum, NULL);
}

START_TEST(bytes_agree_with_strace)
{
    g_autoptr(TestRun) tools = test_run("command -v %s && strace true", real_programs[_i].tool);
    if (tools->status != 0) {
        test_skip("strace, or the program to compare, cannot run here");
        return;
    }
    if (g_str_equal(real_programs[_i].tool, "g++"))
        build_program("g++ -O2", "io/programs/iostreams.cc");
    const char *command = real_programs[_i].command;
    g_free(test_output("seq 50000 >input && strace -ff -y -s 0 -o trace %s <input >expected && rm -f base copy && "
                       "collect -O a.er -i on %s <input >output && cmp expected output",
                       command, command));
    g_autofree char *folder = g_get_current_dir(), *name = g_path_get_basename(folder);
    g_autofree char *here = g_strdup_printf("IOFNAME =~ \"/%s/\"", name);
    ck_assert_double_gt(total("ioreadbytes", here), 0);
    ck_assert_double_eq(total("ioreadbytes", here), bytes_by_strace("p?readv?(64)?"));
    ck_assert_double_eq(total("iowritebytes", here), bytes_by_strace("p?writev?(64)?"));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("io");
    TCase *known = test_case_new(suite, "known");
    tcase_add_loop_test(known, every_form_of_call_is_counted_once, 0, G_N_ELEMENTS(builds));
    tcase_add_loop_test(known, stdio_is_counted_where_it_meets_the_kernel, 0, G_N_ELEMENTS(builds));
    tcase_add_test(known, disturbed_calls_stay_exact);
    tcase_add_loop_test(known, a_call_that_never_returns_counts, 0, 2);
    tcase_add_test(known, what_is_cut_off_a_datagram_is_not_read);
    tcase_add_test(known, asynchronous_calls_make_the_data_partial);
    TCase *names = test_case_new(suite, "names");
    tcase_add_test(names, names_follow_descriptors);
    tcase_add_test(names, an_opening_keeps_its_number_through_dup_and_fork);
    tcase_add_test(names, a_pause_records_nothing_and_keeps_names_right);
    tcase_add_loop_test(test_case_new(suite, "strace"), bytes_agree_with_strace, 0, G_N_ELEMENTS(real_programs));
    return suite;
}
