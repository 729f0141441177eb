// The agent: the library that `collect` preloads. It lives in somebody else's program, so it starts no thread, calls
// no malloc, keeps no descriptor and leaves errno alone. Unless said otherwise, everything here is async-signal-safe.
#pragma once

#include "collect/shared/protocol.h"
#include "collect/shared/syscall.h"

#include <dlfcn.h>
#include <link.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>

// A function of libc that the agent stands in for.
#define RK_EXPORT __attribute__((visibility("default")))

// The definition that a wrapper hides, in its default version. The constructor looks each one up; a wrapper that runs
// earlier, or whose library comes later, does so itself. Where no library has one, the call gives -1 and ENOSYS.
// For a function of blocking_calls.c it is the wrapper there, which leads on.
typedef struct {
    const char *name;
    void *address;
} RkNext;
#define RK_DECLARE_NEXT(function)                                                                                    \
    extern long rk_timed_##function(long, long, long, long, long, long) __attribute__((weak, visibility("hidden"))); \
    static RkNext next_##function                                                                                    \
        __attribute__((used, section("rk_next"), aligned(16))) = {#function, rk_timed_##function}
#define RK_NEXT(function) ((__typeof__(&(function)))(next_##function.address ?: rk_resolve_next(&next_##function)))

// Has `function` run when the agent has started in a new program, before any other library's constructor, and again
// in each forked child.
typedef void RkStarter(bool is_forked);
#define RK_AT_START(function) \
    static RkStarter *at_start_##function __attribute__((used, section("rk_at_start"))) = function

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

typedef struct RkStackIds RkStackIds;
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
        int timer;        // -1 if there is none
        uint32_t samples; // outside wrapped calls
        uint64_t random;
        int64_t first_cpu;
        int64_t cpu_at_tick, system_at_tick;
        int64_t tick_time; // of the last that hit user code
        int64_t cpu_at_hires_signal;
        int64_t resume_cpu;
        int64_t weight; // of samples that were skipped
    } sampler;

    struct RkCallTimer {
        int64_t read_time, read_cpu; // the last reading of the CPU clock
        int64_t reading_cost;
        int64_t unmeasured; // the length of the calls since then
        uint64_t random;
        uint32_t calls; // since then
        uint32_t odds;  // a power of 2
        RkStrata on_cpu, off_cpu;

        // Since the last judgement of whether the thread keeps step with the tick.
        uint8_t phases[RK_TICK_PHASES]; // how many wake-ups fell into each part of a tick
        uint32_t wakeups, coincidences;
        int64_t time_at_judgement, cpu_at_judgement;
    } call_timer;

    RkKnownRegionSite *region_sites; // NULL until the thread opens an OpenMP region

    uint64_t walks;
    RkStackIds *stack_ids;    // NULL until the first traced call
    bool are_stack_ids_valid; // if not, they are all to be given out again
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

// connection.c

bool rk_connect(uint64_t recorder_pid, uint64_t recorder_fd, uint64_t token);
bool rk_recorder_lives(void);
bool rk_ring_open(RkAgentThread *thread);

// One thread writes at a time, and no signal handler meanwhile. The record is `fixed_size` bytes at `record`, whose
// size is filled in here, followed by `rest`. Waits for room while `collect` lives; a record that is lost is counted.
bool rk_ring_push(RkAgentThread *thread, RkRecord *record, size_t fixed_size, const void *rest, size_t rest_size);

// Waits, for a second at most, until `collect` has read all that is in the ring.
bool rk_ring_flush(RkAgentThread *thread);

// Whether a sample of any depth would fit without waiting, or is to wait as traced calls do.
bool rk_ring_has_room_for_sample(const RkAgentThread *thread);

// exec.c

int rk_exec_path(const char *path, char *const arguments[], char *const environment[]);

// next.c

// The head of a DT_GNU_HASH table. The buckets follow the filter, and the chains follow those.
typedef struct {
    uint32_t bucket_count, first_symbol, filter_size, filter_shift;
    uint64_t filter[];
} RkGnuHash;

