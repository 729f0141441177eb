// Programs that run on an older glibc than the one that the agents were built with.
#include "collect/collect_tests.h"

// Where scripts/test puts them.
#define SYSROOT "build/peers/glibc-%s/x86_64-conda-linux-gnu/sysroot"

static bool build_against(const char *version, bool with_libraries)
{
    g_autofree char *relative = g_strdup_printf(SYSROOT, version), *root = test_source_path(relative);
    g_autoptr(TestRun) probe = test_run("test $(uname -m) = x86_64 -a -d '%s'", root);
    if (probe->status != 0) {
        test_skip("there is no old glibc for this machine; scripts/test gets them with micromamba");
        return false;
    }
    g_free(test_output("root='%s'; echo 'exit 3' >script; chmod +x script; "
                       "cc -O2 -g --sysroot=\"$root\" -B\"$root/usr/lib64\" -L\"$root/usr/lib64\" -o program "
                       "-idirafter /usr/include -idirafter /usr/include/x86_64-linux-gnu "
                       "-I\"$RK_SOURCE_DIR/tests\" \"$RK_SOURCE_DIR/tests/collect/programs/old_libc.c\" %s "
                       "-Wl,--disable-new-dtags,-rpath,\"$root/lib64\",-I\"$root/lib64/ld-linux-x86-64.so.2\"",
                       root,
                       with_libraries                 ? "-DWITH_LIBRARIES -pthread -ldl -lrt"
                       : g_str_equal(version, "2.12") ? "-lrt"
                                                      : ""));
    return true;
}

static const char *const versions[] = {"2.17", "2.28", "2.34"};

START_TEST(a_program_on_an_old_glibc_is_profiled)
{
    if (!build_against(versions[_i / 2], _i % 2))
        return;
    static const char *const options[] = {"", "-H on -i on -s on"};
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        g_autoptr(TestRun) run =
            test_run("collect -a off %s -O x.er sh -c './program 2>said' && ! grep . said >&2", options[i]);
        ck_assert_msg(run->status == 0 && !strstr(run->err, "program could only"), "%s", run->err);
        assert_expectations(run->out, "x.er");
    }
}

START_TEST(a_program_on_too_old_a_glibc_still_runs)
{
    if (!build_against("2.12", true))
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
    g_autofree char *imports = test_output(
        "cd \"$(dirname \"$(command -v collect)\")\"/../lib*/reckon && objdump -T $(ls *.so | grep -v team) | "
        "grep -F '*UND*' | grep -o 'GLIBC_[0-9.]*.*' | sort -uV");
    assert_contains(imports, "getenv");
#ifdef __x86_64__
    const char *too_new = "^GLIBC_2\\.([7-9]|\\d\\d)";
#else
    const char *too_new = "^GLIBC_(?!2\\.17)";
#endif
    ck_assert_msg(!g_regex_match_simple(too_new, imports, G_REGEX_MULTILINE, 0), "%s", imports);
}

void add_old_libc_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "old_libc");
    tcase_add_loop_test(tests, a_program_on_an_old_glibc_is_profiled, 0, 2 * G_N_ELEMENTS(versions));
    tcase_add_test(tests, a_program_on_too_old_a_glibc_still_runs);
    tcase_add_test(tests, the_agents_import_no_new_symbol_version);
}
