// MiniDebugInfo: an xz-compressed ELF file in the section .gnu_debugdata, with the symbols that .dynsym lacks.
#pragma once

#include "symbols/elf/elf_file.h"

// NULL if `file` has none, or it is damaged or too large.
RkElfFile *rk_mini_debug_info_open(const RkElfFile *file);
