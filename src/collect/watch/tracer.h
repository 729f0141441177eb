// A tracer turns one kind of the agents' records into packets. Records of all threads and processes reach it in the
// order of their times, and only from processes that are recorded.
#pragma once

#include "collect/base/channel.h"
#include "collect/base/options.h"
#include "collect/code/modules.h"
#include "collect/shared/protocol.h"
#include "collect/watch/gaps.h"

// One process image. It stays valid until `end_process`.
typedef struct {
    pid_t pid;
    uint32_t id; // in the experiment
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

typedef struct {
    RkTracedProcess *process;
    pid_t tid;
    uint32_t thread; // in the experiment
    uint32_t stack;  // 0 if the record came without one

    const RkTracedFrames *walk; // of that stack; seldom in the cache
    RkModule *const *modules;   // by rk_frame_object; NULL for code in no file
} RkTraceEvent;

// All borrowed, for as long as the tracer lives.
typedef struct {
    const RkOptions *options;
    RkWriter *writer;
    RkModules *modules;
    RkShared *shared;
    const RkChannel *channel;
} RkTracerContext;

// Says that the process's traces of these RkTraceKind bits are incomplete, so that no check passes on them, and warns
// of it. `reason` is a clause, such as "it loaded a library with dlmopen". Kinds that are not traced are passed over.
void rk_mark_partial(const RkTracerContext *context, const RkTracedProcess *process, unsigned traces,
                     const char *reason);

// Any function but the first two may be NULL.
typedef struct {
    unsigned traces; // the RkTraceKind bits that call for it
    RkRecordKind kind;
    size_t least_record_size;

    // Declares its features and packets.
    void *(*create)(const RkTracerContext *context);
    // 8 zero bytes follow the record, so a text at its end has an end.
    void (*read)(void *tracer, const RkTraceEvent *event, const RkRecord *record);
    // At an exit, a death or an exec, or when the recording ends. Frees `process->state`.
    void (*end_process)(void *tracer, RkTracedProcess *process, int64_t time);
    // Every few milliseconds.
    void (*after_drain)(void *tracer);
    void (*before_commit)(void *tracer);
    // After the last `end_process`, and before the writer finishes. Frees the tracer.
    void (*finish)(void *tracer);
} RkTracer;

// Ends with NULL.
enum { RK_MAX_TRACERS = 6 };
extern const RkTracer *const rk_tracers[RK_MAX_TRACERS + 1];
