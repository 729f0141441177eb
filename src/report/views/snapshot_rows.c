#include "report/views/snapshot_rows.h"

#include <math.h>

#define RK_CELL_OF_NUMBER RK_CELL_COUNT
#define RK_CELL_OF_BYTES RK_CELL_BYTES
#define RK_CELL_OF_NANOSECONDS RK_CELL_SECONDS
#define SHOWN(property, name, heading, kind, help) {name, heading, RK_CELL_OF_##kind},
#define PROPERTY_NAME(property, ...) #property,

const RkShownCounter rk_shown_counters[RK_SHOWN_COUNTERS] = {
    RK_SNAPSHOT_COUNTERS(SHOWN)[RK_SHOWN_FAULTS] = {"page_faults", "Faults", RK_CELL_COUNT},
    [RK_SHOWN_SWITCHES] = {"context_switches", "Switches", RK_CELL_COUNT},
};

// clang-format off
const size_t rk_shown_order[RK_SHOWN_COUNTERS] = {
    RK_SNAP_UTIME, RK_SNAP_STIME, RK_SHOWN_FAULTS, RK_SNAP_MINFLT, RK_SNAP_MAJFLT,
    RK_SHOWN_SWITCHES, RK_SNAP_NVCSW, RK_SNAP_NIVCSW, RK_SNAP_MIGRATIONS,
    RK_SNAPSHOT_EVENTS(RK_SNAPSHOT_NUMBER)
    RK_SNAPSHOT_LEVELS(RK_SNAPSHOT_NUMBER)
    RK_SNAP_BYTESREAD, RK_SNAP_BYTESWRITTEN, RK_SNAP_DISKREAD, RK_SNAP_DISKWRITTEN};
// clang-format on

enum { PROCESS, NUMBER, TIME, NAME, KIND, PID, PROGRAM, LENGTH };
static const RkGrouping each_snapshot = {RK_PACKET_SNAPSHOT, .keys = {"EXPID", "SAMPLE_MAP", "TSTAMP", "SNAPNAME",
                                                                      "SNAPKIND", "PID", "PROCNAME", "SNAPTIME"}};

void rk_snapshot_rows_free(RkSnapshotRows *rows)
{
    g_array_unref(rows->rows);
    g_free(rows);
}

// One for each counter that was recorded.
static GPtrArray *choose_metrics(const RkSlice *slice, bool *has, GError **error)
{
    static const char *const properties[] = {RK_SNAPSHOT_COUNTERS(PROPERTY_NAME)};
    g_autoptr(GPtrArray) metrics = g_ptr_array_new();
    for (size_t i = 0; i < RK_SNAP_COUNTERS; i++) {
        has[i] = rk_dataset_has_property(slice->dataset, RK_PACKET_SNAPSHOT, rk_schema_find(properties[i]));
        g_autofree char *text =
            g_strdup_printf("value = max(snapshot: %s where %s >= 0)", properties[i], properties[i]);
        if (has[i] && !rk_add_private_metric(metrics, slice->metrics, text, error))
            return NULL;
    }
    has[RK_SHOWN_FAULTS] = has[RK_SNAP_MINFLT];
    has[RK_SHOWN_SWITCHES] = has[RK_SNAP_NVCSW];
    return g_steal_pointer(&metrics);
}

static void add_sums(double *values)
{
    values[RK_SHOWN_FAULTS] = values[RK_SNAP_MINFLT] + values[RK_SNAP_MAJFLT];
    values[RK_SHOWN_SWITCHES] = values[RK_SNAP_NVCSW] + values[RK_SNAP_NIVCSW];
}

// `known` has the process's last totals that were not missing.
static void read_counters(RkSnapshotRow *row, const RkValues *values, size_t group, const bool *has, double *known)
{
    for (size_t i = 0, metric = 0; i < RK_SNAP_COUNTERS; i++) {
        double value = has[i] ? rk_values_get(values, group, metric++, RK_EXCLUSIVE) : NAN;
        row->totals[i] = rk_snapshot_is_level(i) ? value : known[i] + value;
        row->differences[i] = rk_snapshot_is_level(i) ? value - known[i] : value;
        known[i] = isnan(value) ? known[i] : row->totals[i];
    }
    add_sums(row->totals);
    add_sums(row->differences);
}

