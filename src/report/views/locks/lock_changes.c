#include "report/views/locks/lock_changes.h"

#include "report/compare/measure_cells.h"
#include "report/session/stack_cells.h"
#include "report/views/locks/lock_names.h"
#include "report/views/locks/woken_locks.h"

#include <string.h>

enum { LOCATIONS_IN_TEXT = 3, LOCKS_ON_A_TERMINAL = 8 };

// The parts of a row's identity, and the metrics. A total's KIND is the first of its section.
enum { KIND, SYMBOL, ROLE, FUNCTION };
enum { TIME, COUNT, FIGURES };

typedef enum { TOTAL, LOCK, WAITER, HOLDER } Role;

typedef struct {
    RkSession *session;
    RkStackCells *stacks;
    RkMeasures *measures;
    RkLockSort order;
    bool reversed;
} View;

static bool is_idle(const RkRowId *id)
{
    return id->parts[KIND] > RK_LOCK_WRITE;
}

static RkRowId total_of(bool idle)
{
    return (RkRowId){{[KIND] = idle ? RK_LOCK_CONDITION : RK_LOCK_MUTEX, [ROLE] = TOTAL}};
}

static RkRowId lock_of(const RkRowId *id)
{
    return (RkRowId){{id->parts[KIND], id->parts[SYMBOL], LOCK}};
}

// Measuring

static void add_figures(RkRowSet *rows, RkRowId id, const RkValues *values, size_t row)
{
    double *sums = rk_row_set_add(rows, &id);
    for (size_t i = 0; i < FIGURES; i++)
        sums[i * RK_FLAVORS] += rk_values_get(values, row, i, RK_EXCLUSIVE);
}

static GPtrArray *metrics_of(const RkSlice *slice, Role role, GError **error)
{
    if (!rk_dataset_has_feature(slice->dataset, rk_schema_packet(RK_PACKET_SYNC)->name))
        return rk_private_metrics(
            slice->metrics, (const char *[]){"time = sum(wakeup: EVT_TIME)", "waits = count(wakeup)", NULL}, error);
    static const char *const of_waiters[] = {"sync", "syncn", NULL}, *const of_holders[] = {
                                                                         "syncheld", "waits = count(holder)", NULL};
    return rk_private_metrics(slice->metrics, role == WAITER ? of_waiters : of_holders, error);
}

static bool gather(const View *view, const RkSlice *slice, Role role, RkRowSet *rows, RkReport *report, GError **error)
{
    enum { STACK = SYMBOL + 1 };
    RkGrouping grouping = {role == WAITER ? RK_PACKET_SYNC : RK_PACKET_HOLDER,
                           {"STYPE == SYNC_WRLOCK ? SYNC_RDLOCK : STYPE", "SNAME", "STACKID"},
                           role == WAITER ? "CONTENDED || STYPE > SYNC_WRLOCK" : NULL};
    if (!rk_dataset_has_feature(slice->dataset, rk_schema_packet(grouping.type)->name))
        return true;
    g_autoptr(GPtrArray) metrics = metrics_of(slice, role, error);
    g_autoptr(RkValues) values = metrics ? rk_slice_query_groups(slice, metrics, &grouping, report, error) : NULL;
    if (!values)
        return false;
    for (int idle = 0; idle <= 1; idle++) {
        RkRowId total = total_of(idle);
        rk_row_set_add(rows, &total);
    }
    for (size_t row = 0, known = 0; row < rk_values_row_count(values); row++) {
        const char *function = rk_stack_name(view->stacks, rk_values_key(values, row, STACK));
        RkRowId location = {{rk_values_key(values, row, KIND), rk_values_key(values, row, SYMBOL), role,
                             g_quark_from_string(function)}};
        RkRowId lock = lock_of(&location);
        if (role == WAITER) {
            add_figures(rows, total_of(is_idle(&lock)), values, row);
            add_figures(rows, lock, values, row);
        }
        if (rk_row_set_find(rows, &lock, &known))
            add_figures(rows, location, values, row);
    }
    return true;
}

