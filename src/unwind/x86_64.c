#include "unwind/machine.h"

#include <asm/perf_regs.h>

enum {
    WORD = 8,
    FRAME_RECORD = 2 * WORD, // the caller's frame pointer, then the return address
    CALL_ALIGNMENT = 16,
    RESUME_FLAG = 1 << 16,
    PROLOGUE_BYTES = 96,
    PUSHED_ARGUMENT_BYTES = 256,
    LARGEST_FRAME = 1 << 20,
};

void rk_machine_from_context(RkRegisters *registers, const ucontext_t *context)
{
    static const uint8_t by_dwarf_number[RK_REGISTERS] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                                          REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                                          REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    registers->known = 0;
    registers->has_return_address = false;
    for (unsigned number = 0; number < RK_REGISTERS; number++)
        rk_register_set(registers, number, context->uc_mcontext.gregs[by_dwarf_number[number]]);
}

void rk_machine_from_syscall(RkRegisters *registers, uint64_t sp, uint64_t pc, const uint64_t arguments[6])
{
    // vfork keeps its return address in the first of these.
    static const uint8_t argument_registers[] = {5, 4, 1, 10, 8, 9};
    *registers = (RkRegisters){0};
    rk_register_set(registers, RK_REGISTER_SP, sp);
    rk_register_set(registers, RK_REGISTER_PC, pc);
    for (size_t i = 0; arguments && i < sizeof argument_registers; i++)
        rk_register_set(registers, argument_registers[i], arguments[i]);
}

const uint8_t rk_machine_perf_numbers[RK_REGISTERS] = {
    PERF_REG_X86_AX,  PERF_REG_X86_DX,  PERF_REG_X86_CX,  PERF_REG_X86_BX,  PERF_REG_X86_SI,  PERF_REG_X86_DI,
    PERF_REG_X86_BP,  PERF_REG_X86_SP,  PERF_REG_X86_R8,  PERF_REG_X86_R9,  PERF_REG_X86_R10, PERF_REG_X86_R11,
    PERF_REG_X86_R12, PERF_REG_X86_R13, PERF_REG_X86_R14, PERF_REG_X86_R15, PERF_REG_X86_IP};

// Stores rbx, rbp, rsp, r12 to r15 and the return address, and sets their bits in `known`.
_Static_assert(offsetof(RkRegisters, known) == 136, "the assembly below knows this layout");
__asm__(".pushsection .text\n"
        ".globl rk_machine_from_here\n"
        ".hidden rk_machine_from_here\n"
        ".type rk_machine_from_here, @function\n"
        "rk_machine_from_here:\n"
        "    .cfi_startproc\n"
        "    mov %rbx, 24(%rdi)\n"
        "    mov %rbp, 48(%rdi)\n"
        "    lea 8(%rsp), %rax\n"
        "    mov %rax, 56(%rdi)\n"
        "    mov %r12, 96(%rdi)\n"
        "    mov %r13, 104(%rdi)\n"
        "    mov %r14, 112(%rdi)\n"
        "    mov %r15, 120(%rdi)\n"
        "    mov (%rsp), %rax\n"
        "    mov %rax, 128(%rdi)\n"
        "    movq $0x1f0c8, 136(%rdi)\n"
        "    movb $1, 144(%rdi)\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size rk_machine_from_here, . - rk_machine_from_here\n"
        ".popsection\n");

void rk_machine_leave_code(RkRegisters *registers, const void *frame, const void *start, const void *end)
{
    const uint64_t *record = frame;
    while (record[1] > (uint64_t)start && record[1] <= (uint64_t)end)
        record = (const uint64_t *)record[0];
    registers->known = 0;
    registers->has_return_address = true;
    rk_register_set(registers, RK_REGISTER_FP, record[0]);
    rk_register_set(registers, RK_REGISTER_PC, record[1]);
    rk_register_set(registers, RK_REGISTER_SP, (uint64_t)record + FRAME_RECORD);
}

static RkBytes code_at(RkAddressSpace *space, uint64_t address)
{
    const RkLoadedObject *object = space->find_object(space, address);
    return object ? rk_image_bytes(object->image, address - object->bias) : (RkBytes){.failed = true};
}

static bool is_rex_prefix(uint64_t byte)
{
    return (byte & 0xf0) == 0x40;
}

static bool is_repeated_string_move(RkBytes code)
{
    if (rk_bytes_unsigned(&code, 1) != 0xf3)
        return false;
    uint64_t opcode = rk_bytes_unsigned(&code, 1);
    if (is_rex_prefix(opcode))
        opcode = rk_bytes_unsigned(&code, 1);
    return opcode >= 0xa4 && opcode <= 0xaf;
}

