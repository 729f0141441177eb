#include "collect/perf/event.h"

#include "collect/perf/native.h"
#include "collect/shared/syscall.h"
#include "experiment/format/events.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <math.h>
#include <unistd.h>

#define SHORTEST_CLOCK_PERIOD (10 * RK_MICROSECOND) // the kernel's
#define LONGEST_PERIOD 1e15

enum { HIGH_RATE_FACTOR = 10, HARDWARE_PERIOD = 1000003, HARDWARE_RATE = 1000000000, TRAP_RATE = 500000 };

// Prime, so that they do not fall in step with a loop. A busy thread takes some hundreds of samples a second.
static const struct {
    const char *ending;
    int64_t period;
    int64_t top_rate;
} habits[] = {
    {"clock", 10 * RK_MILLISECOND, RK_SECOND},
    {"cycles", 10000019, 4 * (int64_t)HARDWARE_RATE},
    {"instructions", 10000019, 8 * (int64_t)HARDWARE_RATE},
    {"branches", 2000003, HARDWARE_RATE},
    {"misses", 100003, HARDWARE_RATE / 10},
    {"page_faults", 97, TRAP_RATE},
    {"minor_faults", 97, TRAP_RATE},
    {"context_switches", 7, TRAP_RATE / 4},
};

static void clear_event(void *data)
{
    RkEvent *event = data;
    g_free(event->name);
    g_free(event->metric);
    g_free(event->title);
    g_free(event->core_name);
}

GArray *rk_events_new(void)
{
    GArray *events = g_array_new(false, true, sizeof(RkEvent));
    g_array_set_clear_func(events, clear_event);
    return events;
}

bool rk_event_is_hardware(const RkEvent *event)
{
    uint32_t type = event->attr.type;
    return type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_BREAKPOINT && type != PERF_TYPE_TRACEPOINT;
}

// Takes ":u", ":kpp" and the like off the end of the name.
static void take_modifiers(char *name, RkEvent *event)
{
    char *colon = strrchr(name, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "ukp")])
        return;
    bool user = strchr(colon, 'u'), kernel = strchr(colon, 'k');
    event->attr.exclude_user = kernel && !user;
    event->attr.exclude_kernel = user && !kernel;
    event->has_modes = user || kernel;
    for (const char *at = colon; *at; at++)
        event->attr.precise_ip += *at == 'p' && event->attr.precise_ip < 3;
    *colon = '\0';
}

// "ADDRESS[/LENGTH][:ACCESS]"
static const char *parse_breakpoint(const char *text, RkEvent *event)
{
    char *end;
    struct perf_event_attr *attr = &event->attr;
    attr->type = PERF_TYPE_BREAKPOINT;
    attr->bp_addr = g_ascii_strtoull(text, &end, 16);
    bool has_address = end > text, has_length = *end == '/';
    attr->bp_len = has_length ? g_ascii_strtoull(end + 1, &end, 10) : HW_BREAKPOINT_LEN_4;
    attr->bp_type = !*end || g_ascii_strcasecmp(end, ":rw") == 0 ? HW_BREAKPOINT_RW
                    : g_ascii_strcasecmp(end, ":w") == 0         ? HW_BREAKPOINT_W
                    : g_ascii_strcasecmp(end, ":x") == 0         ? HW_BREAKPOINT_X
                                                                 : HW_BREAKPOINT_EMPTY;
    if (!has_address || attr->bp_type == HW_BREAKPOINT_EMPTY)
        return "a breakpoint is mem:ADDRESS[/LENGTH][:rw|w|x], as in mem:0x404040/8:w";
    if (attr->bp_type == HW_BREAKPOINT_X)
        attr->bp_len = sizeof(long);
    else if (!attr->bp_len || HW_BREAKPOINT_LEN_8 % attr->bp_len || attr->bp_addr % attr->bp_len)
        return "a breakpoint's length must be 1, 2, 4 (the default) or 8, and its address a multiple of that";
    event->metric = g_strdup_printf("mem_0x%" PRIx64, (uint64_t)attr->bp_addr);
    event->has_addresses = attr->bp_type != HW_BREAKPOINT_X;
    return NULL;
}

static void set_generic(RkEvent *event, const RkGenericEvent *generic)
{
    event->attr.type = generic->type;
    event->attr.config = generic->config;
    event->metric = g_strdup(generic->metric);
    event->title = g_strdup(generic->title);
    event->is_time = generic->is_time;
    event->has_addresses = generic->type == PERF_TYPE_SOFTWARE && g_str_has_suffix(generic->metric, "_faults");
}

static const char *find_event(const char *name, RkEvent *event)
{
    const RkGenericEvent *generic = rk_generic_event_named(name);
    guint64 code;
    if (g_ascii_strncasecmp(name, "mem:", strlen("mem:")) == 0)
        return parse_breakpoint(name + strlen("mem:"), event);
    if (!generic && name[0] == 'r' && g_ascii_string_to_unsigned(name + 1, 16, 0, UINT64_MAX, &code, NULL)) {
        event->attr.type = PERF_TYPE_RAW;
        event->attr.config = code;
    } else if (!generic) {
        const char *fault = rk_native_encode(name, &event->attr);
        if (fault)
            return fault;
        event->has_modes |= event->attr.exclude_user || event->attr.exclude_kernel;
        generic = rk_generic_event_of(event->attr.type, event->attr.config);
    }
    if (generic)
        set_generic(event, generic);
    else
        event->metric = g_strcanon(g_ascii_strdown(name, -1), G_CSET_a_2_z G_CSET_DIGITS, '_');
    return NULL;
}

