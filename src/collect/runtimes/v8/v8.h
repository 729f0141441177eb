// Reads JavaScript's frames from V8, by the names of its source.
//
//   fp + 8  | return address |
//   fp      | caller's fp    |                                               ScopeInfo: name, position
//   fp - 8  | context        |                                             /
//   fp - 16 | function       | ──▶ JSFunction ──▶ SharedFunctionInfo ──▶ Script: file, source
//
// Every tier of code, the interpreter too, builds this frame. V8's other frames have a number in place of the context.
// Here an object is its address without the tag, and 0 stands for one that is missing or of another type.
#pragma once

#include "collect/runtimes/vm.h"

enum {
    RK_V8_WORD = 8,
    RK_V8_HEAP_TAG = 1,
    RK_V8_TAG_MASK = 3,
    RK_V8_MAP_TYPE = 12,
    RK_V8_ARRAY_LENGTH = 8,
    RK_V8_ARRAY_DATA = 16,
    RK_V8_SCRIPT_ID = 64,
    RK_V8_NO_TYPE = UINT16_MAX,
};

// Follows the forwarding address that the garbage collector leaves in place of a moved object's map.
static inline uint64_t rk_v8_object(RkVmMemory *memory, uint64_t tagged)
{
    if (!(tagged & RK_V8_HEAP_TAG))
        return 0;
    uint64_t object = tagged & ~(uint64_t)RK_V8_TAG_MASK, map = rk_vm_word(memory, object);
    return map & RK_V8_HEAP_TAG ? object : map;
}

static inline uint64_t rk_v8_field(RkVmMemory *memory, uint64_t object, uint64_t offset)
{
    return object ? rk_v8_object(memory, rk_vm_word(memory, object + offset)) : 0;
}

static inline unsigned rk_v8_type(RkVmMemory *memory, uint64_t object)
{
    uint64_t map = object ? rk_vm_word(memory, object) : 0;
    return map & RK_V8_HEAP_TAG ? rk_vm_read(memory, map - RK_V8_HEAP_TAG + RK_V8_MAP_TYPE, 2) : RK_V8_NO_TYPE;
}

static inline uint64_t rk_v8_typed_field(RkVmMemory *memory, uint64_t object, uint64_t offset, unsigned type)
{
    uint64_t field = rk_v8_field(memory, object, offset);
    return rk_v8_type(memory, field) == type ? field : 0;
}

// A small integer is the upper half of its word.
static inline int32_t rk_v8_smi(RkVmMemory *memory, uint64_t address)
{
    return rk_vm_int(memory, address + sizeof(int32_t));
}

// 0 for a function that is built in.
static inline uint64_t rk_v8_script(const RkV8 *v8, RkVmMemory *memory, uint64_t shared)
{
    enum { DEBUG_INFO_SCRIPT = 24 };
    uint64_t script = rk_v8_field(memory, shared, v8->shared_script);
    unsigned type = rk_v8_type(memory, script);
    if (type == v8->debug_info_type)
        return rk_v8_typed_field(memory, script, DEBUG_INFO_SCRIPT, v8->script_type);
    return type == v8->script_type ? script : 0;
}

// Likewise.
static inline uint64_t rk_v8_bytecode(const RkV8 *v8, RkVmMemory *memory, uint64_t shared)
{
    enum { SHARED_DATA = 8, INTERPRETER_DATA_BYTECODE = 8 };
    uint64_t data = rk_v8_field(memory, shared, SHARED_DATA);
    unsigned type = rk_v8_type(memory, data);
    if (type == v8->code_type)
        type = rk_v8_type(memory, data = rk_v8_field(memory, data, v8->version.code_data));
    if (type == v8->interpreter_data_type)
        type = rk_v8_type(memory, data = rk_v8_field(memory, data, INTERPRETER_DATA_BYTECODE));
    return type == v8->bytecode_type ? data : 0;
}

// A point says how far a function has got. It is the address of an instruction in its code; or this bit, and the
// distance from its tagged BytecodeArray to a bytecode; or 0 if unknown.
#define RK_V8_INTERPRETED (UINT64_C(1) << 48)

// A place in a function's script, in characters; -1 if unknown.
typedef struct {
    uint64_t shared;
    int32_t position;
} RkV8Place;

// The code that holds an instruction. All 0 if there is none.
typedef struct {
    uint64_t code, start;
    uint64_t data;   // the bytecode of baseline code, or the DeoptimizationData of optimized code
    uint64_t shared; // only if it is optimized
} RkV8Code;

enum { RK_V8_MOST_INLINED = 32 };

bool rk_v8_recognize(RkVm *vm, const RkExports *exports);

// The address may be anything.
RkV8Code rk_v8_find_code(const RkV8 *v8, RkVmWalk *walk, uint64_t pc);

// Where the function is at that point, after the functions that are inlined there. Returns how many places there are.
size_t rk_v8_find_places(const RkV8 *v8, RkVmWalk *walk, uint64_t shared, uint64_t point,
                         RkV8Place places[RK_V8_MOST_INLINED]);

bool rk_v8_describe_place(const RkV8 *v8, RkVmWalk *walk, RkV8Place place, RkVmSite *site);
