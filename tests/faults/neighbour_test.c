// What another user of the machine can get at while `collect` runs, and what an experiment gives away.
#include "experiment/format/log_reader.h"
#include "faults/suite.h"

#define AS_NOBODY "setpriv --reuid=65534 --regid=65534 --clear-groups "

static bool can_be_nobody(void)
{
    return can_run("[ $(id -u) = 0 ] && " AS_NOBODY "true", "only root can act as another user");
}

// The program under `collect` has the other user look around, so all this happens during the recording.
START_TEST(another_user_cannot_reach_a_running_collection)
{
    if (!can_be_nobody())
        return;
    test_write_file("look", "can() { (eval \"$2\") 2>/dev/null && echo \"$1\"; }\n"
                            "can 'open the channel' \": <$1\"\n"
                            "can 'write the channel' \": >>$1\"\n"
                            "can \"open the program's memory\" \": </proc/$2/mem\"\n"
                            "can \"read the program's environment\" \": </proc/$2/environ\"\n"
                            "can 'list the reports of races' \"ls $3\"\n"
                            "find x.er -writable 2>/dev/null\n"
                            "can 'read the log' ': <x.er/recordings/*/log'\n"
                            "echo looked\n");
    test_write_file("program", "#!/bin/bash\n"
                               "read recorder rest </proc/$PPID/task/$PPID/children\n"
                               "channel=$(find /proc/$recorder/fd -lname '/memfd:reckon*')\n"
                               "[ -r \"$channel\" -a -d x.er/job-* -a -d tmp/reckon-races-* ] || exit 1\n" AS_NOBODY
                               "bash look $channel $$ tmp/reckon-races-*\n");
    g_autofree char *seen =
        test_output("chmod a+rx program look; mkdir -m 1777 tmp; umask %s; TMPDIR=tmp "
                    "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=2 collect -a off -r race -o x.er ./program",
                    _i ? "077" : "022");
    ck_assert_str_eq(seen, "looked\n");
    g_autoptr(TestRun) afterwards = test_run(AS_NOBODY "cat x.er/recordings/*/log >/dev/null");
    ck_assert_int_eq(afterwards->status, _i);
}

START_TEST(nor_name_its_generated_code)
{
#ifdef __x86_64__
    if (!can_be_nobody())
        return;
    ck_assert(build_program("cc -O2 -g", "counters/programs/jit.c"));
    // The map is given away, since the kernel may not let a program open one that another user has made in /tmp.
    test_write_file("give.c",
                    "#include <stdio.h>\n#include <unistd.h>\n"
                    "int fclose(FILE *file) { return fchown(fileno(file), 65534, 65534) || fflush(file); }\n");
    g_autoptr(TestRun) run =
        test_run("cc -shared -fPIC give.c -o give.so && collect -a off -o x.er env LD_PRELOAD=./give.so "
                 "./program early >/dev/null; rm \"$(cat map-path)\"; analyze x.er");
    assert_contains(run->err, "it belongs to another user");
    ck_assert_ptr_null(strstr(run->out, "inner"));
#else
    test_skip("the generated code is x86-64's");
#endif
}

START_TEST(the_archive_does_not_publish_a_private_program)
{
    ck_assert(build_program("cc -O1 -g", "faults/programs/steady.c"));
    g_autofree char *modes = test_output("umask 022; chmod 700 program; collect -o x.er ./program 20 >/dev/null; "
                                         "find x.er/archive -size $(stat -c %%s program)c -printf '%%m\\n'");
    ck_assert_str_eq(modes, "600\n");
}

// All of an experiment's text is in its log, where it is compressed.
START_TEST(the_environment_is_not_recorded)
{
    g_free(test_output("SECRET_NAME=secret-value collect " ALL_TRACES
                       " -r deadlock -a off -o x.er sh -c 'env; env true' known-word"));
    g_auto(GStrv) paths = lines_of("ls x.er/recordings/*/log");
    g_autoptr(RkLog) log = rk_log_read(paths[0], NULL);
    ck_assert_ptr_nonnull(log);
    g_ptr_array_add(log->texts, NULL);
    g_autofree char *texts = g_strjoinv("\n", (char **)log->texts->pdata);
    assert_contains(texts, "known-word");
    ck_assert(!strstr(texts, "SECRET_NAME") && !strstr(texts, "secret-value"));
}

void add_neighbour_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "neighbour");
    tcase_add_loop_test(tests, another_user_cannot_reach_a_running_collection, 0, 2);
    tcase_add_test(tests, nor_name_its_generated_code);
    tcase_add_test(tests, the_archive_does_not_publish_a_private_program);
    tcase_add_test(tests, the_environment_is_not_recorded);
}
