#include "collect/ledger/timeline.h"

#include "base/idioms.h"
#include "collect/ledger/share.h"
#include "collect/shared/syscall.h"

// For so long after a poll has found a block in no wrapped call, there may be others that none found.
#define BLOCK_MEMORY RK_SECOND

// It describes the stretch that it ends.
typedef struct {
    RkUsage usage;
    bool is_blocked; // at that moment
    bool is_wait;
    bool is_unmoved; // blocked throughout
    bool is_timed;   // the agent has reported its wait
    bool lags;
    bool is_last; // of a thread that dies in its wait, which then comes after the kernel's work to end it
    RkObservation observed;
    int64_t queued; // its part of the queue's counter so far

    // Worked out afresh by `divide`.
    int64_t cpu, brief, stalled, rest;
    int64_t blocks, preemptions;
} Checkpoint;

typedef struct {
    int64_t time, wait;
} Reading;

struct RkTimeline {
    GArray *checkpoints; // by time
    GArray *readings;    // by time
    RkUsage taken;
    RkUsage counted; // the last taken checkpoint that had counts of switches
    Checkpoint last_taken;
    Reading shared; // what has been given to stretches, and the time of the last reading that was
    int64_t last_other_block;
};

RkTimeline *rk_timeline_new(const RkUsage *start)
{
    RkTimeline *timeline = RK_NEW((RkTimeline){.checkpoints = g_array_new(false, false, sizeof(Checkpoint)),
                                               .readings = g_array_new(false, false, sizeof(Reading)),
                                               .taken = *start,
                                               .counted = *start,
                                               .shared = {start->time, start->wait},
                                               .last_other_block = INT64_MIN});
    timeline->taken.spent = (RkSpent){0}; // each program's agent counts from 0
    return timeline;
}

void rk_timeline_free(RkTimeline *timeline)
{
    g_array_unref(timeline->checkpoints);
    g_array_unref(timeline->readings);
    g_free(timeline);
}

const RkUsage *rk_timeline_taken(const RkTimeline *timeline)
{
    return &timeline->taken;
}

static Checkpoint *checkpoint_at(const RkTimeline *timeline, size_t index)
{
    return &g_array_index(timeline->checkpoints, Checkpoint, index);
}

static const Checkpoint *checkpoint_before(const RkTimeline *timeline, size_t index)
{
    return index ? checkpoint_at(timeline, index - 1) : &timeline->last_taken;
}

static int64_t stretch_start(const RkTimeline *timeline, size_t index)
{
    return index ? checkpoint_at(timeline, index - 1)->usage.time : timeline->taken.time;
}

// Searches from the end, since nearly every new entry is the latest.
static size_t count_until(const RkTimeline *timeline, int64_t time)
{
    size_t count = timeline->checkpoints->len;
    while (count > 0 && checkpoint_at(timeline, count - 1)->usage.time > time)
        count--;
    return count;
}

const RkUsage *rk_timeline_usage_by(const RkTimeline *timeline, int64_t time)
{
    size_t count = count_until(timeline, time);
    return count ? &checkpoint_at(timeline, count - 1)->usage : &timeline->taken;
}

// Returns how many checkpoints there are up to its time.
static size_t insert(RkTimeline *timeline, const Checkpoint *checkpoint)
{
    size_t index = count_until(timeline, checkpoint->usage.time);
    if (checkpoint->usage.time <= stretch_start(timeline, index))
        return index;
    g_array_insert_vals(timeline->checkpoints, index, checkpoint, 1);
    return index + 1;
}

void rk_timeline_add_queue_reading(RkTimeline *timeline, int64_t time, int64_t wait)
{
    GArray *readings = timeline->readings;
    size_t index = readings->len;
    while (index > 0 && g_array_index(readings, Reading, index - 1).time > time)
        index--;
    if (index >= 2 && g_array_index(readings, Reading, index - 2).wait == wait &&
        timeline->checkpoints->len == 0) // nothing has happened
        g_array_index(readings, Reading, index - 1).time = time;
    else
        g_array_insert_vals(readings, index, &(Reading){time, wait}, 1);
}

void rk_timeline_add_checkpoint(RkTimeline *timeline, const RkUsage *usage)
{
    insert(timeline, &(Checkpoint){.usage = *usage});
    if (usage->wait >= 0)
        rk_timeline_add_queue_reading(timeline, usage->time, usage->wait);
}

