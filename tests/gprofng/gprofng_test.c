// Experiments that gprofng records here, against `gprofng display text`.
#include "support/programs.h"

#include <math.h>

// The folder's name is one that XML cannot hold as it is.
#define PROGRAM "\"$PWD\"/$'r&d\\xe9'/program"

static bool record(const char *options, const char *arguments)
{
    if (!has_program("gprofng") || !build_program("cc -O1 -g -pthread", "gprofng/programs/mixed.c"))
        return false;
    g_free(test_output("mkdir $'r&d\\xe9' && mv program " PROGRAM " && gprofng collect app -O g.er %s " PROGRAM
                       " %s 2>&1",
                       options, arguments));
    return true;
}

// Reckon finds more names in the C library than gprofng does, and prefers other aliases, so those of the program and of
// the wrappers are compared.
static void assert_like_gprofng(const char *metric, double tolerance)
{
    static const char *const names[] = {
        "<Total>", "main",   "burn",    "trade", "wait_at_gate",       "read_file",         "hoard",
        "grow",    "malloc", "realloc", "read",  "pthread_mutex_lock", "<Truncated-stack>", NULL};
    g_autofree char *table = test_output("gprofng display text -metrics e.%s:i.%s -functions g.er", metric, metric);
    g_autoptr(json_object) report = test_report("-inline off -metrics %s -functions g.er", metric);
    g_autofree char *exclusive = g_strconcat("e.", metric, NULL), *inclusive = g_strconcat("i.", metric, NULL);
    g_auto(GStrv) lines = g_strsplit(table, "\n", -1);
    size_t compared = 0;
    for (char **line = lines; *line; line++) {
        char *name;
        double own = g_ascii_strtod(*line, &name), whole = g_ascii_strtod(name, &name);
        if (!g_strv_contains(names, g_strstrip(name)))
            continue;
        compared++;
        ck_assert_msg(fabs(test_cell_or_zero(report, name, exclusive) - own) <= tolerance &&
                          fabs(test_cell_or_zero(report, name, inclusive) - whole) <= tolerance,
                      "%s is %g and %g, but gprofng has: %s", metric, test_cell_or_zero(report, name, exclusive),
                      test_cell_or_zero(report, name, inclusive), *line);
    }
    ck_assert_msg(compared > 1, "%.1000s", table);
}

START_TEST(clock_data_agrees_and_has_only_cpu_time)
{
    if (!record("-p hi", ""))
        return;
    assert_like_gprofng("totalcpu", 0.001);
    g_autoptr(TestRun) total = test_run("analyze -metrics total g.er");
    ck_assert_int_eq(total->status, 2);

    // A shell blocks all signals while it waits.
    g_autofree char *shell = test_output("gprofng collect app -O sh.er /bin/sh -c ': & wait' && analyze sh.er 2>&1");
    ck_assert_msg(!strstr(shell, "SIGPROF"), "%s", shell);

    g_autoptr(json_object) emptied =
        (g_free(test_output("truncate -s 0 g.er/profile g.er/_f1.er/profile")), test_report("g.er"));
    assert_contains(json_object_to_json_string(emptied), "lost clock ticks");
}
END_TEST

// The C library grows the last block in place, and gives a block that was just released to the next request of its
// size.
START_TEST(a_block_whose_address_is_used_again_is_no_leak)
{
    if (!record("-p off -H on", ""))
        return;
    assert_like_gprofng("heapleakcnt", 0);
    assert_like_gprofng("heapleakbytes", 0);
    test_write_file("reuse.c", "#include <stdlib.h>\n"
                               "void *volatile p, *volatile q;\n"
                               "void tidy(void) { p = malloc(5000); p = realloc(p, 5008); q = malloc(5000);\n"
                               "    p = realloc(p, 50000); free(malloc(5008)); free(p); free(q); }\n"
                               "int main(void) { tidy(); p = malloc(7); }\n");
    g_free(test_output("cc -g -fno-builtin reuse.c -o reuse && gprofng collect app -O reuse.er -p off -H on ./reuse"));
    g_autoptr(json_object) report = test_report("-metrics i.heapleakbytes reuse.er");
    ck_assert_double_eq(test_cell(report, "tidy", "i.heapleakbytes"), 0);
    ck_assert_double_eq(test_cell(report, "main", "i.heapleakbytes"), 7);
}
END_TEST

