#include "collect/ledger/ledger.h"

#include "base/idioms.h"
#include "collect/ledger/share.h"
#include "collect/shared/syscall.h"

enum {
    SHORT_PERIODS = 3,   // a thread that ends within so many may be missed
    MAX_STRETCH = 4,     // a poll stands for at most so many times its share of the clock
    SILENT_PERIODS = 10, // so much time cannot have escaped every sample or poll by chance
    MISSED_PERIODS = 2,  // so much blocking seldom does
    KNOWN_RUNS = 16,
};

// No timer fires between the kernel's ticks, which may be this far apart.
#define LONGEST_TICK (10 * RK_MILLISECOND)

// Less is not worth a span of its own.
#define NOTABLE_PREEMPTION (100 * RK_MICROSECOND)

// A sample that has yet to be paid in full.
typedef struct {
    RkThreadSample sample;
    bool is_new;
    bool is_firm; // it is an end of a long block, which no poll can miss, so it must not make up for missed ones
    int64_t preempted, stolen; // since the thread's last sample of its own code
    int64_t share;             // in this settlement
} Claim;

typedef struct {
    int64_t owed;        // to its samples
    int64_t queued;      // the part of that in which the thread was queued
    RkThreadSample last; // its time is 0 until there is one
} Pool;

typedef struct {
    int64_t start, end;
} Range;

// A run is the time between two timed waits.
typedef struct {
    uint32_t wait_stack;    // that it followed
    RkObservation observed; // by the latest sample in such a run
} KnownRun;

struct RkLedger {
    RkLedgerSetup setup;
    RkUsage start;
    RkSiblings *siblings;
    RkTimeline *timeline;
    GArray *claims; // by time
    Pool pools[RK_POOLS];
    int64_t preempted, stolen; // until the next sample of the thread's own code
    int64_t charged_system;
    uint32_t wait_stack; // of the last wait
    KnownRun known_runs[KNOWN_RUNS];

    GArray *free; // of Range: the time that is neither a wait nor charged yet
    size_t first_free;
    GArray *waits; // of RkClockSpan, by time; only within a settlement
    size_t first_wait;

    int64_t cpu, wait;   // the latest counters
    RkPoll poll;         // the last, whose pointers are only flags
    RkObservation block; // where a poll last found the thread, outside wrapped calls
    bool is_waking;      // from a block in no wrapped call, and it has not had a CPU since
    bool is_block_long;  // two polls have found it there
    // A call in which polls without ptrace access find the thread. It stays uncharged until the agent tells its stack.
    struct {
        RkUsage start; // its time is 0 if there is none
        RkObservation observed;
    } blind;
    int sampled_cpu;
    int64_t explained_off; // time off the CPU, when a poll last found the thread blocked
    int64_t unseen_off;    // more since then
    bool has_finished;
    int64_t borrowed;
};

RkLedger *rk_ledger_new(const RkLedgerSetup *setup, const RkUsage *start)
{
    return RK_NEW((RkLedger){.setup = *setup,
                             .start = *start,
                             .timeline = rk_timeline_new(start),
                             .claims = g_array_new(false, false, sizeof(Claim)),
                             .charged_system = start->system,
                             .free = g_array_new(false, false, sizeof(Range)),
                             .waits = g_array_new(false, false, sizeof(RkClockSpan)),
                             .cpu = start->cpu,
                             .wait = start->wait,
                             .poll.usage = *start,
                             .sampled_cpu = -1});
}

void rk_ledger_free(RkLedger *ledger)
{
    rk_timeline_free(ledger->timeline);
    g_array_unref(ledger->claims);
    g_array_unref(ledger->free);
    g_array_unref(ledger->waits);
    g_free(ledger);
}

void rk_ledger_set_siblings(RkLedger *ledger, RkSiblings *siblings)
{
    ledger->siblings = siblings;
}

int64_t rk_ledger_borrowed(const RkLedger *ledger)
{
    return ledger->borrowed;
}

static Claim *claim_at(const RkLedger *ledger, size_t index)
{
    return &g_array_index(ledger->claims, Claim, index);
}

