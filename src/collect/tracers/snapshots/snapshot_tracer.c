// Turns readings of each process's counters, from its agent and from outside, into snapshot packets.
#include "collect/shared/snapshot_records.h"
#include "collect/tracers/snapshots/outside.h"
#include "collect/watch/clock_path.h"

// A process may die without a word, so it is also read between snapshots, less often as it grows older.
#define FIRST_GLANCE (20 * RK_MILLISECOND)
#define LONGEST_GLANCE_PERIOD RK_SECOND
#define GLANCE_PERIOD_PER_THREAD (2 * RK_MILLISECOND) // each has a file to read

// One without the agent never says that it ends, so its last reading should miss at most one part in so many.
enum { GLANCES_WITHOUT_AGENT = 50 };

// One process id, from its fork through every exec.
typedef struct {
    RkOutside outside;
    bool has_opened_events;
    bool has_had_threads;
    int64_t agent_bytes;                 // read to make readings
    int64_t children_io[RK_IO_COUNTERS]; // of those that have ended, with their own children's
    int64_t whole_io[RK_IO_COUNTERS];    // as the kernel counts it, and will add it to the parent's
    int64_t told_io[RK_IO_COUNTERS];     // the part of that which the parent knows of
    int64_t earlier_peak;                // of the programs before this one

    RkReading latest;  // of the program alone
    RkReading written; // as of the last snapshot
    int64_t written_time;
    RkSnapshotKind ending; // why `latest` would be the last
    uint32_t thread;       // 0 until it is known
    bool has_snapshot;
    int64_t next_glance;
    size_t old_threads; // of the program before an exec, that are still to be ended
} History;

typedef struct {
    const RkTracerContext *context;
    RkWatch *watch;
    uint32_t counters; // a bit for each that packets have
    bool is_declared;
    int64_t next_periodic;
    uint32_t requests; // that have been met
} Tracer;

static void declare(Tracer *snapshots)
{
#define PROPERTY_NAME(property, ...) #property,
    static const char *const names[] = {RK_SNAPSHOT_COUNTERS(PROPERTY_NAME)};
    const char *columns[RK_SNAP_COUNTERS + 3] = {"SNAPKIND", "SNAPTIME"};
    for (size_t i = 0, count = 2; i < RK_SNAP_COUNTERS; i++)
        if (snapshots->counters >> i & 1)
            columns[count++] = names[i];
    rk_declare_packets(snapshots->context, RK_PACKET_SNAPSHOT, columns);
    rk_writer_declare_intervals(snapshots->watch->writer);
    snapshots->is_declared = true;
}

static void *create(const RkTracerContext *context)
{
    RkWatch *watch = context->watch;
    const RkOptions *options = watch->options;
    Tracer *snapshots = RK_NEW((Tracer){context, watch, .counters = rk_outside_probe(options->snapshots_count_events)});
    g_autofree char *period = g_strdup_printf("every %g s", (double)options->snapshot_period / RK_SECOND);
    rk_writer_set_fact(watch->writer, "snapshots", "Snapshots", options->snapshot_period ? period : "off");
    if (options->snapshot_period || options->snapshot_signal)
        declare(snapshots);
    return snapshots;
}

static History *history_of(Tracer *snapshots, RkProcess *process)
{
    void **state = &process->traced[snapshots->context->index].state;
    if (!*state) {
        History *history = *state =
            RK_NEW((History){{snapshots->context, process->pid, .io_fd = -1}, .ending = RK_SNAPSHOT_LAST_SEEN});
        rk_reading_init(&history->latest);
        rk_reading_init(&history->written);
    }
    return *state;
}

static void end_process(G_GNUC_UNUSED void *tracer, RkTracedProcess *process, G_GNUC_UNUSED int64_t time)
{
    rk_outside_clear(&((History *)process->state)->outside);
    g_free(process->state);
}

