#include "collect/agent/agent.h"

// The kernel's own trampoline returns from a signal.
void (*const rk_signal_restorer)(void) = NULL;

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
        ".popsection\n");
