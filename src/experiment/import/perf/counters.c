#include "experiment/import/perf/counters.h"

#include "experiment/base/intern.h"
#include "experiment/format/events.h"

#include <inttypes.h>

typedef struct {
    char *metric; // before any number that tells it from its namesakes
    int64_t tag;
    int64_t total;
    unsigned namesakes;
} Counter;

struct RkPerfCounters {
    RkDataset *dataset;
    const RkPerfHeader *header;
    const char *path;
    GArray *by_event; // of Counter
    GHashTable *reading_numbers;
    GArray *readings; // of uint64_t
};

static void clear_counter(void *counter)
{
    g_free(((Counter *)counter)->metric);
}

RkPerfCounters *rk_perf_counters_new(RkDataset *dataset, const RkPerfHeader *header, const char *path)
{
    RkPerfCounters *counters = RK_NEW((RkPerfCounters){
        .dataset = dataset,
        .header = header,
        .path = path,
        .by_event = g_array_new(false, true, sizeof(Counter)),
        .reading_numbers = rk_wide_pairs_new(),
        .readings = g_array_new(false, true, sizeof(uint64_t)),
    });
    g_array_set_clear_func(counters->by_event, clear_counter);
    return counters;
}

void rk_perf_counters_free(RkPerfCounters *counters)
{
    g_array_unref(counters->by_event);
    g_hash_table_unref(counters->reading_numbers);
    g_array_unref(counters->readings);
    g_free(counters);
}

// "cpu_core/mem-loads,ldlat=30/P" is "mem-loads", and "sched:sched_switch/period=1/" is "sched:sched_switch".
static char *without_modifiers(const char *name, bool is_tracepoint)
{
    const char *terms = strchr(name, '/');
    size_t length = terms ? strcspn(terms + 1, ",/=") : 0;
    if (length && terms[1 + length] != '=' && !is_tracepoint)
        return g_strndup(terms + 1, length);
    char *plain = terms && !is_tracepoint && g_str_has_prefix(terms + 1, "event=")
                      ? g_strndup(name, strrchr(name, '/') - name)
                      : g_strndup(name, strcspn(name, "/"));
    char *colon = strrchr(plain, ':');
    if (colon && (!is_tracepoint || colon != strchr(plain, ':')) && !colon[1 + strspn(colon + 1, "ukhIGHpPSDWebR")])
        *colon = '\0';
    return plain;
}

static char *metric_of(const RkPerfEvent *event)
{
    const struct perf_event_attr *attr = &event->attr;
    g_autofree char *name = event->name ? without_modifiers(event->name, attr->type == PERF_TYPE_TRACEPOINT) : NULL;
    if (!name || !*name)
        return attr->type == PERF_TYPE_RAW ? g_strdup_printf("r%" PRIx64, (uint64_t)attr->config)
                                           : g_strdup_printf("event_%u_%" PRIx64, attr->type, (uint64_t)attr->config);
    const RkGenericEvent *generic = rk_generic_event_named(name);
    return generic ? g_strdup(generic->metric) : rk_spell_name(name, "event_");
}

void rk_perf_event_from_name(RkPerfEvent *event, const char *name, bool has_periods, GStringChunk *texts)
{
    g_autofree char *plain = without_modifiers(name, false);
    const RkGenericEvent *generic = rk_generic_event_named(plain);
    bool is_tracepoint = strchr(plain, ':');
    struct perf_event_attr *attr = &event->attr;
    attr->type = is_tracepoint ? PERF_TYPE_TRACEPOINT : PERF_TYPE_RAW;
    const char *modifiers = is_tracepoint ? NULL : strrchr(name, ':') ?: strrchr(name, '/');
    if (modifiers && strpbrk(modifiers, "uk")) {
        attr->exclude_user = !strchr(modifiers, 'u');
        attr->exclude_kernel = !strchr(modifiers, 'k');
    }
    g_autofree char *renamed = NULL;
    if (!*name) {
        name = has_periods ? "events" : "samples";
    } else if (!has_periods && !is_tracepoint) {
        name = renamed = g_strconcat(plain, "-samples", modifiers && *modifiers == ':' ? modifiers : "", NULL);
    } else if (generic) {
        attr->type = generic->type;
        attr->config = generic->config;
        g_autofree char *kind_of_core = g_strndup(name, strcspn(name, "/"));
        if (g_str_has_prefix(kind_of_core, "cpu_") && attr->type != PERF_TYPE_SOFTWARE)
            attr->config |= (uint64_t)g_str_hash(kind_of_core) << 32;
    }
    event->name = g_string_chunk_insert(texts, name);
}