static size_t count_claims(const RkLedger *ledger, int64_t time)
{
    size_t count = ledger->claims->len;
    while (count > 0 && claim_at(ledger, count - 1)->sample.time > time)
        count--;
    return count;
}

static void add_claim(RkLedger *ledger, const RkThreadSample *sample)
{
    g_array_insert_vals(ledger->claims, count_claims(ledger, sample->time), &(Claim){*sample, .is_new = true}, 1);
}

void rk_ledger_add_sample(RkLedger *ledger, const RkThreadSample *sample)
{
    if (sample->weight > 0)
        add_claim(ledger, sample);
    if (sample->pool == RK_POOL_CODE)
        ledger->sampled_cpu = sample->observed.cpu;
}

void rk_ledger_add_preemption(RkLedger *ledger, const RkObservation *observed)
{
    Claim claim = {{RK_POOL_CODE, observed->seen, 0, *observed, RK_RAN_EITHER}, .is_new = false};
    g_array_insert_vals(ledger->claims, count_claims(ledger, observed->seen), &claim, 1);
}

static int64_t off_time(const RkLedger *ledger, const RkUsage *usage)
{
    return (usage->time - ledger->start.time) - (usage->cpu - ledger->start.cpu) - (ledger->wait - ledger->start.wait) -
           usage->spent.brief_waits - usage->spent.stalls;
}

int64_t rk_ledger_unpreempted_time(const RkLedger *ledger, int64_t since, const RkUsage *usage)
{
    int64_t off = off_time(ledger, usage) - off_time(ledger, rk_timeline_usage_by(ledger->timeline, since));
    return MAX(usage->time - since - MAX(off, 0), 0);
}

void rk_ledger_add_checkpoint(RkLedger *ledger, const RkUsage *usage)
{
    rk_timeline_add_checkpoint(ledger->timeline, usage);
    ledger->cpu = MAX(ledger->cpu, usage->cpu);
    ledger->wait = MAX(ledger->wait, usage->wait);
    bool has_blocked = usage->blocks > rk_timeline_taken(ledger->timeline)->blocks;
    ledger->unseen_off = has_blocked ? off_time(ledger, usage) - ledger->explained_off : 0;
}

void rk_ledger_add_wait(RkLedger *ledger, const RkUsage *start, const RkUsage *end, const RkObservation *observed,
                        RkWaitEnd how)
{
    rk_timeline_add_wait(ledger->timeline, start, end, observed, how);
    if (end->time > ledger->blind.start.time)
        ledger->blind.start.time = 0;
    ledger->cpu = MAX(ledger->cpu, end->cpu);
    ledger->explained_off = off_time(ledger, end);
}

bool rk_ledger_misses_blocks_on(const RkLedger *ledger, int cpu)
{
    return ledger->sampled_cpu == cpu && ledger->unseen_off > MISSED_PERIODS * ledger->setup.period;
}

static void claim_for_block(RkLedger *ledger, int64_t time, int64_t weight)
{
    Claim claim = {
        {RK_POOL_BLOCKS, time, weight, ledger->block, RK_RAN_EITHER}, true, .is_firm = ledger->is_block_long};
    if (weight > 0)
        g_array_insert_vals(ledger->claims, count_claims(ledger, time), &claim, 1);
}

static void note_long_block(RkLedger *ledger, int64_t first_poll)
{
    size_t count = count_claims(ledger, first_poll);
    if (count && claim_at(ledger, count - 1)->sample.time == first_poll)
        claim_at(ledger, count - 1)->is_firm = true;
}

// Only its first and last polls go into the timeline, which would otherwise grow for as long as the call lasts.
static void end_blind_call(RkLedger *ledger)
{
    if (!ledger->blind.start.time)
        return;
    rk_timeline_add_queue_reading(ledger->timeline, ledger->poll.usage.time, ledger->poll.usage.wait);
    rk_timeline_add_wait(ledger->timeline, &ledger->blind.start, &ledger->poll.usage, &ledger->blind.observed,
                         RK_WAIT_POLLED);
    ledger->blind.start.time = 0;
}

