// Functions as the source has them: one record for all the inlined and out-of-line copies that share an origin.
#pragma once

#include "symbols/dwarf/source_files.h"

#include <stdbool.h>

typedef struct RkSourceFunctions RkSourceFunctions;

// The set owns these.
typedef struct {
    const char *name; // the linkage name or, lacking that, the qualified name; NULL if it has neither
    const char *file; // where it is defined, or NULL; equal paths are the same pointer
    uint32_t line;
    uint32_t column;
    uint64_t copy; // an address in an out-of-line copy, if one has been noted; else 0
} RkSourceFunction;

// Borrows `files` for as long as it lives.
RkSourceFunctions *rk_source_functions_new(RkSourceFiles *files);
void rk_source_functions_free(RkSourceFunctions *functions);

// Notes that the subprogram `die` has code at `address`.
void rk_source_functions_note_copy(RkSourceFunctions *functions, Dwarf_Die *die, uint64_t address);

// The function of which `die`, a subprogram or an inlined subroutine, is a copy.
const RkSourceFunction *rk_source_functions_get(RkSourceFunctions *functions, Dwarf_Die *die);
