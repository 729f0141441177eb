// A walk tracks the basic registers alone, by cached rules. If a frame then asks for another register, it starts again
// and tracks them all.
#include "unwind/walk.h"

#include "unwind/expression.h"
#include "unwind/machine.h"
#include "unwind/rules.h"

enum {
    HALF = RK_WALK_MAX_FRAMES / 2,
    MAX_STEPS = 1 << 22,
    MAX_STACK_SWITCHES = 64,
    ENTRY_CODE_SIZE = 96,
};
#define BASIC_REGISTERS \
    (RK_REGISTER_BIT(RK_REGISTER_SP) | RK_REGISTER_BIT(RK_REGISTER_FP) | RK_REGISTER_BIT(RK_REGISTER_PC))

typedef enum { STEP_TAKEN, STEP_OUTERMOST, STEP_FAILED, STEP_NEEDS_ALL_REGISTERS } Step;

typedef struct {
    RkAddressSpace *space;
    RkRegisters registers;
    const RkLoadedObject *object;
    bool interrupted; // the program counter is exact, not a return address
    bool track_all;
    RkWalkFrame *frames;      // innermost first; the second half wraps around
    uint64_t *stack_pointers; // likewise, or NULL
    uint64_t sp;              // of the current frame
    size_t depth;
} Walk;

static void add_frame(Walk *walk, RkWalkFrame frame)
{
    size_t index = walk->depth < HALF ? walk->depth : HALF + walk->depth % HALF;
    walk->frames[index] = frame;
    if (walk->stack_pointers)
        walk->stack_pointers[index] = walk->sp;
    walk->depth++;
}

static Step step_by_rule(Walk *walk, RkRule rule)
{
    RkRegisters *registers = &walk->registers;
    uint64_t cfa = registers->value[rule.kind == RK_RULE_FROM_SP ? RK_REGISTER_SP : RK_REGISTER_FP] + rule.cfa_offset;
    registers->known &= BASIC_REGISTERS;
    registers->value[RK_REGISTER_SP] = cfa;
    walk->interrupted = false;
    if (rule.fp_offset) {
        if (!rk_space_read(walk->space, cfa + rule.fp_offset, &registers->value[RK_REGISTER_FP]))
            return STEP_FAILED;
        registers->known |= RK_REGISTER_BIT(RK_REGISTER_FP);
    }
    uint64_t address;
    if (!rk_space_read(walk->space, cfa + rk_rule_return_offset(rule), &address))
        return STEP_FAILED;
    registers->value[RK_REGISTER_PC] = rk_code_address(address);
    return STEP_TAKEN;
}