// An entry of the object's dynamic section, or 0.
uint64_t rk_dynamic_value(const struct link_map *object, Elf64_Sxword tag);
void *rk_dynamic_pointer(const struct link_map *object, Elf64_Sxword tag);

// The name of a dynamic symbol's version, or NULL.
const char *rk_symbol_version(const struct link_map *object, size_t index);

// A definition in one object, or in the first after this library that has one; else NULL. A `version` of NULL asks
// for the default one.
void *rk_find_symbol(const struct link_map *object, const char *name, const char *version);
void *rk_find_next(const char *name, const char *version);

void *rk_resolve_next(RkNext *next);

// deep_binding.c, which the library for OpenMP lacks

// A library's symbol may have been pointed at the agent's wrapper. This gives what it was, and any other address as it
// is.
void *rk_wrapped_function(void *address) __attribute__((weak, visibility("hidden")));

// For the wrappers of dlopen and dlmopen. Each returns the real function.
void *rk_before_dlopen(const char *path, int flags);
void *rk_before_dlmopen(Lmid_t namespace, const char *path, int flags);

// hazards.c

// The program has a seccomp filter under which the agent must make no system call.
extern bool rk_has_withdrawn __attribute__((visibility("hidden")));

// What the program's call of `syscall` comes down to.
long rk_pass_call_on(long number, long a, long b, long c, long d, long e, long f);

// signal_stack.c, for the calling thread

void rk_lend_signal_stack(RkAgentThread *thread);
void rk_take_back_signal_stack(void);

// What the program's calls of `sigaltstack` and `__longjmp_chk` come down to.
int rk_set_signal_stack(const stack_t *stack, stack_t *old);
_Noreturn void rk_jump_with_check(sigjmp_buf target, int value);

// Copies the frame, if it is one of the kernel's on the lent stack, and returns how far.
ptrdiff_t rk_move_signal_frame(ucontext_t *context, char *frame);

// Around a handler of the program's. The second is needed if the first returns true.
bool rk_show_programs_signal_stack(ucontext_t *context);
void rk_restore_lent_signal_stack(ucontext_t *context);

// lifetime.c

// The main program's file, which the loader leaves unnamed.
const char *rk_program_path(void);

// marks.c

void rk_marks_before_fork(void);

// agent/heap/forks.c, which only the tracing agents have

void rk_heap_before_exit(void) __attribute__((weak, visibility("hidden")));

// snapshots.c

typedef enum { RK_ENDS_BY_EXIT, RK_ENDS_AT_ONCE, RK_ENDS_BY_EXEC } RkEnding;
void rk_take_last_snapshot(RkEnding how);
void rk_take_named_snapshot(const char *name, size_t size);

// threads.c