void rk_timeline_add_lagging_checkpoint(RkTimeline *timeline, const RkUsage *usage)
{
    if (count_until(timeline, usage->time) == timeline->checkpoints->len)
        insert(timeline, &(Checkpoint){.usage = *usage, .lags = true});
}

void rk_timeline_add_wait(RkTimeline *timeline, const RkUsage *start, const RkUsage *end, const RkObservation *observed,
                          RkWaitEnd how)
{
    bool is_polled = how == RK_WAIT_POLLED;
    size_t first = insert(timeline, &(Checkpoint){.usage = *start});
    size_t count = insert(timeline, &(Checkpoint){.usage = *end, .is_blocked = is_polled});
    for (size_t i = first; i < count; i++) {
        Checkpoint *checkpoint = checkpoint_at(timeline, i);
        const Checkpoint *before = checkpoint_before(timeline, i);
        bool follows_poll = before->is_wait && before->is_blocked && before->usage.time > start->time;
        if (checkpoint->is_timed || (checkpoint->is_wait && is_polled))
            continue;
        if (!checkpoint->is_wait) {
            checkpoint->is_unmoved =
                how == RK_WAIT_WOKEN || (is_polled && follows_poll && before->usage.cpu == end->cpu);
            checkpoint->observed = follows_poll && !is_polled ? before->observed : *observed;
        }
        // Without ptrace access a poll tells no more than that the thread sleeps.
        if (checkpoint->observed.state == RK_STATE_SLEEP && checkpoint->observed.syscall < 0)
            checkpoint->observed = *observed;
        checkpoint->observed.stack = observed->stack;
        checkpoint->is_wait = true;
        checkpoint->is_timed = !is_polled;
    }
}

void rk_timeline_add_block(RkTimeline *timeline, const RkUsage *usage, const RkObservation *observed)
{
    insert(timeline,
           &(Checkpoint){*usage, .is_blocked = true, .is_wait = observed != NULL, .is_unmoved = observed != NULL,
                         .observed = observed ? *observed : (RkObservation){0}});
    timeline->last_other_block = usage->time;
}

void rk_timeline_end(RkTimeline *timeline, const RkUsage *usage)
{
    size_t count = count_until(timeline, usage->time - 1);
    const Checkpoint *known = checkpoint_before(timeline, timeline->checkpoints->len);
    const Checkpoint *model = count < timeline->checkpoints->len ? checkpoint_at(timeline, count) : known;
    Checkpoint last = {*usage, .is_wait = model->is_wait && (model != known || model->is_blocked),
                       .observed = model->observed};
    last.is_blocked = last.is_last = last.is_wait;
    last.usage.spent = known->usage.spent;
    g_array_set_size(timeline->checkpoints, count);
    insert(timeline, &last);
    rk_timeline_add_queue_reading(timeline, usage->time, usage->wait);
}

int64_t rk_timeline_extrapolate(const RkTimeline *timeline, int64_t cpu, int64_t wait)
{
    const RkUsage *last = rk_timeline_usage_by(timeline, INT64_MAX);
    int64_t waited = timeline->shared.wait;
    for (size_t i = 0; i < timeline->readings->len; i++)
        if (g_array_index(timeline->readings, Reading, i).time <= last->time)
            waited = MAX(waited, g_array_index(timeline->readings, Reading, i).wait);
    return last->time + MAX(cpu - last->cpu, 0) + MAX(wait - waited, 0);
}

// Counters lag, and clocks are not read at one instant. What does not fit a stretch is left for the next.
static int64_t take_rise(int64_t *taken, int64_t counter, int64_t *room)
{
    int64_t rise = CLAMP(counter - *taken, 0, *room);
    *taken += rise;
    *room -= rise;
    return rise;
}

static void divide_time(const RkTimeline *timeline, size_t count)
{
    RkUsage taken = timeline->taken;
    for (size_t i = 0; i < count; i++) {
        Checkpoint *stretch = checkpoint_at(timeline, i);
        const RkSpent *spent = &stretch->usage.spent;
        stretch->rest = stretch->usage.time - stretch_start(timeline, i);
        stretch->cpu = stretch->is_unmoved ? 0 : take_rise(&taken.cpu, stretch->usage.cpu, &stretch->rest);
        stretch->stalled = stretch->is_wait ? 0 : take_rise(&taken.spent.stalls, spent->stalls, &stretch->rest);
        stretch->brief = stretch->is_wait ? 0 : take_rise(&taken.spent.brief_waits, spent->brief_waits, &stretch->rest);
    }
}

