// Tests of time cut the spans of clock packets, wherever they stand.

#include "experiment/write/writer.h"
#include "report/suite.h"
#include "support/programs.h"

#define MS INT64_C(1000000)

enum { THREADS = 3, RUN_MS = 6000, CHILD_START_MS = 500, BOOT_MS = 70000, SNAPSHOT_MS = 2500 };

// The function that each thread is in during each millisecond; 0 for none.
typedef char Truth[THREADS][RUN_MS];

// The last thread is that of a child. Spans of a few milliseconds alternate with some of seconds.
static void write_run(Truth truth)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autofree char *made = rk_experiment_create("a.er", false, NULL);
    RkWriter *writer = rk_writer_new(made, BOOT_MS * MS, RK_ARCHIVE_OFF, NULL);
    rk_writer_add_feature(writer, "clock");
    rk_writer_add_feature(writer, "MSTATE.SLEEP");
    rk_writer_declare_intervals(writer);
    uint32_t process = 0;
    for (int i = 0; i < THREADS; i++) {
        int from = i == THREADS - 1 ? CHILD_START_MS : 0;
        if (i == 0 || from > 0)
            process = rk_writer_add_process(writer, &(RkProcessInfo){10 + i, 1, "p", "p", (BOOT_MS + from) * MS});
        RkClockPacket packet = {.state = RK_STATE_SLEEP, .ticks = 1, .measured = true};
        packet.thread = rk_writer_add_thread(writer, process, 10 + i, "t", (BOOT_MS + from) * MS);
        if (i == 0)
            rk_writer_end_interval(writer, packet.thread, (BOOT_MS + SNAPSHOT_MS) * MS, "warm", false);
        memset(truth[i], 0, RUN_MS);
        for (int length; from < RUN_MS; from += length) {
            length = g_rand_int_range(random, 1, g_rand_int_range(random, 0, 3) ? 20 : 3000);
            length = MIN(length, RUN_MS - from);
            const char *name = g_rand_boolean(random) ? "f" : "g";
            memset(&truth[i][from], *name, length);
            packet.stack = rk_writer_stack(writer, 0, rk_writer_named_site(writer, name));
            packet.time = (BOOT_MS + from + length) * MS;
            packet.microseconds = length * INT64_C(1000);
            rk_writer_add_clock(writer, &packet);
        }
    }
    rk_writer_set_exit(writer, 0);
    ck_assert(rk_writer_finish(writer, (BOOT_MS + RUN_MS) * MS, NULL, NULL));
    rk_writer_free(writer);
}

// Each condition, and the same in C for the millisecond `t` of the thread `i`.
#define CONDITIONS(X)                                                                        \
    X("TSTAMP > 2s && TSTAMP < 2.5s", t >= 2000 && t < 2500)                                 \
    X("TSTAMP <= 1s || 4s <= TSTAMP", t < 1000 || t >= 4000)                                 \
    X("!(TSTAMP >= 1234ms && TSTAMP < 3s) && TID != 11", !(t >= 1234 && t < 3000) && i != 1) \
    X("TID == 10 ? TSTAMP < 1s : TSTAMP > 5s", i == 0 ? t < 1000 : t >= 5000)                \
    X("ETSTAMP < 1s", t < (i == 2 ? 1000 + CHILD_START_MS : 1000))                           \
    X("ATSTAMP > 72s && TSTAMP - 1s < 2s", t >= 2000 && t < 3000)                            \
    X("TSTAMP / 1s IN (1, 3)", t / 1000 == 1 || t / 1000 == 3)                               \
    X("TSTAMP / 1e9 > 2.5 && 4.5e9 > TSTAMP", t >= 2500 && t < 4500)                         \
    X("TSTAMP % 1s < 100ms", t % 1000 < 100)                                                 \
    X("TSTAMP / 1000 >= 3000000 && 5s - TSTAMP > 1s", t >= 3000 && t < 4000)                 \
    X("SNAPNAME == \"warm\"", i < 2 && t < SNAPSHOT_MS)

#define TEXT(text, holds) text,
static const char *const conditions[] = {CONDITIONS(TEXT)};

