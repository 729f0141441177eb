#include "collect/recorder/attach.h"

#include "collect/shared/syscall.h"

#include <unistd.h>

bool rk_attach_check(pid_t pid, GError **error)
{
    g_autofree char *command_line = rk_proc_command_line(pid);
    pid_t group = (pid_t)rk_proc_status_number(pid, "Tgid", pid);
    if (!rk_proc_lives(pid))
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "-P %d: there is no such process, or it has ended", pid);
    else if (group != pid)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                    "-P %d is a thread; attach to its process with -P %d, then filter by TID", pid, group);
    else if (pid == getpid() || rk_proc_status_number(pid, "Kthread", 0))
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "-P %d is %s, and no program to profile", pid,
                    pid == getpid() ? "collect itself" : "a part of the kernel");
    return !*error;
}

// What the thread has used so far, which is not to be recorded.
static bool read_usage(pid_t pid, pid_t tid, RkUsage *usage, RkStat *stat)
{
    g_auto(RkProcThread) thread;
    RkSchedstat counters;
    rk_proc_thread_init(&thread, pid, tid);
    if (rk_proc_stat(&thread, stat) != 0 || rk_proc_schedstat(&thread, &counters) != 0)
        return false;
    *usage = (RkUsage){.time = rk_now(),
                       .cpu = counters.cpu,
                       .system = rk_stat_system_part(stat, counters.cpu),
                       .wait = counters.wait};
    return true;
}

static RkProcess *attach_process(RkWatch *watch, pid_t pid, bool is_first)
{
    RkUsage usage;
    RkStat stat;
    if (pid == getpid() || !rk_proc_lives(pid) || !read_usage(pid, pid, &usage, &stat))
        return NULL;
    RkProcess *process = rk_process_new(watch, pid, stat.parent_pid, &usage);
    process->is_first = is_first;
    process->outcome = RK_AGENT_ATTACHED;
    rk_process_identify(process);
    g_autoptr(GArray) tids = rk_proc_threads(pid);
    for (size_t i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        if (tid != pid && read_usage(pid, tid, &usage, &stat))
            rk_task_rename(rk_task_new(process, tid, &usage), stat.name);
        rk_watch_want_samples(watch, pid, tid);
    }
    rk_process_reach_stage(process, RK_PROCESS_ATTACHED, rk_now());
    return process;
}

void rk_attach(RkWatch *watch, pid_t pid)
{
    g_autoptr(GArray) family = g_array_append_val(g_array_new(false, false, sizeof pid), pid);
    for (size_t next = 0; next < family->len; next++) {
        pid_t member = g_array_index(family, pid_t, next);
        const RkProcess *process = g_hash_table_contains(watch->processes, GINT_TO_POINTER(member))
                                       ? NULL
                                       : attach_process(watch, member, next == 0);
        for (size_t i = 0; process && watch->options->follow && i < process->tasks->len; i++) {
            g_autoptr(GArray) children = rk_proc_children(member, ((RkTask *)process->tasks->pdata[i])->proc.tid);
            g_array_append_vals(family, children->data, children->len);
        }
    }
}
