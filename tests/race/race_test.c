// Records a program that knows its own races.
#include "support/programs.h"

static const char *const builds[] = {"gcc -O1", "clang -O1", "gcc -O1 -no-pie -static-libtsan"};

static bool build(const char *compiler)
{
    g_autofree char *command = g_strconcat(compiler, " -g -D_GNU_SOURCE -fsanitize=thread", NULL);
    if (!build_program(command, "race/programs/races.c"))
        return false;
    g_autoptr(TestRun) run = test_run("setarch -R ./program || ./program");
    if (run->status != 0)
        test_skip("ThreadSanitizer cannot run on this kernel");
    g_free(test_output("mkdir tmp"));
    return run->status == 0;
}

static const char *field(json_object *row, const char *key)
{
    return json_object_get_string(json_object_object_get(row, key));
}

// In the words of the program.
static char *list_accesses(void)
{
    g_autoptr(json_object) report = test_report("-races x.er");
    json_object *rows = json_object_object_get(report, "rows");
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < json_object_array_length(rows); i++) {
        json_object *row = json_object_array_get_idx(rows, i), *stack = json_object_object_get(row, "stack");
        size_t depth = 0;
        for (size_t frame = 0; frame < json_object_array_length(stack); frame++)
            depth += g_str_has_suffix(field(json_object_array_get_idx(stack, frame), "file") ?: "", "races.c");
        g_string_append_printf(text, "%s|%s|%s|%s|%s|%s|%s|%s|%zu\n", field(row, "name"),
                               field(json_object_array_get_idx(stack, 0), "line"), field(row, "access"),
                               field(row, "call"), field(row, "locks"), field(row, "tid"), field(row, "data_kind"),
                               field(row, "data"), depth);
    }
    return g_string_free(text, FALSE);
}

static void assert_races(const char *options, const char *command, int status)
{
    g_autoptr(TestRun) run =
        test_run("TMPDIR=tmp TSAN_OPTIONS='atexit_sleep_ms=0 %s' collect -O x.er -r race %s", options, command);
    ck_assert_msg(run->status == status && !strstr(run->err, "warning"), "%s: %d, %.1500s", command, run->status,
                  run->err);
    g_autofree char *found = list_accesses(), *litter = test_output("ls tmp");
    ck_assert_msg(g_str_equal(found, run->out), "%s gave\n%sand not\n%s", command, found, run->out);
    ck_assert_str_eq(litter, "");
}

START_TEST(accesses_are_those_that_the_program_made)
{
    if (!build(builds[_i]))
        return;
    assert_races("symbolize=0 exitcode=0", "./program global locked heap atomic stack", 0);
    assert_races("", "./program global locked heap atomic stack", 66);
    g_autoptr(json_object) functions = test_report("-metrics raccess x.er");
    ck_assert_double_eq(test_cell(functions, "<Total>", "e.raccess"), 10);
    ck_assert_double_eq(test_cell(functions, "fill_block", "e.raccess"), 1);
    ck_assert_double_eq(test_cell(functions, "descend", "i.raccess"), 1);
    ck_assert_double_eq(test_cell(functions, "run_other", "i.raccess"), 5);
    ck_assert_double_eq(test_cell_or_zero(functions, "lock_forward", "i.raccess"), 0);
    g_autofree char *lines = test_output("analyze -norc -metrics e.raccess -lines x.er"),
                    *line = test_output("grep -n 'KEEP fill_block' $RK_SOURCE_DIR/tests/race/programs/races.c");
    g_autofree char *row = g_strdup_printf("^ *1 +fill_block.*\\b%.*s\\b", (int)strcspn(line, ":"), line);
    ck_assert_msg(g_regex_match_simple(row, lines, G_REGEX_MULTILINE, 0), "no %s in %.1500s", row, lines);
}

START_TEST(races_outlast_forks_execs_and_deaths)
{
    if (!build(builds[_i]))
        return;
    assert_races("symbolize=0", "./program global exec atomic kill", 137);
    assert_races("symbolize=0", "./program fork heap exec global", 0);
    test_write_file("script", "#!/bin/sh\n./program global; ./program stack; true\n");
    g_free(test_output("chmod +x script"));
    assert_races("symbolize=0", "./script", 0);

    g_autoptr(TestRun) run = test_run("TMPDIR=tmp collect -O x.er -r race -F =none ./script && ls tmp >&2");
    assert_contains(run->err, "WARNING: ThreadSanitizer: data race");
    assert_contains(run->err, "2 of ThreadSanitizer's reports went to stderr");
    ck_assert(!strstr(run->err, "reckon-races"));
}

