#include "collect/agent/stacks/stack_ids.h"

#include "collect/agent/base/quick_clock.h"
#include "collect/agent/stacks/fingerprint.h"
#include "collect/agent/stacks/own_stack.h"
#include "collect/agent/stacks/vm_stacks.h"

// A thread with few stacks touches little memory, so the table starts small.
enum { FIRST_CAPACITY = 256, MOST_CAPACITY = 1 << 15 };

// A native stack that passes through virtual machines has their bits plus this, in place of an id. The id is under the
// fingerprint that includes their frames.
enum { THROUGH_VMS = MOST_CAPACITY };

// The stack id, which is never 0, takes the place of the fingerprint's highest bits.
typedef struct {
    uint64_t low;
    uint64_t high_and_id;
} Entry;

struct RkStackIds {
    Entry entries[MOST_CAPACITY];
    uint32_t capacity;
    uint32_t count;
    RkUnwindPlans plans;
};

// Empties the table, and grows it if it was full. Stacks that are still in use are simply sent again.
__attribute__((noinline)) static bool start_afresh(RkAgentThread *thread)
{
    RkStackIds *stack_ids = thread->stack_ids ?: rk_map_private(sizeof *stack_ids);
    if (!stack_ids)
        return false;
    if (!thread->stack_ids)
        RK_SYSCALL(madvise, stack_ids, sizeof *stack_ids, MADV_DONTFORK);
    thread->stack_ids = stack_ids;
    __builtin_memset(stack_ids->entries, 0, stack_ids->capacity * sizeof(Entry));
    if (stack_ids->count >= stack_ids->capacity / 2 && stack_ids->capacity < MOST_CAPACITY)
        stack_ids->capacity = stack_ids->capacity ? 2 * stack_ids->capacity : FIRST_CAPACITY;
    stack_ids->count = 0;
    thread->stack_id_rounds++;
    if (rk_own.pending_call)
        rk_own.pending_call->stack_id = 0;
    atomic_signal_fence(memory_order_seq_cst);
    thread->are_stack_ids_valid = true;
    return true;
}

static inline size_t first_bucket(const RkStackIds *stack_ids, RkFingerprint stack)
{
    return (uint64_t)stack >> 48 & (stack_ids->capacity - 1);
}

static inline uint64_t high_of(RkFingerprint stack)
{
    return (uint64_t)(stack >> 64) << 16;
}

// The stack's entry, or else the empty one where it belongs.
static inline Entry *find(RkStackIds *stack_ids, RkFingerprint stack)
{
    for (size_t i = first_bucket(stack_ids, stack);; i = (i + 1) & (stack_ids->capacity - 1)) {
        Entry *entry = &stack_ids->entries[i];
        if (!entry->high_and_id || !((entry->low ^ (uint64_t)stack) | (entry->high_and_id ^ high_of(stack)) >> 16))
            return entry;
    }
}

static uint16_t take_stack_id(RkAgentThread *thread)
{
    uint16_t stack_id = ++thread->stack_ids->count;
    if (stack_id >= thread->stack_ids->capacity / 4 * 3)
        thread->are_stack_ids_valid = false;
    return stack_id;
}

static void fill(Entry *entry, RkFingerprint stack, uint16_t stack_id)
{
    entry->low = stack;
    atomic_signal_fence(memory_order_seq_cst); // a signal handler may leave by longjmp
    entry->high_and_id = high_of(stack) | stack_id;
}

// `vms` are the bits of the virtual machines that the native stack passes through.
__attribute__((noinline)) static uint16_t find_or_send(RkAgentThread *thread, const RkRegisters *registers,
                                                       uint64_t wrapper, RkFingerprint stack, uint8_t vms, int64_t time)
{
    if (vms && !rk_fingerprint_vms(thread, vms, rk_planned_chain(&thread->stack_ids->plans, registers), &stack))
        return 0;
    Entry *entry = find(thread->stack_ids, stack);
    if (entry->high_and_id)
        return entry->high_and_id;
    uint16_t stack_id = take_stack_id(thread);
    if (!rk_push_traced_stack(thread, registers, wrapper, time, stack_id))
        return 0;
    fill(entry, stack, stack_id);
    return stack_id;
}

__attribute__((noinline)) static uint16_t walk_and_identify(RkAgentThread *thread, const RkRegisters *registers,
                                                            uint64_t wrapper, int64_t time)
{
    RkFingerprint stack;
    if (!rk_fingerprint(thread, &thread->stack_ids->plans, registers, &stack) || !thread->are_stack_ids_valid)
        return 0;
    stack ^= wrapper;
    uint8_t vms = thread->space.vms_met;
    Entry *native = vms ? find(thread->stack_ids, stack) : NULL;
    if (native && !native->high_and_id) {
        take_stack_id(thread);
        fill(native, stack, THROUGH_VMS + vms);
    }
    return find_or_send(thread, registers, wrapper, stack, vms, time);
}

uint16_t rk_identify_stack(RkAgentThread *thread, const RkRegisters *registers, uint64_t wrapper, int64_t *time)
{
    if (!thread->are_stack_ids_valid && !start_afresh(thread))
        return 0;
    RkStackIds *stack_ids = thread->stack_ids;
    RkFingerprint stack = 0;
    rk_begin_walk_at(thread, registers->value[RK_REGISTER_SP]);
    bool has_guess = rk_guess_fingerprint(thread, &stack_ids->plans, registers, &stack);
    stack ^= wrapper; // one call through a pointer may reach several
    __builtin_prefetch(
        &stack_ids->entries[first_bucket(stack_ids, stack)]); // reading the clock hides a miss in the cache
    if (time && !*time)
        *time = rk_call_time();
    uint16_t stack_id = has_guess && thread->are_stack_ids_valid ? find(stack_ids, stack)->high_and_id : 0;
    if (stack_id && rk_confirm_guess(thread, &stack_ids->plans, registers))
        return stack_id < THROUGH_VMS ? stack_id
                                      : find_or_send(thread, registers, wrapper, stack, stack_id - THROUGH_VMS,
                                                     time ? *time : rk_call_time());
    return walk_and_identify(thread, registers, wrapper, time ? *time : rk_call_time());
}
