#include "collect/watch/ledger.h"

#include "collect/syscall.h"

enum {
    SHORT_PERIODS = 3, // a thread that ends within so many may be missed
    MAX_STRETCH = 4,   // a look stands for at most so many times its share of the clock
    RECENT_ENTRIES = 8,
    DEBT_PERIODS = 10,  // so much blocking cannot have escaped every look
    MISSED_PERIODS = 2, // so much blocking seldom does
};

// No timer fires between the kernel's ticks, which may be this far apart.
#define LONGEST_TICK (10 * RK_MILLISECOND)

// A sample, or a stretch in which the thread was seen blocked.
typedef struct {
    RkPlace place;
    bool blocked;
    RkRanIn ran_in;
    int64_t time;
    int64_t weight;  // its claim on the total that is shared out
    int64_t certain; // blocked between two looks that found the thread unmoved
    int64_t wait;
    int64_t stolen;
} Entry;

// "Off" time is what is neither on a CPU nor queued for one: blocked, or stolen by a hypervisor.
struct RkLedger {
    RkLedgerSetup setup;
    RkUsage start;
    RkKin *kin;
    GArray *entries; // since the last settlement

    RkUsage usage;       // the last from the thread itself
    bool usage_is_fresh; // no look has followed it
    RkLook look;         // the last; its `blocked` is only a flag
    int64_t earlier_wait;

    // Counters are the kernel's own; `off` counts from the start.
    int64_t cpu, wait, off;
    int64_t charged_cpu, charged_system, charged_off;
    int64_t homeless_wait;
    RkActivity homeless_activity;

    // The thread's life is a line on which each charge follows the last. What lies before `cut` has been dealt with.
    int64_t position, cut;

    // While the thread does not block, off time above this level is stolen.
    int64_t quiet_level;

    // Off time above this level is neither known to be stolen, nor has a look found the thread blocked since.
    int64_t explained_level;

    Entry last_sample, last_block; // their times are 0 until there is one
    int sample_index, block_index; // in `entries`, or -1
    int64_t block_tail;            // the last block's claim on the time after its last look
    bool waking;                   // from the last block, and it has not had a CPU since
    bool finished;
    int64_t borrowed;
};

RkLedger *rk_ledger_new(const RkLedgerSetup *setup, const RkUsage *start)
{
    RkLedger *ledger = g_new(RkLedger, 1);
    *ledger = (RkLedger){.setup = *setup,
                         .start = *start,
                         .entries = g_array_sized_new(FALSE, FALSE, sizeof(Entry), 1),
                         .usage = *start,
                         .position = start->time,
                         .cut = start->time,
                         .look = {.time = start->time, .wait = start->wait},
                         .earlier_wait = start->wait,
                         .cpu = start->cpu,
                         .wait = start->wait,
                         .charged_cpu = start->cpu,
                         .charged_system = start->system,
                         .sample_index = -1,
                         .block_index = -1};
    return ledger;
}

void rk_ledger_free(RkLedger *ledger)
{
    g_array_unref(ledger->entries);
    g_free(ledger);
}

void rk_ledger_set_kin(RkLedger *ledger, RkKin *kin)
{
    ledger->kin = kin;
}

int64_t rk_ledger_borrowed(const RkLedger *ledger)
{
    return ledger->borrowed;
}

static int64_t off_time(const RkLedger *ledger, int64_t time, int64_t cpu, int64_t wait)
{
    return (time - ledger->start.time) - (cpu - ledger->start.cpu) - (wait - ledger->start.wait);
}

static void charge(RkLedger *ledger, const Entry *entry, RkThreadState state, int64_t nanoseconds)
{
    RkPlace place = {.stack = entry->place.stack,
                     .state = state,
                     .syscall = -1,
                     .cpu = entry->place.cpu,
                     .seen = entry->place.seen,
                     .activity = entry->place.activity};
    if (state != RK_STATE_SYSTEM && entry->place.user_stack)
        place.stack = entry->place.user_stack;
    ledger->position += MAX(nanoseconds, 0);
    nanoseconds = MIN(nanoseconds, ledger->position - ledger->cut);
    if (nanoseconds > 0)
        ledger->setup.charge(ledger->setup.owner,
                             entry->blocked && state == entry->place.state ? &entry->place : &place, entry->time,
                             nanoseconds);
}

