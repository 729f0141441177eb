#include "collect/perf/probe.h"

#include "collect/perf/native.h"
#include "experiment/format/events.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

enum { LIST_WIDTH = 100 };

static int paranoia(void)
{
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/sys/kernel/perf_event_paranoid", &text, NULL, NULL);
    return text ? (int)g_ascii_strtoll(text, NULL, 10) : 0;
}

static bool is_denial(int error)
{
    return error == EACCES || error == EPERM;
}

static bool are_events_allowed(void)
{
    int fd = rk_perf_open(
        (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .exclude_kernel = 1}, 0,
        -1);
    return fd >= 0 && close(fd) == 0;
}

char *rk_perf_explain(int error)
{
    if (is_denial(error) && are_events_allowed())
        return g_strdup("the process is another user's, or not dumpable; run collect as root");
    if (is_denial(error) && paranoia() > 2 && geteuid() != 0)
        return g_strdup_printf("kernel.perf_event_paranoid is %d; lower it with sysctl kernel.perf_event_paranoid=2",
                               paranoia());
    if (is_denial(error) || error == ENOSYS)
        return g_strdup("perf_event_open is forbidden here, as in most containers; allow it, as docker run --cap-add "
                        "PERFMON does");
    if (error == ENODEV && !are_events_allowed())
        return g_strdup("this kernel has no perf events, as under gVisor; use another container runtime");
    if (error == EMFILE || error == ENFILE)
        return g_strdup("each thread needs a descriptor for each CPU and event; raise ulimit -Hn");
    if (error == ENOMEM)
        return g_strdup("no memory can be locked for its buffers; raise ulimit -l or kernel.perf_event_mlock_kb");
    return g_strdup(g_strerror(error));
}

// These happen in the kernel, so a count of user code would be 0.
static bool needs_kernel(const RkEvent *event)
{
    return event->attr.exclude_user ||
           (event->attr.type == PERF_TYPE_SOFTWARE && (event->attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                       event->attr.config == PERF_COUNT_SW_CPU_MIGRATIONS));
}

static char *explain(const RkEvent *event, int error)
{
    if (error == EDOM)
        return g_strdup("it happens in the kernel, so :u would count nothing; leave that out");
    if (is_denial(error) && are_events_allowed())
        return g_strdup_printf("it counts in the kernel, which kernel.perf_event_paranoid=%d forbids; set that to 1 "
                               "with sysctl, or run as root%s",
                               paranoia(), event->has_modes ? "" : "; -S on counts it without stacks");
    if (error == ENOSPC)
        return g_strdup("the processor has no breakpoint left; it has four, so name fewer");
    if (error == ENXIO)
        return g_strdup("this processor has no such kind of core; see /sys/bus/event_source/devices");
    if (error == EOPNOTSUPP && event->attr.precise_ip)
        return g_strdup("this processor cannot sample it so precisely; give fewer p");
    if ((error == ENOENT || error == ENODEV || error == EOPNOTSUPP || error == EINVAL) && are_events_allowed())
        return g_strdup("this machine cannot sample it (virtual machines often have no hardware counters); collect -h "
                        "lists what it can, and -h auto chooses among those");
    return rk_perf_explain(error);
}

static void close_fd(void *fd)
{
    close(*(int *)fd);
}

static GArray *fds_new(void)
{
    GArray *fds = g_array_new(false, false, sizeof(int));
    g_array_set_clear_func(fds, close_fd);
    return fds;
}

// Tries one processor of each kind. Returns 0 or an errno.
static int try_on_each_kind(const RkEvent *event, const GArray *cpus, GArray *fds)
{
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
    int error = ENXIO;
    for (size_t i = 0; i < cpus->len; i++) {
        const RkCpu *cpu = &g_array_index(cpus, RkCpu, i);
        struct perf_event_attr attr;
        if (!rk_event_on_cpu(event, cpus, cpu, &attr) || !g_hash_table_add(tried, GUINT_TO_POINTER(cpu->core_type)))
            continue;
        attr.disabled = 1;
        int fd = rk_perf_open(attr, 0, cpu->number);
        if (fd < 0)
            return errno;
        g_array_append_val(fds, fd);
        error = 0;
    }
    return error;
}

