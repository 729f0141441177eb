// Recognises the few instruction sequences that only pass control on, for x86-64 and AArch64.
#pragma once

#include "symbols/elf/elf_file.h"

typedef struct {
    uint64_t size;
    uint64_t slot;       // the GOT slot that it jumps through, or 0 if it only asks for lazy binding
    uint32_t lazy_index; // then, which relocation of .rela.plt it asks for
} RkPltStub;

// Whether a PLT entry starts at `address`, whose bytes, up to the end of the section, are `code`.
bool rk_plt_stub_decode(GElf_Half machine, const uint8_t *code, size_t size, uint64_t address, RkPltStub *stub);

// Where the function at `address` goes if all it does is jump; else 0.
uint64_t rk_jump_target(const RkElfFile *file, uint64_t address);
