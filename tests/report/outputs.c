// Every command that writes a file: whole or not at all, never into an experiment, never over a recording.
#include "report/suite.h"

// With $f for the file.
static const char *const writers[] = {
    "-outfile $f",    "-appendfile $f", "-export folded:$f", "-export pprof:$f",
    "-export svg:$f", "-html $f",       "-export html:$f",   "-export callgrind:$f",
};

#define COPY_EXPERIMENT(name) "cp -r \"$RK_SOURCE_DIR/tests/faults/fixtures/1.1/traces\" " name "; chmod -R u+w " name
#define CHECKSUMS "find . -type f -print0 | sort -z | xargs -0 md5sum"
#define MANY_STACKS "for i in {1..2000}; do echo \"main;f$RANDOM$i 1\"; done >many.folded"

static void assert_write_refused(const char *file, const char *writer, const char *experiment, const char *cause)
{
    g_autofree char *command = g_strdup_printf("f=%s; analyze %s %s", file, writer, experiment);
    assert_refused(command, strstr(writer, "-html") ? "analyze: " : cause);
}

START_TEST(nothing_is_written_into_an_experiment)
{
    g_free(test_output(COPY_EXPERIMENT("a.er") ";" COPY_EXPERIMENT("b.er")));
    g_free(test_output("mkdir g.er other disk; echo '<collector version=\"2.40\"/>' >g.er/log.xml; "
                       "touch g.er/data.frameinfo; ln -s a.er/reckon link; ln -s a.er/new dangling; "
                       "ln -s a.er/recordings folder; ln a.er/recordings/*/log hard; ln -s ../disk b.er/archive"));
    g_autofree char *before = test_output(CHECKSUMS);
    static const char *const files[] = {
        "a.er/reckon", "a.er/new.html", "$(echo a.er/*/*/clock)", "other/../a.er/x", "folder/../x", "link",
        "dangling",    "hard",          "b.er/archive/x",         "b.er/reckon",     "g.er/log.xml"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        assert_write_refused(files[i], writers[_i], "a.er", "the experiment");
    assert_prints(CHECKSUMS, before);

    // A hard link into an experiment that is not being read cannot be known, and is broken.
    g_autofree char *log = test_output("md5sum b.er/*/*/log");
    g_free(test_output("f=theirs.html; ln b.er/*/*/log $f; analyze %s a.er", writers[_i]));
    assert_prints("md5sum b.er/*/*/log", log);
    g_free(test_output("touch other/reckon; f=a.er/../other/x; analyze %s a.er && test -s other/x", writers[_i]));
}
END_TEST

START_TEST(nothing_is_written_over_a_recording)
{
    write_app();
    g_free(test_output("cp app.folded old; gzip <old >old.gz; printf 'a 1\\nb 2\\n' >flat; ln -s old.gz link.html; "
                       "printf 'PERFILE2h\\0\\0\\0\\0\\0\\0\\0' >perf.data; analyze -export pprof:own.pb old; "
                       "{ printf '\\x48\\x01'; zcat own.pb; } | gzip >theirs.pb; "
                       "printf '#analyzer experiment group\\nold\\n' >runs"));
    g_autofree char *before = test_output(CHECKSUMS);
    static const struct {
        const char *file, *own_writer;
    } files[] = {{"old", "folded:"},  {"flat", "folded:"}, {"own.pb", "pprof:"}, {"old.gz", NULL},
                 {"link.html", NULL}, {"perf.data", NULL}, {"theirs.pb", NULL},  {"runs", NULL}};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        if (!files[i].own_writer || !strstr(writers[_i], files[i].own_writer))
            assert_write_refused(files[i].file, writers[_i], "app.folded", "holds a profile");
    assert_write_refused("old", writers[_i], "- <old", "is being read");
    assert_prints(CHECKSUMS, before);
}
END_TEST

START_TEST(an_output_replaces_its_own_earlier_self)
{
    write_app();
    g_free(test_output("f=out; echo 'main;x 1' >first; analyze %s first; cp out earlier; analyze %s app.folded; "
                       "! cmp -s out earlier",
                       writers[_i], writers[_i]));
}
END_TEST

START_TEST(a_report_or_a_log_is_not_taken_for_a_profile)
{
    write_app();
    g_free(test_output(COPY_EXPERIMENT("a.er")));
    g_free(test_output("set -e; for mode in text csv json ';'; do "
                       "for report in '-check total>0' -header -statistics -leaks -summary '-by PID'; do "
                       "for again in 1 2; do analyze -printmode \"$mode\" -outfile out $report a.er; done; done; done; "
                       "for line in 'run 1' 'Thu Jan  1 00:00:00 UTC 1970'; do echo \"$line\" >log; "
                       "for again in 1 2 3; do analyze -appendfile log -check 'samples > 0' app.folded; done; done"));
    assert_prints("grep -c PASS log", "3\n");
}
END_TEST

START_TEST(a_full_disk_leaves_the_old_file_and_nothing_else)
{
    g_free(test_output(MANY_STACKS "; mkdir out; echo '<!old' >out/x"));
    for (const char *const *file = (const char *[]){"out/x", "out/new", NULL}; *file; file++) {
        g_autofree char *command = g_strdup_printf("ulimit -f 4; f=%s; analyze %s many.folded", *file, writers[_i]);
        assert_refused(command, "File too large");
    }
    assert_prints("ls -A out; cat out/x", "x\n<!old\n");
}
END_TEST

START_TEST(half_of_a_report_is_never_appended)
{
    write_app();
    assert_refused("yes | head -c 4090 >log; cp log old; ulimit -f 4; analyze -appendfile log app.folded", "too large");
    assert_prints("cmp log old", "");
}
END_TEST

START_TEST(streams_get_what_a_file_gets)
{
    write_app();
    g_free(test_output("set -e; run() { f=$1; analyze %s app.folded; }; run file; mkfifo fifo; "
                       "cat fifo >piped & run fifo; wait; cmp file piped; run /dev/null; "
                       "run /dev/stdout | cmp - file; run /dev/stderr 2>errors; cmp errors file; "
                       "ln -s made link; run link; test -L link; cmp made file; "
                       "{ echo '<!' >&3; run /dev/fd/3; } 3>log; tail -c $(wc -c <file) log | cmp - file; "
                       "head -n 1 log | grep -qx '<!'",
                       writers[_i]));
}
END_TEST

START_TEST(a_file_whose_report_fails_stays_as_it_was)
{
    write_app();
    test_write_file("a.cmd", "outfile kept\nleaks\noutfile emptied\noutfile -\n");
    assert_refused("echo old | tee kept >emptied; analyze -script a.cmd app.folded", "-leaks needs");
    assert_prints("printf 'outfile kept\\nleaks\\n' | analyze -interactive app.folded; cat kept emptied", "old\n");
    assert_refused("analyze -outfile kept -functions -export folded:kept app.folded", "both reports and an export");
    assert_prints("printf 'outfile both\\nfunc\\nfunc\\n' | analyze -interactive app.folded; "
                  "analyze -func -func app.folded | cmp - both; cat kept",
                  "old\n");
}
END_TEST

START_TEST(a_file_in_a_closed_folder_is_still_written)
{
    write_app();
    g_autofree char *expected = test_output("analyze app.folded");
    assert_prints("mkdir closed; seq 1000 >closed/x; chmod 555 closed; "
                  "[ $UID = 0 ] && drop='setpriv --bounding-set=-dac_override'; "
                  "$drop analyze -outfile closed/x app.folded; chmod 755 closed; cat closed/x",
                  expected);
}
END_TEST

void add_output_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "outputs");
    tcase_add_loop_test(tests, nothing_is_written_into_an_experiment, 0, G_N_ELEMENTS(writers));
    tcase_add_loop_test(tests, nothing_is_written_over_a_recording, 0, G_N_ELEMENTS(writers));
    tcase_add_loop_test(tests, an_output_replaces_its_own_earlier_self, 0, G_N_ELEMENTS(writers));
    tcase_add_loop_test(tests, a_full_disk_leaves_the_old_file_and_nothing_else, 0, G_N_ELEMENTS(writers));
    tcase_add_loop_test(tests, streams_get_what_a_file_gets, 0, G_N_ELEMENTS(writers));
    tcase_add_test(tests, a_report_or_a_log_is_not_taken_for_a_profile);
    tcase_add_test(tests, half_of_a_report_is_never_appended);
    tcase_add_test(tests, a_file_whose_report_fails_stays_as_it_was);
    tcase_add_test(tests, a_file_in_a_closed_folder_is_still_written);
}
