// -disasm and -pcs, held to objdump and addr2line.
#include "code/suite.h"

#include <config.h>

static bool has_disassembler(void)
{
#ifdef HAVE_ZYDIS
    return true;
#else
    test_skip("Reckon was built without Zydis");
    return false;
#endif
}

// The mnemonic, less the suffixes on which disassemblers differ, and the target of a branch.
static void append_gist(GString *gist, const char *instruction)
{
    const char *target =
        instruction[0] == 'j' || g_str_has_prefix(instruction, "call") ? strchr(instruction, '<') : NULL;
    bool is_padding = strstr(instruction, "nop") || g_str_has_prefix(instruction, "xchg");
    g_string_append_printf(gist, " %.*s %s\n", (int)MIN(strcspn(instruction, " "), 3), is_padding ? "nop" : instruction,
                           target ? target : "");
}

static char *objdump_gist(const char *function)
{
    g_autofree char *dump =
        test_output("objdump --no-show-raw-insn --disassemble=%s hot | sed -nE 's/^ +([0-9a-f]+):\t/\\1 /p'", function);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(dump), "\n", -1);
    GString *gist = g_string_new(NULL);
    for (char **line = lines; *line; line++) {
        g_string_append_len(gist, *line, strcspn(*line, " "));
        append_gist(gist, strchr(*line, ' ') + 1);
    }
    return g_string_free(gist, FALSE);
}

static const char *const compilers[] = {"gcc -g -O2", "gcc -g -O0 -no-pie"};

START_TEST(instructions_and_targets_are_those_of_objdump)
{
    if (!has_disassembler() || !build_hot(compilers[_i]))
        return;
    record_heap("");
    g_autofree char *expected = objdump_gist("main");
    g_free(test_output("mv hot hot.kept")); // the archive serves
    g_autoptr(json_object) report = test_report("-metrics i.heapallocbytes -disasm main a.er");
    g_autoptr(GString) gist = g_string_new(NULL);
    g_autoptr(GString) addresses = g_string_new(NULL), lines = g_string_new(NULL);
    for (size_t i = 1; i < row_count(report); i++) {
        json_object *row = row_at(report, i);
        if (g_str_equal(text_of(row, "kind"), "source"))
            continue;
        g_string_append_printf(gist, "%x", (unsigned)number_of(row, "pc"));
        append_gist(gist, text_of(row, "name"));
        g_string_append_printf(addresses, " %x", (unsigned)number_of(row, "pc"));
        g_string_append_printf(lines, "%s:%s\n", text_of(row, "file"), text_of(row, "line"));
        if (number_of(row, "i.heapallocbytes") > 0)
            ck_assert_msg(g_str_has_prefix(text_of(row, "name"), "call"), "%s", json_object_get_string(row));
    }
    ck_assert_str_eq(gist->str, expected);
    g_autofree char *expected_lines = test_output("addr2line -e hot.kept%s | sed 's/ (discr.*//'", addresses->str);
    ck_assert_str_eq(lines->str, expected_lines);
    ck_assert_double_eq(column_sum(report, "i.heapallocbytes"), 5370);
}
END_TEST

