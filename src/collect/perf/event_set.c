#include "collect/perf/event_set.h"

#include "collect/syscall.h"
#include "unwind/machine.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    LEAST_DUMP = 8 << 10,
    LARGEST_DUMP = 60 << 10, // a record holds less than 64 KiB
    LEAST_RING = 2 << 20,
    LARGEST_RING = 64 << 20,
    ALL_RINGS = 256 << 20,
    FILLS_PER_SECOND = 25, // a buffer should last for this part of a second, should its reader be kept waiting
    FORMAT_LOST = 1U << 4, // since Linux 6.0
};

typedef struct {
    RkSource source;
    uint64_t id;
    int fd;
    size_t cpu;
} Opened;

struct RkAnchor {
    RkAnchors *anchors;
    size_t references;
    int64_t time;
    GPtrArray *opened;
};

struct RkAnchors {
    RkAnchorSetup setup;
    RkRings *rings;
    uint32_t dump_size;
    uint64_t read_format;
    bool sees_kernel;
    GHashTable *by_id; // of Opened
    GHashTable *open;  // of RkAnchor
    RkEventTotals closed[RK_MAX_EVENTS];
    uint64_t closed_lost;
};

typedef struct {
    int64_t count, enabled, running, lost;
} Values;

static const RkEvent *event_at(const RkAnchors *anchors, size_t role)
{
    return &g_array_index(anchors->setup.events, RkEvent, role);
}

static bool can_open(struct perf_event_attr attr)
{
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_DUMMY;
    int fd = rk_perf_open(attr, 0, -1);
    return fd >= 0 && close(fd) == 0;
}

// How many samples a buffer should hold.
static size_t samples_to_hold(const RkAnchorSetup *setup)
{
    uint64_t rate = setup->clock_period ? RK_SECOND / setup->clock_period : 0;
    for (size_t i = 0; i < setup->events->len; i++) {
        const RkEvent *event = &g_array_index(setup->events, RkEvent, i);
        rate += event->top_rate / event->attr.sample_period;
    }
    return rate / FILLS_PER_SECOND + 1;
}

RkAnchors *rk_anchors_new(const RkAnchorSetup *setup)
{
    size_t samples = samples_to_hold(setup), size = LEAST_RING;
    while (size < samples * LARGEST_DUMP && size < LARGEST_RING && 2 * size * setup->cpus->len <= ALL_RINGS)
        size *= 2;
    RkRings *rings = rk_rings_new(setup->cpus, size);
    if (!rings)
        return NULL;
    RkAnchors *anchors = g_new(RkAnchors, 1);
    *anchors = (RkAnchors){
        .setup = *setup,
        .rings = rings,
        .dump_size = CLAMP(rk_rings_sample_size(rings) / samples / 1024 * 1024, LEAST_DUMP, LARGEST_DUMP),
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .sees_kernel = can_open((struct perf_event_attr){0}),
        .by_id = g_hash_table_new(NULL, NULL),
        .open = g_hash_table_new(NULL, NULL),
    };
    if (can_open((struct perf_event_attr){.exclude_kernel = 1, .read_format = FORMAT_LOST}))
        anchors->read_format |= FORMAT_LOST;
    return anchors;
}

void rk_anchors_free(RkAnchors *anchors)
{
    g_hash_table_unref(anchors->by_id);
    g_hash_table_unref(anchors->open);
    rk_rings_free(anchors->rings);
    g_free(anchors);
}

RkRings *rk_anchors_rings(const RkAnchors *anchors)
{
    return anchors->rings;
}

bool rk_anchors_see_kernel(const RkAnchors *anchors)
{
    return anchors->sees_kernel;
}

const RkSource *rk_anchors_source(const RkAnchors *anchors, uint64_t id)
{
    const Opened *opened = g_hash_table_lookup(anchors->by_id, GSIZE_TO_POINTER(id));
    return opened ? &opened->source : NULL;
}

// They include those of the threads that inherited the event.
static Values read_values(const Opened *opened)
{
    Values values = {0};
    return read(opened->fd, &values, sizeof values) > 0 ? values : (Values){0};
}

// An event's own time enabled includes the time on other processors. The event for news, which needs no counter, runs
// whenever a thread is on this one.
static void add_reading(const RkAnchor *anchor, unsigned role, RkEventTotals *reading)
{
    const Opened *counted = NULL;
    for (size_t i = 0; i < anchor->opened->len; i++) {
        const Opened *opened = anchor->opened->pdata[i];
        if (opened->source.role == role) {
            Values values = read_values(counted = opened);
            reading->count += values.count;
            reading->counting += values.running;
        } else if (opened->source.role == RK_ROLE_NEWS && counted && counted->cpu == opened->cpu) {
            reading->wanted += read_values(opened).running;
        }
    }
}

static uint64_t count_lost(const RkAnchor *anchor)
{
    uint64_t lost = 0;
    for (size_t i = 0; i < anchor->opened->len; i++) {
        const Opened *opened = anchor->opened->pdata[i];
        lost += opened->source.role == RK_ROLE_NEWS ? 0 : read_values(opened).lost;
    }
    return lost;
}

