// Which blocked time is contention.
#include "collect/code/futexes.h"
#include "sync/suite.h"

#include <linux/futex.h>

static const struct {
    const char *compiler, *options;
} builds[] = {{"cc -O2 -g", ""}, {"cc -O2 -s", "-s on"}, {"cc -O2 -s -static", ""}};

START_TEST(every_kind_of_lock_is_contention)
{
    if (!build_program(builds[_i].compiler, "sync/programs/kinds.c"))
        return;
    g_autofree char *printed = test_output("collect %s -o x.er ./program", builds[_i].options);
    g_auto(GStrv) names = g_strsplit(g_strchomp(printed), "\n", -1);
    g_autoptr(json_object) clock = test_report("-metrics mutexwait:condwait -by THRNAME x.er");
    g_autoptr(json_object) traced =
        *builds[_i].options ? test_report("-define 'n = count(sync where CONTENDED)' -metrics n -by THRNAME x.er")
                            : NULL;
    for (char **name = names; *name; name++) {
        double contended = test_cell(clock, *name, "e.mutexwait"), idle = test_cell(clock, *name, "e.condwait");
        bool is_lock = **name == '+';
        // A condition has waited a little before it takes its mutex back, and its traced wait is one.
        bool is_mixed = g_str_has_prefix(*name, "+retake");
        ck_assert_msg((is_lock ? contended : idle) > 0 && (is_mixed || (is_lock ? idle : contended) == 0),
                      "%s: %g s contended, %g s idle", *name, contended, idle);
        if (traced && !is_mixed)
            ck_assert_msg(test_cell_or_zero(traced, *name, "e.n") == is_lock, "%s is traced wrongly", *name);
    }
}
END_TEST

// Calls that this machine's glibc or an ordinary user cannot make.
static const struct {
    RkFutexWait wait;
    const char *frames[6];
    bool is_contended;
} calls[] = {
    // A mutex that protects priority 10
    {{0x1000, FUTEX_WAIT_PRIVATE, 10 << 19 | 2, .has_timeout = false}, {"", "join_tables"}, true},
    {{0x1010, FUTEX_WAIT_BITSET_PRIVATE, 10 << 19 | 2, .has_timeout = true}, {"", "", "main"}, true},
    // pthread_join and a condition of glibc 2.43
    {{0x1020, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, 2, .has_timeout = false}, {"", "", "", "main"}, false},
    {{0x1030, FUTEX_WAIT_BITSET_PRIVATE, 2, .has_timeout = false}, {"", "", "", "", "pthread_cond_wait"}, false},
    // A barrier's third round
    {{0x1040, FUTEX_WAIT_PRIVATE, 2, .has_timeout = false}, {"pthread_barrier_wait"}, false},
};

static const char *frame_symbol(void *frames, size_t depth)
{
    return ((const char **)frames)[depth];
}

START_TEST(a_futex_is_judged_by_its_value_and_callers)
{
    RkFutexCaller caller = rk_futex_caller(frame_symbol, (void *)calls[_i].frames);
    ck_assert_int_eq(rk_futex_is_contended(&calls[_i].wait, caller), calls[_i].is_contended);
}
END_TEST

static bool is_rust_lock(uint64_t address, uint32_t value, uint32_t word_before)
{
    RkFutexWait wait = {address, FUTEX_WAIT_BITSET_PRIVATE, value, word_before, false};
    return rk_futex_is_contended(&wait, (RkFutexCaller){.is_by_number = true});
}

START_TEST(an_ambiguous_value_is_judged_by_earlier_ones)
{
    enum { RWLOCK = 0x2000, CONDVAR = 0x2010 };
    ck_assert(is_rust_lock(RWLOCK, 0x7fffffff, 0));
    ck_assert(is_rust_lock(RWLOCK, UINT32_MAX, 0));
    ck_assert(is_rust_lock(RWLOCK + 4, 9, UINT32_MAX));
    ck_assert(!is_rust_lock(CONDVAR, 1, UINT32_MAX));
    ck_assert(!is_rust_lock(CONDVAR, 2, UINT32_MAX));
}
END_TEST

START_TEST(a_lock_on_a_futex_is_not_passed_over)
{
    if (!build_program("cc -O2 -g", "sync/programs/kinds.c"))
        return;
    g_free(test_output("collect -s on -r deadlock -o x.er ./program"));
    g_autoptr(json_object) summary = test_report("-filters 'THRNAME == \"+raw mutex\"' -summary x.er");
    ck_assert_uint_eq(count_rows(summary, "section", "lock", "name", "rust_mutex"), 1);
    ck_assert_uint_eq(count_rows(summary, "section", "waiter", "function", "raw_1"), 1);
    g_autoptr(json_object) clock = test_report("-metrics i.mutexwait x.er");
    ck_assert_double_gt(test_cell(clock, "raw_1", "i.mutexwait"), 0);
    g_autoptr(TestRun) check = test_run("analyze -check 'deadlocks == 0' x.er");
    ck_assert_int_eq(check->status, 2);
    assert_contains(check->err, "built directly on futexes");
}
END_TEST

void add_contention_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "contention");
    tcase_add_loop_test(tests, every_kind_of_lock_is_contention, 0, G_N_ELEMENTS(builds));
    tcase_add_loop_test(tests, a_futex_is_judged_by_its_value_and_callers, 0, G_N_ELEMENTS(calls));
    tcase_add_test(tests, an_ambiguous_value_is_judged_by_earlier_ones);
    tcase_add_test(tests, a_lock_on_a_futex_is_not_passed_over);
}
