// The symbols that a load object exports. A stripped file still has them.
#pragma once

#include "unwind/image.h"

// Addresses in the object's file. All 0 if it has no DT_GNU_HASH.
typedef struct {
    const RkImage *image;
    uint64_t hash, symbols, names;
} RkExports;

RkExports rk_exports(const RkImage *image);

// Its `st_value` is 0 if the object does not define it.
Elf64_Sym rk_exports_find(const RkExports *exports, const char *name);
