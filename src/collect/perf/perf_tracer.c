// Profiling from outside the process, by perf events: the counters of -h, and the CPU time of threads that have no
// agent. Opens events once they are needed, and deals out their records.
#include "collect/perf/clock_period.h"
#include "collect/perf/probe.h"
#include "collect/perf/state.h"
#include "collect/shared/syscall.h"

#include <errno.h>
#include <inttypes.h>

#define SETTLEMENT_PERIOD RK_SECOND

static void *create(const RkTracerContext *context)
{
    RkPerf *perf = g_new(RkPerf, 1);
    *perf = (RkPerf){.watch = context->watch,
                     .index = context->index,
                     .processes = g_hash_table_new(NULL, NULL),
                     .threads = g_hash_table_new(NULL, NULL)};
    return perf;
}

static void close_events(RkPerf *perf)
{
    g_autoptr(GList) threads = g_hash_table_get_values(perf->threads);
    for (const GList *link = threads; link; link = link->next)
        rk_perf_remove_thread(perf, link->data);
}

static void finish(void *tracer)
{
    RkPerf *perf = tracer;
    close_events(perf);
    g_clear_pointer(&perf->sets, rk_event_sets_free);
    g_clear_pointer(&perf->counts, rk_counts_free);
    g_clear_pointer(&perf->kernel, rk_kernel_free);
    g_clear_pointer(&perf->namer, rk_data_namer_free);
    g_clear_pointer(&perf->cpus, g_array_unref);
    g_hash_table_unref(perf->processes);
    g_hash_table_unref(perf->threads);
    g_clear_pointer(&perf->walk, rk_user_stack_walk_free);
    g_free(perf);
}

static bool prepare(RkPerf *perf, pid_t pid)
{
    const RkOptions *options = perf->watch->options;
    if (perf->cpus)
        return perf->sets != NULL;
    perf->cpus = rk_cpus_read("/");
    g_autoptr(GRand) random = g_rand_new();
    perf->clock_period = options->period ? rk_draw_clock_period(options->period, random) : 0;
    perf->sets =
        rk_event_sets_new(&(RkEventSetSetup){perf->cpus, options->events, perf->clock_period, options->follow, pid});
    if (!perf->sets) {
        perf->refusal = errno;
        return false;
    }
    perf->watch->samples_see_kernel = rk_event_sets_see_kernel(perf->sets);
    perf->counts = rk_counts_new(perf->watch->writer, perf->watch->tagger, options->events, perf->cpus);
    perf->walk = rk_user_stack_walk_new(perf->watch->modules);
    perf->namer = rk_data_namer_new();
    perf->was_recording = !perf->watch->schedule.paused;
    return true;
}

static void cover(RkPerf *perf, pid_t pid, pid_t tid, RkEventSetWish wish)
{
    RkPerfThread *thread = rk_perf_thread(perf, tid);
    wish.sideband = !thread;
    wish.clock &= perf->watch->options->period && !(thread && thread->clock);
    if (!(wish.clock || (wish.sideband && perf->watch->options->events->len)) || !prepare(perf, pid))
        return;
    RkEventSet *set = rk_event_set_open(perf->sets, tid, wish);
    if (!set) {
        perf->refusal = errno == ESRCH ? perf->refusal : errno;
        return;
    }
    thread = thread ?: rk_perf_add_thread(perf, pid, tid, set, NULL);
    thread->process->is_launched |= wish.at_exec;
    thread->clock = wish.clock ? set : NULL;
    if (!wish.clock)
        rk_event_set_unref(set);
    RkTask *task = rk_perf_task(perf, pid, tid);
    if (task)
        rk_task_set_sampled(task, wish.clock);
}

// Fails if -h cannot be served.
static bool open_events(void *tracer, pid_t pid, bool lacks_agent, GError **error)
{
    RkPerf *perf = tracer;
    cover(perf, pid, pid, (RkEventSetWish){.clock = lacks_agent, .at_exec = !perf->watch->options->attach_pid});
    // The agent takes no samples in the kernel, so a run in which any thread has it would get only a part.
    perf->has_kernel_time = rk_perf_samples(perf, pid) && perf->watch->samples_see_kernel;
    if (perf->has_kernel_time)
        rk_writer_add_feature(perf->watch->writer, "MSTATE.KERNEL_CPU");
    if (!perf->refusal || perf->watch->options->events->len == 0)
        return true;
    g_autofree char *reason = rk_perf_explain(perf->refusal);
    g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, "cannot open the events of -h: %s", reason);
    return false;
}

static void read_loss(RkPerf *perf, const RkRingRecord *record, const RkEventSource *source)
{
    RkBytes body = record->body;
    uint64_t count = rk_perf_read_lost(&body);
    if (!source || source->role != RK_ROLE_SIDEBAND) {
        perf->lost_samples += count;
        return;
    }
    perf->lost_sideband += count;
    GHashTableIter processes;
    g_hash_table_iter_init(&processes, perf->processes);
    for (RkPerfProcess *process; g_hash_table_iter_next(&processes, NULL, (void **)&process);)
        rk_process_map_read_proc(process->map, process->pid);
}

static void read_record(RkPerf *perf, const RkRingRecord *record)
{
    const RkEventSource *source = rk_event_sets_source(perf->sets, record->id);
    if (record->type == PERF_RECORD_LOST) {
        read_loss(perf, record, source);
    } else if (rk_event_sets_is_foreign(perf->sets, record)) {
        if (source && source->role < RK_MAX_EVENTS)
            rk_counts_discount(perf->counts, source->role, record);
    } else if (record->type == PERF_RECORD_THROTTLE) {
        perf->throttles++;
    } else if (source && source->role == RK_ROLE_SIDEBAND) {
        rk_perf_read_sideband(perf, record, source->set);
    } else if (source && record->type == PERF_RECORD_SAMPLE) {
        rk_perf_read_sample(perf, record, source);
    }
}