void rk_ledger_add_poll(RkLedger *ledger, const RkPoll *poll)
{
    const RkUsage *usage = &poll->usage;
    int64_t last = ledger->poll.usage.time, time = MAX(usage->time, last);
    int64_t since = poll->since ? CLAMP(poll->since, last, time) : last + (time - last) / 2;
    bool has_run = poll->slices != ledger->poll.slices || usage->cpu != ledger->poll.usage.cpu;
    bool is_unmoved = poll->blocked && ledger->poll.blocked && !has_run;
    bool is_blind = poll->blocked && poll->call && poll->blocked->state == RK_STATE_SLEEP && poll->blocked->syscall < 0;
    if (is_blind && is_unmoved && poll->call->time == ledger->blind.start.time) {
        ledger->poll = *poll;
        return;
    }
    end_blind_call(ledger);
    if (is_blind) {
        ledger->blind.start = *poll->call;
        ledger->blind.observed = *poll->blocked;
    }
    if (ledger->is_waking && !is_unmoved)
        claim_for_block(ledger, time, (has_run ? since : time) - last);
    ledger->is_waking = poll->blocked ? !poll->call : ledger->is_waking && !has_run;
    ledger->poll = *poll;
    ledger->cpu = MAX(ledger->cpu, usage->cpu);
    ledger->wait = MAX(ledger->wait, usage->wait);
    rk_timeline_add_queue_reading(ledger->timeline, time, usage->wait);
    if (!poll->blocked && poll->lag) {
        RkUsage earlier = *usage;
        earlier.time -= poll->lag;
        rk_timeline_add_lagging_checkpoint(ledger->timeline, &earlier);
        ledger->unseen_off = off_time(ledger, &earlier) - ledger->explained_off;
    }
    if (!poll->blocked)
        return;
    if (is_unmoved && !ledger->is_block_long)
        note_long_block(ledger, last);
    ledger->block = poll->call ? ledger->block : *poll->blocked; // a timed call takes no more than its own time
    ledger->is_block_long = is_unmoved;
    ledger->explained_off = off_time(ledger, usage);
    ledger->unseen_off = 0;
    if (poll->call)
        rk_timeline_add_wait(ledger->timeline, poll->call, usage, poll->blocked, RK_WAIT_POLLED);
    else
        rk_timeline_add_block(ledger->timeline, usage, is_unmoved ? poll->blocked : NULL);
    if (!poll->call && !is_unmoved)
        claim_for_block(ledger, time, time - since);
}

// Spans go out in the order of their times, which is the order in which they take the least room.
static void charge_waits(RkLedger *ledger, int64_t until)
{
    const RkClockSpan *waits = (const RkClockSpan *)ledger->waits->data;
    for (; ledger->first_wait < ledger->waits->len && waits[ledger->first_wait].start < until; ledger->first_wait++)
        ledger->setup.charge(ledger->setup.owner, &waits[ledger->first_wait]);
}

// `observed` in a state that need not be its own.
static RkObservation in_state(const RkObservation *observed, RkThreadState state)
{
    RkObservation changed = *observed;
    if (state != RK_STATE_SYSTEM && observed->user_stack)
        changed.stack = observed->user_stack;
    if (state != observed->state || state == RK_STATE_USER || state == RK_STATE_WAIT_CPU)
        changed.syscall = -1;
    changed.contended &= state == observed->state;
    changed.state = state;
    return changed;
}

// The polls of one wait make one span.
static void add_wait(RkLedger *ledger, const RkObservation *seen, RkThreadState state, int64_t start, int64_t length)
{
    RkClockSpan span = {in_state(seen, state), start, start + length, .is_measured = true};
    RkClockSpan *last = ledger->waits->len ? &g_array_index(ledger->waits, RkClockSpan, ledger->waits->len - 1) : NULL;
    span.observed.seen = span.end;
    if (last && last->end == start && last->observed.stack == span.observed.stack && last->observed.state == state &&
        last->observed.contended == span.observed.contended &&
        rk_same_activity(&last->observed.activity, &seen->activity))
        last->end = last->observed.seen = span.end;
    else if (length > 0)
        g_array_append_val(ledger->waits, span);
}

