// Inlined frames and lines, from DWARF.
#include "symbols/elf/demangle.h"
#include "symbols/fixtures.h"

// The program prints an address inside `leaf`, then the line of each call on the way there.
static void write_chain_program(void)
{
    shell("mkdir -p include src/deep");
    test_write_file("include/leaf.h", "#define INLINE static inline __attribute__((always_inline))\n"
                                      "void report(int outer, int middle, int leaf);\n"
                                      "extern volatile int sink;\n"
                                      "INLINE void leaf(int outer, int middle)\n"
                                      "{\n"
                                      "    report(outer, middle, __LINE__);\n"
                                      "    sink++;\n"
                                      "}\n");
    test_write_file("src/main.c", "#include \"../include/leaf.h\"\n"
                                  "void other(void);\n"
                                  "INLINE void middle(int outer)\n"
                                  "{\n"
                                  "    for (int i = sink; i < 1; i++)\n"
                                  "        leaf(outer, __LINE__);\n"
                                  "}\n"
                                  "int main(void)\n"
                                  "{\n"
                                  "    middle(__LINE__);\n"
                                  "    other();\n"
                                  "}\n");
    test_write_file("src/deep/other.c",
                    "#define _GNU_SOURCE\n"
                    "#include \"leaf.h\"\n"
                    "#include <link.h>\n"
                    "#include <stdio.h>\n"
                    "volatile int sink;\n"
                    "__attribute__((noinline)) void report(int outer, int middle, int leaf)\n"
                    "{\n"
                    "    ElfW(Addr) call = (ElfW(Addr))__builtin_return_address(0) - 1 - _r_debug.r_map->l_addr;\n"
                    "    printf(\"%lu\\n%d\\n%d\\n%d\\n\", call, outer, middle, leaf);\n"
                    "}\n"
                    "__attribute__((noinline)) void other(void) { leaf(0, 0); }\n");
}

static const struct {
    const char *tools, *compiler;
} builds[] = {
    {"gcc", "gcc -O0"},
    {"gcc", "gcc -O2 -gdwarf-5"},
    {"gcc", "gcc -O2 -gdwarf-4 -no-pie -fno-pie"},
    {"gcc", "gcc -O2 -gdwarf64"},
    {"gcc", "gcc -O2 -static -Wl,--gc-sections"},
    {"gcc", "gcc -O2 -gz"},
    {"gcc", "gcc -O2 -gz=zlib-gnu"},
    {"gcc", "gcc -O2 -flto"},
    {"gcc", "gcc -O2 -gsplit-dwarf -gdwarf-5"},
    {"gcc", "gcc -O2 -gsplit-dwarf -gdwarf-4"},
    {"ld.gold", "gcc -O2 -fuse-ld=gold -ffunction-sections"},
    {"ld.lld", "gcc -O2 -fuse-ld=lld"},
    {"clang", "clang -O2 -gdwarf-5"},
    {"clang", "clang -O2 -gdwarf-4 -no-pie -fno-pie"},
    {"clang", "clang -O2 -gsplit-dwarf"},
    {"clang ld.gold", "clang -O2 -fuse-ld=gold"},
    {"clang ld.lld", "clang -O2 -fuse-ld=lld -ffunction-sections"},
    {"clang ld.lld", "clang -O2 -fuse-ld=lld -flto"},
    {"clang ld.lld", "clang -O2 -fuse-ld=lld -flto=thin"},
};

