// The function that holds an address: symbols, aliases, clones and stripped code.
#include "symbols/fixtures.h"
#include "symbols/symbol_list.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

static void assert_holder(RkBinary *binary, uint64_t address, const char *symbol, Extent extent)
{
    RkSourceFrame frame = holder(binary, address);
    ck_assert_pstr_eq(frame.symbol, symbol);
    ck_assert_uint_eq(frame.entry, extent.start);
    ck_assert_uint_eq(frame.size, extent.size);
}

START_TEST(libc_functions_have_their_public_names)
{
    g_autoptr(RkBinary) libc = open_binary(libc_path(), NULL);
    void *handle = dlopen(libc_path(), RTLD_NOW);
    const char *functions[] = {"read",  "write",  "open",   "malloc",    "free",  "calloc", "pthread_mutex_lock",
                               "fopen", "printf", "strtol", "nanosleep", "raise", "mmap",   "pthread_cond_wait",
                               "fork",  "poll",   "lseek",  "sem_wait",  "puts",  "fwrite", "clock_nanosleep"};
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        Dl_info info;
        char *function = dlsym(handle, functions[i]);
        ck_assert(dladdr(function, &info));
        uint64_t address = function - (char *)info.dli_fbase;
        ck_assert_pstr_eq(rk_binary_symbol_at(libc, address + 1), functions[i]); // never reads the debug file
        ck_assert_pstr_eq(holder(libc, address + 1).symbol, functions[i]);
        ck_assert_uint_eq(holder(libc, address + 1).entry, address);
    }
}
END_TEST

START_TEST(stripped_functions_are_bounded_by_their_unwind_entries)
{
    test_write_file("lib.c", "volatile int v;\n"
                             "int before(void) { return v; }\n"
                             "static int first(void) { return v + 1; }\n"
                             "static int second(void) { return v * v; }\n"
                             "int after(void) { return first() + second(); }\n");
    shell("gcc -shared -fPIC lib.c -o full.so && strip full.so -o lib.so");
    if (_i == 1) // no section headers: e_shoff, e_shnum and e_shstrndx are 0
        shell("for field in 40:8 60:4; do "
              "dd if=/dev/zero of=lib.so bs=1 seek=${field%%:*} count=${field#*:} conv=notrunc; done");
    g_autoptr(RkBinary) binary = open_binary("lib.so", NULL);
    const char *functions[] = {"before", "first", "second", "after"};
    for (int i = 0; i < 4; i++) {
        Extent extent = nm_symbol("full.so", functions[i]);
        const char *name = _i == 0 && (i == 0 || i == 3) ? functions[i] : NULL;
        assert_holder(binary, extent.start, name, extent);
        assert_holder(binary, extent.start + extent.size - 1, name, extent);
        ck_assert_pstr_eq(rk_binary_symbol_at(binary, extent.start), name);
    }
}
END_TEST

START_TEST(assembly_is_named_only_as_far_as_its_symbols_reach)
{
    test_write_file("lib.s", ".text\n"
                             ".globl sized, unsized, last\n"
                             ".type sized, %function\n"
                             "sized: .skip 8\n"
                             "label: .skip 8\n"
                             ".size sized, 16\n"
                             ".skip 32\n"
                             "unsized: .cfi_startproc\n.skip 16\n.cfi_endproc\n"
                             ".skip 16\n"
                             "last: .skip 16\n");
    shell("gcc -shared -nostdlib lib.s -o lib.so && strip lib.so -o stripped.so");
    uint64_t start = nm_symbol("lib.so", "sized").start;
    g_autoptr(RkBinary) binary = open_binary("lib.so", NULL);
    assert_holder(binary, start + 12, "sized", (Extent){start, 16});
    assert_holder(binary, start + 16, NULL, (Extent){start + 16, 0});
    assert_holder(binary, start + 47, NULL, (Extent){start + 16, 0});
    assert_holder(binary, start + 63, "unsized", (Extent){start + 48, 16});
    assert_holder(binary, start + 70, NULL, (Extent){start + 64, 0});
    assert_holder(binary, start + 95, "last", (Extent){start + 80, 16});
    ck_assert_ptr_null(holder(binary, start + 96).symbol);
    // Stripped code may follow an exported label.
    g_autoptr(RkBinary) stripped = open_binary("stripped.so", NULL);
    ck_assert_ptr_null(holder(stripped, start + 95).symbol);
}
END_TEST

START_TEST(clones_and_cold_parts_are_their_function)
{
    const char *cases[][2] = {
        {"f.cold", "f"},
        {"f.cold.1", "f"},
        {"f.part.0", "f"},
        {"f.constprop.0.isra.0", "f"},
        {"f.part.0.cold", "f"},
        {"g.llvm.123", "g"},
        {"h.lto_priv.0", "h"},
        {"only.isra.0", "only"},
        {"f._omp_fn.0", "f._omp_fn.0"},
        {"f._omp_fn.0.cold", "f._omp_fn.0"},
        {".omp_outlined..1", ".omp_outlined..1"},
        {"main.part", "main.part"},
    };
    g_autoptr(GString) source = g_string_new("void f(void) {}\n");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_string_append_printf(source, "static void f%zu(void) __asm__(\"%s\"); static void f%zu(void) {}\n", i,
                               cases[i][0], i);
    test_write_file("lib.c", source->str);
    shell("gcc -shared lib.c -o lib.so");
    g_autoptr(RkBinary) binary = open_binary("lib.so", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Extent piece = nm_symbol("lib.so", cases[i][0]);
        bool has_whole = cases[i][1][0] == 'f';
        Extent whole = has_whole ? nm_symbol("lib.so", cases[i][1]) : piece;
        assert_holder(binary, piece.start, cases[i][1], whole);
        ck_assert_pstr_eq(holder(binary, piece.start).file, holder(binary, whole.start).file);
    }
}
END_TEST