// A stretch gets the switches between the nearest checkpoints that count them. A wait among them explains one block.
static void divide_switches(const RkTimeline *timeline, size_t count)
{
    const RkUsage *from = &timeline->counted;
    for (size_t first = 0, last; first < count; first = last + 1) {
        bool has_wait = checkpoint_at(timeline, first)->is_wait;
        for (last = first; last + 1 < count && checkpoint_at(timeline, last)->usage.blocks < 0;)
            has_wait |= checkpoint_at(timeline, ++last)->is_wait;
        const RkUsage *to = &checkpoint_at(timeline, last)->usage;
        for (size_t i = first; i <= last; i++) {
            Checkpoint *stretch = checkpoint_at(timeline, i);
            stretch->blocks = to->blocks < 0 ? 1 : MAX(to->blocks - from->blocks - (has_wait && !stretch->is_wait), 0);
            stretch->blocks = MAX(stretch->blocks, stretch->is_blocked) + checkpoint_before(timeline, i)->is_blocked;
            stretch->preemptions = to->blocks < 0 ? 1 : MAX(to->preemptions - from->preemptions, 0);
        }
        from = to;
    }
}

// Time that can have been spent only in the queue, unless a hypervisor took it.
static int64_t surely_queued(const RkTimeline *timeline, const Checkpoint *stretch)
{
    if (stretch->is_unmoved)
        return 0;
    if (stretch->is_wait)
        return !stretch->blocks || stretch->observed.state == RK_STATE_WAIT_CPU ? stretch->rest : 0;
    if (!stretch->blocks)
        return stretch->rest + stretch->brief;
    return stretch->preemptions && stretch->usage.time - BLOCK_MEMORY > timeline->last_other_block ? stretch->rest : 0;
}

static int64_t possibly_queued(const Checkpoint *stretch)
{
    return stretch->is_unmoved ? 0 : stretch->rest + stretch->brief;
}

// A long sleep is followed by no more queueing than a short one, so no stretch claims more than there is.
static int64_t fill_possible(const RkTimeline *timeline, size_t first, size_t end, int64_t amount)
{
    RkShare share = {0};
    for (size_t i = first; i < end; i++)
        share.weight +=
            CLAMP(possibly_queued(checkpoint_at(timeline, i)) - checkpoint_at(timeline, i)->queued, 0, amount);
    int64_t given = share.total = MIN(amount, share.weight);
    for (size_t i = first; i < end; i++) {
        Checkpoint *stretch = checkpoint_at(timeline, i);
        stretch->queued += rk_share_take(&share, CLAMP(possibly_queued(stretch) - stretch->queued, 0, amount));
    }
    return given;
}

// The earliest stretch first, since a later one may yet be filled from the next reading.
static int64_t fill_sure(const RkTimeline *timeline, size_t first, size_t end, int64_t amount)
{
    int64_t left = amount;
    for (size_t i = first; i < end; i++) {
        Checkpoint *stretch = checkpoint_at(timeline, i);
        take_rise(&stretch->queued, surely_queued(timeline, stretch), &left);
    }
    return amount - left;
}

// The counter rises when the thread gets a CPU, which is within the stretch in which it was queued.
static void share_readings(RkTimeline *timeline, size_t count, size_t readings)
{
    g_autofree int64_t *rises = g_new(int64_t, readings);
    int64_t wait = timeline->shared.wait;
    for (size_t i = 0; i < readings; i++)
        rises[i] = take_rise(&wait, g_array_index(timeline->readings, Reading, i).wait, &(int64_t){INT64_MAX});
    static __typeof__(fill_sure) *const rounds[] = {fill_sure, fill_possible};
    for (size_t round = 0; round < G_N_ELEMENTS(rounds); round++) {
        int64_t since = timeline->shared.time;
        for (size_t i = 0, first = 0, end = 0; i < readings; i++) {
            int64_t time = g_array_index(timeline->readings, Reading, i).time;
            while (first < count && checkpoint_at(timeline, first)->usage.time <= since)
                first++;
            while (end < count && stretch_start(timeline, end) < time)
                end++;
            int64_t given = rounds[round](timeline, first, end, rises[i]);
            timeline->shared.wait += given;
            rises[i] -= given;
            since = time;
        }
    }
    if (readings) {
        timeline->shared.wait += fill_possible(timeline, 0, count, wait - timeline->shared.wait);
        timeline->shared.time = g_array_index(timeline->readings, Reading, readings - 1).time;
        g_array_remove_range(timeline->readings, 0, readings);
    }
}

