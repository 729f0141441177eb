// What -source and -disasm list: a function, or a source file.
#pragma once

#include "experiment/catalog/catalog.h"

#define RK_LINES_ADVICE \
    "compile with -g, name the folder of the debug files with -debugdir, or fetch them with -debuginfod"

typedef struct {
    const RkCatalog *catalog;
    RkText file; // 0 for a function
    uint32_t function;
} RkCodeTarget;

// A function's name comes before a file's. `choice` is NULL, or the user's N among several of that name.
bool rk_code_target_find(const RkCatalog *catalog, const char *name, const char *choice, RkCodeTarget *target,
                         GError **error);

// Whether the frame is a line of the file; or is the function's, or inlined in it.
bool rk_code_target_holds(const RkCodeTarget *target, const RkSite *site, const RkFrame *frame);

// Whether it holds any of the frames.
bool rk_code_target_holds_site(const RkCodeTarget *target, const RkSite *site);

bool rk_frame_has_line(const RkFrame *frame);
