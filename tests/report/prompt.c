// The prompt, colour and progress, through a pipe and on a pseudo-terminal.

#include "config.h"
#include "report/suite.h"
#include "support/programs.h"

#include <pty.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROMPT "(analyze) "

typedef struct {
    int fd;
    pid_t child;
    GString *screen;
    size_t seen; // how much of it has been awaited
} Terminal;

static Terminal start(const char *command)
{
    Terminal terminal = {.screen = g_string_new(NULL)};
    terminal.child = forkpty(&terminal.fd, NULL, NULL, &(struct winsize){.ws_row = 24, .ws_col = 100});
    ck_assert_int_ge(terminal.child, 0);
    if (terminal.child == 0) {
        setenv("TERM", "xterm", 1);
        execlp("sh", "sh", "-c", command, NULL);
        _exit(EXIT_FAILURE);
    }
    return terminal;
}

static bool read_more(Terminal *terminal)
{
    char buffer[4096];
    ssize_t length = read(terminal->fd, buffer, sizeof buffer);
    g_string_append_len(terminal->screen, buffer, MAX(length, 0));
    return length > 0;
}

static void await(Terminal *terminal, const char *text)
{
    const char *found;
    while (!(found = strstr(terminal->screen->str + terminal->seen, text)))
        ck_assert_msg(read_more(terminal), "no \"%s\" in: %.1500s", text, terminal->screen->str + terminal->seen);
    terminal->seen = found + strlen(text) - terminal->screen->str;
}

static void press(const Terminal *terminal, const char *keys)
{
    ck_assert_int_eq(write(terminal->fd, keys, strlen(keys)), strlen(keys));
}

static void type(Terminal *terminal, const char *keys)
{
    await(terminal, PROMPT);
    press(terminal, keys);
}

// Returns all that was shown.
static char *finish(Terminal *terminal)
{
    while (read_more(terminal))
        continue;
    int status = 0;
    close(terminal->fd);
    ck_assert_int_eq(waitpid(terminal->child, &status, 0), terminal->child);
    ck_assert_msg(status == 0, "status %d: %.1500s", status, terminal->screen->str);
    return g_string_free(terminal->screen, FALSE);
}

static char *on_terminal(const char *command)
{
    Terminal terminal = start(command);
    return finish(&terminal);
}

START_TEST(plain_analyze_gives_one_screen_on_a_terminal_alone)
{
    ck_assert(build_program("cc -O2", "report/programs/idlers.c"));
    g_free(test_output("collect -H on -i on -s on ./program"));
    g_autofree char *screen = on_terminal("NO_COLOR=1 analyze");
    g_auto(GStrv) lines = g_strsplit(screen, "\r\n", -1);
    ck_assert_uint_le(g_strv_length(lines), 40);
    for (char **line = lines; *line; line++)
        ck_assert_uint_le(g_utf8_strlen(*line, -1), 100);
    ck_assert_msg(g_regex_match_simple("^8 idle threads +\\S+ s +idler ", screen, G_REGEX_MULTILINE, 0), "%s", screen);
    ck_assert_msg(!strstr(strstr(screen, "Top functions"), "idler"), "%s", screen);
    assert_contains(strstr(screen, "Top functions"), "computing");
    assert_contains(strstr(screen, "Top functions"), "CPU");
    assert_contains(screen, "analyze -html");
    g_free(test_output("diff <(analyze) <(analyze -functions) >&2"));
    g_free(test_output("diff <(analyze -functions -limit 2) <(analyze -limit 2 -functions) >&2"));
}

START_TEST(a_sleep_that_ran_its_course_is_not_idle)
{
    g_autofree char *summary = test_output("collect sh -c 'sleep 0.5; seq 300000 >numbers' && analyze -summary");
    ck_assert_msg(!strstr(summary, "idle"), "%s", summary);
}

START_TEST(an_exec_is_no_further_process_in_the_summary)
{
    g_autofree char *summary = test_output("collect sh -c 'env sleep 0.1; exec env sleep 0.1' && analyze -summary");
    assert_contains(summary, " 2 processes, 2 threads");
}

START_TEST(a_nameless_caller_leaves_the_call_of_libc_in_the_summary)
{
    ck_assert(build_program("cc -O2 -s", "report/programs/idlers.c"));
    g_autofree char *summary = test_output("collect ./program && analyze -summary");
    ck_assert_msg(g_regex_match_simple("idle threads +\\S+ s +pause ", summary, 0, 0), "%s", summary);
}

START_TEST(piped_commands_go_on_after_errors)
{
    write_app();
    test_write_file("in", "\xef\xbb\xbf"
                          "printmode csv\r\nnonsense\nmetrics \\\ne.samples\nmetrics smaples\noutfile no/such\n"
                          "limit 1\nadd_exp gone\nfunc\nquit\nfunc\n");
    g_autoptr(TestRun) run = test_run("analyze -interactive app.folded <in && analyze - app.folded <in");
    ck_assert_int_eq(run->status, 0);
    ck_assert_str_eq(run->out, "e.samples,name\r\n200,<Total>\r\ne.samples,name\r\n200,<Total>\r\n");
    assert_contains(run->err, "unknown command 'nonsense'");
    assert_contains(run->err, "smaples");
}
END_TEST

