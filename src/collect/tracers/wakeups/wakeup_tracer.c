// Turns the agents' signals and waits into `wakeup` packets: one for each wait, with the thread that ended it.
#include "collect/tracers/wakeups/lineage.h"
#include "collect/tracers/wakeups/pairing.h"
#include "collect/tracers/wakeups/shared_keys.h"
#include "collect/tracers/wakeups/writing_ends.h"

#include <errno.h>

enum { STACKID, EVT_TIME, WAKETYPE, WAKECAUSE, WAKEOBJ, WAKER, WAKERSTACK, WAKELAG, COLUMNS };

static const char *const column_names[COLUMNS + 1] = {"STACKID", "EVT_TIME", "WAKETYPE",   "WAKECAUSE",
                                                      "WAKEOBJ", "WAKER",    "WAKERSTACK", "WAKELAG"};

typedef struct {
    const RkTracerContext *context;
    RkWaitObjects *objects;
    RkSharedKeys *shared_keys;
    GArray *needed; // of RkWake: what the call in hand could not have done without
} Tracer;

// One call's wait.
typedef struct {
    uint32_t thread;
    uint32_t stack;
    int64_t start, end;
    bool has_blocked;
    RkWakeType type;
    uint64_t object;
    bool is_paused; // then its record only keeps the counts right
} Wait;

static void *create(const RkTracerContext *context)
{
    Tracer *tracer = g_new(Tracer, 1);
    *tracer = (Tracer){context, rk_wait_objects_new(), rk_shared_keys_new(), g_array_new(false, false, sizeof(RkWake))};
    rk_declare_packets(context, RK_PACKET_WAKEUP, column_names);
    return tracer;
}

static void finish(void *state)
{
    Tracer *tracer = state;
    rk_wait_objects_free(tracer->objects);
    rk_shared_keys_free(tracer->shared_keys);
    g_array_unref(tracer->needed);
    g_free(tracer);
}

// `otherwise` is the cause if there is no wake. Then, or if a thread wakes itself, only a call that blocked counts.
// A WAKE_EXIT by the thread itself tells who ended the process.
static void write_wait(Tracer *tracer, const Wait *wait, RkWake wake, RkWakeCause otherwise)
{
    bool has_waker = wake.time && (wake.thread != wait->thread || wait->type == RK_WAKE_EXIT);
    if (wait->is_paused || (!has_waker && (!wait->has_blocked || (wake.time && wake.time <= wait->start))))
        return;
    const int64_t values[COLUMNS] = {
        [STACKID] = wait->stack,
        [EVT_TIME] = has_waker && wake.time <= wait->start ? 0 : wait->end - wait->start,
        [WAKETYPE] = wait->type,
        [WAKECAUSE] = has_waker ? RK_CAUSE_THREAD : otherwise,
        [WAKEOBJ] = (int64_t)(wait->object & INT64_MAX),
        [WAKER] = has_waker ? (int64_t)wake.thread : -1,
        [WAKERSTACK] = has_waker ? wake.stack : 0,
        [WAKELAG] = has_waker ? MAX(wait->end - wake.time, 0) : 0,
    };
    rk_tagger_add_packet(tracer->context->tagger, RK_PACKET_WAKEUP, wait->end, wait->thread, values);
}

// For a thread that could not have gone on from `time` without the wake, although it did not wait for it there.
static void write_dependency(Tracer *tracer, Wait wait, int64_t time, RkWake wake)
{
    wait.start = wait.end = time;
    wait.has_blocked = false;
    wake.time = MIN(wake.time, time);
    write_wait(tracer, &wait, wake, RK_CAUSE_UNKNOWN);
}

// Empties `needed`. The wait's own packet stands for the thread of `wake`.
static void write_needed(Tracer *tracer, const Wait *wait, RkWake wake)
{
    if (!tracer->needed->len)
        return;
    for (size_t i = 0; i < tracer->needed->len; i++) {
        RkWake other = g_array_index(tracer->needed, RkWake, i);
        if (!wake.time || other.thread != wake.thread)
            write_dependency(tracer, *wait, wait->end, other);
    }
    g_array_set_size(tracer->needed, 0);
}

