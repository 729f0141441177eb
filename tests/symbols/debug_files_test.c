#include "symbols/fixtures.h"

// Leaves `full` with everything, `app` stripped, and app.debug; and stale.debug, from another build.
static void build_and_strip(const char *flags)
{
    test_write_file("app.c", "#include <stdio.h>\n"
                             "static inline __attribute__((always_inline)) int leaf(void) { return getc(stdin) * N; }\n"
                             "static __attribute__((noinline)) int hidden(void) { return leaf() + 1; }\n"
                             "int main(void) { return hidden() + 2; }\n");
    shell("gcc -O1 -g %s -DN=3 app.c -o full && gcc -O1 -g %s -DN=5 app.c -o stale && strip full -o app && "
          "objcopy --only-keep-debug --compress-debug-sections full app.debug && "
          "objcopy --only-keep-debug stale stale.debug",
          flags, flags);
}

static bool sees_inlining(const char *path, const char *debug_dir)
{
    g_autoptr(RkBinary) binary = open_binary(path, debug_dir);
    g_autofree char *chains = all_chains(path, binary);
    return strstr(chains, "\nhidden > leaf\n");
}

static const char *const identities[] = {"-Wl,--build-id", "-Wl,--build-id=none"};

START_TEST(a_debug_link_is_followed_and_verified)
{
    build_and_strip(identities[_i]);
    shell("objcopy --add-gnu-debuglink=app.debug app && mkdir .debug elsewhere bin && ln -s ../app bin/link");
    ck_assert(sees_inlining("app", NULL));
    ck_assert(sees_inlining("bin/link", NULL));
    shell("mv app.debug .debug && cp stale.debug app.debug");
    ck_assert(sees_inlining("app", NULL));
    shell("mv .debug/app.debug elsewhere && mkfifo .debug/app.debug");
    ck_assert(!sees_inlining("app", NULL));
    ck_assert(sees_inlining("app", "elsewhere"));

    g_autoptr(RkBinary) binary = open_binary("app", "elsewhere");
    uint64_t hidden = nm_symbol("full", "hidden").start;
    ck_assert_pstr_eq(holder(binary, hidden).symbol, "hidden");
    ck_assert_ptr_null(rk_binary_symbol_at(binary, hidden));
}
END_TEST

START_TEST(a_build_id_is_looked_up_and_verified)
{
    build_and_strip("-Wl,--build-id");
    g_autofree char *id = g_strchomp(test_output("readelf -n app | sed -n 's/.*Build ID: //p'"));
    g_autoptr(RkBinary) binary = open_binary("app", NULL);
    ck_assert_str_eq(rk_binary_build_id(binary), id);

    shell("mkdir -p d/.build-id/%.2s && mv app.debug d/.build-id/%.2s/%s.debug", id, id, id + 2);
    ck_assert(!sees_inlining("app", NULL));
    ck_assert(sees_inlining("app", "d"));
    shell("cp stale.debug d/.build-id/*/*.debug");
    ck_assert(!sees_inlining("app", "d"));
    shell("cp full d/app");
    ck_assert(sees_inlining("app", "d"));
}
END_TEST

START_TEST(the_file_that_dwz_shares_is_found_and_verified)
{
    if (!have_tools("dwz"))
        return;
    build_and_strip("-Wl,--build-id");
    shell("cp full twin && dwz -m common.debug full twin");
    ck_assert(sees_inlining("full", NULL));
    shell("mkdir d && mv common.debug d && sed -i s/leaf/lief/g app.c && gcc -O1 -g -DN=3 app.c -o a && cp a b && "
          "dwz -m common.debug a b");
    ck_assert(sees_inlining("full", "d"));

    g_autoptr(RkBinary) binary = open_binary("full", NULL);
    g_autofree char *chains = all_chains("full", binary);
    assert_contains(chains, "\nhidden\n");
    ck_assert_ptr_null(strstr(chains, " > "));
}
END_TEST

START_TEST(the_system_folder_has_the_lines_of_libc)
{
    g_autoptr(RkBinary) libc = open_binary(libc_path(), NULL);
    const char *id = rk_binary_build_id(libc);
    g_autofree char *debug = g_strdup_printf("/usr/lib/debug/.build-id/%.2s/%s.debug", id, *id ? id + 2 : "");
    if (!g_file_test(debug, G_FILE_TEST_EXISTS)) {
        test_skip("libc6-dbg is not installed");
        return;
    }
    RkSourceFrame frame = holder(libc, nm_symbol(debug, "_int_malloc").start);
    ck_assert_pstr_eq(frame.symbol, "_int_malloc");
    ck_assert(g_str_has_suffix(frame.file, "malloc/malloc.c"));
    ck_assert_ptr_null(strstr(frame.file, "malloc/malloc/"));
    ck_assert_uint_gt(frame.line, 0);
}
END_TEST

void add_debug_file_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "debug files");
    tcase_add_loop_test(tests, a_debug_link_is_followed_and_verified, 0, G_N_ELEMENTS(identities));
    tcase_add_test(tests, a_build_id_is_looked_up_and_verified);
    tcase_add_test(tests, the_file_that_dwz_shares_is_found_and_verified);
    tcase_add_test(tests, the_system_folder_has_the_lines_of_libc);
}
