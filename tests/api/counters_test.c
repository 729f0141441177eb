#include "api/suite.h"

START_TEST(counters_agree_with_getrusage)
{
    if (!build_with_library("gcc -O2 -g", "counting.c"))
        return;
    g_autofree char *out = test_output("./program"), *refused = test_output("./lockdown ./program");
    ck_assert_msg(!strstr(out, "wrong") && !strstr(refused, "wrong"), "%.600s%.600s", out, refused);
    assert_contains(refused, "migrations missing");
    ck_assert(
        g_regex_match_simple("^snapshot +cycles .* page_faults .* totalcpu \\(s\\)", refused, G_REGEX_MULTILINE, 0));
    ck_assert(g_regex_match_simple("^done +- +- .* [0-9]\\.[0-9]{6} ", refused, G_REGEX_MULTILINE, 0));
}
END_TEST

START_TEST(the_library_needs_libc_alone_and_shows_only_its_interface)
{
    g_autofree char *library = test_output("printf %%s \"$(dirname \"$(command -v collect)\")/../lib/libreckon.so\"");
    g_autofree char *needed = test_output("readelf -d '%s' | sed -n 's/.*NEEDED.*\\[\\(.*\\)]/\\1/p'", library);
    ck_assert_str_eq(needed, "libc.so.6\n");
    g_autofree char *exported =
        test_output("nm -D --defined-only '%s' | awk '$2 != \"A\" { print $3 }' | sort", library);
    g_autofree char *declared = test_output("grep -o 'reckon_[a-z_]*(' \"$RK_SOURCE_DIR/include/reckon.h\" | "
                                            "sed 's/(/@@RECKON_1.0/' | sort");
    ck_assert_str_eq(exported, declared);
    g_free(test_output("cc -std=c89 -pedantic -Wall -Werror -fsyntax-only \"$RK_SOURCE_DIR/include/reckon.h\""));
}
END_TEST

void add_counters_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "counters");
    tcase_add_test(tests, counters_agree_with_getrusage);
    tcase_add_test(tests, the_library_needs_libc_alone_and_shows_only_its_interface);
}
