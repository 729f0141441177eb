#include "unwind/machine.h"

#include <signal.h>

enum {
    WORD = 8,
    INSTRUCTION = 4,
    SYSTEM_CALL = (int)0xd4000001,    // svc #0
    ASK_FOR_RETURN = (int)0xd2801168, // mov x8, #SYS_rt_sigreturn
    LARGEST_FRAME = 1 << 20,
    LARGEST_SEARCH = 4096, // for a frame record that nothing points to
};

void rk_machine_from_context(RkRegisters *registers, const ucontext_t *context)
{
    *registers = (RkRegisters){0};
    for (unsigned number = 0; number < RK_REGISTER_SP; number++)
        rk_register_set(registers, number, context->uc_mcontext.regs[number]);
    rk_register_set(registers, RK_REGISTER_SP, context->uc_mcontext.sp);
    rk_register_set(registers, RK_REGISTER_PC, context->uc_mcontext.pc);
}

void rk_machine_from_syscall(RkRegisters *registers, uint64_t sp, uint64_t pc, const uint64_t arguments[6])
{
    *registers = (RkRegisters){0};
    rk_register_set(registers, RK_REGISTER_SP, sp);
    rk_register_set(registers, RK_REGISTER_PC, pc);
    for (unsigned number = 0; arguments && number < 6; number++)
        rk_register_set(registers, number, arguments[number]);
}

const uint8_t rk_machine_perf_numbers[RK_REGISTERS] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                                       11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                                       22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32};

// Stores x19 to x29, sp and the return address, and sets their bits in `known`. A frame record does not tell where its
// frame ends, so rk_machine_leave_code stays where it is, and its caller's frames are walked like any others.
_Static_assert(offsetof(RkRegisters, known) == 264, "the assembly below knows this layout");
__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".globl rk_machine_from_here, rk_machine_leave_code\n"
        ".hidden rk_machine_from_here, rk_machine_leave_code\n"
        ".type rk_machine_from_here, %function\n"
        ".type rk_machine_leave_code, %function\n"
        "rk_machine_leave_code:\n"
        "rk_machine_from_here:\n"
        "    .cfi_startproc\n"
        "    hint 34\n" // bti c
        "    stp x19, x20, [x0, 152]\n"
        "    stp x21, x22, [x0, 168]\n"
        "    stp x23, x24, [x0, 184]\n"
        "    stp x25, x26, [x0, 200]\n"
        "    stp x27, x28, [x0, 216]\n"
        "    str x29, [x0, 232]\n"
        "    mov x1, sp\n"
        "    stp x1, x30, [x0, 248]\n"
        "    mov x1, 0xbff80000\n"
        "    movk x1, 1, lsl 32\n"
        "    str x1, [x0, 264]\n"
        "    mov w1, 1\n"
        "    strb w1, [x0, 272]\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size rk_machine_from_here, . - rk_machine_from_here\n"
        ".popsection\n");

// 0, which is no instruction, outside the load objects.
static int32_t instruction_at(RkAddressSpace *space, uint64_t address)
{
    const RkLoadedObject *object = address % INSTRUCTION ? NULL : space->find_object(space, address);
    RkBytes code = object ? rk_image_bytes(object->image, address - object->bias) : (RkBytes){.failed = true};
    return (int32_t)rk_bytes_signed(&code, INSTRUCTION);
}

RkRanIn rk_machine_ran_in(RkAddressSpace *space, const ucontext_t *context)
{
    uint64_t pc = context->uc_mcontext.pc;
    int32_t next = instruction_at(space, pc);
    if (next == SYSTEM_CALL || instruction_at(space, pc - INSTRUCTION) == SYSTEM_CALL)
        return RK_RAN_KERNEL;
    // Nothing tells a load or a store that has faulted from one that has not begun.
    return (next & 0x0a000000) == 0x08000000 || next == 0 ? RK_RAN_EITHER : RK_RAN_USER;
}

static uint64_t sign_extend(uint64_t value, unsigned bits)
{
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return ((value & (2 * sign - 1)) ^ sign) - sign;
}