// Leaves out the I/O of the agent, and that of children, which have snapshots of their own. A child that has ended is
// taken to have been waited for; until it is, too much is left out, and the next reading makes up for that.
static void keep_own_io(History *history, RkReading *reading)
{
    for (size_t i = 0; i < RK_IO_COUNTERS; i++) {
        int64_t *value = &reading->values[RK_SNAP_BYTESREAD + i];
        if (*value == RK_SNAP_MISSING)
            continue;
        history->whole_io[i] = *value + (i == 0 ? reading->bytes_used : 0);
        if (reading->has_waited && (history->has_had_threads || reading->thread_io[i] == RK_SNAP_MISSING))
            *value = MAX(*value - history->children_io[i], reading->thread_io[i]);
        else if (reading->has_waited)
            *value = reading->thread_io[i];
        *value = MAX(*value - (i == 0 ? history->agent_bytes : 0), 0);
    }
    history->agent_bytes += reading->bytes_used;
}

static void accept(Tracer *snapshots, RkProcess *process, RkReading *reading)
{
    History *history = history_of(snapshots, process);
    history->has_had_threads |= process->tasks->len > 1;
    keep_own_io(history, reading);
    // A process that is ending has no memory left to tell of.
    for (size_t i = 0; i < RK_SNAP_COUNTERS; i++)
        if (reading->values[i] == RK_SNAP_MISSING && rk_snapshot_is_level(i))
            reading->values[i] = history->latest.values[i];
    // The kernel keeps the peak by a rougher count than the size, so it can seem to fall.
    reading->values[RK_SNAP_RSSPEAK] = MAX(reading->values[RK_SNAP_RSSPEAK], history->written.values[RK_SNAP_RSSPEAK]);
    history->latest = *reading;
}

// Readings from outside split the CPU time roughly, so one part may seem to shrink. Their sum stays exact.
static void keep_cpu_growing(const int64_t *before, int64_t *now)
{
    int64_t user = MAX(before[RK_SNAP_UTIME], 0), system = MAX(before[RK_SNAP_STIME], 0);
    int64_t total = MAX(now[RK_SNAP_UTIME] + now[RK_SNAP_STIME], user + system);
    if (now[RK_SNAP_UTIME] == RK_SNAP_MISSING)
        return;
    now[RK_SNAP_STIME] = CLAMP(now[RK_SNAP_STIME], system, total - user);
    now[RK_SNAP_UTIME] = total - now[RK_SNAP_STIME];
}

static void write_snapshot(Tracer *snapshots, RkProcess *process, uint32_t thread, int64_t time, RkSnapshotKind kind,
                           const char *name)
{
    History *history = history_of(snapshots, process);
    if (!snapshots->is_declared)
        declare(snapshots);
    int64_t start = history->has_snapshot ? history->written_time : process->birth, *before = history->written.values;
    time = MAX(time, start + 1);
    keep_cpu_growing(before, history->latest.values);
    int64_t values[RK_SNAP_COUNTERS + 2] = {kind, time - start}, *cell = values + 2;
    for (size_t i = 0; i < RK_SNAP_COUNTERS; i++) {
        int64_t value = history->latest.values[i];
        if (value != RK_SNAP_MISSING && !rk_snapshot_is_level(i)) {
            value = MAX(value - MAX(before[i], 0), 0);
            before[i] = MAX(before[i], 0) + value;
        }
        if (rk_snapshot_is_level(i))
            before[i] = value;
        if (snapshots->counters >> i & 1)
            *cell++ = value;
    }
    rk_tagger_add_packet(process->watch->tagger, RK_PACKET_SNAPSHOT, time, thread, values);
    rk_writer_end_interval(process->watch->writer, thread, time, name, kind >= RK_SNAPSHOT_EXEC);
    if (kind < RK_SNAPSHOT_EXEC)
        rk_process_add_boundary(process, time);
    history->written_time = time;
    history->has_snapshot = true;
    history->thread = history->thread ?: thread;
}

