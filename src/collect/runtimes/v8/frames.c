// An RkVmFrame has a SharedFunctionInfo, and as its position a point above a depth of inlining.
#include "collect/runtimes/v8/v8.h"

#include "unwind/rules.h"

enum { FRAME_CONTEXT = 8, FRAME_FUNCTION = 16, FRAME_BYTECODE = 32, FRAME_BYTECODE_OFFSET = 40 }; // below fp
enum { FRAME_RECORD = 16, LOWEST_OBJECT = 1 << 20, FRAME_MARKERS = 128, FUNCTION_TYPES = 17 };
enum { SHARED_DATA = 8, DEPTH_BITS = 8, FRAMELESS_WORDS = 4, CODE_RANGE = 128 << 20 };

typedef struct {
    uint64_t pc, sp, fp;
    bool is_interrupted;
    bool is_built_in; // in V8's load object
    RkWalkFrame native;
} Frame;

static inline uint64_t stack_word(RkVmWalk *walk, uint64_t address)
{
    uint64_t word;
    return rk_space_read(walk->space, address, &word) ? word : 0;
}

// 0 until it has been pushed.
static uint64_t slot(RkVmWalk *walk, const Frame *frame, uint64_t offset)
{
    return frame->fp >= frame->sp + offset ? stack_word(walk, frame->fp - offset) : 0;
}

static inline bool is_pointer(uint64_t word)
{
    return word % RK_V8_WORD == RK_V8_HEAP_TAG && word >= LOWEST_OBJECT;
}

static inline uint64_t shared_of(const RkV8 *v8, RkVmMemory *memory, uint64_t tagged)
{
    uint64_t function = rk_v8_object(memory, tagged);
    bool is_function = rk_v8_type(memory, function) - v8->first_function_type < FUNCTION_TYPES;
    return is_function ? rk_v8_typed_field(memory, function, v8->function_shared, v8->shared_type) : 0;
}

// The function's number in its script follows its flags. 0 for one that is built in.
static inline uint64_t identify(const RkV8 *v8, RkVmMemory *memory, uint64_t shared)
{
    uint64_t script = rk_v8_script(v8, memory, shared);
    return script ? rk_vm_hash(shared, rk_vm_word(memory, script + RK_V8_SCRIPT_ID) << 8 ^
                                           rk_vm_int(memory, shared + v8->shared_flags + sizeof(int32_t)))
                  : 0;
}

// Interpreted and baseline frames have it.
static inline bool has_bytecode(RkVmWalk *walk, uint64_t fp, uint64_t bytecode)
{
    return bytecode && stack_word(walk, fp - FRAME_BYTECODE) == bytecode + RK_V8_HEAP_TAG;
}

// The point that the interpreter saved at its last call, or 0. Baseline code keeps a pointer there.
static inline uint64_t saved_point(RkVmWalk *walk, uint64_t fp, uint64_t bytecode)
{
    uint64_t word = has_bytecode(walk, fp, bytecode) ? stack_word(walk, fp - FRAME_BYTECODE_OFFSET) : 0;
    return word && !(uint32_t)word ? RK_V8_INTERPRETED | word >> 32 : 0;
}

// As `identify`, but it only has to tell functions apart, so it asks for no type. An object that the collector has
// moved keeps these fields at its old place for as long as anything points there.
static inline uint64_t hash_function(const RkV8 *v8, RkVmMemory *memory, uint64_t shared)
{
    uint64_t script = rk_vm_word(memory, shared + v8->shared_script) - RK_V8_HEAP_TAG;
    return (shared ^ script << 16) + rk_vm_word(memory, script + RK_V8_SCRIPT_ID) +
           ((uint64_t)rk_vm_int(memory, shared + v8->shared_flags + sizeof(int32_t)) << 48);
}

// The fingerprint has the return addresses already. This runs at every traced call.
static uint64_t hash_chain(RkVm *vm, RkVmWalk *walk, RkFrameChain chain)
{
    const RkV8 *v8 = &vm->v8;
    RkVmMemory *memory = &walk->memory;
    uint64_t last = 0, shared = 0, key = 0, data = 0, hash = 0;
    for (size_t i = 0; i < chain.count; i++) {
        const uint64_t *fp = (const uint64_t *)(chain.base + chain.frame_pointers[i]);
        uint64_t function = fp[-FRAME_FUNCTION / RK_V8_WORD];
        if (!(fp[-FRAME_CONTEXT / RK_V8_WORD] & RK_V8_HEAP_TAG))
            continue;
        if (function != last) {
            if (!is_pointer(function) || !is_pointer(fp[-FRAME_CONTEXT / RK_V8_WORD]))
                continue;
            last = function;
            shared = rk_vm_word(memory, function - RK_V8_HEAP_TAG + v8->function_shared) - RK_V8_HEAP_TAG;
            key = hash_function(v8, memory, shared);
            data = rk_vm_word(memory, shared + SHARED_DATA);
        }
        uint64_t bytecode = fp[-FRAME_BYTECODE / RK_V8_WORD], offset = fp[-FRAME_BYTECODE_OFFSET / RK_V8_WORD];
        if ((uint32_t)offset || !offset || !is_pointer(bytecode))
            offset = 0;
        else if (bytecode != data)
            data = rk_v8_bytecode(v8, memory, shared) + RK_V8_HEAP_TAG;
        hash = rk_vm_hash(hash + (bytecode == data ? offset : 0), key);
    }
    return hash;
}

