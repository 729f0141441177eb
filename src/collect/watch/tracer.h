// A tracer is a feature of the recorder: the heap, I/O, marks, snapshots, perf events and so on. The watch and the
// record reader know of them only through RkTracer. Records of all threads and processes reach a tracer in the order of
// their times. recorder/tracer_list.c says which ones a run has.
#pragma once

#include "collect/base/channel.h"
#include "collect/base/options.h"
#include "collect/code/modules.h"
#include "collect/ledger/observation.h"
#include "collect/watch/tagger.h"

// See watch.h.
typedef struct RkWatch RkWatch;
typedef struct RkProcess RkProcess;
typedef struct RkTask RkTask;

// One tracer's view of a process image. It stays valid until `end_process`.
typedef struct {
    RkProcess *watched;
    pid_t pid;
    uint32_t id; // in the experiment, once it has a thread there
    const char *name;
    void *state; // the tracer's own; NULL at first
} RkTracedProcess;

// A stack, outermost first. The agent's own frames may still be in it.
typedef struct {
    size_t depth;
    RkWalkFrame *frames;
    uint32_t *stacks; // the stack that ends at each frame
} RkTracedFrames;

// Such a frame does not lengthen the stack.
static inline bool rk_is_agent_frame(const RkTracedFrames *walk, size_t frame)
{
    return walk->stacks[frame] == (frame ? walk->stacks[frame - 1] : 0);
}

// What the heap's tracer has made of a known stack, kept beside it to save look-ups that would miss the cache.
typedef struct {
    uint32_t stack; // 0 at first
    bool is_runtime;
} RkStackMemo;

typedef struct {
    RkTracedProcess *process;
    pid_t tid;
    uint32_t thread;  // in the experiment; see RkTracer.needs_no_thread
    uint32_t stack;   // 0 if the record came without one
    uint32_t wrapper; // the address of the stack's innermost frame, if that is the agent's; else 0

    const RkTracedFrames *walk; // of that stack; seldom in the cache
    RkModule *const *modules;   // by rk_frame_object; NULL for code in no file
    RkStackMemo *memo;          // NULL unless the stack has a stack id
} RkTraceEvent;

// All borrowed, for as long as the tracer lives.
typedef struct {
    const RkOptions *options;
    RkWriter *writer;
    RkModules *modules;
    RkShared *shared;
    const RkChannel *channel;
    RkTagger *tagger; // takes its packets
    RkWatch *watch;
    size_t index; // of its state in RkProcess.traced and RkTask.tracer_states
} RkTracerContext;

// Declares a packet type and its feature. `properties` ends with NULL.
void rk_declare_packets(const RkTracerContext *context, RkPacketType type, const char *const *properties);

// As `rk_writer_add_gap`, for the packets that these RkTraceKind bits make. Returns whether any gap is new.
bool rk_gaps_add(RkWriter *writer, uint32_t process, unsigned traces, RkGapExtent extent, const char *reason);

// Says that the process's traces of these RkTraceKind bits are incomplete, so that no check passes on them, and warns
// of it. `reason` is a clause, such as "it loaded a library with dlmopen". Kinds that are not traced are passed over.
void rk_mark_partial(const RkTracerContext *context, const RkTracedProcess *process, unsigned traces,
                     const char *reason);

// At each of these, the process still has its threads.
typedef enum {
    RK_PROCESS_ATTACHED,  // it was running before the recording
    RK_PROCESS_ZOMBIE,    // the program that `collect` started has ended, and has not been waited for
    RK_PROCESS_ABANDONED, // the recording is about to end without it
    RK_PROCESS_EXECS,
    RK_PROCESS_ENDS,
} RkProcessStage;

// Any member but `create` may be left out.
typedef struct {
    // Declares its features and packets. Returns the `tracer` of the other functions, or NULL if the run needs none.
    void *(*create)(const RkTracerContext *context);
    // Frees the tracer, before the writer finishes.
    void (*finish)(void *tracer);

    // The agents' records
    RkRecordKind kind;
    size_t least_record_size;
    bool reads_calls;     // they come by the million, and their wrappers heed pauses, so they take a short cut
    bool needs_no_thread; // it reads them whatever is known of their thread: `event->thread` may be 0
    bool reads_left_out;  // also those of processes that -F leaves out
    // 8 zero bytes follow the record, so a text at its end has an end.
    void (*read)(void *tracer, const RkTraceEvent *event, const RkRecord *record);

    // A source of its own, to be merged with the rings by time. Traced calls reach the last two only under -h.
    bool (*open)(void *tracer, pid_t first_pid, bool lacks_agent, GError **error);
    void (*before_drain)(void *tracer);
    void (*after_drain)(void *tracer, int64_t time); // the rings have been read up to `time` at least
    void (*advance)(void *tracer, int64_t time);     // the next record is of that time
    void (*overhear)(void *tracer, const RkTraceEvent *event, const RkRecord *record); // another tracer has read it

    // Threads. Their state is in RkTask.tracer_states.
    void (*start_thread)(void *tracer, RkTask *task);
    void (*settle_thread)(void *tracer, RkTask *task); // before each commit, once its process has its name
    void (*end_thread)(void *tracer, RkTask *task, const RkUsage *used, int64_t time);
    void (*amend_span)(void *tracer, const RkTask *task, RkObservation *observed); // see clock_path.h

    // Processes
    void (*reach_stage)(void *tracer, RkProcess *process, RkProcessStage stage, int64_t time);
    // At an exit, a death or an exec, or when the recording ends; after its threads. Frees a state that is not NULL.
    void (*end_process)(void *tracer, RkTracedProcess *process, int64_t time);
    bool outlives_exec; // the state passes to the next program instead

    // The recorder's loop
    int64_t (*do_due)(void *tracer); // every few milliseconds. Returns the latest time for the next call
    void (*before_commit)(void *tracer);
    void (*conclude)(void *tracer); // after the last `end_process`
    // Brings facts and warnings up to date. Unless `sentences` is NULL, the user is about to be told them.
    void (*report)(void *tracer, GPtrArray *sentences);
} RkTracer;

// Makes `tracer` the one for a trace of RK_PACKET_ROWS, such as HEAP. `collect` does not link while a trace has none.
#define RK_TRACER_OF(trace, tracer) const RkTracer *const rk_tracer_of_##trace = &(tracer)
