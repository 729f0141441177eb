// Input past a limit of docs/limits.md is refused by name, in little memory, however much of it there is.
#include "experiment/base/files.h"
#include "experiment/format/chunk.h"
#include "faults/suite.h"

#include <fcntl.h>

#define CAP "ulimit -d 131072; "
#define NEEDS_MEMORY "a sanitizer needs more memory than the cap"
#define ENDLESS_LINE "tr '\\0' a </dev/zero"
#define HELPERS                                                                                 \
    "set +o pipefail; echo 'main;f 1' >f; times() { yes \"$2\" | head -n $1 | tr -d '\\n'; }; " \
    "chain() { seq $1 | awk -v line=\"$2\" '{ printf line \"\\n\", $1, $1 - 1 }'; }; "

// A perf.data of 3 GiB whose header gives its list of events a size with this as the highest of four bytes.
#define PERF_WITH_EVENTS_OF(byte)                                                             \
    "{ printf PERFILE2; printf '%b\\0\\0\\0\\0\\0\\0\\0' h '\\x80' h; printf '\\0\\0\\0" byte \
    "\\0\\0\\0\\0h'; } >p; truncate -s 3G p; "

static const struct {
    const char *command, *message;
} cases[] = {
    {"analyze -rc /dev/zero f", "limit of 4 MiB"},
    {"yes '# more' | analyze -script - f", "limit of 4 MiB"},
    {ENDLESS_LINE " | analyze -interactive f", "limit of 4 MiB"},
    {"yes 'more \\' | analyze -interactive f", "limit of 4 MiB"},
    {"yes 'limit 1' | head -n 100001 | analyze -script - f", "limit of 100000"},
    {"echo 'script s' >s; analyze -script s f", "more than 16 deep"},
    {"echo \"define x = $(times 3000000 1)\" >rc; analyze -rc rc f", "limit of 65536"},
    {"analyze -filters \"$(times 30000 '(')1$(times 30000 ')')\" f", "limit of 1000"},
    {"analyze -filters \"$(times 60000 '!')1\" f", "limit of 1000"},
    {"analyze -define \"x = 1$(times 30000 +1)\" f", "limit of 1000"},
    {"chain 20000 'define m%d = m%d' >rc; analyze -rc rc -define 'm0 = samples' -metrics m20000 f", "limit of 1000"},
    {"chain 40 'define m%d = samples under m%d' >rc; analyze -rc rc -define 'm0 = samples' -metrics m40 f", "32"},
    {"list=\"(TID$(times 5000 ,PID))\"; analyze -filters \"$list SOME IN $list\" f", "limit of 65536 pairs"},
    {"analyze -filters \"($(seq -s, 65)) ORDERED IN STACK\" f", "limit of 64 functions"},
    {"analyze -by 'HWCINT, HWCINT + 1, HWCINT + 2, HWCINT + 3' f", "at most 3"},
    {"seq 17 | sed 's/^/f /' | analyze -compare_by HWCINT -functions -", "16"},
    {"{ echo '#analyzer experiment group'; yes f; } | analyze -", "64 KiB"},
    {"{ cat f; " ENDLESS_LINE "; } | analyze -", "16 MiB"},
    {"{ cat f; " ENDLESS_LINE "; } | gzip -1 | analyze -", "16 MiB"},
    // A pprof profile, and then a string that declares 2 GiB.
    {"analyze -export pprof:p f; { zcat p; printf '\\x32\\x80\\x80\\x80\\x80\\x08'; cat /dev/zero; } | analyze -",
     "16 MiB"},
    {PERF_WITH_EVENTS_OF("\\x80") "analyze p", "limit of 1024 MiB"},
    {PERF_WITH_EVENTS_OF("\\x30") "analyze p", "out of memory"},
    // The header of the log's first chunk declares 4 GiB, in a file that has them.
    {"log=$(echo x.er/*/*/log); printf 'RKch\\xff\\xff\\xff\\xff' >$log; truncate -s 5G $log; analyze x.er",
     "log is damaged at offset 0"},
};

START_TEST(too_much_is_refused_under_a_memory_cap)
{
    if (!can_run(CAP "analyze -version", NEEDS_MEMORY))
        return;
    if (strstr(cases[_i].command, "x.er"))
        copy_fixture("1.0/traces");
    g_autoptr(TestRun) run = test_run(CAP HELPERS "%s", cases[_i].command);
    ck_assert_msg(run->status == 2 && !*run->out && strstr(run->err, cases[_i].message), "%s: status %d, %.600s",
                  cases[_i].command, run->status, run->err);
    ck_assert_uint_lt(strlen(run->err), 1000);
}

