#include "symbols/fixtures.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static void build_library(void)
{
    test_write_file("lib.c", "#include <stdlib.h>\n"
                             "static inline int leaf(int n) { if (n < 0) abort(); return rand() * n; }\n"
                             "int work(int n) { int sum = 0; while (n--) sum += leaf(sum); return sum; }\n");
    shell("gcc -O2 -g -shared -fPIC -Wl,--build-id lib.c -o lib.so");
}

START_TEST(what_is_not_elf_is_refused_by_name)
{
    shell("touch empty; echo '#!/bin/sh' >script; printf '\\177ELF' >short; mkdir folder; ar rc archive script");
    const char *paths[] = {"empty", "script", "short", "folder", "archive", "missing"};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        g_autoptr(GError) error = NULL;
        int fd = open(paths[i], O_RDONLY);
        ck_assert_ptr_null(rk_binary_open(fd, paths[i], NULL, &error));
        assert_contains(error->message, paths[i]);
        ck_assert_int_eq(fcntl(fd, F_GETFD), -1);
    }
}
END_TEST

START_TEST(a_damaged_file_gives_an_error_or_frames)
{
    build_library();
    Extent first = section_extent("lib.so", ".plt"), last = section_extent("lib.so", ".text");
    g_autofree char *intact = NULL;
    size_t size;
    ck_assert(g_file_get_contents("lib.so", &intact, &size, NULL));
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int opened = 0, rounds = 1000;
    for (int round = 0; round < rounds; round++) {
        g_autofree char *bytes = g_memdup2(intact, size);
        for (int left = 1 + round % 16; left > 0;) {
            int at = g_rand_int_range(random, 0, size - 1);
            if (bytes[at] || bytes[at + 1] || round % 4 == 0) { // most of a small file is padding
                bytes[at] = (char)g_rand_int(random);
                left--;
            }
        }
        ssize_t kept = round % 20 ? (ssize_t)size : g_rand_int_range(random, 0, size);
        int fd = memfd_create("damaged", 0);
        ck_assert_int_eq(write(fd, bytes, kept), kept);
        g_autoptr(GError) error = NULL;
        g_autoptr(RkBinary) binary = rk_binary_open(fd, round % 2 ? "lib" : "[vdso]", NULL, &error);
        ck_assert(!binary != !error);
        opened += binary != NULL;
        for (uint64_t address = first.start; binary && address < last.start + last.size; address += 3)
            g_array_unref(resolve(binary, address));
    }
    ck_assert_int_gt(opened, rounds / 2);
}
END_TEST

START_TEST(a_file_overwritten_while_open_lends_no_names)
{
    build_library();
    uint64_t work = nm_symbol("lib.so", "work").start;
    g_autoptr(RkBinary) unread = open_binary("lib.so", NULL);
    g_autoptr(RkBinary) touched = open_binary("lib.so", NULL);
    g_autoptr(RkBinary) half_read = open_binary("lib.so", NULL);
    ck_assert_pstr_eq(rk_binary_symbol_at(half_read, work), "work");
    shell("touch -d yesterday lib.so");
    ck_assert_uint_eq(holder(touched, work).line, 3);

    shell("sed -i s/work/play/ lib.c && gcc -O2 -g -shared -fPIC -Wl,--build-id lib.c -o new.so && cat new.so >lib.so");
    ck_assert_ptr_null(holder(unread, work).symbol);
    ck_assert_pstr_eq(holder(half_read, work).symbol, "work");
    ck_assert_uint_eq(holder(half_read, work).line, 0);
}
END_TEST

void add_damage_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "damage");
    tcase_add_test(tests, what_is_not_elf_is_refused_by_name);
    tcase_add_test(tests, a_damaged_file_gives_an_error_or_frames);
    tcase_add_test(tests, a_file_overwritten_while_open_lends_no_names);
}