static void add_native(RkVmWalk *walk, RkWalkFrame native)
{
    rk_vm_add_frame(walk, (RkVmFrame){.function = native});
}

// With the functions that are inlined at that point.
static void add_function(RkV8 *v8, RkVmWalk *walk, uint64_t shared, uint64_t point)
{
    RkVmMemory *memory = &walk->memory;
    uint64_t key = rk_vm_hash(identify(v8, memory, shared), point), count = 1;
    if (point && !(point & RK_V8_INTERPRETED)) {
        // The instructions tell it from earlier code of the same function at this address.
        key = rk_vm_hash(key, rk_vm_word(memory, point - point % RK_V8_WORD)) << DEPTH_BITS;
        uint64_t *hint = &walk->v8.depths[(key >> DEPTH_BITS) % RK_V8_DEPTHS];
        RkV8Place places[RK_V8_MOST_INLINED];
        count = (*hint ^ key) >> DEPTH_BITS ? rk_v8_find_places(v8, walk, shared, point, places) : *hint ^ key;
        *hint = memory->has_failed ? 0 : key | count;
    }
    if (memory->has_failed)
        add_native(walk, RK_FRAME_TORN);
    for (uint64_t depth = 0; depth < count && !memory->has_failed; depth++)
        rk_vm_add_frame(
            walk, (RkVmFrame){rk_vm_hash(key, depth), shared, .position = (int64_t)(point << DEPTH_BITS | depth)});
}

static bool belongs_to(const RkV8 *v8, RkVmWalk *walk, RkV8Code code, uint64_t shared)
{
    return shared && (code.shared == shared || (code.data && code.data == rk_v8_bytecode(v8, &walk->memory, shared)));
}

// Interrupted code may have no frame yet, or never build one; the frame is then its caller's. Returns the point of the
// frame's function, `shared`, or 0 if that is unknown.
static uint64_t leave_interrupted_code(RkV8 *v8, RkVmWalk *walk, const Frame *frame, RkV8Code code, uint64_t shared)
{
    if (belongs_to(v8, walk, code, shared))
        return frame->pc;
    if (code.shared)
        add_function(v8, walk, code.shared, frame->pc);
    else if (!shared || rk_v8_type(&walk->memory, code.data) != v8->bytecode_type)
        add_native(walk, frame->native);
    for (uint64_t at = frame->sp; shared && at < frame->sp + (uint64_t)FRAMELESS_WORDS * RK_V8_WORD; at += RK_V8_WORD) {
        uint64_t call = stack_word(walk, at) - 1;
        if (at < frame->fp && call - v8->generated_code + CODE_RANGE < (uint64_t)2 * CODE_RANGE &&
            belongs_to(v8, walk, rk_v8_find_code(v8, walk, call), shared))
            return call;
    }
    return 0;
}

// Since a sample from outside, a young function may have moved and another taken its place. Code and bytecode are old,
// so they vouch for it. Returns 0 if nothing does.
static uint64_t confirm_function(RkV8 *v8, RkVmWalk *walk, const Frame *frame, uint64_t shared)
{
    if (shared && (!rk_v8_script(v8, &walk->memory, shared) ||
                   has_bytecode(walk, frame->fp, rk_v8_bytecode(v8, &walk->memory, shared))))
        return shared;
    uint64_t owner = frame->is_built_in ? 0 : rk_v8_find_code(v8, walk, frame->pc).shared;
    if (!frame->is_interrupted || (owner && owner == shared))
        return owner;
    for (uint64_t at = frame->sp; shared && at < frame->sp + (uint64_t)FRAMELESS_WORDS * RK_V8_WORD; at += RK_V8_WORD)
        if (rk_v8_find_code(v8, walk, stack_word(walk, at) - 1).shared == shared)
            return shared;
    return owner;
}

typedef enum { FOREIGN_FRAME, OWN_FRAME, SCRIPT_FRAME } FrameKind;

