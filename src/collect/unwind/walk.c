// Most frames need only the stack pointer, the frame pointer and the return address, so a walk tracks those alone,
// by rules cached for each address. If a frame then asks for another register, it starts again and tracks them all.
#include "collect/unwind/walk.h"

#include "collect/unwind/expression.h"
#include "collect/unwind/machine.h"

#include <stdatomic.h>

enum {
    HALF = RK_WALK_MAX_FRAMES / 2,
    MAX_STEPS = 1 << 22,
    MAX_STACK_SWITCHES = 64,
    BASIC_REGISTERS = 1U << RK_REGISTER_SP | 1U << RK_REGISTER_FP | 1U << RK_REGISTER_PC,
};

#define SECOND_PLACE UINT64_C(0x9e3779b97f4a7c15)

typedef enum { RULE_MISSING = 1, RULE_OUTERMOST, RULE_FROM_SP, RULE_FROM_FP, RULE_COMPLEX } RuleKind;

typedef union {
    struct {
        int32_t cfa_offset;
        int16_t fp_offset; // from the CFA; 0 if the frame pointer is unchanged
        int8_t pc_offset;
        uint8_t kind;
    };
    uint64_t bits;
} Rule;

typedef enum { STEP_TAKEN, STEP_OUTERMOST, STEP_FAILED, STEP_NEEDS_ALL_REGISTERS } Step;

typedef struct {
    RkAddressSpace *space;
    RkRegisters registers;
    const RkLoadedObject *object;
    bool interrupted; // the program counter is exact, not a return address
    bool track_all;
    RkWalkFrame *frames; // innermost first; the second half wraps around
    size_t depth;
} Walk;

static Rule condense(const RkCfiFrame *frame)
{
    const RkCfiRow *row = &frame->row;
    RkSavedRegister fp = row->saved[RK_REGISTER_FP], pc = row->saved[RK_REGISTER_PC];
    if (pc.how == RK_SAVED_UNDEFINED)
        return (Rule){.kind = RULE_OUTERMOST};
    Rule rule = {.cfa_offset = row->cfa_offset,
                 .fp_offset = fp.operand,
                 .pc_offset = pc.operand,
                 .kind = row->cfa_register == RK_REGISTER_SP ? RULE_FROM_SP : RULE_FROM_FP};
    bool simple = !frame->signal_frame && !row->cfa_expression && rule.cfa_offset == row->cfa_offset &&
                  (row->cfa_register == RK_REGISTER_SP || row->cfa_register == RK_REGISTER_FP) &&
                  row->saved[RK_REGISTER_SP].how == RK_SAVED_UNCHANGED && pc.how == RK_SAVED_AT_OFFSET &&
                  rule.pc_offset == pc.operand && rule.fp_offset == fp.operand &&
                  fp.how == (fp.operand ? RK_SAVED_AT_OFFSET : RK_SAVED_UNCHANGED);
    return simple ? rule : (Rule){.kind = RULE_COMPLEX};
}

static inline RkCachedRule *cache_entry(RkRuleCache *rules, uint64_t key)
{
    return &rules->entries[(key ^ key >> RK_RULE_CACHE_BITS) % (1 << RK_RULE_CACHE_BITS)];
}

// Its kind is 0 if the rule is not in the cache.
static inline Rule cached_rule(RkRuleCache *rules, uint64_t key)
{
    RkCachedRule *entry = cache_entry(rules, key);
    Rule rule = {.bits = atomic_load_explicit(&entry->rule, memory_order_relaxed)};
    return (atomic_load_explicit(&entry->key_xor_rule, memory_order_relaxed) ^ rule.bits) == key ? rule : (Rule){0};
}

static void store_rule(RkRuleCache *rules, uint64_t key, uint64_t rule)
{
    RkCachedRule *entry = cache_entry(rules, key);
    atomic_store_explicit(&entry->rule, rule, memory_order_relaxed);
    atomic_store_explicit(&entry->key_xor_rule, key ^ rule, memory_order_relaxed);
}

static Rule find_rule(Walk *walk, uint64_t address)
{
    RkRuleCache *rules = walk->space->rules;
    uint64_t key = walk->object->identity + address;
    Rule rule = cached_rule(rules, key);
    if (rule.kind)
        return rule;
    RkCfiFrame frame;
    rule = cached_rule(rules, key ^ SECOND_PLACE);
    if (!rule.kind)
        rule = rk_cfi_find(walk->object->image, address, &frame) ? condense(&frame) : (Rule){.kind = RULE_MISSING};
    // The rule that gives way moves to a second place, so that two which collide in one stack are not parsed in turn.
    RkCachedRule *entry = cache_entry(rules, key);
    uint64_t old_rule = atomic_load_explicit(&entry->rule, memory_order_relaxed);
    uint64_t old_key = atomic_load_explicit(&entry->key_xor_rule, memory_order_relaxed) ^ old_rule;
    if (old_rule && cache_entry(rules, old_key) == entry)
        store_rule(rules, old_key ^ SECOND_PLACE, old_rule);
    store_rule(rules, key, rule.bits);
    return rule;
}