RkRanIn rk_machine_ran_in(RkAddressSpace *space, const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    // `syscall` leaves its return address in rcx.
    if (registers[REG_RCX] == registers[REG_RIP])
        return RK_RAN_KERNEL;
    // The processor sets the resume flag on a fault, and when it is interrupted within `rep movs` and the like.
    if (!(registers[REG_EFL] & RESUME_FLAG))
        return RK_RAN_USER;
    return is_repeated_string_move(code_at(space, registers[REG_RIP])) ? RK_RAN_EITHER : RK_RAN_KERNEL;
}

// The length of `call *operand` from its opcode on, or 0 if the bytes are no such call.
static size_t indirect_call_length(uint8_t opcode, uint8_t modrm, uint8_t sib)
{
    unsigned mode = modrm >> 6, base = modrm & 7;
    if (opcode != 0xff || (modrm >> 3 & 7) != 2)
        return 0;
    if (mode == 3)
        return 2;
    bool has_sib = base == 4, has_no_base = mode == 0 && (has_sib ? sib & 7 : base) == 5;
    return 2 + has_sib + (mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0);
}

// Where the code at `address` jumps at once through the offset table, as a PLT entry does; else `address`.
static uint64_t past_plt(RkAddressSpace *space, uint64_t address)
{
    enum { ENDBR64 = (int)0xfa1e0ff3, BND = 0xf2, JUMP_THROUGH_RIP = 0x25ff };
    RkBytes start = code_at(space, address), code = start, ahead = code;
    if (rk_bytes_signed(&ahead, 4) == ENDBR64)
        code = ahead;
    ahead = code;
    if (rk_bytes_unsigned(&ahead, 1) == BND)
        code = ahead;
    if (rk_bytes_unsigned(&code, 2) != JUMP_THROUGH_RIP)
        return address;
    uint64_t slot = address + rk_bytes_signed(&code, 4), target;
    return rk_space_read(space, slot + (code.address - start.address), &target) ? target : address;
}

uint64_t rk_machine_call_target(const RkImage *image, uint64_t end)
{
    RkBytes code = rk_image_bytes(image, end - 5);
    return rk_bytes_unsigned(&code, 1) == 0xe8 ? end + rk_bytes_signed(&code, 4) : 0;
}

// Whether a call instruction ends at `address`. `callee` is where it goes, or 0 if that cannot be told.
static bool follows_call(RkAddressSpace *space, uint64_t address, uint64_t *callee)
{
    enum { LONGEST = 7, DIRECT = 5, THROUGH_RIP = 6 };
    RkBytes segment = code_at(space, address - LONGEST), code = rk_bytes_take(&segment, LONGEST);
    if (code.failed)
        return false;
    const uint8_t *end = code.end;
    rk_bytes_take(&code, LONGEST - 4);
    uint64_t operand = address + rk_bytes_signed(&code, 4);
    *callee = 0;
    if (end[-DIRECT] == 0xe8 && !code_at(space, operand).failed) {
        *callee = past_plt(space, operand);
        return true;
    }
    if (end[-THROUGH_RIP] == 0xff && end[1 - THROUGH_RIP] == 0x15)
        return rk_space_read(space, operand, callee);
    for (int length = 2; length <= LONGEST; length++)
        if (indirect_call_length(end[-length], end[1 - length], length > 2 ? end[2 - length] : 0) == (size_t)length)
            return true;
    return false;
}

static bool holds_return_address(RkAddressSpace *space, uint64_t slot, uint64_t *callee)
{
    uint64_t address;
    return rk_space_read(space, slot, &address) && follows_call(space, address, callee);
}

static bool return_through(RkAddressSpace *space, RkRegisters *registers, uint64_t slot)
{
    registers->known &= RK_REGISTER_BIT(RK_REGISTER_FP);
    rk_register_set(registers, RK_REGISTER_SP, slot + WORD);
    rk_register_set(registers, RK_REGISTER_PC, 0);
    return rk_space_read(space, slot, &registers->value[RK_REGISTER_PC]);
}

static bool follow_frame_pointer(RkAddressSpace *space, RkRegisters *registers)
{
    uint64_t fp = registers->value[RK_REGISTER_FP], next_fp, return_address, callee;
    if (!rk_register_known(registers, RK_REGISTER_FP) || fp % WORD != 0 ||
        fp - registers->value[RK_REGISTER_SP] > LARGEST_FRAME || !rk_space_read(space, fp, &next_fp) ||
        !rk_space_read(space, fp + WORD, &return_address))
        return false;
    // Generated code cannot be checked for a call, so it has to continue the chain.
    bool plausible = code_at(space, return_address).failed ? next_fp - fp - 1 < LARGEST_FRAME
                                                           : follows_call(space, return_address, &callee);
    registers->value[RK_REGISTER_FP] = next_fp;
    return plausible && return_through(space, registers, fp + WORD);
}

