// The settings that need no experiment. They own nothing, so a copy is as good as the original.
#pragma once

#include "metrics/query/attribution.h"
#include "report/render/output.h"
#include "symbols/elf/demangle.h"

// How -source and -disasm look.
typedef struct {
    double source_threshold; // the percentage of the hottest line's value at which a line is marked
    double disassembly_threshold;
    bool shows_bytes;
    bool hides_source; // between instructions
} RkListingSettings;

// The texts are interned, and NULL unless they were set.
typedef struct {
    RkCompareMode mode;
    const char *by;
    const char *legend;
} RkCompareSettings;

typedef struct {
    const char *metric_list; // interned; NULL for the default
    const char *path_of;     // interned; NULL for the run
    const char *sort;        // interned; NULL for the list's first metric
    bool sort_by_default;    // `dsort` applies
    int64_t limit;           // 0 for none, -1 if it was not set
    RkNameStyle name_style;
    bool name_has_object;
    bool fold_inlined;
    bool unspliced_stacks; // `-async off`
    RkTreeShape tree;      // a depth of 0 is the default
    RkPrintMode print_mode;
    RkCompareSettings compare;
    RkListingSettings listing;
    bool accepts_partial;
    bool is_quiet;
} RkSettings;