static const char *const namesake_flags[] = {"", "-g", "-flto", "-fuse-ld=gold", "-fuse-ld=lld"};

START_TEST(static_namesakes_stay_apart)
{
    if (!have_tools("ld.gold ld.lld"))
        return;
    shell("mkdir x y; n=0; for file in a.c x/util.c y/util.c; do n=$((n + 1)); "
          "echo \"static int work(int i) { return i * $n; } int use$n(int i) { return work(i); }\" >$file; done; "
          "gcc -shared -fPIC %s a.c x/util.c y/util.c -o lib.so",
          namesake_flags[_i]);
    g_auto(GStrv) addresses = shell_lines("nm -n lib.so | awk '$3 ~ /^work/ { print $1 }'");
    ck_assert_uint_eq(g_strv_length(addresses), 3);
    g_autoptr(RkBinary) binary = open_binary("lib.so", NULL);
    g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < 3; i++) {
        RkSourceFrame frame = holder(binary, g_ascii_strtoull(addresses[i], NULL, 16));
        ck_assert_pstr_eq(frame.symbol, "work");
        ck_assert(g_hash_table_add(files, frame.file ? (char *)frame.file : ""));
        if (i == 0 && !g_str_equal(namesake_flags[_i], "-flto"))
            ck_assert(g_str_has_suffix(frame.file, "a.c"));
    }
}
END_TEST

START_TEST(the_vdso_is_read_from_memory)
{
    const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR);
    void *handle = dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD);
    char *function = handle ? dlsym(handle, "__vdso_clock_gettime") : NULL;
    if (!function) {
        test_skip("this kernel has no __vdso_clock_gettime");
        return;
    }
    int fd = memfd_create("vdso", 0);
    ssize_t size = image->e_shoff + image->e_shnum * image->e_shentsize;
    ck_assert_int_eq(write(fd, image, size), size);
    g_autoptr(RkBinary) binary = rk_binary_open(fd, "[vdso]", NULL, NULL);
    ck_assert_pstr_eq(holder(binary, function - (const char *)image).symbol, "__vdso_clock_gettime");
}
END_TEST

static const char *const vdso_compilers[] = {"gcc", "aarch64-linux-gnu-gcc"};

START_TEST(a_vdso_function_that_only_jumps_names_its_target)
{
    if (!have_tools(vdso_compilers[_i]))
        return;
    test_write_file("vdso.c", "volatile int v;\n"
                              "static __attribute__((noipa)) int inner(int i) { return v + i; }\n"
                              "static __attribute__((noipa)) int shared(int i) { return v * i; }\n"
                              "int __vdso_time(int i) { return inner(i); }\n"
                              "int __vdso_a(int i) { return shared(i); }\n"
                              "int __vdso_b(int i) { return shared(i); }\n");
    shell("for strip in '' -s; do %s -O2 -fno-ipa-icf -fPIC -shared -nostdlib $strip vdso.c -o vdso$strip; done",
          vdso_compilers[_i]);
    g_autoptr(RkBinary) binary = rk_binary_open(open("vdso-s", O_RDONLY), "[vdso]", NULL, NULL);
    Extent shared = nm_symbol("vdso", "shared");
    assert_holder(binary, nm_symbol("vdso", "inner").start + 4, "__vdso_time", nm_symbol("vdso", "__vdso_time"));
    assert_holder(binary, shared.start + 4, NULL, shared);
}
END_TEST

START_TEST(padding_and_marks_in_kallsyms_are_no_functions)
{
    RkListedSymbol symbol;
    ck_assert(!rk_kallsyms_parse((char[]){"ffffffff81000ff0 T __pfx_schedule"}, &symbol));
    ck_assert(!rk_kallsyms_parse((char[]){"ffff800008010000 t $x\n"}, &symbol));
    ck_assert(rk_kallsyms_parse((char[]){"ffffffff82000000 T _etext\n"}, &symbol) && !symbol.is_function);
    ck_assert(rk_kallsyms_parse((char[]){"ffffffffc0001000 t ext4_read\t[ext4]"}, &symbol) && symbol.is_function);
    ck_assert_uint_eq(symbol.start, 0xffffffffc0001000);
    ck_assert_str_eq(symbol.name, "ext4_read");
    ck_assert_str_eq(symbol.module, "[ext4]");
}
END_TEST

void add_name_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "names");
    tcase_add_test(tests, padding_and_marks_in_kallsyms_are_no_functions);
    tcase_add_test(tests, libc_functions_have_their_public_names);
    tcase_add_loop_test(tests, stripped_functions_are_bounded_by_their_unwind_entries, 0, 2);
    tcase_add_test(tests, assembly_is_named_only_as_far_as_its_symbols_reach);
    tcase_add_test(tests, clones_and_cold_parts_are_their_function);
    tcase_add_loop_test(tests, static_namesakes_stay_apart, 0, G_N_ELEMENTS(namesake_flags));
    tcase_add_test(tests, the_vdso_is_read_from_memory);
    tcase_add_loop_test(tests, a_vdso_function_that_only_jumps_names_its_target, 0, G_N_ELEMENTS(vdso_compilers));
}
