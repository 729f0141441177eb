// The titles that servers such as PostgreSQL and nginx write over their arguments, which /proc/PID/cmdline then shows.
#include "collect/watch/watch.h"

#include "collect/shared/syscall.h"

enum { LONGEST_TITLE = 256 };

// A process sets its title while it runs, and each commit looks at those that have run lately.
#define LATELY (2 * RK_SECOND)

static void *create(const RkTracerContext *context)
{
    return (void *)context;
}

// A program may cut up its arguments with strtok, and the agent ends a long command line with dots.
static bool is_command_line(const char *shown, const char *command_line)
{
    for (; *shown && (*shown == *command_line || (*shown == ' ' && *command_line)); shown++)
        command_line++;
    return g_str_equal(command_line, "...") || (!*shown && command_line[strspn(command_line, " ")] == '\0');
}

static void settle_thread(void *tracer, RkTask *task)
{
    const RkTracerContext *context = tracer;
    RkProcess *process = task->process;
    if (task != process->tasks->pdata[0] || !process->image || !process->command_line || process->exec.path ||
        !rk_process_is_recorded(process) || rk_now() - process->last_active > LATELY)
        return;
    void **last = &process->traced[context->index].state;
    g_autofree char *title = rk_proc_command_line(process->pid);
    if (!title || is_command_line(title, process->command_line))
        return;
    title[strnlen(title, LONGEST_TITLE)] = '\0';
    // After an exec that the rings have yet to tell of, it is the next program's command line.
    if (g_strcmp0(g_strchomp(title), *last) == 0 || rk_process_check_image(process) != RK_IMAGE_SAME)
        return;
    rk_writer_set_title(context->writer, rk_process_id(process), title);
    g_free(*last);
    *last = g_steal_pointer(&title);
}

static void end_process(G_GNUC_UNUSED void *tracer, RkTracedProcess *process, G_GNUC_UNUSED int64_t time)
{
    g_free(process->state);
}

const RkTracer rk_title_tracer = {.create = create, .settle_thread = settle_thread, .end_process = end_process};