static inline size_t frame_index(size_t depth)
{
    return depth < HALF ? depth : HALF + depth % HALF;
}

static void add_frame(Walk *walk, RkWalkFrame frame)
{
    walk->frames[frame_index(walk->depth++)] = frame;
}

static Step step_by_rule(Walk *walk, Rule rule)
{
    RkRegisters *registers = &walk->registers;
    uint64_t cfa = registers->value[rule.kind == RULE_FROM_SP ? RK_REGISTER_SP : RK_REGISTER_FP] + rule.cfa_offset;
    registers->known &= BASIC_REGISTERS;
    registers->value[RK_REGISTER_SP] = cfa;
    walk->interrupted = false;
    if (rule.fp_offset) {
        if (!rk_space_read(walk->space, cfa + rule.fp_offset, &registers->value[RK_REGISTER_FP]))
            return STEP_FAILED;
        registers->known |= 1U << RK_REGISTER_FP;
    }
    return rk_space_read(walk->space, cfa + rule.pc_offset, &registers->value[RK_REGISTER_PC]) ? STEP_TAKEN
                                                                                               : STEP_FAILED;
}

static bool find_cfa(Walk *walk, const RkCfiFrame *frame, uint64_t *cfa)
{
    const RkCfiRow *row = &frame->row;
    RkRegisters *registers = &walk->registers;
    if (row->cfa_expression)
        return rk_expression_evaluate(walk->space, walk->object->image, row->cfa_expression, registers, NULL, cfa);
    if (row->cfa_register == RK_REGISTER_FP && !rk_register_known(registers, RK_REGISTER_FP))
        rk_machine_recover_frame_pointer(walk->space, walk->object, frame, registers);
    if (!rk_register_known(registers, row->cfa_register))
        return false;
    *cfa = registers->value[row->cfa_register] + row->cfa_offset;
    return true;
}

static bool find_saved(Walk *walk, RkSavedRegister saved, unsigned number, uint64_t cfa, uint64_t *value)
{
    switch (saved.how) {
    case RK_SAVED_UNCHANGED:
    case RK_SAVED_IN_REGISTER: {
        uint64_t source = saved.how == RK_SAVED_UNCHANGED ? number : (uint64_t)saved.operand;
        if (source == RK_REGISTER_PC || !rk_register_known(&walk->registers, source))
            return false;
        *value = number == RK_REGISTER_SP && saved.how == RK_SAVED_UNCHANGED ? cfa : walk->registers.value[source];
        return true;
    }
    case RK_SAVED_AT_OFFSET:
        return rk_space_read(walk->space, cfa + saved.operand, value);
    case RK_SAVED_IS_OFFSET:
        *value = cfa + saved.operand;
        return true;
    case RK_SAVED_AT_EXPRESSION:
    case RK_SAVED_IS_EXPRESSION:
        return rk_expression_evaluate(walk->space, walk->object->image, saved.operand, &walk->registers, &cfa, value) &&
               (saved.how == RK_SAVED_IS_EXPRESSION || rk_space_read(walk->space, *value, value));
    default:
        return false;
    }
}

static Step step_by_row(Walk *walk, const RkCfiFrame *frame)
{
    RkRegisters caller = {0};
    uint64_t cfa, value;
    if (find_cfa(walk, frame, &cfa))
        for (unsigned number = 0; number < RK_REGISTERS; number++)
            if (find_saved(walk, frame->row.saved[number], number, cfa, &value))
                rk_register_set(&caller, number, value);
    if (!rk_register_known(&caller, RK_REGISTER_PC) || !rk_register_known(&caller, RK_REGISTER_SP))
        return walk->track_all ? STEP_FAILED : STEP_NEEDS_ALL_REGISTERS;
    walk->registers = caller;
    walk->interrupted = frame->signal_frame;
    return STEP_TAKEN;
}

static Step step_without_entry(Walk *walk, uint64_t address)
{
    RkCfiFrame next;
    const RkLoadedObject *object = walk->object;
    // makecontext "returns" to the first byte of a function that nothing called.
    if (object && !walk->interrupted && rk_cfi_find(object->image, address + 1, &next)) {
        add_frame(walk, rk_frame(object->number, address + 1));
        return STEP_OUTERMOST;
    }
    add_frame(walk, object ? rk_frame(object->number, address) : RK_FRAME_UNKNOWN_CODE);
    bool guessed = rk_machine_guess_caller(walk->space, &walk->registers, walk->interrupted);
    walk->interrupted = false;
    return guessed ? STEP_TAKEN : STEP_FAILED;
}