static void choose_period(RkEvent *event)
{
    bool is_hardware = rk_event_is_hardware(event);
    event->attr.sample_period = is_hardware ? HARDWARE_PERIOD : 1;
    event->top_rate = is_hardware ? HARDWARE_RATE : TRAP_RATE / 10;
    for (size_t i = 0; i < G_N_ELEMENTS(habits); i++) {
        if (g_str_has_suffix(event->metric, habits[i].ending)) {
            event->attr.sample_period = habits[i].period;
            event->top_rate = habits[i].top_rate;
        }
    }
}

// "NAME[:MODIFIERS]", or "CORE/NAME[:MODIFIERS]/" for one kind of core.
static const char *parse_name(const char *text, RkEvent *event)
{
    g_autofree char *copy = g_strdup(text);
    char *name = copy, *slash = strchr(copy, '/');
    event->name = g_strdup(text);
    if (slash && slash[1] && g_str_has_suffix(copy, "/")) {
        event->core_name = g_strndup(copy, slash - copy);
        name = slash + 1;
        name[strlen(name) - 1] = '\0';
    }
    take_modifiers(name, event);
    const char *fault = find_event(name, event);
    if (fault)
        return fault;
    choose_period(event);
    event->has_addresses |= event->attr.precise_ip > 0;
    if (event->core_name) {
        g_autofree char *plain = event->metric;
        event->metric = g_strconcat(event->core_name, "_", plain, NULL);
        g_clear_pointer(&event->title, g_free);
    }
    event->title = event->title ?: g_strdup(text);
    return NULL;
}

static bool is_period(const char *text)
{
    static const char *const words[] = {"", "on", "hi", "high", "lo", "low", NULL};
    g_autofree char *lower = g_ascii_strdown(text, -1);
    return g_ascii_isdigit(text[0]) || text[0] == '-' || g_strv_contains(words, lower);
}

static const char *parse_period(const char *text, RkEvent *event)
{
    static const struct {
        const char *suffix;
        double factor;
        bool is_time;
    } units[] = {{"", 1, false},  {"k", 1e3, false}, {"M", 1e6, false}, {"G", 1e9, false},
                 {"ns", 1, true}, {"us", 1e3, true}, {"ms", 1e6, true}, {"s", 1e9, true}};
    uint64_t period = event->attr.sample_period;
    if (!text[0] || g_ascii_isalpha(text[0])) {
        char first = g_ascii_tolower(text[0]);
        period = first == 'h' ? period / HIGH_RATE_FACTOR : first == 'l' ? period * HIGH_RATE_FACTOR : period;
        event->attr.sample_period = event->is_time ? period : period | 1;
        return NULL;
    }
    char *end;
    double number = g_ascii_strtod(text, &end), factor = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (g_ascii_strcasecmp(end, units[i].suffix) == 0 &&
            (event->is_time ? units[i].is_time || !*end : !units[i].is_time))
            factor = units[i].factor;
    number *= factor;
    if (!(number >= (event->is_time ? SHORTEST_CLOCK_PERIOD : 1) && number <= LONGEST_PERIOD))
        return event->is_time ? "its period is on, hi, lo, or a time from 10us up: nanoseconds, or as in 1ms"
                              : "its period is on, hi, lo, or a number of events from 1 up, as in 5000 or 2M";
    event->attr.sample_period = llround(number);
    return NULL;
}

static const char *check_last(const GArray *events)
{
    const RkEvent *last = &g_array_index(events, RkEvent, events->len - 1);
    for (size_t i = 0; i + 1 < events->len; i++)
        if (g_str_equal(g_array_index(events, RkEvent, i).metric, last->metric))
            return "it is named twice, and each event has one metric";
    return events->len > RK_MAX_EVENTS ? "there can be at most 32 events" : NULL;
}

bool rk_events_parse(GArray *events, const char *text, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(*text ? text : " ", ",", -1);
    for (char **part = parts; *part; part++) {
        const char *name = g_strstrip(*part);
        g_array_set_size(events, events->len + 1);
        RkEvent *event = &g_array_index(events, RkEvent, events->len - 1);
        const char *fault = is_period(name) ? "an event's name must come first, as in page-faults,100"
                                            : parse_name(name, event) ?: check_last(events);
        if (!fault && part[1] && is_period(g_strstrip(part[1])))
            fault = parse_period(*++part, event);
        if (fault) {
            g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
                        "-h cannot take '%s': %s; collect -h alone lists the events", name, fault);
            return false;
        }
    }
    return true;
}

static bool is_core_type(const GArray *cpus, uint32_t type)
{
    for (size_t i = 0; i < cpus->len; i++)
        if (g_array_index(cpus, RkCpu, i).core_type == type)
            return true;
    return false;
}

bool rk_event_on_cpu(const RkEvent *event, const GArray *cpus, const RkCpu *cpu, struct perf_event_attr *attr)
{
    *attr = event->attr;
    if (event->core_name && !g_str_equal(event->core_name, cpu->core_name[0] ? cpu->core_name : "cpu"))
        return false;
    if (!cpu->core_type || !rk_event_is_hardware(event))
        return true;
    if (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE)
        attr->config |= (uint64_t)cpu->core_type << PERF_PMU_TYPE_SHIFT;
    else if (event->core_name)
        attr->type = cpu->core_type;
    // A code means something else on another kind of core. The large cores' PMU has the type of raw events.
    else if (is_core_type(cpus, attr->type))
        return attr->type == cpu->core_type;
    return true;
}

int rk_perf_open(struct perf_event_attr attr, pid_t tid, int cpu)
{
    attr.size = sizeof attr;
    attr.use_clockid = 1;
    attr.clockid = CLOCK_MONOTONIC;
    return (int)syscall(SYS_perf_event_open, &attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}