static void charge_share(RkLedger *ledger, const RkObservation *seen, RkThreadState state, int64_t length)
{
    RkClockSpan span = {in_state(seen, state), .is_measured = false};
    while (length > 0 && ledger->first_free < ledger->free->len) {
        Range *range = &g_array_index(ledger->free, Range, ledger->first_free);
        span.start = range->start;
        span.end = range->start = MIN(range->end, range->start + length);
        charge_waits(ledger, span.start);
        ledger->setup.charge(ledger->setup.owner, &span);
        length -= span.end - span.start;
        ledger->first_free += range->start == range->end;
    }
}

static void add_free_time(RkLedger *ledger, int64_t start, int64_t end)
{
    Range *last = ledger->free->len ? &g_array_index(ledger->free, Range, ledger->free->len - 1) : NULL;
    if (last && last->end == start)
        last->end = end;
    else if (end > start)
        g_array_append_vals(ledger->free, &(Range){start, end}, 1);
}

static RkThreadSample stand_in(const RkLedger *ledger, RkPool pool, RkStandIn what, int64_t time, int64_t weight)
{
    RkObservation observed = {ledger->setup.stand_in(ledger->setup.owner, what), .cpu = -1, .syscall = -1};
    observed.state = pool == RK_POOL_STALLS ? RK_STATE_SLEEP : RK_STATE_UNPLACED;
    observed.seen = what == RK_STACK_OVERHEAD ? time : 0;
    return (RkThreadSample){pool, time, weight, observed, RK_RAN_EITHER};
}

// The agent's own time needs no samples. It gets a span whenever a period of it has gathered.
static void add_overhead(RkLedger *ledger, RkPool pool, int64_t time, int64_t amount)
{
    Pool *account = &ledger->pools[pool];
    account->owed += amount;
    account->last.weight += amount;
    if (account->last.weight < ledger->setup.period)
        return;
    RkThreadSample sample = stand_in(ledger, pool, RK_STACK_OVERHEAD, time, account->last.weight);
    add_claim(ledger, &sample);
    account->last.weight = 0;
}

static void take_stretch(RkLedger *ledger, const RkStretch *stretch)
{
    Pool *pools = ledger->pools;
    pools[RK_POOL_CODE].owed += stretch->code_cpu;
    pools[RK_POOL_CALL_CPU].owed += stretch->call_cpu;
    pools[RK_POOL_BRIEF_WAITS].owed += stretch->brief_waits + stretch->brief_queued;
    pools[RK_POOL_BRIEF_WAITS].queued += stretch->brief_queued;
    pools[RK_POOL_BLOCKS].owed += stretch->other_blocked + stretch->other_queued;
    pools[RK_POOL_BLOCKS].queued += stretch->other_queued;
    add_overhead(ledger, RK_POOL_OVERHEAD, stretch->end, stretch->overhead_cpu);
    add_overhead(ledger, RK_POOL_STALLS, stretch->end, stretch->stalled);
    if (!stretch->is_wait)
        return;
    // A call that cannot block was queued, or else a hypervisor took its time.
    RkThreadState state = stretch->observed.state == RK_STATE_WAIT_CPU ? RK_STATE_UNPLACED : stretch->observed.state;
    int64_t before = stretch->ends_blocked ? stretch->queued : 0,
            woken = stretch->wait_start + before + stretch->blocked;
    add_wait(ledger, &stretch->observed, RK_STATE_WAIT_CPU, stretch->wait_start, before);
    add_wait(ledger, &stretch->observed, state, stretch->wait_start + before, stretch->blocked);
    add_wait(ledger, &stretch->observed, RK_STATE_WAIT_CPU, woken, stretch->queued - before);
}

static void place_waits(RkLedger *ledger, int64_t start, int64_t end)
{
    RkClockSpan *waits = (RkClockSpan *)ledger->waits->data;
    g_array_set_size(ledger->waits, ledger->setup.merge(ledger->setup.owner, waits, ledger->waits->len));
    for (size_t i = 0; i < ledger->waits->len; start = waits[i++].end)
        add_free_time(ledger, start, waits[i].start);
    add_free_time(ledger, start, end);
}

static void give_preemption(RkLedger *ledger, Claim *claim)
{
    claim->preempted += ledger->preempted;
    claim->stolen += ledger->stolen;
    ledger->preempted = ledger->stolen = 0;
}

