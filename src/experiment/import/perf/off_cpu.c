#include "experiment/import/perf/off_cpu.h"

#include "experiment/import/packet_sink.h"

// A thread goes on running for a moment after its switch is sampled. A sample in that time is no sign of its return.
enum { SWITCH_NANOSECONDS = 50000 };

struct RkOffCpu {
    RkDataset *dataset;
    RkPerfTasks *tasks;
    RkPacketSink *sink;
    const RkPerfEvent *leaving;
    const RkPerfEvent *clock; // counts time on the processor; or NULL
    bool has_switch_records;
};

// What the sched_switch tracepoint says.
typedef struct {
    bool is_known;
    bool is_runnable, is_dead;
    int32_t next_tid;
} Switch;

static bool is_software(const RkPerfEvent *event, uint64_t config)
{
    return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == config;
}

static bool is_switch_tracepoint(const RkPerfEvent *event)
{
    return event->attr.type == PERF_TYPE_TRACEPOINT && event->name &&
           g_str_has_prefix(event->name, "sched:sched_switch");
}

// Its fields are: 8 common bytes, a name of 16, the thread, a priority, a `long` state, a name, the next thread and a
// priority. Finding the sample's thread in its place confirms that.
static Switch read_switch(const RkPerfRecord *record, const RkPerfSample *sample)
{
    enum { COMMON = 8, NAME = 16, SIZE_WITH_WIDE_STATE = 64, STATES = 0xff, DEAD_OR_ZOMBIE = 0x30 };
    if (!is_switch_tracepoint(record->event))
        return (Switch){0};
    RkBytes fields = sample->raw;
    rk_bytes_take(&fields, COMMON + NAME);
    int32_t tid = rk_bytes_u32(&fields);
    rk_bytes_u32(&fields);
    uint32_t state = rk_bytes_u32(&fields);
    rk_bytes_take(&fields, NAME + (rk_bytes_left(sample->raw) >= SIZE_WITH_WIDE_STATE ? sizeof(uint32_t) : 0));
    int32_t next_tid = rk_bytes_u32(&fields);
    if (fields.failed || tid != sample->tid)
        return (Switch){0};
    return (Switch){true, !(state & STATES), state & DEAD_OR_ZOMBIE, next_tid};
}

RkThreadState rk_perf_sample_state(const RkPerfRecord *record, const RkPerfSample *sample)
{
    if (is_switch_tracepoint(record->event) || is_software(record->event, PERF_COUNT_SW_CONTEXT_SWITCHES))
        return read_switch(record, sample).is_runnable ? RK_STATE_WAIT_CPU : RK_STATE_SLEEP;
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    return mode == PERF_RECORD_MISC_USER || mode == PERF_RECORD_MISC_GUEST_USER ? RK_STATE_USER : RK_STATE_SYSTEM;
}

RkOffCpu *rk_off_cpu_new(RkDataset *dataset, RkRecording *recording, const RkPerfHeader *header, RkPerfTasks *tasks)
{
    static const char *const columns[] = {RK_TIME_COLUMN, RK_THREAD_COLUMN, "STACKID", "CPUID",
                                          "MSTATE",       "NTICK_USEC",     "MEASURED"};
    RkOffCpu off_cpu = {.dataset = dataset, .tasks = tasks};
    for (size_t i = 0; i < header->events->len; i++) {
        const RkPerfEvent *event = header->events->pdata[i];
        bool sees_all = !event->attr.freq && event->attr.sample_period == 1 && !event->attr.exclude_kernel &&
                        event->attr.sample_type & PERF_SAMPLE_TIME;
        if (is_switch_tracepoint(event)
                ? sees_all || header->is_off_cpu
                : sees_all && !off_cpu.leaving && is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES))
            off_cpu.leaving = event;
        if (!off_cpu.clock &&
            (is_software(event, PERF_COUNT_SW_CPU_CLOCK) || is_software(event, PERF_COUNT_SW_TASK_CLOCK)))
            off_cpu.clock = event;
        off_cpu.has_switch_records |= event->attr.context_switch;
    }
    if (!off_cpu.leaving || !(header->is_off_cpu || off_cpu.has_switch_records))
        return NULL;
    off_cpu.has_switch_records = false; // until one is seen, since hiperf may not have kept them
    off_cpu.sink = rk_packet_sink_new(dataset, recording, RK_PACKET_CLOCK, columns, G_N_ELEMENTS(columns));
    rk_dataset_add_feature(dataset, "MSTATE.SLEEP");
    rk_dataset_add_feature(dataset, "MSTATE.WAIT_CPU");
    if (off_cpu.clock) {
        rk_dataset_add_feature(dataset, "MSTATE.USER");
        rk_dataset_add_feature(dataset, "MSTATE.SYSTEM");
    }
    return g_memdup2(&off_cpu, sizeof off_cpu);
}

