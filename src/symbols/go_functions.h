// Names and lines from a Go program's own table, which it keeps when it is stripped.
#pragma once

#include "symbols/binary.h"
#include "symbols/elf/elf_file.h"

typedef struct {
    GBytes *table; // empty if the file has none
    uint64_t code;
} RkGoFunctions;

// The caller frees `table`.
RkGoFunctions rk_go_functions_read(const RkElfFile *file);

// False unless the address is in a Go function. The frame's strings lie in the table.
bool rk_go_functions_find(RkGoFunctions functions, uint64_t address, RkSourceFrame *frame);