static bool holds(int condition, int i, int t)
{
#define RESULT(text, holds) (holds),
    return (bool[]){CONDITIONS(RESULT)}[condition];
}

static double time_in_f(Truth truth, int condition, bool wanted)
{
    int milliseconds = 0;
    for (int i = 0; i < THREADS; i++)
        for (int t = 0; t < RUN_MS; t++)
            milliseconds += truth[i][t] == 'f' && holds(condition, i, t) == wanted;
    return milliseconds / 1e3;
}

START_TEST(a_test_of_time_takes_its_own_part_of_each_span)
{
    static Truth truth;
    write_run(truth);
    const char *condition = conditions[_i];
    double inside = time_in_f(truth, _i, true), outside = time_in_f(truth, _i, false);

    g_autoptr(json_object) filtered = test_report("-filters '%s' -metrics e.total a.er", condition);
    ck_assert_double_eq(test_cell_or_zero(filtered, "f", "e.total"), inside);
    g_autoptr(json_object) defined =
        test_report("-define 'x = sum(clock: NTICK_USEC where %s)' -define 'y = sum(clock: (%s) ? NTICK_USEC * 2 : 0)' "
                    "-metrics e.x:e.y a.er",
                    condition, condition);
    ck_assert_double_eq(test_cell(defined, "f", "e.x"), inside);
    ck_assert_double_eq_tol(test_cell(defined, "f", "e.y"), 2 * inside, 1e-9);
    g_autoptr(json_object) parts = test_report("-compare_by '%s' -metrics e.total a.er", condition);
    ck_assert_double_eq(compared_value(parts, "f", "e.total", 0), outside);
    ck_assert_double_eq(compared_value(parts, "f", "e.total", 1), inside);
    g_autoptr(json_object) grouped = test_report("-filters '%s' -metrics total -by 'LEAF' a.er", condition);
    ck_assert_double_eq(test_cell_or_zero(grouped, "f", "e.total"), inside);
}
END_TEST

START_TEST(a_cut_changes_no_other_metric)
{
    static Truth truth;
    write_run(truth);
    static const char *const others = "-define 'n = count(clock)' -define 'low = min(clock: TSTAMP)' "
                                      "-define 'long = sum(clock: NTICK_USEC where NTICK_USEC > 100ms)' "
                                      "-define 'average = mean(clock: NTICK_USEC)' "
                                      "-define 'cut = sum(clock: NTICK_USEC where TSTAMP % 10ms < 5ms)'";
    g_autoptr(json_object) alone = test_report("%s -metrics e.n:e.low:e.long:e.average a.er", others);
    g_autoptr(json_object) beside = test_report("%s -metrics e.n:e.low:e.long:e.average:e.cut a.er", others);
    static const char *const keys[] = {"e.n", "e.low", "e.long", "e.average"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        ck_assert_double_eq(test_cell(beside, "f", keys[i]), test_cell(alone, "f", keys[i]));
}
END_TEST

START_TEST(periods_and_exports_keep_within_the_filter)
{
    static Truth truth;
    write_run(truth);
#define FILTER "-filters 'TSTAMP > 1.5s && TSTAMP < 3.25s'"
    g_autoptr(json_object) seconds = test_report(FILTER " -metrics total -sort name -seconds a.er");
    g_autofree char *totals = column_of(seconds, "e.total");
    ck_assert_str_eq(totals, "5.25 1.5 3 0.75");
    if (!has_program("sqlite3"))
        return;
    assert_prints("analyze " FILTER " -export sqlite:a.db a.er >/dev/null 2>&1; sqlite3 a.db "
                  "'SELECT sum(NTICK_USEC), (min(TSTAMP_LO) + 1) / 1000, (max(TSTAMP_HI) + 1) / 1000 FROM clock'",
                  "5250000|1500000|3250000\n");
}
END_TEST

void add_span_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "spans");
    tcase_add_loop_test(tests, a_test_of_time_takes_its_own_part_of_each_span, 0, G_N_ELEMENTS(conditions));
    tcase_add_test(tests, a_cut_changes_no_other_metric);
    tcase_add_test(tests, periods_and_exports_keep_within_the_filter);
}
