// Walks a run of generated frames: from where the unwinder meets the code cache, to the stub by which native code
// called Java.
//
// A compiled frame has a fixed size, and an interpreted one a frame pointer. Only the innermost may be half built. For
// that a few places of its return address are tried, and one counts only if every frame from there to the end of the
// run proves to be one: a call that the compiler has described, or a Method with a pointer into its own bytecodes.
#include "config.h"

#include "collect/runtimes/hotspot/hotspot.h"

enum { WORD = 8, LINK = 2 * WORD, LARGEST_STUB_FRAME = 4096 };

// Where an interpreted frame has these, from its frame pointer. LAST_SP is 0 unless it is calling a method.
enum { SENDER_SP = -1 * WORD, LAST_SP = -2 * WORD, METHOD = -3 * WORD, BYTECODE = -8 * WORD, FIXED_SIZE = 9 * WORD };

// DWARF's numbers. The interpreter enters a method with its return address in rax, the Method in rbx and the caller's
// stack pointer in r13, which then points to the bytecode. It leaves with the address in r13 and the pointer in rbx.
enum { RAX = 0, RBX = 3, R13 = 13 };

typedef struct {
    uint64_t pc, sp, fp; // 0 if unknown
} Frame;

typedef struct {
    RkJvm jvm;
    RkVmWalk *walk;
    uint64_t interpreter_size; // which grows as the machine starts
    bool is_cut;               // the stack could not be read
} Run;

static uint64_t stack_word(Run *run, uint64_t address)
{
    uint64_t word = 0;
    run->is_cut |= !rk_space_read(run->walk->space, address, &word);
    return word;
}

// The caller of a frame that has pushed its caller's frame pointer there.
static Frame caller_by_link(Run *run, uint64_t link)
{
    return (Frame){stack_word(run, link + WORD), link + LINK, stack_word(run, link)};
}

// An adapter and the callee's locals may have moved the return address away from the caller's own stack pointer.
static Frame caller_of_interpreted(Run *run, uint64_t fp)
{
    Frame caller = caller_by_link(run, fp);
    uint64_t sp = stack_word(run, fp + SENDER_SP);
    caller.sp = sp > caller.sp ? sp : caller.sp;
    return caller;
}

static bool is_in_interpreter(const Run *run, uint64_t pc)
{
    return pc - run->jvm.state->interpreter < run->interpreter_size;
}

static bool has_near_link(const Frame *frame, uint64_t least_size)
{
    return frame->fp + LINK - frame->sp - least_size < LARGEST_STUB_FRAME && frame->fp >= frame->sp;
}

static void add_place(Run *run, RkJvmPlace place)
{
    rk_jvm_add_frame(run->walk, place, place, RK_JVM_IN_PLACE);
}

static void add_stub(Run *run, const RkBlob *blob)
{
    rk_jvm_add_frame(run->walk, blob->name, blob->name, RK_JVM_IN_STUB);
}

// 0 if that is no Method, which is no failure.
static uint64_t try_method(Run *run, uint64_t method)
{
    uint64_t key = rk_jvm_method_key(&run->jvm, method);
    run->jvm.memory->has_failed = false;
    return key;
}

// The frame's pointer to its bytecode is as of its last call. `bytecode` may be a later one.
static bool add_interpreted(Run *run, const Frame *frame, uint64_t bytecode)
{
    uint64_t method = frame->fp >= frame->sp + FIXED_SIZE ? stack_word(run, frame->fp + METHOD) : 0;
    uint64_t key = try_method(run, method);
    if (!key)
        return false;
    int64_t bci = rk_jvm_bci(&run->jvm, method, bytecode);
    bci = bci >= RK_JVM_NO_BCI ? bci : rk_jvm_bci(&run->jvm, method, stack_word(run, frame->fp + BYTECODE));
    if (bci >= RK_JVM_NO_BCI)
        rk_jvm_add_frame(run->walk, key, method, bci);
    return bci >= RK_JVM_NO_BCI;
}