// A column that is constant takes no room, however many rows it has.
START_TEST(a_log_that_unpacks_without_end_is_read_up_to_there)
{
    if (!can_run(CAP "analyze -version", NEEDS_MEMORY))
        return;
    copy_fixture("1.0/traces");
    g_autofree char *before = test_output("analyze x.er");
    g_auto(GStrv) log = lines_of("ls x.er/*/*/log");
    g_auto(RkFd) fd = open(log[0], O_WRONLY);
    g_autoptr(RkChunkWriter) writer = rk_chunk_writer_new(fd, log[0], lseek(fd, 0, SEEK_END));
    for (int i = 0; i < 2000; i++)
        rk_chunk_writer_add_columns(writer, "sites", &(RkColumnSpec){.name = "address"}, 1, &(int64_t){1},
                                    &(bool){false}, 1, RK_CHUNK_ROWS);
    ck_assert(rk_chunk_writer_flush(writer, NULL));
    g_autoptr(TestRun) run = test_run("ulimit -d 262144; analyze x.er");
    ck_assert_str_eq(run->out, before);
    assert_contains(run->err, "unpacks to more than 256 times its size");
}

// Each thread's stack would be larger than the address space.
START_TEST(both_commands_work_without_threads)
{
#define NO_THREADS "ulimit -s 4000000; ulimit -v 3000000; "
    if (!can_run(NO_THREADS "analyze -version", "the limits cannot be set, or a sanitizer needs more"))
        return;
    g_free(test_output("(" NO_THREADS
                       "collect -o without.er -H on cat /dev/null); collect -o with.er -H on cat /dev/null"));
    g_autofree char *without = test_output(NO_THREADS "analyze -metrics i.heapalloccnt without.er 2>&1");
    g_autofree char *with = test_output("analyze -metrics i.heapalloccnt with.er 2>&1");
    assert_contains(with, "<Total>");
    ck_assert_str_eq(without, with);
}

// Wherever the memory ends, there is the whole answer or a refusal: no crash, and no report that lacks a name.
START_TEST(running_out_of_memory_is_an_error_like_any_other)
{
    static const char *const arguments[] = {"-calltree -export pprof:- many.folded", "-lines -leaks -summary x.er",
                                            "-html - x.er"};
    if (!can_run(CAP "analyze -version", NEEDS_MEMORY))
        return;
    g_free(test_output("seq -f 'main;f%%g;g 1' 5000 >many.folded; collect -H on -o x.er ls"));
    g_autofree char *whole = test_output("analyze %s 2>&1 | md5sum", arguments[_i]);
    int refusals = 0;
    for (int kib = 1024, status = 2; status != 0; kib += kib / 4) {
        g_autoptr(TestRun) run =
            test_run("(ulimit -d %d; analyze %s) >out 2>&1; status=$?; md5sum <out; tail -n 1 out >&2; exit $status",
                     kib, arguments[_i]);
        status = run->status;
        refusals += status == 2;
        // 127 is the loader's, before analyze runs.
        ck_assert_msg(status == 0 ? g_str_equal(run->out, whole)
                                  : status == 127 || (status == 2 && strstr(run->err, "out of memory")),
                      "%d KiB: status %d, %.300s", kib, status, run->err);
        ck_assert_int_lt(kib, 1 << 22);
    }
    ck_assert_int_gt(refusals, 0);
}
END_TEST

START_TEST(a_recorder_without_memory_leaves_the_program_running)
{
    if (!can_run(CAP "collect --version", NEEDS_MEMORY))
        return;
    test_write_file("hoard.c",
                    "#include <stdlib.h>\n"
                    "int main(void) { for (int i = 0; i < 3000000; i++) if (!malloc(8)) return 1; return 7; }");
    g_autoptr(TestRun) run = test_run("cc -fno-builtin hoard.c -o hoard; ulimit -S -s 1024; ulimit -S -d 32768; "
                                      "collect -H on -o x.er bash -c 'ulimit -S -d hard; exec ./hoard'");
    ck_assert_int_eq(run->status, 7);
    assert_contains(run->err, "collect: out of memory");
    g_autoptr(TestRun) check = test_run("analyze -check 'heapleakbytes == 0' x.er");
    ck_assert_int_eq(check->status, 2);
}
END_TEST

void add_limits_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "limits");
    tcase_add_loop_test(tests, too_much_is_refused_under_a_memory_cap, 0, G_N_ELEMENTS(cases));
    tcase_add_loop_test(tests, running_out_of_memory_is_an_error_like_any_other, 0, 3);
    tcase_add_test(tests, a_recorder_without_memory_leaves_the_program_running);
    tcase_add_test(tests, both_commands_work_without_threads);
    tcase_add_test(tests, a_log_that_unpacks_without_end_is_read_up_to_there);
}