void rk_off_cpu_free(RkOffCpu *off_cpu)
{
    rk_packet_sink_free(off_cpu->sink);
    g_free(off_cpu);
}

// Both ends are rounded, so that errors do not add up.
static bool add_span(RkOffCpu *off_cpu, RkImportedThread *thread, const RkPerfAbsence *span, int64_t end,
                     GError **error)
{
    int64_t microseconds = end / 1000 - span->since / 1000;
    bool is_measured = span == &thread->absence;
    return microseconds <= 0 ||
           rk_packet_sink_add(off_cpu->sink,
                              (int64_t[]){end, rk_perf_tasks_row(off_cpu->tasks, thread), span->stack, span->cpu,
                                          span->state, microseconds, is_measured},
                              error);
}

static bool come_back(RkOffCpu *off_cpu, RkImportedThread *thread, int64_t time, GError **error)
{
    if (!thread || !thread->absence.is_open)
        return true;
    thread->absence.is_open = false;
    return add_span(off_cpu, thread, &thread->absence, time, error);
}

bool rk_off_cpu_sample(RkOffCpu *off_cpu, const RkPerfRecord *record, const RkPerfSample *sample,
                       RkImportedThread *thread, uint32_t stack, int64_t time, GError **error)
{
    Switch change = read_switch(record, sample);
    if (change.is_known && !come_back(off_cpu, rk_perf_tasks_find(off_cpu->tasks, change.next_tid), time, error))
        return false;
    if (thread->tid <= 0) // a processor's idle task, or a thread that has gone
        return true;
    RkPerfAbsence span = {!change.is_dead && !thread->has_exited, time, stack, sample->cpu,
                          rk_perf_sample_state(record, sample)};
    bool leaves = record->event == off_cpu->leaving;
    if ((leaves || (!off_cpu->has_switch_records && time - thread->absence.since > SWITCH_NANOSECONDS)) &&
        !come_back(off_cpu, thread, time, error))
        return false;
    if (leaves)
        thread->absence = span;
    if (record->event != off_cpu->clock)
        return true;
    span.since = time - (int64_t)MIN(sample->period, INT64_MAX);
    return add_span(off_cpu, thread, &span, time, error);
}

bool rk_off_cpu_switch(RkOffCpu *off_cpu, uint16_t misc, RkImportedThread *thread, int64_t time, GError **error)
{
    off_cpu->has_switch_records = true;
    if (!(misc & PERF_RECORD_MISC_SWITCH_OUT))
        return come_back(off_cpu, thread, time, error);
    if (misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
        thread->absence.state = RK_STATE_WAIT_CPU;
    return true;
}

bool rk_off_cpu_finish(RkOffCpu *off_cpu, const char *path, int64_t end, GError **error)
{
    for (size_t i = 0; i < off_cpu->tasks->threads->len; i++) {
        RkImportedThread *thread = off_cpu->tasks->threads->pdata[i];
        int64_t ended = thread->process->end;
        if (!thread->has_exited && !come_back(off_cpu, thread, ended > thread->absence.since ? ended : end, error))
            return false;
    }
    if (!off_cpu->clock)
        rk_dataset_warn(off_cpu->dataset, "%s has no cpu-clock event, so `total` holds only the time off the CPU",
                        path);
    return rk_packet_sink_flush(off_cpu->sink, error);
}