// Totals and differences come from all the snapshots, whichever of them are chosen.
static void read_rows(RkSnapshotRows *rows, const RkCatalog *catalog, const RkValues *all, const RkValues *chosen)
{
    double known[RK_SNAP_COUNTERS] = {0};
    RkSnapshotRow row = {0};
    for (size_t group = 0, next = 0; next < rk_values_row_count(chosen) && group < rk_values_row_count(all); group++) {
        bool is_first = row.process != rk_values_key(all, group, PROCESS);
        if (is_first)
            memset(known, 0, sizeof known);
        row = (RkSnapshotRow){.process = rk_values_key(all, group, PROCESS),
                              .pid = rk_values_key(all, group, PID),
                              .number = rk_values_key(all, group, NUMBER),
                              .program = rk_catalog_text(catalog, rk_values_key(all, group, PROGRAM)),
                              .name = rk_catalog_text(catalog, rk_values_key(all, group, NAME)),
                              .earlier_name = is_first ? NULL : row.name,
                              .kind = rk_values_key(all, group, KIND),
                              .time = (double)rk_values_key(all, group, TIME) / 1e9,
                              .length = (double)rk_values_key(all, group, LENGTH) / 1e9};
        read_counters(&row, all, group, rows->has, known);
        if (rk_values_agree(all, group, chosen, next, TIME + 1)) {
            g_array_append_val(rows->rows, row);
            next++;
        }
    }
    size_t count = rk_values_row_count(all);
    rows->has_several_processes = count && rk_values_key(all, 0, PROCESS) != rk_values_key(all, count - 1, PROCESS);
}

RK_DEFINE_ORDER(compare_times, RkSnapshotRow, time)

static void warn_of_gaps(RkSession *session, const GArray *rows)
{
    size_t unheard = 0;
    bool lacks_migrations = false, lacks_switches = false;
    RK_EACH (const RkSnapshotRow, row, rows) {
        unheard += row->kind == RK_SNAPSHOT_LAST_SEEN;
        lacks_switches |= isnan(row->totals[RK_SNAP_NVCSW]) && !isnan(row->totals[RK_SNAP_UTIME]);
        lacks_migrations |= isnan(row->totals[RK_SNAP_MIGRATIONS]) && !isnan(row->totals[RK_SNAP_UTIME]);
    }
    if (unheard)
        rk_session_warn(
            session,
            "%zu process%s took no last snapshot, having been killed, or having no agent, or outliving the recording: "
            "`last seen` has what could be read from outside, which may be up to a second older",
            unheard, unheard == 1 ? "" : "es");
    if (lacks_switches)
        rk_session_warn(session, "threads without the agent took their context switches with them as they ended, so "
                                 "some are missing; `collect -h context-switches` counts them");
    if (lacks_migrations)
        rk_session_warn(session, "the kernel forgets the migrations of a thread that ends, so some are missing; "
                                 "`collect -S on` counts them where perf events may see the kernel");
}

RkSnapshotRows *rk_snapshot_rows_new(const RkSlice *slice, RkReport *report, GError **error)
{
    if (!rk_slice_require(slice, RK_PACKET_SNAPSHOT, report, error))
        return NULL;
    g_autoptr(RkSnapshotRows) rows = g_new0(RkSnapshotRows, 1);
    rows->rows = g_array_new(false, false, sizeof(RkSnapshotRow));
    g_autoptr(GPtrArray) metrics = choose_metrics(slice, rows->has, error);
    if (!metrics)
        return NULL;
    RkQuery query = rk_slice_new_query(slice, metrics);
    g_autoptr(RkValues) chosen = rk_query_groups(slice->metrics, &query, &each_snapshot, error);
    query.filter = NULL;
    g_autoptr(RkValues) all =
        chosen && slice->filter ? rk_query_groups(slice->metrics, &query, &each_snapshot, error) : NULL;
    if (!chosen || (slice->filter && !all))
        return NULL;
    rk_session_note_query(slice->session, chosen, report);
    read_rows(rows, rk_dataset_catalog(slice->dataset), all ?: chosen, chosen);
    g_array_sort(rows->rows, compare_times);
    warn_of_gaps(slice->session, rows->rows);
    return g_steal_pointer(&rows);
}

// A row that lacks a counter leaves that growth to its process's next row that has the counter, if there is one.
double rk_snapshot_rows_total(const RkSnapshotRow *rows, size_t count, size_t counter)
{
    double total = NAN;
    for (const RkSnapshotRow *row = rows; row < rows + count; row++) {
        double difference = row->differences[counter];
        if (rk_snapshot_is_level(counter))
            total = fmax(total, row->totals[counter]);
        else if (!isnan(difference))
            total = (isnan(total) ? 0 : total) + difference;
        else if (row->kind >= RK_SNAPSHOT_EXIT && !isnan(row->differences[RK_SNAP_UTIME]))
            return NAN;
    }
    return total;
}
