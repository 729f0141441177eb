// Passes the agent on through exec, posix_spawn and pidfd_spawn. libc calls one form from another directly,
// so each form needs a wrapper.
#include "collect/agent/base/connection.h"
#include "collect/agent/process/process_calls.h"
#include "collect/agent/threads/thread_life.h"
#include "collect/agent/threads/thread_pool.h"
#include "collect/agent/threads/wakeup_hooks.h"
#include "collect/shared/preload.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { LONGEST_WAIT_SECONDS = 20 };

RK_DECLARE_NEXT(execve);
RK_DECLARE_NEXT(execvpe);
RK_DECLARE_NEXT(execveat);
RK_DECLARE_NEXT(fexecve);
RK_DECLARE_NEXT(posix_spawn);
RK_DECLARE_NEXT(posix_spawnp);
RK_DECLARE_NEXT(pidfd_spawn);
RK_DECLARE_NEXT(pidfd_spawnp);

// One call that starts a program.
typedef struct Launch Launch;
struct Launch {
    int (*call)(const Launch *launch, char *const environment[]);
    const char *name; // as the caller gave it
    const char *path; // a way to open the same file
    char *const *arguments;
    char *const *environment;
    int fd;
    int flags;
    int *spawned; // gets the child's id or descriptor; NULL for an exec
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
    __typeof__(posix_spawn) *spawn;
    pid_t (*pid_of)(int descriptor); // NULL if `spawned` gets the id itself
};

static RkAgentOutcome outcome_for(const Launch *launch)
{
    return rk_shared->follow ? rk_preload_outcome(rk_shared, launch->path, launch->arguments, launch->environment)
                             : RK_AGENT_NOT_FOLLOWING;
}

static int call_with_agent(const Launch *launch, const RkLaunchRecord *record)
{
    if (record->outcome != RK_AGENT_LOADS)
        return launch->call(launch, launch->environment);
    char *room[rk_preload_room(rk_shared, launch->environment)];
    rk_preload_environment(rk_shared, launch->environment, record->birth, room);
    return launch->call(launch, room);
}

// A vfork child writes to the ring of its parent's thread, which is suspended meanwhile.
static void tell(RkAgentThread *thread, RkRecordKind kind, RkLaunchRecord *record, const char *path)
{
    if (!thread)
        return;
    uint64_t mask = rk_block_signals();
    bool must_wait = false;
    // A sample that is still pending after the exec would kill the new program.
    if (record->pid == rk_process->pid && kind == RK_RECORD_EXEC) {
        rk_sampler_stop(thread);
        rk_read_usage(&record->usage, true);
        must_wait = atomic_exchange(&thread->slot->exec_guard, RK_EXEC_GUARD_EXEC) == RK_EXEC_GUARD_TIMER;
    } else if (record->pid == rk_process->pid) {
        rk_sampler_start(thread);
        thread->slot->exec_guard = RK_EXEC_GUARD_NONE;
    }
    record->header = (RkRecord){.kind = kind, .time = rk_now()};
    RkAgentThread *holder = rk_hold_ring();
    if (holder)
        rk_ring_push(holder, &record->header, offsetof(RkLaunchRecord, path), path, strlen(path) + 1);
    for (int waited = 0; must_wait && holder && waited < LONGEST_WAIT_SECONDS; waited++)
        must_wait = !rk_ring_flush(holder) && rk_recorder_lives();
    rk_release_ring(holder);
    rk_restore_signals(mask);
}

// -1 if the child has been reaped already.
static pid_t spawned_pid(const Launch *launch)
{
    int saved_errno = errno;
    pid_t pid = launch->pid_of ? launch->pid_of(*launch->spawned) : *launch->spawned;
    errno = saved_errno;
    return pid;
}

static int start(const Launch *launch)
{
    // A path that is no path is left for libc to refuse.
    if (!rk_recorder_lives() || RK_SYSCALL(faccessat, AT_FDCWD, launch->path, F_OK) == -EFAULT ||
        strlen(launch->path) >= RK_MAX_PATH)
        return launch->call(launch, launch->environment);
    RkAgentThread *thread = rk_current_thread();
    if (launch->spawned)
        RK_TELL_WAKEUPS(before_child);
    RkLaunchRecord record = {.outcome = outcome_for(launch), .birth = rk_now()};
    if (launch->spawned) {
        int error = call_with_agent(launch, &record);
        if (error == 0 && (record.pid = spawned_pid(launch)) > 0)
            tell(thread, RK_RECORD_SPAWNED, &record, launch->path);
        return error;
    }
    record.pid = RK_SYSCALL(getpid);
    if (record.pid != rk_process->pid) {
        record.birth -= rk_clock(CLOCK_THREAD_CPUTIME_ID);
        RK_SYSCALL(prctl, PR_SET_PTRACER, rk_shared->recorder_pid);                  // for a program that gets no agent
    } else if (thread && RK_SYSCALL(faccessat, AT_FDCWD, launch->path, X_OK) == 0) { // not each try along PATH
        RK_RUN_HOOKS(rk_at_end, void(RkEnding), RK_ENDS_BY_EXEC);
    }
    tell(thread, RK_RECORD_EXEC, &record, launch->path);
    int result = call_with_agent(launch, &record);
    tell(thread, RK_RECORD_EXEC_FAILED, &record, launch->path);
    return result;
}

static int search_and_start(Launch *launch)
{
    char found[RK_MAX_PATH];
    if (rk_recorder_lives() && rk_find_program(launch->name, getenv("PATH"), found) == 0)
        launch->path = found;
    int result = start(launch);
    launch->path = launch->name;
    return result;
}

