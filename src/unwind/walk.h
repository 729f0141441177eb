// Walks a stack by its unwind entries. The agent does so in a signal handler, and `collect` from outside.
#pragma once

#include "unwind/space.h"

// A deeper stack keeps half of this at each end.
enum { RK_WALK_MAX_FRAMES = 2048 };

// A frame is its object's number above an address in that object's file; a caller's address lies within its call
// instruction. Code in no object has the number 0, and its address in the process.
typedef uint64_t RkWalkFrame;
enum { RK_FRAME_ADDRESS_BITS = 48 };

// Stand-ins for frames that are missing.
enum { RK_FRAME_UNKNOWN_CODE, RK_FRAME_TRUNCATED, RK_FRAME_UNWIND_FAILED, RK_FRAME_TORN };

static inline const char *rk_frame_stand_in_name(RkWalkFrame frame)
{
    return frame == RK_FRAME_TRUNCATED       ? "<Truncated-stack>"
           : frame == RK_FRAME_UNWIND_FAILED ? "<Stack-unwind-failed>"
           : frame == RK_FRAME_TORN          ? "<Torn-frames>"
                                             : "<Unknown>";
}

static inline RkWalkFrame rk_frame(uint16_t object, uint64_t address)
{
    return (uint64_t)object << RK_FRAME_ADDRESS_BITS | (address & ((UINT64_C(1) << RK_FRAME_ADDRESS_BITS) - 1));
}

static inline uint16_t rk_frame_object(RkWalkFrame frame)
{
    return frame >> RK_FRAME_ADDRESS_BITS;
}

// An address in a file has a sign: gVisor's vDSO is linked at 0xffffffffff700000.
static inline uint64_t rk_frame_address(RkWalkFrame frame)
{
    enum { OBJECT_BITS = 64 - RK_FRAME_ADDRESS_BITS };
    return rk_frame_object(frame) ? (uint64_t)((int64_t)(frame << OBJECT_BITS) >> OBJECT_BITS) : frame;
}

// The frame of a virtual machine is in no object, and has the number of its site in a range where no code is mapped.
#define RK_FIRST_VM_FRAME (UINT64_C(1) << 47)

static inline RkWalkFrame rk_vm_frame(uint32_t site)
{
    return RK_FIRST_VM_FRAME + site;
}

static inline bool rk_frame_is_of_vm(RkWalkFrame frame)
{
    return frame - RK_FIRST_VM_FRAME <= UINT32_MAX;
}

static inline uint32_t rk_vm_frame_site(RkWalkFrame frame)
{
    return (uint32_t)frame;
}

static inline bool rk_frame_is_generated(RkWalkFrame frame)
{
    return !rk_frame_object(frame) && frame > RK_FRAME_TORN && !rk_frame_is_of_vm(frame);
}

// Leads through code that has no unwind entries, but that whoever generated it can account for.
struct RkGeneratedCode {
    // If the program counter is in such code: sets `frames`, innermost first, and returns how many there are. It moves
    // the registers to the first caller that is not such code, or else leaves none of them known.
    size_t (*leave)(RkAddressSpace *space, RkRegisters *registers, bool interrupted);
    RkWalkFrame frames[RK_WALK_MAX_FRAMES];
};

// Fills `frames`, outermost first, and returns how many there are. A walk that does not reach the outermost frame
// starts with RK_FRAME_UNWIND_FAILED.
size_t rk_walk(RkAddressSpace *space, const RkRegisters *registers, RkWalkFrame frames[RK_WALK_MAX_FRAMES]);

// The same, with the stack pointer that each frame has at its call.
size_t rk_walk_with_stack_pointers(RkAddressSpace *space, const RkRegisters *registers,
                                   RkWalkFrame frames[RK_WALK_MAX_FRAMES], uint64_t stack_pointers[RK_WALK_MAX_FRAMES]);
