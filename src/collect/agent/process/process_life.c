// A process's life under the agent: its start, its forks and its end.
#include "collect/agent/base/connection.h"
#include "collect/agent/process/process_calls.h"
#include "collect/agent/stacks/own_stack.h"
#include "collect/agent/threads/thread_life.h"
#include "collect/agent/threads/thread_pool.h"
#include "collect/agent/threads/wakeup_hooks.h"
#include "collect/shared/preload.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

extern RkNext __start_rk_next[] __attribute__((visibility("hidden")));
extern RkNext __stop_rk_next[] __attribute__((visibility("hidden")));

RK_DECLARE_NEXT(_exit);
RK_DECLARE_NEXT(_Fork);

// Copies, because programs overwrite their arguments, and forked children tell them again.
static char name_and_command_line[RK_MAX_COMMAND_LINE];
static size_t name_and_command_line_size;

static int64_t fork_time;
static int32_t forking_pid;
static bool is_forked;
static bool in_other_namespace;

static const char *program_name(void)
{
    const char *name = (const char *)getauxval(AT_EXECFN) ?: "";
    for (const char *at = name; *at; at++)
        if (*at == '/')
            name = at + 1;
    return name;
}

static void remember_command(char **arguments)
{
    static const char ellipsis[] = "...";
    char *end = rk_append_text(name_and_command_line, program_name()) + 1;
    const char *limit = name_and_command_line + sizeof name_and_command_line - sizeof ellipsis - 1;
    for (char **argument = arguments; *argument && end < limit; argument++) {
        if (argument != arguments)
            *end++ = ' ';
        for (const char *at = *argument; *at && end < limit; at++)
            *end++ = *at;
    }
    end = rk_append_text(end, end >= limit ? ellipsis : "");
    name_and_command_line_size = end + 1 - name_and_command_line;

    // With no interpreter the loader was run by name, and is what /proc calls the executable.
    const char *given = (const char *)getauxval(AT_EXECFN);
    if ((!getauxval(AT_BASE) ||
         RK_SYSCALL(readlinkat, AT_FDCWD, "/proc/self/exe", rk_program_path, sizeof rk_program_path - 1) < 0) &&
        given && strlen(given) < sizeof rk_program_path)
        rk_append_text(rk_program_path, given);
}

static void announce_image(RkAgentThread *thread)
{
    RkImageRecord record = {.header = {.kind = RK_RECORD_IMAGE, .time = rk_now()},
                            .pid = rk_process->pid,
                            .parent_pid = is_forked && forking_pid ? forking_pid : (int32_t)RK_SYSCALL(getppid),
                            .birth = thread->birth,
                            .token_address = (uint64_t)&rk_shared->token,
                            .forked = is_forked};
    rk_ring_push(thread, &record.header, offsetof(RkImageRecord, name_and_command_line), name_and_command_line,
                 name_and_command_line_size);
}

// The agent has been at work since the thread's CPU clock read `cpu`.
static void start_image(int64_t birth, int64_t cpu)
{
    // Under Yama, only an ancestor may otherwise see where a blocked thread is.
    RK_SYSCALL(prctl, PR_SET_PTRACER, rk_shared->recorder_pid);
    rk_process->pid = RK_SYSCALL(getpid);
    rk_process->image = atomic_fetch_add(&rk_shared->last_image, 1) + 1;
    rk_start_main_thread(birth, cpu, announce_image);
    RK_RUN_HOOKS(rk_at_start, void(bool), is_forked);
    if (rk_current_thread())
        rk_own.slot->spent.overhead_cpu = rk_clock(CLOCK_THREAD_CPUTIME_ID) - cpu;
}

static void before_fork(void)
{
    if (rk_has_withdrawn)
        return;
    RK_RUN_HOOKS(rk_at_fork, void(void));
    RK_TELL_WAKEUPS(before_child);
    __atomic_store_n(&fork_time, rk_now(), __ATOMIC_RELAXED);
    __atomic_store_n(&forking_pid, rk_process->pid, __ATOMIC_RELAXED);
}

static void start_forked_child(void)
{
    if (rk_has_withdrawn)
        return;
    is_forked = true;
    // The first process of a new PID namespace has no parent there, and its ids mean nothing to `collect`.
    in_other_namespace |= RK_SYSCALL(getppid) == 0;
    if (rk_shared && rk_shared->follow && rk_recorder_lives() && !in_other_namespace) {
        start_image(fork_time, rk_clock(CLOCK_THREAD_CPUTIME_ID));
    } else if (rk_shared) {
        RK_SYSCALL(munmap, rk_shared, sizeof *rk_shared);
        rk_shared = NULL;
    }
}

// The agent is linked to be initialised first, even before libc, so no other code sees its variables.
__attribute__((constructor)) static void start_agent(int count __attribute__((unused)), char **arguments,
                                                     char **environment)
{
    int64_t cpu = rk_clock(CLOCK_THREAD_CPUTIME_ID);
    for (RkNext *next = __start_rk_next; next < __stop_rk_next; next++)
        if (!next->address)
            rk_resolve_next(next);
    RkInvitation invitation;
    // Before glibc 2.16 there is no getauxval, and the agent stays idle.
    if (!rk_take_invitation(environment, &invitation) || !rk_page_size() ||
        !rk_connect(invitation.recorder_pid, invitation.recorder_fd, invitation.token))
        return;
    rk_wipe_on_fork();
    remember_command(arguments);
    RK_RUN_HOOKS(rk_at_load, void(char **, char **, const RkInvitation *), arguments, environment, &invitation);
    rk_threads_init();
    pthread_atfork(before_fork, NULL, start_forked_child);
    start_image((int64_t)invitation.birth, cpu);
}

// Sampling goes on: the process may still flush its output, or run more destructors.
static void announce_exit(RkEnding how)
{
    RkAgentThread *thread = rk_current_thread();
    if (!thread || RK_SYSCALL(gettid) != thread->tid)
        return;
    RK_RUN_HOOKS(rk_at_end, void(RkEnding), how);
    uint64_t mask = rk_block_signals();
    RkAgentThread *holder = rk_hold_ring();
    if (holder) {
        rk_push_own_stack(holder, 0);
        rk_push_thread_record(holder, RK_RECORD_EXIT);
    }
    rk_release_ring(holder);
    rk_restore_signals(mask);
}

__attribute__((destructor)) static void at_exit(void)
{
    announce_exit(RK_ENDS_BY_EXIT);
}

RK_EXPORT void _exit(int status)
{
    announce_exit(RK_ENDS_AT_ONCE);
    RK_NEXT(_exit)(status);
    __builtin_unreachable();
}

RK_EXPORT void _Exit(int status)
{
    _exit(status);
}

// The fork that runs no handlers.
RK_EXPORT pid_t _Fork(void)
{
    if (rk_process)
        before_fork();
    rk_begin_fork_wipe();
    pid_t pid = RK_NEXT(_Fork)();
    rk_end_fork_wipe(pid == 0);
    if (pid == 0)
        start_forked_child();
    return pid;
}

// AddressSanitizer otherwise refuses to run behind a preloaded library.
RK_EXPORT const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
