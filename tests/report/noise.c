// How often a comparison calls equal things different, and whether it finds a real change.

#include "experiment/write/writer.h"
#include "report/suite.h"
#include "support/programs.h"

#include <math.h>

enum { FUNCTIONS = 1000 };

static int poisson(GRand *random, double mean)
{
    int count = 0;
    while ((mean += log(1 - g_rand_double(random))) > 0)
        count++;
    return count;
}

// The share of the functions whose names start with `prefix` that differ by more than the noise.
static double share_called_different(json_object *report, const char *prefix, const char *key)
{
    g_autofree char *noise_key = g_strdup_printf("noise(%s)", key);
    json_object *rows = json_object_object_get(report, "rows");
    double count = 0, different = 0;
    for (size_t i = 0; i < json_object_array_length(rows); i++) {
        json_object *row = json_object_array_get_idx(rows, i);
        if (!g_str_has_prefix(json_object_get_string(json_object_object_get(row, "name")), prefix))
            continue;
        count++;
        different += fabs(json_object_get_double(json_object_array_get_idx(json_object_object_get(row, key), 1))) >
                     json_object_get_double(json_object_array_get_idx(json_object_object_get(row, noise_key), 1));
    }
    return different / count;
}

// Three standard deviations of a share of 5% among a thousand are 2%.
static void assert_nominal_rate(json_object *report, const char *key)
{
    ck_assert_double_eq_tol(share_called_different(report, "f", key), 0.05, 0.025);
}

// `drift` is how much each function's true cost varies from run to run.
static void write_folded(GRand *random, const char *path, double mean, double drift)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < FUNCTIONS; i++) {
        double normal = sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
        g_string_append_printf(text, "main;f%d %d\n", i, poisson(random, mean * (1 + drift * normal)));
    }
    test_write_file(path, text->str);
}

START_TEST(counts_of_samples_differ_by_chance_one_time_in_twenty)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    write_folded(random, "a", 50, 0);
    write_folded(random, "b", 50, 0);
    write_folded(random, "double", 100, 0);
    g_autoptr(json_object) same = test_report("-compare delta a b"), changed = test_report("-compare delta a double");
    assert_nominal_rate(same, "e.samples");
    ck_assert_double_gt(share_called_different(changed, "f", "e.samples"), 0.95);
}
END_TEST

// Most samples are light, and a few are twenty times as heavy.
static void write_weighted(GRand *random, const char *path)
{
    g_autofree char *made = rk_experiment_create(path, false, NULL);
    RkWriter *writer = rk_writer_new(made, 0, RK_ARCHIVE_OFF, NULL);
    static const char *const features[] = {"clock", "MSTATE.USER", "MSTATE.SYSTEM"};
    for (size_t i = 0; i < G_N_ELEMENTS(features); i++)
        rk_writer_add_feature(writer, features[i]);
    uint32_t process = rk_writer_add_process(writer, &(RkProcessInfo){10, 1, "app", "./app", 0});
    RkClockPacket packet = {.thread = rk_writer_add_thread(writer, process, 10, "app", 0), .syscall = -1, .ticks = 1};
    for (int i = 0; i < FUNCTIONS; i++) {
        g_autofree char *name = g_strdup_printf("f%d", i);
        packet.stack = rk_writer_stack(writer, 0, rk_writer_named_site(writer, name));
        for (int count = poisson(random, 150); count > 0; count--) {
            packet.state = g_rand_boolean(random) ? RK_STATE_USER : RK_STATE_SYSTEM;
            packet.microseconds = g_rand_int_range(random, 0, 5) == 0 ? 20000 : 1000;
            rk_writer_add_clock(writer, &packet);
        }
    }
    rk_writer_set_exit(writer, 0);
    ck_assert(rk_writer_finish(writer, 1, NULL, NULL));
    rk_writer_free(writer);
}

START_TEST(so_do_weighted_samples_and_formulas_of_them)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    write_weighted(random, "a.er");
    write_weighted(random, "b.er");
    g_autoptr(json_object) report = test_report(
        "-define 'share = user / totalcpu' -define 'twice = user + totalcpu' -define 'top = max(clock: NTICK_USEC)' "
        "-define 'of_all = user / overall(totalcpu)' -define 'average = mean(clock: NTICK_USEC)' -compare delta "
        "-metrics e.totalcpu:e.share:e.twice:e.of_all:e.average:e.top a.er b.er");
    static const char *const keys[] = {"e.totalcpu", "e.share", "e.twice", "e.of_all", "e.average"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        assert_nominal_rate(report, keys[i]);
    ck_assert_double_nan(compared_value(report, "f0", "noise(e.top)", 1));
}
END_TEST

// Two threads, of `samples` samples each. One in four is in `rare`. Each thread also has one wait that was timed.
static void write_threads(const char *path, int samples)
{
    g_autofree char *made = rk_experiment_create(path, false, NULL);
    RkWriter *writer = rk_writer_new(made, 0, RK_ARCHIVE_OFF, NULL);
    static const char *const features[] = {"clock", "MSTATE.USER", "MSTATE.SLEEP"};
    for (size_t i = 0; i < G_N_ELEMENTS(features); i++)
        rk_writer_add_feature(writer, features[i]);
    uint32_t process = rk_writer_add_process(writer, &(RkProcessInfo){10, 1, "app", "./app", 0});
    for (int tid = 10; tid < 12; tid++) {
        const char *name = tid == 10 ? "first" : "second";
        RkClockPacket packet = {
            .thread = rk_writer_add_thread(writer, process, tid, name, 0), .microseconds = 10000, .ticks = 1};
        for (int i = 0; i < samples; i++) {
            packet.stack = rk_writer_stack(writer, 0, rk_writer_named_site(writer, i % 4 ? "common" : "rare"));
            rk_writer_add_clock(writer, &packet);
        }
        packet.stack = rk_writer_stack(writer, 0, rk_writer_named_site(writer, name));
        packet.state = RK_STATE_SLEEP;
        packet.measured = true;
        rk_writer_add_clock(writer, &packet);
    }
    rk_writer_set_exit(writer, 0);
    ck_assert(rk_writer_finish(writer, 1, NULL, NULL));
    rk_writer_free(writer);
}