bool rk_machine_guess_caller(RkAddressSpace *space, RkRegisters *registers, bool interrupted)
{
    uint64_t sp = registers->value[RK_REGISTER_SP], callee;
    // PLT entries and small assembly routines push nothing, or one word.
    if (interrupted && holds_return_address(space, sp, &callee))
        return return_through(space, registers, sp);
    if (follow_frame_pointer(space, registers))
        return true;
    registers->known &= ~RK_REGISTER_BIT(RK_REGISTER_FP);
    return holds_return_address(space, sp + WORD, &callee) && return_through(space, registers, sp + WORD);
}

// What the prologue takes off the stack pointer once it has saved its registers.
static uint64_t local_bytes(const RkImage *image, const RkCfiFrame *frame)
{
    enum { SUB_BYTE = 0xec8348, SUB_LONG = 0xec8148, PROBED_PAGE = 4096 };
    uint64_t total = 0;
    RkBytes code = rk_image_bytes(image, frame->frame_pointer_set);
    for (int i = 0; i < PROLOGUE_BYTES && rk_bytes_remain(&code) && code.address < frame->end; i++) {
        RkBytes instruction = code;
        uint64_t opcode = rk_bytes_unsigned(&instruction, 3);
        if (opcode == SUB_BYTE || opcode == SUB_LONG) {
            int64_t size = rk_bytes_signed(&instruction, opcode == SUB_BYTE ? 1 : 4);
            total += size > 0 ? size : 0;
            if (size != PROBED_PAGE) // stack-clash protection takes a page at a time
                break;
        }
        rk_bytes_take(&code, 1);
    }
    return total;
}

// Whether the function may move the stack pointer by a computed amount, for alloca or alignment.
static bool has_varying_frame(const RkImage *image, const RkCfiFrame *frame)
{
    enum { AND_BYTE = 0xe48348, AND_LONG = 0xe48148, SUB = 0x29, MOV = 0x89, INTO_RSP = 0xc4, FROM_RBP = 0xec };
    RkBytes segment = rk_image_bytes(image, frame->start), code = rk_bytes_take(&segment, frame->end - frame->start);
    for (uint32_t last = 0; rk_bytes_remain(&code);) {
        last = last >> 8 | rk_bytes_unsigned(&code, 1) << 16;
        uint8_t prefix = last, opcode = last >> 8, operands = last >> 16;
        bool writes_rsp = (prefix == 0x48 || prefix == 0x4c) && (operands & 0xc7) == INTO_RSP;
        if (last == AND_BYTE || last == AND_LONG ||
            (writes_rsp && (opcode == SUB || (opcode == MOV && operands != FROM_RBP))))
            return true;
    }
    return false;
}

// The first CFA from `cfa` up whose return address provably follows a call to `function`, or 0.
static uint64_t find_call_to(RkAddressSpace *space, uint64_t function, uint64_t cfa, uint64_t range)
{
    uint64_t address, callee;
    for (uint64_t end = cfa + range; cfa < end && rk_space_read(space, cfa - WORD, &address); cfa += CALL_ALIGNMENT)
        if (follows_call(space, address, &callee) && callee == function)
            return cfa;
    return 0;
}

bool rk_machine_recover_frame_pointer(RkAddressSpace *space, const RkLoadedObject *object, const RkCfiFrame *frame,
                                      RkRegisters *registers)
{
    int64_t saved_bytes = FRAME_RECORD;
    for (unsigned number = 0; number < RK_REGISTERS; number++)
        if (frame->row.saved[number].how == RK_SAVED_AT_OFFSET && frame->row.saved[number].operand < -saved_bytes)
            saved_bytes = -frame->row.saved[number].operand;
    uint64_t lowest = registers->value[RK_REGISTER_SP] + saved_bytes + local_bytes(object->image, frame);
    lowest += -lowest % CALL_ALIGNMENT;

    uint64_t function = object->bias + frame->start, callee;
    uint64_t cfa = find_call_to(space, function, lowest, PUSHED_ARGUMENT_BYTES);
    // Reached through a pointer or a tail call, a fixed frame still ends where its prologue says.
    if (cfa != lowest && holds_return_address(space, lowest - WORD, &callee) && !(cfa && callee) &&
        !has_varying_frame(object->image, frame))
        cfa = lowest;
    if (!cfa)
        cfa = find_call_to(space, function, lowest, LARGEST_FRAME);
    if (cfa)
        rk_register_set(registers, RK_REGISTER_FP, cfa - frame->row.cfa_offset);
    return cfa != 0;
}

// The trampoline has an unwind entry.
bool rk_machine_leave_signal_frame(__attribute__((unused)) RkAddressSpace *space,
                                   __attribute__((unused)) RkRegisters *registers)
{
    return false;
}

// A call always leaves its return address on the stack.
RkRecovery rk_machine_recover_caller(__attribute__((unused)) RkAddressSpace *space,
                                     __attribute__((unused)) const RkLoadedObject *object,
                                     __attribute__((unused)) const RkCfiFrame *frame,
                                     __attribute__((unused)) RkRegisters *registers)
{
    return RK_RECOVERED_NOTHING;
}
