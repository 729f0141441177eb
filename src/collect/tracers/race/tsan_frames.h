// Turns the frames in one process's reports into stacks of the experiment.
#pragma once

#include "collect/code/modules.h"
#include "collect/tracers/race/tsan_report.h"

typedef struct RkTsanFrames RkTsanFrames;

// Borrows the modules.
RkTsanFrames *rk_tsan_frames_new(RkModules *modules, pid_t pid);
void rk_tsan_frames_free(RkTsanFrames *known);

typedef struct {
    uint32_t stack;   // without the frames of ThreadSanitizer
    char *call;       // the function that it stood in for at the top, such as memcpy; or NULL
    RkModule *module; // of the innermost frame that is left; or NULL
    uint64_t address;
} RkTsanStack;

RkTsanStack rk_tsan_stack(RkTsanFrames *known, const GArray *frames);
void rk_tsan_stack_clear(RkTsanStack *stack);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkTsanStack, rk_tsan_stack_clear)

// Names a global in the file with that base name, from its symbols if some stack has had the file. The caller frees it.
char *rk_tsan_global_name(RkTsanFrames *known, const char *object, uint64_t offset);

// The same for an address in the process. NULL unless it lies in the file of one of the frames.
char *rk_tsan_global_at(RkTsanFrames *known, const GArray *frames, uint64_t address);
