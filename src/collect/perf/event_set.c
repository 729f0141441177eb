#include "collect/perf/event_set.h"

#include "collect/shared/syscall.h"
#include "experiment/format/perf_flags.h"
#include "unwind/machine.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    LEAST_STACK_COPY = 8 << 10,
    LARGEST_STACK_COPY = 60 << 10, // a record holds less than 64 KiB
    LEAST_RING = 2 << 20,
    LARGEST_RING = 64 << 20,
    ALL_RINGS = 256 << 20,
    FILLS_PER_SECOND = 25, // a buffer should last for this part of a second, should its reader be kept waiting
};

typedef struct {
    RkEventSource source;
    uint64_t id;
    int fd;
    size_t cpu;
} Opened;

struct RkEventSet {
    RkEventSets *sets;
    size_t references;
    int64_t time;
    GPtrArray *opened;
    int uninherited; // a descriptor, or -1
};

struct RkEventSets {
    RkEventSetSetup setup;
    RkRings *rings;
    uint32_t stack_copy_size;
    uint64_t read_format;
    bool sees_kernel;
    bool has_inherit_thread;
    GHashTable *by_id; // of Opened
    GHashTable *open;  // of RkEventSet
    RkEventTotals closed[RK_MAX_EVENTS];
    uint64_t closed_lost;
};

typedef struct {
    int64_t count, enabled, running, lost;
} Values;

static const RkEvent *event_at(const RkEventSets *sets, size_t role)
{
    return &g_array_index(sets->setup.events, RkEvent, role);
}

static bool can_open(struct perf_event_attr attr)
{
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_DUMMY;
    int fd = rk_perf_open(attr, 0, -1);
    return fd >= 0 && close(fd) == 0;
}

// How many samples a buffer should hold.
static size_t samples_to_hold(const RkEventSetSetup *setup)
{
    uint64_t rate = setup->clock_period ? RK_SECOND / setup->clock_period : 0;
    for (size_t i = 0; i < setup->events->len; i++) {
        const RkEvent *event = &g_array_index(setup->events, RkEvent, i);
        rate += event->top_rate / event->attr.sample_period;
    }
    return rate / FILLS_PER_SECOND + 1;
}

RkEventSets *rk_event_sets_new(const RkEventSetSetup *setup)
{
    size_t samples = samples_to_hold(setup), size = LEAST_RING;
    while (size < samples * LARGEST_STACK_COPY && size < LARGEST_RING && 2 * size * setup->cpus->len <= ALL_RINGS)
        size *= 2;
    RkRings *rings = rk_rings_new(setup->cpus, size);
    if (!rings)
        return NULL;
    RkEventSets *sets = g_new(RkEventSets, 1);
    *sets = (RkEventSets){
        .setup = *setup,
        .rings = rings,
        .stack_copy_size =
            CLAMP(rk_rings_sample_size(rings) / samples / 1024 * 1024, LEAST_STACK_COPY, LARGEST_STACK_COPY),
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .sees_kernel = can_open((struct perf_event_attr){0}),
        .has_inherit_thread = can_open(
            rk_perf_with_flag((struct perf_event_attr){.exclude_kernel = 1, .inherit = 1}, RK_PERF_INHERIT_THREAD)),
        .by_id = g_hash_table_new(NULL, NULL),
        .open = g_hash_table_new(NULL, NULL),
    };
    if (can_open((struct perf_event_attr){.exclude_kernel = 1, .read_format = RK_PERF_FORMAT_LOST}))
        sets->read_format |= RK_PERF_FORMAT_LOST;
    return sets;
}

void rk_event_sets_free(RkEventSets *sets)
{
    g_hash_table_unref(sets->by_id);
    g_hash_table_unref(sets->open);
    rk_rings_free(sets->rings);
    g_free(sets);
}

RkRings *rk_event_sets_rings(const RkEventSets *sets)
{
    return sets->rings;
}

bool rk_event_sets_see_kernel(const RkEventSets *sets)
{
    return sets->sees_kernel;
}

bool rk_event_sets_is_foreign(const RkEventSets *sets, const RkRingRecord *record)
{
    // A thread that has been reaped has the id -1.
    return !sets->setup.follows && record->pid > 0 && record->pid != sets->setup.pid;
}

const RkEventSource *rk_event_sets_source(const RkEventSets *sets, uint64_t id)
{
    const Opened *opened = g_hash_table_lookup(sets->by_id, GSIZE_TO_POINTER(id));
    return opened ? &opened->source : NULL;
}

// They include those of the threads that inherited the event.
static Values read_values(const Opened *opened)
{
    Values values = {0};
    return read(opened->fd, &values, sizeof values) > 0 ? values : (Values){0};
}

// An event's own time enabled includes the time on other processors. The sideband event, which needs no counter, runs
// whenever a thread is on this one.
static void add_reading(const RkEventSet *set, unsigned role, RkEventTotals *reading)
{
    const Opened *counted = NULL;
    for (size_t i = 0; i < set->opened->len; i++) {
        const Opened *opened = set->opened->pdata[i];
        if (opened->source.role == role) {
            Values values = read_values(counted = opened);
            reading->count += values.count;
            reading->counting += values.running;
        } else if (opened->source.role == RK_ROLE_SIDEBAND && counted && counted->cpu == opened->cpu) {
            reading->wanted += read_values(opened).running;
        }
    }
}

static uint64_t count_lost(const RkEventSet *set)
{
    uint64_t lost = 0;
    for (size_t i = 0; i < set->opened->len; i++) {
        const Opened *opened = set->opened->pdata[i];
        lost += opened->source.role == RK_ROLE_SIDEBAND ? 0 : read_values(opened).lost;
    }
    return lost;
}