// The entry for the last sample or block, which is made again if it has been settled.
static Entry *open_entry(RkLedger *ledger, const Entry *last)
{
    int *index = last->blocked ? &ledger->block_index : &ledger->sample_index;
    if (*index < 0) {
        Entry entry = {.place = last->place, .blocked = last->blocked, .ran_in = last->ran_in, .time = last->time};
        *index = (int)ledger->entries->len;
        g_array_append_val(ledger->entries, entry);
    }
    return &g_array_index(ledger->entries, Entry, *index);
}

static Entry *find_recent(RkLedger *ledger, const RkActivity *activity)
{
    for (size_t back = 1; back <= MIN(ledger->entries->len, RECENT_ENTRIES); back++) {
        Entry *entry = &g_array_index(ledger->entries, Entry, ledger->entries->len - back);
        if (rk_same_activity(&entry->place.activity, activity))
            return entry;
    }
    return NULL;
}

// A thread that waits by yielding uses so little CPU time on a busy machine that it may never be sampled there. The
// time for which it was queued must not go to what it does `next`, so it gets a place with the state that looks saw.
static void keep_wait_from(RkLedger *ledger, const RkActivity *next)
{
    if (!ledger->homeless_wait || rk_same_activity(&ledger->homeless_activity, next))
        return;
    Entry *entry = find_recent(ledger, &ledger->homeless_activity);
    if (!entry) {
        RkPlace unseen = {.stack = ledger->setup.unseen_stack(ledger->setup.owner),
                          .cpu = -1,
                          .seen = ledger->look.time,
                          .activity = ledger->homeless_activity};
        g_array_append_vals(ledger->entries, &(Entry){.place = unseen, .time = ledger->look.time}, 1);
        entry = find_recent(ledger, &ledger->homeless_activity);
    }
    entry->wait += ledger->homeless_wait;
    ledger->homeless_wait = 0;
}

static void add_sample(RkLedger *ledger, const RkPlace *place, RkRanIn ran_in, int64_t time, int64_t weight)
{
    keep_wait_from(ledger, &place->activity);
    ledger->last_sample = (Entry){.place = *place, .ran_in = ran_in, .time = time};
    ledger->sample_index = -1;
    Entry *entry = open_entry(ledger, &ledger->last_sample);
    entry->weight = weight;
    entry->wait = ledger->homeless_wait;
    ledger->homeless_wait = 0;
}

// Queued time goes to the stack on which the thread next runs.
static void raise_wait(RkLedger *ledger, int64_t wait)
{
    if (wait <= ledger->wait)
        return;
    // The counter grows when the thread gets a CPU, so the look before that is the one that saw it queued.
    const RkActivity *activity = &ledger->look.activity;
    bool suits_last_sample = ledger->usage_is_fresh && rk_same_activity(activity, &ledger->last_sample.place.activity);
    if (ledger->waking) {
        open_entry(ledger, &ledger->last_block)->wait += wait - ledger->wait;
    } else if (ledger->last_sample.time && (suits_last_sample || ledger->finished)) {
        open_entry(ledger, &ledger->last_sample)->wait += wait - ledger->wait;
    } else {
        keep_wait_from(ledger, activity);
        ledger->homeless_wait += wait - ledger->wait;
        ledger->homeless_activity = *activity;
    }
    ledger->wait = wait;
}

// Once the off time is known past the end of the last block, that block can claim its part.
static void raise_off(RkLedger *ledger, int64_t off, int64_t time)
{
    ledger->off = MAX(ledger->off, off);
    if (ledger->block_tail && time > ledger->last_block.time) {
        open_entry(ledger, &ledger->last_block)->weight += ledger->block_tail;
        ledger->block_tail = 0;
    }
}

