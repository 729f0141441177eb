// Groupings and selections.

#include "experiment/write/writer.h"
#include "report/suite.h"

#define MS INT64_C(1000000)

enum { READ };

static RkWriter *start(const char *path)
{
    static const char *const features[] = {"clock", "MSTATE.USER", "MSTATE.SYSTEM", "MSTATE.SLEEP", "io"};
    static const char *const names[] = {"STACKID", "IOTYPE", "IOFNAME", "IONBYTE", "IOHEAPBYTES", "EVT_TIME"};
    const RkProperty *properties[G_N_ELEMENTS(names)];
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        properties[i] = rk_schema_find(names[i]);
    g_autofree char *made = rk_experiment_create(path, false, NULL);
    RkWriter *writer = rk_writer_new(made, 0, RK_ARCHIVE_OFF, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(features); i++)
        rk_writer_add_feature(writer, features[i]);
    rk_writer_declare_packets(writer, RK_PACKET_IO, properties, G_N_ELEMENTS(names));
    return writer;
}

static void finish(RkWriter *writer, int64_t time)
{
    rk_writer_set_exit(writer, 0);
    ck_assert(rk_writer_finish(writer, time, NULL, NULL));
    rk_writer_free(writer);
}

static void spend(RkWriter *writer, uint32_t thread, int cpu, RkThreadState state, int64_t from, int64_t to)
{
    uint32_t stack = rk_writer_stack(writer, 0, rk_writer_named_site(writer, state == RK_STATE_USER ? "work" : "rest"));
    rk_writer_add_clock(writer,
                        &(RkClockPacket){to, thread, stack, cpu, state, false, -1, (to - from) / 1000, .ticks = 1});
}

static void read_file(RkWriter *writer, uint32_t thread, const char *file, int64_t bytes)
{
    int64_t values[] = {0, READ, rk_writer_text(writer, file), bytes, bytes, 2 * MS};
    rk_writer_add_packet(writer, RK_PACKET_IO, 600 * MS, thread, values);
}

// `make` has two threads and lasts 4 s. Its child `cc` lasts from 0.5 s to 2.5 s.
static void write_build(const char *path, int pid)
{
    RkWriter *writer = start(path);
    uint32_t make = rk_writer_add_process(writer, &(RkProcessInfo){pid, 1, "make", "make all", 0});
    uint32_t boss = rk_writer_add_thread(writer, make, pid, "boss", 0);
    uint32_t helper = rk_writer_add_thread(writer, make, pid + 1, "helper", 0);
    uint32_t cc = rk_writer_add_process(writer, &(RkProcessInfo){pid + 2, pid, "cc", "cc -c slow.c", 500 * MS});
    uint32_t compiler = rk_writer_add_thread(writer, cc, pid + 2, "cc", 500 * MS);
    spend(writer, boss, 0, RK_STATE_USER, 0, 250 * MS);
    spend(writer, boss, -1, RK_STATE_SLEEP, 250 * MS, 4000 * MS);
    spend(writer, helper, 0, RK_STATE_USER, 0, 500 * MS);
    spend(writer, compiler, 1, RK_STATE_USER, 500 * MS, 2500 * MS);
    read_file(writer, boss, "Makefile", 16);
    read_file(writer, compiler, "slow.c", 17);
    read_file(writer, compiler, "slow.c", 5000);
    rk_writer_end_process(writer, cc, 2500 * MS);
    finish(writer, 4000 * MS);
}

