// The markers only pass their calls on to the agent, if `collect` has loaded one.
#include "collect/shared/marks_hook.h"
#include "libreckon/export.h"

#pragma weak rk_agent_hook

static inline uint64_t call_agent(RkLibraryCall call, const char *name, uint64_t ticket)
{
    return __builtin_expect(rk_agent_hook != NULL, 0) ? rk_agent_hook(call, name, ticket) : 0;
}

void reckon_pause(void)
{
    call_agent(RK_HOOK_PAUSE, NULL, 0);
}

void reckon_resume(void)
{
    call_agent(RK_HOOK_RESUME, NULL, 0);
}

void reckon_snapshot(const char *name)
{
    call_agent(RK_HOOK_SNAPSHOT, name, 0);
}

void reckon_region_begin(const char *name)
{
    call_agent(RK_HOOK_REGION_BEGIN, name, 0);
}

void reckon_region_end(void)
{
    call_agent(RK_HOOK_REGION_END, NULL, 0);
}

uint64_t reckon_async_submit(void)
{
    return call_agent(RK_HOOK_SUBMIT, NULL, 0);
}

void reckon_async_begin(uint64_t ticket)
{
    call_agent(RK_HOOK_ASYNC_BEGIN, NULL, ticket);
}

void reckon_async_end(void)
{
    call_agent(RK_HOOK_ASYNC_END, NULL, 0);
}
