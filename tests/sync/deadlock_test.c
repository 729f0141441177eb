#include "sync/suite.h"

// The scripts are explained in programs/order.c.
static const struct {
    const char *what, *scripts;
    int acquisitions;
} orders[] = {
    {"opposite orders", "abBA baAB", 2},
    {"the same order", "abBA abBA", 0},
    {"a ring", "abBA bcCB cdDC deED eaAE", 5},
    {"two cycles", "abBAcdDC baABdcCD", 4},
    {"a lock in between", "acbBCA baAB", 2},
    {"hand over hand", "abAcBC caAC", 0},
    {"one thread", "abBAbaAB", 0},
    {"one of two threads", "abBAbaAB abBA", 2},
    {"a gate", "gabBAG gbaABG", 0},
    {"a gate that is once left out", "gabBAG gbaABG baAB", 2},
    {"different gates", "gabBAG hbaABH", 2},
    {"either gate against both", "gabBAGhabBAH ghbaABHG", 0},
    {"a gate that both only read", "'<xabBAX' '<xbaABX'", 2},
    {"a gate that one writes", "'<xabBAX' xbaABX", 0},
    {"readers", "'<xaAX' 'a<xXA'", 0},
    {"a reader and a writer", "'<xaAX' axXA", 2},
    {"a try", "abBA 'b?aAB'", 0},
    {"a lock held since a try", "abBA '?baAB'", 2},
    {"a deadline", "abBA b@aAB", 0},
    {"recursion", "rarRAR rarRAR", 0},
    {"a recursive lock that is still held", "rrRaAR arRA", 2},
    {"a release by another thread", "a A bB baAB", 0},
    {"a condition that takes its mutex again", "ab%aBA abBA", 2},
    {"a destroyed lock's address", "abBA '!b' baAB", 0},
    {"an overwritten lock's address", "abBA =b baAB", 0},
    {"a cycle that is destroyed afterwards", "abBA baAB '!a!b'", 2},
    {"a cycle among many short-lived locks", "abBA baAB '!a' '*cdeEDC!d'", 2},
    {"many repeats", "'*abBA' baAB", 2},
};

static double count_acquisitions(const char *scripts)
{
    g_free(test_output("collect -p off -r deadlock -O x.er ./program %s", scripts));
    g_autoptr(json_object) report = test_report("-metrics deadlocks x.er");
    return test_cell(report, "<Total>", "e.deadlocks");
}

START_TEST(cycles_are_those_that_could_hang)
{
    if (!build_program("cc -O2 -g", "sync/programs/order.c"))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(orders); i++) {
        double found = count_acquisitions(orders[i].scripts);
        ck_assert_msg(found == orders[i].acquisitions, "%s: %g acquisitions", orders[i].what, found);
    }
}
END_TEST

enum { RANDOM_THREADS = 4, RANDOM_LOCKS = 5, MOST_NESTED = 3 };

typedef struct {
    int count;
    int locks[MOST_NESTED];
} Nest;

// Tries every choice of how far each thread has come, and says whether one of them leaves some threads stuck.
static bool could_hang(const Nest *nests)
{
    for (int choice = 0; choice < MOST_NESTED * MOST_NESTED * MOST_NESTED * MOST_NESTED; choice++) {
        unsigned held = 0, wanted = 0;
        bool is_possible = true;
        for (int thread = 0, rest = choice; thread < RANDOM_THREADS; thread++, rest /= MOST_NESTED) {
            int taken = rest % MOST_NESTED;
            is_possible &= taken < nests[thread].count;
            for (int i = 0; is_possible && i < taken; i++) {
                is_possible = !(held & 1U << nests[thread].locks[i]);
                held |= 1U << nests[thread].locks[i];
            }
            wanted |= is_possible && taken ? 1U << nests[thread].locks[taken] : 0;
        }
        if (is_possible && wanted && (wanted & held) == wanted)
            return true;
    }
    return false;
}

static Nest random_nest(GRand *random, GString *scripts)
{
    Nest nest = {.count = g_rand_int_range(random, 2, MOST_NESTED + 1)};
    g_string_append_c(scripts, ' ');
    for (unsigned used = 0, i = 0; i < (unsigned)nest.count; used |= 1U << nest.locks[i++]) {
        do
            nest.locks[i] = g_rand_int_range(random, 0, RANDOM_LOCKS);
        while (used & 1U << nest.locks[i]);
        g_string_append_c(scripts, (char)('a' + nest.locks[i]));
    }
    for (int i = 0; i < nest.count; i++)
        g_string_append_c(scripts, (char)('A' + nest.locks[i]));
    return nest;
}