static int try_event(RkEvent *event, const GArray *cpus, GArray *fds)
{
    if (event->attr.exclude_kernel && needs_kernel(event))
        return EDOM;
    int error = try_on_each_kind(event, cpus, fds);
    if (!is_denial(error) || event->has_modes || needs_kernel(event))
        return error;
    event->attr.exclude_kernel = event->attr.exclude_hv = event->is_kernel_denied = true;
    return try_on_each_kind(event, cpus, fds);
}

bool rk_events_check(GArray *events, GError **error)
{
    g_autoptr(GArray) cpus = events->len ? rk_cpus_read("/") : NULL;
    g_autoptr(GArray) fds = fds_new();
    for (size_t i = 0; i < events->len; i++) {
        RkEvent *event = &g_array_index(events, RkEvent, i);
        int failure = try_event(event, cpus, fds);
        if (failure) {
            g_autofree char *reason = explain(event, failure);
            g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, "cannot count %s: %s", event->name, reason);
            return false;
        }
    }
    return true;
}

// Appends the event if it is new and can be opened.
static bool add_if_possible(GArray *events, const GArray *cpus, const char *name)
{
    g_autoptr(GArray) fds = fds_new();
    size_t count = events->len;
    if (rk_events_parse(events, name, NULL) && try_event(&g_array_index(events, RkEvent, count), cpus, fds) == 0)
        return true;
    g_array_set_size(events, count);
    return false;
}

bool rk_events_choose(GArray *events, GError **error)
{
    // Six fit the counters of most processors at once.
    static const char *const wanted[] = {"instructions",  "cache-references", "cache-misses",    "branches",
                                         "branch-misses", "page-faults",      "context-switches"};
    g_autoptr(GArray) cpus = rk_cpus_read("/");
    // Without the kernel's side, cpu-clock tells less than -p does.
    if (!add_if_possible(events, cpus, "cycles") && add_if_possible(events, cpus, "cpu-clock") &&
        g_array_index(events, RkEvent, events->len - 1).is_kernel_denied)
        g_array_set_size(events, events->len - 1);
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++)
        add_if_possible(events, cpus, wanted[i]);
    if (events->len)
        return true;
    g_autofree char *reason = rk_perf_explain(are_events_allowed() ? EACCES : errno);
    g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, "-h auto found no event to count: %s", reason);
    return false;
}

static bool list_event(FILE *out, const GArray *cpus, const char *name, const char *shown, const char *title)
{
    g_autoptr(GArray) events = rk_events_new();
    if (!add_if_possible(events, cpus, name))
        return false;
    const RkEvent *event = &g_array_index(events, RkEvent, 0);
    fprintf(out, "  %-28s %9" PRIu64 "%s  %s%s%s\n", shown, (uint64_t)event->attr.sample_period,
            event->is_time ? " ns" : "   ", title, event->has_addresses ? ", with data addresses" : "",
            event->is_kernel_denied ? " (in user code only)" : "");
    return true;
}

static void list_native_events(FILE *out)
{
    g_autoptr(GPtrArray) names = rk_native_names();
    if (names->len)
        fputs("\nThis processor's own events; some need a unit mask, as in NAME:MASK:\n", out);
    for (size_t i = 0, column = 0; i < names->len; i++) {
        column += fprintf(out, "  %s", (const char *)names->pdata[i]);
        if (i + 1 == names->len || column + strlen(names->pdata[i + 1]) > LIST_WIDTH) {
            fputc('\n', out);
            column = 0;
        }
    }
}

void rk_events_list(FILE *out)
{
    if (!are_events_allowed()) {
        g_autofree char *reason = rk_perf_explain(errno);
        fprintf(out, "\nNo event can be opened for -h: %s.\n", reason);
        return;
    }
    g_autoptr(GArray) cpus = rk_cpus_read("/");
    size_t count;
    bool has_hardware = false;
    const RkGenericEvent *events = rk_generic_events(&count);
    fputs("\nEvents that can be opened here for -h, with their default periods:\n", out);
    for (size_t i = 0; i < count; i++)
        has_hardware |= list_event(out, cpus, events[i].name, events[i].name, events[i].title) &&
                        events[i].type != PERF_TYPE_SOFTWARE;
    list_event(out, cpus, "mem:0x1000", "mem:ADDRESS[/LEN][:rw|w|x]", "Breakpoint");
    if (!has_hardware) {
        fputs("This machine offers no hardware counters.\n", out);
        return;
    }
    list_event(out, cpus, "rc0", "rHEX", "Raw code");
    list_native_events(out);
}
