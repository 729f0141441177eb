// The lock, the file and the leak that cost most, each with the source location in the program that had most of that.

#include "metrics/coverage.h"
#include "report/session/stack_cells.h"
#include "report/table/columns.h"
#include "report/views/locks/lock_names.h"
#include "report/views/summary/summary.h"

#include <math.h>

enum { MOST_METRICS = 4 };

// Groups that agree in all keys but the last, which is the stack, are one suspect. The first metric is its cost.
typedef struct {
    const char *section, *title;
    const char *absent; // said where nothing was found, and nothing is missing
    RkGrouping grouping;
    size_t name_keys; // how many tell the suspects apart
    const char *metrics[MOST_METRICS + 1];
} Search;

typedef struct {
    size_t first, end; // its rows
    double values[MOST_METRICS];
    double total; // of all suspects' costs
    const char *function;
    char *location;
    double location_cost;
} Suspect;

static Suspect find_worst(const Search *search, const RkValues *values)
{
    Suspect worst = {0}, next = {0};
    for (size_t row = 0; row < rk_values_row_count(values); row++) {
        if (!rk_values_agree(values, next.first, values, row, search->name_keys))
            next = (Suspect){.first = row};
        next.end = row + 1;
        for (size_t i = 0; search->metrics[i]; i++)
            next.values[i] += rk_values_get(values, row, i, RK_EXCLUSIVE);
        if (worst.end == 0 || worst.first == next.first || next.values[0] > worst.values[0])
            worst = next;
    }
    worst.total = rk_values_get(values, RK_ROW_TOTAL, 0, RK_EXCLUSIVE);
    return worst;
}

// Finds the line that has most of the suspect's cost, by whatever stacks it was reached.
static void find_location(Suspect *suspect, const RkValues *values, size_t stack_key, RkStackCells *stacks)
{
    g_autoptr(GHashTable) costs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    double most = -1;
    for (size_t row = suspect->first; row < suspect->end; row++) {
        RkShownFrame frame;
        if (!rk_stack_naming_frame(stacks, rk_values_key(values, row, stack_key), &frame))
            continue;
        g_autofree char *name = rk_findings_brief(frame.function);
        const char *function = frame.function;
        frame.function = name;
        g_autofree char *location = rk_frame_text(&frame);
        double *cost = g_hash_table_lookup(costs, location);
        if (!cost)
            g_hash_table_insert(costs, g_strdup(location), cost = g_new0(double, 1));
        if ((*cost += rk_values_get(values, row, 0, RK_EXCLUSIVE)) > most) {
            suspect->location_cost = most = *cost;
            suspect->function = function;
            g_free(suspect->location);
            suspect->location = g_steal_pointer(&location);
        }
    }
}

static const char *plural(double count)
{
    return count == 1 ? "" : "s";
}

// Each returns the suspect's name, and says more of it in `detail`.
typedef char *(*Describe)(const RkSummary *summary, const RkValues *values, const Suspect *suspect, GString *detail);

static char *describe_lock(const RkSummary *summary, const RkValues *values, const Suspect *lock, GString *detail)
{
    char *name =
        rk_lock_name(summary->catalog, rk_values_key(values, lock->first, 2), rk_values_key(values, lock->first, 1));
    g_string_printf(detail, "%s: %.0f wait%s", name, lock->values[1], plural(lock->values[1]));
    return name;
}

static char *describe_file(const RkSummary *summary, const RkValues *values, const Suspect *file, GString *detail)
{
    RkText path = rk_values_key(values, file->first, 0);
    char *name = g_strdup(path ? rk_catalog_text(summary->catalog, path) : "<unknown>");
    g_autofree char *read = rk_findings_figure(RK_CELL_BYTES, file->values[2]);
    g_autofree char *written = rk_findings_figure(RK_CELL_BYTES, file->values[3]);
    g_string_printf(detail, "%s: %.0f call%s", name, file->values[1], plural(file->values[1]));
    if (file->values[2] > 0)
        g_string_append_printf(detail, ", %s read", read);
    if (file->values[3] > 0)
        g_string_append_printf(detail, ", %s written", written);
    return name;
}

static char *describe_leak(G_GNUC_UNUSED const RkSummary *summary, G_GNUC_UNUSED const RkValues *values,
                           const Suspect *leak, GString *detail)
{
    g_autofree char *total = rk_findings_figure(RK_CELL_BYTES, leak->total);
    g_string_printf(detail, "%.0f block%s", leak->values[1], plural(leak->values[1]));
    if (leak->total > leak->values[0])
        g_string_append_printf(detail, ", of %s leaked in all", total);
    return g_strdup(leak->function ? leak->function : "<no stack>");
}

// What to say where nothing was found.
static const char *explain_absence(const RkSummary *summary, const Search *search, const RkCoverage *coverage)
{
    if (coverage->missing || rk_dataset_summary(summary->session->dataset).partial)
        return "none in the part that was recorded";
    if (search->grouping.type == RK_PACKET_SYNC && rk_summary_total(summary, "mutexwait") > 0)
        return "the contention above is in no traced wait for a lock";
    return search->absent;
}

