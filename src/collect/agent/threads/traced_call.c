#include "collect/agent/threads/traced_call.h"

#include "collect/agent/base/connection.h"
#include "collect/agent/base/quick_clock.h"
#include "collect/agent/stacks/own_stack.h"
#include "collect/agent/stacks/stack_ids.h"
#include "collect/agent/threads/thread_pool.h"
#include "collect/agent/threads/wakeup_hooks.h"

#include <unistd.h>

// The least that a thread must have left of its own stack for a walk to run there.
enum { STACK_ROOM = 16 << 10 };

RK_DECLARE_NEXT(vfork);

void *rk_before_vfork(void)
{
    RK_TELL_WAKEUPS(before_child);
    rk_own.has_vforked = rk_current_thread();
    return (void *)RK_NEXT(vfork);
}

typedef struct {
    RkRecord *record;
    size_t fixed_size;
    const void *rest;
    size_t rest_size;
    RkRegisters *registers;
    uint64_t wrapper;
} Call;

static inline void set_time(RkRecord *record)
{
    if (!record->time)
        record->time = rk_call_time();
}

static void write_call(RkAgentThread *holder, void *argument)
{
    const Call *call = argument;
    if (holder != rk_current_thread())
        call->record->stack_id = 0;
    if (call->record->has_stack && !call->record->stack_id)
        rk_push_traced_stack(holder, call->registers, call->wrapper, call->record->time, 0);
    rk_ring_push(holder, call->record, call->fixed_size, call->rest, call->rest_size);
}

__attribute__((noinline)) static void write_with_care(Call *call)
{
    uint64_t mask = rk_block_signals();
    RkAgentThread *holder = rk_hold_ring();
    set_time(call->record);
    if (holder)
        rk_call_on_work_stack(write_call, holder, call);
    else if (rk_recorder_lives())
        atomic_fetch_add(&rk_shared->lost_samples, 1);
    else
        rk_process->traces = 0;
    rk_release_ring(holder);
    rk_restore_signals(mask);
}

// If RkOwn.busy is no higher on the stack than this call, a handler's longjmp left it behind. That does not hold on a
// signal stack, which may also be small.
static inline bool can_mark_as_busy(uintptr_t frame)
{
    uintptr_t used = rk_own.stack_top - frame;
    return used < rk_own.stack_size && rk_own.stack_size - used > STACK_ROOM && rk_own.busy <= frame &&
           frame - rk_own.signal_stack >= rk_own.signal_stack_size;
}

// Blocking signals would cost more than all the rest, so the usual case marks the ring as busy instead. A handler
// that interrupts it borrows another.
void rk_trace(RkRecord *record, size_t fixed_size, const void *rest, size_t rest_size, RkTraceStack stack)
{
    RkRegisters registers;
    Call call = {record, fixed_size, rest, rest_size, &registers, 0};
    record->stack_id = stack == RK_WITH_STACK_ID ? record->stack_id : 0;
    record->has_stack = stack != RK_WITHOUT_STACK;
    if (record->has_stack && !record->stack_id)
        call.wrapper = rk_leave_agent(&registers, __builtin_frame_address(0));

    RkAgentThread *thread = rk_current_thread();
    uintptr_t frame = (uintptr_t)&call;
    if (!thread || !can_mark_as_busy(frame)) {
        rk_machine_from_here(&registers);
        write_with_care(&call);
        return;
    }
    rk_own.busy = frame;
    atomic_signal_fence(memory_order_seq_cst);
    if (record->has_stack && !record->stack_id)
        record->stack_id = rk_identify_stack(thread, &registers, call.wrapper, &record->time);
    set_time(record);
    if (record->has_stack && !record->stack_id) {
        // A few frames, such as the loader's for lazy binding, need more than the basic registers.
        rk_machine_from_here(&registers);
        rk_push_traced_stack(thread, &registers, call.wrapper, record->time, 0);
    }
    rk_ring_push(thread, record, fixed_size, rest, rest_size);
    atomic_signal_fence(memory_order_seq_cst);
    rk_own.busy = 0;
}

uint64_t rk_stack_key(void)
{
    RkRegisters registers;
    uint64_t wrapper = rk_leave_agent(&registers, __builtin_frame_address(0));
    RkAgentThread *thread = rk_current_thread();
    if (!thread || !can_mark_as_busy((uintptr_t)&registers))
        return 0;
    rk_own.busy = (uintptr_t)&registers;
    atomic_signal_fence(memory_order_seq_cst);
    uint16_t stack_id = rk_identify_stack(thread, &registers, wrapper, NULL);
    atomic_signal_fence(memory_order_seq_cst);
    rk_own.busy = 0;
    return stack_id ? (uint64_t)thread->stack_id_rounds << 16 | stack_id : 0;
}
