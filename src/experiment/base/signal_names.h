#pragma once

#include <stddef.h>
#include <stdint.h>

// "KILL" for SIGKILL, as sigabbrev_np gives from glibc 2.32 on. NULL for a real-time signal, or for what is no signal.
static inline const char *rk_signal_name(int64_t number)
{
    static const char *const names[] = {NULL,     "HUP",  "INT",    "QUIT", "ILL",   "TRAP", "ABRT", "BUS",
                                        "FPE",    "KILL", "USR1",   "SEGV", "USR2",  "PIPE", "ALRM", "TERM",
                                        "STKFLT", "CHLD", "CONT",   "STOP", "TSTP",  "TTIN", "TTOU", "URG",
                                        "XCPU",   "XFSZ", "VTALRM", "PROF", "WINCH", "POLL", "PWR",  "SYS"};
    return (uint64_t)number < sizeof names / sizeof *names ? names[number] : NULL;
}
