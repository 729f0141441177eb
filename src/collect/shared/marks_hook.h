// How libreckon reaches the agent. The two may come from different releases, so the name and the numbers never change.
#pragma once

#include <stdint.h>

typedef enum {
    RK_HOOK_PAUSE,
    RK_HOOK_RESUME,
    RK_HOOK_SNAPSHOT,     // with a name
    RK_HOOK_REGION_BEGIN, // with a name
    RK_HOOK_REGION_END,
    RK_HOOK_SUBMIT,      // returns the ticket
    RK_HOOK_ASYNC_BEGIN, // with a ticket
    RK_HOOK_ASYNC_END,
} RkLibraryCall;

// Exported by the agent. It ignores a call that it does not know.
__attribute__((visibility("default"))) uint64_t rk_agent_hook(RkLibraryCall call, const char *name, uint64_t ticket);