// Returns the index of the first claim after `time`.
static size_t pass_claims(RkLedger *ledger, size_t index, int64_t time)
{
    for (; index < ledger->claims->len && claim_at(ledger, index)->sample.time <= time; index++) {
        Claim *claim = claim_at(ledger, index);
        if (claim->sample.pool != RK_POOL_CODE)
            continue;
        give_preemption(ledger, claim);
        if (claim->is_new)
            ledger->known_runs[ledger->wait_stack % KNOWN_RUNS] =
                (KnownRun){ledger->wait_stack, claim->sample.observed};
    }
    return index;
}

// Time for which the thread was preempted goes to the stack on which it is next seen in that run. Most short runs have
// no sample, and the next may be in code that is never preempted, so a run that followed the same wait stands in.
static void give_preemptions(RkLedger *ledger, const GArray *stretches, int64_t time)
{
    size_t next = 0;
    for (size_t i = 0; i < stretches->len; i++) {
        const RkStretch *stretch = &g_array_index(stretches, RkStretch, i);
        next = pass_claims(ledger, next, stretch->start);
        const KnownRun *like = &ledger->known_runs[ledger->wait_stack % KNOWN_RUNS];
        if (stretch->is_wait && ledger->preempted + ledger->stolen >= NOTABLE_PREEMPTION &&
            like->wait_stack == ledger->wait_stack && like->observed.seen) {
            Claim claim = {{RK_POOL_CODE, stretch->start, 0, like->observed, RK_RAN_EITHER}, .is_new = false};
            claim.sample.observed.seen = 0;
            give_preemption(ledger, &claim);
            g_array_insert_val(ledger->claims, next++, claim);
        }
        ledger->wait_stack = stretch->is_wait ? stretch->observed.stack : ledger->wait_stack;
        ledger->preempted += stretch->preempted;
        ledger->stolen += stretch->stolen;
    }
    pass_claims(ledger, next, time);
}

static int64_t claimed(const RkLedger *ledger, RkPool pool, int64_t time)
{
    int64_t weight = 0;
    for (size_t i = 0, count = count_claims(ledger, time); i < count; i++)
        weight += claim_at(ledger, i)->sample.pool == pool ? claim_at(ledger, i)->sample.weight : 0;
    return weight;
}

static void remember_samples(RkLedger *ledger, int64_t time, bool ends)
{
    int64_t brief = SHORT_PERIODS * MAX(ledger->setup.period, LONGEST_TICK);
    bool ran_briefly = ledger->cpu - ledger->start.cpu < brief, lived_briefly = time - ledger->start.time < brief;
    for (size_t i = 0, count = count_claims(ledger, time); i < count; i++) {
        Claim *claim = claim_at(ledger, i);
        RkPool pool = claim->sample.pool;
        if (!claim->is_new || pool >= RK_POOL_OVERHEAD)
            continue;
        claim->is_new = false;
        ledger->pools[pool].last = claim->sample;
        if (ends && ledger->siblings && (pool == RK_POOL_BLOCKS ? lived_briefly : ran_briefly))
            rk_siblings_remember(ledger->siblings, &claim->sample);
    }
}

// The sample that is to take a pool's last time: its own latest, or else a sibling's. Its time is 0 if there is none.
static RkThreadSample last_resort(RkLedger *ledger, RkPool pool, int64_t amount)
{
    RkThreadSample sample = ledger->pools[pool].last;
    const RkUsage *used = rk_timeline_taken(ledger->timeline);
    if (pool == RK_POOL_BLOCKS && !sample.time && ledger->block.seen)
        sample = (RkThreadSample){pool, ledger->block.seen, .observed = ledger->block};
    // If getrusage counts no voluntary switch, or an involuntary one, the time off the CPU need not be a block.
    bool may_borrow = pool != RK_POOL_BLOCKS ||
                      (used->blocks != ledger->start.blocks && used->preemptions == ledger->start.preemptions);
    const RkThreadSample *sibling = !sample.time && may_borrow ? rk_siblings_recall(ledger->siblings, pool) : NULL;
    if (sibling) {
        sample = *sibling;
        sample.observed.cpu = -1;
        sample.observed.seen = 0;
        ledger->borrowed += amount;
    }
    return sample;
}

