// Learns the layout of HotSpot's structures from its own tables. Constructors fill those in, so the file will not do.
#include "collect/runtimes/hotspot/hotspot.h"

#include <stdatomic.h>

enum { OLDEST_VERSION = 11, NEWEST_VERSION = 25 };

// VMStructEntry and VMTypeEntry.
enum { FIELD_CLASS = 0, FIELD_NAME = 8, FIELD_TYPE = 16, FIELD_IS_STATIC = 24, FIELD_OFFSET = 32, FIELD_ADDRESS = 40 };
enum { FIELD_ENTRY_SIZE = 48, TYPE_NAME = 0, TYPE_SIZE = 32, TYPE_ENTRY_SIZE = 40 };

#define NEEDED(id, names) {names, true},
#define OPTIONAL(id, names) {names, false},
static const struct {
    const char *names;
    bool is_needed;
} fields[] = {RK_JVM_FIELDS(NEEDED, OPTIONAL)};

bool rk_jvm_recognize(RkVm *vm, const RkExports *exports)
{
    vm->hotspot.structs = rk_exports_find(exports, "gHotSpotVMStructs").st_value;
    if (!vm->hotspot.structs)
        return false;
    vm->hotspot.types = rk_exports_find(exports, "gHotSpotVMTypes").st_value;
    vm->code = rk_exports_find(exports, "JVM_GetNestHost").st_value; // which came with 11
    if (RK_ELF_MACHINE != EM_X86_64)
        vm->refusal = "HotSpot for " RK_MACHINE_NAME;
    else if (!vm->code || !vm->hotspot.types)
        vm->refusal = "a version of HotSpot before 11";
    return true;
}

static uint64_t hash_text(RkVmMemory *memory, uint64_t hash, uint64_t text)
{
    for (uint8_t byte; (byte = rk_vm_byte(memory, text)); text++)
        hash = rk_vm_hash(hash, byte);
    return hash;
}

enum { MOST_NAMES = 2 * RK_JVM_FIELD_COUNT };
typedef struct {
    size_t count;
    uint64_t hashes[MOST_NAMES];
    uint8_t fields[MOST_NAMES];
} Names;

static void hash_names(Names *names)
{
    names->count = 0;
    for (RkJvmField field = 0; field < RK_JVM_FIELD_COUNT; field++) {
        const char *at = fields[field].names;
        do {
            uint64_t hash = 0;
            for (; *at && *at != '|'; at++)
                hash = rk_vm_hash(hash, *at);
            names->hashes[names->count] = hash;
            names->fields[names->count++] = field;
        } while (*at++);
    }
}

static RkJvmField find_name(const Names *names, uint64_t hash)
{
    for (size_t i = 0; i < names->count; i++)
        if (names->hashes[i] == hash)
            return names->fields[i];
    return RK_JVM_FIELD_COUNT;
}

// Of the type with that name. Any but these is a pointer, or a structure that is not read whole.
static uint8_t size_of(RkVmMemory *memory, uint64_t type)
{
    static const struct {
        const char *name;
        uint8_t size;
    } numbers[] = {{"bool", 1},
                   {"u2", 2},
                   {"int16_t", 2},
                   {"uint16_t", 2},
                   {"unsigned short", 2},
                   {"int", 4},
                   {"u4", 4},
                   {"uint", 4},
                   {"uint32_t", 4},
                   {"const uint", 4},
                   {"JVMFlag::Flags", 4},
                   {"JavaThreadState", 4},
                   {"JavaThread::TerminatedTypes", 4}};
    for (size_t i = 0; type && i < sizeof numbers / sizeof *numbers; i++) {
        uint64_t end = rk_jvm_after_text(memory, type, numbers[i].name);
        if (end && !rk_vm_byte(memory, end))
            return numbers[i].size;
    }
    return sizeof(uint64_t);
}

static void read_layout(const RkJvm *jvm)
{
    RkVmMemory *memory = jvm->memory;
    RkJvmLayout *layout = &jvm->state->layout;
    Names names;
    hash_names(&names);
    uint64_t name;
    for (uint64_t entry = rk_vm_word(memory, jvm->bias + jvm->state->structs);
         (name = rk_vm_word(memory, entry + FIELD_CLASS)); entry += FIELD_ENTRY_SIZE) {
        uint64_t hash = rk_vm_hash(rk_vm_hash(hash_text(memory, 0, name), ':'), ':');
        RkJvmField field = find_name(&names, hash_text(memory, hash, rk_vm_word(memory, entry + FIELD_NAME)));
        if (field == RK_JVM_FIELD_COUNT)
            continue;
        layout->offsets[field] = rk_vm_int(memory, entry + FIELD_IS_STATIC)
                                     ? rk_vm_word(memory, entry + FIELD_ADDRESS) - jvm->bias
                                     : rk_vm_word(memory, entry + FIELD_OFFSET);
        layout->sizes[field] = size_of(memory, rk_vm_word(memory, entry + FIELD_TYPE));
    }
    for (uint64_t entry = rk_vm_word(memory, jvm->bias + jvm->state->types);
         (name = rk_vm_word(memory, entry + TYPE_NAME)); entry += TYPE_ENTRY_SIZE) {
        RkJvmField field = find_name(&names, hash_text(memory, 0, name));
        if (field != RK_JVM_FIELD_COUNT) {
            layout->offsets[field] = rk_vm_word(memory, entry + TYPE_SIZE);
            layout->sizes[field] = 1;
        }
    }
}