START_TEST(frames_match_what_the_program_says_of_itself)
{
    if (!have_tools(builds[_i].tools))
        return;
    write_chain_program();
    shell("%s -g -c src/main.c && (cd src/deep && %s -g -I../../include -c other.c) && "
          "%s -g main.o src/deep/other.o -o app",
          builds[_i].compiler, builds[_i].compiler, builds[_i].compiler);
    g_auto(GStrv) said = shell_lines("./app");
    ck_assert_uint_eq(g_strv_length(said), 8);
    g_autoptr(RkBinary) binary = open_binary("app", NULL);

    g_autoptr(GArray) frames = resolve(binary, g_ascii_strtoull(said[0], NULL, 10));
    const char *expected[][2] = {{"main", "src/main.c"}, {"middle", "src/main.c"}, {"leaf", "include/leaf.h"}};
    ck_assert_uint_eq(frames->len, 3);
    for (int i = 0; i < 3; i++) {
        g_autofree char *file = g_canonicalize_filename(expected[i][1], NULL);
        Extent extent = i == 0 ? nm_symbol("app", "main") : (Extent){0};
        ck_assert_pstr_eq(frame_at(frames, i)->symbol, expected[i][0]);
        ck_assert_pstr_eq(frame_at(frames, i)->file, file);
        ck_assert_pstr_eq(frame_at(frames, i)->line_file, file);
        ck_assert_uint_eq(frame_at(frames, i)->line, g_ascii_strtoull(said[i + 1], NULL, 10));
        ck_assert_uint_eq(frame_at(frames, i)->entry, extent.start);
        ck_assert_uint_eq(frame_at(frames, i)->size, extent.size);
    }

    g_autoptr(GArray) elsewhere = resolve(binary, g_ascii_strtoull(said[4], NULL, 10));
    ck_assert_uint_eq(elsewhere->len, 2);
    ck_assert_pstr_eq(frame_at(elsewhere, 1)->file, frame_at(frames, 2)->file);
}
END_TEST

// Every function is both inlined and out of line, some of them in different units.
static void write_cxx_program(void)
{
    test_write_file("shape.h", "#define INLINE inline __attribute__((always_inline))\n"
                               "extern volatile int sink;\n"
                               "namespace geo {\n"
                               "struct Shape {\n"
                               "    INLINE Shape(int n) { sink = n; }\n"
                               "    INLINE int area(int n) const { return sink * n; }\n"
                               "};\n"
                               "static INLINE int in_header(int n) { sink = ~n; return n; }\n"
                               "template <class T> INLINE T twice(T n) { sink = n; return n; }\n"
                               "}\n");
    test_write_file("a.cc",
                    "#include \"shape.h\"\n"
                    "namespace geo {\n"
                    "static INLINE int both(int n) { sink = -n; return n; }\n"
                    "namespace { struct Local { INLINE int only() { sink = 7; return 0; } }; }\n"
                    "extern \"C\" INLINE int plain(int n) { return sink ^ n; }\n"
                    "}\n"
                    "int (*volatile keep_both)(int) = geo::both;\n"
                    "int run(int n)\n"
                    "{\n"
                    "    using namespace geo;\n"
                    "    return Shape(n).area(n) + in_header(n) + twice(n) + both(n) + Local().only() + plain(n);\n"
                    "}\n");
    test_write_file("b.cc", "#include \"shape.h\"\n"
                            "volatile int sink;\n"
                            "int (*volatile keep[])(int) = {geo::in_header, geo::twice<int>};\n"
                            "int (geo::Shape::*volatile keep_area)(int) const = &geo::Shape::area;\n");
}

static void assert_one_identity_for_each_name(const char *path, RkBinary *binary)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Extent text = section_extent(path, ".text");
    for (uint64_t address = text.start; address < text.start + text.size; address++) {
        g_autoptr(GArray) frames = resolve(binary, address);
        for (guint i = 0; i < frames->len && frame_at(frames, i)->symbol; i++) {
            const RkSourceFrame *frame = frame_at(frames, i);
            char *name = rk_demangle(frame->symbol, RK_NAME_SHORT);
            char *identity = g_strconcat(frame->symbol, " in ", frame->file, NULL);
            const char *earlier = g_hash_table_lookup(seen, name);
            if (earlier)
                ck_assert_str_eq(identity, earlier);
            g_hash_table_insert(seen, name, identity);
        }
    }
}

static const char *const cxx_builds[][2] = {
    {"g++", "g++ -fkeep-inline-functions"},
    {"g++", "g++ -gdwarf-4 -fdebug-types-section"},
    {"g++", "g++ -flto -flto-partition=max"},
    {"g++", "g++ -gsplit-dwarf"},
    {"clang++", "clang++"},
};

START_TEST(a_cxx_function_is_the_same_inlined_and_out_of_line)
{
    if (!have_tools(cxx_builds[_i][0]))
        return;
    write_cxx_program();
    shell("%s -O2 -g -shared -fPIC a.cc b.cc -o lib.so", cxx_builds[_i][1]);
    g_autoptr(RkBinary) binary = open_binary("lib.so", NULL);
    g_autofree char *chains = all_chains("lib.so", binary);
    const char *functions[] = {"geo::Shape::area", "geo::in_header", "geo::twice<int>", "geo::both"};
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        g_autofree char *inlined = g_strdup_printf("\nrun > %s\n", functions[i]);
        g_autofree char *out_of_line = g_strdup_printf("\n%s\n", functions[i]);
        assert_contains(chains, inlined);
        assert_contains(chains, out_of_line);
    }
    assert_contains(chains, "\nrun > geo::Shape::Shape\n");
    assert_contains(chains, "\nrun > geo::(anonymous namespace)::Local::only\n");
    assert_contains(chains, "\nrun > plain\n");
    assert_one_identity_for_each_name("lib.so", binary);
}
END_TEST

