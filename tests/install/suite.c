// What is installed beside the commands: manual pages, and completion as an interactive shell performs it.
#include "support/programs.h"
#include "support/support.h"

#define SHARE "\"$(dirname \"$(command -v collect)\")/../share\""

static const char *const commands[] = {"collect", "analyze"};

START_TEST(a_manual_page_has_every_word_of_the_options)
{
    if (!has_program("man"))
        return;
    g_autoptr(TestRun) page =
        test_run("LC_ALL=C MANWIDTH=500 man --warnings --no-hyphenation -l " SHARE "/man/man1/%s.1 | tr -s ' \\n' ' '",
                 commands[_i]);
    ck_assert_str_eq(page->err, "");
    g_autofree char *help =
        test_output("%s --help | sed '1,2d; /^Examples/,$d' | grep '^  ' | tr -s ' '", commands[_i]);
    g_auto(GStrv) lines = g_strsplit(help, "\n", -1);
    ck_assert_uint_gt(g_strv_length(lines), 20);
    for (char **line = lines; *line; line++)
        assert_contains(page->out, *line);
}

START_TEST(the_page_of_the_library_has_every_function)
{
    if (!has_program("man"))
        return;
    g_autoptr(TestRun) page = test_run("LC_ALL=C MANWIDTH=500 man --warnings -l " SHARE "/man/man3/libreckon.3");
    ck_assert_str_eq(page->err, "");
    g_autofree char *declared = test_output("grep -o 'reckon_[a-z_]*(' \"$RK_SOURCE_DIR/include/reckon.h\"");
    g_auto(GStrv) functions = g_strsplit(declared, "\n", -1);
    for (char **function = functions; *function; function++)
        assert_contains(page->out, *function);
}

static const struct {
    const char *typed, *completed;
} completions[] = {
    {"analyze -callt", "analyze -calltree"},
    {"analyze -calltree bot", "analyze -calltree bottom-up"},
    {"analyze -metrics user:e.%mutexw", "analyze -metrics user:e.%mutexwait"},
    {"analyze -export speeds", "analyze -export speedscope:"},
    {"analyze -functions note", "analyze -functions notes.txt"},
    {"collect --hea", "collect --heap"},
    {"collect -p hi -H sam", "collect -p hi -H sample"},
    {"collect -o x.er --wait sha256s", "collect -o x.er --wait sha256sum"},
    {"collect -p hi cat note", "collect -p hi cat notes.txt"},
};

START_TEST(a_tab_completes)
{
    if (!has_program("zsh"))
        return;
    g_free(test_output("collect true && touch notes.txt"));
    const char *shell = _i % 2 ? "zsh -f" : "bash --norc";
    const char *setup = _i % 2 ? "bindkey -e; fpath=($share/zsh/site-functions $fpath); autoload compinit; compinit -uD"
                               : "for file in $share/bash-completion/completions/*; do . $file; done";
    g_autofree char *line =
        test_output("share=" SHARE " zsh -f \"$RK_SOURCE_DIR/tests/install/type.zsh\" '%s' '%s' '%s'", shell, setup,
                    completions[_i / 2].typed);
    ck_assert_str_eq(g_strstrip(line), completions[_i / 2].completed);
}

START_TEST(zsh_knows_every_option_of_collect)
{
    g_autofree char *known = test_output("cat " SHARE "/zsh/site-functions/_collect");
    g_autofree char *help =
        test_output("collect --help | grep -oE '^ {2,6}(-.,? )?(--[a-z]+)?' | grep -oE -- '-[^ ,]+'");
    g_auto(GStrv) options = g_strsplit(g_strstrip(help), "\n", -1);
    for (char **option = options; *option; option++) {
        g_autofree char *pattern = g_strconcat("[^a-z-]", *option, "[][,}=]", NULL);
        ck_assert_msg(g_regex_match_simple(pattern, known, 0, 0), "%s is missing", *option);
    }
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("install");
    TCase *pages = test_case_new(suite, "pages");
    tcase_add_loop_test(pages, a_manual_page_has_every_word_of_the_options, 0, G_N_ELEMENTS(commands));
    tcase_add_test(pages, the_page_of_the_library_has_every_function);
    TCase *completion = test_case_new(suite, "completion");
    tcase_add_loop_test(completion, a_tab_completes, 0, 2 * G_N_ELEMENTS(completions));
    tcase_add_test(completion, zsh_knows_every_option_of_collect);
    return suite;
}
