// Futexes that a program uses through libc's `syscall`, as Rust, GLib and C++'s futures and atomics do. To the agent a
// wait is a condition's and a wake is a release; `collect` tells which of them belong to locks.
#include "collect/agent/process/process_calls.h"
#include "collect/agent/sync/sync_call.h"

static int futex_error(long result)
{
    return result >= 0 ? 0 : errno;
}

static uint32_t word_before(uintptr_t address)
{
    const uint32_t *word = (const uint32_t *)address - 1;
    bool is_readable = address % sizeof *word == 0 && address > RK_PAGE_SIZE && rk_can_read((uintptr_t)word);
    return is_readable ? __atomic_load_n(word, __ATOMIC_RELAXED) : 0;
}

static int wait_on(long address, long operation, long value, long timeout, long bitset)
{
    RkFutexWait wait = {address, operation, value, .has_timeout = timeout != 0};
    wait.word_before = rk_futex_may_be_rusts(&wait) ? word_before(address) : 0;
    return RK_SYNC_WAIT(futex_error, (int)rk_pass_call_on(SYS_futex, address, operation, value, timeout, 0, bitset),
                        .object = (void *)address, .type = RK_SYNC_CONDITION, .flags = RK_SYNC_FUTEX, .futex = &wait);
}

long rk_sync_futex(long address, long operation, long value, long timeout, long other, long bitset)
{
    int command = (int)operation & FUTEX_CMD_MASK;
    if (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET)
        return wait_on(address, operation, value, timeout, bitset);
    if ((command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET) && rk_traces(RK_TRACE_SYNC))
        rk_sync_wake((void *)address);
    return rk_pass_call_on(SYS_futex, address, operation, value, timeout, other, bitset);
}
