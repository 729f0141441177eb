// What the agent and `collect` say to each other through shared memory. Both come from one build, and none of this
// reaches the disk.
//
// The memory is one sparse memfd: an RkShared, then a ring for each slot. A thread owns a slot and appends records to
// its ring. The slot serves the process's later threads too, and `collect` frees it when the process has gone.
#pragma once

#include "collect/shared/activity.h"
#include "experiment/format/schema.h"
#include "unwind/walk.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

// glibc keeps this signal for setuid in threaded programs. Its functions refuse to block, catch, reset or wait for
// it, so the program can neither see our samples nor get in their way.
enum { RK_SAMPLE_SIGNAL = 33 };

enum {
    RK_PAGE_SIZE = 4096, // the least
    RK_LARGEST_PAGE_SIZE = 64 << 10,
    RK_MAX_SLOTS = 1 << 15,
    RK_RING_SIZE = 128 << 10,
    RK_GROWN_RING_SIZE = 2 << 20, // for a thread whose traced calls have filled its ring
    RK_SAMPLED_COUNTERS = 1 << 18,
    RK_MAX_RECORD_SIZE = 48 << 10,
    RK_MAX_COMMAND_LINE = 32 << 10,
    RK_TOGGLE_TIMES = 1024,
    RK_SECURED_FILES = 256,
    RK_MAX_PATH = 4096,
    RK_MAX_LOG_PREFIX = 1024,
    RK_THREAD_NAME_SIZE = 16,
    RK_THREAD_OBJECTS = RK_WALK_MAX_FRAMES, // how many objects a thread has numbers for at a time
};

// Parts of a thread's time that the agent has summed since it started there, in nanoseconds.
typedef struct {
    int64_t call_cpu;     // on the CPU in wrapped calls (see agent/threads/call_timer.h)
    int64_t brief_waits;  // off the CPU in those that are not reported one by one
    int64_t overhead_cpu; // the agent's own, where no sample can hit it
    int64_t stalls;       // waiting for room in a ring
} RkSpent;

// The wrapped call that a thread is in. A longjmp or a cancellation may have left it behind.
typedef struct {
    int64_t start;  // 0 if there is none
    int64_t cpu;    // the thread's CPU clock then
    uint64_t frame; // the wrapper's frame pointer
    uint64_t function;
} RkOpenCall;

// A wrapped call of this length is reported with its start and end.
enum { RK_SHORTEST_TIMED_WAIT = 1000000 };

// libc's frames under a wrapper are smaller than this, and a signal's frame is larger.
static inline bool rk_is_near_call(const volatile RkOpenCall *call, uint64_t sp)
{
    return call->start && call->frame - sp < 1024;
}

// A high-resolution timer that outlives an exec would kill the new program. Whoever marks the slot first goes ahead: a
// thread that finds RK_EXEC_GUARD_TIMER waits until `collect` has read of its exec, and so has ended the timer.
typedef enum { RK_EXEC_GUARD_NONE, RK_EXEC_GUARD_TIMER, RK_EXEC_GUARD_EXEC } RkExecGuard;

typedef struct {
    _Alignas(64) _Atomic uint64_t image;      // the process image that owns the slot; 0 if it is free
    _Atomic uint64_t head;                    // bytes written; it moves last, so a crash never exposes half a record
    _Atomic uint64_t tail;                    // bytes read
    _Atomic uint32_t ring_size;               // changes only while the ring is empty
    volatile bool keeps_step;                 // its wake-ups keep step with the kernel's tick
    volatile bool has_hires_timer;            // set by `collect`
    _Atomic uint8_t exec_guard;               // RkExecGuard
    volatile RkActivity activity;             // of the thread that owns the slot
    volatile uint16_t rounds[RK_TEAM_DEPTHS]; // see RkOpenmpTeam
    volatile RkOpenCall call;
    volatile RkSpent spent;
} RkSlot;
_Static_assert(sizeof(RkSlot) == 128, "no two threads' slots share a line of the cache");

