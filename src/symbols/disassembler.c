#include "symbols/disassembler_machines.h"

#include <elf.h>

const RkDisassembler *rk_disassembler_for(unsigned machine)
{
    static const RkDisassembler none = {.obstacle = "only x86-64 and aarch64 code can be disassembled"};
    return machine == EM_X86_64 ? &rk_amd64_disassembler : machine == EM_AARCH64 ? rk_arm64_disassembler() : &none;
}

RkMachineInstruction rk_bad_byte(uint64_t address, GString *text)
{
    if (text)
        g_string_assign(text, "(bad)");
    return (RkMachineInstruction){.address = address, .size = 1};
}