// 0 if there is none.
static uint32_t first_thread(Tracer *snapshots, RkProcess *process)
{
    History *history = history_of(snapshots, process);
    return history->thread = process->tasks->len ? rk_task_id(process->tasks->pdata[0]) : history->thread;
}

static bool read_from_outside(Tracer *snapshots, RkProcess *process)
{
    pid_t tid = process->pid;
    for (size_t i = process->tasks->len; i-- > 0;) {
        const RkTask *task = process->tasks->pdata[i];
        tid = task->gone_by ? tid : task->proc.tid;
    }
    RkReading reading;
    if (!rk_outside_read(&history_of(snapshots, process)->outside, tid, &reading))
        return false;
    accept(snapshots, process, &reading);
    history_of(snapshots, process)->ending = RK_SNAPSHOT_LAST_SEEN;
    return true;
}

static void prepare(Tracer *snapshots, RkProcess *process)
{
    RkWatch *watch = process->watch;
    History *history = history_of(snapshots, process);
    if (process->pid == watch->root_pid)
        rk_outside_hold_io(&history->outside);
    if (watch->options->snapshots_count_events && !history->has_opened_events)
        rk_outside_open_events(&history->outside, snapshots->counters);
    history->has_opened_events = true;
}

// While a process changes its program or ends, /proc may tell of either side.
static bool is_steady(Tracer *snapshots, RkProcess *process, int64_t now)
{
    return now >= process->quiet_until && process->tasks->len > 0 && !process->exec.path && !process->exit_time &&
           !process->is_replaced && !process->has_ended && history_of(snapshots, process)->ending != RK_SNAPSHOT_EXIT;
}

static void visit(Tracer *snapshots, RkProcess *process, int64_t now, bool is_periodic, bool is_asked)
{
    prepare(snapshots, process);
    History *history = history_of(snapshots, process);
    bool glances = now >= history->next_glance && (!process->image || now - process->birth >= FIRST_GLANCE);
    if (!(is_periodic || is_asked || glances) || !is_steady(snapshots, process, now) ||
        !read_from_outside(snapshots, process))
        return;
    int64_t period = (now - process->birth) / (process->image ? 2 : GLANCES_WITHOUT_AGENT);
    history->next_glance = now + MAX(CLAMP(period, FIRST_GLANCE / 2, LONGEST_GLANCE_PERIOD),
                                     process->tasks->len * GLANCE_PERIOD_PER_THREAD);
    if (!is_periodic && !is_asked)
        return;
    rk_process_identify(process);
    if (rk_process_is_recorded(process))
        write_snapshot(snapshots, process, first_thread(snapshots, process), rk_now(),
                       is_asked ? RK_SNAPSHOT_SIGNAL : RK_SNAPSHOT_PERIODIC, is_asked ? "signal" : "");
}

// Reads the counters now, for want of a later reading.
static void glance(Tracer *snapshots, RkProcess *process)
{
    if (snapshots->is_declared && is_steady(snapshots, process, INT64_MAX))
        read_from_outside(snapshots, process);
}

// The sums of a process that was running before the recording start from now.
static void skip_past(Tracer *snapshots, RkProcess *process)
{
    glance(snapshots, process);
    History *history = history_of(snapshots, process);
    history->written = history->latest;
    for (size_t i = RK_SNAP_FIRST_EVENT; i < RK_SNAP_COUNTERS; i++)
        history->written.values[i] = RK_SNAP_MISSING;
    history->outside.earlier_cpu =
        MAX(history->latest.values[RK_SNAP_UTIME], 0) + MAX(history->latest.values[RK_SNAP_STIME], 0);
}