// Each column follows the <Total> row.
static const struct {
    const char *arguments;
    const char *key;
    const char *values;
} columns[] = {
    {"-threads", "name", "<Total> cc helper boss"},
    {"-threads", "tid", "null 12 11 10"},
    {"-threads", "e.total", "6.5 2 0.5 4"},
    {"-threads", "e.ioreadbytes", "5033 5017 0 16"},
    {"-sort name -threads", "name", "<Total> boss cc helper"},
    {"-processes", "name", "<Total> cc -c slow.c make all"},
    {"-processes", "e.walltime", "4 2 4"},
    {"-sort walltime -processes", "pid", "null 10 12"},
    {"-experiment_ids", "process", "null 2 1"},
    {"-cpus", "name", "<Total> CPU 1 CPU 0 <no CPU>"},
    {"-sort name -seconds", "e.total", "6.5 2 2 1.5 1 0"},
    {"-sort name -seconds", "e.totalcpu", "2.75 1.25 1 0.5 0 0"},
    {"-define 'n = count(clock)' -metrics n -sort name -by 'TSTAMP / 2s'", "e.n", "4 2 1 1"},
    {"-sort name -datasize", "name", "<Total> up to 16 B up to 64 B up to 16 KiB"},
    {"-metrics ioreadcnt -duration", "name", "<Total> up to 10 ms"},
    {"-by IOFNAME", "name", "<Total> slow.c Makefile"},
    {"-metrics user:ioreadcnt -by IOFNAME", "name", "<Total> <undefined> Makefile slow.c"},
    {"-by 'PROCNAME, MSTATE'", "name", "<Total> cc, USER make, USER make, SLEEP"},
    {"-by 'IONBYTE > 1KiB ? \"large\" : IONBYTE > 16 ? \"fair\" : \"small\"'", "name", "<Total> large fair small"},
    {"-metrics total -by LEAF", "name", "<Total> rest work"},
    {"-metrics ioreadcnt -sort name -by IONBYTE", "key", "null 16 17 5000"},
    {"-metrics ioreadcnt -by '1 / (IONBYTE - 16)'", "name", "<Total> 0 1 <undefined>"},
    {"-define 'busy = user / total' -metrics busy -by 'THRID > 5 || PID == 10'", "e.busy",
     "0.4230769230769231 1 0.16666666666666666"},
    {"-indxobj_define Pair 'THRID * 16' -metrics user -pair", "name",
     "<Total> Pair 0x0000000000000010 (16) Pair 0x0000000000000020 (32)"},
    {"-limit 2 -threads", "name", "<Total> cc"},
    {"-filters 'MSTATE == SLEEP' -metrics total -threads", "name", "<Total> boss"},
    {"-thread_select 1 -threads", "name", "<Total> cc boss"},
    {"-thread_select 1:2+2:all -threads", "name", "<Total> cc helper"},
    {"-thread_select 1-2 -cpu_select 0 -metrics user -functions", "e.user", "0.75 0.75"},
    {"-thread_select 1 -filters 'PID == 10' -threads", "name", "<Total> boss"},
    {"-filters 'PID == 10' -threads -thread_select 1 -threads", "name", "<Total> cc boss"},
    {"-thread_select 2 -threads -filters 'PID == 10' -threads", "name", "<Total> helper boss"},
    {"-thread_select 2:1 -ioactivity", "name", "<Total> slow.c"},
    {"-en_desc off -processes", "name", "<Total> make all"},
    {"-en_desc '=^c.$' -processes", "name", "<Total> cc -c slow.c make all"},
    {"-thread_select 2 -thread_list", "selected", "no yes no"},
    {"-cpu_select 2:all -cpu_list", "selected", "no yes"},
    {"-en_desc off -exp_list", "selected", "yes no"},
};

START_TEST(groups_hold_what_was_recorded)
{
    write_build("a.er", 10);
    g_autoptr(json_object) report = test_report("%s a.er", columns[_i].arguments);
    g_autofree char *values = column_of(report, columns[_i].key);
    ck_assert_msg(strcmp(values, columns[_i].values) == 0, "%s: %s is %.500s", columns[_i].arguments, columns[_i].key,
                  values);
}
END_TEST

