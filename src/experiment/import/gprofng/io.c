// I/O calls. Only an open names its file, so descriptors are followed through time. The names are gprofng's.
#include "experiment/import/gprofng/experiment.h"

enum { OTHER_OPENING = 4, FIRST_OPENING = 10 };

enum { TYPE = RK_GP_COMMON, BYTES, SAME_BYTES, FD, OLD_FD, OPENING, NAME, FILE_SYSTEM, BEGAN, DURATION, COLUMNS };

typedef struct {
    RkText name;
    int64_t number;
} Opening;

typedef struct {
    RkGpProcess *process;
    RkCatalog *catalog;
    GHashTable *descriptors; // of Opening
    RkText unnamed, other;
} Calls;

static Opening bind_descriptor(const Calls *calls, int64_t fd, Opening opening)
{
    if (fd >= 0)
        g_hash_table_insert(calls->descriptors, GSIZE_TO_POINTER(fd), g_memdup2(&opening, sizeof opening));
    return opening;
}

static Opening open_anew(const Calls *calls, int64_t fd, RkText name)
{
    return bind_descriptor(calls, fd,
                           (Opening){name ?: calls->unnamed, FIRST_OPENING + calls->process->experiment->openings++});
}

static RkText stated_name(const Calls *calls, const RkGpEvent *event)
{
    const RkGpPlace *place = &event->layout->places[RK_GP_IOFNAME];
    size_t room = place->mask ? rk_gp_packet_size(event->bytes) - place->offset : 0;
    g_autofree char *name = g_strndup((const char *)event->bytes + place->offset, room);
    return rk_catalog_add_text(calls->catalog, name);
}

static Opening follow(const Calls *calls, const RkGpEvent *event, const int64_t *cells)
{
    int64_t call = cells[TYPE] % RK_IOTYPE_FAILED, fd = cells[FD];
    if (call == RK_IOTYPE_OPEN) {
        const Opening *old = g_hash_table_lookup(calls->descriptors, GSIZE_TO_POINTER(cells[OLD_FD]));
        RkText name = stated_name(calls, event) ?: old && cells[OLD_FD] > 0 ? old->name : 0;
        return open_anew(calls, cells[TYPE] == RK_IOTYPE_OPEN ? fd : -1, name);
    }
    const Opening *bound = g_hash_table_lookup(calls->descriptors, GSIZE_TO_POINTER(fd));
    if (call == RK_IOTYPE_OTHER || fd < 0)
        return (Opening){calls->other, OTHER_OPENING};
    Opening opening = bound ? *bound : open_anew(calls, fd, 0);
    if (cells[TYPE] == RK_IOTYPE_CLOSE)
        g_hash_table_remove(calls->descriptors, GSIZE_TO_POINTER(fd));
    return opening;
}

static bool take_calls(void *context, const RkGpEvent *events, size_t count, GError **error)
{
    const Calls *calls = context;
    RkGpExperiment *experiment = calls->process->experiment;
    for (const RkGpEvent *event = events; event < events + count; event++) {
        int64_t cells[COLUMNS] = {
            [TYPE] = rk_gp_field(event, RK_GP_IOTYPE),
            [BYTES] = MAX(rk_gp_field(event, RK_GP_IONBYTE), 0),
            [FD] = rk_gp_field(event, RK_GP_IOFD),
            [OLD_FD] = rk_gp_field(event, RK_GP_IOOFD),
            [BEGAN] = rk_gp_field(event, RK_GP_IORQST),
            [FILE_SYSTEM] = rk_gp_field(event, RK_GP_IOFSTYPE),
            [DURATION] = rk_gp_duration(event, RK_GP_IORQST),
        };
        if (cells[TYPE] < 0 || cells[TYPE] >= 2 * RK_IOTYPE_FAILED) {
            experiment->unusable_events++;
            continue;
        }
        rk_gp_read_common(calls->process, event, cells);
        Opening opening = follow(calls, event, cells);
        cells[SAME_BYTES] = cells[BYTES];
        cells[OPENING] = opening.number;
        cells[NAME] = opening.name;
        experiment->packets[RK_GP_IO]++;
        if (!rk_packet_sink_add(experiment->sinks[RK_GP_IO], cells, error))
            return false;
    }
    return true;
}

bool rk_gp_import_io(RkGpProcess *process, GError **error)
{
    static const char *const columns[COLUMNS] = {
        RK_GP_COMMON_NAMES, "IOTYPE",   "IONBYTE", "IOHEAPBYTES", "IOFD", "IOOFD", "IOVFD",
        "IOFNAME",          "IOFSTYPE", "IORQST",  "EVT_TIME"};
    static const char *const streams[] = {"<stdin>", "<stdout>", "<stderr>"};
    RkCatalog *catalog = rk_dataset_edit_catalog(process->experiment->dataset);
    g_autoptr(GHashTable) descriptors = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Calls calls = {process, catalog, descriptors, rk_catalog_add_text(catalog, "<pipe(), socket(), or other fds>"),
                   rk_catalog_add_text(catalog, "<Other IO activity>")};
    for (int64_t fd = 0; fd < (int64_t)G_N_ELEMENTS(streams); fd++)
        bind_descriptor(&calls, fd, (Opening){rk_catalog_add_text(catalog, streams[fd]), fd + 1});
    return rk_gp_replay(process, RK_GP_IO, columns, COLUMNS, take_calls, &calls, error);
}
