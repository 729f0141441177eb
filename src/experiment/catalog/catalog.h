// What packets refer to by number: texts, functions, code sites, stacks, threads and processes.
// One catalog serves all the experiments of a dataset, so equal things have equal numbers, counted from 0.
// It does not change while it is being read, so threads may share it.
#pragma once

#include "base/idioms.h"
#include "symbols/elf/demangle.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct RkCatalog RkCatalog;

// Text 0 is "". Texts are bytes as the user's system gave them, and may be neither UTF-8 nor printable.
typedef uint32_t RkText;

// Object 0 stands for no load object.
typedef struct {
    RkText path;
    RkText name; // the last part of the path
    RkText build_id;
    uint32_t stand_in; // a function on no stack, "<libc.so.6>", for all of its own; object 0 has none
} RkObject;

// A function is one row however often it is inlined. Equal names in different objects, or file-local functions of
// different source files, are different functions.
typedef struct {
    RkText symbol; // mangled; or made up, such as "<static>@0x1a40 (<libz.so.1>)" or "<Truncated-stack>"
    RkText file;
    uint32_t object;
    uint64_t address; // 0 if only seen inlined
    uint64_t size;    // 0 if unknown
} RkFunction;

typedef struct {
    uint32_t function;
    RkText file;
    uint32_t line;
} RkFrame;

// A code address. Its frames are the function that holds it, then those inlined there; there is at least one.
typedef struct {
    uint32_t object;
    uint64_t address;
    uint32_t first_frame;
    uint32_t frame_count;
} RkSite;

// A site that has only a name, as in the kernel or in generated code, has a token in place of an address.
static inline uint64_t rk_site_token(uint64_t hash)
{
    return hash >> 2 | 1ULL << 62;
}

static inline bool rk_site_has_address(const RkSite *site)
{
    return site->address >> 62 != 1;
}

// A stack is its innermost site and the stack that called it. Stack 0 is empty, and has no site.
// A parent's number is always lower than its child's.
typedef struct {
    uint32_t parent;
    uint32_t site;
} RkStack;

// Each array is borrowed from the catalog.
const RkObject *rk_catalog_objects(const RkCatalog *catalog, size_t *count);
const RkFunction *rk_catalog_functions(const RkCatalog *catalog, size_t *count);
const RkFrame *rk_catalog_frames(const RkCatalog *catalog, size_t *count);
const RkSite *rk_catalog_sites(const RkCatalog *catalog, size_t *count);
const RkStack *rk_catalog_stacks(const RkCatalog *catalog, size_t *count);

size_t rk_catalog_text_count(const RkCatalog *catalog);
const char *rk_catalog_text(const RkCatalog *catalog, RkText text);

// Demangled. The caller frees it.
char *rk_catalog_function_name(const RkCatalog *catalog, size_t function, RkNameStyle style);
