// Tells a call that blocked from one that was only preempted, often by the thread that it woke. The kernel's count of
// voluntary switches does that, but is too dear to read around every call.
#include "collect/agent/threads/thread_pool.h"
#include "collect/agent/wakeups/wakeups.h"

#include <errno.h>

// A call that returns sooner has not been switched out and in again.
#define SHORTEST_BLOCK (4 * RK_MICROSECOND)

// So much writing pays for a reading. An exchange of small messages needs none, since it fills no pipe.
enum { BULK_BYTES = 4096 };

static RK_THREAD_LOCAL struct Switches {
    int64_t count;
    bool is_current; // no call can have blocked since it was read
    int64_t written; // since it was current
} switches;

static void forget_parent(bool is_forked __attribute__((unused)))
{
    switches = (struct Switches){0};
}
RK_AT_START(forget_parent);

// Returns whether it has changed.
static bool read_count(void)
{
    RkUsage usage;
    rk_read_counters(&usage);
    bool has_changed = usage.blocks != switches.count;
    switches = (struct Switches){usage.blocks, .is_current = true};
    return has_changed;
}

void rk_before_channel_write(int64_t size)
{
    if (!switches.is_current && (switches.written += size) >= BULK_BYTES)
        read_count();
}

bool rk_has_blocked(const RkTimedCall *call, int error)
{
    // A signal's handler may have read the count meanwhile.
    if (call->off_cpu >= RK_LONG_BLOCK)
        return read_count() || error == EINTR;
    if (call->end - call->entered < SHORTEST_BLOCK)
        return false;
    // A splice may have blocked at either end.
    if (switches.is_current && rk_role_writes(call->type.role) && call->type.role != RK_ROLE_SPLICE)
        return read_count();
    switches.is_current = false;
    switches.written = 0;
    return false;
}
