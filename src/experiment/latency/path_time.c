#include "experiment/latency/path_time.h"

#include "base/idioms.h"
#include "unwind/binary_search.h"

#include <math.h>

// Time goes to samples of the same window if it has any, so that it stays in its place for filters on TSTAMP.
#define WINDOW_NS INT64_C(100000000)

typedef enum { WORK, HANDOFFS, POOLS } Pool;

// Integrates the number of segments that cover each moment.
typedef struct {
    const int64_t *starts, *ends;
    size_t count, started, ended;
    int64_t time;
} Sweep;

// The path's time since the last call.
static int64_t sweep_to(Sweep *sweep, int64_t time)
{
    if (time <= sweep->time)
        return 0;
    uint64_t sum = (uint64_t)(time - sweep->time) * (sweep->started - sweep->ended);
    for (; sweep->started < sweep->count && sweep->starts[sweep->started] < time; sweep->started++)
        sum += time - sweep->starts[sweep->started];
    for (; sweep->ended < sweep->count && sweep->ends[sweep->ended] < time; sweep->ended++)
        sum -= time - sweep->ends[sweep->ended];
    sweep->time = time;
    return (int64_t)MIN(sum, (uint64_t)INT64_MAX >> 16);
}

static double segments_at(const Sweep *sweep, int64_t time)
{
    size_t started = RK_PARTITION_POINT(i, sweep->count, sweep->starts[i] < time);
    size_t ended = RK_PARTITION_POINT(i, sweep->count, sweep->ends[i] < time);
    return (double)(started - ended);
}

// What one span that was not measured has to give, and its right to receive.
typedef struct {
    const RkTimeSpan *span;
    int64_t overlaps[POOLS];
    Pool pool;
    double weight;
} Claim;

typedef struct {
    const RkGraphThread *thread;
    Sweep sweep;
    size_t next_wake;
    GArray *claims;
    int64_t *times; // by row
} Sharing;

static void measure_overlaps(Sharing *sharing, Claim *claim)
{
    const RkWakeup *wakes = (const RkWakeup *)sharing->thread->wakes->data;
    int64_t end = claim->span->end;
    for (; sharing->next_wake < sharing->thread->wakes->len; sharing->next_wake++) {
        const RkWakeup *wake = &wakes[sharing->next_wake];
        if (rk_wake_is_handoff(wake)) {
            claim->overlaps[WORK] += sweep_to(&sharing->sweep, MIN(rk_wake_start(wake), end));
            claim->overlaps[HANDOFFS] += sweep_to(&sharing->sweep, MIN(wake->time, end));
        }
        if (wake->time > end)
            break;
    }
    claim->overlaps[WORK] += sweep_to(&sharing->sweep, end);
}

static void add_claim(Sharing *sharing, const RkTimeSpan *span)
{
    Claim claim = {span, .pool = WORK};
    measure_overlaps(sharing, &claim);
    const RkWakeup *handoff = rk_sampled_handoff(sharing->thread, span);
    double length = (double)(span->end - span->start);
    if (span->seen < 0) {
        sharing->times[span->row] = claim.overlaps[WORK] + claim.overlaps[HANDOFFS];
        return;
    }
    if (handoff) {
        claim.pool = HANDOFFS;
        claim.weight = length * segments_at(&sharing->sweep, handoff->time) * handoff->lag / (double)handoff->length;
    } else {
        claim.weight = length * segments_at(&sharing->sweep, span->seen);
    }
    if (claim.weight > 0 || claim.overlaps[WORK] > 0 || claim.overlaps[HANDOFFS] > 0)
        g_array_append_val(sharing->claims, claim);
}

static double weight_in(const Claim *claim, Pool pool)
{
    return claim->pool == pool ? claim->weight : 0;
}

// If no sample was taken on the path, the spans that it overlaps keep the time.
static void pay(const Sharing *sharing, Pool pool, const Claim *first, const Claim *end)
{
    double weight = 0, passed = 0;
    int64_t owed = 0, paid = 0;
    for (const Claim *claim = first; claim < end; claim++) {
        weight += weight_in(claim, pool);
        owed += claim->overlaps[pool];
    }
    for (const Claim *claim = first; claim < end; claim++) {
        passed += weight_in(claim, pool);
        int64_t share = weight > 0 ? llround((double)owed * (passed / weight)) - paid : claim->overlaps[pool];
        sharing->times[claim->span->row] += share;
        paid += share;
    }
}

// A window that has no sample on the path joins the next; those after the last such sample join its window.
static void pay_by_windows(const Sharing *sharing, Pool pool)
{
    const Claim *first = (const Claim *)sharing->claims->data, *end = first + sharing->claims->len, *last = NULL;
    for (const Claim *claim = first; claim < end; claim++) {
        if (weight_in(claim, pool) == 0)
            continue;
        int64_t window = last ? last->span->end / WINDOW_NS : INT64_MAX;
        if (claim->span->end / WINDOW_NS > window) {
            while (last->span->end / WINDOW_NS == window)
                last++;
            pay(sharing, pool, first, last);
            first = last;
        }
        last = claim;
    }
    pay(sharing, pool, first, end);
}

static int64_t *times_of(RkCriticalPath *path, const RkGraphThread *thread)
{
    GArray *times = g_hash_table_lookup(path->times, thread->recording);
    if (!times)
        g_hash_table_insert(path->times, rk_unconst(thread->recording),
                            times = g_array_new(false, true, sizeof(int64_t)));
    uint64_t rows = times->len;
    for (size_t i = 0; i < thread->spans->len; i++)
        rows = MAX(rows, g_array_index(thread->spans, RkTimeSpan, i).row + 1);
    return (int64_t *)g_array_set_size(times, rows)->data;
}

static void pass_gap(RkCriticalPath *path, Sweep *sweep, int64_t end)
{
    int64_t start = MAX(sweep->time, sweep->starts[0]), missed = sweep_to(sweep, end);
    path->breaks.unrecorded_time += missed;
    if (missed > WINDOW_NS / 100)
        path->breaks.first_unrecorded = MIN(path->breaks.first_unrecorded, start);
}

void rk_path_time_share(RkCriticalPath *path, const RkGraphThread *thread, const RkPathThread *segments)
{
    if (segments->starts->len == 0)
        return;
    g_autoptr(GArray) claims = g_array_new(false, false, sizeof(Claim));
    Sharing sharing = {
        thread,
        {(int64_t *)segments->starts->data, (int64_t *)segments->ends->data, .count = segments->starts->len},
        .claims = claims,
        .times = times_of(path, thread)};
    for (size_t i = 0; i < thread->spans->len; i++) {
        const RkTimeSpan *span = &g_array_index(thread->spans, RkTimeSpan, i);
        pass_gap(path, &sharing.sweep, span->start);
        if (span->is_measured)
            sharing.times[span->row] = sweep_to(&sharing.sweep, span->end);
        else
            add_claim(&sharing, span);
    }
    pass_gap(path, &sharing.sweep, sharing.sweep.ends[sharing.sweep.count - 1]);
    for (Pool pool = WORK; claims->len > 0 && pool < POOLS; pool++)
        pay_by_windows(&sharing, pool);
}
