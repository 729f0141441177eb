// `collect` as a command: options, statuses, messages, and what is left when something is killed.
#include "collect/collect_tests.h"

#include <signal.h>
#include <sys/wait.h>

static const struct {
    const char *arguments;
    int status;
    const char *message;
} refusals[] = {
    {"", 125, "name the program"},
    {"-p fast true", 125, "-p takes on, hi, lo, off"},
    {"-p 0 true", 125, "out of range"},
    {"-p nan true", 125, "out of range"},
    {"-p", 125, "-p needs a value"},
    {"-F maybe true", 125, "-F takes on, off or =REGEX"},
    {"-F '=(' true", 125, "not a regular expression"},
    {"-a all true", 125, "-a takes on, off or src"},
    {"-t 5-2 true", 125, "the end must come after the start"},
    {"-t soon true", 125, "-t takes END"},
    {"-y USR3 true", 125, "-y takes a signal"},
    {"-y USR1,x true", 125, "-y takes a signal"},
    {"-y KILL true", 125, "choose another"},
    {"-L 0 true", 125, "-L takes none or a size"},
    {"-Z true", 125, "no option -Z"},
    {"--frobnicate true", 125, "no option --frobnicate"},
    {"-o no/such/folder/x.er true", 125, "no/such/folder"},
    {"no-such-program", 127, "no-such-program: no such program in PATH"},
    {"crlf-script", 127, "write ./crlf-script"},
    {"./text", 126, "not a file that you may execute"},
    {"./crlf-script", 127, "interpreter"},
    {"/", 126, "cannot run /"},
};

START_TEST(a_diagnosis_names_a_refusal_and_its_remedy)
{
    g_autofree char *locked = test_output("%scollect --diagnose", lock_down());
    ck_assert_msg(
        g_regex_match_simple("^perf events +no\n +cost: .*\n +remedy: .*perf_event", locked, G_REGEX_MULTILINE, 0),
        "%s", locked);
    ck_assert(g_regex_match_simple("^thread states +yes", locked, G_REGEX_MULTILINE, 0));
    g_autofree char *limited = test_output("ulimit -i 10; collect --diagnose");
    assert_contains(limited, "ulimit -i");
    g_free(test_output("diff <(collect -help) <(collect --help) >&2"));
}

START_TEST(bad_input_is_refused_and_leaves_nothing)
{
    g_autoptr(TestRun) run = test_run(
        "echo >text; printf '#!/bin/sh\\r\\n' >crlf-script; chmod +x crlf-script; collect %s", refusals[_i].arguments);
    ck_assert_int_eq(run->status, refusals[_i].status);
    assert_contains(run->err, refusals[_i].message);
    ck_assert_str_eq(run->out, "");
    g_autofree char *files = test_output("ls");
    ck_assert_str_eq(files, "crlf-script\ntext\n");
}

START_TEST(it_ends_as_the_program_ends)
{
    g_autoptr(TestRun) run = test_run("echo in | collect sh -c 'cat; exit 42'");
    ck_assert_int_eq(run->status, 42);
    ck_assert_str_eq(run->out, "in\n");
    assert_contains(run->err, "analyze test.1.er");

    int status = 0;
    const char *killed[] = {"collect", "sh", "-c", "kill -USR1 $$", NULL};
    ck_assert(g_spawn_sync(NULL, (char **)killed, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
                           NULL, NULL, &status, NULL));
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGUSR1);
}

START_TEST(a_signal_to_collect_reaches_the_program)
{
    g_autoptr(TestRun) run =
        test_run("collect sh -c 'trap \"exit 7\" TERM; touch up; while sleep 0.05; do :; done' & " UNTIL(
            "test -e up") "kill $!; wait $!");
    ck_assert_int_eq(run->status, 7);
}

START_TEST(a_signal_to_the_programs_parent_arrives)
{
    static const char *const scripts[] = {
        "kill -USR1 $PPID; read line <go", "(kill -USR1 $PPID; read line <go)", "kill -USR1 $PPID",
        "echo \"kill -STOP $PPID; kill -USR1 $PPID\" | sh; kill -CONT $PPID; read line <go"};
    g_autofree char *lines = test_output("mkfifo go; exec 3<>go; trap 'echo ready; echo >go' USR1; "
                                         "collect sh -c '%s' & until wait $!; do test $? = 138 || exit; done",
                                         scripts[_i]);
    ck_assert_str_eq(lines, "ready\n");
}

