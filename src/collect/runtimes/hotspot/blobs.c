// Finds the blob at an address in the code cache.
#include "collect/runtimes/hotspot/hotspot.h"

enum { MOST_HEAPS = 8, FREE_SEGMENT = 0xff };

// The code cache and its maps never shrink.
static void trust(const RkJvm *jvm, uint64_t address)
{
    if (jvm->is_own)
        rk_vm_trust_page(jvm->memory, address);
}

// A heap's map has a byte for each segment, which says how far to go back towards the start of its block.
static uint64_t find_in_heap(const RkJvm *jvm, uint64_t heap, uint64_t pc)
{
    uint64_t space = heap + rk_jvm_offset(jvm, RK_JVM_HEAP_MEMORY), start = rk_jvm_get(jvm, space, RK_JVM_SPACE_START);
    if (pc < start || pc >= rk_jvm_get(jvm, space, RK_JVM_SPACE_END))
        return 0;
    uint64_t map_space = heap + rk_jvm_offset(jvm, RK_JVM_HEAP_SEGMENT_MAP);
    uint64_t map = rk_jvm_get(jvm, map_space, RK_JVM_SPACE_START);
    uint64_t bits = rk_jvm_get(jvm, heap, RK_JVM_HEAP_SEGMENT_BITS) % 64, segment = (pc - start) >> bits;
    if (map + segment >= rk_jvm_get(jvm, map_space, RK_JVM_SPACE_END) || jvm->memory->has_failed)
        return 0;
    trust(jvm, map + segment);
    for (uint8_t back; (back = rk_vm_byte(jvm->memory, map + segment)); segment -= back)
        if (back == FREE_SEGMENT || back > segment)
            return 0;
    uint64_t block = start + (segment << bits);
    trust(jvm, block);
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
                 {"slow_subtype_check", RK_BLOB_SUBTYPE_CHECK},
                 {"C1 Runtime slow_subtype_check", RK_BLOB_SUBTYPE_CHECK},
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
    RkBlob found = {kind_of(jvm, name), blob, name, rk_jvm_part_at(jvm, blob, RK_JVM_BLOB_CODE, blob),
                    words > 0 ? words * sizeof(uint64_t) : 0};
    return jvm->memory->has_failed || pc < found.code ? (RkBlob){0} : found;
}

uint64_t rk_jvm_original_pc(const RkJvm *jvm, RkAddressSpace *space, const RkBlob *blob, uint64_t pc, uint64_t sp)
{
    if (pc == rk_jvm_part_at(jvm, blob->address, RK_JVM_NMETHOD_DEOPT, blob->address) ||
        pc == rk_jvm_part_at(jvm, blob->address, RK_JVM_NMETHOD_HANDLE_DEOPT, blob->address))
        rk_space_read(space, sp + rk_jvm_get(jvm, blob->address, RK_JVM_NMETHOD_ORIGINAL_PC), &pc);
    return pc;
}