START_TEST(random_orders_agree_with_trying_every_state)
{
    if (!build_program("cc -O2 -g", "sync/programs/order.c"))
        return;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 30; round++) {
        Nest nests[RANDOM_THREADS];
        g_autoptr(GString) scripts = g_string_new(NULL);
        for (int thread = 0; thread < RANDOM_THREADS; thread++)
            nests[thread] = random_nest(random, scripts);
        ck_assert_msg((count_acquisitions(scripts->str) > 0) == could_hang(nests), "wrong for%s", scripts->str);
    }
}
END_TEST

START_TEST(a_potential_deadlock_names_its_locks)
{
    if (!build_program("cc -O2 -g", "sync/programs/order.c"))
        return;
    g_autofree char *text = test_output("collect -r deadlock -o x.er ./program '<xbBX' bxXB; analyze -deadlocks x.er");
    assert_contains(text, "0 actual, 1 potential");
    assert_contains(text, "Thread 2 holds rwlock rwlock for reading and takes mutex mutexes+0x28");
    assert_contains(text, "Thread 3 holds mutex mutexes+0x28 and takes rwlock rwlock for writing");
    assert_contains(text, "perform at order.c:");
}
END_TEST

static const struct {
    const char *way;
    size_t of_main, of_other;
} hangs[] = {{"mutex", 1, 1}, {"reader", 1, 1}, {"join", 1, 1}, {"self", 1, 0}, {"timed", 0, 0}, {"condition", 1, 1}};

START_TEST(a_hang_is_an_actual_deadlock)
{
    if (!build_program("cc -O2 -g", "sync/programs/hang.c"))
        return;
    g_autoptr(TestRun) run = test_run("collect -r deadlock -o x.er ./program %s", hangs[_i].way);
    ck_assert_int_eq(run->status, 128 + SIGKILL);
    g_autoptr(json_object) report = test_report("-deadlocks x.er");
    ck_assert_uint_eq(count_rows(report, "kind", "actual", "name", "take_first_then_second"), hangs[_i].of_main);
    ck_assert_uint_eq(count_rows(report, "kind", "actual", "name", "take_second_then_first"), hangs[_i].of_other);
    ck_assert_uint_eq(json_object_array_length(json_object_object_get(report, "rows")),
                      hangs[_i].of_main + hangs[_i].of_other);
}
END_TEST

static const struct {
    const char *way, *sentence;
} hangs_without_holder[] = {
    {"writer", "keeps new readers out and waits for rwlock shared for writing"},
    {"fork", "waits for mutex mutex, whose holder has ended or was left behind by fork"},
    {"exit", "waits for mutex mutex, whose holder has ended or was left behind by fork"},
};

START_TEST(a_hang_needs_no_holder)
{
    if (!build_program("cc -O2 -g", "sync/programs/unheld.c"))
        return;
    g_autofree char *text =
        test_output("collect -r deadlock -o x.er ./program %s; analyze -deadlocks x.er", hangs_without_holder[_i].way);
    assert_contains(text, "1 actual, 0 potential");
    assert_contains(text, hangs_without_holder[_i].sentence);
    assert_contains(text, "hang at unheld.c");
}
END_TEST

START_TEST(waits_are_not_counted_while_paused)
{
    if (!build_program("cc -O2 -g", "sync/programs/unheld.c"))
        return;
    g_free(test_output("collect -y USR1,r -s all -o x.er ./program pause"));
    g_autoptr(json_object) report = test_report("-metrics syncn x.er");
    ck_assert_double_eq(test_cell(report, "lock_once", "i.syncn"), 2);
}
END_TEST

START_TEST(a_hang_is_seen_while_it_lasts_and_counted_once)
{
    if (!build_program("cc -O2 -g", "sync/programs/hang.c"))
        return;
    g_autofree char *text = test_output("collect -r deadlock -s on -o x.er ./program mutex stay & " UNTIL(
        "{ analyze -deadlocks x.er 2>&1 || true; } | grep '1 actual'") "kill $!; wait; analyze -deadlocks x.er");
    assert_contains(text, "1 actual, 0 potential\nDeadlocks: 1 actual, 0 potential");
    assert_contains(text, "Thread 1 holds mutex first and waits for mutex second");
}
END_TEST

void add_deadlock_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "deadlocks");
    tcase_add_test(tests, cycles_are_those_that_could_hang);
    tcase_add_test(tests, random_orders_agree_with_trying_every_state);
    tcase_add_test(tests, a_potential_deadlock_names_its_locks);
    tcase_add_loop_test(tests, a_hang_is_an_actual_deadlock, 0, G_N_ELEMENTS(hangs));
    tcase_add_loop_test(tests, a_hang_needs_no_holder, 0, G_N_ELEMENTS(hangs_without_holder));
    tcase_add_test(tests, waits_are_not_counted_while_paused);
    tcase_add_test(tests, a_hang_is_seen_while_it_lasts_and_counted_once);
}
