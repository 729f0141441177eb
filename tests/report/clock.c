// Experiments with thread states and real load objects.

#include "experiment/write/writer.h"
#include "report/suite.h"

#include <fcntl.h>

#define SECOND INT64_C(1000000000)

static uint32_t only_thread;

static RkWriter *start_experiment(const char *path)
{
    static const char *const features[] = {"clock", "MSTATE.USER", "MSTATE.SYSTEM", "MSTATE.USER_LOCK", "MSTATE.SLEEP"};
    g_autofree char *made = rk_experiment_create(path, false, NULL);
    ck_assert_ptr_nonnull(made);
    RkWriter *writer = rk_writer_new(made, 0, RK_ARCHIVE_OFF, NULL);
    ck_assert_ptr_nonnull(writer);
    for (size_t i = 0; i < G_N_ELEMENTS(features); i++)
        rk_writer_add_feature(writer, features[i]);
    rk_writer_set_fact(writer, "command", "Command", "./server --port 80");
    uint32_t process = rk_writer_add_process(writer, &(RkProcessInfo){10, 1, "server", "./server --port 80", 0});
    only_thread = rk_writer_add_thread(writer, process, 10, "server", 0);
    return writer;
}

static void spend(RkWriter *writer, uint32_t stack, RkThreadState state, int64_t microseconds)
{
    rk_writer_add_clock(writer, &(RkClockPacket){.time = SECOND,
                                                 .thread = only_thread,
                                                 .stack = stack,
                                                 .state = state,
                                                 .syscall = -1,
                                                 .microseconds = microseconds,
                                                 .ticks = 1});
}

static void finish_experiment(RkWriter *writer, const char *cut_short)
{
    rk_writer_set_exit(writer, 0);
    ck_assert(rk_writer_finish(writer, 4 * SECOND, cut_short, NULL));
    rk_writer_free(writer);
}

// 4 s: `work` computes for 1.5 s and is 40 us in the kernel, `idle` sleeps for 2 s, and `main` waits for the rest.
static void write_server(const char *path, const char *cut_short)
{
    RkWriter *writer = start_experiment(path);
    uint32_t root = rk_writer_stack(writer, 0, rk_writer_named_site(writer, "main"));
    uint32_t work = rk_writer_stack(writer, root, rk_writer_named_site(writer, "work"));
    spend(writer, work, RK_STATE_USER, 1500000);
    spend(writer, work, RK_STATE_SYSTEM, 40);
    spend(writer, rk_writer_stack(writer, root, rk_writer_named_site(writer, "idle")), RK_STATE_SLEEP, 2000000);
    spend(writer, root, RK_STATE_USER_LOCK, 499960);
    finish_experiment(writer, cut_short);
}

START_TEST(times_are_aligned_under_their_titles)
{
    write_server("a.er", NULL);
    assert_prints("analyze -metrics system:total a.er", "Functions sorted by exclusive System CPU Time\n"
                                                        "\n"
                                                        "System CPU    Total Thread\n"
                                                        "Time          Time\n"
                                                        "Excl.  Incl.    Excl.    Incl.  Name\n"
                                                        "------------  ----------------  -------\n"
                                                        "40 us  40 us  4.000 s  4.000 s  <Total>\n"
                                                        "40 us  40 us  1.500 s  1.500 s  work\n"
                                                        " 0      0     2.000 s  2.000 s  idle\n"
                                                        " 0     40 us  0.500 s  4.000 s  main\n");
}
END_TEST

START_TEST(the_default_columns_show_cpu_and_total_time)
{
    write_server("a.er", NULL);
    assert_prints("analyze -printmode csv -limit 1 a.er",
                  "e.totalcpu,e%totalcpu,i.totalcpu,i%totalcpu,i.total,i%total,name\r\n"
                  "1.50004,100,1.50004,100,4,100,<Total>\r\n");
    g_autoptr(json_object) report = test_report("-sort sleep a.er");
    g_autofree char *names = column_of(report, "name"), *values = column_of(report, "e.sleep");
    ck_assert_str_eq(names, "<Total> idle main work");
    ck_assert_str_eq(values, "2 2 0 0");
}
END_TEST

START_TEST(the_overview_is_the_tree_with_totals)
{
    write_server("a.er", NULL);
    g_autoptr(json_object) report = test_report("-define 'twice = 2 * user under user' -overview a.er");
    ck_assert_double_eq(test_cell(report, "total", "value"), 4);
    ck_assert_double_eq(test_cell(report, "sleep", "percent"), 50);
    ck_assert_double_eq(test_cell(report, "user", "percent"), 37.5);
    ck_assert_double_eq(test_cell(report, "twice", "value"), 3);
    ck_assert_double_eq(test_cell(report, "duration", "value"), 4);
    ck_assert_str_eq(json_object_get_string(json_object_object_get(test_row(report, "user"), "parent")), "totalcpu");
    ck_assert_ptr_null(test_row(report, "heap"));
    ck_assert_ptr_null(test_row(report, "trap"));
}
END_TEST