// Where the code at `address` jumps at once through the offset table, as a PLT entry does; else `address`.
static uint64_t past_plt(RkAddressSpace *space, uint64_t address)
{
    enum { BTI_C = (int)0xd503245f };
    uint64_t start = address + (instruction_at(space, address) == BTI_C ? INSTRUCTION : 0), target;
    uint32_t page = instruction_at(space, start), load = instruction_at(space, start + INSTRUCTION);
    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211) // adrp x16; ldr x17, [x16, offset]
        return address;
    uint64_t pages = sign_extend((page >> 3 & 0x1ffffc) | (page >> 29 & 3), 21);
    uint64_t slot = (((start >> 12) + pages) << 12) + (uint64_t)(load >> 10 & 0xfff) * WORD;
    return rk_space_read(space, slot, &target) ? target : address;
}

// Whether a call instruction ends at `address`. `callee` is where it goes, or 0 if that cannot be told.
static bool follows_call(RkAddressSpace *space, uint64_t address, uint64_t *callee)
{
    uint32_t call = instruction_at(space, address - INSTRUCTION);
    bool is_direct = call >> 26 == 0x25;
    *callee = is_direct ? past_plt(space, address - INSTRUCTION + sign_extend(call, 26) * INSTRUCTION) : 0;
    return is_direct || (call & 0xfefff000) == 0xd63f0000;
}

// A frame record is the caller's frame pointer, then the return address.
typedef struct {
    uint64_t next;
    uint64_t return_address;
    uint64_t callee;
} Record;

static bool read_record(RkAddressSpace *space, uint64_t address, Record *record)
{
    if (address % WORD != 0 || !rk_space_read(space, address, &record->next) ||
        !rk_space_read(space, address + WORD, &record->return_address))
        return false;
    record->return_address = rk_code_address(record->return_address);
    bool continues = record->next - address - 1 < LARGEST_FRAME;
    // Generated code cannot be checked for a call, so it has to continue the chain.
    if (!space->find_object(space, record->return_address)) {
        record->callee = 0;
        return continues;
    }
    return (continues || record->next == 0) && follows_call(space, record->return_address, &record->callee);
}

// Moves to the code at `pc`, whose own record is at `fp`. Its unwind entry tells where that lies in its frame.
static void resume_at(RkAddressSpace *space, RkRegisters *registers, uint64_t pc, uint64_t fp, uint64_t least_sp)
{
    const RkLoadedObject *object = space->find_object(space, pc - 1);
    uint64_t sp = least_sp;
    RkCfiFrame frame;
    if (object && rk_cfi_find(object->image, pc - 1 - object->bias, &frame) &&
        frame.row.cfa_register == RK_REGISTER_SP && frame.row.saved[RK_REGISTER_FP].how == RK_SAVED_AT_OFFSET)
        sp = fp - frame.row.saved[RK_REGISTER_FP].operand - frame.row.cfa_offset;
    registers->known = 0;
    rk_register_set(registers, RK_REGISTER_SP, sp);
    rk_register_set(registers, RK_REGISTER_FP, fp);
    rk_register_set(registers, RK_REGISTER_PC, pc);
}

uint64_t rk_machine_call_target(const RkImage *image, uint64_t end)
{
    RkBytes code = rk_image_bytes(image, end - 4);
    uint32_t call = rk_bytes_unsigned(&code, 4);
    return end % 4 == 0 && call >> 26 == 0x25 ? end - 4 + ((int32_t)(call << 6) >> 4) : 0;
}