START_TEST(traces_agree_and_serve_the_views)
{
    if (!record("-p off -H on -i on -s all", "grow"))
        return;
    static const char *const exact[] = {"heapalloccnt", "heapallocbytes", "ioreadbytes",
                                        "ioothercnt",   "ioerrorcnt",     "syncn"};
    for (size_t i = 0; i < G_N_ELEMENTS(exact); i++)
        assert_like_gprofng(exact[i], 0);
    assert_like_gprofng("sync", 0.001);

    g_autoptr(json_object) files = test_report("-ioactivity g.er");
    ck_assert_double_eq(test_cell(files, "missing", "ioerrorcnt"), 1);
    assert_contains(json_object_to_json_string(files), "which block a realloc replaces");
    g_autoptr(json_object) named = test_report("-filters 'IOFNAME =~ \".*/program\"' -metrics ioreadbytes g.er");
    ck_assert_double_eq(test_cell(named, "read_file", "i.ioreadbytes"), 123);
    g_autoptr(json_object) child = test_report("-filters 'EXPID == 2 && THRID == 1 && PROCNAME == \"program\"' "
                                               "-define 'top = max(heap: HMEM_USAGE)' -metrics heappeakbytes:top g.er");
    ck_assert_double_eq(test_cell(child, "hoard", "i.heappeakbytes"), 5000000);
    ck_assert_double_eq(test_cell(child, "<Total>", "i.top"), test_cell(child, "<Total>", "i.heappeakbytes"));
    g_autofree char *faults = test_output("analyze -statistics g.er/_f1.er | grep 'Minor faults' | tr -dc 0-9");
    g_autofree char *peers =
        test_output("gprofng display text -statistics g.er/_f1.er | grep 'Minor Page' | tail -1 | tr -dc 0-9");
    ck_assert_str_eq(faults, peers);
    g_autofree char *locks = test_output("analyze -locks g.er");
    assert_contains(locks, "mutex");
    assert_contains(locks, "wait_at_gate");

    test_write_file("two.erg", "#analyzer experiment group\ng.er\ng.er/_f1.er\n");
    g_autoptr(json_object) group = test_report("-metrics heapallocbytes two.erg");
    ck_assert_double_eq(test_cell(group, "hoard", "i.heapallocbytes"), 2 * 5000000);
}
END_TEST

START_TEST(a_changed_program_gives_no_wrong_names)
{
    if (!record("-p off -H on", ""))
        return;
    g_free(test_output("cc -O1 -Dtrade=wrong -pthread $RK_SOURCE_DIR/tests/gprofng/programs/mixed.c -o " PROGRAM));
    g_autoptr(json_object) archived = test_report("-metrics heapalloccnt g.er");
    ck_assert_double_eq(test_cell(archived, "trade", "i.heapalloccnt"), 8000);

    g_free(test_output("rm g.er/archives/*"));
    g_autoptr(json_object) bare = test_report("-metrics heapalloccnt g.er");
    ck_assert(!test_row(bare, "wrong") && test_row(bare, "malloc"));
    ck_assert_double_ge(test_cell(bare, "<Unknown> (<program>)", "i.heapalloccnt"), 8000);
    assert_contains(json_object_to_json_string(bare), "could not be named");
}
END_TEST

// gprofng finds no counters on most virtual machines, so a heap trace is described as one of counters.
START_TEST(counters_are_read_by_their_stated_layout)
{
    if (!record("-F off -p off -H on", ""))
        return;
    g_autoptr(json_object) heap = test_report("-metrics heapallocbytes g.er");
    g_free(test_output(
        "cd g.er && mv heaptrace hwcounters && sed -i 's/heaptrace/hwcounters/; s/HSIZE/HWCINT/; "
        "s/HOVADDR/HWCTAG/; s|^<dataptr|<profile name=\"hwcounter\" hwcname=\"insts\" tag=\"0\"/>&|' log.xml"));
    g_autoptr(json_object) counted = test_report("-metrics instructions g.er");
    ck_assert_double_eq(test_cell(counted, "trade", "i.instructions"), test_cell(heap, "trade", "i.heapallocbytes"));
}
END_TEST