static void spill(RkLedger *ledger, RkPool from, RkPool to)
{
    ledger->pools[to].owed += ledger->pools[from].owed;
    ledger->pools[to].queued += ledger->pools[from].queued;
    ledger->pools[from].owed = ledger->pools[from].queued = 0;
}

// Off-CPU time that no poll of /proc/TID/syscall saw is charged, as RK_STATE_UNPLACED, to the stack of the thread's
// last CPU sample.
static RkThreadSample unexplained(const RkLedger *ledger, RkPool pool)
{
    RkThreadSample sample = ledger->pools[RK_POOL_CODE].last;
    if (pool == RK_POOL_CODE || !sample.time)
        return stand_in(ledger, pool, RK_STACK_UNSEEN, 0, 0);
    sample.pool = pool;
    sample.observed.state = RK_STATE_UNPLACED;
    return sample;
}

// The most of a pool that samples of so much weight can stand for. No poll sees a queued thread's stack.
static int64_t reach(const RkLedger *ledger, RkPool pool, int64_t weight)
{
    return pool == RK_POOL_BLOCKS && weight  ? weight * MAX_STRETCH + ledger->pools[pool].queued
           : pool == RK_POOL_CODE || !weight ? weight * MAX_STRETCH
                                             : INT64_MAX;
}

// Adds a claim for the time that the pool's own samples cannot stand for.
static void cover(RkLedger *ledger, RkPool pool, int64_t time, bool all)
{
    int64_t weight = claimed(ledger, pool, time), owed = ledger->pools[pool].owed;
    int64_t silence =
        SILENT_PERIODS * (pool == RK_POOL_CODE ? MAX(ledger->setup.period, LONGEST_TICK) : ledger->setup.period);
    bool has_off_time = pool == RK_POOL_CODE && !weight && ledger->preempted + ledger->stolen > 0;
    bool is_silent = (pool == RK_POOL_CODE || pool == RK_POOL_BLOCKS) && owed - reach(ledger, pool, weight) > silence &&
                     !ledger->has_finished;
    // CPU time beyond the samples' weight goes to the thread's last sample (`last_resort`), rather than to all of them.
    int64_t covered = pool == RK_POOL_CODE || pool >= RK_POOL_OVERHEAD ? weight : reach(ledger, pool, weight);
    if (!is_silent && !(all && (owed > covered || has_off_time)))
        return;
    RkThreadSample sample = {0};
    if (pool >= RK_POOL_OVERHEAD)
        sample = stand_in(ledger, pool, RK_STACK_OVERHEAD, time, 0);
    else if (!is_silent && (pool == RK_POOL_CODE || !weight))
        sample = last_resort(ledger, pool, owed - weight);
    if (!sample.time && (pool == RK_POOL_CALL_CPU || pool == RK_POOL_BRIEF_WAITS)) {
        spill(ledger, pool, pool == RK_POOL_CALL_CPU ? RK_POOL_CODE : RK_POOL_BLOCKS);
        return;
    }
    if (!sample.time)
        sample = unexplained(ledger, pool);
    sample.time = time;
    sample.weight = MAX(owed - weight, 0);
    g_array_insert_vals(ledger->claims, count_claims(ledger, time), &(Claim){sample, .is_new = false}, 1);
}

// Weights are estimates. They stand while they are within a period of what is owed, since the next samples or the next
// time may make up the difference; scaling the few samples of a thread that seldom runs would favour the commonest.
static void share_pool(RkLedger *ledger, RkPool pool, size_t count, bool all)
{
    int64_t *owed = &ledger->pools[pool].owed, slack = all ? 0 : ledger->setup.period;
    RkShare share = {0};
    int64_t firm = 0;
    for (size_t i = 0; i < count; i++) {
        const Claim *claim = claim_at(ledger, i);
        share.weight += claim->sample.pool == pool ? claim->sample.weight : 0;
        firm += claim->sample.pool == pool && claim->is_firm ? claim->sample.weight : 0;
    }
    share.total = CLAMP(share.weight, *owed - slack, *owed + slack);
    if (pool == RK_POOL_BLOCKS && !all)
        share.total = MIN(share.total, reach(ledger, pool, share.weight));
    bool spares_firm = share.total > share.weight && share.weight > firm;
    if (spares_firm)
        share = (RkShare){share.total - firm, share.weight - firm};
    for (size_t i = 0; i < count; i++) {
        Claim *claim = claim_at(ledger, i);
        if (claim->sample.pool != pool)
            continue;
        int64_t weight =
            spares_firm && claim->is_firm ? claim->sample.weight : rk_share_take(&share, claim->sample.weight);
        claim->share = MIN(weight, *owed);
        claim->sample.weight = weight - claim->share;
        *owed -= claim->share;
    }
}