// The wrapper of a native method keeps a frame pointer, and may push more than its frame. A compiled method's calls of
// the runtime's leaves have no PcDesc.
static bool leave_compiled(Run *run, const RkBlob *blob, Frame *frame, bool calls_method)
{
    bool is_native = blob->kind == RK_BLOB_NATIVE_METHOD;
    uint64_t pc = is_native ? 0 : rk_jvm_original_pc(&run->jvm, run->walk->space, blob, frame->pc, frame->sp);
    bool must_be_described = calls_method || (pc && !rk_jvm_follows_call(&run->jvm, pc));
    if (!blob->frame_size || !rk_jvm_add_scopes(&run->jvm, run->walk, blob, pc, must_be_described))
        return false;
    bool has_link = is_native && has_near_link(frame, blob->frame_size);
    *frame = caller_by_link(run, has_link ? frame->fp : frame->sp + blob->frame_size - LINK);
    return true;
}

static bool leave_for_native_code(Run *run, Frame *frame)
{
    RkAddressSpace *space = run->walk->space;
    if (frame->fp < frame->sp)
        return false;
    *frame = caller_by_link(run, frame->fp);
    return space->find_object(space, frame->pc);
}

// Adds the frames from a return address to the end of the run, and leaves `frame` at the native caller.
static bool follow_callers(Run *run, Frame *frame, bool calls_method)
{
    for (uint64_t last_sp = 0; frame->sp > last_sp && !run->jvm.memory->has_failed;) {
        last_sp = frame->sp;
        if (frame->pc == run->jvm.state->call_stub_return)
            return leave_for_native_code(run, frame);
        if (is_in_interpreter(run, frame->pc)) {
            if (!add_interpreted(run, frame, 0))
                return false;
            *frame = caller_of_interpreted(run, frame->fp);
            calls_method = true;
            continue;
        }
        RkBlob blob = rk_jvm_find_blob(&run->jvm, frame->pc);
        if (blob.kind == RK_BLOB_UPCALL)
            return leave_for_native_code(run, frame);
        if (blob.kind == RK_BLOB_METHOD || blob.kind == RK_BLOB_NATIVE_METHOD) {
            if (!leave_compiled(run, &blob, frame, calls_method))
                return false;
            calls_method = true;
        } else if (blob.kind == RK_BLOB_CONTINUATIONS && calls_method) {
            // The barrier that thaws a virtual thread's next frames. The frame pointer is that of its entry.
            add_place(run, RK_JVM_FROZEN);
            *frame = caller_by_link(run, frame->fp);
        } else if (blob.kind != RK_BLOB_NONE && !calls_method && (blob.frame_size || has_near_link(frame, LINK))) {
            add_stub(run, &blob);
            *frame = caller_by_link(run, blob.frame_size ? frame->sp + blob.frame_size - LINK : frame->fp);
        } else {
            return false;
        }
    }
    return false;
}

// The callers that the innermost frame may have, the likeliest first.
typedef struct {
    size_t count;
    Frame frames[8];
    bool calls_method;
} Guesses;

static void guess(Guesses *guesses, Frame frame)
{
    guesses->frames[guesses->count++] = frame;
}

static void guess_frameless(Run *run, Guesses *guesses, const Frame *top)
{
    guess(guesses, (Frame){stack_word(run, top->sp), top->sp + WORD, top->fp});
    guess(guesses, caller_by_link(run, top->sp));
}

static uint64_t register_value(const RkRegisters *registers, unsigned number)
{
    return rk_register_known(registers, number) ? registers->value[number] : 0;
}

// While arguments are moved for a call between interpreted and compiled code, or room is made for locals.
static void guess_in_transit(Run *run, Guesses *guesses, const Frame *top, const RkRegisters *registers)
{
    uint64_t sp = register_value(registers, R13);
    if (sp + WORD - top->sp >= LARGEST_STUB_FRAME)
        return;
    guess(guesses, (Frame){stack_word(run, top->sp), sp, top->fp});
    guess(guesses, (Frame){register_value(registers, RAX), sp, top->fp});
    guess(guesses, (Frame){stack_word(run, top->sp + WORD), sp, top->fp});
}

