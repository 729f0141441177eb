#include "experiment/latency/replay_plan.h"

#include "experiment/latency/array_push.h"
#include "experiment/latency/idle_turns.h"

#include <sys/mman.h>
#include <unistd.h>

// A stretch that is at least so long is described by its own samples.
#define LONG_STRETCH_NS 20000000

typedef struct {
    int64_t time;
    uint32_t number, stack;
} Signal;

// The calls of one thread.
typedef struct {
    GArray *signals;     // of Signal: those that it gives
    GArray *wait_stacks; // of uint32_t, for each wake
    bool *is_idle;       // see rk_find_idle_turns
} Calls;

typedef enum { OF_SPAN, OF_PROGRAM, OF_CALLS } MixKind;

typedef struct {
    uint32_t parts[4];
    uint32_t mix;
} MixKey;

typedef struct {
    const RkWaitGraph *graph;
    RkReplayPlan *plan;
    GHashTable *mixes;        // a set of MixKey
    MixKey recent[64];        // of those, by their hash, since nearly every step wants two
    GHashTable *woken_stacks; // a set of those at which a thread ended a wait
    uint32_t next_wait;       // signals are numbered in the order of their waits

    // Of the thread being planned.
    const RkGraphThread *thread;
    Calls calls;
    GPtrArray *samples; // its spans that are samples of work, by `seen`
    size_t next_span, next_sample, next_signal;
    int64_t time;
    uint32_t last_call; // the stack of the signal or wait at `time`
} Planner;

// The plan is about as large as the graph, so the pages of an array that have been read go back to the kernel.
static void release_read(GArray *array, size_t count)
{
    enum { BATCH = 1 << 14 };
    if (count == 0 || (count % BATCH && count < array->len))
        return;
    size_t page = sysconf(_SC_PAGESIZE), head = -(uintptr_t)array->data % page;
    size_t size = count * g_array_get_element_size(array);
    if (size >= head + page)
        madvise(array->data + head, (size - head) / page * page, MADV_DONTNEED);
}

// Mixes

static unsigned hash_key(const void *key)
{
    const uint32_t *parts = key;
    return ((parts[0] * 1000003U + parts[1]) * 1000003U + parts[2]) * 1000003U + parts[3];
}

static int is_same_key(const void *a, const void *b)
{
    return memcmp(a, b, sizeof((MixKey){0}).parts) == 0;
}

static uint32_t add_mix(RkReplayPlan *plan, uint32_t fallback)
{
    return g_array_append_vals(plan->mixes, &(RkMix){0, fallback}, 1)->len - 1;
}

static inline uint32_t find_mix(Planner *planner, MixKey key, uint32_t fallback)
{
    MixKey *recent = &planner->recent[hash_key(&key) % G_N_ELEMENTS(planner->recent)];
    if (recent->mix && is_same_key(recent, &key))
        return recent->mix;
    const MixKey *known = g_hash_table_lookup(planner->mixes, &key);
    if (known)
        return (*recent = *known).mix;
    key.mix = add_mix(planner->plan, fallback);
    g_hash_table_add(planner->mixes, g_memdup2(&key, sizeof key));
    return key.mix;
}

static void add_ingredient(RkReplayPlan *plan, uint32_t mix, uint32_t stack, RkThreadState state, float weight)
{
    g_array_append_vals(plan->ingredients, &(RkIngredient){mix, stack, weight, state}, 1);
    g_array_index(plan->mixes, RkMix, mix).weight += weight;
}

static uint32_t pure_mix(Planner *planner, uint32_t stack, RkThreadState state)
{
    uint32_t mix = find_mix(planner, (MixKey){.parts = {OF_SPAN, stack, state}}, 0);
    if (g_array_index(planner->plan->mixes, RkMix, mix).weight == 0)
        add_ingredient(planner->plan, mix, stack, state, 1);
    return mix;
}

// For the sampled time from now until `end`, where the thread makes a call with that stack.
static uint32_t sampled_mix(Planner *planner, int64_t end, uint32_t call)
{
    uint32_t name = planner->thread->identity->values[RK_SOURCE_PROCESS_NAME];
    uint32_t program = find_mix(planner, (MixKey){.parts = {OF_PROGRAM, name}}, 0);
    uint32_t calls = find_mix(planner, (MixKey){.parts = {OF_CALLS, name, planner->last_call, call}}, program);
    uint32_t own = end - planner->time >= LONG_STRETCH_NS ? add_mix(planner->plan, calls) : 0;
    for (; planner->next_sample < planner->samples->len; planner->next_sample++) {
        const RkTimeSpan *span = planner->samples->pdata[planner->next_sample];
        if (span->seen > end)
            break;
        const uint32_t mixes[] = {program, calls, own};
        for (size_t i = 0; span->seen >= planner->time && i < G_N_ELEMENTS(mixes) && mixes[i]; i++)
            add_ingredient(planner->plan, mixes[i], span->stack, span->state, (float)(span->end - span->start));
    }
    return own ?: calls;
}

