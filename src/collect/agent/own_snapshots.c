// The readings of a process's counters that only the process itself can take at the right moment.
#include "collect/agent/own_snapshots.h"
#include "collect/agent/base/connection.h"
#include "collect/agent/signals/signals.h"
#include "collect/agent/threads/thread_pool.h"
#include "collect/agent/threads/traced_call.h"
#include "collect/shared/snapshot_records.h"

#include <stdio.h>

// glibc's list of streams.
extern FILE *_IO_list_all;
void _IO_list_lock(void);
void _IO_list_unlock(void);

static bool has_named_one;

static void read_counters(RkSnapshotRecord *record, RkSnapshotKind kind)
{
    RkReading *reading = &record->reading;
    record->header = (RkRecord){.kind = RK_RECORD_SNAPSHOT};
    record->kind = kind;
    rk_reading_init(reading);
    rk_read_own_usage(reading);
    rk_read_io(reading, "/proc/self/io");
    if (reading->has_waited)
        rk_read_thread_io(reading, "/proc/thread-self/io");
    // Not the process's, which tells nothing once the main thread has ended.
    rk_read_memory(reading, rk_process->has_had_threads ? "/proc/thread-self/status" : "/proc/self/status");
    RkScheduling thread;
    if (!rk_process->has_had_threads && rk_read_sched(reading, "/proc/self/sched", &thread))
        reading->values[RK_SNAP_MIGRATIONS] = thread.migrations;
}

void rk_take_named_snapshot(const char *name, size_t size)
{
    RkSnapshotRecord record;
    has_named_one = true;
    read_counters(&record, RK_SNAPSHOT_NAMED);
    rk_trace(&record.header, sizeof record, name, size, RK_WITHOUT_STACK);
}

// `exit` flushes the streams after the last destructor, and takes the same lock to do so.
static int64_t unflushed_bytes(void)
{
    int64_t bytes = 0;
    _IO_list_lock();
    for (const FILE *stream = _IO_list_all; stream; stream = stream->_chain)
        if (stream->_fileno >= 0 && stream->_IO_write_ptr > stream->_IO_write_base)
            bytes += stream->_IO_write_ptr - stream->_IO_write_base;
    _IO_list_unlock();
    return bytes;
}

typedef struct {
    RkSnapshotKind kind;
    int64_t unflushed;
} Ending;

static void push_last(RkAgentThread *holder, void *argument)
{
    const Ending *ending = argument;
    RkSnapshotRecord record;
    read_counters(&record, ending->kind);
    int64_t *written[] = {&record.reading.values[RK_SNAP_BYTESWRITTEN],
                          &record.reading.thread_io[RK_SNAP_BYTESWRITTEN - RK_SNAP_BYTESREAD]};
    for (size_t i = 0; i < sizeof written / sizeof *written; i++)
        *written[i] += *written[i] == RK_SNAP_MISSING ? 0 : ending->unflushed;
    record.header.time = rk_now();
    rk_ring_push(holder, &record.header, sizeof record, NULL, 0);
}

static void take_last_snapshot(RkEnding how)
{
    if (!rk_shared->takes_snapshots && !has_named_one)
        return;
    Ending ending = {how == RK_ENDS_BY_EXEC ? RK_SNAPSHOT_EXEC : RK_SNAPSHOT_EXIT,
                     how == RK_ENDS_BY_EXIT ? unflushed_bytes() : 0};
    uint64_t mask = rk_block_signals();
    RkAgentThread *holder = rk_hold_ring();
    if (holder)
        rk_call_on_work_stack(push_last, holder, &ending);
    rk_release_ring(holder);
    rk_restore_signals(mask);
}
RK_AT_END(take_last_snapshot);

static void on_snapshot_signal(int number __attribute__((unused)), siginfo_t *info,
                               void *context __attribute__((unused)))
{
    if (rk_shared && !rk_has_withdrawn)
        rk_ask_for_snapshots(rk_shared, info->si_pid);
}

static void listen_for_snapshot_signal(bool is_forked)
{
    if (!is_forked && rk_shared->snapshot_signal)
        rk_set_signal_handler(rk_shared->snapshot_signal, on_snapshot_signal);
}
RK_AT_START(listen_for_snapshot_signal);
