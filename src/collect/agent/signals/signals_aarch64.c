#include "collect/agent/signals/signals.h"

// The kernel's own trampoline returns from a signal.
void (*const rk_signal_restorer)(void) = NULL;

const size_t rk_least_signal_stack = 5120;

bool rk_is_signal_frame(const ucontext_t *context, const char *frame)
{
    return (const char *)context == frame + sizeof(siginfo_t);
}

long rk_interrupted_result(const ucontext_t *context)
{
    return (long)context->uc_mcontext.regs[0];
}

uintptr_t rk_interrupted_sp(const ucontext_t *context)
{
    return context->uc_mcontext.sp;
}

ucontext_t *rk_context_under_handler(const ucontext_t *context)
{
    const mcontext_t *machine = &context->uc_mcontext;
    ucontext_t *given = (ucontext_t *)machine->regs[2];
    bool is_at_start = rk_is_signal_frame(given, (const char *)machine->sp) &&
                       (uintptr_t)rk_signal_handler((int)machine->regs[0]) == machine->pc;
    return is_at_start ? given : NULL;
}

// Registers that do not fit the context, such as SVE's, follow it, and a record points at them.
void rk_shift_context(ucontext_t *context, ptrdiff_t distance)
{
    for (struct _aarch64_ctx *record = (struct _aarch64_ctx *)context->uc_mcontext.__reserved; record->size;
         record = (struct _aarch64_ctx *)((char *)record + record->size))
        if (record->magic == EXTRA_MAGIC)
            ((struct extra_context *)record)->datap += distance;
}

// On entry to a handler x29 points into the signal's frame.
__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".globl rk_call_on_stack\n"
        ".hidden rk_call_on_stack\n"
        ".type rk_call_on_stack, %function\n"
        "rk_call_on_stack:\n"
        "    .cfi_startproc\n"
        "    hint 34\n" // bti c
        "    stp x29, x30, [sp, -16]!\n"
        "    .cfi_def_cfa_offset 16\n"
        "    .cfi_offset x29, -16\n"
        "    .cfi_offset x30, -8\n"
        "    mov x29, sp\n"
        "    .cfi_def_cfa_register x29\n"
        "    mov sp, x3\n"
        "    mov x3, x0\n"
        "    mov x0, x1\n"
        "    mov x1, x2\n"
        "    blr x3\n"
        "    mov sp, x29\n"
        "    ldp x29, x30, [sp], 16\n"
        "    .cfi_def_cfa sp, 0\n"
        "    .cfi_restore x29\n"
        "    .cfi_restore x30\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size rk_call_on_stack, . - rk_call_on_stack\n"
        ".globl rk_enter_handler\n"
        ".hidden rk_enter_handler\n"
        ".type rk_enter_handler, %function\n"
        "rk_enter_handler:\n"
        "    .cfi_startproc\n"
        "    hint 34\n"
        "    stp x29, x30, [sp, -48]!\n"
        "    .cfi_def_cfa_offset 48\n"
        "    .cfi_offset x29, -48\n"
        "    .cfi_offset x30, -40\n"
        "    stp x0, x1, [sp, 16]\n"
        "    str x2, [sp, 32]\n"
        "    mov x0, x2\n"
        "    add x1, sp, 48\n"
        "    bl rk_move_signal_frame\n"
        "    mov x4, x0\n"
        "    ldp x0, x1, [sp, 16]\n"
        "    ldr x2, [sp, 32]\n"
        "    ldp x29, x30, [sp], 48\n"
        "    .cfi_def_cfa_offset 0\n"
        "    .cfi_restore x29\n"
        "    .cfi_restore x30\n"
        "    add x1, x1, x4\n"
        "    add x2, x2, x4\n"
        "    add x29, x29, x4\n"
        "    add sp, sp, x4\n"
        "    mov x3, sp\n"
        "    b rk_run_handler\n"
        "    .cfi_endproc\n"
        ".size rk_enter_handler, . - rk_enter_handler\n"
        ".popsection\n");
