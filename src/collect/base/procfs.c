#include "collect/base/procfs.h"

#include "collect/base/yama.h"
#include "collect/shared/syscall.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATH_SIZE = 64, TEXT_SIZE = 4096, FLAG_EXITING = 4 };

// Fields of `stat`, numbered as in proc(5).
enum { STATE = 3, PPID = 4, FLAGS = 9, UTIME = 14, STIME = 15, NUM_THREADS = 20, STARTTIME = 22, PROCESSOR = 39 };

void rk_proc_thread_init(RkProcThread *thread, pid_t pid, pid_t tid)
{
    *thread = (RkProcThread){pid, tid, {-1, -1, -1, -1, -1}};
}

void rk_proc_thread_clear(RkProcThread *thread)
{
    for (size_t file = 0; file < RK_PROC_FILES; file++)
        if (thread->fds[file] >= 0)
            close(thread->fds[file]);
    rk_proc_thread_init(thread, thread->pid, thread->tid);
}

static bool can_keep(int fd)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd < limit.rlim_cur / 2;
}

static const char *const names[RK_PROC_FILES] = {"schedstat", "syscall", "stat", "status", "children"};

bool rk_proc_has(RkProcFile file)
{
    static bool is_known, has[RK_PROC_FILES];
    for (size_t i = 0; !is_known && i < RK_PROC_FILES; i++) {
        char path[PATH_SIZE];
        snprintf(path, sizeof path, "/proc/self/task/%d/%s", getpid(), names[i]);
        has[i] = RK_SYSCALL(faccessat, AT_FDCWD, path, F_OK) == 0;
    }
    is_known = true;
    return has[file];
}

static int read_text(RkProcThread *thread, RkProcFile file, char text[TEXT_SIZE])
{
    if (!rk_proc_has(file))
        return ENOSYS;
    int fd = thread->fds[file];
    if (fd < 0) {
        char path[PATH_SIZE];
        snprintf(path, sizeof path, "/proc/%d/task/%d/%s", thread->pid, thread->tid, names[file]);
        fd = open(path, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            return errno;
        if (can_keep(fd))
            thread->fds[file] = fd;
    }
    ssize_t size = file == RK_PROC_SYSCALL ? rk_yama_read_syscall(thread->pid, thread->tid, fd, text, TEXT_SIZE - 1)
                                           : pread(fd, text, TEXT_SIZE - 1, 0);
    int error = size < 0 ? errno : size == 0 ? ESRCH : 0;
    text[MAX(size, 0)] = '\0';
    if (fd != thread->fds[file])
        close(fd);
    return error;
}

static int read_cpu_from_stat(RkProcThread *thread, RkSchedstat *counters)
{
    RkStat stat = {0};
    int error = rk_proc_stat(thread, &stat);
    if (!error)
        *counters = (RkSchedstat){.cpu = stat.user + stat.system};
    return error;
}

int rk_proc_schedstat(RkProcThread *thread, RkSchedstat *counters)
{
    char text[TEXT_SIZE], *at = text;
    int error = read_text(thread, RK_PROC_SCHEDSTAT, text);
    if (error)
        return error == ENOSYS ? read_cpu_from_stat(thread, counters) : error;
    counters->cpu = strtoll(at, &at, 10);
    counters->wait = strtoll(at, &at, 10);
    counters->slices = strtoll(at, &at, 10);
    return 0;
}

int rk_proc_syscall(RkProcThread *thread, RkSyscallState *state)
{
    char text[TEXT_SIZE], *at = text;
    text[0] = '\0';
    int error = read_text(thread, RK_PROC_SYSCALL, text);
    if (error)
        return error;
    *state = (RkSyscallState){.running = text[0] == 'r', .pid = thread->pid};
    if (state->running)
        return 0;
    state->number = strtoll(at, &at, 10);
    for (size_t i = 0; state->number >= 0 && i < G_N_ELEMENTS(state->arguments); i++)
        state->arguments[i] = strtoull(at, &at, 16);
    state->sp = strtoull(at, &at, 16);
    state->pc = strtoull(at, &at, 16);
    return 0;
}

int rk_proc_stat(RkProcThread *thread, RkStat *stat)
{
    char text[TEXT_SIZE];
    int error = read_text(thread, RK_PROC_STAT, text);
    if (error)
        return error;
    char *name = strchr(text, '('), *at = strrchr(text, ')');
    if (!name || !at || at < name || strlen(at) < sizeof ") S")
        return EINVAL;
    *at = '\0';
    g_strlcpy(stat->name, name + 1, sizeof stat->name);
    stat->state = at[2];
    at += sizeof ") S" - 1;
    int64_t fields[PROCESSOR + 1], tick = RK_SECOND / sysconf(_SC_CLK_TCK);
    for (int field = STATE + 1; field <= PROCESSOR; field++)
        fields[field] = (int64_t)strtoull(at, &at, 10);
    stat->parent_pid = fields[PPID];
    stat->is_exiting = fields[FLAGS] & FLAG_EXITING;
    stat->threads = fields[NUM_THREADS];
    stat->cpu = fields[PROCESSOR];
    stat->user = fields[UTIME] * tick;
    stat->system = fields[STIME] * tick;
    stat->birth = fields[STARTTIME] * tick;
    return 0;
}

int rk_proc_switches(RkProcThread *thread, int64_t *blocks, int64_t *preemptions)
{
    char text[TEXT_SIZE];
    int error = read_text(thread, RK_PROC_STATUS, text);
    const char *lines = error ? NULL : strstr(text, "\nvoluntary_ctxt_switches:");
    const char *next = lines ? strchr(lines + 1, '\n') : NULL;
    if (!next || !strchr(next, ':'))
        return error ?: EINVAL;
    *blocks = strtoll(strchr(lines, ':') + 1, NULL, 10);
    *preemptions = strtoll(strchr(next, ':') + 1, NULL, 10);
    return 0;
}

bool rk_proc_lives(pid_t pid)
{
    g_auto(RkProcThread) leader;
    RkStat stat = {0};
    rk_proc_thread_init(&leader, pid, pid);
    return rk_proc_stat(&leader, &stat) == 0 && (!rk_stat_is_dead(&stat) || stat.threads > 1);
}

bool rk_proc_has_program(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", pid);
    return readlink(path, (char[1]){0}, 1) >= 0 || errno == EACCES;
}

GArray *rk_proc_threads(pid_t pid)
{
    GArray *tids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        g_array_append_vals(tids, &(pid_t){strtol(name, NULL, 10)}, 1);
    return tids;
}

size_t rk_proc_thread_count(pid_t pid)
{
    char path[PATH_SIZE];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    return stat(path, &status) == 0 && status.st_nlink > 2 ? status.st_nlink - 2 : 0;
}

static char *read_whole(pid_t pid, const char *name, size_t *size)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text = NULL;
    g_file_get_contents(path, &text, size, NULL);
    return text;
}