static void advance(void *tracer, int64_t time)
{
    RkPerf *perf = tracer;
    for (RkRingRecord *record; perf->sets && (record = rk_rings_take(rk_event_sets_rings(perf->sets), time));) {
        rk_watch_follow_schedule(perf->watch, record->time);
        read_record(perf, record);
        g_free(record);
    }
}

static void before_drain(void *tracer)
{
    RkPerf *perf = tracer;
    if (!perf->sets)
        return;
    perf->settles = perf->watch->is_closing || rk_now() >= perf->next_settlement ||
                    perf->was_recording != !perf->watch->schedule.paused;
    rk_counts_read(perf->counts, perf->sets, perf->settles);
}

static void after_drain(void *tracer, int64_t time)
{
    RkPerf *perf = tracer;
    advance(perf, time);
    if (perf->settles) {
        rk_counts_settle(perf->counts, perf->was_recording);
        perf->was_recording = !perf->watch->schedule.paused;
        perf->next_settlement = time + SETTLEMENT_PERIOD;
    }
    const pid_t *wanted = (const pid_t *)perf->watch->wanted_samples->data;
    for (size_t i = 0; i < perf->watch->wanted_samples->len && !perf->watch->is_closing; i += 2)
        cover(perf, wanted[i], wanted[i + 1], (RkEventSetWish){.clock = true});
}

// Data addresses are named by the heap blocks that they lie in.
static void overhear(void *tracer, const RkTraceEvent *event, const RkRecord *record)
{
    RkPerf *perf = tracer;
    if (!perf->counts || !rk_counts_want_addresses(perf->counts) || record->kind != RK_RECORD_HEAP)
        return;
    RkPerfProcess *process = g_hash_table_lookup(perf->processes, GINT_TO_POINTER(event->process->pid));
    if (process)
        rk_data_note_heap(process->blocks, event, (const RkHeapRecord *)record);
}

static void start_thread(void *tracer, RkTask *task)
{
    rk_task_set_sampled(task, rk_perf_samples(tracer, task->proc.tid));
}

static void end_thread(void *tracer, RkTask *task, G_GNUC_UNUSED const RkUsage *used, G_GNUC_UNUSED int64_t time)
{
    RkPerf *perf = tracer;
    rk_perf_flush_task(perf, task);
    RkPerfThread *thread = rk_perf_thread(perf, task->proc.tid);
    if (!rk_process_is_recorded(task->process))
        return;
    if (thread)
        thread->ended_id = rk_task_id(task);
    if (task->process->is_first && (!perf->first_thread || task->proc.tid == task->process->pid))
        perf->first_thread = rk_task_id(task);
}

static void conclude(void *tracer)
{
    RkPerf *perf = tracer;
    if (!perf->sets)
        return;
    close_events(perf);
    perf->lost_samples = MAX(perf->lost_samples, rk_event_sets_lost(perf->sets));
    if (perf->first_thread && perf->watch->options->events->len)
        rk_counts_finish(perf->counts, perf->first_thread,
                         rk_modules_extend_named(perf->watch->modules, 0, "<Unsampled>"), perf->watch->last_end);
}

static void warn(const RkPerf *perf, const char *key, char *sentence, GPtrArray *sentences)
{
    rk_writer_set_warning(perf->watch->writer, key, sentence);
    if (sentences)
        g_ptr_array_add(sentences, sentence);
    else
        g_free(sentence);
}

static void report(void *tracer, GPtrArray *sentences)
{
    RkPerf *perf = tracer;
    if (perf->counts)
        rk_counts_report(perf->counts, sentences);
    if (perf->refusal) {
        g_autofree char *reason = rk_perf_explain(perf->refusal);
        warn(perf, "perf-refused",
             g_strdup_printf("perf events were refused, so running threads without the agent have only the totals "
                             "that /proc can tell: %s",
                             reason),
             sentences);
    }
    if (perf->lost_samples)
        warn(perf, "perf-lost",
             g_strdup_printf("%" PRIu64 " samples of perf events came too fast and were lost: totals are right, but "
                             "not their shares; choose a longer period, or raise ulimit -l",
                             perf->lost_samples),
             sentences);
    if (perf->throttles && perf->counts)
        rk_writer_add_gap(perf->watch->writer, 0, RK_PACKET_HWC, RK_GAP_SOME, "the kernel throttled its events");
    if (perf->throttles)
        warn(perf, "perf-throttled",
             g_strdup_printf("the kernel stopped events %" PRIu64 " times for sampling too fast, so their counts are "
                             "too low; choose a longer period, or raise kernel.perf_event_max_sample_rate",
                             perf->throttles),
             sentences);
    if (perf->lost_sideband)
        warn(perf, "perf-lost-news",
             g_strdup_printf("%" PRIu64 " of the kernel's records of threads and mappings were lost, so some stacks "
                             "and data addresses may be unknown",
                             perf->lost_sideband),
             sentences);
    perf->watch->losses.lost_samples += perf->lost_samples;
}

const RkTracer rk_perf_tracer = {
    .create = create,
    .finish = finish,
    .open = open_events,
    .before_drain = before_drain,
    .after_drain = after_drain,
    .advance = advance,
    .overhear = overhear,
    .start_thread = start_thread,
    .settle_thread = rk_perf_flush_task,
    .end_thread = end_thread,
    .conclude = conclude,
    .report = report,
};
