#include "collect/perf/counts.h"

#include "collect/shared/syscall.h"

#include <inttypes.h>
#include <math.h>

#define SCALE_PERIOD (50 * RK_MILLISECOND)
#define NOTABLE_SHARE 0.05

// Less than this many periods are always left over, and no cause for a warning.
enum { NOTABLE_PERIODS = 20 };

struct RkEventCounts {
    RkWriter *writer;
    RkTagger *tagger;
    const GArray *events;
    const GArray *cpus;
    bool has_cycles, has_addresses;
    int64_t next_reading;
    uint32_t tags[RK_MAX_EVENTS];
    RkMultiplexing scalings[RK_MAX_EVENTS];
    int64_t unsampled[RK_MAX_EVENTS]; // once finished
    GHashTable *discounted;           // for samples, by thread and role
};

static const RkEvent *event_at(const RkEventCounts *counts, size_t role)
{
    return &g_array_index(counts->events, RkEvent, role);
}

static void declare_packets(const RkEventCounts *counts)
{
    const char *names[] = {"STACKID", "HWCTAG", "HWCINT", "CPUID", "VADDR", "DATAKIND", "DATAOBJ", "DATAMAP", NULL};
    const RkProperty *properties[G_N_ELEMENTS(names)];
    size_t count = 0;
    for (; names[count] && (counts->has_addresses || !g_str_equal(names[count], "VADDR")); count++)
        properties[count] = rk_schema_find(names[count]);
    if (counts->has_cycles)
        properties[count++] = rk_schema_find("FREQ_MHZ");
    rk_writer_add_feature(counts->writer, "hwc");
    rk_writer_declare_packets(counts->writer, RK_PACKET_HWC, properties, count);
}

RkEventCounts *rk_counts_new(RkWriter *writer, RkTagger *tagger, const GArray *events, const GArray *cpus)
{
    RkEventCounts *counts = g_new(RkEventCounts, 1);
    *counts = (RkEventCounts){
        .writer = writer, .tagger = tagger, .events = events, .cpus = cpus, .discounted = g_hash_table_new(NULL, NULL)};
    for (size_t role = 0; role < events->len; role++) {
        const RkEvent *event = event_at(counts, role);
        counts->tags[role] = rk_writer_add_counter(writer, event->metric, event->title,
                                                   event->is_time ? RK_VALUE_NANOSECONDS : RK_VALUE_NUMBER);
        counts->scalings[role] =
            (RkMultiplexing){.period = (int64_t)event->attr.sample_period, .is_shared = rk_event_is_hardware(event)};
        counts->has_cycles |= g_str_equal(event->metric, "cycles") && g_array_index(cpus, RkCpu, 0).megahertz;
        counts->has_addresses |= event->has_addresses;
        g_autofree char *feature = g_strconcat("VADDR.", event->metric, NULL);
        if (event->has_addresses)
            rk_writer_add_feature(writer, feature);
    }
    if (events->len)
        declare_packets(counts);
    rk_counts_report(counts, NULL);
    return counts;
}

void rk_counts_free(RkEventCounts *counts)
{
    g_hash_table_unref(counts->discounted);
    g_free(counts);
}

bool rk_counts_want_addresses(const RkEventCounts *counts)
{
    return counts->has_addresses;
}

void rk_counts_read(RkEventCounts *counts, const RkEventSets *sets, bool all)
{
    if (!all && rk_now() < counts->next_reading)
        return;
    counts->next_reading = rk_now() + SCALE_PERIOD;
    for (size_t role = 0; role < counts->events->len; role++)
        if (all || counts->scalings[role].is_shared)
            rk_multiplexing_read(&counts->scalings[role], rk_event_sets_read(sets, role));
}

int64_t rk_counts_weigh(RkEventCounts *counts, unsigned role, bool is_kept)
{
    return rk_multiplexing_sample(&counts->scalings[role], is_kept);
}

static void write_packet(RkEventCounts *counts, uint32_t thread, const RkOverflow *overflow, const RkCpu *cpu)
{
    enum { ALWAYS = 4, WITH_ADDRESSES = 8 };
    int64_t values[] = {overflow->stack,
                        counts->tags[overflow->role],
                        overflow->weight,
                        cpu->number,
                        (int64_t)overflow->address,
                        overflow->kind,
                        overflow->object,
                        overflow->mapping,
                        0};
    values[counts->has_addresses ? WITH_ADDRESSES : ALWAYS] = cpu->megahertz;
    rk_tagger_add_packet(counts->tagger, RK_PACKET_HWC, overflow->time, thread, values);
}

void rk_counts_write(RkEventCounts *counts, uint32_t thread, const RkOverflow *overflow)
{
    write_packet(counts, thread, overflow, &g_array_index(counts->cpus, RkCpu, overflow->cpu));
}

