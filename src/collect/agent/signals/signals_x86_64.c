#include "collect/agent/signals/signals.h"

__attribute__((visibility("hidden"))) void rk_return_from_signal(void);
void (*const rk_signal_restorer)(void) = rk_return_from_signal;

const size_t rk_least_signal_stack = 2048;

// The frame begins with the handler's return address.
bool rk_is_signal_frame(const ucontext_t *context, const char *frame)
{
    return (const char *)context == frame + sizeof(void *);
}

uintptr_t rk_interrupted_sp(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RSP];
}

long rk_interrupted_result(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RAX];
}

ucontext_t *rk_context_under_handler(const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    ucontext_t *given = (ucontext_t *)registers[REG_RDX];
    bool is_at_start = rk_is_signal_frame(given, (const char *)registers[REG_RSP]) && registers[REG_RAX] == 0 &&
                       (greg_t)rk_signal_handler((int)registers[REG_RDI]) == registers[REG_RIP];
    return is_at_start ? given : NULL;
}

void rk_shift_context(ucontext_t *context, ptrdiff_t distance)
{
    if (context->uc_mcontext.fpregs)
        context->uc_mcontext.fpregs = (fpregset_t)((uintptr_t)context->uc_mcontext.fpregs + distance);
}

// rk_return_from_signal has no unwind entry and the same bytes as glibc's, which is how debuggers know a signal frame.
__asm__(".pushsection .text\n"
        ".globl rk_call_on_stack\n"
        ".hidden rk_call_on_stack\n"
        ".type rk_call_on_stack, @function\n"
        "rk_call_on_stack:\n"
        "    .cfi_startproc\n"
        "    push %rbp\n"
        "    .cfi_def_cfa_offset 16\n"
        "    .cfi_offset %rbp, -16\n"
        "    mov %rsp, %rbp\n"
        "    .cfi_def_cfa_register %rbp\n"
        "    mov %rcx, %rsp\n"
        "    mov %rdi, %rax\n"
        "    mov %rsi, %rdi\n"
        "    mov %rdx, %rsi\n"
        "    call *%rax\n"
        "    leave\n"
        "    .cfi_def_cfa %rsp, 8\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size rk_call_on_stack, . - rk_call_on_stack\n"
        ".globl rk_enter_handler\n"
        ".hidden rk_enter_handler\n"
        ".type rk_enter_handler, @function\n"
        "rk_enter_handler:\n"
        "    .cfi_startproc\n"
        "    endbr64\n"
        "    sub $24, %rsp\n"
        "    .cfi_def_cfa_offset 32\n"
        "    mov %rdi, (%rsp)\n"
        "    mov %rsi, 8(%rsp)\n"
        "    mov %rdx, 16(%rsp)\n"
        "    mov %rdx, %rdi\n"
        "    lea 24(%rsp), %rsi\n"
        "    call rk_move_signal_frame\n"
        "    mov (%rsp), %rdi\n"
        "    mov 8(%rsp), %rsi\n"
        "    mov 16(%rsp), %rdx\n"
        "    add %rax, %rsi\n"
        "    add %rax, %rdx\n"
        "    lea 24(%rsp, %rax), %rsp\n"
        "    .cfi_def_cfa_offset 8\n"
        "    mov %rsp, %rcx\n"
        "    jmp rk_run_handler\n"
        "    .cfi_endproc\n"
        ".size rk_enter_handler, . - rk_enter_handler\n"
        "    nop\n"
        ".globl rk_return_from_signal\n"
        ".hidden rk_return_from_signal\n"
        "rk_return_from_signal:\n"
        "    movq $15, %rax\n"
        "    syscall\n"
        ".popsection\n");
