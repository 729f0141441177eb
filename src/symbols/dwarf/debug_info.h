// DWARF: from an address to the functions that hold it, and their lines.
// A unit is indexed when an address first falls in it, and so is a function or an inlined call.
#pragma once

#include "symbols/dwarf/dwarf_file.h"
#include "symbols/dwarf/source_functions.h"
#include "symbols/elf/debug_files.h"

typedef struct RkDebugInfo RkDebugInfo;

typedef struct {
    const RkSourceFunction *function;
    const char *file; // the line itself, or the call of the next frame
    uint32_t line;
} RkDebugFrame;

// NULL if `file` has no DWARF that can be read. Takes over `own`, which was opened on it. Borrows `file` and
// `unwind_entries` for as long as it lives.
RkDebugInfo *rk_debug_info_open(const RkElfFile *file, RkDwarfFile *own, RkRangeMap *unwind_entries,
                                const RkDebugSearch *search);
void rk_debug_info_free(RkDebugInfo *info);

// The out-of-line function that holds `address`, or NULL. Fills `code` with the stretch of it that does, unless NULL.
const RkSourceFunction *rk_debug_info_function(RkDebugInfo *info, uint64_t address, RkRange *code);

// The line of `address` alone; the frame has no function.
RkDebugFrame rk_debug_info_line(RkDebugInfo *info, uint64_t address);

// The 16 bytes that the unit at `address` gives as the MD5 of its source file `path`, or NULL.
const uint8_t *rk_debug_info_md5(RkDebugInfo *info, uint64_t address, const char *path);

// The frames (RkDebugFrame) at `address`, outermost first. There is at least one, and only the first may lack a
// function or its name. Valid until the next call.
const GArray *rk_debug_info_frames(RkDebugInfo *info, uint64_t address);
