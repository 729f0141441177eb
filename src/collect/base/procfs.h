// What /proc tells of other processes. None of it wakes the thread that it is about.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef enum {
    RK_PROC_SCHEDSTAT,
    RK_PROC_SYSCALL,
    RK_PROC_STAT,
    RK_PROC_STATUS,
    RK_PROC_CHILDREN,
    RK_PROC_FILES
} RkProcFile;

// One thread's files, kept open while descriptors are plentiful.
typedef struct {
    pid_t pid;
    pid_t tid;
    int fds[RK_PROC_FILES];
} RkProcThread;

void rk_proc_thread_init(RkProcThread *thread, pid_t pid, pid_t tid);
void rk_proc_thread_clear(RkProcThread *thread);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkProcThread, rk_proc_thread_clear)

// gVisor has no `schedstat`, `syscall` or `children`.
bool rk_proc_has(RkProcFile file);

// Without that file, only `cpu` is known, to the tick.
typedef struct {
    int64_t cpu;
    int64_t wait; // grows only once the thread gets a CPU
    int64_t slices;
} RkSchedstat;

typedef struct {
    bool running;   // or queued; then nothing else is known
    int64_t number; // -1 outside a system call
    uint64_t arguments[6];
    uint64_t sp;
    uint64_t pc;
    pid_t pid; // whose memory the arguments point into; 0 if it is not to be read
} RkSyscallState;

typedef struct {
    char name[64];
    char state;
    bool is_exiting;
    pid_t parent_pid;
    int threads;
    int cpu;
    int64_t user;
    int64_t system;
    int64_t birth; // CLOCK_BOOTTIME, up to 10 ms early
} RkStat;

// Each returns 0 or an errno.
int rk_proc_schedstat(RkProcThread *thread, RkSchedstat *counters);
int rk_proc_syscall(RkProcThread *thread, RkSyscallState *state);
int rk_proc_stat(RkProcThread *thread, RkStat *stat);
int rk_proc_switches(RkProcThread *thread, int64_t *blocks, int64_t *preemptions);

static inline bool rk_stat_is_dead(const RkStat *stat)
{
    return stat->state == 'Z' || stat->state == 'X';
}

static inline bool rk_stat_is_stopped(const RkStat *stat)
{
    return stat->state == 'T' || stat->state == 't';
}

// The part of `cpu` that was spent in the kernel. `stat` has it only to the nearest tick.
static inline int64_t rk_stat_system_part(const RkStat *stat, int64_t cpu)
{
    return stat->system ? (int64_t)((double)stat->system / (double)(stat->user + stat->system) * (double)cpu) : 0;
}

// The last number on a line of /proc/PID/status.
int64_t rk_proc_status_number(pid_t pid, const char *key, int64_t fallback);

// Whether any of the process's threads has not ended.
bool rk_proc_lives(pid_t pid);

// False once an ending process has given up its memory.
bool rk_proc_has_program(pid_t pid);

// The caller frees each of these. They are empty, or NULL, for a process that has gone.
GArray *rk_proc_threads(pid_t pid);             // of pid_t
GArray *rk_proc_children(pid_t pid, pid_t tid); // without that file, those of all its threads
char *rk_proc_command_line(pid_t pid);

// How many threads there are, or 0. Much cheaper than listing them.
size_t rk_proc_thread_count(pid_t pid);

typedef struct {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t inode;
    bool executable;
    bool is_shared;
    char *path;
} RkMapping;

// The mappings that have a name, in the order of their addresses.
GArray *rk_proc_mappings(pid_t pid);
GArray *rk_proc_all_mappings(pid_t pid);

// The calling process's, as ints. One of them served to list the rest, and is closed.
GArray *rk_proc_own_descriptors(void);

// Opens the process's memory, or returns -1. Reads give 0 bytes after its next exec.
int rk_proc_open_memory(pid_t pid);