static bool is_on_cpu(RkPool pool)
{
    return pool == RK_POOL_CODE || pool == RK_POOL_CALL_CPU || pool == RK_POOL_OVERHEAD;
}

// The counters give a second state for a part of each pool: system time on the CPU, and queued time off it. That part
// goes first to the claims that are known to have been in the state.
enum { SURELY, PERHAPS, SURELY_NOT, LIKELIHOODS };
typedef RkShare Split[LIKELIHOODS];

static RkShare *second_state(Split splits[RK_POOLS], const RkThreadSample *sample)
{
    if (is_on_cpu(sample->pool))
        return &splits[RK_POOL_CODE][sample->ran_in == RK_RAN_KERNEL   ? SURELY
                                     : sample->ran_in == RK_RAN_EITHER ? PERHAPS
                                                                       : SURELY_NOT];
    return &splits[sample->pool][sample->observed.state == RK_STATE_WAIT_CPU ? SURELY : PERHAPS];
}

// `held` is the time of the pool that is still to be charged, and may turn out to be in the second state.
static int64_t fill_split(Split split, int64_t amount, int64_t held)
{
    int64_t given = 0;
    for (size_t i = 0; i < LIKELIHOODS; i++) {
        split[i].total = CLAMP(amount - given - (i == SURELY_NOT ? held : 0), 0, split[i].weight);
        given += split[i].total;
    }
    return given;
}

static void pay_claims(RkLedger *ledger, size_t count, bool all)
{
    Split splits[RK_POOLS] = {0};
    for (size_t i = 0; i < count; i++)
        second_state(splits, &claim_at(ledger, i)->sample)->weight += claim_at(ledger, i)->share;
    int64_t system = rk_timeline_taken(ledger->timeline)->system - ledger->charged_system;
    ledger->charged_system += fill_split(splits[RK_POOL_CODE], system, all ? 0 : ledger->setup.period);
    for (RkPool pool = RK_POOL_BRIEF_WAITS; pool <= RK_POOL_BLOCKS; pool++)
        ledger->pools[pool].queued -= fill_split(splits[pool], ledger->pools[pool].queued, 0);

    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        Claim claim = *claim_at(ledger, i);
        const RkObservation *observed = &claim.sample.observed;
        int64_t second = rk_share_take(second_state(splits, &claim.sample), claim.share);
        bool ran = is_on_cpu(claim.sample.pool);
        RkThreadState first = ran                                    ? RK_STATE_USER
                              : observed->state == RK_STATE_WAIT_CPU ? RK_STATE_UNPLACED
                                                                     : observed->state;
        charge_share(ledger, observed, first, claim.share - second);
        charge_share(ledger, observed, RK_STATE_SYSTEM, ran ? second : 0);
        charge_share(ledger, observed, RK_STATE_WAIT_CPU, claim.preempted + (ran ? 0 : second));
        charge_share(ledger, observed, RK_STATE_UNPLACED, claim.stolen);
        if (claim.sample.weight > 0)
            *claim_at(ledger, kept++) = (Claim){claim.sample, .is_new = false};
    }
    g_array_remove_range(ledger->claims, kept, count - kept);
    g_array_remove_range(ledger->free, 0, ledger->first_free);
    ledger->first_free = 0;
}

