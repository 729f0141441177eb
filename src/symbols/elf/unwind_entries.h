// The extent of each function according to .eh_frame, which stripping leaves in place.
#pragma once

#include "symbols/elf/elf_file.h"

// The ranges have no values. The caller frees the map.
RkRangeMap *rk_unwind_entries_read(const RkElfFile *file);
