// System calls made directly. They leave errno alone, are no cancellation points, and cannot be interposed by the
// profiled program or a sanitizer. A failure is a negative errno.
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>

// glibc 2.31 lacks these names.
#ifndef SYS_close_range
#define SYS_close_range __NR_close_range
#endif
#ifndef SYS_openat2
#define SYS_openat2 __NR_openat2
#endif

#if defined(__x86_64__)
static inline long rk_syscall6(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}
#elif defined(__aarch64__)
static inline long rk_syscall6(long number, long a, long b, long c, long d, long e, long f)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
}
#endif

#define RK_SYSCALL_PADDED(number, a, b, c, d, e, f, ...) \
    rk_syscall6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define RK_SYSCALL_EXPANDED(...) RK_SYSCALL_PADDED(__VA_ARGS__)
#define RK_SYSCALL(name, ...) RK_SYSCALL_EXPANDED(SYS_##name, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

static inline bool rk_syscall_failed(long result)
{
    return result < 0 && result > -4096;
}

#define RK_MICROSECOND INT64_C(1000)
#define RK_MILLISECOND INT64_C(1000000)
#define RK_SECOND INT64_C(1000000000)

static inline struct timespec rk_timespec(int64_t nanoseconds)
{
    return (struct timespec){nanoseconds / RK_SECOND, nanoseconds % RK_SECOND};
}

static inline int64_t rk_clock(clockid_t clock)
{
    struct timespec time = {0};
    RK_SYSCALL(clock_gettime, clock, &time);
    return time.tv_sec * RK_SECOND + time.tv_nsec;
}

static inline int64_t rk_now(void)
{
    return rk_clock(CLOCK_MONOTONIC);
}

// Whether the 8 bytes there can be read: rt_sigprocmask reads a new mask before it finds fault with the operation.
static inline bool rk_can_read(uintptr_t address)
{
    return RK_SYSCALL(rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) == -EINVAL;
}