// With `all`, nothing from before `horizon` is left over.
static void settle(RkLedger *ledger, int64_t horizon, bool all, bool ends)
{
    g_autoptr(GArray) stretches = g_array_new(false, false, sizeof(RkStretch));
    int64_t start = rk_timeline_taken(ledger->timeline)->time;
    rk_timeline_take(ledger->timeline, horizon, all, stretches);
    int64_t time = all ? horizon : rk_timeline_taken(ledger->timeline)->time;
    for (size_t i = 0; i < stretches->len; i++)
        take_stretch(ledger, &g_array_index(stretches, RkStretch, i));
    place_waits(ledger, start, rk_timeline_taken(ledger->timeline)->time);
    give_preemptions(ledger, stretches, time);
    remember_samples(ledger, time, ends);
    for (RkPool pool = 0; pool < RK_POOLS; pool++)
        cover(ledger, pool, time, all);
    size_t count = count_claims(ledger, time);
    for (size_t i = count; all && i-- > 0;)
        if (claim_at(ledger, i)->sample.pool == RK_POOL_CODE)
            give_preemption(ledger, claim_at(ledger, i));
    if (all)
        ledger->pools[RK_POOL_OVERHEAD].last.weight = ledger->pools[RK_POOL_STALLS].last.weight = 0;
    for (RkPool pool = 0; pool < RK_POOLS; pool++)
        share_pool(ledger, pool, count, all);
    pay_claims(ledger, count, all);
    charge_waits(ledger, INT64_MAX);
    g_array_set_size(ledger->waits, ledger->first_wait = 0);
}

void rk_ledger_settle(RkLedger *ledger, int64_t horizon)
{
    settle(ledger, MIN(horizon, ledger->blind.start.time ?: horizon), false, false);
}

void rk_ledger_start(RkLedger *ledger, const RkUsage *usage, uint32_t stack)
{
    RkThreadSample *last = &ledger->pools[RK_POOL_CODE].last;
    RkThreadSample startup = {RK_POOL_CODE, usage->time, 1, {.stack = stack, .cpu = -1}, RK_RAN_EITHER};
    RkSiblings *siblings = g_steal_pointer(&ledger->siblings);
    rk_ledger_add_checkpoint(ledger, usage);
    add_claim(ledger, &startup);
    settle(ledger, usage->time, true, false);
    ledger->siblings = siblings;
    last->time = 0;
}

void rk_ledger_finish(RkLedger *ledger, const RkUsage *usage, uint32_t stack)
{
    end_blind_call(ledger);
    if (ledger->is_waking && ledger->poll.usage.time < usage->time) {
        claim_for_block(ledger, usage->time, (usage->time - ledger->poll.usage.time) / 2);
        ledger->is_waking = false;
    }
    rk_ledger_add_checkpoint(ledger, usage);
    settle(ledger, usage->time, true, true);
    ledger->has_finished = true;
    if (stack)
        ledger->pools[RK_POOL_CODE].last = (RkThreadSample){
            RK_POOL_CODE, usage->time, 0, {.stack = stack, .cpu = -1, .seen = usage->time}, RK_RAN_KERNEL};
}

void rk_ledger_final_counters(RkLedger *ledger, int64_t cpu, int64_t wait)
{
    ledger->cpu = MAX(ledger->cpu, cpu);
    ledger->wait = MAX(ledger->wait, wait);
}

int64_t rk_ledger_earliest_end(const RkLedger *ledger)
{
    return MAX(rk_timeline_extrapolate(ledger->timeline, ledger->cpu, ledger->wait),
               ledger->blind.start.time ? ledger->poll.usage.time : 0);
}

RkUsage rk_ledger_close(RkLedger *ledger, int64_t time)
{
    const RkUsage *taken = rk_timeline_taken(ledger->timeline);
    end_blind_call(ledger);
    time = MAX(time, taken->time);
    for (size_t i = count_claims(ledger, time); i < ledger->claims->len; i++)
        claim_at(ledger, i)->sample.time = time;
    if (ledger->is_waking)
        claim_for_block(ledger, time, time - ledger->poll.usage.time);
    RkUsage end = {time, ledger->cpu, .system = -1, ledger->wait, .blocks = -1};
    // The kernel does not say how its own work to end the thread was split.
    if (ledger->has_finished && ledger->pools[RK_POOL_CODE].last.ran_in == RK_RAN_KERNEL)
        end.system = taken->system + ledger->cpu - taken->cpu;
    rk_timeline_end(ledger->timeline, &end);
    settle(ledger, time, true, false);
    return *taken;
}