// Steps

static RkReplayStep *last_step(const Planner *planner)
{
    GArray *steps = planner->plan->steps;
    size_t first = g_array_index(planner->plan->threads, RkPlannedThread, planner->plan->threads->len - 1).first_step;
    RkReplayStep *last = steps->len > first ? &g_array_index(steps, RkReplayStep, steps->len - 1) : NULL;
    return last && last->action == RK_STEP_GO_ON ? last : NULL;
}

static void add_work(Planner *planner, int64_t length, uint32_t mix)
{
    RkReplayStep *last = last_step(planner);
    // A float that grew further would lose the short lengths that are added to it.
    if (last && last->mix == mix && last->length < LONG_STRETCH_NS)
        last->length += (float)length;
    else
        RK_ARRAY_PUSH(planner->plan->steps, RkReplayStep) = (RkReplayStep){(float)length, .mix = mix};
}

static RkReplayStep *add_action(Planner *planner, RkReplayAction action, uint32_t signal, int64_t latency)
{
    if (!last_step(planner))
        add_work(planner, 0, 0);
    RkReplayStep *step = last_step(planner);
    *step = (RkReplayStep){step->length, step->mix, .action = action, signal, (float)latency};
    return step;
}

// The first span that ends after the planner's time, or NULL.
static const RkTimeSpan *current_span(Planner *planner)
{
    const GArray *spans = planner->thread->spans;
    while (planner->next_span < spans->len && g_array_index(spans, RkTimeSpan, planner->next_span).end <= planner->time)
        planner->next_span++;
    return planner->next_span < spans->len ? &g_array_index(spans, RkTimeSpan, planner->next_span) : NULL;
}

// Time that was not recorded stays as long as it was.
static void work_until(Planner *planner, int64_t end, uint32_t call)
{
    uint32_t sampled = planner->time < end ? sampled_mix(planner, end, call) : 0;
    while (planner->time < end) {
        const RkTimeSpan *span = current_span(planner);
        bool is_recorded = span && span->start <= planner->time;
        int64_t until = MIN(end, is_recorded ? span->end : span ? span->start : end);
        add_work(planner, until - planner->time,
                 !is_recorded     ? pure_mix(planner, 0, RK_STATE_SLEEP)
                 : span->seen < 0 ? pure_mix(planner, span->stack, span->state)
                                  : sampled);
        planner->time = until;
    }
    planner->last_call = call;
}

// Passes over the time until `end`, and returns how much of it from `start` on the thread was queued for a CPU.
static int64_t skip_until(Planner *planner, int64_t start, int64_t end)
{
    int64_t queued = 0;
    planner->time = MAX(planner->time, MIN(start, end));
    for (const RkTimeSpan *span; planner->time < end && (span = current_span(planner)) && span->start < end;) {
        if (span->is_measured && span->state == RK_STATE_WAIT_CPU)
            queued += MIN(span->end, end) - MAX(span->start, planner->time);
        planner->time = MIN(span->end, end);
    }
    planner->time = MAX(planner->time, end);
    return queued;
}

// The signal of a thread's end may be stamped a little after it.
static int64_t signal_time(const RkWaitGraph *graph, const RkWakeup *wake)
{
    return MIN(rk_wake_signal(wake), graph->threads[wake->waker].end);
}

static bool is_in_transit(const RkWakeup *wake)
{
    return wake->type == RK_WAKE_MESSAGE || wake->type == RK_WAKE_EXEC;
}

static void add_wait(Planner *planner, const RkWakeup *wake)
{
    int64_t signal = signal_time(planner->graph, wake);
    if (!rk_wake_is_handoff(wake)) {
        add_action(planner, RK_STEP_WAIT, planner->next_wait++, 0);
        return;
    }
    signal = MAX(signal, rk_wake_start(wake));
    int64_t queued = skip_until(planner, signal, wake->time);
    add_action(planner, RK_STEP_WAIT, planner->next_wait++, wake->time - signal - queued)->is_in_transit =
        is_in_transit(wake);
    if (queued > 0)
        add_work(planner, queued, pure_mix(planner, 0, RK_STATE_WAIT_CPU));
}

