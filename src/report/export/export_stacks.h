// Stacks as an export has them: a tree of paths, under the settings of -name, -inline and those that hide frames.
#pragma once

#include "metrics/stacks/paths.h"
#include "report/base/names.h"
#include "report/session/session.h"

// What tells two frames apart.
typedef enum { RK_BY_FUNCTION, RK_BY_ADDRESS } RkFrameGrain;

// By function, `file` is the function's own and the rest is 0.
typedef struct {
    uint32_t function;
    RkText file;
    uint32_t line;
    uint64_t address;
    bool is_inlined; // into the frame that calls it
} RkExportFrame;

typedef struct {
    const RkCatalog *catalog;
    RkPaths *paths;    // their "functions" are numbers of frames. Path 0 is for packets without a stack
    uint32_t *path_of; // by stack of the catalog, for those that were wanted
    GArray *frames;    // of RkExportFrame, perhaps on no path. By function, a frame's number is its function's
    GArray *functions; // of size_t: those on any path, in order
    RkNames *names;    // of those
} RkExportStacks;

// For a format whose every sample needs a frame.
#define RK_NO_STACK_NAME "<no stack>"

// `wanted` is by stack, or NULL for all. Borrows the session's catalog.
RkExportStacks *rk_export_stacks_new(RkSession *session, RkFrameGrain grain, const bool *wanted);
void rk_export_stacks_free(RkExportStacks *stacks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkExportStacks, rk_export_stacks_free)

// A path's innermost frame. Not for path 0.
const RkExportFrame *rk_export_stacks_leaf(const RkExportStacks *stacks, uint32_t path);

// Sets `steps` (of uint32_t) to the paths that lead to this one, from the outermost frame's to itself.
void rk_export_stacks_steps(const RkExportStacks *stacks, uint32_t path, GArray *steps);

// A function's name, with what tells it from its namesakes: "init (parse.c)". The caller frees it.
char *rk_export_stacks_label(const RkExportStacks *stacks, uint32_t function);

// All that an export may say of a function. The texts are borrowed, and "" if unknown.
typedef struct {
    const char *name;
    const char *symbol;
    const char *file;
    const char *object_path;
    uint32_t object;
    uint64_t address;
    uint64_t size;
} RkExportFunction;

RkExportFunction rk_export_stacks_function(const RkExportStacks *stacks, uint32_t function);