// A process gets its number only once it has its name, so this waits for its first record, a commit or its end.
static void start_process(Tracer *tracer, RkProcess *process)
{
    RkTracedProcess *traced = &process->traced[tracer->context->index];
    if (traced->state || !rk_process_is_recorded(process) || !process->tasks->len)
        return;
    traced->state = tracer;
    RkTask *first = process->tasks->pdata[0];
    Wait wait = {.thread = rk_task_id(first), .stack = first->origin};
    RkWake wake = rk_lineage_start(tracer->objects, process, &wait.type);
    write_dependency(tracer, wait, wait.type == RK_WAKE_FORK ? MAX(process->birth, wake.time) : process->birth, wake);
}

static void settle_thread(void *tracer, RkTask *task)
{
    if (task->id >= 0)
        start_process(tracer, task->process);
}

// The agent has not announced the end, so a thread whose slot shows an open call was killed there.
static void end_killed_calls(Tracer *tracer, const RkProcess *process, int64_t time)
{
    for (size_t i = 0; i < process->tasks->len; i++) {
        RkTask *task = process->tasks->pdata[i];
        if (task->has_agent && task->gone_by && task->slot->call.start)
            write_wait(tracer, &(Wait){rk_task_id(task), .start = time, time, true, RK_WAKE_EXIT}, (RkWake){0},
                       RK_CAUSE_OUTSIDE);
    }
}

static void reach_stage(void *state, RkProcess *process, RkProcessStage stage, int64_t time)
{
    Tracer *tracer = state;
    start_process(tracer, process);
    if ((stage == RK_PROCESS_EXECS || stage == RK_PROCESS_ENDS) && rk_process_is_recorded(process) &&
        process->tasks->len)
        rk_lineage_end(tracer->objects, process, stage, time);
    if (stage == RK_PROCESS_ENDS && rk_process_is_recorded(process) && !process->exit_time) {
        end_killed_calls(tracer, process, time);
        rk_ends_note_death(tracer->objects, process, time);
    }
}

static void end_process(void *tracer, RkTracedProcess *process, G_GNUC_UNUSED int64_t time)
{
    rk_shared_keys_forget(((Tracer *)tracer)->shared_keys, process->id);
}

static RkWaitObject *find_object(Tracer *tracer, const RkTracedProcess *process, RkKeyScope scope, uint64_t key)
{
    uint64_t shared = scope == RK_KEY_SHARED ? rk_shared_key(tracer->shared_keys, process->id, process->pid, key) : 0;
    if (scope == RK_KEY_PEER)
        key = rk_wait_object(tracer->objects, key)->peer ?: ~key;
    else if (scope != RK_KEY_GLOBAL)
        key = shared ?: rk_wakeup_key(RK_WAKE_FUTEX, ~(uint64_t)process->id, key);
    return rk_wait_object(tracer->objects, key);
}

static void pair_sockets(Tracer *tracer, uint64_t one, uint64_t other)
{
    rk_wait_object(tracer->objects, one)->peer = other;
    rk_wait_object(tracer->objects, other)->peer = one;
}

static RkWake find_child(Tracer *tracer, pid_t pid, const RkWakeupRecord *record)
{
    RkWatch *watch = tracer->context->watch;
    RkProcess *child = g_hash_table_lookup(watch->processes, GINT_TO_POINTER(pid));
    if (child) {
        rk_process_identify(child);
        start_process(tracer, child);
    }
    return rk_lineage_child(tracer->objects, watch, pid, record);
}

// A signal to the process, or failing that to a group.
static RkWake find_signal(Tracer *tracer, pid_t pid, const RkWakeupRecord *record)
{
    if (record->pid)
        return find_child(tracer, record->pid, record);
    RkWakeupRecord as_signal = *record;
    as_signal.type = RK_WAKE_SIGNAL;
    RkWake wake = rk_pair_wait(rk_wait_object(tracer->objects, rk_signal_key(pid)), &as_signal);
    RkWake to_group = rk_wait_object(tracer->objects, rk_signal_key(0))->last;
    if (wake.time <= record->start && record->has_blocked)
        return to_group.other == record->signal ? rk_wake_during(to_group, record) : (RkWake){0};
    return wake;
}

