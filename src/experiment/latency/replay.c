#include "experiment/latency/replay.h"

#include "experiment/latency/replay_plan.h"

#include <math.h>

// A woken thread that finds a CPU free goes on within about so long. The rest of a longer lag is queueing.
#define PROMPT_WAKE_NS 250000.0

struct RkReplay {
    RkReplayPlan *plan;
    double cpus;
    double foreign_queueing; // the part of the recorded waiting for a CPU that other programs caused
    double queued;           // in a replay with no change
    double queueing_error;   // what that replay lacks of the run's length, as far as its queueing can explain it
    double rest;             // what it lacks besides, such as the time until the recorder saw the end
};

// A binary heap of threads, the earliest first. GSequence would allocate for each of millions of steps.
typedef struct {
    double time;
    uint32_t thread;
} Entry;

typedef struct {
    Entry *entries;
    size_t count;
} Heap;

static void heap_push(Heap *heap, Entry entry)
{
    size_t place = heap->count++;
    for (; place > 0 && heap->entries[(place - 1) / 2].time > entry.time; place = (place - 1) / 2)
        heap->entries[place] = heap->entries[(place - 1) / 2];
    heap->entries[place] = entry;
}

static Entry heap_pop(Heap *heap)
{
    Entry first = heap->entries[0], moved = heap->entries[--heap->count];
    size_t place = 0;
    for (size_t child; (child = 2 * place + 1) < heap->count; place = child) {
        child += child + 1 < heap->count && heap->entries[child + 1].time < heap->entries[child].time;
        if (heap->entries[child].time >= moved.time)
            break;
        heap->entries[place] = heap->entries[child];
    }
    heap->entries[place] = moved;
    return first;
}

// What a nanosecond of a mix takes now.
typedef struct {
    double cpu, delay;
    double queueing; // as recorded; `delay` has the part that is kept
} Cost;

static Cost *price_mixes(const RkReplayPlan *plan, const double *factors, double queueing)
{
    const RkMix *mixes = (const RkMix *)plan->mixes->data;
    Cost *costs = g_new0(Cost, plan->mixes->len);
    for (size_t i = 0; i < plan->ingredients->len; i++) {
        const RkIngredient *part = &g_array_index(plan->ingredients, RkIngredient, i);
        double cost = part->weight / mixes[part->mix].weight * (factors ? factors[part->stack] : 1);
        if (part->weight > 0 && rk_state_is_on_cpu(part->state))
            costs[part->mix].cpu += cost;
        else if (part->weight > 0)
            costs[part->mix].delay += part->state == RK_STATE_WAIT_CPU ? cost * queueing : cost;
        if (part->weight > 0 && part->state == RK_STATE_WAIT_CPU)
            costs[part->mix].queueing += cost;
    }
    for (size_t i = 0; i < plan->mixes->len; i++)
        if (mixes[i].weight == 0)
            costs[i] = costs[mixes[i].fallback];
    return costs;
}

typedef enum { COMPUTE, DELAY, ACT } Phase;

typedef struct {
    size_t step;
    Phase phase;
} Progress;

typedef struct {
    const RkReplayPlan *plan;
    const Cost *costs;
    Progress *threads;
    double *signals; // when each was given; until then NAN, or -1 - the thread that waits for it
    Heap running;    // by `service`
    Heap sleeping;   // by `now`
    double now;
    double service; // the CPU time that a thread would have had if it had always wanted one
    double end;
    double kept_queueing; // the part of `recorded_queueing` that delays the threads
    double recorded_queueing;
} Run;

static const RkReplayStep *step_at(const Run *run, size_t step)
{
    return &g_array_index(run->plan->steps, RkReplayStep, step);
}

static double queueing_in_lag(const RkReplayStep *step)
{
    return step->latency > PROMPT_WAKE_NS && !step->is_in_transit ? step->latency - PROMPT_WAKE_NS : 0;
}

static double lag_of(const Run *run, const RkReplayStep *step)
{
    return step->latency - queueing_in_lag(step) * (1 - run->kept_queueing);
}

static void give_signal(Run *run, uint32_t signal)
{
    if (run->signals[signal] < 0) {
        uint32_t waiter = (uint32_t)(-1 - run->signals[signal]);
        heap_push(&run->sleeping, (Entry){run->now + lag_of(run, step_at(run, run->threads[waiter].step - 1)), waiter});
    }
    run->signals[signal] = run->now;
}

// Returns whether the thread can go on at once.
static bool await_signal(Run *run, uint32_t thread, const RkReplayStep *step)
{
    double ready = run->signals[step->signal] + lag_of(run, step);
    if (isnan(ready))
        run->signals[step->signal] = -1.0 - thread;
    else if (ready > run->now)
        heap_push(&run->sleeping, (Entry){ready, thread});
    return ready <= run->now;
}

// Takes the thread's steps until one needs time.
static void advance(Run *run, uint32_t thread)
{
    const RkPlannedThread *planned = &g_array_index(run->plan->threads, RkPlannedThread, thread);
    Progress *progress = &run->threads[thread];
    while (progress->step < planned->end_step) {
        const RkReplayStep *step = step_at(run, progress->step);
        Phase phase = progress->phase++;
        if (phase != ACT) {
            double time = step->length * (phase == COMPUTE ? run->costs[step->mix].cpu : run->costs[step->mix].delay);
            if (!(time > 0))
                continue;
            heap_push(phase == COMPUTE ? &run->running : &run->sleeping,
                      (Entry){(phase == COMPUTE ? run->service : run->now) + time, thread});
            return;
        }
        *progress = (Progress){progress->step + 1, COMPUTE};
        run->recorded_queueing += step->length * run->costs[step->mix].queueing + queueing_in_lag(step);
        if (step->action == RK_STEP_SIGNAL)
            give_signal(run, step->signal);
        if (step->action == RK_STEP_WAIT && !await_signal(run, thread, step))
            return;
    }
    if (planned->ends_run)
        run->end = run->now;
}