static void note_usage(RkLedger *ledger, const RkUsage *usage)
{
    if (usage->blocks != ledger->usage.blocks) {
        int64_t wait_before = ledger->look.time < usage->time ? ledger->wait : ledger->earlier_wait;
        ledger->quiet_level = off_time(ledger, usage->time, usage->cpu, MAX(usage->wait, wait_before));
    }
    ledger->usage = *usage;
    ledger->usage_is_fresh = true;
    ledger->cpu = MAX(ledger->cpu, usage->cpu);
}

// Needs a wait that was read after the usage, which makes the off time a lower bound.
static void reconcile_usage(RkLedger *ledger)
{
    int64_t off = off_time(ledger, ledger->usage.time, ledger->usage.cpu, ledger->wait);
    int64_t stolen = off - ledger->quiet_level;
    raise_off(ledger, off, ledger->usage.time);
    if (stolen > ledger->setup.period / 4 && ledger->last_sample.time) {
        open_entry(ledger, &ledger->last_sample)->stolen += stolen;
        ledger->charged_off += stolen;
        ledger->explained_level += stolen;
        ledger->quiet_level = off;
    }
    ledger->usage_is_fresh = false;
}

void rk_ledger_sample(RkLedger *ledger, const RkUsage *usage, const RkPlace *place, RkRanIn ran_in, int64_t weight)
{
    note_usage(ledger, usage);
    add_sample(ledger, place, ran_in, usage->time, MAX(weight, 1));
}

void rk_ledger_note_usage(RkLedger *ledger, const RkUsage *usage)
{
    note_usage(ledger, usage);
}

void rk_ledger_add_sample(RkLedger *ledger, int64_t time, const RkPlace *place, RkRanIn ran_in, int64_t weight)
{
    add_sample(ledger, place, ran_in, time, weight);
}

static void begin_block(RkLedger *ledger, const RkLook *look, int64_t weight)
{
    bool ran_since_last_block = ledger->last_sample.time > ledger->last_block.time;
    keep_wait_from(ledger, ran_since_last_block ? &ledger->last_sample.place.activity : &look->blocked->activity);
    ledger->last_block = (Entry){.place = *look->blocked, .blocked = true, .time = look->time};
    ledger->block_index = -1;
    open_entry(ledger, &ledger->last_block)->weight = weight;
    if (ledger->homeless_wait)
        open_entry(ledger, ran_since_last_block ? &ledger->last_sample : &ledger->last_block)->wait +=
            ledger->homeless_wait;
    ledger->homeless_wait = 0;
}

void rk_ledger_look(RkLedger *ledger, const RkLook *look)
{
    int64_t interval = MAX(look->time - ledger->look.time, 2);
    bool has_run = look->slices != ledger->look.slices || look->cpu != ledger->look.cpu;
    bool unmoved = look->blocked && ledger->look.blocked && !has_run;
    if (ledger->look.blocked && !unmoved)
        ledger->block_tail += interval / 2;

    if (ledger->look.time == ledger->start.time)
        ledger->look.activity = look->activity;
    ledger->earlier_wait = ledger->wait;
    ledger->cpu = MAX(ledger->cpu, look->cpu);
    raise_wait(ledger, look->wait);
    if (ledger->usage_is_fresh)
        reconcile_usage(ledger);
    if (look->blocked) {
        raise_off(ledger, off_time(ledger, look->time, look->cpu, ledger->wait), look->time);
        ledger->explained_level = ledger->off;
    }

    if (unmoved) {
        // A runtime's state may change while the thread sleeps, as when its team's region ends.
        if (!rk_same_activity(&look->blocked->activity, &ledger->last_block.place.activity)) {
            open_entry(ledger, &ledger->last_block)->certain += interval / 2;
            interval -= interval / 2;
            ledger->block_index = -1;
        }
        Entry *entry = open_entry(ledger, &ledger->last_block);
        entry->certain += interval;
        entry->time = ledger->last_block.time = look->time;
        entry->place = ledger->last_block.place = *look->blocked; // a second walk may have done better
    } else if (look->blocked) {
        begin_block(ledger, look, interval / 2);
    }
    ledger->waking = look->blocked || (ledger->waking && !has_run);
    ledger->look = *look;
}

