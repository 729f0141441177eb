// Simulates a thread whose every microsecond is known, shows the ledger what Linux and the agent would show, and
// compares.
#include "collect/collect_tests.h"
#include "collect/ledger/merging.h"
#include "collect/shared/syscall.h"

#include <inttypes.h>

enum { COMPUTES, CALLS_KERNEL, SLEEPS, LOCKS, STACKS, UNSEEN = STACKS, SEEDS = 48 };

#define STEP (50 * RK_MICROSECOND)
#define PERIOD (2 * RK_MILLISECOND)
#define SETTLE_PERIOD (800 * RK_MILLISECOND)

typedef int64_t Table[STACKS + 1][RK_STATES];

typedef struct {
    GRand *random;
    RkLedger *ledger;
    bool has_wrappers;
    int64_t grain;
    int64_t long_places; // a checksum of the timed waits that no grain here may move
    Table truth, charged;
    GArray *spans;      // of RkClockSpan, as charged
    GArray *long_waits; // as they were
    RkUsage usage, call;
    int64_t slices, queued, cpu_at_sample, next_poll, until_brief_sample;
} Simulation;

static void charge(void *owner, const RkClockSpan *span)
{
    Simulation *run = owner;
    run->charged[span->observed.stack][span->observed.state] += span->end - span->start;
    run->long_places +=
        span->is_measured && span->end - span->start >= 64 * RK_MILLISECOND ? span->start ^ span->end : 0;
    g_array_append_vals(run->spans, span, 1);
}

static size_t merge(void *owner, RkClockSpan *waits, size_t count)
{
    Simulation *run = owner;
    return rk_merge_waits(waits, count, run->grain);
}

static uint32_t stand_in(G_GNUC_UNUSED void *owner, G_GNUC_UNUSED RkStandIn what)
{
    return UNSEEN;
}

// The agent cannot read the queue's counter, and a poll does not read the counts of switches.
static RkUsage seen_by_agent(const Simulation *run)
{
    RkUsage usage = run->usage;
    usage.wait = -1;
    return usage;
}

static void poll_thread(Simulation *run, const RkObservation *blocked)
{
    RkPoll poll = {run->usage, run->slices, .blocked = blocked, .call = run->call.time ? &run->call : NULL};
    poll.usage.blocks = poll.usage.system = -1;
    if (run->call.time && run->usage.time - run->call.time < PERIOD)
        poll.blocked = NULL;
    rk_ledger_add_poll(run->ledger, &poll);
    run->next_poll = run->usage.time + g_rand_int_range(run->random, PERIOD / 2, 3 * PERIOD / 2);
}

static void pass_step(Simulation *run, const RkObservation *observed)
{
    RkUsage *usage = &run->usage;
    bool on_cpu = observed->state == RK_STATE_USER || observed->state == RK_STATE_SYSTEM;
    bool blocked = !on_cpu && observed->state != RK_STATE_WAIT_CPU && observed->state != RK_STATE_UNPLACED;
    run->truth[observed->stack][observed->state] += STEP;
    usage->time += STEP;
    usage->cpu += on_cpu ? STEP : 0;
    usage->system += observed->state == RK_STATE_SYSTEM ? STEP : 0;
    run->queued += observed->state == RK_STATE_WAIT_CPU ? STEP : 0;
    if (usage->cpu - run->cpu_at_sample >= PERIOD) {
        RkUsage seen = seen_by_agent(run);
        rk_ledger_add_checkpoint(run->ledger, &seen);
        rk_ledger_add_sample(run->ledger,
                             &(RkThreadSample){RK_POOL_CODE, usage->time, PERIOD, *observed,
                                               observed->state == RK_STATE_SYSTEM ? RK_RAN_KERNEL : RK_RAN_USER});
        run->cpu_at_sample = usage->cpu;
    }
    if (usage->time >= run->next_poll)
        poll_thread(run, blocked ? observed : NULL);
    if (usage->time % SETTLE_PERIOD == 0)
        rk_ledger_settle(run->ledger, usage->time);
}

