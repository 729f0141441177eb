// Wrappers that call rk_before_FUNCTION, and then jump to what that returns. dlopen knows its caller by its return
// address, and the child of a vfork returns on its parent's stack, so neither may have a frame of the agent's above it.
#define WRAP_BY_JUMP(function)                                 \
    __asm__(".pushsection .text\n"                             \
            ".balign 4\n"                                      \
            ".globl " #function "\n"                           \
            ".type " #function ", %function\n" #function ":\n" \
            "    .cfi_startproc\n"                             \
            "    endbr64\n"                                    \
            "    push %rbp\n"                                  \
            "    .cfi_def_cfa_offset 16\n"                     \
            "    .cfi_offset %rbp, -16\n"                      \
            "    mov %rsp, %rbp\n"                             \
            "    .cfi_def_cfa_register %rbp\n"                 \
            "    push %rdi\n"                                  \
            "    push %rsi\n"                                  \
            "    push %rdx\n"                                  \
            "    sub $8, %rsp\n"                               \
            "    call rk_before_" #function "\n"               \
            "    mov -8(%rbp), %rdi\n"                         \
            "    mov -16(%rbp), %rsi\n"                        \
            "    mov -24(%rbp), %rdx\n"                        \
            "    leave\n"                                      \
            "    .cfi_def_cfa %rsp, 8\n"                       \
            "    .cfi_restore %rbp\n"                          \
            "    jmp *%rax\n"                                  \
            "    .cfi_endproc\n"                               \
            ".size " #function ", . - " #function "\n"         \
            ".popsection\n")

WRAP_BY_JUMP(dlopen);
WRAP_BY_JUMP(dlmopen);
WRAP_BY_JUMP(vfork);
