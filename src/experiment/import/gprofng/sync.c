// Waits. An event does not say which call waited, but its stack does.
#include "experiment/import/gprofng/frame_info.h"

enum { UNKNOWN = RK_SYNC_JOIN + 1 }; // as STYPE

typedef struct {
    RkGpProcess *process;
    GHashTable *types; // by stack
} Waits;

// Every wrapper is its event's leaf, except those of conditions.
static int64_t find_type(RkGpStacks *stacks, const RkGpEvent *event)
{
    const char *path;
    const char *symbol = rk_gp_stacks_leaf(stacks, rk_gp_field(event, RK_GP_FRINFO), event->time, &path) ?: "";
    if (!*path)
        return UNKNOWN;
    if (!strstr(path, "/libgp-sync.so") || strstr(symbol, "cond"))
        return RK_SYNC_CONDITION;
    return strstr(symbol, "mutex")  ? RK_SYNC_MUTEX
           : strstr(symbol, "sem_") ? RK_SYNC_SEMAPHORE
           : strstr(symbol, "join") ? RK_SYNC_JOIN
                                    : UNKNOWN;
}

static int64_t type_of(const Waits *waits, const RkGpEvent *event, uint32_t stack)
{
    void *type;
    if (!g_hash_table_lookup_extended(waits->types, GUINT_TO_POINTER(stack), NULL, &type)) {
        type = GSIZE_TO_POINTER(find_type(waits->process->stacks, event));
        g_hash_table_insert(waits->types, GUINT_TO_POINTER(stack), type);
    }
    return (int64_t)GPOINTER_TO_SIZE(type);
}

enum { OBJECT = RK_GP_COMMON, BEGAN, DURATION, TYPE, CONTENDED, UNFINISHED, COLUMNS };

static bool take_waits(void *context, const RkGpEvent *events, size_t count, GError **error)
{
    const Waits *waits = context;
    RkGpExperiment *experiment = waits->process->experiment;
    for (const RkGpEvent *event = events; event < events + count; event++) {
        int64_t cells[COLUMNS] = {[OBJECT] = rk_gp_field(event, RK_GP_SOBJ),
                                  [BEGAN] = rk_gp_field(event, RK_GP_SRQST),
                                  [DURATION] = rk_gp_duration(event, RK_GP_SRQST)};
        rk_gp_read_common(waits->process, event, cells);
        cells[TYPE] = type_of(waits, event, cells[RK_GP_STACK]);
        cells[CONTENDED] = cells[TYPE] == RK_SYNC_MUTEX;
        experiment->packets[RK_GP_SYNC]++;
        if (!rk_packet_sink_add(experiment->sinks[RK_GP_SYNC], cells, error))
            return false;
    }
    return true;
}

bool rk_gp_import_sync(RkGpProcess *process, GError **error)
{
    static const char *const columns[COLUMNS] = {RK_GP_COMMON_NAMES, "SOBJ",       "SRQST", "EVT_TIME", "STYPE",
                                                 "CONTENDED",        "SUNFINISHED"};
    g_autoptr(GHashTable) types = g_hash_table_new(NULL, NULL);
    return rk_gp_replay(process, RK_GP_SYNC, columns, COLUMNS, take_waits, &(Waits){process, types}, error);
}
