#include "collect/agent/trace.h"

#include "unwind/machine.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

// The least that a thread must have left of its own stack for a walk to run there.
enum { STACK_ROOM = 16 << 10 };

enum { FIRST_LABELS = 256, MOST_LABELS = 1 << 15, LABELS_IN_SET = 4 };

// The linker's bounds of the agent's code.
extern const char __ehdr_start __attribute__((visibility("hidden")));
extern const char __etext __attribute__((visibility("hidden")));

RK_DECLARE_NEXT(vfork);

static int (*vdso_clock)(clockid_t, struct timespec *);
static RK_THREAD_LOCAL bool has_vforked;

// Straight from the vDSO, since the program may have been given a clock_gettime that lies.
static void find_clock(bool is_forked)
{
    struct dl_find_object vdso;
    if (!is_forked && _dl_find_object((void *)getauxval(AT_SYSINFO_EHDR), &vdso) == 0)
        vdso_clock = dlsym(vdso.dlfo_link_map, "__vdso_clock_gettime");
}
RK_AT_START(find_clock);

int64_t rk_trace_now(void)
{
    struct timespec time;
    return vdso_clock && vdso_clock(CLOCK_MONOTONIC, &time) == 0 ? time.tv_sec * RK_SECOND + time.tv_nsec : rk_now();
}

void *rk_before_vfork(void)
{
    has_vforked = true;
    return (void *)RK_NEXT(vfork);
}

bool rk_in_vfork_child(void)
{
    if (has_vforked)
        has_vforked = RK_SYSCALL(getpid) != rk_process->pid;
    return has_vforked;
}

typedef struct {
    RkRecord *record;
    size_t fixed_size;
    const void *rest;
    size_t rest_size;
    RkRegisters *registers;
} Call;

static inline void stamp(RkRecord *record)
{
    if (!record->time)
        record->time = rk_trace_now();
}

static void push_stack(RkAgentThread *holder, const Call *call)
{
    rk_push_stack(holder, call->registers, true, call->record->time, 0);
    // A few frames, such as the loader's for lazy binding, need more than the basic registers.
    if (holder->frames[0] == RK_FRAME_UNWIND_FAILED) {
        rk_machine_from_here(call->registers);
        rk_push_stack(holder, call->registers, true, call->record->time, 0);
    }
}

// A thread with few stacks touches little memory, so the table starts small.
__attribute__((noinline)) static void grow_labels(struct RkLabels *labels)
{
    if (!labels->fingerprints) {
        labels->fingerprints = rk_map_private(MOST_LABELS * sizeof(RkFingerprint));
        if (!labels->fingerprints)
            return;
        RK_SYSCALL(madvise, labels->fingerprints, MOST_LABELS * sizeof(RkFingerprint), MADV_DONTFORK);
    }
    labels->count = labels->count ? 2 * labels->count : FIRST_LABELS;
    labels->misses = 0;
}

// The label under which `collect` has the stack, which is sent first if need be. 0 if it cannot have one.
static inline uint16_t label_stack(RkAgentThread *thread, const Call *call)
{
    struct RkLabels *labels = &thread->labels;
    RkFingerprint stack;
    if (labels->misses >= labels->count / 4 && labels->count < MOST_LABELS)
        grow_labels(labels);
    if (!labels->count || !rk_fingerprint_stack(thread, call->registers, &stack))
        return 0;
    size_t first = (stack.high >> 32) * LABELS_IN_SET & (labels->count - 1), found = 0, unused = 0;
    RkFingerprint *set = labels->fingerprints + first;
    __builtin_prefetch(set); // reading the clock takes as long as a miss in the cache
    stamp(call->record);
#pragma GCC unroll 4
    for (size_t i = 0; i < LABELS_IN_SET; i++)
        found = ((set[i].low ^ stack.low) | (set[i].high ^ stack.high)) ? found : i + 1;
    if (found)
        return first + found;

    labels->misses++;
    while (unused < LABELS_IN_SET && set[unused].low)
        unused++;
    size_t place = unused < LABELS_IN_SET ? unused : labels->misses % LABELS_IN_SET;
    set[place] = (RkFingerprint){0};
    if (!rk_push_stack(thread, call->registers, true, call->record->time, first + place + 1))
        return 0;
    set[place] = stack;
    return first + place + 1;
}

static void write_call(RkAgentThread *holder, void *argument)
{
    const Call *call = argument;
    if (call->record->has_stack)
        push_stack(holder, call);
    rk_ring_push(holder, call->record, call->fixed_size, call->rest, call->rest_size);
}

__attribute__((noinline)) static void write_with_care(Call *call)
{
    uint64_t mask = rk_block_signals();
    RkAgentThread *holder = rk_hold_ring();
    stamp(call->record);
    if (holder)
        rk_call_on_work_stack(write_call, holder, call);
    else if (rk_recorder_lives())
        atomic_fetch_add(&rk_shared->lost_samples, 1);
    else
        rk_process->traces = 0;
    rk_release_ring(holder);
    rk_restore_signals(mask);
}

// Blocking signals would cost more than all the rest, so the usual case marks the ring as busy instead. A handler
// that interrupts it borrows another.
void rk_trace(RkRecord *record, size_t fixed_size, const void *rest, size_t rest_size, RkTraceStack stack)
{
    RkRegisters registers;
    Call call = {record, fixed_size, rest, rest_size, &registers};
    record->label = 0;
    record->has_stack = stack == RK_WITH_STACK;
    rk_machine_leave_code(&registers, __builtin_frame_address(0), &__ehdr_start, &__etext);

    RkAgentThread *thread = rk_current_thread();
    uintptr_t frame = (uintptr_t)&call, used = rk_own.stack_top - frame;
    bool has_room = used < rk_own.stack_size && rk_own.stack_size - used > STACK_ROOM;
    // A mark that is no higher on the stack than this call was left by a handler's longjmp.
    if (!thread || !has_room || rk_own.busy > frame) {
        write_with_care(&call);
        return;
    }
    rk_own.busy = frame;
    atomic_signal_fence(memory_order_seq_cst);
    if (record->has_stack)
        record->label = label_stack(thread, &call);
    stamp(record);
    if (record->has_stack && !record->label)
        push_stack(thread, &call);
    rk_ring_push(thread, record, fixed_size, rest, rest_size);
    atomic_signal_fence(memory_order_seq_cst);
    rk_own.busy = 0;
}