bool rk_machine_guess_caller(RkAddressSpace *space, RkRegisters *registers, bool interrupted)
{
    uint64_t fp = registers->value[RK_REGISTER_FP], link = rk_code_address(registers->value[RK_REGISTER_RETURN]),
             callee;
    Record record;
    bool has_record = rk_register_known(registers, RK_REGISTER_FP) &&
                      fp - registers->value[RK_REGISTER_SP] <= LARGEST_FRAME && read_record(space, fp, &record);
    // PLT entries and small assembly routines have no frame.
    if (interrupted && rk_register_known(registers, RK_REGISTER_RETURN) && follows_call(space, link, &callee) &&
        !(has_record && record.return_address == link)) {
        registers->known &= ~RK_REGISTER_BIT(RK_REGISTER_RETURN);
        registers->value[RK_REGISTER_PC] = link;
        return true;
    }
    if (has_record)
        resume_at(space, registers, record.return_address, record.next, fp + 2L * WORD);
    return has_record;
}

bool rk_machine_leave_signal_frame(RkAddressSpace *space, RkRegisters *registers)
{
    // The trampoline may lie in no object, and on any instruction's boundary.
    uint64_t pc = registers->value[RK_REGISTER_PC], low, high;
    if (!rk_space_read(space, pc & -WORD, &low) || !rk_space_read(space, (pc + INSTRUCTION) & -WORD, &high) ||
        (int32_t)(low >> pc % WORD * 8) != ASK_FOR_RETURN ||
        (int32_t)(high >> (pc + INSTRUCTION) % WORD * 8) != SYSTEM_CALL)
        return false;
    // The kernel saves x0 to x30, sp and pc in the order of their numbers here.
    uint64_t saved = registers->value[RK_REGISTER_SP] + sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);
    for (uint64_t number = 0, value; number < RK_REGISTERS; number++) {
        if (!rk_space_read(space, saved + number * WORD, &value))
            return false;
        rk_register_set(registers, number, value);
    }
    return true;
}

// The first record from `address` up, within `range`, that was made by a call to `function`; or 0. With a `function` of
// 0, any record will do.
static uint64_t find_record(RkAddressSpace *space, uint64_t function, uint64_t address, uint64_t range, Record *record)
{
    for (uint64_t end = address + range, word; address < end && rk_space_read(space, address, &word); address += WORD)
        if (read_record(space, address, record) && space->find_object(space, record->return_address) &&
            (!function || record->callee == function))
            return address;
    return 0;
}

bool rk_machine_recover_frame_pointer(RkAddressSpace *space, const RkLoadedObject *object, const RkCfiFrame *frame,
                                      RkRegisters *registers)
{
    Record record;
    uint64_t fp =
        find_record(space, object->bias + frame->start, registers->value[RK_REGISTER_SP], LARGEST_FRAME, &record);
    if (fp)
        rk_register_set(registers, RK_REGISTER_FP, fp);
    return fp != 0;
}

// The return address of the first call to `callee` in the function at `function`, or 0.
static uint64_t find_call(RkAddressSpace *space, uint64_t function, uint64_t callee)
{
    const RkLoadedObject *object = space->find_object(space, function);
    RkCfiFrame frame;
    if (!object || !rk_cfi_find(object->image, function - object->bias, &frame))
        return 0;
    for (uint64_t at = function + INSTRUCTION, end = object->bias + frame.end, target; at <= end; at += INSTRUCTION)
        if (follows_call(space, at, &target) && target == callee)
            return at;
    return 0;
}

// The nearest record is the caller's own, and leads to the call of the caller, in whose code the leaf's call is found.
RkRecovery rk_machine_recover_caller(RkAddressSpace *space, const RkLoadedObject *object, const RkCfiFrame *frame,
                                     RkRegisters *registers)
{
    Record record;
    uint64_t sp = registers->value[RK_REGISTER_SP] + frame->row.cfa_offset;
    uint64_t fp = frame->row.cfa_register == RK_REGISTER_SP ? find_record(space, 0, sp, LARGEST_SEARCH, &record) : 0;
    if (!fp)
        return RK_RECOVERED_NOTHING;
    uint64_t pc = record.callee ? find_call(space, record.callee, object->bias + frame->start) : 0;
    if (pc)
        resume_at(space, registers, pc, fp, sp);
    else
        resume_at(space, registers, record.return_address, record.next, fp + 2L * WORD);
    return pc ? RK_RECOVERED_CALLER : RK_RECOVERED_CALLERS_CALLER;
}