static int64_t take_due(void *tracer)
{
    Tracer *snapshots = tracer;
    RkWatch *watch = snapshots->watch;
    if (!snapshots->is_declared)
        return INT64_MAX;
    int64_t now = rk_now(), period = watch->options->snapshot_period;
    uint32_t requests = rk_channel_shared(watch->channel)->snapshot_requests;
    bool is_periodic = snapshots->next_periodic && now >= snapshots->next_periodic,
         is_asked = requests != snapshots->requests;
    snapshots->requests = requests;
    if (period && !snapshots->next_periodic)
        snapshots->next_periodic = watch->schedule.since + period;
    else if (period && is_periodic)
        snapshots->next_periodic += ((now - snapshots->next_periodic) / period + 1) * period;
    GHashTableIter processes;
    g_hash_table_iter_init(&processes, watch->processes);
    for (RkProcess *process; g_hash_table_iter_next(&processes, NULL, (void **)&process);)
        if (rk_process_is_recorded(process))
            visit(snapshots, process, now, is_periodic, is_asked);
    return snapshots->next_periodic ?: INT64_MAX;
}

// As soon as it says that it ends, since the parent's next reading may follow at once.
static void tell_parent(Tracer *snapshots, RkProcess *process)
{
    History *history = history_of(snapshots, process);
    RkProcess *parent = g_hash_table_lookup(process->watch->processes, GINT_TO_POINTER(process->parent_pid));
    for (size_t i = 0; parent && i < RK_IO_COUNTERS; i++) {
        history_of(snapshots, parent)->children_io[i] += history->whole_io[i] - history->told_io[i];
        history->told_io[i] = history->whole_io[i];
    }
}

static void read_record(void *tracer, const RkTraceEvent *event, const RkRecord *header)
{
    Tracer *snapshots = tracer;
    RkProcess *process = event->process->watched;
    uint32_t thread = event->thread;
    const RkSnapshotRecord *record = (const RkSnapshotRecord *)header;
    History *history = history_of(snapshots, process);
    RkReading reading = record->reading;
    for (size_t i = 0; i < RK_SNAP_COUNTERS; i++) // the program may have written over it
        reading.values[i] = CLAMP(reading.values[i], RK_SNAP_MISSING, INT64_MAX / 4);
    bool is_last = record->kind != RK_SNAPSHOT_NAMED;
    rk_outside_complete(&history->outside, &history->written, &reading, is_last);
    accept(snapshots, process, &reading);
    history->ending = !is_last                           ? RK_SNAPSHOT_LAST_SEEN
                      : record->kind == RK_SNAPSHOT_EXEC ? RK_SNAPSHOT_EXEC
                                                         : RK_SNAPSHOT_EXIT;
    history->thread = history->thread ?: thread;
    if (history->ending == RK_SNAPSHOT_EXIT)
        tell_parent(snapshots, process);
    if (!is_last && thread)
        write_snapshot(snapshots, process, thread, record->header.time, RK_SNAPSHOT_NAMED, record->name);
}

static void end_thread(void *tracer, RkTask *task, const RkUsage *used, G_GNUC_UNUSED int64_t time)
{
    Tracer *snapshots = tracer;
    g_free(task->tracer_states[snapshots->context->index]); // see outside.h
    History *history = history_of(snapshots, task->process);
    if (history->old_threads > 0) {
        history->old_threads--;
        return;
    }
    if (task->proc.tid == task->process->pid)
        return;
    history->has_had_threads = history->outside.has_lost_threads = true;
    history->outside.has_lost_switches |= !task->has_agent;
    history->outside.lost_voluntary_switches += task->has_agent ? used->blocks : 0;
    history->outside.lost_involuntary_switches += task->has_agent ? used->preemptions : 0;
}