static void pass(Simulation *run, uint32_t stack, RkThreadState state, int64_t longest)
{
    for (int steps = g_rand_int_range(run->random, 1, longest / STEP + 1); steps > 0; steps--)
        pass_step(run, &(RkObservation){.stack = stack, .state = state, .seen = run->usage.time});
}

static void queue(Simulation *run, uint32_t stack, int64_t longest)
{
    pass(run, stack, RK_STATE_WAIT_CPU, longest);
    run->usage.wait = run->queued; // the kernel counts it only now
    run->slices++;
}

static void leave_wrapper(Simulation *run, const RkObservation *observed)
{
    int64_t length = run->usage.time - run->call.time;
    run->usage.spent.brief_waits += length < RK_SHORTEST_TIMED_WAIT ? length : 0;
    RkUsage end = seen_by_agent(run);
    if (length >= RK_SHORTEST_TIMED_WAIT) {
        rk_ledger_add_wait(run->ledger, &run->call, &end, observed, RK_WAIT_RETURNED);
        if (!run->grain)
            g_array_append_vals(run->long_waits,
                                &(RkClockSpan){*observed, run->call.time, end.time, .is_measured = true}, 1);
    } else if ((run->until_brief_sample -= length) < 0) {
        run->until_brief_sample += PERIOD;
        rk_ledger_add_checkpoint(run->ledger, &end);
        rk_ledger_add_sample(run->ledger,
                             &(RkThreadSample){RK_POOL_BRIEF_WAITS, end.time, PERIOD, *observed, RK_RAN_EITHER});
    }
    run->call.time = 0;
}

static void block(Simulation *run, uint32_t stack, RkThreadState state, int64_t longest)
{
    if (run->has_wrappers) {
        run->call = seen_by_agent(run);
        run->call.blocks = run->call.system = -1;
    }
    run->usage.blocks++;
    pass(run, stack, state, longest);
    queue(run, stack, 4 * STEP);
    if (run->has_wrappers)
        leave_wrapper(run, &(RkObservation){.stack = stack, .state = state});
    pass(run, stack, RK_STATE_SYSTEM, STEP);
}

// Each stack has a habit of its own. The short waits on a lock are the ones that most polls miss.
static void act(Simulation *run, int64_t scale)
{
    uint32_t stack = g_rand_int_range(run->random, 0, STACKS);
    if (stack == COMPUTES) {
        pass(run, stack, RK_STATE_USER, scale);
        run->usage.preemptions++;
        queue(run, stack, scale / 2);
        pass(run, stack, RK_STATE_USER, scale);
    } else if (stack == CALLS_KERNEL) {
        pass(run, stack, RK_STATE_SYSTEM, scale);
    } else {
        block(run, stack, stack == SLEEPS ? RK_STATE_SLEEP : RK_STATE_USER_LOCK,
              stack == SLEEPS ? 3 * scale : scale / 3);
    }
}

static void begin(Simulation *run, guint32 seed, bool has_wrappers)
{
    *run = (Simulation){.random = g_rand_new_with_seed(seed),
                        .has_wrappers = has_wrappers,
                        .spans = g_array_new(false, false, sizeof(RkClockSpan)),
                        .long_waits = g_array_new(false, false, sizeof(RkClockSpan)),
                        .usage.time = RK_SECOND};
    run->ledger = rk_ledger_new(&(RkLedgerSetup){PERIOD, run, charge, stand_in, merge}, &run->usage);
}

static int compare_starts(const void *a, const void *b)
{
    int64_t first = ((const RkClockSpan *)a)->start, second = ((const RkClockSpan *)b)->start;
    return (first > second) - (first < second);
}