// The record of the call that a slot's thread is in, for `collect` to read should the thread end there. It starts with
// an RkRecord, whose time is the call's start and whose size is 0 between calls.
typedef struct {
    _Alignas(64) uint64_t words[8];
} RkPendingCall;

// When a perf event's signal cannot be queued, the kernel sends SIGIO, which kills. So an agent can have them ended.
typedef enum { RK_HIRES_TIMERS_OFF, RK_HIRES_TIMERS_ON, RK_HIRES_TIMERS_UNWANTED } RkHiresTimers;
enum { RK_LEAST_PENDING_SIGNALS = 1024 };

typedef enum { RK_PAUSED_BY_SIGNAL = 1, RK_PAUSED_BY_WINDOW = 2 } RkPause;

typedef struct {
    uint32_t kinds;            // of RkTraceKind
    int64_t heap_sample_bytes; // 0 for every block
    int64_t sync_threshold;    // nanoseconds; only longer waits count. -1 for every call
} RkTraceSettings;

typedef enum { RK_OPENMP_OFF, RK_OPENMP_ON, RK_OPENMP_ON_LIBOMP } RkOpenmpMode;

// See shared/openmp_records.h.
typedef struct {
    RkOpenmpMode mode;
    bool announces_joins;
    _Atomic uint32_t findings;
    _Atomic uint32_t last_region_site;
} RkOpenmpShared;

typedef struct {
    uint64_t token;                 // random: tells this run's memory from any other file
    pthread_mutex_t recorder_alive; // robust, and held for as long as anyone reads the rings
    int32_t recorder_pid;
    int32_t recorder_fd;    // the memfd, as the recorder has it
    uint64_t pid_namespace; // 0 if unknown
    int64_t start_date;     // CLOCK_REALTIME_COARSE, as files have it
    int64_t period;         // between samples, in nanoseconds; 0 for none
    int64_t kernel_tick;
    bool timers_interrupt; // system calls
    bool follow;
    RkTraceSettings trace;
    _Atomic uint8_t paused;        // of RkPause
    int32_t pause_signal;          // or 0
    bool takes_snapshots;          // at each process's end
    int32_t snapshot_signal;       // or 0
    _Atomic uint32_t hires_timers; // RkHiresTimers
    char agent_path[RK_MAX_PATH];
    char companions[2 * RK_MAX_PATH]; // libraries that are preloaded after the agent; a colon precedes each
    RkOpenmpShared openmp;
    char race_logs[RK_MAX_LOG_PREFIX]; // see shared/race_records.h

    _Atomic uint64_t last_toggle; // see pause.h
    _Atomic uint32_t toggles;
    _Atomic int64_t toggle_times[RK_TOGGLE_TIMES]; // each is 0 again once it has been read

    int32_t parent_pid;                     // the program's
    _Atomic int32_t signalled_parent[NSIG]; // by signal: the last descendant that sent it there

    _Atomic uint64_t last_snapshot_signal;
    _Atomic uint32_t snapshot_requests;
    _Atomic uint64_t last_ticket;
    _Atomic uint64_t last_fork; // by a thread that has marks

    _Atomic uint64_t secured_files[RK_SECURED_FILES]; // see agent/process/fleeting.c

    _Atomic uint64_t last_image;
    _Atomic uint64_t last_opening; // of a file, in any process
    _Atomic uint64_t lost_samples;
    _Atomic uint32_t doorbell; // a futex, counted up when a ring wants draining before its time
    _Atomic bool has_rung;     // since the last drain began
    uint32_t ring_spacing;     // the size that a ring can grow to
    uint32_t slot_count;
    _Atomic uint32_t slots_used;                                                // no later slot was ever taken
    _Alignas(RK_PAGE_SIZE) _Atomic uint8_t sampled_blocks[RK_SAMPLED_COUNTERS]; // see shared/heap_records.h
    RkSlot slots[RK_MAX_SLOTS];
    RkPendingCall pending_calls[RK_MAX_SLOTS];
} RkShared;

