// Signal handlers and the alternate signal stack, which the agent shares with the program.
#pragma once

#include "collect/agent/base/agent.h"

#include <setjmp.h>

// signal_stack.c, for the calling thread

void rk_lend_signal_stack(RkAgentThread *thread);
void rk_take_back_signal_stack(void);

// What the program's calls of `sigaltstack` and `__longjmp_chk` come down to.
int rk_set_signal_stack(const stack_t *stack, stack_t *old);
_Noreturn void rk_jump_with_check(sigjmp_buf target, int value);

// Go has installed a handler. It takes the lent stack for its own, and a goroutine's has no room for a frame.
extern bool rk_has_go __attribute__((visibility("hidden")));

// Copies the frame, if it is one of the kernel's on the lent stack, and returns how far.
ptrdiff_t rk_move_signal_frame(ucontext_t *context, char *frame);

// Around a handler of the program's. The second is needed if the first returns true.
bool rk_show_programs_signal_stack(ucontext_t *context);
void rk_restore_lent_signal_stack(ucontext_t *context);

// One file for each machine.

// Where a signal handler returns to; NULL if the kernel sees to that.
extern void (*const rk_signal_restorer)(void) __attribute__((visibility("hidden")));

typedef void RkSignalHandler(int, siginfo_t *, void *);

// Calls rk_move_signal_frame, follows the frame, and jumps to rk_run_handler. `frame` is the stack pointer at entry.
__attribute__((visibility("hidden"))) RkSignalHandler rk_enter_handler;

// Not if another handler has called this one as a function.
bool rk_is_signal_frame(const ucontext_t *context, const char *frame);

uintptr_t rk_interrupted_sp(const ucontext_t *context);

// The register in which a system call returns its result.
long rk_interrupted_result(const ucontext_t *context);

// If the context is that of another signal's handler, which has yet to run: the context that this was given. Else NULL.
ucontext_t *rk_context_under_handler(const ucontext_t *context);

// Adjusts the context's pointers into its own frame.
void rk_shift_context(ucontext_t *context, ptrdiff_t distance);

// The kernel's MINSIGSTKSZ.
extern const size_t rk_least_signal_stack __attribute__((visibility("hidden")));

// agent/process/program_handlers.c

void rk_run_handler(int number, siginfo_t *info, ucontext_t *context, const char *frame);

// Has the kernel call the program's handlers directly again.
void rk_give_back_handlers(void);

// handlers.c

// These bypass glibc, which refuses its own signals. The handler runs with every signal blocked.
RkSignalHandler *rk_signal_handler(int number);
void rk_set_signal_handler(int number, RkSignalHandler *handler);