START_TEST(the_experiment_is_loaded_once_and_ctrl_c_ends_nothing)
{
    write_app();
    Terminal terminal = start("exec analyze -interactive app.folded");
    type(&terminal, "half a lin");
    await(&terminal, "half a lin");
    ck_assert_int_eq(unlink("app.folded"), 0);
    press(&terminal, "\003");
    type(&terminal, "help sort\n");
    await(&terminal, "the order of the rows");
    type(&terminal, "functions\n");
    await(&terminal, "scan");
    type(&terminal, "exit\n");
    g_autofree char *screen = finish(&terminal);
    ck_assert_ptr_null(strstr(screen, "unknown command"));
}
END_TEST

START_TEST(ctrl_c_cuts_a_long_report_short)
{
    g_free(test_output("seq -f 'main;function%%06g 1' 30000 >big.folded"));
    Terminal terminal = start("exec analyze -limit 0 -interactive big.folded");
    type(&terminal, "functions\n");
    await(&terminal, "function000002");
    press(&terminal, "\003");
    await(&terminal, "interrupted");
    type(&terminal, "version\n");
    await(&terminal, "(Reckon)");
    type(&terminal, "quit\n");
    g_autofree char *screen = finish(&terminal);
    ck_assert_ptr_null(strstr(screen, "function030000"));
}
END_TEST

START_TEST(words_are_completed_and_lines_are_remembered)
{
#if HAVE_LIBEDIT
    write_app();
    Terminal terminal = start("exec analyze -printmode csv -interactive app.folded");
    type(&terminal, "metrics\te.%sam\t\n");
    type(&terminal, "filt\tFNAME(\"sc\t\") SOME IN STA\t\n");
    type(&terminal, "thread\t");
    await(&terminal, "thread_list    thread_select  threads");
    type(&terminal, "\025func\t\n");
    await(&terminal, "130,100,<Total>");
    type(&terminal, "\004");
    g_free(finish(&terminal));

    terminal = start("exec analyze -printmode csv -metrics e.samples -interactive app.folded");
    type(&terminal, "\020\n");
    await(&terminal, "200,<Total>");
    type(&terminal, "\004");
    g_free(finish(&terminal));
#else
    test_skip("analyze was built without libedit");
#endif
}
END_TEST

static bool is_coloured(const char *command)
{
    Terminal terminal = start(command);
    g_autofree char *screen = finish(&terminal);
    assert_contains(screen, "<Total>");
    return strchr(screen, '\033') != NULL;
}

START_TEST(only_a_willing_terminal_gets_colour)
{
    write_app();
    ck_assert(is_coloured("NO_COLOR= analyze -functions app.folded"));
    ck_assert(!is_coloured("NO_COLOR=1 analyze -functions app.folded"));
    ck_assert(!is_coloured("NO_COLOR= TERM=dumb analyze -functions app.folded"));
    ck_assert(!is_coloured("NO_COLOR= analyze app.folded | cat"));
    ck_assert(!is_coloured("NO_COLOR= analyze -outfile out app.folded && cat out"));
}
END_TEST

START_TEST(a_file_gets_whole_tables_even_from_a_terminal)
{
    Terminal terminal = start("seq -f 'f%g 1' 50 >a.folded && analyze -outfile out a.folded");
    g_free(finish(&terminal));
    assert_prints("grep -c ' f[0-9]' out", "50\n");
}
END_TEST

// The experiment comes through a pipe, which holds the work up until the progress has been seen.
START_TEST(long_work_shows_progress)
{
    g_free(test_output("mkfifo slow"));
    Terminal terminal = start("exec analyze slow");
    await(&terminal, "analyze: working on summary, 1 s");
    g_free(test_output("echo 'main 1' >slow"));
    await(&terminal, "  \rSummary of");
    g_free(finish(&terminal));
}
END_TEST

void add_prompt_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "prompt");
    tcase_add_test(tests, plain_analyze_gives_one_screen_on_a_terminal_alone);
    tcase_add_test(tests, a_sleep_that_ran_its_course_is_not_idle);
    tcase_add_test(tests, an_exec_is_no_further_process_in_the_summary);
    tcase_add_test(tests, a_nameless_caller_leaves_the_call_of_libc_in_the_summary);
    tcase_add_test(tests, piped_commands_go_on_after_errors);
    tcase_add_test(tests, the_experiment_is_loaded_once_and_ctrl_c_ends_nothing);
    tcase_add_test(tests, ctrl_c_cuts_a_long_report_short);
    tcase_add_test(tests, words_are_completed_and_lines_are_remembered);
    tcase_add_test(tests, only_a_willing_terminal_gets_colour);
    tcase_add_test(tests, a_file_gets_whole_tables_even_from_a_terminal);
    tcase_add_test(tests, long_work_shows_progress);
}
