// The decoder of each machine. Every one is built on every host, since a recording may come from elsewhere.
#pragma once

#include "symbols/disassembler.h"

extern const RkDisassembler rk_amd64_disassembler;
const RkDisassembler *rk_arm64_disassembler(void);

// One byte that starts no instruction.
RkMachineInstruction rk_bad_byte(uint64_t address, GString *text);
