// Simulates a thread whose every microsecond is known, shows the ledger what Linux would show, and compares.
#include "collect/collect_tests.h"
#include "collect/syscall.h"
#include "collect/watch/ledger.h"

enum { STACKS = 4, UNSEEN = STACKS, SEEDS = 24 };

#define STEP (50 * RK_MICROSECOND)
#define PERIOD (2 * RK_MILLISECOND)
#define SETTLE_PERIOD (800 * RK_MILLISECOND)

typedef int64_t Table[STACKS + 1][RK_STATES];

typedef struct {
    GRand *random;
    RkLedger *ledger;
    Table truth, charged;
    RkUsage usage;
    int64_t slices, queued, cpu_at_sample, next_look;
} Simulation;

static void charge(void *owner, const RkPlace *place, G_GNUC_UNUSED int64_t time, int64_t nanoseconds)
{
    ((Simulation *)owner)->charged[place->stack][place->state] += nanoseconds;
}

static uint32_t unseen_stack(G_GNUC_UNUSED void *owner)
{
    return UNSEEN;
}

static void pass_step(Simulation *run, const RkPlace *place)
{
    RkUsage *usage = &run->usage;
    bool on_cpu = place->state == RK_STATE_USER || place->state == RK_STATE_SYSTEM;
    bool blocked = !on_cpu && place->state != RK_STATE_WAIT_CPU && place->state != RK_STATE_UNPLACED;
    run->truth[place->stack][place->state] += STEP;
    usage->time += STEP;
    usage->cpu += on_cpu ? STEP : 0;
    usage->system += place->state == RK_STATE_SYSTEM ? STEP : 0;
    run->queued += place->state == RK_STATE_WAIT_CPU ? STEP : 0;
    if (usage->cpu - run->cpu_at_sample >= PERIOD) {
        RkUsage seen = *usage;
        seen.wait = -1;
        rk_ledger_sample(run->ledger, &seen, place, place->state == RK_STATE_SYSTEM ? RK_RAN_KERNEL : RK_RAN_USER,
                         PERIOD);
        run->cpu_at_sample = usage->cpu;
    }
    if (usage->time >= run->next_look) {
        rk_ledger_look(run->ledger,
                       &(RkLook){usage->time, usage->cpu, usage->wait, run->slices, .blocked = blocked ? place : NULL});
        run->next_look = usage->time + g_rand_int_range(run->random, PERIOD / 2, 3 * PERIOD / 2);
    }
    if (usage->time % SETTLE_PERIOD == 0)
        rk_ledger_settle(run->ledger);
}

static void pass(Simulation *run, uint32_t stack, RkThreadState state, int64_t longest)
{
    for (int steps = g_rand_int_range(run->random, 1, longest / STEP + 1); steps > 0; steps--)
        pass_step(run, &(RkPlace){.stack = stack, .state = state});
}

static void queue_then_run(Simulation *run, uint32_t stack, int64_t longest)
{
    pass(run, stack, RK_STATE_WAIT_CPU, longest);
    run->usage.wait = run->queued; // the kernel counts it only now
    run->slices++;
    pass(run, stack, RK_STATE_SYSTEM, STEP);
}

static void block(Simulation *run, uint32_t stack, RkThreadState state, int64_t longest)
{
    run->usage.blocks++;
    pass(run, stack, state, longest);
    queue_then_run(run, stack, 4 * STEP);
}

// Each stack has a habit of its own. The short waits on a lock are the ones that most looks miss.
static void act(Simulation *run, int64_t scale)
{
    uint32_t stack = g_rand_int_range(run->random, 0, STACKS);
    if (stack == 0) {
        pass(run, stack, RK_STATE_USER, scale);
        run->usage.preemptions++;
        queue_then_run(run, stack, scale / 2);
        pass(run, stack, RK_STATE_USER, scale);
    } else if (stack == 1) {
        pass(run, stack, RK_STATE_SYSTEM, scale);
    } else {
        block(run, stack, stack == 2 ? RK_STATE_SLEEP : RK_STATE_USER_LOCK, stack == 2 ? 3 * scale : scale / 3);
    }
}

static void begin(Simulation *run, guint32 seed)
{
    *run = (Simulation){.random = g_rand_new_with_seed(seed), .usage.time = RK_SECOND};
    run->ledger = rk_ledger_new(&(RkLedgerSetup){PERIOD, run, charge, unseen_stack}, &run->usage);
}

