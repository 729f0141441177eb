// Decodes x86-64 machine code, if Zydis was there when Reckon was configured.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t address;
    uint64_t target; // where it branches to, or what it reads relative to itself; or 0
    uint8_t size;
    bool branches; // to `target`
    bool calls;    // a function, or the kernel
} RkMachineInstruction;

// Why code for that ELF machine cannot be decoded, or NULL if it can.
const char *rk_disassembler_obstacle(unsigned machine);

// Decodes the first instruction of `size` bytes, which are at least one. A byte that starts no instruction is "(bad)".
// Sets `text` to its AT&T form. It is much quicker if that is NULL, but then finds no target.
RkMachineInstruction rk_disassemble(const uint8_t *bytes, size_t size, uint64_t address, GString *text);