// Adds the current frame and moves to its caller.
static Step step(Walk *walk)
{
    uint64_t pc = walk->registers.value[RK_REGISTER_PC] - !walk->interrupted;
    if (!walk->object || pc < walk->object->start || pc >= walk->object->end)
        walk->object = walk->space->find_object(walk->space, pc);
    if (!walk->object)
        return step_without_entry(walk, pc);

    uint64_t address = pc - walk->object->bias;
    Rule rule = find_rule(walk, address);
    if (rule.kind == RULE_MISSING)
        return step_without_entry(walk, address);
    bool suffices =
        rule.kind == RULE_FROM_SP || (rule.kind == RULE_FROM_FP && rk_register_known(&walk->registers, RK_REGISTER_FP));
    if (rule.kind == RULE_OUTERMOST || (suffices && !walk->track_all)) {
        add_frame(walk, rk_frame(walk->object->number, address));
        return suffices ? step_by_rule(walk, rule) : STEP_OUTERMOST;
    }
    RkCfiFrame frame;
    if (!rk_cfi_find(walk->object->image, address, &frame))
        return STEP_FAILED;
    // A handler returns to the first byte of the signal trampoline, not to the end of a call.
    add_frame(walk, rk_frame(walk->object->number, address + (frame.signal_frame && !walk->interrupted)));
    return step_by_row(walk, &frame);
}

// What `step` does, for as long as frames are of the commonest kind: a cached rule, and all in the window.
static void step_quickly(Walk *walk)
{
    RkAddressSpace *space = walk->space;
    RkRegisters *registers = &walk->registers;
    const RkLoadedObject *object = walk->object;
    if (walk->track_all || walk->interrupted || !object || space->window_size < sizeof(uint64_t) ||
        !rk_register_known(registers, RK_REGISTER_FP))
        return;
    uint64_t sp = registers->value[RK_REGISTER_SP], fp = registers->value[RK_REGISTER_FP];
    uint64_t pc = registers->value[RK_REGISTER_PC], low = space->window_address;
    uint64_t last_offset = space->window_size - sizeof(uint64_t);
    const uint8_t *window = space->window;
    RkRuleCache *rules = space->rules;
    RkWalkFrame *frames = walk->frames;
    size_t depth = walk->depth;
    while (depth < MAX_STEPS) {
        if (pc - 1 < object->start || pc - 1 >= object->end) {
            const RkLoadedObject *other = space->find_object(space, pc - 1);
            if (!other)
                break;
            object = other;
        }
        uint64_t address = pc - 1 - object->bias;
        Rule rule = cached_rule(rules, object->identity + address);
        uint64_t cfa = (rule.kind == RULE_FROM_SP ? sp : fp) + rule.cfa_offset;
        uint64_t pc_at = cfa + rule.pc_offset - low, fp_at = rule.fp_offset ? cfa + rule.fp_offset - low : pc_at;
        if ((rule.kind != RULE_FROM_SP && rule.kind != RULE_FROM_FP) || cfa <= sp || pc_at > last_offset ||
            fp_at > last_offset)
            break;
        frames[frame_index(depth++)] = rk_frame(object->number, address);
        __builtin_memcpy(&pc, window + pc_at, sizeof pc);
        if (rule.fp_offset)
            __builtin_memcpy(&fp, window + fp_at, sizeof fp);
        sp = cfa;
    }
    if (depth != walk->depth)
        registers->known &= BASIC_REGISTERS;
    registers->value[RK_REGISTER_SP] = sp;
    registers->value[RK_REGISTER_FP] = fp;
    registers->value[RK_REGISTER_PC] = pc;
    walk->object = object;
    walk->depth = depth;
}

static Step walk_outward(Walk *walk)
{
    unsigned stack_switches = 0;
    while (walk->depth < MAX_STEPS && stack_switches < MAX_STACK_SWITCHES) {
        uint64_t sp = walk->registers.value[RK_REGISTER_SP];
        Step result = step(walk);
        if (result != STEP_TAKEN)
            return result;
        stack_switches += walk->registers.value[RK_REGISTER_SP] <= sp;
        step_quickly(walk);
        if (walk->registers.value[RK_REGISTER_PC] == 0)
            return STEP_OUTERMOST;
    }
    return STEP_FAILED;
}

static void reverse(RkWalkFrame *frames, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        RkWalkFrame swapped = frames[i];
        frames[i] = frames[count - 1 - i];
        frames[count - 1 - i] = swapped;
    }
}

size_t rk_walk(RkAddressSpace *space, const RkRegisters *registers, RkWalkFrame frames[RK_WALK_MAX_FRAMES])
{
    Walk walk;
    Step end = STEP_NEEDS_ALL_REGISTERS;
    for (bool track_all = false; end == STEP_NEEDS_ALL_REGISTERS; track_all = true) {
        walk = (Walk){space, *registers, .interrupted = true, .track_all = track_all, .frames = frames};
        end = walk_outward(&walk);
    }
    if (end == STEP_FAILED)
        add_frame(&walk, RK_FRAME_UNWIND_FAILED);

    size_t count = walk.depth;
    if (count > RK_WALK_MAX_FRAMES) {
        size_t oldest = count % HALF;
        reverse(frames + HALF, oldest);
        reverse(frames + HALF + oldest, HALF - oldest);
        reverse(frames + HALF, HALF);
        frames[HALF] = RK_FRAME_TRUNCATED;
        count = RK_WALK_MAX_FRAMES;
    }
    reverse(frames, count);
    return count;
}
