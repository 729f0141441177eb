#include "symbols/fixtures.h"

// Each call_NAME jumps to the PLT entry of NAME, so the disassembly says where that is.
static const char program[] = "#include <stdlib.h>\n"
                              "#include <unistd.h>\n"
                              "static int chosen(void) { return 1; }\n"
                              "static void *pick(void) { return chosen; }\n"
                              "int indirect(void) __attribute__((ifunc(\"pick\")));\n"
                              "int call_indirect(void) { return indirect(); }\n"
                              "int call_getpid(void) { return getpid(); }\n"
                              "int call_getppid(void) { return getppid(); }\n"
                              "int call_rand(void) { return rand(); }\n"
                              "void *address_of_rand(void) { return rand; }\n"
                              "int main(void) { return 0; }\n";

static const struct {
    const char *tools, *prefix, *flags;
} builds[] = {
    {"gcc", "", ""},
    {"gcc", "", "-no-pie -Wl,-z,now"},
    {"gcc", "", "-static"},
    {"ld.gold", "", "-fuse-ld=gold"},
    {"ld.lld", "", "-fuse-ld=lld"},
    {"x86_64-linux-gnu-gcc", "x86_64-linux-gnu-", "-fcf-protection -Wl,-z,ibtplt"},
    {"x86_64-linux-gnu-gcc ld.lld", "x86_64-linux-gnu-", "-fcf-protection -fuse-ld=lld -Wl,-z,force-ibt"},
    {"aarch64-linux-gnu-gcc", "aarch64-linux-gnu-", ""},
    {"aarch64-linux-gnu-gcc", "aarch64-linux-gnu-", "-no-pie -Wl,-z,force-bti,-z,pac-plt"},
    {"aarch64-linux-gnu-gcc", "aarch64-linux-gnu-", "-static"},
};

START_TEST(plt_entries_are_named_after_their_targets)
{
    if (!have_tools(builds[_i].tools))
        return;
    test_write_file("app.c", program);
    shell("%sgcc -O2 %s app.c -o app", builds[_i].prefix, builds[_i].flags);
    g_autoptr(RkBinary) binary = open_binary("app", NULL);
    const char *targets[] = {"indirect", "getpid", "getppid", "rand"};
    for (int i = 0; i < (strstr(builds[_i].flags, "-static") ? 1 : 4); i++) {
        g_autofree char *operand = test_output("%sobjdump --disassemble=call_%s app | grep -oP '\\t(jmp|b)\\s+\\K\\w+'",
                                               builds[_i].prefix, targets[i]);
        g_autofree char *expected = g_strconcat(targets[i], "@plt", NULL);
        uint64_t entry = g_ascii_strtoull(operand, NULL, 16);
        for (int offset = 0; offset < 8; offset++) {
            RkSourceFrame frame = holder(binary, entry + offset);
            ck_assert_pstr_eq(frame.symbol, expected);
            ck_assert_uint_eq(frame.entry, entry);
        }
        ck_assert_pstr_ne(holder(binary, entry - 1).symbol, expected);
    }
}
END_TEST

START_TEST(a_lazy_stub_is_named_like_its_second_entry)
{
    if (!have_tools("x86_64-linux-gnu-gcc"))
        return;
    test_write_file("app.c", program);
    shell("x86_64-linux-gnu-gcc -O2 -fcf-protection -Wl,-z,ibtplt,-z,lazy app.c -o app");
    g_autoptr(RkBinary) binary = open_binary("app", NULL);
    Extent lazy = section_extent("app", ".plt"), second = section_extent("app", ".plt.sec");
    ck_assert_ptr_null(holder(binary, lazy.start).symbol);
    for (uint64_t offset = 0; offset < second.size; offset++)
        ck_assert_str_eq(holder(binary, lazy.start + 16 + offset).symbol, holder(binary, second.start + offset).symbol);
}
END_TEST

void add_plt_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "plt");
    tcase_add_loop_test(tests, plt_entries_are_named_after_their_targets, 0, G_N_ELEMENTS(builds));
    tcase_add_test(tests, a_lazy_stub_is_named_like_its_second_entry);
}
