// Finds the blob at an address in the code cache, and the methods that an nmethod runs there.
#include "collect/runtimes/hotspot/hotspot.h"

enum { MOST_HEAPS = 8, FREE_SEGMENT = 0xff, MOST_SCOPES = 256 };

// A heap's map has a byte for each segment, which says how far to go back towards the start of its block.
static uint64_t find_in_heap(const RkJvm *jvm, uint64_t heap, uint64_t pc)
{
    uint64_t space = heap + rk_jvm_offset(jvm, RK_JVM_HEAP_MEMORY), start = rk_jvm_get(jvm, space, RK_JVM_SPACE_START);
    if (pc < start || pc >= rk_jvm_get(jvm, space, RK_JVM_SPACE_END))
        return 0;
    uint64_t map = rk_jvm_get(jvm, heap + rk_jvm_offset(jvm, RK_JVM_HEAP_SEGMENT_MAP), RK_JVM_SPACE_START);
    uint64_t bits = rk_jvm_get(jvm, heap, RK_JVM_HEAP_SEGMENT_BITS) % 64, segment = (pc - start) >> bits;
    for (uint8_t back; (back = rk_vm_byte(jvm->memory, map + segment)); segment -= back)
        if (back == FREE_SEGMENT || back > segment)
            return 0;
    uint64_t block = start + (segment << bits);
    return rk_jvm_get(jvm, block, RK_JVM_BLOCK_IS_USED) ? block + rk_jvm_offset(jvm, RK_JVM_BLOCK_HEADER) : 0;
}

static RkBlobKind kind_of(const RkJvm *jvm, uint64_t name)
{
    static const struct {
        const char *start;
        RkBlobKind kind;
    } kinds[] = {{"nmethod", RK_BLOB_METHOD},
                 {"native nmethod", RK_BLOB_NATIVE_METHOD},
                 {"vtable chunks", RK_BLOB_JUMP},
                 {"I2C/C2I adapters", RK_BLOB_JUMP},
                 {"MethodHandles adapters", RK_BLOB_JUMP},
                 {"InlineCacheBuffer", RK_BLOB_JUMP},
                 {"StubRoutines (continuation", RK_BLOB_CONTINUATIONS},
                 {"StubRoutines", RK_BLOB_ROUTINES},
                 {"upcall_stub", RK_BLOB_UPCALL}};
    if (name == jvm->state->compiled_name)
        return RK_BLOB_METHOD;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (rk_jvm_after_text(jvm->memory, name, kinds[i].start)) {
            jvm->state->compiled_name = kinds[i].kind == RK_BLOB_METHOD ? name : jvm->state->compiled_name;
            return kinds[i].kind;
        }
    return RK_BLOB_STUB;
}

// From 23 on, what were addresses are offsets from `base`.
static uint64_t part_at(const RkJvm *jvm, uint64_t blob, RkJvmField field, uint64_t base)
{
    return rk_jvm_get(jvm, blob, field) + (jvm->state->layout.sizes[field] == sizeof(uint64_t) ? 0 : base);
}

RkBlob rk_jvm_find_blob(const RkJvm *jvm, uint64_t pc)
{
    if (pc - jvm->state->code >= jvm->state->code_size)
        return (RkBlob){0};
    uint64_t heaps = rk_jvm_static(jvm, RK_JVM_HEAPS), count = rk_jvm_get(jvm, heaps, RK_JVM_ARRAY_LENGTH), blob = 0;
    heaps = rk_jvm_get(jvm, heaps, RK_JVM_ARRAY_DATA);
    for (size_t i = 0; i < count && i < MOST_HEAPS && !blob; i++)
        blob = find_in_heap(jvm, rk_vm_word(jvm->memory, heaps + i * sizeof(uint64_t)), pc);
    uint64_t name = blob ? rk_jvm_get(jvm, blob, RK_JVM_BLOB_NAME) : 0;
    if (!name || pc - blob >= rk_jvm_get(jvm, blob, RK_JVM_BLOB_SIZE))
        return (RkBlob){0};
    int32_t words = (int32_t)rk_jvm_get(jvm, blob, RK_JVM_BLOB_FRAME_WORDS);
    RkBlob found = {kind_of(jvm, name), blob, name, part_at(jvm, blob, RK_JVM_BLOB_CODE, blob),
                    words > 0 ? words * sizeof(uint64_t) : 0};
    return jvm->memory->has_failed || pc < found.code ? (RkBlob){0} : found;
}