static void start_in_interpreter(Run *run, Guesses *guesses, const Frame *top, const RkRegisters *registers)
{
    uint64_t rbx = register_value(registers, RBX), r13 = register_value(registers, R13);
    bool is_half_built = top->fp - top->sp < FIXED_SIZE;
    uint64_t last_sp = top->fp > top->sp && !is_half_built ? stack_word(run, top->fp + LAST_SP) : UINT64_MAX;
    add_place(run, RK_JVM_INTERPRETING);
    if (!last_sp && add_interpreted(run, top, r13)) {
        guess(guesses, caller_of_interpreted(run, top->fp));
        return;
    }
    uint64_t key = try_method(run, rbx);
    if (key)
        rk_jvm_add_frame(run->walk, key, rbx, RK_JVM_NO_BCI);
    if (is_half_built) {
        Frame caller = caller_by_link(run, top->fp);
        caller.sp = top->fp == top->sp ? r13 : stack_word(run, top->fp + SENDER_SP);
        guess(guesses, caller);
        return;
    }
    guess_in_transit(run, guesses, top, registers);
    if (rbx + WORD - top->sp < LARGEST_STUB_FRAME) {
        guess(guesses, (Frame){r13, rbx, top->fp});
        guess(guesses, (Frame){stack_word(run, top->sp), rbx, top->fp});
    }
    last_sp = (int64_t)last_sp < 0 ? top->fp + last_sp * WORD : last_sp; // it counts words from 22 on
    if (last_sp + FIXED_SIZE - top->sp <= 2 * (uint64_t)FIXED_SIZE)      // about to call, or just back
        guess(guesses, *top);
}

static bool start_in_compiled(Run *run, Guesses *guesses, const Frame *top, const RkBlob *blob)
{
    RkBuilt built = rk_jvm_frame_built(&run->jvm, blob, top->pc);
    add_place(run, RK_JVM_IN_COMPILED_CODE);
    if (!rk_jvm_add_scopes(&run->jvm, run->walk, blob, built == RK_BUILT_ALL ? top->pc + 1 : 0, false))
        return false;
    if (built == RK_BUILT_LINK) {
        guess(guesses, caller_by_link(run, top->sp));
    } else if (built != RK_BUILT_NOTHING) {
        Frame caller = caller_by_link(run, top->sp + blob->frame_size - LINK);
        caller.fp = built == RK_BUILT_UNLINKED ? top->fp : caller.fp;
        guess(guesses, caller);
    }
    guess_frameless(run, guesses, top);
    if (blob->frame_size && built == RK_BUILT_NOTHING)
        guess(guesses, caller_by_link(run, top->sp + blob->frame_size - LINK));
    if (blob->kind == RK_BLOB_NATIVE_METHOD && has_near_link(top, blob->frame_size))
        guess(guesses, caller_by_link(run, top->fp));
    return true;
}

// It saves some registers, and keeps no frame pointer.
static void guess_for_subtype_check(Run *run, Guesses *guesses, const Frame *top, const RkBlob *blob)
{
    enum { MOST_SAVED = 12, ARGUMENTS = 2 };
    for (uint64_t at = top->sp; at <= top->sp + MOST_SAVED * (uint64_t)WORD && !guesses->count; at += WORD) {
        uint64_t pc = stack_word(run, at);
        if (pc - run->jvm.state->code < run->jvm.state->code_size && rk_jvm_called_before(&run->jvm, pc) == blob->code)
            guess(guesses, (Frame){pc, at + (1 + ARGUMENTS) * (uint64_t)WORD, top->fp});
    }
}

// Only JVMTI knows each routine's name, so the agent leaves those as addresses.
static void start_in_stub(Run *run, Guesses *guesses, const Frame *top, const RkBlob *blob,
                          const RkRegisters *registers)
{
    add_stub(run, blob);
#ifdef HAVE_JVMTI
    if (blob->kind == RK_BLOB_ROUTINES && run->jvm.is_own)
        *rk_vm_kept_frame(run->walk, run->walk->found - 1) = (RkVmFrame){.function = top->pc};
#endif
    guesses->calls_method = blob->kind == RK_BLOB_JUMP;
    if (blob->kind == RK_BLOB_SUBTYPE_CHECK) {
        guess_for_subtype_check(run, guesses, top, blob);
        return;
    }
    guess_frameless(run, guesses, top);
    if (blob->frame_size)
        guess(guesses, caller_by_link(run, top->sp + blob->frame_size - LINK));
    if (blob->kind == RK_BLOB_JUMP)
        guess_in_transit(run, guesses, top, registers);
    else if (has_near_link(top, LINK) && !try_method(run, stack_word(run, top->fp + METHOD)))
        guess(guesses, caller_by_link(run, top->fp));
}