// No runtime tells a worker that its region has ended: it just goes on waiting, now for the next.
static inline RkActivity rk_slot_activity(const RkShared *shared, const RkSlot *slot)
{
    RkActivity activity = slot->activity;
    RkOpenmpTeam team = activity.team;
    uint8_t *state = &activity.states[RK_RUNTIME_OPENMP];
    if (*state == RK_OMP_IMPLICIT_BARRIER && team.word && team.depth < RK_TEAM_DEPTHS &&
        shared->slots[team.leader % RK_MAX_SLOTS].rounds[team.depth] != team.round)
        *state = RK_OMP_IDLE;
    // A thread that waits in OpenMP does no work for its MPI rank, however busily it spins.
    bool waits = (*state >= RK_OMP_IMPLICIT_BARRIER && *state <= RK_OMP_IDLE) ||
                 (*state >= RK_OMP_LOCK_WAIT && *state <= RK_OMP_TASK_WAIT);
    if (waits && activity.states[RK_RUNTIME_MPI] == RK_MPI_STATE_WORK)
        activity.states[RK_RUNTIME_MPI] = RK_MPI_STATE_NONE;
    return activity;
}

static inline uint64_t rk_ring_offset(uint32_t slot, uint32_t ring_spacing)
{
    return ((sizeof(RkShared) - 1) | (RK_LARGEST_PAGE_SIZE - 1)) + 1 + (uint64_t)slot * ring_spacing;
}

// What a thread has used since it was made, which may be before its last exec. Times are nanoseconds.
typedef struct {
    int64_t time; // CLOCK_MONOTONIC
    int64_t cpu;
    int64_t system; // the part of `cpu` in the kernel
    int64_t wait;   // for a CPU; -1 if not known
    int64_t blocks; // how often it gave up the CPU
    int64_t preemptions;
    RkSpent spent;
} RkUsage;

// Why a program gets no agent.
typedef enum {
    RK_AGENT_LOADS,
    RK_AGENT_NOT_FOLLOWING,
    RK_AGENT_STATIC,
    RK_AGENT_SETUID,
    RK_AGENT_OTHER_MACHINE,
    RK_AGENT_OTHER_LIBC,
    RK_AGENT_OUT_OF_REACH,
    RK_AGENT_SANDBOXED,
    RK_AGENT_GO,
    RK_AGENT_ATTACHED,
    RK_AGENT_NOT_PASSED_ON,
    RK_AGENT_CANNOT_LOAD,
    RK_AGENT_ONLY_LISTED, // the loader lists its libraries, and none of its code runs
    RK_AGENT_OUTCOMES,
} RkAgentOutcome;

#define RK_RECORD_OF_PACKET(id, ...) RK_RECORD_##id,
typedef enum {
    RK_RECORD_IMAGE,        // RkImageRecord
    RK_RECORD_THREAD_START, // RkThreadRecord
    RK_RECORD_THREAD_END,   // RkThreadRecord
    RK_RECORD_OBJECT,       // RkObjectRecord
    RK_RECORD_VM_SITE,      // RkVmSiteRecord
    RK_RECORD_VM_THREAD,    // RkRecord, then what a virtual machine calls the thread
    RK_RECORD_STACK,        // RkStackRecord
    RK_RECORD_SAMPLE,       // RkSampleRecord
    RK_RECORD_CALL,         // RkCallRecord
    RK_RECORD_EXIT,         // RkThreadRecord: the process is about to end
    RK_RECORD_EXEC,         // RkLaunchRecord: this process or a vfork child is about to exec
    RK_RECORD_EXEC_FAILED,  // RkLaunchRecord
    RK_RECORD_SPAWNED,      // RkLaunchRecord
    RK_RECORD_BORROWED,     // RkThreadRecord: the next records are that thread's, whose own ring is in use
    RK_RECORD_WITHDRAWN,    // RkThreadRecord: the agent says no more
    RK_RECORD_BYPASS,       // RkBypassRecord

    // The rest are for tracers, and each has its own header here, such as mark_records.h.
    RK_RECORD_MARK,
    RK_RECORD_OPENMP,
    RK_RECORD_JVM,
    RK_PACKET_ROWS(RK_RECORD_OF_PACKET) // RK_RECORD_HEAP and so on
    RK_RECORD_KINDS
} RkRecordKind;