bool rk_ledger_misses_blocks_on(const RkLedger *ledger, int cpu)
{
    return ledger->last_sample.time && ledger->last_sample.place.cpu == cpu &&
           ledger->off - ledger->explained_level > MISSED_PERIODS * ledger->setup.period;
}

// Hands out `total` in proportion to weights, so that the parts add up to it exactly.
typedef struct {
    int64_t total;
    int64_t weight;
} Share;

static int64_t take_share(Share *share, int64_t weight)
{
    int64_t part = weight > 0 && share->weight > 0 ? (int64_t)((__int128)share->total * weight / share->weight) : 0;
    share->total -= part;
    share->weight -= weight;
    return part;
}

#define FOR_EACH_ENTRY(entry, ledger)                        \
    for (Entry * (entry) = (Entry *)(ledger)->entries->data; \
         (entry) < (Entry *)(ledger)->entries->data + (ledger)->entries->len; (entry)++)

// Turns the samples' weights into CPU time. System time goes first to those that were taken in the kernel.
static void share_cpu(RkLedger *ledger, Share system[RK_RAN_EITHER + 1])
{
    Share cpu = {MAX(ledger->usage.cpu - ledger->charged_cpu, 0), 0};
    FOR_EACH_ENTRY (entry, ledger)
        cpu.weight += entry->blocked ? 0 : entry->weight;
    FOR_EACH_ENTRY (entry, ledger) {
        if (entry->blocked)
            continue;
        entry->weight = take_share(&cpu, entry->weight);
        system[entry->ran_in].weight += entry->weight;
        ledger->charged_cpu += entry->weight;
    }
    static const RkRanIn order[] = {RK_RAN_KERNEL, RK_RAN_EITHER, RK_RAN_USER};
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        Share *share = &system[order[i]];
        share->total = CLAMP(ledger->usage.system - ledger->charged_system, 0, share->weight);
        ledger->charged_system += share->total;
    }
}

static void share_blocked(RkLedger *ledger, Share *certain, Share *likely)
{
    FOR_EACH_ENTRY (entry, ledger) {
        certain->weight += entry->certain;
        likely->weight += entry->blocked ? entry->weight : 0;
    }
    int64_t owed = MAX(ledger->off - ledger->charged_off, 0);
    certain->total = MIN(owed, certain->weight);
    likely->total = MIN(owed - certain->total, likely->weight * MAX_STRETCH);
    ledger->charged_off += certain->total + likely->total;
}

static const RkActivity *latest_activity(const RkLedger *ledger)
{
    return ledger->last_sample.time >= ledger->last_block.time ? &ledger->last_sample.place.activity
                                                               : &ledger->last_block.place.activity;
}

static Entry latest_entry(RkLedger *ledger, int64_t time)
{
    Entry entry = ledger->last_sample.time >= ledger->last_block.time ? ledger->last_sample : ledger->last_block;
    if (!entry.time)
        entry.place = (RkPlace){.stack = ledger->setup.unseen_stack(ledger->setup.owner), .cpu = -1};
    entry.time = time;
    return entry;
}

static void charge_off_as_unplaced(RkLedger *ledger, int64_t time)
{
    if (ledger->off <= ledger->charged_off)
        return;
    Entry entry = latest_entry(ledger, time);
    charge(ledger, &entry, RK_STATE_UNPLACED, ledger->off - ledger->charged_off);
    ledger->charged_off = ledger->off;
}

void rk_ledger_settle(RkLedger *ledger)
{
    Share system[RK_RAN_EITHER + 1] = {0}, certain = {0}, likely = {0};
    share_cpu(ledger, system);
    share_blocked(ledger, &certain, &likely);
    FOR_EACH_ENTRY (entry, ledger) {
        if (entry->blocked) {
            int64_t blocked = take_share(&certain, entry->certain) + take_share(&likely, entry->weight);
            charge(ledger, entry, entry->place.state, blocked);
        } else {
            int64_t in_kernel = take_share(&system[entry->ran_in], entry->weight);
            charge(ledger, entry, RK_STATE_USER, entry->weight - in_kernel);
            charge(ledger, entry, RK_STATE_SYSTEM, in_kernel);
        }
        charge(ledger, entry, RK_STATE_WAIT_CPU, entry->wait);
        charge(ledger, entry, RK_STATE_UNPLACED, entry->stolen);
    }
    g_array_set_size(ledger->entries, 0);
    ledger->sample_index = ledger->block_index = -1;
    // A little is left over for the next look that finds the thread blocked: short blocks are seldom seen.
    if (ledger->off - ledger->charged_off > DEBT_PERIODS * ledger->setup.period + ledger->block_tail * MAX_STRETCH)
        charge_off_as_unplaced(ledger, ledger->look.time);
}

