// Where an export goes, and that it is whole or absent.
#include "export/suite.h"

START_TEST(a_failure_leaves_the_old_file_and_nothing_else)
{
    g_free(test_output("mkdir out; echo old > out/x; for i in {1..3000}; do echo \"main;f$RANDOM$i 1\"; done > a.txt"));
    static const char *const formats[] = {"pprof", "folded", "speedscope", "callgrind", "sqlite"};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_autofree char *full = g_strdup_printf("ulimit -f 4; TMPDIR=out analyze -export %s:out/x a.txt", formats[i]);
        assert_refused(full, g_str_equal(formats[i], "sqlite") ? "analyze: " : "out/x: File too large");
    }
    assert_refused("analyze -export folded:out/x -export pprof:out/y -metrics nonsense -functions a.txt", "nonsense");
    assert_refused("analyze -export trace:out/x a.txt", "needs the time of each sample");
    g_autofree char *left = test_output("ls -A out; cat out/x");
    ck_assert_str_eq(left, "x\nold\n");
}
END_TEST

START_TEST(mistakes_are_named)
{
    write_awkward_stacks();
    assert_refused("analyze -export ppof:x awkward.txt", "no format 'ppof'; the formats are pprof, folded");
    assert_refused("analyze -export x.pb.gz awkward.txt", "FORMAT:FILE");
    assert_refused("analyze -export folded: awkward.txt", "FORMAT:FILE");
    assert_refused("analyze -export folded:no/x awkward.txt", "no/x: No such file");
    assert_refused("analyze -export folded:. awkward.txt", "Is a directory");
    assert_refused("analyze -export folded:./awkward.txt awkward.txt", "is being read");
    assert_refused("analyze -functions -export folded:x -filters 1 awkward.txt", "comes after the last report");
}
END_TEST

START_TEST(an_rc_file_cannot_export_and_a_script_can)
{
    write_awkward_stacks();
    test_write_file("commands", "export folded:x y\n");
    assert_refused("analyze -rc commands awkward.txt", "cannot stand in an rc file");
    assert_refused("cp commands .analyzerc; analyze awkward.txt", "cannot stand in an rc file");
    ck_assert(!g_file_test("x y", G_FILE_TEST_EXISTS));
    g_free(test_output("analyze -norc -script commands awkward.txt"));
    assert_same_functions("samples", "awkward.txt", "'x y'");
}
END_TEST

START_TEST(links_permissions_and_streams_are_respected)
{
    test_write_file("a.txt", "main;parse 3\n");
    g_autofree char *linked = test_output("touch x; chmod 600 x; ln -s x link; analyze -export FOLDED:link a.txt && "
                                          "stat -c '%%a %%F' x && readlink link && cat x");
    ck_assert_str_eq(linked, "600 regular file\nx\nmain;parse 3\n");
    g_autofree char *streamed =
        test_output("echo first > log; analyze -export folded:/dev/stdout a.txt >> log; cat log; "
                    "analyze -export pprof:- a.txt | analyze -export folded:- -");
    ck_assert_str_eq(streamed, "first\nmain;parse 3\nmain;parse 3\n");
}
END_TEST

void add_file_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "files");
    tcase_add_test(tests, a_failure_leaves_the_old_file_and_nothing_else);
    tcase_add_test(tests, mistakes_are_named);
    tcase_add_test(tests, an_rc_file_cannot_export_and_a_script_can);
    tcase_add_test(tests, links_permissions_and_streams_are_respected);
}