// The spans lie end to end over the whole life, and each long wait is exactly a run of measured ones with its stack.
static void check_spans(Simulation *run)
{
    g_array_sort(run->spans, compare_starts);
    const RkClockSpan *wait = (RkClockSpan *)run->long_waits->data;
    int64_t time = RK_SECOND;
    for (size_t i = 0, waits = 0; i < run->spans->len; i++) {
        const RkClockSpan *span = &g_array_index(run->spans, RkClockSpan, i);
        bool in_wait = waits < run->long_waits->len && span->end > wait[waits].start;
        if (span->start != time ||
            (in_wait && (!span->is_measured || span->observed.stack != wait[waits].observed.stack ||
                         span->start < wait[waits].start || span->end > wait[waits].end)))
            ck_abort_msg("span %zu, from %" PRId64 " to %" PRId64 ", is out of place", i, span->start, span->end);
        waits += in_wait && span->end == wait[waits].end;
        time = span->end;
    }
    ck_assert_int_eq(time, run->usage.time);
}

static void end(Simulation *run, bool is_killed)
{
    if (is_killed)
        rk_ledger_final_counters(run->ledger, run->usage.cpu, run->usage.wait);
    else
        rk_ledger_finish(run->ledger, &run->usage, 0);
    rk_ledger_close(run->ledger, run->usage.time);
    check_spans(run);
    rk_ledger_free(run->ledger);
    g_array_unref(run->spans);
    g_array_unref(run->long_waits);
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
    begin(&run, _i, _i >= SEEDS / 2);
    for (int acts = g_rand_int_range(run.random, 1, 2 << _i % 12); acts > 0; acts--)
        act(&run, (int64_t)RK_MILLISECOND << _i % 5);
    end(&run, _i % 2);
    ck_assert_int_eq(sum(run.charged, 1 << RK_STATE_USER | 1 << RK_STATE_SYSTEM), run.usage.cpu);
    ck_assert_int_eq(sum(run.charged, 1 << RK_STATE_WAIT_CPU), run.usage.wait);
}

START_TEST(shares_approach_the_truth)
{
    Simulation run;
    begin(&run, _i, _i >= 3);
    int64_t life = 120 * RK_SECOND;
    while (run.usage.time < life)
        act(&run, (int64_t)(3 * RK_MILLISECOND) << 2 * (_i % 3));
    end(&run, false);
    for (size_t stack = 0; stack <= STACKS; stack++)
        for (size_t state = 0; state < RK_STATES; state++) {
            int64_t truth = run.truth[stack][state], charged = run.charged[stack][state];
            // A preemption goes to the next stack that is seen, which in a quick succession may be a later one.
            int64_t tolerance = truth / 20 + life / (state == RK_STATE_WAIT_CPU ? 50 : 200);
            ck_assert_msg(ABS(charged - truth) <= tolerance, "stack %zu, state %zu: %.3f s, not %.3f s", stack, state,
                          (double)charged / RK_SECOND, (double)truth / RK_SECOND);
        }
}

START_TEST(stolen_time_is_not_taken_for_sleep)
{
    Simulation run;
    begin(&run, 1, _i);
    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < 100; i++) {
            pass(&run, COMPUTES, RK_STATE_USER, 10 * RK_MILLISECOND);
            pass(&run, COMPUTES, RK_STATE_UNPLACED, 2 * RK_MILLISECOND);
        }
        block(&run, SLEEPS, RK_STATE_SLEEP, 40 * RK_MILLISECOND);
    }
    end(&run, false);
    ck_assert_int_le(ABS(run.charged[SLEEPS][RK_STATE_SLEEP] - run.truth[SLEEPS][RK_STATE_SLEEP]), 20 * PERIOD);
    ck_assert_int_le(ABS(run.charged[COMPUTES][RK_STATE_UNPLACED] - run.truth[COMPUTES][RK_STATE_UNPLACED]),
                     20 * PERIOD);
}

START_TEST(blocks_that_no_poll_sees_are_noticed)
{
    Simulation run;
    begin(&run, 1, false);
    for (int i = 0; i < 100; i++) {
        pass(&run, COMPUTES, RK_STATE_USER, 10 * RK_MILLISECOND);
        pass(&run, COMPUTES, RK_STATE_UNPLACED, 2 * RK_MILLISECOND);
    }
    ck_assert(!rk_ledger_misses_blocks_on(run.ledger, 0));
    for (int i = 0; i < 1000; i++) {
        pass(&run, COMPUTES, RK_STATE_USER, STEP);
        run.next_poll = MAX(run.next_poll, run.usage.time + 2 * STEP);
        block(&run, SLEEPS, RK_STATE_SLEEP, STEP);
    }
    ck_assert(rk_ledger_misses_blocks_on(run.ledger, 0));
    ck_assert(!rk_ledger_misses_blocks_on(run.ledger, 1));
    run.next_poll = 0;
    block(&run, SLEEPS, RK_STATE_SLEEP, STEP);
    ck_assert(!rk_ledger_misses_blocks_on(run.ledger, 0));
    end(&run, false);
}