static void end(Simulation *run, bool is_killed)
{
    if (is_killed)
        rk_ledger_final_counters(run->ledger, run->usage.cpu, run->usage.wait);
    else
        rk_ledger_finish(run->ledger, &run->usage, 0);
    rk_ledger_close(run->ledger, run->usage.time);
    rk_ledger_free(run->ledger);
    g_rand_free(run->random);
}

static int64_t sum(Table table, uint32_t states)
{
    int64_t total = 0;
    for (size_t stack = 0; stack <= STACKS; stack++)
        for (size_t state = 0; state < RK_STATES; state++)
            total += states >> state & 1 ? table[stack][state] : 0;
    return total;
}

START_TEST(totals_are_exact_for_any_life)
{
    Simulation run;
    begin(&run, _i);
    for (int acts = g_rand_int_range(run.random, 1, 2 << _i % 12); acts > 0; acts--)
        act(&run, (int64_t)RK_MILLISECOND << _i % 5);
    end(&run, _i % 2);
    ck_assert_int_eq(sum(run.charged, UINT32_MAX), run.usage.time - RK_SECOND);
    ck_assert_int_eq(sum(run.charged, 1 << RK_STATE_USER | 1 << RK_STATE_SYSTEM), run.usage.cpu);
    ck_assert_int_eq(sum(run.charged, 1 << RK_STATE_WAIT_CPU), run.usage.wait);
}

START_TEST(shares_approach_the_truth)
{
    Simulation run;
    begin(&run, _i);
    int64_t life = 120 * RK_SECOND;
    while (run.usage.time < life)
        act(&run, (int64_t)(3 * RK_MILLISECOND) << 2 * _i);
    end(&run, false);
    for (size_t stack = 0; stack <= STACKS; stack++)
        for (size_t state = 0; state < RK_STATES; state++) {
            int64_t truth = run.truth[stack][state], charged = run.charged[stack][state];
            // Queued time goes to the next stack that is seen, which in a quick succession may be a later one.
            int64_t tolerance = truth / 20 + life / (state == RK_STATE_WAIT_CPU ? 25 : 200);
            ck_assert_msg(ABS(charged - truth) <= tolerance, "stack %zu, state %zu: %.3f s, not %.3f s", stack, state,
                          (double)charged / RK_SECOND, (double)truth / RK_SECOND);
        }
}

START_TEST(stolen_time_is_not_taken_for_sleep)
{
    Simulation run;
    begin(&run, 1);
    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < 100; i++) {
            pass(&run, 0, RK_STATE_USER, 10 * RK_MILLISECOND);
            pass(&run, 0, RK_STATE_UNPLACED, 2 * RK_MILLISECOND);
        }
        block(&run, 1, RK_STATE_SLEEP, 40 * RK_MILLISECOND);
    }
    end(&run, false);
    ck_assert_int_le(ABS(run.charged[1][RK_STATE_SLEEP] - run.truth[1][RK_STATE_SLEEP]), 20 * PERIOD);
    ck_assert_int_le(ABS(run.charged[0][RK_STATE_UNPLACED] - run.truth[0][RK_STATE_UNPLACED]), 20 * PERIOD);
}

START_TEST(blocks_that_no_look_sees_are_noticed)
{
    Simulation run;
    begin(&run, 1);
    for (int i = 0; i < 100; i++) {
        pass(&run, 0, RK_STATE_USER, 10 * RK_MILLISECOND);
        pass(&run, 0, RK_STATE_UNPLACED, 2 * RK_MILLISECOND);
    }
    ck_assert(!rk_ledger_misses_blocks_on(run.ledger, 0));
    for (int i = 0; i < 1000; i++) {
        pass(&run, 0, RK_STATE_USER, STEP);
        run.next_look = MAX(run.next_look, run.usage.time + 2 * STEP);
        block(&run, 1, RK_STATE_SLEEP, STEP);
    }
    ck_assert(rk_ledger_misses_blocks_on(run.ledger, 0));
    ck_assert(!rk_ledger_misses_blocks_on(run.ledger, 1));
    run.next_look = 0;
    block(&run, 1, RK_STATE_SLEEP, STEP);
    ck_assert(!rk_ledger_misses_blocks_on(run.ledger, 0));
    end(&run, false);
}

void add_ledger_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "ledger");
    tcase_add_loop_test(tests, totals_are_exact_for_any_life, 0, SEEDS);
    tcase_add_loop_test(tests, shares_approach_the_truth, 0, 3);
    tcase_add_test(tests, stolen_time_is_not_taken_for_sleep);
    tcase_add_test(tests, blocks_that_no_look_sees_are_noticed);
}