// A condition's waiter must also get its mutex back.
static void read_condition(Tracer *tracer, const RkTraceEvent *event, const RkWakeupRecord *record, Wait wait,
                           RkWake wake)
{
    RkWake release = find_object(tracer, event->process, record->other_scope, record->other)->last;
    if (wake.time && release.time > wake.time + 1 && release.thread != wait.thread) {
        if (release.thread != wake.thread) {
            Wait for_signal = wait;
            for_signal.end = wait.start = wake.time + 1;
            write_wait(tracer, &for_signal, wake, RK_CAUSE_UNKNOWN);
            wait.type = RK_WAKE_MUTEX;
            wait.object = record->other;
        }
        wake = release;
    }
    write_wait(tracer, &wait, wake, RK_CAUSE_UNKNOWN);
}

static bool is_channel(RkWakeType type)
{
    return type == RK_WAKE_PIPE || type == RK_WAKE_SOCKET || type == RK_WAKE_CONNECT || type == RK_WAKE_EVENTFD ||
           type == RK_WAKE_SIGNAL;
}

// What nobody in the recording has ever written to is fed from outside. But an eventfd has another key in a process
// that got it through a socket or an exec.
static RkWakeCause cause_without_wake(RkWakeType type, const RkWaitObject *object, bool is_at_end)
{
    if (type == RK_WAKE_EVENTFD || (is_at_end && (object->closed.time || object->holders)))
        return RK_CAUSE_UNKNOWN;
    return is_channel(type) && (!object->last.time || type == RK_WAKE_CONNECT) ? RK_CAUSE_OUTSIDE : RK_CAUSE_UNKNOWN;
}

static RkWake last_close(Tracer *tracer, RkWaitObject *object, RkWakeType type, const RkWakeupRecord *record)
{
    return rk_ends_last_close(tracer->objects, tracer->context->watch, object, type, record);
}

static void read_data(Tracer *tracer, RkWaitObject *object, const RkWakeupRecord *record, const Wait *wait)
{
    RkWake wake = rk_pair_read(object, record, tracer->needed);
    bool is_cut_short = record->other && record->is_drained && record->has_blocked;
    bool is_at_end = is_cut_short || (!record->amount && !wake.time);
    if (is_at_end) {
        wake = last_close(tracer, object, record->type, record);
        rk_ends_list_closes(object, tracer->needed);
        g_clear_pointer(&object->closers, g_hash_table_unref); // a FIFO or a port may serve again
    }
    if (is_at_end && wake.thread == wait->thread)
        wake = (RkWake){0};
    write_wait(tracer, wait, wake, cause_without_wake(record->type, object, is_at_end));
    write_needed(tracer, wait, wake);
}

static void read_wait(Tracer *tracer, const RkTraceEvent *event, const RkWakeupRecord *record, Wait wait, RkWake own)
{
    if (record->type == RK_WAKE_CHILD) {
        write_wait(tracer, &wait, find_child(tracer, (pid_t)record->key, record), RK_CAUSE_OUTSIDE);
        return;
    }
    RkWaitObject *object = find_object(tracer, event->process, record->scope, record->key);
    if (is_channel(record->type))
        rk_note_read(object, record, own);
    if (record->type == RK_WAKE_PIPE || record->type == RK_WAKE_SOCKET || record->type == RK_WAKE_EVENTFD) {
        read_data(tracer, object, record, &wait);
        return;
    }
    RkWake wake = rk_pair_wait(object, record);
    if (record->type == RK_WAKE_CONNECT && record->other && wake.other)
        pair_sockets(tracer, record->other, wake.other);
    const RkTask *started =
        record->type == RK_WAKE_THREAD_START ? rk_process_find_task(event->process->watched, event->tid) : NULL;
    wait.stack = started ? started->origin : wait.stack;
    if (record->type == RK_WAKE_THREAD_START)
        write_dependency(tracer, wait, record->start, wake);
    else if (record->type == RK_WAKE_CONDITION)
        read_condition(tracer, event, record, wait, wake);
    else
        write_wait(tracer, &wait, wake, cause_without_wake(record->type, object, false));
}

