// Reads the x86-64 instructions by which compiled methods build and leave their frames:
//
//   push rbp; [mov rbp, rsp;] sub rsp, SIZE - 16       or       sub rsp, SIZE - 8; mov [rsp + SIZE - 16], rbp
//   add rsp, SIZE - 16; pop rbp; a poll for a safepoint; ret
#include "collect/runtimes/hotspot/hotspot.h"

enum { WORD = 8, ANY = -1, LONGEST_PROLOGUE = 160, POP_RBP = 0x5d, RET = 0xc3, CALL = 0xe8, CALL_LENGTH = 5 };

typedef struct {
    uint8_t length;
    int16_t start[3];
} Instruction;

static bool is_at(const RkJvm *jvm, uint64_t pc, Instruction instruction)
{
    for (size_t i = 0; i < sizeof instruction.start / sizeof *instruction.start; i++)
        if (instruction.start[i] != ANY && rk_vm_byte(jvm->memory, pc + i) != instruction.start[i])
            return false;
    return true;
}

// What `sub rsp` takes there, or 0.
static uint64_t subtracted_at(const RkJvm *jvm, uint64_t pc)
{
    size_t bytes = is_at(jvm, pc, (Instruction){.start = {0x48, 0x83, 0xec}})   ? 1
                   : is_at(jvm, pc, (Instruction){.start = {0x48, 0x81, 0xec}}) ? 4
                                                                                : 0;
    uint64_t size = 0;
    while (bytes > 0)
        size = size << 8 | rk_vm_byte(jvm->memory, pc + 2 + bytes--);
    return size;
}

static bool is_about_to_return(const RkJvm *jvm, uint64_t pc)
{
    static const Instruction poll[] = {
        {4, {0x49, 0x3b, 0x67}}, {7, {0x49, 0x3b, 0xa7}},
        {6, {0x0f, 0x87, ANY}}, // cmp rsp, [r15 + N]; ja
        {4, {0x4d, 0x8b, 0x57}}, {7, {0x4d, 0x8b, 0x97}},
        {3, {0x41, 0x85, 0x02}}, // before 16: mov r10, [r15 + N]; test
    };
    for (size_t i = 0; i < sizeof poll / sizeof *poll; i++)
        pc += is_at(jvm, pc, poll[i]) ? poll[i].length : 0;
    return rk_vm_byte(jvm->memory, pc) == RET;
}

RkBuilt rk_jvm_frame_built(const RkJvm *jvm, const RkBlob *blob, uint64_t pc)
{
    uint64_t size = blob->frame_size, locals = size - 2 * (uint64_t)WORD;
    if (!size || is_about_to_return(jvm, pc) ||
        pc - blob->address >= rk_jvm_get(jvm, blob->address, RK_JVM_NMETHOD_STUBS))
        return RK_BUILT_NOTHING;
    bool sets_fp = is_at(jvm, pc, (Instruction){.start = {0x48, 0x8b, 0xec}});
    if (rk_vm_byte(jvm->memory, pc) == POP_RBP || sets_fp || (locals && subtracted_at(jvm, pc) == locals))
        return RK_BUILT_LINK;
    uint64_t complete = rk_jvm_get(jvm, blob->address, RK_JVM_BLOB_FRAME_COMPLETE);
    if (pc - blob->code >= complete || complete > LONGEST_PROLOGUE)
        return RK_BUILT_ALL;
    for (uint64_t at = blob->code; at < pc; at++) {
        uint64_t subtracted = subtracted_at(jvm, at);
        if (subtracted && subtracted == locals)
            return RK_BUILT_ALL;
        if (subtracted == size - WORD)
            return pc - at <= 7 ? RK_BUILT_UNLINKED : RK_BUILT_ALL;
    }
    return RK_BUILT_NOTHING;
}

uint64_t rk_jvm_called_before(const RkJvm *jvm, uint64_t pc)
{
    uint32_t distance = 0;
    for (size_t back = 1; back < CALL_LENGTH; back++)
        distance = distance << 8 | rk_vm_byte(jvm->memory, pc - back);
    return rk_vm_byte(jvm->memory, pc - CALL_LENGTH) == CALL ? pc + (int32_t)distance : 0;
}

bool rk_jvm_follows_call(const RkJvm *jvm, uint64_t pc)
{
    enum { INDIRECT = 0xff, THROUGH_REGISTER = 0xd0 };
    return rk_vm_byte(jvm->memory, pc - CALL_LENGTH) == CALL ||
           (rk_vm_byte(jvm->memory, pc - 2) == INDIRECT && (rk_vm_byte(jvm->memory, pc - 1) & ~7) == THROUGH_REGISTER);
}