START_TEST(an_rc_file_defines_a_grouping)
{
    write_build("a.er", 10);
    test_write_file(".analyzerc", "indxobj_define File IOFNAME\nprintmode csv\nen_desc off\n");
    test_write_file("more.rc", "indxobj_define Big IONBYTE > 100 ? \"big\" : \"small\"\n");
    assert_prints("analyze -metrics ioreadcnt -file a.er | tail -1", "1,Makefile\r\n");
    assert_prints("echo big | analyze -rc more.rc -metrics ioreadcnt -script - a.er | tail -1", "1,small\r\n");
}
END_TEST

START_TEST(threads_of_two_runs_are_matched)
{
    write_build("a.er", 10);
    write_build("b.er", 20);
    assert_prints("analyze -compare delta -printmode csv -metrics user -sort name -threads a.er b.er | "
                  "grep -c '^[0-9.]*,0,'",
                  "4\n");
}
END_TEST

START_TEST(a_grouping_that_cannot_be_made_says_why)
{
    write_build("a.er", 10);
    write_app();
    assert_prints("analyze -thread_select 9 a.er 2>&1 | grep -c 'no packet is selected'", "1\n");
    assert_refused("analyze -by HSIZE a.er", "collect -H on");
    assert_refused("analyze -by 'THRID + THIRD' a.er", "-by:1:9");
    assert_refused("analyze -by '' a.er", "an expression is missing");
    assert_refused("analyze -by '1, 2, 3, 4' a.er", "at most 3");
    assert_refused("analyze -indxobj nothing a.er", "no index object 'nothing'");
    assert_refused("analyze -seconds app.folded", "no recorded packet has");
    assert_refused("analyze -datasize app.folded", "collect -H on");
}
END_TEST

// Enough packets for several threads to find groups at once, and for the tallies to grow many times.
START_TEST(many_groups_agree_with_a_count_by_the_millisecond)
{
    enum { PACKETS = 150000, THREADS = 7, PERIOD = 10, PERIODS = 3000 };
    RkWriter *writer = start("a.er");
    uint32_t process = rk_writer_add_process(writer, &(RkProcessInfo){1, 0, "p", "p", 0}), threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = rk_writer_add_thread(writer, process, 1 + i, "t", 0);
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    g_autofree int *expected = g_new0(int, (size_t)THREADS *PERIODS);
    for (int i = 0; i < PACKETS; i++) {
        int thread = g_rand_int_range(random, 0, THREADS), to = g_rand_int_range(random, 60, PERIOD * PERIODS);
        int from = to - g_rand_int_range(random, 0, 60);
        spend(writer, threads[thread], 0, RK_STATE_USER, from * MS, to * MS);
        for (int time = from; time < to; time++)
            expected[thread * PERIODS + time / PERIOD]++;
    }
    finish(writer, MS * PERIOD * PERIODS);

    g_autoptr(json_object) report = test_report("-metrics user -by 'THRID, TSTAMP / 10ms' a.er");
    json_object *rows = json_object_object_get(report, "rows");
    int wrong = 0;
    for (size_t i = 1; i < json_object_array_length(rows); i++) {
        json_object *row = json_object_array_get_idx(rows, i);
        char *rest = NULL;
        long thread = strtol(json_object_get_string(json_object_object_get(row, "name")), &rest, 10);
        int *cell = &expected[(thread - 1) * PERIODS + strtol(rest + 1, NULL, 10)];
        wrong += *cell / 1e3 != json_object_get_double(json_object_object_get(row, "e.user"));
        *cell = 0;
    }
    for (int i = 0; i < THREADS * PERIODS; i++)
        wrong += expected[i] != 0;
    ck_assert_int_eq(wrong, 0);
}
END_TEST

void add_grouping_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "groupings");
    tcase_add_loop_test(tests, groups_hold_what_was_recorded, 0, G_N_ELEMENTS(columns));
    tcase_add_test(tests, an_rc_file_defines_a_grouping);
    tcase_add_test(tests, threads_of_two_runs_are_matched);
    tcase_add_test(tests, a_grouping_that_cannot_be_made_says_why);
    tcase_add_test(tests, many_groups_agree_with_a_count_by_the_millisecond);
}
