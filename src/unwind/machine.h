// What the unwinder and the sampler need to know about the instruction set.
#pragma once

#include "unwind/cfi.h"

#include <ucontext.h>

// What a thread was doing when a timer interrupted it.
typedef enum {
    RK_RAN_USER,
    RK_RAN_KERNEL, // the signal waited for the end of a system call or a page fault
    RK_RAN_EITHER,
} RkRanIn;

void rk_machine_from_context(RkRegisters *registers, const ucontext_t *context);

// All that /proc tells of a blocked thread. `arguments` is NULL outside a system call.
void rk_machine_from_syscall(RkRegisters *registers, uint64_t sp, uint64_t pc, const uint64_t arguments[6]);

// What perf events call each register.
extern const uint8_t rk_machine_perf_numbers[RK_REGISTERS];

// Those numbers, as bits.
uint64_t rk_machine_perf_mask(void);

// A perf event's sample has a word for each bit of `mask`, which need not be aligned. False without the stack pointer
// and the program counter.
bool rk_machine_from_perf(RkRegisters *registers, uint64_t mask, const uint8_t *words);

// The registers as they will be when this call returns.
void rk_machine_from_here(RkRegisters *registers);

// The basic registers of the first caller that lies outside some code, all of which keeps a frame pointer. `frame` is
// that of a function within it. Some machines go no further than the caller of this.
void rk_machine_leave_code(RkRegisters *registers, const void *frame, const void *start, const void *end);

RkRanIn rk_machine_ran_in(RkAddressSpace *space, const ucontext_t *context);

// Where the call that ends at `end` goes, if it is a direct one; else 0.
uint64_t rk_machine_call_target(const RkImage *image, uint64_t end);

// Steps out of code that has no unwind entry, if the stack shows a likely caller.
bool rk_machine_guess_caller(RkAddressSpace *space, RkRegisters *registers, bool interrupted);

// Steps out of a signal's trampoline that has no unwind entry, if the program counter is at one.
bool rk_machine_leave_signal_frame(RkAddressSpace *space, RkRegisters *registers);

typedef enum { RK_RECOVERED_NOTHING, RK_RECOVERED_CALLER, RK_RECOVERED_CALLERS_CALLER } RkRecovery;

// Steps out of a function that keeps its return address in a register which is not known.
RkRecovery rk_machine_recover_caller(RkAddressSpace *space, const RkLoadedObject *object, const RkCfiFrame *frame,
                                     RkRegisters *registers);

// Works out the frame pointer, for a frame that needs it when no callee has saved it.
bool rk_machine_recover_frame_pointer(RkAddressSpace *space, const RkLoadedObject *object, const RkCfiFrame *frame,
                                      RkRegisters *registers);
