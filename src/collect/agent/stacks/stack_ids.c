#include "collect/agent/stacks/stack_ids.h"

#include "collect/agent/stacks/fingerprint.h"
#include "collect/agent/threads/traced_call.h"

// A thread with few stacks touches little memory, so the table starts small.
enum { FIRST_CAPACITY = 256, MOST_CAPACITY = 1 << 15 };

// The label, which is never 0, takes the place of the fingerprint's highest bits.
typedef struct {
    uint64_t low;
    uint64_t high_and_label;
} Entry;

struct RkLabels {
    Entry entries[MOST_CAPACITY];
    uint32_t capacity;
    uint32_t count;
    RkShapes shapes;
};

// Stacks that are still in use are simply sent again.
__attribute__((noinline)) static bool start_afresh(RkAgentThread *thread)
{
    RkLabels *labels = thread->labels ?: rk_map_private(sizeof *labels);
    if (!labels)
        return false;
    if (!thread->labels)
        RK_SYSCALL(madvise, labels, sizeof *labels, MADV_DONTFORK);
    thread->labels = labels;
    __builtin_memset(labels->entries, 0, labels->capacity * sizeof(Entry));
    if (labels->count >= labels->capacity / 2 && labels->capacity < MOST_CAPACITY)
        labels->capacity = labels->capacity ? 2 * labels->capacity : FIRST_CAPACITY;
    labels->count = 0;
    thread->label_rounds++;
    if (rk_own.pending_call)
        rk_own.pending_call->label = 0;
    atomic_signal_fence(memory_order_seq_cst);
    thread->labels_hold = true;
    return true;
}

static inline size_t home_of(const RkLabels *labels, RkFingerprint stack)
{
    return (uint64_t)stack >> 48 & (labels->capacity - 1);
}

static inline uint64_t high_of(RkFingerprint stack)
{
    return (uint64_t)(stack >> 64) << 16;
}

// The stack's entry, or else the empty one where it belongs.
static inline Entry *find(RkLabels *labels, RkFingerprint stack)
{
    for (size_t i = home_of(labels, stack);; i = (i + 1) & (labels->capacity - 1)) {
        Entry *entry = &labels->entries[i];
        if (!entry->high_and_label ||
            !((entry->low ^ (uint64_t)stack) | (entry->high_and_label ^ high_of(stack)) >> 16))
            return entry;
    }
}

__attribute__((noinline)) static uint16_t walk_and_label(RkAgentThread *thread, const RkRegisters *registers,
                                                         int64_t time)
{
    RkLabels *labels = thread->labels;
    RkFingerprint stack;
    if (!rk_fingerprint(thread, &labels->shapes, registers, &stack) || !thread->labels_hold)
        return 0;
    Entry *entry = find(labels, stack);
    if (entry->high_and_label)
        return entry->high_and_label;
    uint16_t label = ++labels->count;
    if (label >= labels->capacity / 4 * 3)
        thread->labels_hold = false;
    if (!rk_push_stack(thread, registers, true, time, label))
        return 0;
    entry->low = stack;
    atomic_signal_fence(memory_order_seq_cst); // a signal handler may leave by longjmp
    entry->high_and_label = high_of(stack) | label;
    return label;
}

uint16_t rk_label_stack(RkAgentThread *thread, const RkRegisters *registers, int64_t *time)
{
    if (!thread->labels_hold && !start_afresh(thread))
        return 0;
    RkLabels *labels = thread->labels;
    RkFingerprint stack = 0;
    rk_begin_walk_at(thread, registers->value[RK_REGISTER_SP]);
    bool has_guess = rk_guess_fingerprint(thread, &labels->shapes, registers, &stack);
    __builtin_prefetch(&labels->entries[home_of(labels, stack)]); // reading the clock hides a miss in the cache
    if (time && !*time)
        *time = rk_trace_now();
    uint16_t label = has_guess && thread->labels_hold ? find(labels, stack)->high_and_label : 0;
    if (label && rk_confirm_guess(thread, &labels->shapes, registers))
        return label;
    return walk_and_label(thread, registers, time ? *time : rk_trace_now());
}
