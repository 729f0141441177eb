// Wrappers that call rk_before_FUNCTION, and then jump to what that returns. dlopen knows its caller by its return
// address, and the child of a vfork returns on its parent's stack, so neither may have a frame of the agent's above it.
#define WRAP_BY_JUMP(function)                                 \
    __asm__(".pushsection .text\n"                             \
            ".balign 4\n"                                      \
            ".globl " #function "\n"                           \
            ".type " #function ", %function\n" #function ":\n" \
            "    .cfi_startproc\n"                             \
            "    hint 34\n" /* bti c */                        \
            "    stp x29, x30, [sp, -48]!\n"                   \
            "    .cfi_def_cfa_offset 48\n"                     \
            "    .cfi_offset x29, -48\n"                       \
            "    .cfi_offset x30, -40\n"                       \
            "    mov x29, sp\n"                                \
            "    stp x0, x1, [sp, 16]\n"                       \
            "    str x2, [sp, 32]\n"                           \
            "    bl rk_before_" #function "\n"                 \
            "    mov x16, x0\n"                                \
            "    ldp x0, x1, [sp, 16]\n"                       \
            "    ldr x2, [sp, 32]\n"                           \
            "    ldp x29, x30, [sp], 48\n"                     \
            "    .cfi_def_cfa_offset 0\n"                      \
            "    .cfi_restore x29\n"                           \
            "    .cfi_restore x30\n"                           \
            "    br x16\n"                                     \
            "    .cfi_endproc\n"                               \
            ".size " #function ", . - " #function "\n"         \
            ".popsection\n")

WRAP_BY_JUMP(dlopen);
WRAP_BY_JUMP(dlmopen);
WRAP_BY_JUMP(vfork);