// Events of one name add up if they count in different modes, or on different kinds of core.
static bool may_count_twice(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
    bool share_a_mode = (!a->exclude_user && !b->exclude_user) || (!a->exclude_kernel && !b->exclude_kernel);
    bool has_kind_of_core = a->type == PERF_TYPE_HARDWARE || a->type == PERF_TYPE_HW_CACHE;
    return share_a_mode && a->type == b->type && (!has_kind_of_core || a->config >> 32 == b->config >> 32);
}

static unsigned count_namesakes(const RkPerfCounters *counters, const RkPerfEvent *event, const char *metric)
{
    unsigned namesakes = 0;
    for (size_t i = 0; i < event->index; i++) {
        const Counter *earlier = &g_array_index(counters->by_event, Counter, i);
        const RkPerfEvent *other = counters->header->events->pdata[i];
        if (g_strcmp0(earlier->metric, metric) == 0 && may_count_twice(&event->attr, &other->attr))
            namesakes = MAX(namesakes, earlier->namesakes + 1);
    }
    return namesakes;
}

static void add_counter(RkPerfCounters *counters, const RkPerfEvent *event)
{
    const RkGenericEvent *generic = rk_generic_event_of(event->attr.type, event->attr.config);
    Counter *counter = &g_array_index(counters->by_event, Counter, event->index);
    counter->metric = generic ? g_strdup(generic->metric) : metric_of(event);
    counter->namesakes = count_namesakes(counters, event, counter->metric);
    g_autofree char *name = counter->namesakes ? g_strdup_printf("%s_%u", counter->metric, counter->namesakes + 1)
                                               : g_strdup(counter->metric);
    bool is_time = generic ? generic->is_time : g_str_equal(counter->metric, "offcpu_time");
    const char *title = generic && !counter->namesakes ? generic->title : event->name ? event->name : name;
    counter->tag = rk_dataset_add_counter(
        counters->dataset, &(RkCounter){name, title, is_time ? RK_VALUE_NANOSECONDS : RK_VALUE_NUMBER, event->name});
    if (counter->namesakes)
        rk_dataset_warn(counters->dataset, "%s: the event %s overlaps an earlier one of its name, so its metric is %s",
                        counters->path, title, name);
}

void rk_perf_counters_update(RkPerfCounters *counters)
{
    for (size_t i = counters->by_event->len; i < counters->header->events->len; i++) {
        const RkPerfEvent *event = counters->header->events->pdata[i];
        g_array_set_size(counters->by_event, i + 1);
        // This one only follows processes and mappings.
        if (event->attr.type != PERF_TYPE_SOFTWARE || event->attr.config != PERF_COUNT_SW_DUMMY)
            add_counter(counters, event);
    }
}

bool rk_perf_counters_charge(RkPerfCounters *counters, const RkPerfEvent *event, uint64_t weight, int64_t *tag)
{
    rk_perf_counters_update(counters);
    Counter *counter = &g_array_index(counters->by_event, Counter, event->index);
    if (!counter->metric)
        add_counter(counters, event);
    *tag = counter->tag;
    return !__builtin_add_overflow(counter->total, weight, &counter->total);
}

uint64_t rk_perf_counters_gain(RkPerfCounters *counters, uint64_t id, uint64_t thread, uint64_t count)
{
    uint32_t number = rk_intern_wide_pair(counters->reading_numbers, id, thread, counters->readings->len);
    if (number == counters->readings->len)
        g_array_set_size(counters->readings, number + 1);
    uint64_t *last = &g_array_index(counters->readings, uint64_t, number), gain = count - MIN(count, *last);
    *last = MAX(*last, count);
    return gain;
}
