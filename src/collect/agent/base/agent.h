// The agent: the library that `collect` preloads. It lives in somebody else's program, so it starts no thread, calls
// no malloc, keeps no descriptor and leaves errno alone. Unless said otherwise, everything here is async-signal-safe.
#pragma once

#include "collect/agent/base/next.h"
#include "collect/shared/protocol.h"
#include "collect/shared/syscall.h"

#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>

// Features hook into the life of a process through the linker's sections, so that the core knows none of them.
#define RK_HOOK(list, function) \
    static __typeof__(function) *list##_##function __attribute__((used, section(#list))) = function
#define RK_RUN_HOOKS(list, type, ...)                                                          \
    do {                                                                                       \
        extern __typeof__(type) *const __start_##list[] __attribute__((visibility("hidden"))); \
        extern __typeof__(type) *const __stop_##list[] __attribute__((visibility("hidden")));  \
        for (__typeof__(type) *const *hook = __start_##list; hook < __stop_##list; hook++)     \
            (*hook)(__VA_ARGS__);                                                              \
    } while (0)

// void function(char **arguments, char **environment, const RkInvitation *): once, before anything is recorded.
#define RK_AT_LOAD(function) RK_HOOK(rk_at_load, function)

// void function(bool is_forked): when the agent has started in a new program, before any other library's constructor,
// and again in each forked child.
#define RK_AT_START(function) RK_HOOK(rk_at_start, function)

// void function(void): in each thread but a process's first; and in a thread that is about to fork.
#define RK_AT_THREAD_START(function) RK_HOOK(rk_at_thread_start, function)
#define RK_AT_FORK(function) RK_HOOK(rk_at_fork, function)

// void function(RkEnding): the program is about to end.
typedef enum { RK_ENDS_BY_EXIT, RK_ENDS_AT_ONCE, RK_ENDS_BY_EXEC } RkEnding;
#define RK_AT_END(function) RK_HOOK(rk_at_end, function)

// The number at that place in the random sequence SplitMix64.
static inline uint64_t rk_split_mix(uint64_t place)
{
    uint64_t mixed = place * 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

// A load object that a thread has met, and told `collect` of.
typedef struct {
    RkLoadedObject loaded; // first, so that it leads to the rest
    RkImage image;
    const struct link_map *link_map;
    uint64_t last_walk; // the last in which it was found to be still there
    bool is_permanent;  // loaded with the program, so never unloaded
    bool is_announced;
    uint64_t build_id_start;
} RkKnownObject;

enum { RK_FIRST_OBJECTS = 32, RK_OBJECT_HINTS = 1024 };

enum { RK_TICK_PHASES = 32, RK_WORK_STACK_SIZE = 24 << 10 };

// Where the next sample of a sum will fall. See call_timer.c.
typedef struct {
    int64_t passed;
    int64_t cell;
    int64_t until_point;
    int64_t after_point;
} RkStrata;

// See quick_clock.h.
struct RkQuickClock {
    int64_t time;
    uint64_t cycles_before, cycles; // around that time
    uint64_t rate;                  // nanoseconds for each cycle, times 2^32
    uint64_t reach;                 // in cycles; 0 while it is not to be used
};

typedef struct RkStackIds RkStackIds;
typedef struct RkOwnVms RkOwnVms;
typedef struct RkKnownRegionSite RkKnownRegionSite;
typedef struct RkAgentThread RkAgentThread;
struct RkAgentThread {
    RkAddressSpace space; // first, so that its callbacks find the thread
    RkAgentThread *next_unused;
    RkSlot *slot;
    uint8_t *ring;
    size_t ring_size;
    uint64_t stalled_tail; // plus 1, where `collect` was last waited for in vain

    // Set by the thread's creator.
    void *routine;
    void *argument;
    int64_t birth;
    bool works_for_rank; // of an MPI job; a thread that MPI makes for itself does not
    size_t stack_size;
    void *signal_stack; // NULL until it is first lent

    int32_t tid;
    uint64_t readable_page; // the last one probed in this walk

    struct RkSampler {
        int timer; // -1 if there is none
        uint64_t random;
        int64_t first_cpu;
        int64_t cpu_at_tick, system_at_tick;
        int64_t ticks;     // that had hit the thread by then, in nanoseconds
        int64_t tick_time; // of the last that hit user code
        int64_t cpu_at_hires_signal;
        int64_t due_ticks;                 // when the next of them is to be a sample
        int64_t signal_time, signal_cpu;   // at the last signal of either kind
        int64_t preemptions, watchful_cpu; // the count then; until when every tick is to send a signal
        int64_t resume_cpu;
        int64_t weight; // of samples that were skipped
    } sampler;

    struct RkCallTimer {
        struct RkTimedCall *open;    // the call in RkSlot.call
        int64_t read_time, read_cpu; // the last reading of the CPU clock
        int64_t reading_cost;
        int64_t unmeasured; // the length of the calls since then
        uint64_t random;
        uint32_t calls; // since then
        uint32_t odds;  // a power of 2
        volatile bool is_sending;
        struct RkQuickClock clock;
        RkStrata on_cpu, off_cpu;
    } call_timer;

    // See tick_phase.h.
    struct RkTickPhases {
        int64_t time_at_wakeup, cpu_at_wakeup; // the last
        uintptr_t call, call_off_tick;         // that it last woke in, and last woke in between ticks
        int64_t start, first_run;              // of the thread; its CPU time until its first wait
        int64_t usual_run, unjudged_cpu;
        struct RkJudgedRuns {
            int64_t start, cpu;
            int64_t cpu_from_tick; // of the runs that the tick began
            uint32_t count, count_from_tick;
            uint32_t coincidences;          // pairs of the others that share a phase
            uint8_t phases[RK_TICK_PHASES]; // how many of those began in each part of a tick
        } runs;
    } tick_phases;

    RkKnownRegionSite *region_sites; // NULL until the thread opens an OpenMP region

    RkOwnVms *vms; // NULL until a stack has passed through a virtual machine
    uint64_t walks;
    RkStackIds *stack_ids;    // NULL until the first traced call
    bool are_stack_ids_valid; // if not, rk_identify_stack empties `stack_ids` before it gives out another
    uint32_t stack_id_rounds; // how often that has happened
    size_t object_count;
    size_t last_depth;
    RkKnownObject *objects;                 // `first_objects`, or room for all once those are in use
    uint16_t object_hints[RK_OBJECT_HINTS]; // by page: the index of the object that was last found there
    RkKnownObject first_objects[RK_FIRST_OBJECTS];
    RkWalkFrame last_frames[RK_WALK_MAX_FRAMES];
    RkWalkFrame frames[RK_WALK_MAX_FRAMES];
    char path[RK_MAX_PATH];

    // The program's stacks may be tiny, so the agent works on this one.
    _Alignas(16) uint8_t work_stack[RK_WORK_STACK_SIZE];
};

// The kernel zeroes this in a forked child, so the agent is idle there until it is started again.
typedef struct {
    uint64_t image;
    uint32_t traces; // of RkTraceKind
    int32_t pid;
    _Atomic bool has_had_threads;
    _Atomic bool is_paused; // by reckon_pause
    bool has_marks;         // it calls libreckon, opens OpenMP regions or runs Java
    _Atomic uint32_t grown_rings;
    _Atomic uint32_t bypasses;       // a bit for each RkBypass that has been reported
    _Atomic uint64_t unused_threads; // a list's head, with a count of changes in its spare bits
    struct RkQuickClock call_clock;
} RkAgentProcess;

// What each thread knows of itself. A forked child inherits the forking thread's.
typedef struct {
    RkAgentThread *thread;
    int32_t tid; // 0 if the agent never saw it start
    uint64_t stack_top;
    size_t stack_size;     // no more than it really has; 0 if unknown
    uint64_t signal_stack; // the last that the program set, which may lie within the thread's own
    size_t signal_stack_size;
    uint64_t entry_point;
    // The frame of a traced call that is writing to the ring with signals unblocked, or 0.
    volatile uintptr_t busy;
    RkRecord *pending_call; // see pending.h; NULL between calls
    int destructor_rounds;
    bool has_vforked;         // see rk_in_vfork_child
    RkSlot *slot;             // for as long as the thread is recorded, which is longer than it has `thread`
    bool masks_sample_signal; // as far as the program knows
} RkOwn;

#define RK_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
extern RK_THREAD_LOCAL RkOwn rk_own __attribute__((visibility("hidden")));

static inline uintptr_t rk_page_size(void)
{
    return getauxval(AT_PAGESZ);
}

// Zeroed memory of the agent's own, or NULL.
static inline void *rk_map_private(size_t size)
{
    long address = RK_SYSCALL(mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return rk_syscall_failed(address) ? NULL : (void *)address;
}

// Both are NULL if the agent could not reach `collect`.
extern RkShared *rk_shared __attribute__((visibility("hidden")));
extern RkAgentProcess *rk_process __attribute__((visibility("hidden")));

// The program has a seccomp filter under which the agent must make no system call.
extern bool rk_has_withdrawn __attribute__((visibility("hidden")));

// The main program's file, which the loader leaves unnamed.
extern char rk_program_path[RK_MAX_PATH] __attribute__((visibility("hidden")));

// NULL if the calling thread is not being recorded. In a vfork child it is the parent's.
static inline RkAgentThread *rk_current_thread(void)
{
    return rk_process && rk_process->image ? rk_own.thread : NULL;
}

// Whether this is a vfork child: it has its parent's memory, but descriptors of its own. Its records count as the
// parent thread's.
static inline bool rk_in_vfork_child(void)
{
    if (rk_own.has_vforked)
        rk_own.has_vforked = !rk_has_withdrawn && RK_SYSCALL(getpid) != rk_process->pid;
    return rk_own.has_vforked;
}

// Sets the calling thread's code (see activity.h), and returns the one to go back to.
static inline uint8_t rk_set_runtime_state(RkRuntime runtime, uint8_t code)
{
    RkAgentThread *thread = rk_current_thread();
    if (!thread)
        return 0;
    uint8_t before = thread->slot->activity.states[runtime];
    thread->slot->activity.states[runtime] = code;
    return before;
}

// Blocks every signal, and returns the mask to restore.
uint64_t rk_block_signals(void);
void rk_restore_signals(uint64_t mask);

// In signals/, one for each machine.
void rk_call_on_stack(void (*function)(RkAgentThread *, void *), RkAgentThread *thread, void *argument, void *top);

static inline void rk_call_on_work_stack(void (*function)(RkAgentThread *, void *), RkAgentThread *thread,
                                         void *argument)
{
    rk_call_on_stack(function, thread, argument, thread->work_stack + RK_WORK_STACK_SIZE);
}

// CLOCK_MONOTONIC, without a system call.
int64_t rk_trace_now(void);
int32_t rk_current_cpu(void);

// The thread's CPU time since those readings of the two clocks. So little time holds no preemption.
static inline int64_t rk_cpu_since(int64_t time, int64_t cpu)
{
    int64_t passed = rk_trace_now() - time;
    return passed < 50 * RK_MICROSECOND ? passed : rk_clock(CLOCK_THREAD_CPUTIME_ID) - cpu;
}