START_TEST(nothing_is_overwritten_without_capital_o)
{
    g_free(test_output("collect -o x.er -C first true; mkdir notes.er; echo keep >notes.er/file"));
    g_autoptr(TestRun) again = test_run("collect -o x.er touch ran");
    g_autoptr(TestRun) foreign = test_run("collect -O notes.er touch ran");
    g_autoptr(TestRun) missing = test_run("collect -O x.er no-such-program");
    ck_assert_int_eq(again->status, 125);
    assert_contains(again->err, "-O");
    ck_assert_int_eq(foreign->status, 125);
    ck_assert_int_eq(missing->status, 127);
    g_autofree char *kept = test_output("test ! -e ran && cat notes.er/file && analyze -header x.er");
    assert_contains(kept, "keep");
    assert_contains(kept, "first");
    g_autofree char *replaced = test_output("collect -O x.er -C second -C third true && analyze -header x.er");
    ck_assert(!strstr(replaced, "first") && strstr(replaced, "second") && strstr(replaced, "third"));
}

// Ranks of a job are told so by their launcher's variables.
#define RANK(number) "OMPI_COMM_WORLD_SIZE=2 OMPI_COMM_WORLD_RANK=" #number " "

START_TEST(capital_o_keeps_the_old_experiment_until_a_program_starts)
{
    static const struct {
        const char *command;
        bool keeps;
    } runs[] = {
        {"collect -O x.er ./no-interpreter", true},
        {"collect -O x.er/ ./no-library", true},
        {RANK(0) "collect -O x.er ./no-library & " RANK(1) "collect -O x.er ./no-interpreter; wait $!", true},
        {RANK(0) "collect -O x.er ./no-interpreter", true}, // the other rank never comes
        {RANK(0) "collect -O x.er ./no-library & " RANK(1) "collect -O x.er true; wait $!", false},
        {"collect -O x.er sh -c 'exit 127'", false},
    };
    g_free(test_output("collect -o x.er -C old-note true; echo '#!/no/such' >no-interpreter; chmod +x no-interpreter; "
                       "echo 'int main(void) {}' | cc -xc -c - -o main.o && cc -shared main.o -o gone.so && "
                       "cc main.o -Wl,--no-as-needed ./gone.so -o no-library && rm main.o gone.so"));
    g_autoptr(TestRun) run = test_run("%s", runs[_i].command);
    ck_assert_int_eq(run->status, 127);
    g_autofree char *header = test_output("analyze -header x.er"), *files = test_output("LC_ALL=C ls -A");
    ck_assert_int_eq(strstr(header, "old-note") != NULL, runs[_i].keeps);
    ck_assert_str_eq(files, "no-interpreter\nno-library\nx.er\n");
}

// The loader waits at the pipe, so the old experiment is still put aside when all are killed.
START_TEST(capital_o_clears_up_after_a_run_that_was_killed)
{
    g_free(test_output("echo 'int main(void) {}' | cc -xc -c - -o main.o && cc -shared main.o -o slow.so && "
                       "cc main.o -Wl,--no-as-needed ./slow.so -o slow && rm main.o slow.so && mkfifo slow.so"));
    g_autofree char *left =
        test_output("for name in x.er y.er; do collect -o $name true; collect -O $name ./slow & exec 3>slow.so; "
                    "kill -9 $! $(cat /proc/$!/task/$!/children); wait; exec 3>&-; done; "
                    "ls -A | grep -c replaced; " UNTIL("collect -O x.er true") "ls -A | grep -c replaced");
    ck_assert_str_eq(left, "2\n1\n");
}

START_TEST(descendants_can_be_chosen)
{
    static const struct {
        const char *option;
        bool program, sleep;
    } choices[] = {{"on", true, true}, {"off", false, false}, {"'=^prog'", true, false}};
    ck_assert(build_program("cc -O2 -g", "collect/programs/busy.c"));
    g_free(test_output("collect -F %s sh -c './program 0.1; sleep 0.1; true'", choices[_i].option));
    g_autoptr(json_object) report =
        test_report("-define 'nap = count(clock where PROCNAME == \"sleep\")' -metrics i.total:i.nap");
    ck_assert_int_eq(test_cell_or_zero(report, "computing", "i.total") > 0, choices[_i].program);
    ck_assert_int_eq(test_cell(report, "<Total>", "i.nap") > 0, choices[_i].sleep);
    ck_assert_double_gt(test_cell(report, "<Total>", "i.total"), 0.29);
}

START_TEST(a_descendant_that_lives_on_is_still_recorded)
{
    ck_assert(build_program("cc -O2 -g", "collect/programs/busy.c"));
    g_autoptr(TestRun) run = test_run("mkfifo go; collect -o x.er sh -c '(cat go; ./program) >lines 2>&1 &'");
    assert_contains(run->err, "recording continues");
    g_autofree char *lines = test_output(": >go; " UNTIL("! analyze x.er 2>&1 >/dev/null | grep . >&2") "cat lines");
    assert_expectations(lines, "x.er");

    g_autofree char *awaited = test_output("collect --wait -o y.er sh -c './program >lines &' && cat lines");
    assert_expectations(awaited, "y.er");
}