// Where the lock was released from, of those locations that kept others waiting.
static bool add_holder(RkSummary *summary, const RkValues *waits, const Suspect *lock, const char *name,
                       RkStackCells *stacks, GError **error)
{
    static const RkGrouping grouping = {RK_PACKET_HOLDER, .keys = {"EXPID", "SOBJ", "STACKID"}};
    enum { LOCK_KEYS = 2 };
    RkSession *session = summary->session;
    const RkMetric *held = rk_metrics_private(session->metrics, "syncheld", NULL);
    if (!held)
        return true;
    g_autoptr(RkValues) values =
        rk_session_query_private(session, (const char *[]){held->name, NULL}, &grouping, summary->report, error);
    if (!values)
        return false;
    Suspect holder = {0};
    for (size_t row = 0; row < rk_values_row_count(values); row++) {
        if (rk_values_key(values, row, 0) != rk_values_key(waits, lock->first, 0) ||
            rk_values_key(values, row, 1) != rk_values_key(waits, lock->first, 1))
            continue;
        holder.first = holder.end ? holder.first : row;
        holder.end = row + 1;
    }
    find_location(&holder, values, LOCK_KEYS, stacks);
    if (holder.location)
        rk_findings_add(summary->report, &(RkFinding){"holder",
                                                      held->name,
                                                      name,
                                                      {RK_CELL_SECONDS, .number = holder.location_cost},
                                                      NAN,
                                                      holder.function,
                                                      .title = "holder",
                                                      .detail = holder.location});
    g_free(holder.location);
    return true;
}

static bool add_worst(RkSummary *summary, const Search *search, Describe describe, RkStackCells **stacks,
                      GError **error)
{
    RkSession *session = summary->session;
    if (!rk_dataset_has_feature(session->dataset, rk_schema_packet(search->grouping.type)->name))
        return true;
    g_auto(RkCoverage) coverage = {0};
    if (!rk_coverage_find(session->dataset, session->filter, search->grouping.type, RK_MISSING_PACKETS, &coverage,
                          error))
        return false;
    g_autoptr(GPtrArray) metrics = rk_private_metrics(session->metrics, search->metrics, error);
    g_autoptr(RkValues) values =
        metrics ? rk_session_query_groups(session, metrics, &search->grouping, summary->report, error) : NULL;
    if (!values)
        return false;
    const RkMetric *cost = metrics->pdata[0];
    Suspect worst = find_worst(search, values);
    if (worst.end == 0 && coverage.is_empty)
        return true;
    bool is_lock = search->grouping.type == RK_PACKET_SYNC;
    RkFinding finding = {search->section,
                         cost->name,
                         .value = {rk_metric_cell_kind(cost), .number = worst.values[0]},
                         NAN,
                         .title = search->title,
                         .detail = explain_absence(summary, search, &coverage)};
    g_autoptr(GString) detail = g_string_new(NULL);
    g_autofree char *name = NULL;
    if (worst.end > 0) {
        size_t stack_key = 0;
        while (search->grouping.keys[stack_key + 1])
            stack_key++;
        *stacks = *stacks ? *stacks : rk_stack_cells_new(session);
        find_location(&worst, values, stack_key, *stacks);
        finding.name = name = describe(summary, values, &worst, detail);
        if (worst.location && !is_lock)
            g_string_append_printf(detail, "; %sin %s", worst.end - worst.first > 1 ? "most " : "", worst.location);
        finding.function = worst.function;
        finding.detail = detail->str;
    }
    rk_findings_add(summary->report, &finding);
    if (is_lock && worst.location)
        rk_findings_add(summary->report, &(RkFinding){"waiter",
                                                      "sync",
                                                      name,
                                                      {RK_CELL_SECONDS, .number = worst.location_cost},
                                                      NAN,
                                                      worst.function,
                                                      .title = "waiter",
                                                      .detail = worst.location});
    bool is_done = !is_lock || worst.end == 0 || add_holder(summary, values, &worst, name, *stacks, error);
    g_free(worst.location);
    return is_done;
}

bool rk_summary_add_worst(RkSummary *summary, GError **error)
{
    static const Search lock = {
        "lock",
        "Worst lock",
        "no lock was contended",
        {RK_PACKET_SYNC, {"EXPID", "SOBJ", "SNAME", "STACKID"}, "CONTENDED && STYPE <= SYNC_WRLOCK"},
        3,
        {"sync", "syncn"}};
    static const Search file = {"file",
                                "Worst file",
                                "there was no I/O",
                                {RK_PACKET_IO, .keys = {"IOFNAME", "STACKID"}},
                                1,
                                {"iotime", "calls = count(io)", "ioreadbytes", "iowritebytes"}};
    static const Search leak = {"leak",
                                "Worst leak",
                                "nothing leaked",
                                {RK_PACKET_HEAP, {"STACKID"}, "HLEAK"},
                                1,
                                {"heapleakbytes", "heapleakcnt"}};
    g_autoptr(RkStackCells) stacks = NULL;
    return add_worst(summary, &lock, describe_lock, &stacks, error) &&
           add_worst(summary, &file, describe_file, &stacks, error) &&
           add_worst(summary, &leak, describe_leak, &stacks, error);
}
