#include "experiment/format/events.h"

#include <linux/perf_event.h>

// clang-format off
#define HARDWARE(metric, name, alias, title, config) \
    {metric, name, alias, title, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config, false}
#define SOFTWARE(metric, name, alias, title, config, is_time) \
    {metric, name, alias, title, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config, is_time}
#define CACHE_EVENT(metric, name, title, cache, operation, result) \
    {metric, name, NULL, title, PERF_TYPE_HW_CACHE, \
     PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
         PERF_COUNT_HW_CACHE_RESULT_##result << 16, false}
#define CACHE(metric, name, title, cache) \
    CACHE_EVENT(metric "_loads", name "-loads", title " Loads", cache, READ, ACCESS), \
    CACHE_EVENT(metric "_load_misses", name "-load-misses", title " Load Misses", cache, READ, MISS), \
    CACHE_EVENT(metric "_stores", name "-stores", title " Stores", cache, WRITE, ACCESS), \
    CACHE_EVENT(metric "_store_misses", name "-store-misses", title " Store Misses", cache, WRITE, MISS), \
    CACHE_EVENT(metric "_prefetches", name "-prefetches", title " Prefetches", cache, PREFETCH, ACCESS), \
    CACHE_EVENT(metric "_prefetch_misses", name "-prefetch-misses", title " Prefetch Misses", cache, PREFETCH, MISS)
// clang-format on

static const RkGenericEvent events[] = {
    HARDWARE("cycles", "cycles", "cpu-cycles", "CPU Cycles", CPU_CYCLES),
    HARDWARE("instructions", "instructions", "insts", "Instructions", INSTRUCTIONS),
    HARDWARE("cache_references", "cache-references", NULL, "Cache References", CACHE_REFERENCES),
    HARDWARE("cache_misses", "cache-misses", NULL, "Cache Misses", CACHE_MISSES),
    HARDWARE("branches", "branches", "branch-instructions", "Branches", BRANCH_INSTRUCTIONS),
    HARDWARE("branch_misses", "branch-misses", NULL, "Branch Misses", BRANCH_MISSES),
    HARDWARE("bus_cycles", "bus-cycles", NULL, "Bus Cycles", BUS_CYCLES),
    HARDWARE("stalled_cycles_frontend", "stalled-cycles-frontend", "idle-cycles-frontend", "Front-end Stall Cycles",
             STALLED_CYCLES_FRONTEND),
    HARDWARE("stalled_cycles_backend", "stalled-cycles-backend", "idle-cycles-backend", "Back-end Stall Cycles",
             STALLED_CYCLES_BACKEND),
    HARDWARE("ref_cycles", "ref-cycles", NULL, "Reference Cycles", REF_CPU_CYCLES),

    SOFTWARE("cpu_clock", "cpu-clock", NULL, "CPU Clock", CPU_CLOCK, true),
    SOFTWARE("task_clock", "task-clock", NULL, "Task Clock", TASK_CLOCK, true),
    SOFTWARE("page_faults", "page-faults", "faults", "Page Faults", PAGE_FAULTS, false),
    SOFTWARE("minor_faults", "minor-faults", NULL, "Minor Page Faults", PAGE_FAULTS_MIN, false),
    SOFTWARE("major_faults", "major-faults", NULL, "Major Page Faults", PAGE_FAULTS_MAJ, false),
    SOFTWARE("context_switches", "context-switches", "cs", "Context Switches", CONTEXT_SWITCHES, false),
    SOFTWARE("cpu_migrations", "cpu-migrations", "migrations", "CPU Migrations", CPU_MIGRATIONS, false),
    SOFTWARE("alignment_faults", "alignment-faults", NULL, "Alignment Faults", ALIGNMENT_FAULTS, false),
    SOFTWARE("emulation_faults", "emulation-faults", NULL, "Emulation Faults", EMULATION_FAULTS, false),

    CACHE("L1_dcache", "L1-dcache", "L1 Data Cache", L1D),
    CACHE("L1_icache", "L1-icache", "L1 Instruction Cache", L1I),
    CACHE("LLC", "LLC", "Last-level Cache", LL),
    CACHE("dTLB", "dTLB", "Data TLB", DTLB),
    CACHE("iTLB", "iTLB", "Instruction TLB", ITLB),
    CACHE("branch", "branch", "Branch Predictor", BPU),
    CACHE("node", "node", "Memory Node", NODE),
};

enum { EVENT_COUNT = sizeof events / sizeof events[0] };

const RkGenericEvent *rk_generic_events(size_t *count)
{
    *count = EVENT_COUNT;
    return events;
}

// Not by the locale, which is the program's.
static int fold(char letter)
{
    return letter == '_' ? '-' : letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static bool is_same_name(const char *known, const char *given)
{
    for (; known && fold(*known) == fold(*given); known++, given++)
        if (!*known)
            return true;
    return false;
}

const RkGenericEvent *rk_generic_event_named(const char *name)
{
    for (size_t i = 0; i < EVENT_COUNT; i++)
        if (is_same_name(events[i].name, name) || is_same_name(events[i].alias, name))
            return &events[i];
    return NULL;
}

const RkGenericEvent *rk_generic_event_of(uint32_t type, uint64_t config)
{
    if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE)
        config &= UINT32_MAX;
    for (size_t i = 0; i < EVENT_COUNT; i++)
        if (events[i].type == type && events[i].config == config)
            return &events[i];
    return NULL;
}
