// Somebody else's experiment cannot make `analyze` run a program, write a file, use the network or command a terminal.
#include "faults/poison.h"
#include "faults/suite.h"

#define PLACE "PLACE_FOR_POISON"
G_STATIC_ASSERT(sizeof PLACE == sizeof POISON + 1);

// What to give each report that needs an argument, by the first word of its usage.
static const char *const arguments[][2] = {
    {"FUNCTION", "main"},
    {"FUNCTION", "work"}, // is no function, and draws a suggestion
    {"FUNCTION|FILE", "main"},
    {"METRIC", "name"},
    {"LIST", "all"},
    {"NAME", "threads"},
    {"EXPR", "THRNAME, CMDLINE, HOST"},
    {"EXPR", "REGION, IOFNAME"},
    {"EXPR", "duration < 0"},
    {"FILE", "-"},
    {"FORMAT:FILE", "folded:-"},
    {"FORMAT:FILE", "speedscope:-"},
    {"FORMAT:FILE", "callgrind:-"},
    {"FORMAT:FILE", "trace:-"},
    {"FORMAT:FILE", "svg:-"},
};

// The name and the next word of each command in these lines of the help, so that a new one is tested too.
static GStrv list_commands(const char *lines)
{
    g_autofree char *command =
        g_strdup_printf("analyze -help | awk '%s' | awk '/^  -/ { print substr($1, 2), $2 }'", lines);
    GStrv commands = lines_of(command);
    ck_assert_uint_gt(g_strv_length(commands), 40);
    return commands;
}

static void add_report(GString *script, const char *name, char *usage)
{
    size_t length = script->len;
    for (size_t i = 0; i < G_N_ELEMENTS(arguments); i++)
        if (g_str_equal(usage, arguments[i][0]))
            g_string_append_printf(script, "%s %s\n", name, arguments[i][1]);
    if (script->len > length)
        return;
    ck_assert_msg(!g_regex_match_simple("^[A-Z]{2}", usage, 0, 0), "-%s needs a row in `arguments`", name);
    g_auto(GStrv) choices =
        g_strsplit(usage[0] == '[' && strchr(usage, '|') ? g_strdelimit(usage, "[]", ' ') : " ", "|", -1);
    for (char **choice = choices; *choice; choice++)
        g_string_append_printf(script, "%s %s\n", name, *choice);
}

// A script goes on after a report that cannot be made.
static void write_script(void)
{
    g_auto(GStrv) commands = list_commands("/^Reports/, /^Settings/");
    g_autoptr(GString) reports = g_string_new(NULL);
    for (char **command = commands; *command; command++) {
        g_auto(GStrv) words = g_strsplit(*command, " ", 2);
        if (!g_str_equal(words[0], "interactive"))
            add_report(reports, words[0], words[1]);
    }
    test_write_file("reports", reports->str);
    g_free(test_output("for mode in text csv json html :; do echo printmode $mode; "
                       "if [ $mode = text ]; then cat reports; else grep -v -- '-$' reports; fi; done >script"));
}

// Its own nameless files in $TMPDIR are the only ones that it may write.
static void assert_it_only_read(void)
{
    g_autofree char *deeds = test_output(
        "ls tmp; sed -E 's/^[0-9]+ +//' calls | tail -n +2 | grep -Ev '^(<[.]{3}|[+-]{3}|exit|getcwd|readlink|"
        "(new|l|f)?f?stat|f?access|open.*O_RDONLY(, |[)]| <|[|]O_(CLOEXEC|NO[A-Z]*|DIRECTORY|PATH)[|A-Z_]*[) "
        "])|clone.*CLONE_THREAD|"
        "(open|unlink).*\"tmp/reckon-)'; grep -i debuginfod calls; grep -c '' calls");
    ck_assert_msg(g_ascii_isdigit(*deeds) && strtol(deeds, NULL, 10) > 10, "%.1500s", deeds);
}

// `experiments` are words for the shell, in which $POISON is set.
static void assert_safe(const char *experiments)
{
    if (!has_program("strace") || !has_program("script") || !can_run("strace -o calls true", "strace cannot trace"))
        return;
    write_script();
    g_autoptr(TestRun) piped =
        test_run("mkdir -p tmp; ASAN_OPTIONS=detect_leaks=0 TMPDIR=tmp DEBUGINFOD_URLS=file://$PWD/debuginfod "
                 "strace -f --seccomp-bpf -o calls -e trace=%%file,%%process,%%network analyze -script script %s 2>&1",
                 experiments);
    ck_assert_msg(piped->status <= 2, "status %d", piped->status);
    ck_assert_msg(!strstr(piped->out, "SUMMARY: "), "%.300s", strstr(piped->out, "SUMMARY: ")); // a sanitizer's
    assert_harmless(piped->out, "analyze");
    assert_contains(piped->out, "]0;x\\x07\\x7f\\u009b\\u202e");
    assert_contains(piped->out, "\"view\":\"functions\"");
    assert_it_only_read();

    g_autoptr(TestRun) shown =
        test_run("SHELL=bash script -qec 'stty cols 90; analyze -script reports -compare on -summary "
                 "-functions %s %s' /dev/null </dev/null",
                 experiments, experiments);
    ck_assert_msg(shown->status <= 2, "status %d", shown->status);
    assert_harmless(shown->out, "analyze, on a terminal,");
    assert_contains(shown->out, "<Total>");
}