void rk_counts_discount(RkEventCounts *counts, unsigned role, const RkRingRecord *record)
{
    RkMultiplexing *scaling = &counts->scalings[role];
    void *key = GSIZE_TO_POINTER((size_t)record->tid * RK_MAX_EVENTS + role);
    int64_t earlier = (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(counts->discounted, key));
    if (record->type == PERF_RECORD_SAMPLE) {
        rk_multiplexing_discount(scaling, scaling->period);
        g_hash_table_insert(counts->discounted, key, GSIZE_TO_POINTER(earlier + scaling->period));
    } else if (record->type == PERF_RECORD_READ) {
        RkBytes body = record->body;
        rk_bytes_u64(&body); // the ids of the process and the thread
        rk_multiplexing_discount(scaling, (int64_t)rk_bytes_u64(&body) - earlier);
        g_hash_table_remove(counts->discounted, key);
    }
}

void rk_counts_settle(RkEventCounts *counts, bool is_recording)
{
    for (size_t role = 0; role < counts->events->len; role++)
        rk_multiplexing_settle(&counts->scalings[role], is_recording);
}

void rk_counts_finish(RkEventCounts *counts, uint32_t thread, uint32_t stack, int64_t time)
{
    RkCpu any = {.number = -1, .megahertz = g_array_index(counts->cpus, RkCpu, 0).megahertz};
    for (unsigned role = 0; role < counts->events->len; role++) {
        RkOverflow rest = {time, role, llround(MAX(counts->scalings[role].unsampled, 0)), .stack = stack};
        if (event_at(counts, role)->has_addresses) {
            rest.kind = rk_writer_text(counts->writer, "unknown");
            rest.object = rest.mapping = rk_writer_text(counts->writer, "<Unsampled>");
        }
        counts->unsampled[role] = rest.weight;
        if (rest.weight)
            write_packet(counts, thread, &rest, &any);
    }
}

static void warn(const RkEventCounts *counts, const char *key, const char *sentence, GPtrArray *sentences)
{
    rk_writer_set_warning(counts->writer, key, sentence);
    if (sentences)
        g_ptr_array_add(sentences, g_strdup(sentence));
}

static void append_amount(GString *line, const RkEvent *event, int64_t amount)
{
    if (event->is_time)
        g_string_append_printf(line, "%.6g ms", (double)amount / RK_MILLISECOND);
    else
        g_string_append_printf(line, "%" PRId64, amount);
}

// A code is for one kind of core, even if the user named none.
static void warn_of_other_cores(const RkEventCounts *counts, const RkEvent *event, GPtrArray *sentences)
{
    for (size_t i = 0; !event->core_name && i < counts->cpus->len; i++) {
        const RkCpu *cpu = &g_array_index(counts->cpus, RkCpu, i);
        if (rk_event_on_cpu(event, counts->cpus, cpu, &(struct perf_event_attr){0}))
            continue;
        g_autofree char *key = g_strconcat("cores_", event->metric, NULL);
        g_autofree char *sentence = g_strdup_printf(
            "%s is not counted while a thread runs on a core of %s; name an event for those as %s/EVENT/", event->name,
            cpu->core_name, cpu->core_name);
        warn(counts, key, sentence, sentences);
        return;
    }
}

static void report_event(const RkEventCounts *counts, size_t role, GPtrArray *sentences)
{
    const RkEvent *event = event_at(counts, role);
    const RkMultiplexing *scaling = &counts->scalings[role];
    int64_t unsampled = counts->unsampled[role];
    double coverage = rk_multiplexing_coverage(scaling);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s, a sample every ", event->name);
    append_amount(line, event, scaling->period);
    if (event->is_kernel_denied)
        g_string_append(line, ", in user code only (kernel.perf_event_paranoid)");
    if (coverage < 1)
        g_string_append_printf(line, "; counted for %.0f%% of the time, and scaled", 100 * coverage);
    if (unsampled)
        append_amount(g_string_append(line, "; under <Unsampled>: "), event, unsampled);
    g_autofree char *key = g_strconcat("counter_", event->metric, NULL), *sentence = NULL;
    rk_writer_set_fact(counts->writer, key, "Counter", line->str);

    double share = unsampled ? (double)unsampled / (double)(unsampled + scaling->total_kept) : 0;
    if (coverage == 0 && sentences)
        sentence = g_strdup_printf("%s never got a hardware counter, so its 0 means nothing; record fewer events, or "
                                   "end whatever else uses the counters",
                                   event->name);
    else if (coverage > 0 && coverage < 1)
        sentence = g_strdup_printf("%s had a hardware counter for %.0f%% of the time: its values are scaled estimates",
                                   event->name, 100 * coverage);
    if (sentence)
        warn(counts, key, sentence, sentences);
    warn_of_other_cores(counts, event, sentences);
    if (share > NOTABLE_SHARE && unsampled > NOTABLE_PERIODS * scaling->period) {
        g_autofree char *other_key = g_strconcat("unsampled_", event->metric, NULL);
        g_autofree char *other = g_strdup_printf(
            "%.0f%% of %s has no sample, and is under <Unsampled> in the first thread: %sthreads ended within a "
            "period, or samples were lost",
            100 * share, event->name,
            event->is_time && event->attr.exclude_kernel ? "the kernel may not be sampled, " : "");
        warn(counts, other_key, other, sentences);
    }
}

void rk_counts_report(const RkEventCounts *counts, GPtrArray *sentences)
{
    for (size_t role = 0; role < counts->events->len; role++)
        report_event(counts, role, sentences);
}