// Where none is right, the frames that were known before stay. So do those of the first guess, if only the end of the
// kernel's copy of the stack has stopped it.
static bool follow_guesses(Run *run, const Guesses *guesses, Frame *frame)
{
    RkVmWalk *walk = run->walk;
    size_t known = walk->found;
    for (size_t i = 0; i < guesses->count; i++) {
        *frame = guesses->frames[i];
        run->is_cut = run->jvm.memory->has_failed = false;
        if (follow_callers(run, frame, guesses->calls_method))
            return true;
        if (run->is_cut && !run->jvm.is_own && walk->found > known + 1)
            return false;
        walk->found = known;
    }
    return false;
}

// libjvm calls a few stubs itself.
static bool return_to_native_code(Run *run, const Guesses *guesses, Frame *frame)
{
    RkAddressSpace *space = run->walk->space;
    for (size_t i = 0; i < guesses->count; i++) {
        *frame = guesses->frames[i];
        const RkLoadedObject *object = space->find_object(space, frame->pc);
        if (object && object->bias == run->jvm.bias && rk_jvm_follows_call(&run->jvm, frame->pc))
            return true;
    }
    return false;
}

static bool leave_interrupted(Run *run, Frame *frame, const RkRegisters *registers)
{
    Guesses guesses = {.calls_method = true};
    if (is_in_interpreter(run, frame->pc)) {
        start_in_interpreter(run, &guesses, frame, registers);
        return follow_guesses(run, &guesses, frame);
    }
    RkBlob blob = rk_jvm_find_blob(&run->jvm, frame->pc);
    if (blob.kind == RK_BLOB_METHOD || blob.kind == RK_BLOB_NATIVE_METHOD) {
        if (start_in_compiled(run, &guesses, frame, &blob))
            return follow_guesses(run, &guesses, frame);
        run->walk->found = 0;
    } else if (blob.kind != RK_BLOB_NONE) {
        start_in_stub(run, &guesses, frame, &blob, registers);
        return follow_guesses(run, &guesses, frame) || (!run->is_cut && return_to_native_code(run, &guesses, frame));
    }
    return false;
}

// A thread notes its last Java frame in an anchor as it calls the runtime or a native method. That has the frame
// pointer, which the unwinder lacks if it started from /proc and no callee has saved it.
static bool leave_caller(Run *run, Frame *frame, uint64_t thread)
{
    const RkJvm *jvm = &run->jvm;
    uint64_t anchor = thread + rk_jvm_offset(jvm, RK_JVM_THREAD_ANCHOR);
    if (thread && rk_jvm_get(jvm, anchor, RK_JVM_ANCHOR_SP) - frame->sp <= LINK) {
        frame->fp = frame->fp ?: rk_jvm_get(jvm, anchor, RK_JVM_ANCHOR_FP);
        if (rk_jvm_get(jvm, thread, RK_JVM_THREAD_MONITOR))
            add_place(run, RK_JVM_ENTERING_MONITOR);
    }
    return follow_guesses(run, &(Guesses){1, {*frame}, .calls_method = false}, frame);
}

bool rk_jvm_leave_code(RkVm *vm, RkVmWalk *walk, RkRegisters *registers, bool interrupted)
{
    Run run = {{&vm->hotspot, &walk->memory, vm->bias, !walk->tid}, .walk = walk};
    Frame frame = {registers->value[RK_REGISTER_PC], registers->value[RK_REGISTER_SP],
                   register_value(registers, RK_REGISTER_FP)};
    if (!rk_jvm_has_started(vm, &run.jvm) || frame.pc - vm->hotspot.code >= vm->hotspot.code_size)
        return false;
    rk_vm_forget_pages(&walk->memory);
    run.interpreter_size = rk_jvm_get(&run.jvm, vm->hotspot.interpreter_queue, RK_JVM_QUEUE_END);
    uint64_t thread = rk_jvm_find_thread(&run.jvm, walk, frame.sp);
    if (thread && !walk->thread_name[0])
        rk_jvm_read_thread_name(&run.jvm, walk, thread);
    walk->memory.has_failed = false;
    bool has_left = interrupted ? leave_interrupted(&run, &frame, registers) : leave_caller(&run, &frame, thread);
    registers->known = 0;
    if (has_left) {
        rk_register_set(registers, RK_REGISTER_PC, frame.pc);
        rk_register_set(registers, RK_REGISTER_SP, frame.sp);
        rk_register_set(registers, RK_REGISTER_FP, frame.fp);
    }
    return true;
}
