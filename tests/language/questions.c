// The questions that open docs/language.md, asked of programs/store.c.
#include "language/suite.h"

// In the manual's order. No test lasts 100 s, which bounds the times.
static const struct {
    const char *row, *column;
    double least, most;
} answers[] = {
    {"load_index", "i.big", 300000, 300000}, {"24", "e.heapalloccnt", 30, 30},
    {"parse_request", "i.brief", 1, 1},      {"append_log", "e.piece", 8, 8},
    {"settings.ini", "e.ioerrorcnt", 4, 4},  {"append_log", "i.flushes", 5, 5},
    {"await_client", "i.slow", 1, 1},        {"<Total>", "e.rate", 408 / 100.0, 408 / 0.5},
    {"write", "i.cost", 0, 100 / 52.0},      {"update_table", "i.worst", 0.1, 100},
};

START_TEST(each_question_gets_its_answer)
{
    if (!build_program("cc -O2 -g -pthread", "language/programs/store.c"))
        return;
    g_free(test_output("collect -H on -i on -s on ./program"));
    g_autofree char *text = test_output("sed -n '/^## Ten questions/,/^## Def/{/^```$/q; s/^analyze //p}' "
                                        "\"$RK_SOURCE_DIR/docs/language.md\"");
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
    ck_assert_int_eq(g_strv_length(lines), G_N_ELEMENTS(answers));
    for (size_t i = 0; lines[i]; i++) {
        g_autoptr(json_object) report = test_report("%s", lines[i]);
        double value = test_cell(report, answers[i].row, answers[i].column);
        ck_assert_msg(value >= answers[i].least && value <= answers[i].most, "%s gave %g", lines[i], value);
    }
}
END_TEST

void add_question_tests(Suite *suite)
{
    tcase_add_test(test_case_new(suite, "questions"), each_question_gets_its_answer);
}
