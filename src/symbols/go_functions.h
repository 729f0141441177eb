// Names and lines from a Go program's own table, which it keeps when it is stripped.
#pragma once

#include "symbols/binary.h"
#include "symbols/elf/elf_file.h"

// False unless the address is in a Go function. The frame's strings belong to the file.
bool rk_go_functions_find(const RkElfFile *file, uint64_t address, RkSourceFrame *frame);
