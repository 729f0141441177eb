// System calls that are made by number, through libc's `syscall`.
#include "collect/agent/heap/allocator.h"
#include "collect/agent/io/received.h"
#include "collect/agent/process/process_calls.h"
#include "collect/agent/sync/sync_call.h"
#include "collect/agent/threads/bypass.h"
#include "collect/agent/threads/wakeup_hooks.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

// With all six arguments spelled out, as libc reads them, the other calls leave by a jump.
RK_EXPORT long rk_call_by_number(long number, long a, long b, long c, long d, long e, long f) __asm__("syscall");

typedef enum {
    UNTRACED,
    READS,
    RECEIVES,
    WRITES,
    OTHER,
    OPENS,
    OPENS_AT,
    DUPLICATES,
    CLOSES,
    CLOSES_RANGE,
    SENDS,
    COPIES,
    SUBMITS
} Kind;

static const uint8_t kinds[] = {
    [SYS_read] = READS,
    [SYS_pread64] = READS,
    [SYS_readv] = READS,
    [SYS_preadv] = READS,
    [SYS_preadv2] = READS,
    [SYS_write] = WRITES,
    [SYS_pwrite64] = WRITES,
    [SYS_writev] = WRITES,
    [SYS_pwritev] = WRITES,
    [SYS_pwritev2] = WRITES,
    [SYS_fsync] = OTHER,
    [SYS_fdatasync] = OTHER,
    [SYS_openat] = OPENS_AT,
    [SYS_openat2] = OPENS_AT,
    [SYS_dup] = DUPLICATES,
    [SYS_dup3] = DUPLICATES,
    [SYS_close] = CLOSES,
    [SYS_close_range] = CLOSES_RANGE,
    [SYS_sendfile] = SENDS,
    [SYS_splice] = COPIES,
    [SYS_sendto] = WRITES,
    [SYS_copy_file_range] = COPIES,
    [SYS_sendmsg] = WRITES,
    [SYS_recvfrom] = RECEIVES,
    [SYS_recvmsg] = RECEIVES,
    [SYS_io_submit] = SUBMITS,
    [SYS_io_uring_enter] = SUBMITS,
#ifdef SYS_open
    [SYS_open] = OPENS,
    [SYS_dup2] = DUPLICATES,
#endif
};

#define REAL_CALL() rk_pass_call_on(number, a, b, c, d, e, f)

__attribute__((noinline)) static long traced_call(long number, long a, long b, long c, long d, long e, long f)
{
    Kind kind = kinds[number];
    if (kind == SUBMITS) {
        rk_report_bypass(RK_BYPASS_ASYNCHRONOUS, RK_TRACE_IO);
        return REAL_CALL();
    }
    if (kind == CLOSES_RANGE) {
        if (!(c & CLOSE_RANGE_CLOEXEC)) {
            RK_TELL_WAKEUPS(before_close_range, a, b);
            rk_descriptors_forget(a, b);
        }
        return REAL_CALL();
    }
    if (kind == SENDS || kind == COPIES) {
        RkIoCopy copy = rk_io_begin_copy((int)number, (int)(kind == SENDS ? b : a), (int)(kind == SENDS ? a : c));
        return rk_io_end_copy(&copy, REAL_CALL());
    }
    if (kind == OPENS || kind == OPENS_AT) {
        RkIoCall call = rk_io_begin((int)number, -1);
        return rk_io_end_open(&call, RK_SEEN_OPENED, (const char *)(kind == OPENS ? a : b), (int)REAL_CALL());
    }
    if (kind == DUPLICATES && number != SYS_dup && (int)a != (int)b)
        RK_TELL_WAKEUPS(before_close, (int)b);
    RkIoCall call = kind == CLOSES ? rk_io_begin_close((int)a) : rk_io_begin((int)number, (int)a);
    if (kind == DUPLICATES)
        return rk_io_end_dup(&call, (int)REAL_CALL());
    if (number == SYS_recvmsg)
        return rk_io_end_message(&call, (int)c, (const struct msghdr *)b, REAL_CALL());
    if (kind == RECEIVES)
        return rk_io_end_receive(&call, (int)d, c, REAL_CALL());
    static const RkIoAction actions[] = {
        [READS] = RK_IO_READ, [WRITES] = RK_IO_WRITE, [OTHER] = RK_IO_OTHER, [CLOSES] = RK_IO_CLOSE};
    return rk_io_end(&call, actions[kind], REAL_CALL());
}

RK_EXPORT long rk_call_by_number(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_futex && rk_traces(RK_TRACE_LOCKING))
        return rk_sync_futex(a, b, c, d, e, f);
    if ((number == SYS_mmap || number == SYS_munmap || number == SYS_mremap) &&
        rk_traces_mapping_by_number(__builtin_return_address(0)))
        return rk_map_by_number(number, a, b, c, d, e, f);
    if (number == SYS_tgkill)
        RK_TELL_WAKEUPS(before_signal, (int32_t)a, (int)c);
    if ((unsigned long)number < sizeof kinds && kinds[number] != UNTRACED && rk_traces(RK_TRACE_DESCRIPTORS))
        return traced_call(number, a, b, c, d, e, f);
    return REAL_CALL();
}

// liburing makes its system calls by itself.
static void look_for_liburing(bool is_forked)
{
    static bool is_linked;
    if (!is_forked && rk_traces(RK_TRACE_IO))
        is_linked = rk_find_next("io_uring_submit", NULL);
    if (is_linked)
        rk_report_bypass(RK_BYPASS_ASYNCHRONOUS, RK_TRACE_IO);
}
RK_AT_START(look_for_liburing);
