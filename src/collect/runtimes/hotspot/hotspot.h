// HotSpot 11 to 25, read by the tables that it exports for debuggers. Its names are used here: a blob is a piece of
// generated code, an nmethod the blob of a compiled method, a bci the index of a bytecode, and an oop a pointer to a
// Java object.
#pragma once

#include "collect/runtimes/vm.h"

// One machine's memory.
typedef struct {
    RkHotspot *state;
    RkVmMemory *memory;
    uint64_t bias;
    bool is_own; // it runs in the calling process
} RkJvm;

static inline bool rk_jvm_has(const RkJvm *jvm, RkJvmField field)
{
    return jvm->state->layout.sizes[field];
}

static inline uint64_t rk_jvm_offset(const RkJvm *jvm, RkJvmField field)
{
    return jvm->state->layout.offsets[field];
}

// Not extended by its sign. A field that the version lacks fails as a read does.
static inline uint64_t rk_jvm_get(const RkJvm *jvm, uint64_t object, RkJvmField field)
{
    uint64_t address = object + rk_jvm_offset(jvm, field);
    switch (jvm->state->layout.sizes[field]) {
    case sizeof(uint64_t):
        return rk_vm_word(jvm->memory, address);
    case sizeof(uint32_t):
        return rk_vm_read(jvm->memory, address, sizeof(uint32_t));
    case sizeof(uint16_t):
        return rk_vm_read(jvm->memory, address, sizeof(uint16_t));
    case sizeof(uint8_t):
        return rk_vm_byte(jvm->memory, address);
    default:
        jvm->memory->has_failed = true;
        return 0;
    }
}

static inline uint64_t rk_jvm_static(const RkJvm *jvm, RkJvmField field)
{
    return rk_jvm_get(jvm, jvm->bias, field);
}

static inline bool rk_jvm_starts_with(const char *text, const char *start)
{
    while (*start && *text == *start)
        text++, start++;
    return !*start;
}

// The address after that text, if the machine has it at `address`; else 0.
static inline uint64_t rk_jvm_after_text(RkVmMemory *memory, uint64_t address, const char *text)
{
    while (*text && rk_vm_byte(memory, address) == (uint8_t)*text)
        address++, text++;
    return *text ? 0 : address;
}

// What RkVmFrame.position holds if not a bci, for which `function` is a Method.
enum {
    RK_JVM_NO_BCI = -1,
    RK_JVM_IN_STUB = -2,  // `function` is the blob's name
    RK_JVM_IN_PLACE = -3, // it is an RkJvmPlace
};

typedef enum { RK_JVM_INTERPRETING, RK_JVM_IN_COMPILED_CODE, RK_JVM_ENTERING_MONITOR, RK_JVM_FROZEN } RkJvmPlace;
#define RK_JVM_MONITOR_NAME "monitorenter"

// layout.c

bool rk_jvm_recognize(RkVm *vm, const RkExports *exports);

// Whether the machine has come so far as to run Java. Fills its state in, or sets its `refusal`.
bool rk_jvm_has_started(RkVm *vm, const RkJvm *jvm);

// The address of that -XX flag's value, if no option has set it; else 0.
uint64_t rk_jvm_unset_flag(const RkJvm *jvm, const char *name);

// methods.c

// Reads a number of a CompressedReadStream, and moves `at` past it.
uint32_t rk_jvm_read_number(const RkJvm *jvm, uint64_t *at);

// Whether the Symbol at that index of a ConstantPool is that text.
bool rk_jvm_is_symbol(const RkJvm *jvm, uint64_t pool, uint32_t index, const char *text);

// Appends a UTF-16 unit to the UTF-8 from `start` to `at`, and returns the new end. Needs room for 3 bytes.
char *rk_jvm_append_unit(const char *start, char *at, uint16_t unit);

// A hash of what a Method is called; 0 if there is none at that address.
uint64_t rk_jvm_method_key(const RkJvm *jvm, uint64_t method);

// The bci for a pointer to a bytecode; RK_JVM_NO_BCI for a native method, and less if it points elsewhere.
int64_t rk_jvm_bci(const RkJvm *jvm, uint64_t method, uint64_t bytecode);

bool rk_jvm_describe(RkVm *vm, RkVmMemory *memory, const RkVmFrame *frame, RkVmSite *site);

static inline void rk_jvm_add_frame(RkVmWalk *walk, uint64_t key, uint64_t function, int64_t position)
{
    rk_vm_add_frame(walk, (RkVmFrame){rk_vm_hash(key, position), function, position, 0});
}

// blobs.c

typedef enum {
    RK_BLOB_NONE,
    RK_BLOB_METHOD,
    RK_BLOB_NATIVE_METHOD, // the wrapper that calls it
    RK_BLOB_JUMP,          // leads from a call to its target, and has no frame
    RK_BLOB_ROUTINES,      // many, such as those that copy arrays
    RK_BLOB_CONTINUATIONS, // those for virtual threads
    RK_BLOB_UPCALL,        // from native code, by java.lang.foreign
    RK_BLOB_SUBTYPE_CHECK, // of C1, whose caller pushes two arguments
    RK_BLOB_STUB,          // any other
} RkBlobKind;

typedef struct {
    RkBlobKind kind;
    uint64_t address, name, code;
    uint64_t frame_size; // in bytes, with the return address; 0 if it has no fixed one
} RkBlob;

RkBlob rk_jvm_find_blob(const RkJvm *jvm, uint64_t pc);

// From 23 on, what were addresses are offsets from `base`.
static inline uint64_t rk_jvm_part_at(const RkJvm *jvm, uint64_t blob, RkJvmField field, uint64_t base)
{
    return rk_jvm_get(jvm, blob, field) + (jvm->state->layout.sizes[field] == sizeof(uint64_t) ? 0 : base);
}

// Where the nmethod's frame would have returned to, had it not been deoptimized; else `pc`.
uint64_t rk_jvm_original_pc(const RkJvm *jvm, RkAddressSpace *space, const RkBlob *blob, uint64_t pc, uint64_t sp);

// scopes.c

// Adds the methods that are inlined at the instruction that ends at `end`, and the nmethod's own. With `is_call`, it
// must be a call of a method. False if they are torn.
bool rk_jvm_add_scopes(const RkJvm *jvm, RkVmWalk *walk, const RkBlob *blob, uint64_t end, bool is_call);

// prologue.c

// How much of its frame an nmethod has when it is interrupted.
typedef enum { RK_BUILT_NOTHING, RK_BUILT_LINK, RK_BUILT_UNLINKED, RK_BUILT_ALL } RkBuilt;
RkBuilt rk_jvm_frame_built(const RkJvm *jvm, const RkBlob *blob, uint64_t pc);

bool rk_jvm_follows_call(const RkJvm *jvm, uint64_t pc);

// The target of the direct call that ends at `pc`, or 0.
uint64_t rk_jvm_called_before(const RkJvm *jvm, uint64_t pc);

// frames.c

bool rk_jvm_leave_code(RkVm *vm, RkVmWalk *walk, RkRegisters *registers, bool interrupted);

// threads.c

// The JavaThread whose stack that is, or 0.
uint64_t rk_jvm_find_thread(const RkJvm *jvm, RkVmWalk *walk, uint64_t sp);

// Leaves `walk->thread_name` empty if it cannot be read.
void rk_jvm_read_thread_name(const RkJvm *jvm, RkVmWalk *walk, uint64_t thread);

// waits.c

RkVmWait rk_jvm_classify_wait(RkVm *vm, const RkVmWaiter *waiter);