// The earliest of the descriptors that became ready has ended the wait, or is what a call that did not wait depends on.
static void read_poll(Tracer *tracer, const RkTraceEvent *event, const RkWakeupRecord *record, Wait wait)
{
    const RkReadyChannel *ready = (const RkReadyChannel *)(record + 1);
    RkWake first = {0};
    RkWakeCause otherwise = RK_CAUSE_OUTSIDE;
    const RkWaitObject *ended = NULL; // if `first` is its last close
    bool needs_nobody = false;        // something was ready that no thread had to provide
    for (size_t i = 0; i < (record->header.size - sizeof *record) / sizeof *ready; i++) {
        const RkWaitObject *watch = record->other ? rk_wait_object(tracer->objects, ready[i].keys.in) : NULL;
        RkChannelKeys keys = watch ? watch->watched : ready[i].keys;
        if (keys.is_opaque || (watch && (!keys.is_known || watch->is_ambiguous)))
            otherwise = RK_CAUSE_UNKNOWN;
        needs_nobody |= !keys.type || keys.type == RK_WAKE_SIGNAL || ready[i].can_write;
        if (!keys.type)
            continue;
        RkWaitObject *in = find_object(tracer, event->process, keys.in_scope, keys.in);
        RkWake data = ready[i].can_read ? rk_pair_poll(in, keys.type, record) : (RkWake){0};
        // `select` does not tell an end from data, nor does `poll` on TCP.
        bool may_have_ended = ready[i].can_read && !data.time;
        if (may_have_ended)
            data = last_close(tracer, in, keys.type, record);
        RkWake room = ready[i].can_write && record->has_blocked
                          ? rk_wake_during(rk_wait_object(tracer->objects, keys.out)->room, record)
                          : (RkWake){0};
        RkWake wake = data.time ? data : room;
        needs_nobody |= !wake.time;
        if (may_have_ended && cause_without_wake(keys.type, in, ready[i].has_hung_up) == RK_CAUSE_UNKNOWN)
            otherwise = RK_CAUSE_UNKNOWN;
        if (wake.time && wake.time <= wait.start && record->has_blocked)
            continue;
        if (wake.time && (!first.time || wake.time < first.time)) {
            first = wake;
            ended = data.time && ready[i].has_hung_up && may_have_ended ? in : NULL;
            wait.type = data.time ? keys.type : RK_WAKE_ROOM;
            wait.object = data.time ? keys.in : keys.out;
        }
    }
    if (first.time && first.time <= wait.start && needs_nobody)
        return;
    write_wait(tracer, &wait, first, otherwise);
    if (ended)
        rk_ends_list_closes(ended, tracer->needed);
    write_needed(tracer, &wait, first);
}

static void read_watch(Tracer *tracer, const RkWakeupRecord *record)
{
    RkWaitObject *watch = rk_wait_object(tracer->objects, record->key);
    watch->is_ambiguous |= watch->watched.type && watch->watched_fd != (int)record->other;
    watch->watched = ((const RkReadyChannel *)(record + 1))->keys;
    watch->watched_fd = (int)record->other;
}

static void read_written(Tracer *tracer, const RkWakeupRecord *record, Wait wait)
{
    RkWaitObject *object = rk_wait_object(tracer->objects, record->key);
    rk_wakes_take_back(object, wait.thread, record->amount);
    RkWake wake = rk_pair_write(object, record);
    wait.type = RK_WAKE_ROOM;
    if (record->has_blocked && wake.time)
        write_wait(tracer, &wait, wake, RK_CAUSE_UNKNOWN);
}

// The last to arrive did not wait, but depends on all the others.
static void complete_barrier(Tracer *tracer, RkWaitObject *barrier, Wait wait)
{
    while (barrier->queued)
        write_dependency(tracer, wait, wait.end, rk_wakes_take(barrier, 1, INT64_MAX));
}

static void end_threads(Tracer *tracer, const RkProcess *process, RkWake exit)
{
    for (size_t i = 0; i < process->tasks->len; i++)
        write_dependency(tracer, (Wait){rk_task_id(process->tasks->pdata[i]), .type = RK_WAKE_EXIT}, exit.time, exit);
}