static const char *const peer_builds[] = {"g++ -fno-partial-inlining", "clang++"};

START_TEST(every_address_has_the_lines_that_llvm_symbolizer_gives)
{
    if (!have_tools("g++ clang++ llvm-symbolizer"))
        return;
    test_write_file("app.cc", "#include <algorithm>\n"
                              "#include <vector>\n"
                              "int main(int count, char **words)\n"
                              "{\n"
                              "    std::vector<char *> all(words, words + count);\n"
                              "    std::sort(all.begin(), all.end(), [](char *a, char *b) { return *a < *b; });\n"
                              "    return *all.at(3);\n"
                              "}\n");
    shell("%s -O2 -g app.cc -o app", peer_builds[_i]);
    Extent text = section_extent("app", ".text");
    // One line for each address: "FILE:LINE " for each frame, innermost first.
    g_auto(GStrv) expected =
        shell_lines("seq %" PRIu64 " %" PRIu64 " | llvm-symbolizer --obj=app --functions=none --basenames | "
                    "awk -F: 'NF { printf \"%%s:%%s \", $2 ? $1 : \"\", $2 } !NF { print \".\" }'",
                    text.start, text.start + text.size - 1);
    ck_assert_uint_eq(g_strv_length(expected), text.size);
    g_autoptr(RkBinary) binary = open_binary("app", NULL);
    guint deepest = 0;
    for (uint64_t offset = 0; offset < text.size; offset++) {
        g_autoptr(GArray) frames = resolve(binary, text.start + offset);
        g_autoptr(GString) lines = g_string_new("");
        for (guint i = frames->len; i-- > 0;) {
            const RkSourceFrame *frame = frame_at(frames, i);
            g_string_append_printf(lines, "%s:%u ", frame->line ? strrchr(frame->line_file, '/') + 1 : "", frame->line);
        }
        ck_assert_str_eq(g_string_append_c(lines, '.')->str, expected[offset]);
        deepest = MAX(deepest, frames->len);
    }
    ck_assert_uint_ge(deepest, 5);
}
END_TEST

START_TEST(a_split_function_is_not_inlined_into_itself_but_a_recursive_one_is)
{
    test_write_file("lib.c", "#include <stdio.h>\n"
                             "static void split(int n)\n"
                             "{\n"
                             "    if (__builtin_expect(n < 9, 1))\n"
                             "        return;\n"
                             "    for (int i = 0; i < n; i++) { printf(\"%d\", i); printf(\"%x\", n); puts(\"a\"); }\n"
                             "}\n"
                             "void (*keep)(int) = split;\n"
                             "int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }\n");
    shell("gcc -O2 -g -shared -fPIC -fno-semantic-interposition -fdump-tree-fnsplit=split.txt lib.c -o lib.so && "
          "grep -q split.part split.txt");
    g_autoptr(RkBinary) binary = open_binary("lib.so", NULL);
    g_autofree char *chains = all_chains("lib.so", binary);
    assert_contains(chains, "\nsplit\n");
    ck_assert_ptr_null(strstr(chains, "split > split"));
    assert_contains(chains, "\nfib > fib\n");
}
END_TEST

START_TEST(an_inlined_function_takes_its_public_alias)
{
    test_write_file("lib.c", "volatile int v;\n"
                             "static inline __attribute__((always_inline)) int __get(void) { return v; }\n"
                             "int get(void) __attribute__((alias(\"__get\")));\n"
                             "int user(void) { return __get() + 1; }\n");
    shell("gcc -O2 -g -shared -fPIC lib.c -o lib.so");
    g_autoptr(RkBinary) binary = open_binary("lib.so", NULL);
    g_autofree char *chains = all_chains("lib.so", binary);
    assert_contains(chains, "\nuser > get\n");
    assert_one_identity_for_each_name("lib.so", binary);
}
END_TEST

