#include "collect/agent/threads/pending.h"

void rk_abandon_pending_call(void)
{
    if (!rk_own.pending_call || !rk_current_thread() || rk_in_vfork_child())
        return;
    union {
        RkRecord header;
        uint64_t words[sizeof(RkPendingCall) / sizeof(uint64_t)];
    } record;
    __builtin_memcpy(&record, rk_own.pending_call, sizeof record);
    rk_release_pending_call();
    record.header.time = 0;
    if (record.header.size && !rk_is_paused())
        rk_trace(&record.header, sizeof record, NULL, 0, record.header.stack_id ? RK_WITH_STACK_ID : RK_WITHOUT_STACK);
}