// `is_point_saved` is false if the interpreter may have gone on since its last call.
static FrameKind read_frame(RkV8 *v8, RkVmWalk *walk, const Frame *frame, bool is_point_saved)
{
    RkVmMemory *memory = &walk->memory;
    uint64_t context = slot(walk, frame, FRAME_CONTEXT), function = slot(walk, frame, FRAME_FUNCTION);
    bool has_function = is_pointer(context) && is_pointer(function);
    uint64_t shared = has_function ? shared_of(v8, memory, function) : 0;
    memory->has_failed = false;
    v8->root_map = shared ? rk_vm_word(memory, shared) : v8->root_map;
    if (has_function && walk->is_as_sampled)
        shared = confirm_function(v8, walk, frame, shared);
    RkV8Code code = frame->is_interrupted && !frame->is_built_in ? rk_v8_find_code(v8, walk, frame->pc) : (RkV8Code){0};
    if (!has_function && !code.code && (context - 1 >= FRAME_MARKERS || context & RK_V8_HEAP_TAG))
        return FOREIGN_FRAME;

    bool is_torn = has_function && !shared;
    shared = rk_v8_script(v8, memory, shared) ? shared : 0;
    uint64_t point = frame->is_built_in ? 0 : frame->pc;
    v8->generated_code = shared && point ? point : v8->generated_code;
    if (frame->is_interrupted)
        point = leave_interrupted_code(v8, walk, frame, code, shared);
    else if (!shared && !is_torn)
        add_native(walk, frame->native);
    if (is_torn)
        add_native(walk, RK_FRAME_TORN);
    if (!shared)
        return OWN_FRAME;
    // Code that took over in a loop has inherited the interpreter's slots.
    uint64_t saved = frame->is_interrupted ? 0 : saved_point(walk, frame->fp, rk_v8_bytecode(v8, memory, shared));
    if (saved && (!point || !rk_v8_find_code(v8, walk, point).shared))
        point = is_point_saved ? saved : 0;
    add_function(v8, walk, shared, point);
    return SCRIPT_FRAME;
}

// V8's built-in code, the interpreter included, is in its load object but has no unwind entries. It may also be mapped
// a second time, and then passes for generated code.
static bool locate(const RkVm *vm, RkAddressSpace *space, Frame *frame)
{
    const RkLoadedObject *object = space->find_object(space, frame->pc);
    frame->is_built_in = object;
    frame->native = object ? rk_frame(object->number, frame->pc - object->bias) : frame->pc;
    if (!object)
        return frame->pc >= LOWEST_OBJECT && rk_frame_is_generated(frame->pc);
    return object->identity == vm->identity &&
           rk_rule_find(space->rules, object, frame->pc - object->bias).kind == RK_RULE_MISSING;
}

static bool leave_code(RkVm *vm, RkVmWalk *walk, RkRegisters *registers, bool interrupted)
{
    Frame frame = {registers->value[RK_REGISTER_PC] - !interrupted, registers->value[RK_REGISTER_SP],
                   registers->value[RK_REGISTER_FP], .is_interrupted = interrupted};
    if (!rk_register_known(registers, RK_REGISTER_FP) || !locate(vm, walk->space, &frame))
        return false;
    if (!walk->is_at_call)
        rk_vm_forget_pages(&walk->memory);
    size_t count = 0;
    for (bool is_point_saved = true; frame.fp >= frame.sp && locate(vm, walk->space, &frame); count++) {
        uint64_t caller_fp, return_address;
        if (!rk_space_read(walk->space, frame.fp, &caller_fp) ||
            !rk_space_read(walk->space, frame.fp + RK_V8_WORD, &return_address))
            break;
        FrameKind kind = read_frame(&vm->v8, walk, &frame, is_point_saved);
        if (kind == FOREIGN_FRAME)
            break;
        is_point_saved = !frame.is_interrupted || kind == SCRIPT_FRAME;
        frame = (Frame){return_address - 1, frame.fp + FRAME_RECORD, .fp = caller_fp};
    }
    if (count == 0)
        return false;
    registers->known = 0;
    rk_register_set(registers, RK_REGISTER_PC, frame.pc + 1);
    rk_register_set(registers, RK_REGISTER_SP, frame.sp);
    rk_register_set(registers, RK_REGISTER_FP, frame.fp);
    return true;
}

static bool describe(RkVm *vm, RkVmMemory *memory, const RkVmFrame *frame, RkVmSite *site)
{
    RkVmWalk *walk = (RkVmWalk *)memory;
    RkV8Place places[RK_V8_MOST_INLINED];
    size_t depth = frame->position % (1 << DEPTH_BITS);
    memory->has_failed = false;
    return depth < rk_v8_find_places(&vm->v8, walk, frame->function, frame->position >> DEPTH_BITS, places) &&
           rk_v8_describe_place(&vm->v8, walk, places[depth], site);
}

const RkVmKind rk_v8_vm = {
    .object = "[javascript]",
    .recognize = rk_v8_recognize,
    .leave_code = leave_code,
    .hash_chain = hash_chain,
    .describe = describe,
};