// The call stub is among the first code that is generated, long after the constructors have run.
static bool has_call_stub(const RkJvm *jvm)
{
    return rk_jvm_has(jvm, RK_JVM_CALL_STUB_RETURN) && rk_jvm_static(jvm, RK_JVM_CALL_STUB_RETURN);
}

// Reading takes most of a millisecond, and each thread of the program has its own RkVm. So the first layout is kept.
static bool find_layout(const RkVm *vm, const RkJvm *jvm)
{
    static atomic_flag is_taken = ATOMIC_FLAG_INIT;
    static _Atomic uint64_t kept_identity;
    static RkJvmLayout kept;
    if (kept_identity == vm->identity) {
        jvm->state->layout = kept;
        return has_call_stub(jvm);
    }
    if (!rk_jvm_has(jvm, RK_JVM_CALL_STUB_RETURN))
        read_layout(jvm);
    if (!has_call_stub(jvm))
        return false;
    read_layout(jvm); // the tables may have been unfinished before
    if (!jvm->memory->has_failed && !atomic_flag_test_and_set(&is_taken)) {
        kept = jvm->state->layout;
        kept_identity = vm->identity;
    }
    return !jvm->memory->has_failed;
}

static const char *find_fault(const RkJvm *jvm)
{
    if (jvm->state->version > NEWEST_VERSION)
        return "a version of HotSpot after 25";
    bool is_known = (rk_jvm_has(jvm, RK_JVM_NMETHOD_METADATA) || rk_jvm_has(jvm, RK_JVM_BLOB_MUTABLE_DATA)) &&
                    (rk_jvm_has(jvm, RK_JVM_NMETHOD_DEPENDENCIES) || rk_jvm_has(jvm, RK_JVM_NMETHOD_IMMUTABLE_DATA));
    for (RkJvmField field = 0; field < RK_JVM_FIELD_COUNT; field++)
        is_known &= !fields[field].is_needed || rk_jvm_has(jvm, field);
    return is_known && jvm->state->version >= OLDEST_VERSION ? NULL : "an unknown build of HotSpot";
}

bool rk_jvm_has_started(RkVm *vm, const RkJvm *jvm)
{
    RkHotspot *state = jvm->state;
    if (state->code_size)
        return true;
    rk_vm_forget_pages(jvm->memory);
    jvm->memory->has_failed = false;
    if (!state->version) {
        if (!find_layout(vm, jvm))
            return false;
        state->version = rk_jvm_has(jvm, RK_JVM_VERSION) ? rk_jvm_static(jvm, RK_JVM_VERSION) : 0;
        vm->refusal = jvm->memory->has_failed ? NULL : find_fault(jvm);
    }
    uint64_t queue = vm->refusal ? 0 : rk_jvm_static(jvm, RK_JVM_INTERPRETER);
    if (!queue)
        return false;
    state->interpreter = rk_jvm_get(jvm, queue, RK_JVM_QUEUE_BUFFER);
    state->interpreter_queue = queue;
    state->call_stub_return = rk_jvm_static(jvm, RK_JVM_CALL_STUB_RETURN);
    state->code = rk_jvm_static(jvm, RK_JVM_CODE_START);
    uint64_t end = rk_jvm_static(jvm, RK_JVM_CODE_END);
    atomic_signal_fence(memory_order_seq_cst); // a signal handler may leave by longjmp
    state->code_size = jvm->memory->has_failed ? 0 : end - state->code;
    return state->code_size;
}

uint64_t rk_jvm_unset_flag(const RkJvm *jvm, const char *name)
{
    enum { ORIGIN_BITS = 0xf };
    uint64_t flag = rk_jvm_static(jvm, RK_JVM_FLAGS);
    for (uint64_t count = rk_jvm_static(jvm, RK_JVM_FLAG_COUNT); count > 0 && !jvm->memory->has_failed; count--) {
        uint64_t end = rk_jvm_after_text(jvm->memory, rk_jvm_get(jvm, flag, RK_JVM_FLAG_NAME), name);
        if (end && !rk_vm_byte(jvm->memory, end)) {
            bool is_set = rk_jvm_get(jvm, flag, RK_JVM_FLAG_STATE) & ORIGIN_BITS;
            return is_set || jvm->memory->has_failed ? 0 : rk_jvm_get(jvm, flag, RK_JVM_FLAG_VALUE);
        }
        flag += rk_jvm_offset(jvm, RK_JVM_FLAG);
    }
    return 0;
}