// A run that has `sync` packets is compared by those alone.
static bool gather_wakeups(const View *view, const RkSlice *slice, RkRowSet *rows, GError **error)
{
    if (rk_dataset_has_feature(slice->dataset, rk_schema_packet(RK_PACKET_SYNC)->name))
        return true;
    g_autoptr(GArray) woken = rk_woken_locks(slice, error);
    for (size_t i = 0; woken && i < woken->len; i++) {
        const RkWokenLock *waits = &g_array_index(woken, RkWokenLock, i);
        RkRowId waiter = {{waits->type, 0, WAITER, g_quark_from_string(rk_stack_name(view->stacks, waits->waiter))}};
        RkRowId holder = {{waits->type, 0, HOLDER, g_quark_from_string(rk_stack_name(view->stacks, waits->holder))}};
        const RkRowId ids[] = {total_of(is_idle(&waiter)), lock_of(&waiter), waiter, holder};
        for (size_t j = 0; j < G_N_ELEMENTS(ids) - !waits->has_holder; j++) {
            double *sums = rk_row_set_add(rows, &ids[j]);
            sums[(size_t)TIME * RK_FLAVORS] += waits->time;
            sums[(size_t)COUNT * RK_FLAVORS] += waits->count;
        }
    }
    return woken != NULL;
}

// Waits are exact, so their variances stay 0.
static bool fill(void *view, const RkSlice *slice, G_GNUC_UNUSED const GPtrArray *metrics, RkRowSet *rows,
                 RkReport *report, GError **error)
{
    return gather(view, slice, WAITER, rows, report, error) && gather(view, slice, HOLDER, rows, report, error) &&
           gather_wakeups(view, slice, rows, error);
}

// Ordering

static const char *lock_name(const View *view, const RkRowId *id)
{
    if (id->parts[SYMBOL])
        return rk_catalog_text(rk_dataset_catalog(view->session->dataset), id->parts[SYMBOL]);
    return id->parts[KIND] == RK_LOCK_JOIN ? "<threads>" : "<locks without a symbol>";
}

static const char *name_of(const View *view, const RkRowId *id)
{
    Role role = id->parts[ROLE];
    return role == TOTAL ? "<Total>" : role == LOCK ? lock_name(view, id) : g_quark_to_string(id->parts[FUNCTION]);
}

static int compare_siblings(const View *view, RkRowId a, RkRowId b)
{
    const RkRowId *ids[] = {&a, &b};
    double values[2] = {0};
    for (size_t i = 0, row = 0; i < 2 && view->order != RK_LOCKS_BY_NAME; i++)
        if (rk_row_set_find(view->measures->rows, ids[i], &row))
            values[i] = rk_measures_sort_value(
                view->measures, (RkMeasure){row, view->order == RK_LOCKS_BY_COUNT ? COUNT : TIME, RK_EXCLUSIVE});
    int order = (values[0] < values[1]) - (values[0] > values[1]);
    order = order ?: strcmp(name_of(view, &a), name_of(view, &b)) ?: (int)(a.parts[KIND] - b.parts[KIND]);
    return view->reversed ? -order : order;
}

static int compare_rows(const void *left, const void *right, void *data)
{
    const View *view = data;
    const RkRowId *a = rk_row_set_id(view->measures->rows, *(const size_t *)left),
                  *b = rk_row_set_id(view->measures->rows, *(const size_t *)right);
    int roles = (int)(a->parts[ROLE] - b->parts[ROLE]);
    if (is_idle(a) != is_idle(b))
        return is_idle(a) - is_idle(b);
    if (a->parts[ROLE] == TOTAL || b->parts[ROLE] == TOTAL)
        return roles;
    return compare_siblings(view, lock_of(a), lock_of(b)) ?: roles ?: compare_siblings(view, *a, *b);
}

// The report