uint64_t rk_jvm_original_pc(const RkJvm *jvm, RkAddressSpace *space, const RkBlob *blob, uint64_t pc, uint64_t sp)
{
    if (pc == part_at(jvm, blob->address, RK_JVM_NMETHOD_DEOPT, blob->address) ||
        pc == part_at(jvm, blob->address, RK_JVM_NMETHOD_HANDLE_DEOPT, blob->address))
        rk_space_read(space, sp + rk_jvm_get(jvm, blob->address, RK_JVM_NMETHOD_ORIGINAL_PC), &pc);
    return pc;
}

// An nmethod's debugging information: PcDescs in the order of their addresses, each of which has the innermost of a
// chain of scopes, and the Methods that those refer to by number.
typedef struct {
    uint64_t pcs, pcs_end, scopes, metadata;
} Tables;

static Tables find_tables(const RkJvm *jvm, uint64_t blob)
{
    bool is_apart = rk_jvm_has(jvm, RK_JVM_NMETHOD_IMMUTABLE_DATA); // from 23 on
    uint64_t base = is_apart ? rk_jvm_get(jvm, blob, RK_JVM_NMETHOD_IMMUTABLE_DATA) : blob;
    Tables tables = {.pcs = part_at(jvm, blob, RK_JVM_NMETHOD_PCS, base),
                     .scopes = part_at(jvm, blob, RK_JVM_NMETHOD_SCOPES, base)};
    tables.pcs_end = is_apart ? tables.scopes : part_at(jvm, blob, RK_JVM_NMETHOD_DEPENDENCIES, blob);
    if (rk_jvm_has(jvm, RK_JVM_BLOB_MUTABLE_DATA))
        tables.metadata =
            part_at(jvm, blob, RK_JVM_BLOB_RELOCATION_SIZE, rk_jvm_get(jvm, blob, RK_JVM_BLOB_MUTABLE_DATA));
    else
        tables.metadata =
            part_at(jvm, blob, RK_JVM_NMETHOD_METADATA, is_apart ? part_at(jvm, blob, RK_JVM_BLOB_DATA, blob) : blob);
    return tables;
}

// The first that is at or after that offset in the code, or 0.
static uint64_t find_pc_desc(const RkJvm *jvm, const Tables *tables, int32_t offset)
{
    uint64_t size = rk_jvm_offset(jvm, RK_JVM_PC_DESC), count = (tables->pcs_end - tables->pcs) / size, low = 0;
    for (uint64_t high = count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if ((int32_t)rk_jvm_get(jvm, tables->pcs + middle * size, RK_JVM_PC_OFFSET) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count ? tables->pcs + low * size : 0;
}

static bool add_method(const RkJvm *jvm, RkVmWalk *walk, uint64_t method, int64_t bci)
{
    uint64_t key = rk_jvm_method_key(jvm, method);
    if (key)
        rk_jvm_add_frame(walk, key, method, bci);
    return key;
}

bool rk_jvm_add_scopes(const RkJvm *jvm, RkVmWalk *walk, const RkBlob *blob, uint64_t end, bool is_call)
{
    uint64_t own_method = rk_jvm_get(jvm, blob->address, RK_JVM_NMETHOD_METHOD), method = 0;
    if (blob->kind == RK_BLOB_NATIVE_METHOD || !end)
        return add_method(jvm, walk, own_method, RK_JVM_NO_BCI);
    Tables tables = find_tables(jvm, blob->address);
    uint64_t desc = find_pc_desc(jvm, &tables, (int32_t)(end - blob->code));
    uint32_t scope = desc ? rk_jvm_get(jvm, desc, RK_JVM_PC_SCOPE) : 0;
    if (is_call && (!scope || rk_jvm_get(jvm, desc, RK_JVM_PC_OFFSET) != end - blob->code))
        return false;
    if (!scope)
        return add_method(jvm, walk, own_method, RK_JVM_NO_BCI);
    for (size_t depth = 0; scope && depth < MOST_SCOPES; depth++) {
        uint64_t at = tables.scopes + scope;
        scope = rk_jvm_read_number(jvm, &at);
        method = rk_vm_word(jvm->memory, tables.metadata + (rk_jvm_read_number(jvm, &at) - 1) * sizeof method);
        if (!add_method(jvm, walk, method, (int64_t)rk_jvm_read_number(jvm, &at) + RK_JVM_NO_BCI))
            return false;
    }
    return !scope && (method == own_method || !own_method);
}