// For a thread that ends, or starts, with no reading of the counter at that moment.
static void assume_queued(RkTimeline *timeline, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (checkpoint_at(timeline, i)->usage.time > timeline->shared.time)
            timeline->shared.wait += fill_sure(timeline, i, i + 1, INT64_MAX);
}

static void describe_off_time(const RkTimeline *timeline, const Checkpoint *from, RkStretch *stretch)
{
    int64_t sure = MIN(MIN(surely_queued(timeline, from), from->rest), from->queued);
    RkShare share = {from->queued - sure, from->brief + from->rest - sure};
    stretch->brief_queued = rk_share_take(&share, from->brief);
    stretch->brief_waits = from->brief - stretch->brief_queued;
    // The thread is queued once after each switch, of either kind.
    RkShare switches = {share.total, from->blocks + from->preemptions};
    stretch->other_queued = rk_share_take(&switches, from->blocks);
    stretch->preempted = sure + switches.total;
    *(from->blocks || from->lags ? &stretch->other_blocked : &stretch->stolen) = from->rest - sure - share.total;
}

static RkStretch take_stretch(RkTimeline *timeline, Checkpoint *from)
{
    RkUsage *taken = &timeline->taken;
    RkStretch stretch = {taken->time, from->usage.time, from->cpu, .is_wait = from->is_wait, .stalled = from->stalled};
    // A checkpoint that came late may have shortened the stretch.
    int64_t excess = MAX(from->queued - possibly_queued(from), 0);
    from->queued -= excess;
    timeline->shared.wait -= excess;
    stretch.overhead_cpu = take_rise(&taken->spent.overhead_cpu, from->usage.spent.overhead_cpu, &stretch.code_cpu);
    stretch.call_cpu = take_rise(&taken->spent.call_cpu, from->usage.spent.call_cpu, &stretch.code_cpu);
    if (from->is_wait) {
        stretch.observed = from->observed;
        stretch.wait_start = stretch.start + (timeline->last_taken.is_blocked && !from->is_last ? 0 : from->cpu);
        stretch.ends_blocked = from->is_blocked;
        stretch.queued = from->queued;
        stretch.blocked = from->rest - from->queued;
    } else {
        describe_off_time(timeline, from, &stretch);
    }
    taken->time = from->usage.time;
    taken->cpu += from->cpu;
    taken->wait += from->queued;
    taken->system = MAX(taken->system, from->usage.system);
    taken->spent.brief_waits += from->brief;
    taken->spent.stalls += from->stalled;
    if (from->usage.blocks >= 0) {
        timeline->counted = from->usage;
        taken->blocks = from->usage.blocks;
        taken->preemptions = from->usage.preemptions;
    }
    timeline->last_taken = *from;
    return stretch;
}

void rk_timeline_take(RkTimeline *timeline, int64_t horizon, bool all, GArray *stretches)
{
    size_t count = count_until(timeline, horizon), readings = 0;
    // A reading can be shared out once all the stretches that it covers are known.
    int64_t known = all ? horizon : stretch_start(timeline, count);
    while (readings < timeline->readings->len && g_array_index(timeline->readings, Reading, readings).time <= known)
        readings++;
    divide_time(timeline, count);
    divide_switches(timeline, count);
    share_readings(timeline, count, readings);
    if (all)
        assume_queued(timeline, count);
    else
        count = count_until(timeline, timeline->shared.time);
    for (size_t i = 0; i < count; i++) {
        RkStretch stretch = take_stretch(timeline, checkpoint_at(timeline, i));
        g_array_append_val(stretches, stretch);
    }
    g_array_remove_range(timeline->checkpoints, 0, count);
}