START_TEST(an_openmp_body_keeps_its_name)
{
    test_write_file("lib.c", "void work(int *v)\n{\n#pragma omp parallel\n    ++*v;\n}\n");
    shell("gcc -O2 -g -fopenmp -shared -fPIC lib.c -o lib.so");
    g_autoptr(RkBinary) binary = open_binary("lib.so", NULL);
    g_autoptr(GArray) frames = resolve(binary, nm_symbol("lib.so", "work._omp_fn.0").start);
    ck_assert_uint_eq(frames->len, 1);
    ck_assert_pstr_eq(frame_at(frames, 0)->symbol, "work._omp_fn.0");
    ck_assert(g_str_has_suffix(frame_at(frames, 0)->file, "/lib.c"));
}
END_TEST

static const char *const discarding_builds[][2] = {
    {"gcc", "gcc"}, {"ld.gold", "gcc -fuse-ld=gold"}, {"ld.lld", "gcc -fuse-ld=lld -gdwarf-4"}, {"clang", "clang"}};

// The discarded function is so long that, placed at 0, it would cover all the live code.
START_TEST(discarded_code_claims_no_address)
{
    if (!have_tools(discarding_builds[_i][0]))
        return;
    g_autoptr(GString) source = g_string_new("volatile int v; int main(void) { return v + v * v + v / (v + 1); }\n"
                                             "static inline __attribute__((always_inline)) void step(void) { v++; }\n"
                                             "void dead(void) {\n");
    for (int i = 0; i < 800; i++)
        g_string_append(source, "step();\n");
    test_write_file("app.c", g_string_append(source, "}\n")->str);
    shell("%s -O1 -g -fPIE -pie -ffunction-sections -Wl,--gc-sections app.c -o app", discarding_builds[_i][1]);
    g_autoptr(RkBinary) binary = open_binary("app", NULL);
    Extent live = nm_symbol("app", "main");
    for (uint64_t address = 0; address < live.start + live.size + 64; address++) {
        g_autoptr(GArray) frames = resolve(binary, address);
        ck_assert_uint_eq(frames->len, 1);
        ck_assert_pstr_ne(frame_at(frames, 0)->symbol, "dead");
        ck_assert_uint_eq(frame_at(frames, 0)->line, address - live.start < live.size);
    }
}
END_TEST

static const char *const rust_flags[] = {"", "-C symbol-mangling-version=v0"};

START_TEST(rust_functions_have_their_paths)
{
    g_autoptr(TestRun) version = test_run("unset HOME; rustc --version");
    if (version->status != 0) {
        test_skip("rustc is not installed");
        return;
    }
    test_write_file("app.rs", "#![no_std]\n"
                              "pub mod util {\n"
                              "    #[inline(always)] fn leaf(v: &mut u64) { *v = v.wrapping_mul(*v) }\n"
                              "    #[inline(never)] pub fn outer(v: &mut u64) { leaf(v) }\n"
                              "}\n");
    // rustup keeps its compilers in the real home.
    shell("unset HOME; rustc -O -g %s --crate-type=lib --emit=obj app.rs && gcc -shared app.o -o app.so",
          rust_flags[_i]);
    g_autoptr(RkBinary) binary = open_binary("app.so", NULL);
    g_autofree char *chains = all_chains("app.so", binary);
    assert_contains(chains, "\napp::util::outer > app::util::leaf\n");
}
END_TEST

void add_inline_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "inline");
    tcase_add_loop_test(tests, frames_match_what_the_program_says_of_itself, 0, G_N_ELEMENTS(builds));
    tcase_add_loop_test(tests, a_cxx_function_is_the_same_inlined_and_out_of_line, 0, G_N_ELEMENTS(cxx_builds));
    tcase_add_loop_test(tests, every_address_has_the_lines_that_llvm_symbolizer_gives, 0, G_N_ELEMENTS(peer_builds));
    tcase_add_test(tests, a_split_function_is_not_inlined_into_itself_but_a_recursive_one_is);
    tcase_add_test(tests, an_inlined_function_takes_its_public_alias);
    tcase_add_test(tests, an_openmp_body_keeps_its_name);
    tcase_add_loop_test(tests, discarded_code_claims_no_address, 0, G_N_ELEMENTS(discarding_builds));
    tcase_add_loop_test(tests, rust_functions_have_their_paths, 0, G_N_ELEMENTS(rust_flags));
}
