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

START_TEST(mini_debug_info_names_a_stripped_file)
{
    if (!have_tools("xz"))
        return;
    build_and_strip("-Wl,--build-id");
    shell("mv app.debug mini && strip -S mini && xz mini && head -c -20 mini.xz > cut.xz && "
          "objcopy --add-section .gnu_debugdata=cut.xz app cut && objcopy --add-section .gnu_debugdata=mini.xz app");
    g_autoptr(RkBinary) binary = open_binary("app", NULL), cut = open_binary("cut", NULL);
    Extent hidden = nm_symbol("full", "hidden");
    ck_assert_pstr_eq(rk_binary_symbol_at(binary, hidden.start), "hidden");
    ck_assert_pstr_eq(holder(binary, hidden.start).symbol, "hidden");
    ck_assert_uint_eq(holder(binary, hidden.start).size, hidden.size);
    ck_assert_ptr_null(holder(cut, hidden.start).symbol);
    ck_assert(sees_inlining("app", "full"));
}
END_TEST

START_TEST(sections_may_be_packed_with_zstd)
{
    build_and_strip("-Wl,--build-id");
    if (!can_run("objcopy --compress-debug-sections=zstd full packed", "objcopy cannot write zstd"))
        return;
    shell("readelf -t packed | grep -q ZSTD && rm app.debug");
    ck_assert(sees_inlining("packed", NULL));
    ck_assert(sees_inlining("app", "packed"));
}
END_TEST

// GNU's dwp does not take DWARF 5.
static const char *const packagings[][3] = {
    {"gcc dwp", "gcc -gdwarf-4", "dwp"},
    {"gcc dwp", "gcc -gdwarf-4 -ffunction-sections", "dwp"},
    {"clang llvm-dwp", "clang -gdwarf-4", "llvm-dwp"},
    {"clang llvm-dwp", "clang -gdwarf-5", "llvm-dwp"},
    {"clang llvm-dwp", "clang -gdwarf-5 -ffunction-sections", "llvm-dwp"},
};

START_TEST(a_package_gives_the_frames_of_its_split_units)
{
    if (!have_tools(packagings[_i][0]))
        return;
    // The branches split the inlined code into several ranges.
    test_write_file("unit.c", "#include <stdio.h>\n"
                              "static inline __attribute__((always_inline)) int LEAF(int n)\n"
                              "{ if (__builtin_expect(getc(stdin) == n, 0)) return puts(\"rare\") * n; return n; }\n"
                              "int FIRST(int n) { return puts(\"first\") + n; }\n"
                              "int OUTER(int n) { int sum = 0; while (n--) sum += LEAF(n); return sum; }\n");
    shell("for u in a b c; do %s -O2 -g -gsplit-dwarf -fPIC -DLEAF=leaf_$u -DOUTER=outer_$u -DFIRST=first_$u -c unit.c "
          "-o $u.o; done && "
          "gcc -shared a.o b.o c.o -o lib.so",
          packagings[_i][1]);
    g_autoptr(RkBinary) split = open_binary("lib.so", NULL);
    shell("mkdir d && %s c.dwo a.dwo b.dwo -o d/lib.so.dwp", packagings[_i][2]);
    Extent text = section_extent("lib.so", ".text");
    g_autofree char *chains = all_chains("lib.so", split);
    assert_contains(chains, "\nouter_c > leaf_c\n");
    shell("rm *.dwo");

    g_autoptr(RkBinary) packed = open_binary("lib.so", "d"), lacking = open_binary("lib.so", NULL);
    for (uint64_t address = text.start; address < text.start + text.size; address++) {
        g_autoptr(GArray) expected = resolve(split, address), found = resolve(packed, address);
        ck_assert_uint_eq(found->len, expected->len);
        for (size_t i = 0; i < found->len; i++) {
            ck_assert_pstr_eq(frame_at(found, i)->symbol, frame_at(expected, i)->symbol);
            ck_assert_pstr_eq(frame_at(found, i)->file, frame_at(expected, i)->file);
            ck_assert_uint_eq(frame_at(found, i)->line, frame_at(expected, i)->line);
        }
    }
    g_autofree char *bare = all_chains("lib.so", lacking);
    ck_assert_ptr_null(strstr(bare, "leaf"));
    shell("mv d/lib.so.dwp .");
    g_autoptr(RkBinary) beside = open_binary("lib.so", NULL);
    g_autofree char *again = all_chains("lib.so", beside);
    ck_assert_str_eq(again, chains);

    // Damage may cost the inlined frames, but not the symbols.
    g_autofree char *bytes = NULL;
    size_t size;
    ck_assert(g_file_get_contents("lib.so.dwp", &bytes, &size, NULL));
    uint64_t outer = nm_symbol("lib.so", "outer_b").start;
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    for (int round = 0; round < 200; round++) {
        g_autofree char *copy = g_memdup2(bytes, size);
        for (int i = 0; i < 4; i++)
            copy[g_rand_int_range(random, 0, (int)size)] = (char)g_rand_int(random);
        ck_assert(g_file_set_contents_full("lib.so.dwp", copy, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0644, NULL));
        g_autoptr(RkBinary) damaged = open_binary("lib.so", NULL);
        for (uint64_t address = text.start; address < text.start + text.size; address += 3)
            g_array_unref(resolve(damaged, address));
        ck_assert_pstr_eq(holder(damaged, outer).symbol, "outer_b");
    }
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
    tcase_add_test(tests, mini_debug_info_names_a_stripped_file);
    tcase_add_test(tests, sections_may_be_packed_with_zstd);
    tcase_add_loop_test(tests, a_package_gives_the_frames_of_its_split_units, 0, G_N_ELEMENTS(packagings));
    tcase_add_test(tests, the_system_folder_has_the_lines_of_libc);
}