static void see_zombie(Tracer *snapshots, RkProcess *process)
{
    const struct rusage *usage = &process->watch->root_usage;
    int64_t resident_peak = usage->ru_maxrss * 1024;
    if (!snapshots->is_declared || !rk_process_is_recorded(process))
        return;
    History *history = history_of(snapshots, process);
    RkSnapshotKind ending = history->ending;
    RkReading own = history->latest;
    // Threads that died with the process have taken their counts with them.
    history->outside.has_lost_threads |= process->tasks->len > 1;
    history->outside.has_lost_switches |= process->tasks->len > 1;
    first_thread(snapshots, process);
    if (!read_from_outside(snapshots, process))
        return;
    int64_t *values = history->latest.values;
    keep_cpu_growing(own.values, values);
    if (!history->latest.has_waited && usage->ru_minflt) {
        values[RK_SNAP_NVCSW] = usage->ru_nvcsw;
        values[RK_SNAP_NIVCSW] = usage->ru_nivcsw;
    }
    for (size_t i = RK_SNAP_MINFLT; i < RK_SNAP_COUNTERS; i++)
        if (ending == RK_SNAPSHOT_EXIT || values[i] != RK_SNAP_MISSING)
            values[i] = MAX(values[i], own.values[i]);
    if (ending != RK_SNAPSHOT_EXIT && !history->latest.has_waited && resident_peak > history->earlier_peak)
        values[RK_SNAP_RSSPEAK] = MAX(values[RK_SNAP_RSSPEAK], resident_peak);
    history->ending = ending == RK_SNAPSHOT_EXIT ? ending : RK_SNAPSHOT_LAST_SEEN;
}

static void write_last(Tracer *snapshots, RkProcess *process, int64_t time, bool by_exec)
{
    static const char *const names[] = {
        [RK_SNAPSHOT_EXEC] = "exec", [RK_SNAPSHOT_EXIT] = "exit", [RK_SNAPSHOT_LAST_SEEN] = "last seen"};
    History *history = history_of(snapshots, process);
    if (history->ending == RK_SNAPSHOT_EXEC && !by_exec) // one that failed
        history->ending = RK_SNAPSHOT_LAST_SEEN;
    if (snapshots->is_declared && rk_process_is_recorded(process) && first_thread(snapshots, process)) {
        write_snapshot(snapshots, process, history->thread, time, history->ending, names[history->ending]);
        if (snapshots->counters >> RK_SNAP_BYTESREAD & 1 && history->latest.values[RK_SNAP_UTIME] != RK_SNAP_MISSING &&
            history->written.values[RK_SNAP_BYTESREAD] == RK_SNAP_MISSING && process->is_unreadable)
            rk_writer_set_warning(process->watch->writer, "snapshot-io",
                                  "the kernel refused the I/O counters of some processes, which bytesread, "
                                  "byteswritten, diskread and diskwritten leave out");
    }
    if (!by_exec) {
        tell_parent(snapshots, process);
        return;
    }
    // The sums go on. Those of a program that is left out are nobody's.
    history->earlier_peak = MAX(history->earlier_peak, history->latest.values[RK_SNAP_RSSPEAK]);
    if (!rk_process_is_recorded(process))
        history->written = history->latest;
    history->outside.has_lost_threads |= process->tasks->len > 1;
    history->written.values[RK_SNAP_RSSPEAK] = RK_SNAP_MISSING;
    rk_reading_init(&history->latest);
    history->ending = RK_SNAPSHOT_LAST_SEEN;
    history->thread = 0;
    history->has_snapshot = false;
    history->next_glance = 0;
    history->old_threads = process->tasks->len;
}

static void reach_stage(void *tracer, RkProcess *process, RkProcessStage stage, int64_t time)
{
    if (stage == RK_PROCESS_ATTACHED)
        skip_past(tracer, process);
    else if (stage == RK_PROCESS_ZOMBIE)
        see_zombie(tracer, process);
    else if (stage == RK_PROCESS_ABANDONED)
        glance(tracer, process);
    else
        write_last(tracer, process, time, stage == RK_PROCESS_EXECS);
}

const RkTracer rk_snapshot_tracer = {
    .create = create,
    .finish = g_free,
    .kind = RK_RECORD_SNAPSHOT,
    .least_record_size = sizeof(RkSnapshotRecord),
    .needs_no_thread = true,
    .reads_left_out = true,
    .read = read_record,
    .end_thread = end_thread,
    .reach_stage = reach_stage,
    .end_process = end_process,
    .outlives_exec = true,
    .do_due = take_due,
};