static void read_signal(Tracer *tracer, const RkTraceEvent *event, const RkWakeupRecord *record, Wait wait, RkWake own)
{
    if (record->type == RK_WAKE_CHILD) {
        end_threads(tracer, event->process->watched, own);
        rk_ends_note_exit(tracer->objects, own);
    }
    if (record->type == RK_WAKE_FORK || record->type == RK_WAKE_EXEC || record->type == RK_WAKE_CHILD) {
        rk_lineage_note(tracer->objects, record->type, own);
        return;
    }
    RkWaitObject *object = find_object(tracer, event->process, record->scope, record->key);
    rk_note_signal(object, record, own);
    if (record->type == RK_WAKE_BARRIER && object->queued >= (int64_t)record->other)
        complete_barrier(tracer, object, wait);
}

static void read_record(void *state, const RkTraceEvent *event, const RkRecord *header)
{
    Tracer *tracer = state;
    const RkWakeupRecord *record = (const RkWakeupRecord *)header;
    RkTracedProcess *process = event->process;
    if (!process->state)
        start_process(tracer, process->watched);
    RkWake own = {header->time, event->thread, event->stack, record->amount, record->other, process->pid};
    Wait wait = {event->thread,       event->stack, record->start, header->time,
                 record->has_blocked, record->type, record->key,   !header->has_stack};
    bool has_waited = record->action == RK_WAKEUP_WAIT || record->action == RK_WAKEUP_POLL;
    if (has_waited && record->error) {
        wait.type = record->error != EINTR ? wait.type : record->pid ? RK_WAKE_CHILD : RK_WAKE_SIGNAL;
        write_wait(tracer, &wait, record->error == EINTR ? find_signal(tracer, process->pid, record) : (RkWake){0},
                   record->error == EINTR                                  ? RK_CAUSE_OUTSIDE
                   : record->error == ETIMEDOUT || record->error == EAGAIN ? RK_CAUSE_TIMEOUT
                                                                           : RK_CAUSE_UNKNOWN);
        return;
    }
    switch ((RkWakeupAction)record->action) {
    case RK_WAKEUP_SIGNAL:
        read_signal(tracer, event, record, wait, own);
        break;
    case RK_WAKEUP_WAIT:
        read_wait(tracer, event, record, wait, own);
        break;
    case RK_WAKEUP_POLL:
        read_poll(tracer, event, record, wait);
        break;
    case RK_WAKEUP_WRITTEN:
        read_written(tracer, record, wait);
        break;
    case RK_WAKEUP_SHELL:
        wait.has_blocked = true;
        write_wait(tracer, &wait, find_child(tracer, rk_lineage_latest_child(tracer->objects, wait.thread), record),
                   RK_CAUSE_OUTSIDE);
        break;
    case RK_WAKEUP_READING:
        rk_note_read(find_object(tracer, process, record->scope, record->key), record, own);
        break;
    case RK_WAKEUP_CLOSE:
        rk_ends_note_close(find_object(tracer, process, record->scope, record->key), own);
        break;
    case RK_WAKEUP_HOLD:
        rk_ends_note_hold(rk_wait_object(tracer->objects, record->key), own);
        break;
    case RK_WAKEUP_WATCH:
        if (header->size >= sizeof *record + sizeof(RkReadyChannel))
            read_watch(tracer, record);
        break;
    case RK_WAKEUP_PAIR:
        pair_sockets(tracer, record->key, record->other);
        break;
    case RK_WAKEUP_COUNT: {
        RkWaitObject *object = find_object(tracer, process, record->scope, record->key);
        rk_wakes_drop_before(object, INT64_MAX);
        rk_wakes_push(object, (RkWake){.amount = record->amount}, 1, true);
        break;
    }
    }
}

static void before_commit(void *tracer)
{
    rk_wait_objects_forget_idle(((Tracer *)tracer)->objects);
}

static const RkTracer wakeup_tracer = {
    .create = create,
    .finish = finish,
    .kind = RK_RECORD_WAKEUP,
    .least_record_size = sizeof(RkWakeupRecord),
    .reads_calls = true,
    .read = read_record,
    .settle_thread = settle_thread,
    .reach_stage = reach_stage,
    .end_process = end_process,
    .before_commit = before_commit,
};
RK_TRACER_OF(WAKEUP, wakeup_tracer);