// NULL if the calling thread is not being recorded. In a vfork child it is the parent's.
static inline RkAgentThread *rk_current_thread(void)
{
    return rk_process && rk_process->image ? rk_own.thread : NULL;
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

// A ring for the calling thread to write to while its signals are blocked: its own, or a borrowed one if it has none or
// was interrupted in using it. NULL if none can be had.
RkAgentThread *rk_hold_ring(void);
void rk_release_ring(RkAgentThread *holder);

void rk_threads_init(void);

// Makes the caller a new image's only thread. `announce` writes the ring's first record. The agent has been at
// work since the thread's CPU clock read `cpu`.
void rk_start_main_thread(int64_t birth, int64_t cpu, void (*announce)(RkAgentThread *));

// Starts recording a thread that libc has made to call `routine`.
void rk_adopt_thread(void *routine);

void rk_read_usage(RkUsage *usage, bool with_wait);
void rk_read_counters(RkUsage *usage); // all but the clocks and the wait
void rk_push_thread_record(RkAgentThread *thread, RkRecordKind kind);

// Blocks every signal, and returns the mask to restore.
uint64_t rk_block_signals(void);
void rk_restore_signals(uint64_t mask);

// stacks.c

// Call before anything can have been loaded with dlopen.
void rk_note_permanent_objects(void);

void rk_stacks_init(RkAgentThread *thread);

const Elf64_Phdr *rk_program_headers(const struct dl_find_object *found, size_t *count);
void rk_describe_image(RkImage *image, const struct dl_find_object *found);

// Forgets what may have changed since the last walk. Needed before any other use of the thread's address space.
static inline void rk_begin_walk(RkAgentThread *thread)
{
    thread->walks++;
    thread->readable_page = 0;
    thread->space.window_size = 0;
}

// The same, from a stack pointer that points at memory. Any stack but the thread's own, such as a coroutine's, is
// probed page by page.
static inline void rk_begin_walk_at(RkAgentThread *thread, uint64_t sp)
{
    rk_begin_walk(thread);
    if (rk_own.stack_top - sp < rk_own.stack_size) {
        thread->space.window = (const uint8_t *)sp;
        thread->space.window_address = sp;
        thread->space.window_size = rk_own.stack_top - sp;
    }
}

// Writes a stack record, as do the last two here. Needs 8 KiB of stack. `is_sp_sound` says that the stack pointer is
// known to point at memory. Returns the depth, or 0 if the record was lost.
size_t rk_push_stack(RkAgentThread *thread, const RkRegisters *registers, bool is_sp_sound, int64_t time,
                     uint16_t stack_id);

// The object that the address is in, or NULL. Call `rk_begin_walk` first.
RkKnownObject *rk_known_object(RkAgentThread *thread, uint64_t address);

// Its file's name, which may be in `thread->path`.
const char *rk_object_path(RkAgentThread *thread, const RkKnownObject *object);
void rk_announce_object(RkAgentThread *thread, RkKnownObject *object, int64_t time);

// Whether it was loaded with the program.
bool rk_is_permanent_object(const struct link_map *object);

// Builds on nothing that `collect` has been sent.
void rk_forget_stacks(RkAgentThread *thread);

// The caller's stack, with `callee` on top unless that is 0. Needs signals blocked, as does the next.
void rk_push_own_stack(RkAgentThread *thread, uint64_t callee);

// A stack of one frame.
void rk_push_entry_point(RkAgentThread *thread, uint64_t address);

// sampler.c

// Installs the handler, and installs it again once glibc has put its own there.
void rk_claim_sample_signal(void);

void rk_sampler_start(RkAgentThread *thread);
void rk_sampler_stop(RkAgentThread *thread);

// One file for each machine.

void rk_call_on_stack(void (*function)(RkAgentThread *, void *), RkAgentThread *thread, void *argument, void *top);

// Where a signal handler returns to; NULL if the kernel sees to that.
extern void (*const rk_signal_restorer)(void) __attribute__((visibility("hidden")));

typedef void RkSignalHandler(int, siginfo_t *, void *);

// Calls rk_move_signal_frame, follows the frame, and jumps to rk_run_handler. `frame` is the stack pointer at entry.
__attribute__((visibility("hidden"))) RkSignalHandler rk_enter_handler;

// Not if another handler has called this one as a function.
bool rk_is_signal_frame(const ucontext_t *context, const char *frame);

uintptr_t rk_interrupted_sp(const ucontext_t *context);

// Adjusts the context's pointers into its own frame.
void rk_shift_context(ucontext_t *context, ptrdiff_t distance);

// The kernel's MINSIGSTKSZ.
extern const size_t rk_least_signal_stack __attribute__((visibility("hidden")));

// program_handlers.c

void rk_run_handler(int number, siginfo_t *info, ucontext_t *context, const char *frame);

// Has the kernel call the program's handlers directly again.
void rk_give_back_handlers(void);

// handlers.c

// These bypass glibc, which refuses its own signals. The handler runs with every signal blocked.
RkSignalHandler *rk_signal_handler(int number);
void rk_set_signal_handler(int number, RkSignalHandler *handler);

static inline void rk_call_on_work_stack(void (*function)(RkAgentThread *, void *), RkAgentThread *thread,
                                         void *argument)
{
    rk_call_on_stack(function, thread, argument, thread->work_stack + RK_WORK_STACK_SIZE);
}
