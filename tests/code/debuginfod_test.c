// -debuginfod, against debuginfod itself and against servers that misbehave, all on loopback.
#include "code/suite.h"

#include <config.h>

#define SERVE "python3 \"$RK_SOURCE_DIR\"/tests/code/programs/serve.py "
#define OWN_NETWORK "unshare -rn sh -c 'ip link set lo up && exec \"$@\"' - "
#define REPORT "analyze -printmode csv -metrics i.heapallocbytes "

// Records a stripped ./hot, and leaves its debug file in `reply`.
static bool record_stripped(const char *preparation)
{
#ifndef HAVE_DEBUGINFOD
    test_skip("Reckon was built without libdebuginfod");
    return false;
#endif
    if (!has_program("python3") || !build_hot("gcc -g -O2 -Wl,--build-id"))
        return false;
    g_free(test_output("%s && objcopy --only-keep-debug hot reply && strip hot", preparation));
    record_heap("");
    return true;
}

START_TEST(debuginfod_supplies_names_lines_sources_and_code)
{
    if (!has_program("debuginfod") || !has_program("dwz") ||
        !can_run(OWN_NETWORK "true", "no network namespace can be made") ||
        !record_stripped("mkdir served && cp hot twin && dwz -m served/common.debug -M /nowhere/common.debug hot twin"))
        return;
    g_autofree char *expected =
        test_output("mv reply served/hot.debug && " REPORT "-debugdir served -functions -lines -source blend a.er");
    assert_contains(expected, "CALLS_GRAB");
    // Only the server then sees the sources and the program.
    g_free(test_output("mv hot served && mkdir empty && rm -r a.er/archive*"));
    g_autofree char *found = test_output(OWN_NETWORK SERVE "real unshare -m sh -c 'mount --bind empty src && " REPORT
                                                           "-debuginfod -functions -lines -source blend a.er'");
    ck_assert_str_eq(found, expected);
    g_free(test_output("ls cache/*/executable cache/*/source*hot.c"));

    g_autofree char *cached = test_output(SERVE "down " REPORT "-debuginfod -functions a.er");
    assert_contains(cached, "grab");
}
END_TEST

static const struct {
    const char *mode, *preparation, *warning;
} failures[] = {
    {"wrong", "echo '<html>Sign in</html>' > reply", "the reply is not the debug file of build"},
    {"wrong", "gcc -g -O1 -Wl,--build-id src/hot.c -o reply", "the reply is not the debug file of build"},
    {"wrong", "truncate -s 2000 reply", "the reply is not the debug file of build"},
    {"cut", "true", "debuginfod"},
    {"stall", "true", "the server timed out; nothing more is asked for"},
    {"down", "true", "could not be fetched"},
};

START_TEST(a_failure_is_told_and_leaves_the_report_and_the_cache_sound)
{
    if (!record_stripped("true"))
        return;
    g_autofree char *plain = test_output("%s && " REPORT "-functions a.er", failures[_i].preparation);
    g_autoptr(TestRun) run = test_run(SERVE "%s " REPORT "-debuginfod -functions a.er", failures[_i].mode);
    ck_assert_int_eq(run->status, 0);
    ck_assert_str_eq(run->out, plain);
    assert_contains(run->err, failures[_i].warning);
    g_autofree char *kept = test_output("find cache -name debuginfo -size +0");
    ck_assert_str_eq(kept, "");
}
END_TEST

START_TEST(only_the_command_line_and_the_users_rc_file_turn_it_on)
{
    if (!record_stripped("mkdir theirs && echo debuginfod > theirs/.analyzerc"))
        return;
    g_free(test_output(SERVE "wrong " REPORT "-functions -lines a.er"));
    static const char *const refused[][2] = {
        {"sh -c 'cd theirs && analyze ../a.er'", "can stand only in ~/.analyzerc"},
        {"analyze -rc theirs/.analyzerc a.er", "can stand only in ~/.analyzerc"},
        {"analyze -script theirs/.analyzerc a.er", "belongs on the command line"},
        {"env DEBUGINFOD_URLS= analyze -debuginfod a.er", "set DEBUGINFOD_URLS"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
        g_autoptr(TestRun) run = test_run(SERVE "wrong %s", refused[i][0]);
        ck_assert_int_eq(run->status, 2);
        assert_contains(run->err, refused[i][1]);
    }
    ck_assert(!g_file_test("requests", G_FILE_TEST_EXISTS));
    g_autofree char *named = test_output("mv theirs/.analyzerc . && " SERVE "wrong " REPORT "-functions a.er");
    assert_contains(named, "grab");
}
END_TEST

void add_debuginfod_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "debuginfod");
    tcase_add_test(tests, debuginfod_supplies_names_lines_sources_and_code);
    tcase_add_loop_test(tests, a_failure_is_told_and_leaves_the_report_and_the_cache_sound, 0, G_N_ELEMENTS(failures));
    tcase_add_test(tests, only_the_command_line_and_the_users_rc_file_turn_it_on);
}