int64_t rk_proc_status_number(pid_t pid, const char *key, int64_t fallback)
{
    g_autofree char *text = read_whole(pid, "status", NULL), *label = g_strconcat("\n", key, ":", NULL);
    char *at = text ? strstr(text, label) : NULL;
    for (at = at ? at + strlen(label) : NULL; at && at[0] == '\t' && g_ascii_isdigit(at[1]);)
        fallback = strtoll(at, &at, 10);
    return fallback;
}

static void search_children(pid_t pid, GArray *pids)
{
    g_autoptr(GDir) folder = g_dir_open("/proc", 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        pid_t other = (pid_t)strtol(name, NULL, 10);
        if (other > 0 && rk_proc_status_number(other, "PPid", 0) == pid)
            g_array_append_val(pids, other);
    }
}

GArray *rk_proc_children(pid_t pid, pid_t tid)
{
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    if (!rk_proc_has(RK_PROC_CHILDREN))
        search_children(pid, pids);
    g_autofree char *name = g_strdup_printf("task/%d/children", tid);
    g_autofree char *text = read_whole(pid, name, NULL);
    pid_t child;
    for (char *at = text; at && (child = strtol(at, &at, 10)) > 0;)
        g_array_append_val(pids, child);
    return pids;
}

char *rk_proc_command_line(pid_t pid)
{
    size_t size = 0;
    g_autofree char *text = read_whole(pid, "cmdline", &size);
    for (size_t i = 0; i + 1 < size; i++)
        if (text[i] == '\0')
            text[i] = ' ';
    return size ? g_steal_pointer(&text) : NULL;
}

static void clear_mapping(void *mapping)
{
    g_free(((RkMapping *)mapping)->path);
}

static GArray *read_mappings(pid_t pid, bool with_nameless)
{
    GArray *mappings = g_array_new(FALSE, FALSE, sizeof(RkMapping));
    g_array_set_clear_func(mappings, clear_mapping);
    g_autofree char *text = read_whole(pid, "maps", NULL);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        RkMapping mapping;
        char permissions[5];
        int path_start = 0;
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &mapping.start, &mapping.end,
                   permissions, &mapping.offset, &mapping.inode, &path_start) != 5 ||
            path_start == 0 || (line[path_start] == '\0' && !with_nameless))
            continue;
        if (g_str_has_suffix(line, " (deleted)"))
            *strrchr(line, ' ') = '\0';
        mapping.executable = permissions[2] == 'x';
        mapping.is_shared = permissions[3] == 's';
        mapping.path = g_strdup(line + path_start);
        g_array_append_val(mappings, mapping);
    }
    return mappings;
}

GArray *rk_proc_mappings(pid_t pid)
{
    return read_mappings(pid, false);
}

GArray *rk_proc_all_mappings(pid_t pid)
{
    return read_mappings(pid, true);
}

GArray *rk_proc_own_descriptors(void)
{
    GArray *descriptors = g_array_new(false, false, sizeof(int));
    g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        g_array_append_vals(descriptors, &(int){strtol(name, NULL, 10)}, 1);
    return descriptors;
}

int rk_proc_open_memory(pid_t pid)
{
    return rk_yama_open_memory(pid);
}
