// The editors' grammars know every word that the language does, and an rc file can be checked without an experiment.
#include "experiment/format/schema.h"
#include "language/suite.h"

// A sed script finds the words of one kind in the source. Each is tried with `after` behind it.
static const struct {
    const char *files, *script;
    unsigned least;
    const char *after;
    const char *vim_groups, *scope;
} kinds[] = {
    {"expr/scanner.l", "s/^([a-z]+) +EMIT_WORD.*/\\1/p", 14, " ", "Statement|Clause|Operator", "keyword"},
    {"expr/operators.h", "s/.*\"([a-z0-9]+)\", +CALL_.*/\\1/p", 7, "(", "Function", "support.function"},
    {"metrics/define/aggregates.c", "s/^ +\\{\"([a-z]+)\", \"[a-z]+\\(.*/\\1/p", 8, "(", "Function",
     "support.function"},
    {"metrics/define/formula.c", "s/^ +\\{\"([a-z]+)\", compile_.*/\\1/p", 4, "(", "Function", "support.function"},
    {"metrics/packets/lookup_tables.c", "s/.*\"LEAF.?\", \"([A-Z]+)\".*/\\1/p", 3, "(", "Function", "support.function"},
    {"expr/literal.c", "s/^ +\\{\"([A-Za-z%]+)\", .*RK_LITERAL.*/5\\1/p", 11, " ", "Number", "constant.numeric"},
};

typedef struct {
    char *line;
    int end; // of the word
    const char *vim_groups, *scope;
} Sample;

static void clear_sample(void *sample)
{
    g_free(((Sample *)sample)->line);
}

static void add_sample(GArray *samples, const char *before, const char *word, const char *after, const char *vim_groups,
                       const char *scope)
{
    Sample sample = {g_strconcat(before, word, after, NULL), (int)(strlen(before) + strlen(word)), vim_groups, scope};
    g_array_append_val(samples, sample);
}

static GArray *list_samples(void)
{
    GArray *samples = g_array_new(false, false, sizeof(Sample));
    g_array_set_clear_func(samples, clear_sample);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_autofree char *text = test_output("sed -nE '%s' \"$RK_SOURCE_DIR\"/src/%s", kinds[i].script, kinds[i].files);
        g_auto(GStrv) words = g_strsplit(g_strchomp(text), "\n", -1);
        ck_assert_msg(g_strv_length(words) >= kinds[i].least, "too few words in %s: %s", kinds[i].files, text);
        for (char **word = words; *word; word++)
            add_sample(samples, "", *word, kinds[i].after, kinds[i].vim_groups, kinds[i].scope);
    }
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
        add_sample(samples, "sum(", rk_schema_packet(type)->name, ": 1)", "Type", "support.type");
    size_t count;
    const RkProperty *properties = rk_schema_properties(&count);
    for (size_t i = 0; i < count; i++)
        add_sample(samples, "", properties[i].name, " ", "Property", "support.constant");
    add_sample(samples, "", "include", " <io>", "Include", "keyword.control.import");
    add_sample(samples, "x \"a \\\" # ", "where", "\"", "String", "string");
    add_sample(samples, "x # \" ", "where", "", "Comment", "comment");
    return samples;
}

START_TEST(vim_knows_every_word)
{
    if (!has_program("vim"))
        return;
    g_autoptr(GArray) samples = list_samples();
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) script = g_string_new("let found = []\n");
    for (unsigned i = 0; i < samples->len; i++) {
        g_string_append_printf(text, "%s\n", g_array_index(samples, Sample, i).line);
        g_string_append_printf(script, "call add(found, synIDattr(synID(%u, %d, 0), 'name'))\n", i + 1,
                               g_array_index(samples, Sample, i).end);
    }
    test_write_file("team.analyzerc", text->str);
    test_write_file("ask.vim", g_string_append(script, "call writefile(found, 'groups')\nquit!\n")->str);
    g_autofree char *found = test_output(
        "vim -N -u NONE -i NONE -es --cmd \"set rtp^=$(dirname \"$(command -v analyze)\")/../share/vim/vimfiles\" "
        "--cmd 'syntax on' -S ask.vim team.analyzerc </dev/null && cat groups");
    g_auto(GStrv) groups = g_strsplit(found, "\n", -1);
    ck_assert_int_gt(g_strv_length(groups), samples->len);
    for (size_t i = 0; i < samples->len; i++) {
        const Sample *sample = &g_array_index(samples, Sample, i);
        ck_assert_msg(g_regex_match_simple(sample->vim_groups, groups[i], 0, 0), "`%s` is %s", sample->line, groups[i]);
    }
}
END_TEST

// As TextMate does: the earliest match wins, and of those the first pattern's.
static const char *scope_at(json_object *patterns, const char *line, int offset)
{
    for (int from = 0;;) {
        const char *scope = "";
        int first = INT_MAX, first_end = 0;
        for (size_t i = 0; i < json_object_array_length(patterns); i++) {
            json_object *pattern = json_object_array_get_idx(patterns, i);
            g_autoptr(GRegex) regex =
                g_regex_new(json_object_get_string(json_object_object_get(pattern, "match")), 0, 0, NULL);
            g_autoptr(GMatchInfo) match = NULL;
            int start, end;
            if (g_regex_match_full(regex, line, -1, from, 0, &match, NULL) &&
                g_match_info_fetch_pos(match, 0, &start, &end) && start < first) {
                first = start;
                first_end = end;
                scope = json_object_get_string(json_object_object_get(pattern, "name"));
            }
        }
        if (first > offset || first_end > offset)
            return first > offset ? "" : scope;
        from = first_end;
    }
}

START_TEST(the_textmate_grammar_knows_every_word)
{
    g_autofree char *path = test_source_path("editors/reckon.tmLanguage.json");
    g_autoptr(json_object) grammar = json_object_from_file(path);
    ck_assert_ptr_nonnull(grammar);
    g_autoptr(GArray) samples = list_samples();
    for (size_t i = 0; i < samples->len; i++) {
        const Sample *sample = &g_array_index(samples, Sample, i);
        const char *scope = scope_at(json_object_object_get(grammar, "patterns"), sample->line, sample->end - 1);
        ck_assert_msg(g_str_has_prefix(scope, sample->scope), "`%s` is %s", sample->line, scope);
    }
}
END_TEST

START_TEST(lint_finds_every_fault_without_an_experiment)
{
    test_write_file("good.rc", "include <io>\ndefine x = write_rate * 2\ndmetrics e.x:i.sync\ndsort e.x\n");
    g_free(test_output("analyze -rc good.rc -lint && analyze -rc '<cpu>' -explain L1_mpki"));

    test_write_file("bad.rc", "define a = totl\ndefine b = totalcpu + heapallocbytes\n"
                              "define c = count(heap where HTYPE == WRITE)\ndefine d = d + 1\n"
                              "define e = sum(io: HSIZE) hidden\ndmetrics e.usr\n");
    g_autoptr(TestRun) run = test_run("analyze -rc bad.rc -lint");
    ck_assert_int_eq(run->status, 2);
    for (int line = 1; line <= 6; line++) {
        g_autofree char *place = g_strdup_printf("bad.rc:%d:", line);
        assert_contains(run->err, place);
    }
}
END_TEST

void add_editor_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "editors");
    tcase_add_test(tests, vim_knows_every_word);
    tcase_add_test(tests, the_textmate_grammar_knows_every_word);
    tcase_add_test(tests, lint_finds_every_fault_without_an_experiment);
}