static const char *const fixtures[] = {"1.1/traces", "1.1/races", "1.1/job"};

START_TEST(every_text_of_an_experiment_may_be_hostile)
{
    copy_fixture(fixtures[_i]);
    g_auto(GStrv) logs = lines_of("ls x.er/recordings/*/log");
    for (char **log = logs; *log; log++)
        poison_log(*log);
    g_setenv("POISON", POISON, TRUE);
    g_free(test_output("mv x.er \"$POISON\""));
    assert_safe("\"$POISON\"");
}

static const struct {
    const char *tool, *command;
} recorders[] = {
    {"collect",
     "collect -p hi " ALL_TRACES " -a src -C \"$POISON\" -o ../x \"$program\" \"$POISON\" && rm -r \"$PWD\""},
    {"gprofng",
     "gprofng collect app -p hi -H on -i on -C \"$POISON\" -o ../x.er \"$program\" \"$POISON\" && mv ../x.er ../x"},
    {"perf", "perf record -qN --no-bpf-event -e cpu-clock:u --call-graph dwarf,1024 -o ../x \"$program\" \"$POISON\""},
    {"analyze", "echo 'main;" PLACE " 1' | analyze -export pprof:- - | zcat | sed \"s/" PLACE "/$PLACE/\" >../x"},
    {"analyze", "echo \"main;${POISON%??} 1\" >\"${POISON%??}\" && printf '#analyzer experiment group\\n%s\\n' "
                "\"$PWD/${POISON%??}\" >../x"},
};

START_TEST(so_may_programs_sources_and_the_recordings_of_others)
{
    if (!has_program(recorders[_i].tool))
        return;
    g_setenv("POISON", POISON, TRUE);
    g_setenv("PLACE", POISON "_", TRUE);
    g_autoptr(TestRun) run =
        test_run("export LC_ALL=C; folder=${POISON%%??}; mkdir \"$folder\" && cd \"$folder\" && "
                 "cp \"$RK_SOURCE_DIR/tests/faults/programs/named.c\" \"$folder.c\" && program=\"$PWD/$folder\" && "
                 "cc -g -I\"$RK_SOURCE_DIR/tests\" \"$folder.c\" -o \"$program\" && "
                 "sed -i \"s/" PLACE "/$PLACE/g\" \"$folder.c\" \"$program\" && %s",
                 recorders[_i].command);
    if (run->status != 0 && g_str_equal(recorders[_i].tool, "perf")) {
        test_skip("perf cannot record");
        return;
    }
    ck_assert_msg(run->status == 0, "%.1000s", run->err);
    assert_safe("x");
}

START_TEST(an_rc_file_in_its_folder_can_do_no_more)
{
    g_auto(GStrv) commands = list_commands("1");
    g_free(test_output("mkdir theirs && echo 'main 1' >theirs/f && echo 'outfile made' >theirs/script"));
    g_autoptr(GString) script = g_string_new("cd theirs\n");
    for (char **command = commands; *command; command++) {
        (*command)[strcspn(*command, " ")] = '\0';
        const char *argument = g_str_equal(*command, "script")   ? "script"
                               : g_str_equal(*command, "export") ? "folded:made"
                                                                 : "made\033\177";
        g_string_append_printf(script, "echo '%s %s' >.analyzerc; analyze f </dev/null 2>&1; [ $? -le 2 ] || exit 1\n",
                               *command, argument);
    }
    g_autofree char *said = test_output("%s", script->str), *files = test_output("ls theirs");
    assert_harmless(said, "an rc file");
    assert_contains(said, "'outfile' cannot stand in an rc file");
    ck_assert_str_eq(files, "f\nscript\n");
}

START_TEST(nor_can_a_fifo_there_make_it_wait)
{
    static const char *const traps[] = {"mkfifo .analyzerc", "ln -s /dev/stdin .analyzerc",
                                        "mkfifo fifo; printf '#analyzer experiment group\\nfifo\\n' >f"};
    g_autoptr(TestRun) run =
        test_run("mkdir theirs; cd theirs; echo 'main 1' >f; %s; echo | timeout 60 analyze f", traps[_i]);
    ck_assert_int_eq(run->status, 2);
    assert_contains(run->err, _i < 2 ? ".analyzerc is not a regular file" : "no experiment fifo");
}

void add_stranger_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "stranger");
    tcase_add_loop_test(tests, every_text_of_an_experiment_may_be_hostile, 0, G_N_ELEMENTS(fixtures));
    tcase_add_loop_test(tests, so_may_programs_sources_and_the_recordings_of_others, 0, G_N_ELEMENTS(recorders));
    tcase_add_test(tests, an_rc_file_in_its_folder_can_do_no_more);
    tcase_add_loop_test(tests, nor_can_a_fifo_there_make_it_wait, 0, 3);
}
