// Programs that run on another glibc than the one that the agents were built with, and what differs between them.
#include "collect/collect_tests.h"

#include <gnu/libc-version.h>

// Where scripts/test puts them.
#define SYSROOT "build/peers/glibc-%s/x86_64-conda-linux-gnu/sysroot"

#define AGENTS "cd \"$(dirname \"$(command -v collect)\")\"/../lib*/reckon && agents=$(ls *.so | grep -v team) && "
#define WITH_LIBRARIES "-DWITH_LIBRARIES -pthread -ldl -lrt"

static bool build_against(const char *version, const char *source, const char *flags)
{
    g_autofree char *relative = g_strdup_printf(SYSROOT, version), *root = test_source_path(relative);
    g_autoptr(TestRun) probe = test_run("test $(uname -m) = x86_64 -a -d '%s'", root);
    if (probe->status != 0) {
        test_skip("there is no other glibc for this machine; scripts/test gets them with micromamba");
        return false;
    }
    g_free(test_output("root='%s'; echo 'exit 3' >script; chmod +x script; "
                       "cc -O2 -g --sysroot=\"$root\" -B\"$root/usr/lib64\" -L\"$root/usr/lib64\" -o program "
                       "-idirafter /usr/include -idirafter /usr/include/x86_64-linux-gnu "
                       "-I\"$RK_SOURCE_DIR/tests\" \"$RK_SOURCE_DIR/tests/collect/programs/%s\" %s "
                       "-Wl,--disable-new-dtags,-rpath,\"$root/lib64\",-I\"$root/lib64/ld-linux-x86-64.so.2\"",
                       root, source, flags));
    return true;
}

static const char *const versions[] = {"2.17", "2.28", "2.34"};

START_TEST(a_program_on_an_old_glibc_is_profiled)
{
    if (!build_against(versions[_i / 2], "old_libc.c", _i % 2 ? WITH_LIBRARIES : ""))
        return;
    static const char *const options[] = {"", "-H on -i on -s on"};
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        g_autoptr(TestRun) run = test_run("collect -a off %s -O x.er sh -c './program %s 2>said' && ! grep . said >&2",
                                          options[i], i ? "traced" : "");
        ck_assert_msg(run->status == 0 && !strstr(run->err, "program could only"), "%s", run->err);
        assert_expectations(run->out, "x.er");
    }
}

START_TEST(a_program_on_too_old_a_glibc_still_runs)
{
    if (!build_against("2.12", "old_libc.c", WITH_LIBRARIES))
        return;
    g_autoptr(TestRun) run =
        test_run("collect --wait -a off -H on -i on -s on sh -c './program 2>said' && ! grep . said >&2");
    ck_assert_msg(run->status == 0, "%s", run->err);
    assert_contains(run->out, "in_thread");
    assert_contains(run->err, "the agent did not start");
}

// This needs no old library. A new import that fails it wants a stand-in, in agent/base/newer_libc.c.
START_TEST(the_agents_import_no_new_symbol_version)
{
    if (!has_program("objdump"))
        return;
    g_autofree char *imports =
        test_output(AGENTS "objdump -T $agents | grep -F '*UND*' | grep -o 'GLIBC_[0-9.]*.*' | sort -uV");
    assert_contains(imports, "getenv");
#ifdef __x86_64__
    const char *too_new = "^GLIBC_2\\.([7-9]|\\d\\d)";
#else
    const char *too_new = "^GLIBC_(?!2\\.17)";
#endif
    ck_assert_msg(!g_regex_match_simple(too_new, imports, G_REGEX_MULTILINE, 0), "%s", imports);
}

// The loader binds a call of any version to a wrapper that has none, and that calls the default one. So where a version
// of a function has code of its own, the agents need a wrapper of its own for it, or none.
START_TEST(no_call_is_bound_to_another_version)
{
    if (!has_program("objdump"))
        return;
    g_autofree char *faults = test_output(
        AGENTS "shopt -s nullglob; for agent in $agents; do for library in $(cc -print-file-name=libc.so.6) "
               "$(cc -print-file-name=libpthread.so.0) $(cc -print-file-name=librt.so.1) \"$RK_SOURCE_DIR\"/" SYSROOT
               "/lib64/lib{c.so.6,pthread.so.0,rt.so.1,dl.so.2}; do objdump -T $agent \"$library\" | "
               "awk -f \"$RK_SOURCE_DIR/tests/collect/programs/symbol_versions.awk\"; done; done | sort -u",
        "*");
    ck_assert_msg(g_str_equal(faults, "compared\n"), "%s", faults);
}

START_TEST(a_child_of_pidfd_spawn_is_followed)
{
    bool is_here = strverscmp(gnu_get_libc_version(), "2.39") >= 0;
    if (is_here ? !build_program("cc -O2", "collect/programs/new_libc.c")
                : !build_against("2.39", "new_libc.c", "-pthread"))
        return;
    g_autofree char *expected = test_output("collect -a off -H on -o x.er ./program spawn");
    assert_expectations(expected, "x.er");
}

START_TEST(openat2_is_traced)
{
    if (strverscmp(gnu_get_libc_version(), "2.43") < 0) {
        test_skip("this glibc has no openat2");
        return;
    }
    ck_assert(build_program("cc -O2", "collect/programs/new_libc.c"));
    g_autofree char *expected = test_output("collect -i on -o x.er ./program open");
    assert_expectations(expected, "x.er");
}

START_TEST(a_cancellable_call_keeps_its_own_time)
{
    ck_assert(build_program("cc -O2 -pthread", "collect/programs/new_libc.c"));
    g_autofree char *expected = test_output("collect -o x.er ./program read");
    assert_expectations(expected, "x.er");
}

void add_old_libc_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "old_libc");
    tcase_add_loop_test(tests, a_program_on_an_old_glibc_is_profiled, 0, 2 * G_N_ELEMENTS(versions));
    tcase_add_test(tests, a_program_on_too_old_a_glibc_still_runs);
    tcase_add_test(tests, the_agents_import_no_new_symbol_version);
    tcase_add_test(tests, no_call_is_bound_to_another_version);
    tcase_add_test(tests, a_child_of_pidfd_spawn_is_followed);
    tcase_add_test(tests, openat2_is_traced);
    tcase_add_test(tests, a_cancellable_call_keeps_its_own_time);
}