START_TEST(the_header_and_the_properties_are_listed)
{
    write_server("a.er", NULL);
    write_app();
    g_autofree char *both = test_output("analyze -header -describe a.er app.folded");
    assert_contains(both, "./server --port 80");
    assert_contains(both, "clock (4 packets)");
    assert_contains(both, "SLEEP=7");
    g_autofree char *second = test_output("analyze -header 2 a.er app.folded");
    ck_assert(g_str_has_prefix(second, "app.folded\n"));
}
END_TEST

START_TEST(the_newest_experiment_is_opened_and_its_warnings_told)
{
    write_server("z.er", NULL);
    write_server("b.er", "collect was killed");
    g_autoptr(TestRun) run = test_run("analyze -printmode json -functions -overview");
    ck_assert_int_eq(run->status, 0);
    assert_contains(run->err, "reading b.er");
    assert_contains(run->err, "collect was killed");
    ck_assert_ptr_eq(strstr(run->err, "collect was killed"), g_strrstr(run->err, "collect was killed"));
    ck_assert_ptr_ne(strstr(run->out, "collect was killed"), g_strrstr(run->out, "collect was killed"));
}
END_TEST

typedef struct {
    uint64_t address;
    uint64_t size;
} Extent;

// Spends a second at each byte of each function of that name, and returns the last one's extent as nm tells it.
static Extent cover(RkWriter *writer, const char *program, const char *function)
{
    uint32_t object = rk_writer_add_object(writer, program, "", open(program, O_RDONLY));
    g_autofree char *symbols = test_output("nm -S %s | grep ' %s$'", program, function);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(symbols), "\n", -1);
    Extent extent = {0};
    for (char **line = lines; *line; line++) {
        char *rest = NULL;
        extent.address = g_ascii_strtoull(*line, &rest, 16);
        extent.size = g_ascii_strtoull(rest, NULL, 16);
        for (uint64_t address = extent.address; address < extent.address + extent.size; address++)
            spend(writer, rk_writer_stack(writer, 0, rk_writer_site(writer, object, address)), RK_STATE_USER, 1000000);
    }
    return extent;
}

static void build_programs(void)
{
    test_write_file("one.c", "volatile int v; void other(void);\n"
                             "static inline __attribute__((always_inline)) void inner(void) { v = v * 3 + 1; }\n"
                             "static __attribute__((noinline)) void helper(void) { v++; }\n"
                             "int main(void) { helper(); inner(); other(); return 0; }\n");
    test_write_file("two.c", "extern volatile int v;\n"
                             "static __attribute__((noinline)) void helper(void) { v--; }\n"
                             "void other(void) { helper(); v = 2; }\n");
    g_free(test_output("cc -O1 -g one.c two.c -o app && cc -O0 -g one.c two.c -o app2"));
}

START_TEST(inlined_functions_are_rows_until_they_are_folded)
{
    build_programs();
    RkWriter *writer = start_experiment("a.er");
    Extent extent = cover(writer, "app", "main");
    finish_experiment(writer, NULL);

    g_autoptr(json_object) apart = test_report("-metrics user:size:address a.er");
    ck_assert_double_gt(test_cell(apart, "inner", "e.user"), 0);
    ck_assert_double_eq(test_cell(apart, "inner", "e.user") + test_cell(apart, "main", "e.user"), extent.size);
    ck_assert_double_eq(test_cell(apart, "main", "size"), extent.size);
    ck_assert_double_eq(test_cell(apart, "main", "address"), extent.address);
    g_autoptr(json_object) folded = test_report("-inline off -metrics user a.er");
    ck_assert_ptr_null(test_row(folded, "inner"));
    ck_assert_double_eq(test_cell(folded, "main", "e.user"), extent.size);
}
END_TEST

START_TEST(equal_names_are_told_apart)
{
    build_programs();
    RkWriter *writer = start_experiment("a.er");
    cover(writer, "app", "helper");
    cover(writer, "app", "other");
    cover(writer, "app2", "other");
    finish_experiment(writer, NULL);

    assert_prints("analyze -metrics name a.er | tail -4",
                  "helper [one.c]\nhelper [two.c]\nother [<app2>]\nother [<app>]\n");
    assert_prints("analyze -metrics name -name long:soname a.er | grep helper",
                  "helper [<app>, one.c]\nhelper [<app>, two.c]\n");
    g_autoptr(json_object) report = test_report("-metrics name -name long:soname a.er");
    g_autofree char *names = column_of(report, "name"), *objects = column_of(report, "object");
    ck_assert_str_eq(names, "<Total> helper helper other other");
    ck_assert_str_eq(objects, "null app app app2 app");
}
END_TEST

void add_clock_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "clock");
    tcase_add_test(tests, times_are_aligned_under_their_titles);
    tcase_add_test(tests, the_default_columns_show_cpu_and_total_time);
    tcase_add_test(tests, the_overview_is_the_tree_with_totals);
    tcase_add_test(tests, the_header_and_the_properties_are_listed);
    tcase_add_test(tests, the_newest_experiment_is_opened_and_its_warnings_told);
    tcase_add_test(tests, inlined_functions_are_rows_until_they_are_folded);
    tcase_add_test(tests, equal_names_are_told_apart);
}