START_TEST(cut_files_give_what_is_whole_and_damage_never_crashes)
{
    if (!record("-F off -p off -H on -i on", ""))
        return;
    g_free(test_output("cp -r g.er cut.er && truncate -s 300001 cut.er/heaptrace"));
    g_autoptr(json_object) cut = test_report("-metrics heapalloccnt cut.er");
    double count = test_cell(cut, "trade", "i.heapalloccnt");
    ck_assert(count > 0 && count < 8000);
    assert_contains(json_object_to_json_string(cut), "heaptrace is cut short at offset 300001");

    static const char *const files[] = {"g.er/heaptrace", "g.er/iotrace", "g.er/data.frameinfo", "g.er/map.xml",
                                        "g.er/log.xml"};
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    for (size_t round = 0; round < 4 * G_N_ELEMENTS(files); round++) {
        const char *path = files[round % G_N_ELEMENTS(files)];
        g_autofree char *bytes = NULL;
        size_t size;
        ck_assert(g_file_get_contents(path, &bytes, &size, NULL));
        g_autofree char *spoilt = g_memdup2(bytes, size);
        for (int i = 0; i < 20; i++)
            spoilt[g_rand_int_range(random, 0, 3000)] = (char)g_rand_int(random);
        ck_assert(g_file_set_contents_full(path, spoilt, size, 0, 0644, NULL));
        g_autoptr(TestRun) run = test_run("analyze -functions -heapstat -ioactivity g.er");
        ck_assert_msg(run->status == 0 || run->status == 2, "%s: status %d", path, run->status);
        ck_assert(g_file_set_contents_full(path, bytes, size, 0, 0644, NULL));
    }
}
END_TEST

// As gprofng 2.44 records them: the wrapper's address gives way to its caller's.
START_TEST(a_wait_without_its_wrapper_is_known_by_the_call)
{
    if (!record("-p off -s all", ""))
        return;
    const char *count = "-define 'n = count(sync where CONTENDED)' -define 'locks = count(sync where STYPE == "
                        "SYNC_MUTEX)' -metrics i.n:i.locks g.er";
    g_autoptr(json_object) before = test_report("%s", count);
    test_write_file(
        "strip.pl",
        "open(my $map, '<', 'g.er/map.xml'); my @wrappers;\n"
        "while (<$map>) { push @wrappers, [hex $1, $2] if /vaddr=\"(\\w+)\" size=\"(\\d+)\".*libgp-sync/ }\n"
        "open(my $file, '+<:raw', 'g.er/data.frameinfo'); local $/; my @words = unpack('Q*', <$file>);\n"
        "for my $i (reverse 0 .. $#words) {\n"
        "    $words[$i] = $words[$i + 1] if grep { $words[$i] >= $_->[0] && $words[$i] < $_->[0] + $_->[1] } "
        "@wrappers;\n"
        "}\n"
        "seek($file, 0, 0); print $file pack('Q*', @words);\n");
    g_free(test_output("perl strip.pl && sed -i 's/<collector>[^<]*/<collector>2.44/' g.er/log.xml"));
    g_autoptr(json_object) after = test_report("%s", count);
    ck_assert_ptr_null(test_row(after, "pthread_mutex_lock"));
    ck_assert_double_eq(test_cell(after, "wait_at_gate", "i.n"), test_cell(before, "wait_at_gate", "i.n"));
    ck_assert_double_ge(test_cell(after, "wait_at_gate", "i.n"), 1);
    ck_assert_double_eq(test_cell(after, "<Total>", "i.locks"), test_cell(before, "<Total>", "i.locks"));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("gprofng");
    TCase *tests = test_case_new(suite, "gprofng");
    tcase_add_test(tests, clock_data_agrees_and_has_only_cpu_time);
    tcase_add_test(tests, a_block_whose_address_is_used_again_is_no_leak);
    tcase_add_test(tests, traces_agree_and_serve_the_views);
    tcase_add_test(tests, a_wait_without_its_wrapper_is_known_by_the_call);
    tcase_add_test(tests, a_changed_program_gives_no_wrong_names);
    tcase_add_test(tests, counters_are_read_by_their_stated_layout);
    tcase_add_test(tests, cut_files_give_what_is_whole_and_damage_never_crashes);
    return suite;
}