// A loop that waits for a signal with a timeout would take fewer turns in a shorter run. Marks the waits of its idle
// turns: they timed out at a stack where threads are also woken, led to no signal, and a wake-up was still to come.
// Of the turns that another thread ended, those that led to a signal were not idle after all.
static void find_retries(const Planner *planner, bool *is_retry)
{
    const GArray *signals = planner->calls.signals;
    const RkGraphThread *thread = planner->thread;
    bool is_woken_later = false;
    const RkWakeup *wakes = (const RkWakeup *)thread->wakes->data;
    const uint32_t *stacks = (const uint32_t *)planner->calls.wait_stacks->data;
    for (size_t next = thread->wakes->len, earlier = signals->len; next-- > 1;) {
        while (earlier > 0 && g_array_index(signals, Signal, earlier - 1).time >= wakes[next].time)
            earlier--;
        bool has_signalled = earlier > 0 && g_array_index(signals, Signal, earlier - 1).time >= wakes[next - 1].time;
        is_woken_later |= wakes[next].cause == RK_CAUSE_THREAD;
        if (is_retry[next - 1]) {
            is_retry[next - 1] = !has_signalled;
            *(has_signalled ? &planner->plan->has_doubtful_waits : &planner->plan->hides_dependencies) = true;
        } else if (wakes[next - 1].cause == RK_CAUSE_TIMEOUT && is_woken_later && !has_signalled) {
            is_retry[next - 1] = g_hash_table_contains(planner->woken_stacks, GUINT_TO_POINTER(stacks[next - 1]));
        }
    }
}

// Those given before `end`. One that is given inside a wait's call, which began at `call_start`, comes before the wait.
static void add_signals(Planner *planner, int64_t call_start, int64_t end)
{
    GArray *signals = planner->calls.signals;
    for (; planner->next_signal < signals->len; release_read(signals, ++planner->next_signal)) {
        const Signal *next = &g_array_index(signals, Signal, planner->next_signal);
        if (next->time >= end)
            break;
        work_until(planner, MIN(next->time, call_start), next->stack);
        add_action(planner, RK_STEP_SIGNAL, next->number, 0);
    }
}

static bool hides_dependencies(const RkWakeup *wake)
{
    return wake->type == RK_WAKE_MUTEX || wake->type == RK_WAKE_RWLOCK || wake->type == RK_WAKE_CONDITION ||
           wake->type == RK_WAKE_FUTEX || wake->type == RK_WAKE_BARRIER || wake->type == RK_WAKE_ROOM ||
           wake->type == RK_WAKE_MESSAGE;
}

static bool has_creator(const RkGraphThread *thread)
{
    const RkWakeup *first = (const RkWakeup *)thread->wakes->data;
    return thread->wakes->len > 0 && first->cause == RK_CAUSE_THREAD && rk_wake_is_birth(first);
}

static void add_steps(Planner *planner)
{
    const RkGraphThread *thread = planner->thread;
    const RkWakeup *wakes = (const RkWakeup *)thread->wakes->data;
    g_autofree bool *is_retry = planner->calls.is_idle ?: g_new0(bool, thread->wakes->len);
    find_retries(planner, is_retry);
    if (has_creator(thread)) {
        int64_t signal = signal_time(planner->graph, wakes);
        planner->time = MAX(planner->time, signal);
        add_action(planner, RK_STEP_WAIT, planner->next_wait++, signal < 0 ? 0 : planner->time - signal)
            ->is_in_transit = is_in_transit(wakes);
    }
    for (size_t i = has_creator(thread); i < thread->wakes->len; i++) {
        release_read(thread->wakes, i);
        release_read(planner->calls.wait_stacks, i);
        const RkWakeup *wake = &wakes[i];
        if (wake->cause != RK_CAUSE_THREAD && !is_retry[i])
            continue;
        int64_t start = is_retry[i] || rk_wake_is_handoff(wake) ? rk_wake_start(wake) : wake->time;
        add_signals(planner, start, rk_wake_is_handoff(wake) ? rk_wake_signal(wake) + 1 : wake->time);
        work_until(planner, start, g_array_index(planner->calls.wait_stacks, uint32_t, i));
        if (is_retry[i]) {
            skip_until(planner, wake->time, wake->time);
            planner->next_wait += wake->cause == RK_CAUSE_THREAD;
        } else {
            add_wait(planner, wake);
        }
        planner->plan->hides_dependencies |= hides_dependencies(wake);
    }
    release_read(thread->wakes, thread->wakes->len);
    add_signals(planner, INT64_MAX, INT64_MAX);
    work_until(planner, thread->end, 0);
}