START_TEST(a_killed_program_loses_nothing)
{
    ck_assert(build_program("cc -O2 -g", "collect/programs/busy.c"));
    g_autoptr(TestRun) run = test_run("collect -o x.er ./program 0.2 9");
    ck_assert_int_eq(run->status, 128 + SIGKILL);
    assert_expectations(run->out, "x.er");
}

START_TEST(a_killed_collect_loses_a_second_at_most)
{
    // The recorder is the first child of `collect`.
    const char *victims = _i ? "$! $(cut -d' ' -f1 /proc/$!/task/$!/children)" : "$!";
    ck_assert(build_program("cc -O2 -g", "collect/programs/busy.c"));
    g_autofree char *lines =
        test_output("mkfifo killed; collect -o x.er sh -c './program 0.3 >lines; sleep 1; touch up; cat killed; touch "
                    "down' & " UNTIL("test -e up") "kill -9 %s; : >killed; " UNTIL("test -e down") "cat lines",
                    victims);
    assert_expectations(lines, "x.er");
    g_autoptr(TestRun) report = test_run("analyze x.er");
    assert_contains(report->err, "killed");
}

START_TEST(an_experiment_outlives_its_program)
{
    ck_assert(build_program("cc -O2 -g", "collect/programs/busy.c"));
    g_autofree char *lines =
        test_output("collect -a %s -o x.er ./program && rm program && mv x.er y.er", _i ? "on" : "off");
    assert_expectations(lines, "y.er");
}

START_TEST(an_install_works_from_any_folder)
{
    ck_assert(build_program("cc -O2 -g", "collect/programs/busy.c"));
    g_autofree char *lines = test_output("cp -r \"$(dirname \"$(command -v collect)\")/..\" 'odd: name' && "
                                         "'odd: name/bin/collect' -o x.er sh -c ./program");
    assert_expectations(lines, "x.er");
}

START_TEST(the_period_sets_the_number_of_samples)
{
    static const struct {
        const char *option;
        double samples;
    } periods[] = {{"on", 50}, {"20000us", 25}, {"0.05s", 10}};
    ck_assert(build_program("cc -O2 -g", "collect/programs/busy.c"));
    g_free(test_output("collect -p %s ./program 0.5", periods[_i].option));
    g_autoptr(json_object) report = test_report("-define 'n = count(clock where MSTATE == USER)' -metrics i.n");
    ck_assert_double_eq_tol(test_cell(report, "computing", "i.n"), periods[_i].samples + 2,
                            3 + periods[_i].samples / 3);
}

START_TEST(what_was_not_recorded_is_not_zero)
{
    g_autoptr(TestRun) off = test_run("collect -p off true && analyze -metrics user");
    ck_assert_int_eq(off->status, 2);
    assert_contains(off->err, "-p on");
    g_autoptr(TestRun) trap = test_run("collect true && analyze -metrics trap");
    ck_assert_int_eq(trap->status, 2);
    assert_contains(trap->err, "not recorded");
}

void add_command_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "command");
    tcase_add_test(tests, a_diagnosis_names_a_refusal_and_its_remedy);
    tcase_add_loop_test(tests, bad_input_is_refused_and_leaves_nothing, 0, G_N_ELEMENTS(refusals));
    tcase_add_test(tests, it_ends_as_the_program_ends);
    tcase_add_test(tests, a_signal_to_collect_reaches_the_program);
    tcase_add_loop_test(tests, a_signal_to_the_programs_parent_arrives, 0, 4);
    tcase_add_test(tests, nothing_is_overwritten_without_capital_o);
    tcase_add_loop_test(tests, capital_o_keeps_the_old_experiment_until_a_program_starts, 0, 6);
    tcase_add_test(tests, capital_o_clears_up_after_a_run_that_was_killed);
    tcase_add_loop_test(tests, descendants_can_be_chosen, 0, 3);
    tcase_add_test(tests, a_descendant_that_lives_on_is_still_recorded);
    tcase_add_test(tests, a_killed_program_loses_nothing);
    tcase_add_loop_test(tests, a_killed_collect_loses_a_second_at_most, 0, 2);
    tcase_add_loop_test(tests, an_experiment_outlives_its_program, 0, 2);
    tcase_add_test(tests, an_install_works_from_any_folder);
    tcase_add_loop_test(tests, the_period_sets_the_number_of_samples, 0, 3);
    tcase_add_test(tests, what_was_not_recorded_is_not_zero);
}