START_TEST(deadlocks_are_found_beside_races)
{
    if (!build(builds[_i]))
        return;
    g_autoptr(TestRun) run = test_run("collect -o x.er -r deadlock,race ./program inverted global heap");
    assert_contains(run->err, "Next: analyze ");
    g_autofree char *found = list_accesses();
    ck_assert_str_eq(found, run->out);
    g_autoptr(json_object) report = test_report("-metrics deadlocks x.er");
    ck_assert_double_eq(test_cell(report, "<Total>", "e.deadlocks"), 2);

    g_autoptr(TestRun) alone = test_run("TSAN_OPTIONS=symbolize=0 collect -r race ./program inverted");
    assert_contains(alone->err, "WARNING: ThreadSanitizer: lock-order-inversion");
}

START_TEST(the_users_options_hold_and_ours_are_unseen)
{
    if (!build("gcc -O1"))
        return;
    test_write_file("known", "race:read_table\n");
    g_autoptr(TestRun) run = test_run(
        "TSAN_OPTIONS=suppressions=known:exitcode=7:log_path=mine collect -o x.er -r race ./program global heap");
    ck_assert_int_eq(run->status, 7);
    g_autofree char *found = list_accesses();
    ck_assert_str_eq(found, strstr(run->out, "fill_block"));

    g_autofree char *seen = test_output("env -i A=1 TSAN_OPTIONS=verbosity=0 B=2 \"$(command -v collect)\" -r race "
                                        "./program exec environment");
    ck_assert_str_eq(seen, "A=1\nTSAN_OPTIONS=verbosity=0\nB=2\n");
    assert_races("symbolize=0", "./program locked", 0);
    g_autofree char *none = test_output("analyze -races -check 'raccess == 0' x.er");
    assert_contains(none, "No data races were found");
}

START_TEST(people_and_spreadsheets_get_the_same_races)
{
    if (!build("gcc -O1"))
        return;
    assert_races("symbolize=0", "./program global heap", 66);
    g_autofree char *text = test_output("analyze -races x.er");
    assert_contains(text, "Data races: 3");
    assert_contains(text, "on global table+0xc");
    assert_contains(text, "Thread 2 first writes 4 bytes, holding 1 lock\n    write_table at races.c:");
    assert_contains(text, "Thread 1 then reads 4 bytes\n    read_table at races.c:");
    assert_contains(text, "on a heap block from main at races.c:");
    g_autofree char *table = test_output("analyze -printmode csv -races x.er | cut -d, -f1-5 | tr -d '\\r'");
    ck_assert_str_eq(table, "race,step,name,access,call\n1,1,write_table,write,\n1,2,read_table,read,\n"
                            "2,1,fill_block,write,memset\n2,2,read_block,read,\n"
                            "3,1,write_block,write,\n3,2,free_block,write,free\n");
    g_autofree char *first = test_output("analyze -limit 1 -races x.er");
    ck_assert(strstr(first, "read_table") && !strstr(first, "fill_block"));
}

START_TEST(what_cannot_show_races_says_so)
{
    g_autoptr(TestRun) plain = test_run("collect -r race touch ran; echo $?; ls");
    assert_contains(plain->err, "-fsanitize=thread");
    ck_assert_str_eq(plain->out, "125\n");

    test_write_file("script", "#!/bin/sh\n");
    g_autoptr(TestRun) script = test_run("chmod +x script; collect -r race ./script 2>/dev/null; analyze -races");
    ck_assert_int_eq(script->status, 2);
    assert_contains(script->err, "not built with -fsanitize=thread");
    g_autoptr(TestRun) folder = test_run("TMPDIR=missing collect -r race ./script");
    ck_assert_int_eq(folder->status, 125);
    assert_contains(folder->err, "TMPDIR");
    g_autoptr(TestRun) heap = test_run("collect -r race -H on ./script");
    ck_assert_int_eq(heap->status, 125);
    g_autoptr(TestRun) unasked = test_run("collect true; analyze -races");
    ck_assert_int_eq(unasked->status, 2);
    assert_contains(unasked->err, "collect -r race");
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("race");
    TCase *tests = test_case_new(suite, "races");
    tcase_add_loop_test(tests, accesses_are_those_that_the_program_made, 0, G_N_ELEMENTS(builds));
    tcase_add_loop_test(tests, races_outlast_forks_execs_and_deaths, 0, 2);
    tcase_add_loop_test(tests, deadlocks_are_found_beside_races, 0, 2);
    tcase_add_test(tests, the_users_options_hold_and_ours_are_unseen);
    tcase_add_test(tests, people_and_spreadsheets_get_the_same_races);
    tcase_add_test(tests, what_cannot_show_races_says_so);
    return suite;
}
