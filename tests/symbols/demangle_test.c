#include "symbols/elf/demangle.h"
#include "symbols/fixtures.h"

static const struct {
    const char *symbol, *long_name, *short_name;
} names[] = {
    {"main", "main", "main"},
    {"f", "f", "f"}, // also the mangled name of a type
    {"", "", ""},
    {"_Znot", "_Znot", "_Znot"},
    {"_Run", "_Run", "_Run"},
    {"read@plt", "read@plt", "read@plt"},
    {"_ZN3geo5Shape4areaEid", "geo::Shape::area(int, double)", "geo::Shape::area"},
    {"_ZNK1A3getEv", "A::get() const", "A::get"},
    {"_Z3maxIiET_S0_S0_", "int max<int>(int, int)", "max<int>"},
    {"_Znwm@plt", "operator new(unsigned long)@plt", "operator new@plt"},
    {"_Z4worki._omp_fn.1", "work(int) [OpenMP body 1]", "work [OpenMP body 1]"},
    {"f.omp_task_entry.", "f [OpenMP task]", "f [OpenMP task]"},
    {".omp_outlined..2", "[OpenMP body 2]", "[OpenMP body 2]"},
    {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write", "core::fmt::write"},
    {"_ZN3app4main28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE", "app::main::{{closure}}",
     "app::main::{{closure}}"},
    {"_RNvNtCs1234_3app4util5parse", "app::util::parse", "app::util::parse"},
};

START_TEST(each_style_of_name)
{
    g_autofree char *long_name = rk_demangle(names[_i].symbol, RK_NAME_LONG);
    g_autofree char *short_name = rk_demangle(names[_i].symbol, RK_NAME_SHORT);
    g_autofree char *mangled = rk_demangle(names[_i].symbol, RK_NAME_MANGLED);
    ck_assert_str_eq(long_name, names[_i].long_name);
    ck_assert_str_eq(short_name, names[_i].short_name);
    ck_assert_str_eq(mangled, names[_i].symbol);
}
END_TEST

START_TEST(the_standard_library_reads_as_in_cxxfilt)
{
    if (!have_tools("g++ c++filt"))
        return;
    shell("nm -DP --defined-only \"$(g++ -print-file-name=libstdc++.so)\" | sed -n 's/^\\(_Z[^@ ]*\\).*/\\1/p' >names");
    g_auto(GStrv) symbols = shell_lines("cat names");
    g_auto(GStrv) expected = shell_lines("c++filt --no-verbose <names");
    ck_assert_uint_gt(g_strv_length(symbols), 1000);
    for (int i = 0; symbols[i]; i++) {
        g_autofree char *name = rk_demangle(symbols[i], RK_NAME_LONG);
        ck_assert_str_eq(name, expected[i]);
    }
}
END_TEST

START_TEST(a_long_name_is_demangled_and_an_absurd_one_is_left)
{
    g_autoptr(GString) wide = g_string_new("_ZN");
    for (int i = 0; i < 300; i++)
        g_string_append(wide, "5outer");
    g_autofree char *name = rk_demangle(g_string_append(wide, "1fEv")->str, RK_NAME_LONG);
    ck_assert(g_str_has_suffix(name, "outer::outer::f()"));

    // Each parameter is a pair of the one before.
    g_autoptr(GString) doubling = g_string_new("_Z1f1PIiiE");
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        g_string_append_printf(doubling, "S_IS%c_S%c_E", *digit, *digit);
    g_autofree char *left = rk_demangle(doubling->str, RK_NAME_LONG);
    ck_assert_str_eq(left, doubling->str);
}
END_TEST

START_TEST(variants_of_a_constructor_share_a_base)
{
    const char *cases[][2] = {
        {"_ZN1AC1Ei", "_ZN1AC2Ei"},
        {"_ZN1AC2Ei", "_ZN1AC2Ei"},
        {"_ZN1AD4Ev", "_ZN1AD2Ev"},
        {"_ZN1AD0Ev", NULL},
        {"_ZN3AC1E3getEv", NULL},
        {"_ZN3C1EC1Ev", "_ZN3C1EC2Ev"},
        {"C1E", NULL},
        {"_ZN1AC2E3C1E", "_ZN1AC2E3C1E"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *base = rk_base_variant(cases[i][0]);
        ck_assert_pstr_eq(base, cases[i][1]);
    }
}
END_TEST

void add_demangle_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "demangle");
    tcase_add_loop_test(tests, each_style_of_name, 0, G_N_ELEMENTS(names));
    tcase_add_test(tests, the_standard_library_reads_as_in_cxxfilt);
    tcase_add_test(tests, a_long_name_is_demangled_and_an_absurd_one_is_left);
    tcase_add_test(tests, variants_of_a_constructor_share_a_base);
}