static bool find_cfa(Walk *walk, const RkCfiFrame *frame, uint64_t *cfa)
{
    const RkCfiRow *row = &frame->row;
    RkRegisters *registers = &walk->registers;
    if (row->cfa_expression)
        return rk_expression_evaluate(walk->space, walk->object->image, row->cfa_expression, registers, NULL, cfa);
    if (row->cfa_register == RK_REGISTER_FP && !rk_register_known(registers, RK_REGISTER_FP)) {
        if (walk->object->frame_pointer >= registers->value[RK_REGISTER_SP])
            rk_register_set(registers, RK_REGISTER_FP, walk->object->frame_pointer);
        else
            rk_machine_recover_frame_pointer(walk->space, walk->object, frame, registers);
    }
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

static Step step_without_return_address(Walk *walk, const RkCfiFrame *frame)
{
    RkRecovery recovery = walk->interrupted && frame->row.saved[frame->return_column].how == RK_SAVED_UNCHANGED
                              ? rk_machine_recover_caller(walk->space, walk->object, frame, &walk->registers)
                              : RK_RECOVERED_NOTHING;
    if (recovery == RK_RECOVERED_NOTHING)
        return walk->track_all ? STEP_FAILED : STEP_NEEDS_ALL_REGISTERS;
    if (recovery == RK_RECOVERED_CALLERS_CALLER)
        add_frame(walk, RK_FRAME_UNKNOWN_CODE);
    walk->interrupted = false;
    return STEP_TAKEN;
}

static Step step_by_row(Walk *walk, const RkCfiFrame *frame)
{
    RkRegisters caller = {0};
    uint64_t cfa, value;
    if (find_cfa(walk, frame, &cfa))
        for (unsigned number = 0; number < RK_REGISTERS; number++)
            if (find_saved(walk, frame->row.saved[number], number, cfa, &value))
                rk_register_set(&caller, number, value);
    if (!rk_register_known(&caller, frame->return_column) || !rk_register_known(&caller, RK_REGISTER_SP))
        return step_without_return_address(walk, frame);
    // The call itself overwrote the caller's value of that register.
    caller.known &= ~RK_REGISTER_BIT(frame->return_column);
    rk_register_set(&caller, RK_REGISTER_PC, rk_code_address(caller.value[frame->return_column]));
    walk->registers = caller;
    walk->interrupted = frame->signal_frame;
    return STEP_TAKEN;
}

// The loader's entry code, which calls the libraries' constructors, has no unwind entry to say that it is outermost.
static bool is_entry_code(const RkImage *image, uint64_t address)
{
    RkBytes header = rk_image_bytes(image, image->segments[0].address);
    if (rk_bytes_unsigned(&header, SELFMAG) != (ELFMAG0 | ELFMAG1 << 8 | ELFMAG2 << 16 | ELFMAG3 << 24))
        return false;
    rk_bytes_take(&header, offsetof(Elf64_Ehdr, e_entry) - SELFMAG);
    uint64_t entry = rk_bytes_unsigned(&header, sizeof(Elf64_Addr));
    return entry && address - entry < ENTRY_CODE_SIZE;
}

static Step step_without_entry(Walk *walk, uint64_t address)
{
    const RkLoadedObject *object = walk->object;
    if (!walk->interrupted && rk_machine_leave_signal_frame(walk->space, &walk->registers)) {
        add_frame(walk, object ? rk_frame(object->number, address + 1) : RK_FRAME_UNKNOWN_CODE);
        walk->interrupted = true;
        return STEP_TAKEN;
    }
    // makecontext "returns" to the first byte of a function that nothing called.
    if (object && !walk->interrupted && rk_rule_find(walk->space->rules, object, address + 1).kind != RK_RULE_MISSING) {
        add_frame(walk, rk_frame(object->number, address + 1));
        return STEP_OUTERMOST;
    }
    add_frame(walk, object                           ? rk_frame(object->number, address)
                    : rk_frame_is_generated(address) ? rk_frame(0, address)
                                                     : RK_FRAME_UNKNOWN_CODE);
    if (object && !walk->interrupted && is_entry_code(object->image, address))
        return STEP_OUTERMOST;
    bool guessed = rk_machine_guess_caller(walk->space, &walk->registers, walk->interrupted);
    walk->interrupted = false;
    return guessed ? STEP_TAKEN : STEP_FAILED;
}

static bool leave_generated_code(Walk *walk)
{
    RkGeneratedCode *code = walk->space->generated;
    size_t count = code ? code->leave(walk->space, &walk->registers, walk->interrupted) : 0;
    for (size_t i = 0; i < count; i++)
        add_frame(walk, code->frames[i]);
    walk->interrupted &= !count;
    return count;
}

// Adds the current frame and moves to its caller.
static Step step(Walk *walk)
{
    uint64_t pc = walk->registers.value[RK_REGISTER_PC] - !walk->interrupted;
    if (!walk->object || pc < walk->object->start || pc >= walk->object->end) {
        if (leave_generated_code(walk))
            return rk_register_known(&walk->registers, RK_REGISTER_PC) ? STEP_TAKEN : STEP_FAILED;
        walk->object = walk->space->find_object(walk->space, pc);
    }
    if (!walk->object)
        return step_without_entry(walk, pc);
    walk->space->vms_met |= walk->object->vms;

    uint64_t address = pc - walk->object->bias;
    RkRule rule = rk_rule_find(walk->space->rules, walk->object, address);
    if (rule.kind == RK_RULE_MISSING)
        return walk->object->vms && leave_generated_code(walk) ? STEP_TAKEN : step_without_entry(walk, address);
    bool suffices = rule.kind == RK_RULE_FROM_SP ||
                    (rule.kind == RK_RULE_FROM_FP && rk_register_known(&walk->registers, RK_REGISTER_FP));
    if (rule.kind == RK_RULE_OUTERMOST || (suffices && !walk->track_all)) {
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

static Step walk_outward(Walk *walk)
{
    unsigned stack_switches = 0;
    while (walk->depth < MAX_STEPS && stack_switches < MAX_STACK_SWITCHES) {
        walk->sp = walk->registers.value[RK_REGISTER_SP];
        if (!walk->interrupted && walk->registers.value[RK_REGISTER_PC] == 0)
            return STEP_OUTERMOST;
        Step result = step(walk);
        if (result != STEP_TAKEN)
            return result;
        stack_switches += walk->registers.value[RK_REGISTER_SP] <= walk->sp;
    }
    return STEP_FAILED;
}

static void reverse(uint64_t *frames, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        uint64_t swapped = frames[i];
        frames[i] = frames[count - 1 - i];
        frames[count - 1 - i] = swapped;
    }
}

static size_t put_outermost_first(uint64_t *frames, size_t count)
{
    if (count > RK_WALK_MAX_FRAMES) {
        size_t oldest = count % HALF;
        reverse(frames + HALF, oldest);
        reverse(frames + HALF + oldest, HALF - oldest);
        reverse(frames + HALF, HALF);
        count = RK_WALK_MAX_FRAMES;
    }
    reverse(frames, count);
    return count;
}

size_t rk_walk(RkAddressSpace *space, const RkRegisters *registers, RkWalkFrame frames[RK_WALK_MAX_FRAMES])
{
    return rk_walk_with_stack_pointers(space, registers, frames, NULL);
}

size_t rk_walk_with_stack_pointers(RkAddressSpace *space, const RkRegisters *registers,
                                   RkWalkFrame frames[RK_WALK_MAX_FRAMES], uint64_t stack_pointers[RK_WALK_MAX_FRAMES])
{
    Walk walk;
    space->vms_met = 0;
    walk.stack_pointers = stack_pointers;
    walk.space = space;
    walk.frames = frames;
    Step end = STEP_NEEDS_ALL_REGISTERS;
    for (bool track_all = false; end == STEP_NEEDS_ALL_REGISTERS; track_all = true) {
        walk.registers = *registers;
        walk.object = NULL;
        walk.interrupted = !registers->has_return_address;
        walk.track_all = track_all;
        walk.depth = 0;
        end = walk_outward(&walk);
    }
    if (end == STEP_FAILED)
        add_frame(&walk, RK_FRAME_UNWIND_FAILED);

    size_t count = put_outermost_first(frames, walk.depth);
    if (count < walk.depth)
        frames[HALF - 1] = RK_FRAME_TRUNCATED;
    if (stack_pointers)
        put_outermost_first(stack_pointers, walk.depth);
    return count;
}