START_TEST(a_preemption_goes_to_code_that_follows_the_same_wait)
{
    Simulation run;
    begin(&run, _i, true);
    for (int round = 0; round < 3000; round++) {
        pass(&run, COMPUTES, RK_STATE_USER, PERIOD / 4);
        run.usage.preemptions++;
        queue(&run, COMPUTES, 3 * PERIOD);
        pass(&run, COMPUTES, RK_STATE_USER, PERIOD / 4);
        block(&run, SLEEPS, RK_STATE_SLEEP, 100 * PERIOD);
        pass(&run, CALLS_KERNEL, RK_STATE_SYSTEM, PERIOD / 2);
        block(&run, LOCKS, RK_STATE_USER_LOCK, 100 * PERIOD);
    }
    end(&run, false);
    ck_assert_int_lt(run.charged[CALLS_KERNEL][RK_STATE_WAIT_CPU], run.truth[COMPUTES][RK_STATE_WAIT_CPU] / 20);
}

static size_t count_spans(Simulation *run, guint32 seed, int64_t grain)
{
    begin(run, seed, true);
    run->grain = grain;
    for (int acts = 0; acts < 5000; acts++)
        act(run, acts % 100 ? 2 * RK_MILLISECOND : 100 * RK_MILLISECOND);
    size_t count = run->spans->len;
    end(run, false);
    return count;
}

START_TEST(merging_saves_spans_and_changes_no_total_or_long_wait)
{
    Simulation plain, merged;
    ck_assert_uint_lt(count_spans(&merged, _i, (int64_t)(16 * RK_MILLISECOND) << _i),
                      count_spans(&plain, _i, 0) * 3 / 4);
    ck_assert_mem_eq(merged.charged, plain.charged, sizeof plain.charged);
    ck_assert_int_eq(merged.long_places, plain.long_places);
}

// Merging here leaves one packet for each grain of each thread.
START_TEST(an_hour_of_a_busy_server_keeps_to_the_budget)
{
    RkPacketBudget budget = {0};
    int64_t threads = 4 << _i, packets = 0, now = RK_SECOND;
    for (; now < 3600 * RK_SECOND; now += SETTLE_PERIOD) {
        packets += budget.packets = threads * SETTLE_PERIOD / MAX(budget.grain, RK_MILLISECOND);
        rk_packet_budget_update(&budget, 10 * RK_MILLISECOND, now);
    }
    ck_assert_int_lt(packets, 20 * 1000 * 1000);
    for (int quiet = 0; quiet < 60; quiet++)
        rk_packet_budget_update(&budget, 10 * RK_MILLISECOND, now += SETTLE_PERIOD);
    ck_assert_int_eq(budget.grain, 0);
}

void add_ledger_tests(Suite *suite)
{
    TCase *tests = test_case_new(suite, "ledger");
    tcase_add_loop_test(tests, totals_are_exact_for_any_life, 0, SEEDS);
    tcase_add_loop_test(tests, shares_approach_the_truth, 0, 6);
    tcase_add_loop_test(tests, stolen_time_is_not_taken_for_sleep, 0, 2);
    tcase_add_test(tests, blocks_that_no_poll_sees_are_noticed);
    tcase_add_loop_test(tests, a_preemption_goes_to_code_that_follows_the_same_wait, 0, 2);
    tcase_add_loop_test(tests, merging_saves_spans_and_changes_no_total_or_long_wait, 0, 3);
    tcase_add_loop_test(tests, an_hour_of_a_busy_server_keeps_to_the_budget, 0, 8);
}
