#include "collect/agent/agent.h"

__attribute__((visibility("hidden"))) void rk_return_from_signal(void);
void (*const rk_signal_restorer)(void) = rk_return_from_signal;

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
        "    nop\n"
        ".globl rk_return_from_signal\n"
        ".hidden rk_return_from_signal\n"
        "rk_return_from_signal:\n"
        "    movq $15, %rax\n"
        "    syscall\n"
        ".popsection\n");