// Without a reading of the queue's counter, the time since the last one is known to be queued only if the thread did
// not block.
static void note_last_usage(RkLedger *ledger, const RkUsage *usage)
{
    bool has_blocked = usage->blocks != ledger->usage.blocks;
    note_usage(ledger, usage);
    int64_t unexplained = off_time(ledger, usage->time, usage->cpu, ledger->wait) - ledger->quiet_level;
    raise_wait(ledger, usage->wait >= 0 || has_blocked ? usage->wait : ledger->wait + unexplained);
    reconcile_usage(ledger);
}

void rk_ledger_start(RkLedger *ledger, const RkUsage *usage, uint32_t stack)
{
    note_last_usage(ledger, usage);
    add_sample(ledger, &(RkPlace){.stack = stack, .cpu = -1}, RK_RAN_EITHER, usage->time, 1);
    rk_ledger_settle(ledger);
    charge_off_as_unplaced(ledger, usage->time);
    ledger->last_sample.time = 0;
}

static void teach_kin(RkLedger *ledger)
{
    int64_t brief = SHORT_PERIODS * MAX(ledger->setup.period, LONGEST_TICK);
    bool ran_briefly = ledger->cpu - ledger->start.cpu < brief;
    bool lived_briefly = ledger->usage.time - ledger->start.time < brief;
    FOR_EACH_ENTRY (entry, ledger)
        if (entry->blocked ? lived_briefly : ran_briefly)
            rk_kin_remember(ledger->kin, entry->blocked, &(RkSighting){entry->place, entry->ran_in});
}

// Makes sure that there is a sample for the CPU time used since the last one.
static void cover_last_cpu(RkLedger *ledger, int64_t time)
{
    int64_t owed = ledger->usage.cpu - ledger->charged_cpu;
    if (owed <= 0)
        return;
    int64_t unsampled = owed;
    FOR_EACH_ENTRY (entry, ledger)
        unsampled -= entry->blocked ? 0 : entry->weight;
    // After so long the timer would have fired, had its signal not been blocked.
    bool timer_is_silent = unsampled > DEBT_PERIODS * MAX(ledger->setup.period, LONGEST_TICK) && !ledger->finished;
    const RkSighting *kin = ledger->last_sample.time || timer_is_silent ? NULL : rk_kin_recall(ledger->kin, false);
    if (kin) {
        add_sample(ledger, &(RkPlace){.stack = kin->place.stack, .cpu = -1, .activity = kin->place.activity},
                   kin->ran_in, time, owed);
        ledger->borrowed += owed;
    } else if (!ledger->last_sample.time || timer_is_silent) {
        RkPlace unseen = {.stack = ledger->setup.unseen_stack(ledger->setup.owner), .cpu = -1};
        add_sample(ledger, &unseen, RK_RAN_EITHER, time, unsampled);
    } else {
        open_entry(ledger, &ledger->last_sample)->weight += MAX(unsampled, 1);
    }
}

void rk_ledger_finish(RkLedger *ledger, const RkUsage *usage, uint32_t stack)
{
    if (ledger->look.blocked && ledger->look.time < usage->time) {
        ledger->block_tail += (usage->time - ledger->look.time) / 2 + 1;
        ledger->look.blocked = NULL;
    }
    note_last_usage(ledger, usage);
    ledger->waking = false;
    if (ledger->kin)
        teach_kin(ledger);
    cover_last_cpu(ledger, usage->time);
    rk_ledger_settle(ledger);
    ledger->finished = true;
    if (stack)
        ledger->last_sample = (Entry){
            .place = {.stack = stack, .cpu = -1, .seen = usage->time}, .ran_in = RK_RAN_KERNEL, .time = usage->time};
}