// Each variance is in squares of a sample, for both runs together: N p (1 - p), where N is 200 in all, or 100 a thread.
static const struct {
    const char *arguments, *row, *key;
    double variance;
} shares[] = {
    {"-metrics e.total", "<Total>", "e.total", 0},
    {"-metrics e.totalcpu", "<Total>", "e.totalcpu", 0},
    {"-metrics e.totalcpu", "rare", "e.totalcpu", 200 * 0.25 * 0.75},
    {"-metrics e.totalcpu", "common", "e.totalcpu", 200 * 0.25 * 0.75},
    {"-metrics e.sleep", "first", "e.sleep", 0},
    {"-metrics e.masterthread", "<Total>", "e.masterthread", 0},
    {"-metrics totalcpu -threads", "first", "e.totalcpu", 0},
    {"-thread_select 2 -metrics e.totalcpu", "<Total>", "e.totalcpu", 0},
    {"-filters 'FNAME(\"rare\") IN STACK' -metrics e.totalcpu", "<Total>", "e.totalcpu", 200 * 0.25 * 0.75},
    {"-filters 'FNAME(\"rare\") IN STACK && TID == 10' -metrics totalcpu -threads", "first", "e.totalcpu",
     100 * 0.25 * 0.75},
};

START_TEST(samples_only_share_out_exact_totals)
{
    write_threads("a.er", 40);
    write_threads("b.er", 60);
    g_autoptr(json_object) report = test_report("-compare on %s a.er b.er", shares[_i].arguments);
    g_autofree char *key = g_strdup_printf("noise(%s)", shares[_i].key);
    ck_assert_double_eq_tol(compared_value(report, shares[_i].row, key, 1), 1.96 * 0.01 * sqrt(shares[_i].variance),
                            1e-12);
}
END_TEST

static void write_group(GRand *random, const char *name, int runs, double mean)
{
    g_autoptr(GString) text = g_string_new("#analyzer experiment group\n");
    for (int run = 0; run < runs; run++) {
        g_autofree char *path = g_strdup_printf("%s%d", name, run);
        write_folded(random, path, mean, 0.2);
        g_string_append_printf(text, "%s\n", path);
    }
    test_write_file(name, text->str);
}

START_TEST(several_runs_reveal_what_one_cannot)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    write_group(random, "a", 5, 200);
    write_group(random, "b", 4, 200);
    write_group(random, "double", 5, 400);
    g_autoptr(json_object) single = test_report("-compare delta a0 b0"), groups = test_report("-compare delta a b");
    g_autoptr(json_object) mixed = test_report("-compare delta a b0"), changed = test_report("-compare delta a double");
    ck_assert_double_gt(share_called_different(single, "f", "e.samples"), 0.3);
    assert_nominal_rate(groups, "e.samples");
    assert_nominal_rate(mixed, "e.samples");
    ck_assert_double_gt(share_called_different(changed, "f", "e.samples"), 0.9);
}
END_TEST

START_TEST(the_margin_of_groups_is_welchs)
{
    g_free(test_output("for n in 90 100 110 120 130 140; do echo main $n >$n; done; "
                       "printf '#analyzer experiment group\\n%%s\\n%%s\\n%%s\\n' 90 100 110 >a; "
                       "printf '#analyzer experiment group\\n%%s\\n%%s\\n%%s\\n' 120 130 140 >b"));
    g_autoptr(json_object) report = test_report("-compare on a b");
    // Both variances are 100, so there are 4 degrees of freedom, for which t is 2.776.
    ck_assert_double_eq_tol(compared_value(report, "main", "noise(e.samples)", 1), 2.776 * sqrt(200.0 / 3), 0.1);
}
END_TEST

START_TEST(a_real_program_differs_only_where_it_changed)
{
    if (!build_program("cc -O1 -g", "report/programs/phases.c"))
        return;
    g_free(test_output("collect -p hi -o a.er ./program && collect -p hi -o b.er ./program && "
                       "collect -p hi -o slow.er ./program slow"));
    g_autoptr(json_object) same = test_report("-compare delta -metrics i.totalcpu a.er b.er");
    g_autoptr(json_object) slow = test_report("-compare delta -metrics i.totalcpu a.er slow.er");
    ck_assert_double_le(share_called_different(same, "phase_", "i.totalcpu"), 0.3);
    ck_assert_double_eq(share_called_different(slow, "phase_k", "i.totalcpu"), 1);
}
END_TEST

void add_noise_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "noise");
    tcase_add_test(tests, counts_of_samples_differ_by_chance_one_time_in_twenty);
    tcase_add_test(tests, so_do_weighted_samples_and_formulas_of_them);
    tcase_add_loop_test(tests, samples_only_share_out_exact_totals, 0, G_N_ELEMENTS(shares));
    tcase_add_test(tests, several_runs_reveal_what_one_cannot);
    tcase_add_test(tests, the_margin_of_groups_is_welchs);
    tcase_add_test(tests, a_real_program_differs_only_where_it_changed);
}