static int compare_signals(const void *left, const void *right)
{
    const Signal *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

// Those for one waiter are in order already, and sorting takes as much memory again.
static void sort_signals(GArray *array)
{
    const Signal *signals = (const Signal *)array->data;
    size_t ordered = 1;
    while (ordered < array->len && signals[ordered - 1].time <= signals[ordered].time)
        ordered++;
    if (ordered < array->len)
        g_array_sort(array, compare_signals);
}

static void plan_thread(Planner *planner, uint32_t number)
{
    const RkGraphThread *thread = planner->thread = &planner->graph->threads[number];
    g_ptr_array_set_size(planner->samples, 0);
    for (size_t i = 0; i < thread->spans->len; i++) {
        RkTimeSpan *span = &g_array_index(thread->spans, RkTimeSpan, i);
        if (span->seen >= 0 && !rk_sampled_handoff(thread, span))
            g_ptr_array_add(planner->samples, span);
    }
    rk_samples_sort(planner->samples);
    sort_signals(planner->calls.signals);
    planner->next_span = planner->next_signal = planner->next_sample = planner->last_call = 0;
    planner->time = MIN(thread->start, MAX(thread->end, 0));

    RkReplayPlan *plan = planner->plan;
    bool ends_run = number == planner->graph->last ||
                    (thread->is_awaited && (thread->finisher == number || thread->outlives_main) &&
                     !rk_thread_died_waiting(thread));
    RkPlannedThread planned = {plan->steps->len, .start = has_creator(thread) ? 0 : planner->time, ends_run};
    g_array_append_val(plan->threads, planned);
    add_steps(planner);
    g_array_index(plan->threads, RkPlannedThread, number).end_step = plan->steps->len;
}

// By thread.
static Calls *list_calls(const RkWaitGraph *graph, RkReplayPlan *plan, GHashTable *woken_stacks)
{
    Calls *calls = g_new0(Calls, graph->thread_count);
    for (size_t i = 0; i < graph->thread_count; i++)
        calls[i] = (Calls){g_array_new(false, false, sizeof(Signal)), g_array_new(false, false, sizeof(uint32_t)),
                           rk_find_idle_turns(&graph->threads[i], &plan->has_doubtful_waits)};
    uint32_t last_woken = UINT32_MAX;
    for (size_t number = 0; number < graph->thread_count; number++) {
        const RkGraphThread *thread = &graph->threads[number];
        uint32_t *wait_stacks = (uint32_t *)g_array_set_size(calls[number].wait_stacks, thread->wakes->len)->data;
        for (size_t i = 0; i < thread->wakes->len; release_read(thread->stacks, ++i)) {
            const RkWakeup *wake = &g_array_index(thread->wakes, RkWakeup, i);
            RkWakeupStacks stacks = g_array_index(thread->stacks, RkWakeupStacks, i);
            wait_stacks[i] = stacks.waiter;
            if (wake->cause != RK_CAUSE_THREAD)
                continue;
            g_assert(calls[wake->waker].signals);
            RK_ARRAY_PUSH(calls[wake->waker].signals, Signal) =
                (Signal){signal_time(graph, wake), plan->signal_count++, stacks.waker};
            if (stacks.waiter != last_woken)
                g_hash_table_add(woken_stacks, GUINT_TO_POINTER(last_woken = stacks.waiter));
        }
    }
    return calls;
}

RkReplayPlan *rk_replay_plan_new(RkWaitGraph *graph)
{
    RkReplayPlan *plan = g_new(RkReplayPlan, 1);
    *plan = (RkReplayPlan){g_array_new(false, false, sizeof(RkPlannedThread)),
                           g_array_new(false, false, sizeof(RkReplayStep)), g_array_new(false, false, sizeof(RkMix)),
                           g_array_new(false, false, sizeof(RkIngredient)), .signal_count = 0};
    add_ingredient(plan, add_mix(plan, 0), 0, RK_STATE_USER, 1);
    g_autoptr(GHashTable) woken_stacks = g_hash_table_new(NULL, NULL);
    g_autofree Calls *calls = list_calls(graph, plan, woken_stacks);
    g_autoptr(GPtrArray) samples = g_ptr_array_new();
    g_autoptr(GHashTable) mixes = g_hash_table_new_full(hash_key, is_same_key, g_free, NULL);
    Planner planner = {graph, plan, mixes, .woken_stacks = woken_stacks, .samples = samples};
    for (uint32_t i = 0; i < graph->thread_count; i++) {
        planner.calls = calls[i];
        plan_thread(&planner, i);
        g_array_unref(calls[i].signals);
        g_array_unref(calls[i].wait_stacks);
    }
    return plan;
}

void rk_replay_plan_free(RkReplayPlan *plan)
{
    g_array_unref(plan->threads);
    g_array_unref(plan->steps);
    g_array_unref(plan->mixes);
    g_array_unref(plan->ingredients);
    g_free(plan);
}