RkEventTotals rk_anchors_read(const RkAnchors *anchors, unsigned role)
{
    RkEventTotals reading = anchors->closed[role];
    GHashTableIter open;
    g_hash_table_iter_init(&open, anchors->open);
    for (void *anchor; g_hash_table_iter_next(&open, &anchor, NULL);)
        add_reading(anchor, role, &reading);
    return reading;
}

uint64_t rk_anchors_lost(const RkAnchors *anchors)
{
    uint64_t lost = anchors->closed_lost;
    GHashTableIter open;
    g_hash_table_iter_init(&open, anchors->open);
    for (void *anchor; g_hash_table_iter_next(&open, &anchor, NULL);)
        lost += count_lost(anchor);
    return lost;
}

static bool open_event(RkAnchor *anchor, struct perf_event_attr attr, pid_t tid, Opened opened, bool at_exec)
{
    RkAnchors *anchors = anchor->anchors;
    bool samples = opened.source.role != RK_ROLE_NEWS;
    attr.sample_type = samples ? RK_SAMPLE_FIELDS : PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    attr.sample_regs_user = samples ? rk_machine_perf_mask() : 0;
    attr.sample_stack_user = samples ? anchors->dump_size : 0;
    attr.read_format = anchors->read_format;
    attr.exclude_callchain_kernel = attr.exclude_kernel;
    attr.sample_id_all = attr.inherit = attr.disabled = 1;
    attr.inherit_thread = !anchors->setup.follows;
    attr.enable_on_exec = at_exec;
    opened.source.anchor = anchor;
    opened.fd = rk_perf_open(attr, tid, g_array_index(anchors->setup.cpus, RkCpu, opened.cpu).number);
    if (opened.fd < 0)
        return false;
    Opened *kept = g_memdup2(&opened, sizeof opened);
    g_ptr_array_add(anchor->opened, kept);
    if (ioctl(kept->fd, PERF_EVENT_IOC_ID, &kept->id) != 0)
        return false;
    g_hash_table_insert(anchors->by_id, GSIZE_TO_POINTER(kept->id), kept);
    return rk_rings_connect(anchors->rings, kept->fd, kept->cpu, samples);
}

static bool open_on_cpu(RkAnchor *anchor, pid_t tid, size_t index, RkAnchorWish wish)
{
    const RkAnchors *anchors = anchor->anchors;
    const RkAnchorSetup *setup = &anchors->setup;
    struct perf_event_attr news = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .exclude_kernel = 1,
                                   .task = 1,
                                   .comm = 1,
                                   .comm_exec = 1,
                                   .mmap = 1,
                                   .mmap2 = 1,
                                   .mmap_data = 1};
    struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = setup->clock_period,
                                    .exclude_kernel = !anchors->sees_kernel};
    for (unsigned role = 0; wish.news && role < setup->events->len; role++) {
        struct perf_event_attr attr;
        if (rk_event_on_cpu(event_at(anchors, role), setup->cpus, &g_array_index(setup->cpus, RkCpu, index), &attr) &&
            !open_event(anchor, attr, tid, (Opened){.source.role = role, .cpu = index}, wish.at_exec))
            return false;
    }
    return (!wish.clock ||
            open_event(anchor, clock, tid, (Opened){.source.role = RK_ROLE_CLOCK, .cpu = index}, wish.at_exec)) &&
           (!wish.news ||
            open_event(anchor, news, tid, (Opened){.source.role = RK_ROLE_NEWS, .cpu = index}, wish.at_exec));
}

RkAnchor *rk_anchor_open(RkAnchors *anchors, pid_t tid, RkAnchorWish wish)
{
    RkAnchor *anchor = g_new(RkAnchor, 1);
    *anchor = (RkAnchor){anchors, 1, 0, g_ptr_array_new_with_free_func(g_free)};
    g_hash_table_add(anchors->open, anchor);
    for (size_t cpu = 0; cpu < anchors->setup.cpus->len; cpu++) {
        if (!open_on_cpu(anchor, tid, cpu, wish)) {
            int error = errno;
            rk_anchor_unref(anchor);
            errno = error;
            return NULL;
        }
    }
    anchor->time = rk_now();
    // News first, so that no sample meets a mapping that went untold.
    for (size_t i = anchor->opened->len; !wish.at_exec && i-- > 0;)
        ioctl(((Opened *)anchor->opened->pdata[i])->fd, PERF_EVENT_IOC_ENABLE, 0);
    return anchor;
}

RkAnchor *rk_anchor_ref(RkAnchor *anchor)
{
    if (anchor)
        anchor->references++;
    return anchor;
}

void rk_anchor_unref(RkAnchor *anchor)
{
    if (!anchor || --anchor->references > 0)
        return;
    RkAnchors *anchors = anchor->anchors;
    for (unsigned role = 0; role < anchors->setup.events->len; role++)
        add_reading(anchor, role, &anchors->closed[role]);
    anchors->closed_lost += count_lost(anchor);
    for (size_t i = 0; i < anchor->opened->len; i++) {
        const Opened *opened = anchor->opened->pdata[i];
        g_hash_table_remove(anchors->by_id, GSIZE_TO_POINTER(opened->id));
        close(opened->fd);
    }
    g_hash_table_remove(anchors->open, anchor);
    g_ptr_array_unref(anchor->opened);
    g_free(anchor);
}

bool rk_anchor_precedes(const RkAnchor *anchor, int64_t time)
{
    return anchor && anchor->time <= time;
}