typedef struct {
    double end;
    double queued; // the time that threads lost by sharing the CPUs, and by the queueing that was kept
    double recorded_queueing;
} Outcome;

static Outcome play(const RkReplay *replay, const double *factors, double queueing)
{
    const RkReplayPlan *plan = replay->plan;
    size_t count = plan->threads->len;
    g_autofree Cost *costs = price_mixes(plan, factors, queueing);
    g_autofree Progress *threads = g_new0(Progress, count);
    g_autofree double *signals = g_new(double, plan->signal_count);
    g_autofree Entry *running = g_new0(Entry, count), *sleeping = g_new0(Entry, count);
    Run run = {plan, costs, threads, signals, .running = {running, 0}, {sleeping, 0}, .kept_queueing = queueing};
    for (size_t i = 0; i < plan->signal_count; i++)
        signals[i] = NAN;
    for (uint32_t i = 0; i < count; i++) {
        threads[i].step = g_array_index(plan->threads, RkPlannedThread, i).first_step;
        heap_push(&run.sleeping, (Entry){(double)g_array_index(plan->threads, RkPlannedThread, i).start, i});
    }
    double queued = 0;
    while (run.running.count + run.sleeping.count > 0) {
        double slowdown = MAX((double)run.running.count / replay->cpus, 1);
        double computed = run.running.count ? run.now + MAX(running[0].time - run.service, 0) * slowdown : INFINITY;
        bool wakes = run.sleeping.count > 0 && sleeping[0].time <= computed;
        double time = wakes ? sleeping[0].time : computed;
        run.service += (time - run.now) / slowdown;
        queued += (time - run.now) * (double)run.running.count * (1 - 1 / slowdown);
        run.now = time;
        advance(&run, heap_pop(wakes ? &run.sleeping : &run.running).thread);
    }
    return (Outcome){run.end, queued + queueing * run.recorded_queueing, run.recorded_queueing};
}

// The replay makes the program's threads queue behind each other by itself. The rest of the recorded queueing is kept,
// as far as the run's length has room for it. A real scheduler is not quite fair, and the error that this leaves goes
// away with the queueing. Work and sleeps are never stretched to fit.
static void calibrate(RkReplay *replay, double length)
{
    const double notable = 1.005;
    Outcome alone = play(replay, NULL, 0), played = alone;
    if (alone.end < length && alone.recorded_queueing > alone.queued) {
        replay->foreign_queueing = 1 - alone.queued / alone.recorded_queueing;
        played = play(replay, NULL, replay->foreign_queueing);
    }
    if (replay->foreign_queueing > 0 && played.end > notable * length) {
        replay->foreign_queueing *= (length - alone.end) / (played.end - alone.end);
        played = play(replay, NULL, replay->foreign_queueing);
    }
    replay->queued = played.queued;
    replay->queueing_error = CLAMP(length - played.end, -played.queued, played.queued);
    replay->rest = played.end > 0 ? length - played.end - replay->queueing_error : NAN;
}

// Each rank of a job is taken to have as many as the first.
static double count_cpus(const RkDataset *run, const RkWaitGraph *graph)
{
    const char *cpus = rk_experiment_fact(rk_dataset_experiments(run, &(size_t){0}), "cpus");
    return cpus ? fmax(g_ascii_strtod(cpus, NULL), 1) * MAX(g_hash_table_size(graph->first_threads), 1) : INFINITY;
}

RkReplay *rk_replay_new(const RkDataset *dataset, size_t experiment, GError **error)
{
    g_autoptr(RkDataset) run = rk_dataset_slice(dataset, experiment);
    g_autoptr(RkWaitGraph) graph = rk_wait_graph_load(dataset, experiment, RK_GRAPH_WAKES | RK_GRAPH_STACKS, error);
    if (!graph)
        return NULL;
    RkReplay *replay = g_new(RkReplay, 1);
    *replay = (RkReplay){rk_replay_plan_new(graph), .cpus = count_cpus(run, graph)};
    double duration = rk_command_duration(dataset, experiment);
    double last_end =
        graph->last == RK_NO_THREAD ? duration : MIN((double)graph->threads[graph->last].end / 1e9, duration);
    g_clear_pointer(&graph, rk_wait_graph_free);
    calibrate(replay, last_end * 1e9);
    replay->rest += (duration - last_end) * 1e9;
    return replay;
}

void rk_replay_free(RkReplay *replay)
{
    rk_replay_plan_free(replay->plan);
    g_free(replay);
}

double rk_replay_predict(const RkReplay *replay, const double *factors)
{
    Outcome outcome = play(replay, factors, replay->foreign_queueing);
    double still_queued = outcome.queued < replay->queued ? outcome.queued / replay->queued : 1;
    double end = outcome.end + still_queued * replay->queueing_error + replay->rest;
    return end < 0 ? 0 : end / 1e9;
}

bool rk_replay_may_be_pessimistic(const RkReplay *replay)
{
    return replay->plan->has_doubtful_waits;
}

bool rk_replay_is_optimistic(const RkReplay *replay)
{
    return replay->plan->hides_dependencies;
}