START_TEST(aarch64_is_decoded_as_objdump_does)
{
#ifndef HAVE_CAPSTONE
    test_skip("Reckon was built without Capstone");
    return;
#endif
    if (!has_program("aarch64-linux-gnu-as"))
        return;
    test_write_file("a.s", ".text\n.globl _start\n.type _start, %function\n_start:\n"
                           "stp x29, x30, [sp, #-16]!\n1: bl leaf\ncbz x0, 2f\ntbnz w0, #3, 1b\nb.ne 1b\nblr x1\n"
                           "2: ldr x0, [x1, #8]\nfadd d0, d1, d2\nret\n.size _start, . - _start\n"
                           ".type leaf, %function\nleaf: ret\n.size leaf, 4\n");
    g_free(test_output("aarch64-linux-gnu-as a.s -o a.o && aarch64-linux-gnu-ld -Ttext=0x10000 "
                       "--build-id=0x0123456789abcdef a.o -o app"));
    // A pprof profile with one sample in `leaf`, which `bl` has called.
    g_free(test_output(
        "perl -e 'sub f { chr($_[0] << 3 | 2) . chr(length $_[1]) . $_[1] } print f(6, \"\"), f(6, \"hits\"), "
        "f(6, \"$ENV{PWD}/app\"), f(6, \"0123456789abcdef\"), f(1, \"\\x08\\1\"), f(2, \"\\x08\\1\\x08\\2\\x10\\5\"), "
        "f(3, \"\\x08\\1\\x18\" . \"\\xff\" x 9 . \"\\1\\x28\\2\\x30\\3\"), f(4, "
        "\"\\x08\\1\\x10\\1\\x18\\xa4\\x80\\4\"), "
        "f(4, \"\\x08\\2\\x10\\1\\x18\\x87\\x80\\4\")' > p.pb"));
    g_autofree char *expected = test_output("aarch64-linux-gnu-objdump --no-show-raw-insn --disassemble=_start app | "
                                            "sed -nE 's| *//.*||; s/^ +([0-9a-f]+):\\s+(\\S+)[^<]*/\\1 \\2 /p'");
    g_autoptr(json_object) report = test_report("-metrics i.hits -disasm _start p.pb");
    g_autoptr(GString) found = g_string_new(NULL);
    for (size_t i = 1; i < row_count(report); i++) {
        const char *text = text_of(row_at(report, i), "name");
        g_string_append_printf(found, "%x %.*s %s\n", (unsigned)number_of(row_at(report, i), "pc"),
                               (int)strcspn(text, " "), text, strchr(text, '<') ?: "");
    }
    ck_assert_str_eq(found->str, expected);
    ck_assert_double_eq(test_cell(report, "bl 0x10024 <leaf>", "i.hits"), 5);
    g_autoptr(json_object) pcs = test_report("-metrics i.hits -pcs p.pb");
    assert_contains(json_object_to_json_string(pcs), "65540");
}
END_TEST

START_TEST(a_caller_is_at_its_call)
{
    if (!has_disassembler() || !build_hot("gcc -g -O2 -fno-plt"))
        return;
    record_heap("");
    g_autoptr(json_object) pcs = test_report("-metrics i.heapallocbytes -pcs a.er");
    json_object *row = line_row(pcs, "main", marked_line("hot.c", "CALLS_BLEND"));
    g_autofree char *call = test_output("objdump -d hot | grep 'call.*<blend>'");
    ck_assert_double_eq(number_of(row, "pc"), (double)g_ascii_strtoull(call, NULL, 16));

    g_autofree char *text = test_output("analyze -metrics i.heapallocbytes -dcc hex -disasm grab a.er");
    assert_contains(text, "inlined in blend");
    assert_contains(text, "return malloc(size); // INLINED_MALLOC");
    ck_assert_msg(g_regex_match_simple("^## +300 B +0x\\w+ +ff 15 .*call \\*0x\\w+\\(%rip\\)  # 0x\\w+ <malloc>$", text,
                                       G_REGEX_MULTILINE, 0),
                  "%.1500s", text);
}
END_TEST

START_TEST(another_build_is_never_disassembled)
{
    if (!has_disassembler() || !build_hot("gcc -g -O2"))
        return;
    record_heap("-a off");
    g_free(test_output("mkdir kept && mv hot kept"));
    ck_assert(build_hot("gcc -g -O0"));
    g_autoptr(TestRun) run = test_run("analyze -disasm main a.er");
    ck_assert_int_eq(run->status, 2);
    assert_contains(run->err, "the original is missing, unreadable or changed");
    g_autofree char *text = test_output("analyze -addpath kept -disasm main a.er");
    assert_contains(text, "<descend>");
}
END_TEST

void add_disassembly_tests(Suite *suite)
{
    TCase *disassembly = test_case_new(suite, "disassembly");
    tcase_add_loop_test(disassembly, instructions_and_targets_are_those_of_objdump, 0, G_N_ELEMENTS(compilers));
    tcase_add_test(disassembly, aarch64_is_decoded_as_objdump_does);
    tcase_add_test(disassembly, a_caller_is_at_its_call);
    tcase_add_test(disassembly, another_build_is_never_disassembled);
}