RkEventTotals rk_event_sets_read(const RkEventSets *sets, unsigned role)
{
    RkEventTotals reading = sets->closed[role];
    GHashTableIter open;
    g_hash_table_iter_init(&open, sets->open);
    for (void *set; g_hash_table_iter_next(&open, &set, NULL);)
        add_reading(set, role, &reading);
    return reading;
}

uint64_t rk_event_sets_lost(const RkEventSets *sets)
{
    uint64_t lost = sets->closed_lost;
    GHashTableIter open;
    g_hash_table_iter_init(&open, sets->open);
    for (void *set; g_hash_table_iter_next(&open, &set, NULL);)
        lost += count_lost(set);
    return lost;
}

static bool open_event(RkEventSet *set, struct perf_event_attr attr, pid_t tid, Opened opened, bool at_exec)
{
    RkEventSets *sets = set->sets;
    bool samples = opened.source.role != RK_ROLE_SIDEBAND;
    attr.sample_type = samples ? RK_SAMPLE_FIELDS : PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    attr.sample_regs_user = samples ? rk_machine_perf_mask() : 0;
    attr.sample_stack_user = samples ? sets->stack_copy_size : 0;
    attr.read_format = sets->read_format;
    attr.exclude_callchain_kernel = attr.exclude_kernel;
    attr.sample_id_all = attr.inherit = attr.disabled = 1;
    if (!sets->setup.follows && sets->has_inherit_thread)
        attr = rk_perf_with_flag(attr, RK_PERF_INHERIT_THREAD);
    else if (!sets->setup.follows) // each thread's PERF_RECORD_READ then tells its count as it ends
        attr.inherit_stat = opened.source.role < RK_MAX_EVENTS;
    attr.enable_on_exec = at_exec;
    opened.source.set = set;
    opened.fd = rk_perf_open(attr, tid, g_array_index(sets->setup.cpus, RkCpu, opened.cpu).number);
    if (opened.fd < 0)
        return false;
    Opened *kept = g_memdup2(&opened, sizeof opened);
    g_ptr_array_add(set->opened, kept);
    if (ioctl(kept->fd, PERF_EVENT_IOC_ID, &kept->id) != 0)
        return false;
    g_hash_table_insert(sets->by_id, GSIZE_TO_POINTER(kept->id), kept);
    return rk_rings_connect(sets->rings, kept->fd, kept->cpu, samples);
}

static bool open_on_cpu(RkEventSet *set, pid_t tid, size_t index, RkEventSetWish wish)
{
    const RkEventSets *sets = set->sets;
    const RkEventSetSetup *setup = &sets->setup;
    struct perf_event_attr sideband = {.type = PERF_TYPE_SOFTWARE,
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
                                    .exclude_kernel = !sets->sees_kernel};
    for (unsigned role = 0; wish.sideband && role < setup->events->len; role++) {
        struct perf_event_attr attr;
        if (rk_event_on_cpu(event_at(sets, role), setup->cpus, &g_array_index(setup->cpus, RkCpu, index), &attr) &&
            !open_event(set, attr, tid, (Opened){.source.role = role, .cpu = index}, wish.at_exec))
            return false;
    }
    return (!wish.clock ||
            open_event(set, clock, tid, (Opened){.source.role = RK_ROLE_CLOCK, .cpu = index}, wish.at_exec)) &&
           (!wish.sideband ||
            open_event(set, sideband, tid, (Opened){.source.role = RK_ROLE_SIDEBAND, .cpu = index}, wish.at_exec));
}

RkEventSet *rk_event_set_open(RkEventSets *sets, pid_t tid, RkEventSetWish wish)
{
    RkEventSet *set = g_new(RkEventSet, 1);
    *set = (RkEventSet){sets, 1, 0, g_ptr_array_new_with_free_func(g_free), -1};
    g_hash_table_add(sets->open, set);
    // The kernel swaps the events of a parent and a child that has inherited them all, and then mixes up the counts
    // that PERF_RECORD_READ tells.
    if (!sets->setup.follows && !sets->has_inherit_thread)
        set->uninherited = rk_perf_open(
            (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .exclude_kernel = 1},
            tid, -1);
    for (size_t cpu = 0; cpu < sets->setup.cpus->len; cpu++) {
        if (!open_on_cpu(set, tid, cpu, wish)) {
            int error = errno;
            rk_event_set_unref(set);
            errno = error;
            return NULL;
        }
    }
    set->time = rk_now();
    // Sideband records first, so that no sample falls in a mapping that had no PERF_RECORD_MMAP2.
    for (size_t i = set->opened->len; !wish.at_exec && i-- > 0;)
        ioctl(((Opened *)set->opened->pdata[i])->fd, PERF_EVENT_IOC_ENABLE, 0);
    return set;
}

RkEventSet *rk_event_set_ref(RkEventSet *set)
{
    if (set)
        set->references++;
    return set;
}

void rk_event_set_unref(RkEventSet *set)
{
    if (!set || --set->references > 0)
        return;
    RkEventSets *sets = set->sets;
    for (unsigned role = 0; role < sets->setup.events->len; role++)
        add_reading(set, role, &sets->closed[role]);
    sets->closed_lost += count_lost(set);
    for (size_t i = 0; i < set->opened->len; i++) {
        const Opened *opened = set->opened->pdata[i];
        g_hash_table_remove(sets->by_id, GSIZE_TO_POINTER(opened->id));
        close(opened->fd);
    }
    if (set->uninherited >= 0)
        close(set->uninherited);
    g_hash_table_remove(sets->open, set);
    g_ptr_array_unref(set->opened);
    g_free(set);
}

bool rk_event_set_precedes(const RkEventSet *set, int64_t time)
{
    return set && set->time <= time;
}