static int call_execve(const Launch *launch, char *const environment[])
{
    return RK_NEXT(execve)(launch->name, launch->arguments, environment);
}

static int call_execvpe(const Launch *launch, char *const environment[])
{
    return RK_NEXT(execvpe)(launch->name, launch->arguments, environment);
}

static int call_execveat(const Launch *launch, char *const environment[])
{
    return RK_NEXT(execveat)(launch->fd, launch->name, launch->arguments, environment, launch->flags);
}

static int call_fexecve(const Launch *launch, char *const environment[])
{
    return RK_NEXT(fexecve)(launch->fd, launch->arguments, environment);
}

static int call_spawn(const Launch *launch, char *const environment[])
{
    return launch->spawn(launch->spawned, launch->name, launch->actions, launch->attributes, launch->arguments,
                         environment);
}

int rk_exec_path(const char *path, char *const arguments[], char *const environment[])
{
    return start(&(Launch){call_execve, path, path, arguments, .environment = environment});
}

static int exec_searching(const char *name, char *const arguments[], char *const environment[])
{
    return search_and_start(&(Launch){call_execvpe, name, name, arguments, .environment = environment});
}

RK_EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
    return rk_exec_path(path, arguments, environment);
}

RK_EXPORT int execv(const char *path, char *const arguments[])
{
    return rk_exec_path(path, arguments, environ);
}

RK_EXPORT int execvpe(const char *name, char *const arguments[], char *const environment[])
{
    return exec_searching(name, arguments, environment);
}

RK_EXPORT int execvp(const char *name, char *const arguments[])
{
    return exec_searching(name, arguments, environ);
}

static int exec_list(__typeof__(rk_exec_path) *exec, const char *name, const char *first, va_list rest,
                     bool has_environment)
{
    va_list counted;
    size_t count = 0;
    va_copy(counted, rest);
    for (const char *argument = first; argument; argument = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char *arguments[count + 1];
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    return exec(name, arguments, has_environment ? va_arg(rest, char **) : environ);
}

#define WRAP_LIST_FORM(function, exec, has_environment)                   \
    RK_EXPORT int function(const char *name, const char *first, ...)      \
    {                                                                     \
        va_list rest;                                                     \
        va_start(rest, first);                                            \
        int result = exec_list(exec, name, first, rest, has_environment); \
        va_end(rest);                                                     \
        return result;                                                    \
    }
WRAP_LIST_FORM(execl, rk_exec_path, false)
WRAP_LIST_FORM(execle, rk_exec_path, true)
WRAP_LIST_FORM(execlp, exec_searching, false)

static int exec_at(Launch launch)
{
    char path[RK_SHARED_PATH_SIZE + RK_MAX_PATH];
    launch.path = launch.name;
    if (launch.fd >= 0 && launch.name[0] != '/' && strlen(launch.name) < RK_MAX_PATH) {
        char *end = rk_append_number(rk_append_text(path, "/proc/self/fd/"), launch.fd);
        rk_append_text(rk_append_text(end, launch.name[0] ? "/" : ""), launch.name);
        launch.path = path;
    }
    return start(&launch);
}

RK_EXPORT int execveat(int fd, const char *name, char *const arguments[], char *const environment[], int flags)
{
    return exec_at((Launch){call_execveat, name, NULL, arguments, environment, fd, .flags = flags});
}

RK_EXPORT int fexecve(int fd, char *const arguments[], char *const environment[])
{
    return exec_at((Launch){call_fexecve, "", NULL, arguments, environment, .fd = fd});
}

#define WRAP_SPAWN(function, next, begin)                                                                            \
    RK_EXPORT int function(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,                  \
                           const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[])  \
    {                                                                                                                \
        pid_t unwanted = 0;                                                                                          \
        return begin(&(Launch){call_spawn, name, name, arguments, environment, .spawned = pid ?: &unwanted, actions, \
                               attributes, next});                                                                   \
    }
WRAP_SPAWN(posix_spawn, RK_NEXT(posix_spawn), start)
WRAP_SPAWN(posix_spawnp, RK_NEXT(posix_spawnp), search_and_start)

// These give their error as a result, so RK_NEXT's -1 will not do where libc lacks them.
#define WRAP_PIDFD_SPAWN(function, begin)                                                                           \
    RK_EXPORT int function(int *pidfd, const char *name, const posix_spawn_file_actions_t *actions,                 \
                           const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[]) \
    {                                                                                                               \
        if (!RK_HAS_NEXT(function))                                                                                 \
            return ENOSYS;                                                                                          \
        int unwanted = -1;                                                                                          \
        int error = begin(&(Launch){call_spawn, name, name, arguments, environment, .spawned = pidfd ?: &unwanted,  \
                                    actions, attributes, RK_NEXT(function), rk_find_next("pidfd_getpid", NULL)});   \
        if (unwanted >= 0)                                                                                          \
            RK_SYSCALL(close, unwanted);                                                                            \
        return error;                                                                                               \
    }
WRAP_PIDFD_SPAWN(pidfd_spawn, start)
WRAP_PIDFD_SPAWN(pidfd_spawnp, search_and_start)

#ifdef __x86_64__
// Programs built for an old glibc get the ones that give a script without #! to the shell.
WRAP_SPAWN(rk_old_spawn, rk_find_next("posix_spawn", "GLIBC_2.2.5"), start)
WRAP_SPAWN(rk_old_spawnp, rk_find_next("posix_spawnp", "GLIBC_2.2.5"), search_and_start)
__asm__(".symver rk_old_spawn, posix_spawn@GLIBC_2.2.5\n"
        ".symver rk_old_spawnp, posix_spawnp@GLIBC_2.2.5");
#endif
