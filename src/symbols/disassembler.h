// Decodes machine code: x86-64 by Zydis and aarch64 by Capstone, each if it was there when Reckon was configured.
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

typedef struct {
    const char *obstacle; // why the machine's code cannot be decoded, or NULL if it can

    // Decodes the first instruction of `size` bytes, which are at least one. A byte that starts no instruction is
    // "(bad)". Sets `text` to its form in GNU's assembler. It is much quicker if that is NULL, but then finds no
    // target.
    RkMachineInstruction (*decode)(const uint8_t *bytes, size_t size, uint64_t address, GString *text);
} RkDisassembler;

// By the ELF number of the machine. Never NULL.
const RkDisassembler *rk_disassembler_for(unsigned machine);