typedef struct {
    uint32_t size; // with this header; a multiple of 8
    uint8_t kind;
    bool has_stack;    // of a traced call: it is the one under `stack_id`, or else the ring's last
    uint16_t stack_id; // of a stack record: unless it is 0, the stack is to be kept under it
    int64_t time;
} RkRecord;

// The agent has started in a new process or after an exec. The ring's thread is its main thread.
typedef struct {
    RkRecord header;
    int32_t pid;
    int32_t parent_pid;
    int64_t birth;
    uint64_t token_address; // where the process has RkShared.token
    bool forked;
    char name_and_command_line[]; // each ends with a NUL
} RkImageRecord;

typedef struct {
    RkRecord header;
    RkUsage usage;
    int64_t birth; // for a borrowed ring, 0 unless the agent never saw the thread start
    int32_t tid;
    bool is_in_step; // as in RkSampleRecord
    char name[RK_THREAD_NAME_SIZE];
} RkThreadRecord;

typedef enum { RK_BYPASS_NAMESPACE, RK_BYPASS_DEEP_BINDING, RK_BYPASS_ASYNCHRONOUS, RK_BYPASSES } RkBypass;

// Some of the process's work of these RkTraceKind bits goes round the agent.
typedef struct {
    RkRecord header;
    uint32_t traces;
    uint32_t how; // RkBypass
} RkBypassRecord;

#define RK_VDSO_PATH "[vdso]"

// Gives `number` a new meaning in this ring's frames.
typedef struct {
    RkRecord header;
    uint64_t start;
    uint16_t number;
    uint8_t build_id_size;
    uint8_t build_id[RK_BUILD_ID_MAX];
    char path[];
} RkObjectRecord;

enum { RK_THREAD_VM_SITES = 12 << 10 }; // how many sites a thread has numbers for at a time

// Gives `rk_vm_frame(number)` a new meaning in this ring's frames.
typedef struct {
    RkRecord header;
    uint16_t number;
    uint16_t vm; // RkVmId
    uint32_t line;
    char name_and_file[]; // each ends with a NUL
} RkVmSiteRecord;

// The stack of the record that follows: the outermost `kept` frames of the ring's last stack, then `frames`.
typedef struct {
    RkRecord header;
    uint64_t kept;
    RkWalkFrame frames[];
} RkStackRecord;

typedef struct {
    RkRecord header;
    RkUsage usage;
    int64_t weight;  // the CPU time that it stands for
    int64_t held_up; // more, for which the signal was blocked
    int32_t cpu;
    uint8_t ran_in;     // RkRanIn
    bool is_hires;      // from the perf event, which sees only user code
    bool is_near_call;  // see rk_is_near_call
    bool is_in_step;    // with the tick: see RkSlot.keeps_step
    bool is_in_agent;   // in a traced call's report
    bool was_preempted; // at that very place
    RkActivity activity;
} RkSampleRecord;

// Why a thread may be off the CPU in a wrapped call.
typedef enum { RK_WAIT_BY_SYSCALL, RK_WAIT_IDLE, RK_WAIT_CONTENDED, RK_WAIT_QUEUED } RkWaitKind;

// A wrapped call has returned that was a long wait, or was picked as a sample, or both.
typedef struct {
    RkRecord header;
    RkUsage usage; // at its end
    int64_t start; // 0 unless it was a long wait
    int64_t cpu_at_start;
    int64_t retake_start; // see agent/threads/retake.h
    int64_t cpu_weight;   // the part of RkSpent.call_cpu that it stands for
    int64_t wait_weight;  // and of RkSpent.brief_waits
    uint64_t arguments[4];
    int32_t syscall;
    uint32_t kind; // RkWaitKind
    int32_t cpu;
    RkActivity activity;
} RkCallRecord;

typedef struct {
    RkRecord header;
    RkUsage usage; // of the calling thread, for its own exec
    int64_t birth;
    int32_t pid;
    int32_t outcome; // RkAgentOutcome
    char path[];
} RkLaunchRecord;