static void add_columns(const RkMeasures *measures, RkReport *report)
{
    static const RkColumn heads[] = {
        {RK_IN_TEXT, RK_LAYOUT_SECTION, .key = NULL}, {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "section"},
        {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "role"}, {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "name"},
        {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "lock"}, {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "kind"},
    };
    rk_report_add_columns(report, heads, G_N_ELEMENTS(heads));
    rk_measures_add_columns(measures, report,
                            (RkColumn){RK_IN_ALL, RK_LAYOUT_NUMBER, "sync", "Wait Time", .unit = RK_CELL_SECONDS});
    rk_measures_add_columns(measures, report,
                            (RkColumn){RK_IN_ALL, RK_LAYOUT_NUMBER, "syncn", "Waits", .unit = RK_CELL_COUNT});
    rk_report_add_column(report, (RkColumn){RK_IN_TEXT, RK_LAYOUT_LABEL, NULL, .heading = "Kind"});
    rk_report_add_column(report, (RkColumn){RK_IN_TEXT, RK_LAYOUT_NAME, NULL, .heading = "Name"});
}

static void add_row(const View *view, RkReport *report, size_t row)
{
    static const char *const roles[] = {[TOTAL] = "total", [LOCK] = "lock", [WAITER] = "waiter", [HOLDER] = "holder"};
    const RkRowId *id = rk_row_set_id(view->measures->rows, row);
    Role role = id->parts[ROLE];
    const char *kind = role == TOTAL ? NULL : rk_lock_kind(id->parts[KIND]);
    RK_REPORT_ADD_TEXTS(report, rk_lock_section_title(is_idle(id)), is_idle(id) ? "idle" : "contention", roles[role],
                        name_of(view, id), kind ? lock_name(view, id) : NULL, kind);
    rk_measures_add_cells(view->measures, report, (RkMeasure){row, TIME, RK_EXCLUSIVE}, RK_CELL_SECONDS);
    rk_measures_add_cells(view->measures, report, (RkMeasure){row, COUNT, RK_EXCLUSIVE}, RK_CELL_COUNT);
    rk_report_add_cell(report, (RkCell){RK_CELL_TEXT, role > LOCK, .text = role > LOCK ? roles[role] : kind ?: ""});
    rk_report_add_cell(report, (RkCell){RK_CELL_TEXT, role > LOCK, .text = name_of(view, id)});
}

static void add_rows(const View *view, RkReport *report, const GArray *rows)
{
    const RkSession *session = view->session;
    size_t limit = rk_session_row_limit(session), seen[HOLDER + 1] = {0};
    size_t most_locks = session->settings.limit < 0 && limit != SIZE_MAX ? LOCKS_ON_A_TERMINAL : limit;
    size_t most_locations = session->settings.print_mode.format == RK_PRINT_TEXT && session->settings.limit != 0
                                ? LOCATIONS_IN_TEXT
                                : SIZE_MAX;
    for (size_t i = 0; i < rows->len; i++) {
        size_t row = g_array_index(rows, size_t, i);
        Role role = rk_row_set_id(view->measures->rows, row)->parts[ROLE];
        seen[role]++;
        for (Role lower = role + 1; lower <= HOLDER; lower++)
            seen[lower] = 0;
        if (seen[LOCK] <= most_locks && (role <= LOCK || seen[role] <= most_locations))
            add_row(view, report, row);
        else
            report->rows_left_out++;
    }
}

bool rk_lock_changes_add(RkSession *session, RkReport *report, RkLockSort order, bool reversed, GError **error)
{
    g_autoptr(RkStackCells) stacks = rk_stack_cells_new(session);
    View view = {session, stacks, .order = order, .reversed = reversed};
    RkSlice whole = rk_session_slice(session);
    g_autoptr(GPtrArray) metrics = metrics_of(&whole, WAITER, error);
    g_autoptr(RkMeasures) measures = view.measures =
        metrics ? rk_measures_new(session, session->comparison, metrics, fill, &view, report, error) : NULL;
    if (!measures)
        return false;
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t row = 0; row < rk_row_set_count(measures->rows); row++)
        g_array_append_val(rows, row);
    g_array_sort_with_data(rows, compare_rows, &view);
    rk_measures_describe(measures, session, report);
    add_columns(measures, report);
    add_rows(&view, report, rows);
    return true;
}