void rk_ledger_final_counters(RkLedger *ledger, int64_t cpu, int64_t wait)
{
    ledger->cpu = MAX(ledger->cpu, cpu);
    raise_wait(ledger, wait);
}

int64_t rk_ledger_earliest_end(const RkLedger *ledger)
{
    return ledger->off - off_time(ledger, 0, ledger->cpu, ledger->wait);
}

// Blocking that no look saw goes to the thread's last block, or to one of its kin's if it cannot have been queued.
static void cover_last_blocks(RkLedger *ledger, int64_t time)
{
    int64_t owed = ledger->off - ledger->charged_off;
    Entry entry = ledger->last_block;
    if (owed <= 0 || ledger->usage.blocks == ledger->start.blocks)
        return;
    if (!entry.time) {
        bool was_preempted = ledger->usage.preemptions != ledger->start.preemptions;
        const RkSighting *kin = was_preempted ? NULL : rk_kin_recall(ledger->kin, true);
        if (!kin)
            return;
        entry = (Entry){.place = kin->place, .blocked = true};
        ledger->borrowed += owed;
    }
    entry.time = time;
    charge(ledger, &entry, entry.place.state, owed);
    ledger->charged_off = ledger->off;
}

void rk_ledger_cut(RkLedger *ledger, int64_t time)
{
    keep_wait_from(ledger, latest_activity(ledger));
    rk_ledger_settle(ledger);
    if (ledger->last_block.time)
        cover_last_blocks(ledger, time);
    charge_off_as_unplaced(ledger, time);
    Entry entry = latest_entry(ledger, time);
    charge(ledger, &entry, RK_STATE_WAIT_CPU, ledger->homeless_wait);
    ledger->homeless_wait = 0;

    RkThreadState state = entry.blocked                   ? entry.place.state
                          : !ledger->last_sample.time     ? RK_STATE_UNPLACED
                          : entry.ran_in == RK_RAN_KERNEL ? RK_STATE_SYSTEM
                                                          : RK_STATE_USER;
    int64_t position = ledger->position;
    charge(ledger, &entry, state, time - position);
    ledger->position = position;
    ledger->cut = MAX(ledger->cut, time);
}

void rk_ledger_resume(RkLedger *ledger, int64_t time)
{
    ledger->cut = MAX(ledger->cut, time);
    ledger->last_sample.time = ledger->last_block.time = ledger->block_tail = 0;
    ledger->look.blocked = NULL;
    ledger->waking = false;
}

RkUsage rk_ledger_close(RkLedger *ledger, int64_t time)
{
    if (ledger->usage_is_fresh)
        reconcile_usage(ledger);
    // The kernel does not say how the last bit was split, so it is like the last sample.
    if (ledger->last_sample.time && ledger->last_sample.ran_in == RK_RAN_KERNEL)
        ledger->usage.system += ledger->cpu - ledger->usage.cpu;
    ledger->usage.cpu = ledger->cpu;
    cover_last_cpu(ledger, time);

    int64_t off = off_time(ledger, time, ledger->cpu, ledger->wait);
    if (ledger->look.blocked && ledger->look.time > ledger->usage.time) {
        Entry *entry = open_entry(ledger, &ledger->last_block);
        entry->certain += MAX(time - ledger->look.time, 0);
        entry->time = time;
        raise_off(ledger, off, time);
    } else if (ledger->block_tail) {
        raise_off(ledger, off, time);
    }
    keep_wait_from(ledger, latest_activity(ledger));
    rk_ledger_settle(ledger);
    cover_last_blocks(ledger, time);
    raise_off(ledger, off, time);
    charge_off_as_unplaced(ledger, time);
    if (ledger->homeless_wait) {
        Entry entry = latest_entry(ledger, time);
        charge(ledger, &entry, RK_STATE_WAIT_CPU, ledger->homeless_wait);
    }
    RkUsage used = ledger->usage;
    used.time = time;
    used.wait = ledger->wait;
    return used;
}
