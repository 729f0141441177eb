// The view of locks: for each, how long threads waited, where they did, and where it was held meanwhile.

#include "report/compare/comparison.h"
#include "report/session/stack_cells.h"
#include "report/table/columns.h"
#include "report/views/locks/lock_changes.h"
#include "report/views/locks/lock_names.h"
#include "report/views/locks/woken_locks.h"
#include "report/views/views.h"

#include <inttypes.h>
#include <string.h>

enum { LOCATIONS_IN_TEXT = 3, FRAMES_IN_A_LOCATION = 3, LOCKS_ON_A_TERMINAL = 8, WIDTH_OF_FIGURES = 50 };

// The first two tell a lock.
enum { PROCESS, ADDRESS, SYMBOL, TYPE, STACK, PID, PROGRAM };

typedef struct {
    double time, count, longest, unfinished;
} Figures;

// A stack at which a lock was waited for, or released.
typedef struct {
    Figures figures;
    uint32_t stack;
} Location;

typedef enum { WAITER, HOLDER, ROLES } Role;

typedef struct {
    Figures figures;
    int64_t process, pid;
    RkText program, symbol;
    uint64_t address;
    int64_t type;
    const char *function; // that waits for it, if it is shared between processes; interned
    GArray *locations[ROLES];
} Lock;

typedef struct {
    RkSession *session;
    const RkCatalog *catalog;
    RkStackCells *stacks;
    RkReport *report;
    GHashTable *locks;
    GHashTable *woken_functions; // the names of those whose waits the wake-ups account for, while they are gathered
    int width;                   // of the terminal, or 0
    RkLockSort order;
    bool reversed;
    bool has_many_processes;
    bool is_idle; // of the section being added
    double total; // its time
} View;

static const RkColumn layout[] = {
    {RK_IN_TEXT, RK_LAYOUT_SECTION, .key = NULL},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "section"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "role"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "name"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "lock"},
    {RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "address"},
    {RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "process"},
    {RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "pid"},
    {RK_IN_ALL, RK_LAYOUT_NUMBER, "sync", "Wait Time", .unit = RK_CELL_SECONDS},
    {RK_IN_ALL, RK_LAYOUT_NUMBER, "%sync", "%", .unit = RK_CELL_PERCENT},
    {RK_IN_ALL, RK_LAYOUT_NUMBER, "syncn", "Waits", .unit = RK_CELL_COUNT},
    {RK_IN_ALL, RK_LAYOUT_NUMBER, "longest", "Longest", .unit = RK_CELL_SECONDS},
    {RK_IN_DATA, RK_LAYOUT_NUMBER, "unfinished", .unit = RK_CELL_COUNT},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "kind"},
    {RK_IN_TEXT, RK_LAYOUT_LABEL, NULL, .heading = "Kind"},
    {RK_IN_TEXT, RK_LAYOUT_NAME, NULL, .heading = "Name"},
    {RK_IN_DATA, RK_LAYOUT_STACK, .key = "stack"},
};

// Gathering

static guint hash_lock(const void *data)
{
    const Lock *lock = data;
    return g_int64_hash(&lock->address) * 31 + (guint)lock->process;
}

static gboolean is_same_lock(const void *left, const void *right)
{
    const Lock *a = left, *b = right;
    return a->process == b->process && a->address == b->address && a->symbol == b->symbol && a->type == b->type &&
           a->function == b->function;
}

static void free_lock(void *data)
{
    Lock *lock = data;
    for (Role role = WAITER; role < ROLES; role++)
        g_array_unref(lock->locations[role]);
    g_free(lock);
}

static void add_figures(Figures *sum, const Figures *more)
{
    *sum = (Figures){sum->time + more->time, sum->count + more->count, MAX(sum->longest, more->longest),
                     sum->unfinished + more->unfinished};
}

static Lock *find_lock(const View *view, const Lock *wanted)
{
    Lock *lock = g_hash_table_lookup(view->locks, wanted);
    if (!lock) {
        lock = g_memdup2(wanted, sizeof *wanted);
        for (Role each = WAITER; each < ROLES; each++)
            lock->locations[each] = g_array_new(FALSE, FALSE, sizeof(Location));
        g_hash_table_add(view->locks, lock);
    }
    return lock;
}

static void add_group(View *view, const RkValues *values, size_t row, Role role)
{
    Lock wanted = {.process = rk_values_key(values, row, PROCESS),
                   .pid = rk_values_key(values, row, PID),
                   .program = rk_values_key(values, row, PROGRAM),
                   .symbol = rk_values_key(values, row, SYMBOL),
                   .address = rk_values_key(values, row, ADDRESS),
                   .type = rk_values_key(values, row, TYPE)};
    if (role == HOLDER && !g_hash_table_contains(view->locks, &wanted))
        return;
    Lock *lock = find_lock(view, &wanted);
    Location location = {{rk_values_get(values, row, 0, RK_EXCLUSIVE), rk_values_get(values, row, 1, RK_EXCLUSIVE),
                          rk_values_get(values, row, 2, RK_EXCLUSIVE),
                          role == WAITER ? rk_values_get(values, row, 3, RK_EXCLUSIVE) : 0},
                         rk_values_key(values, row, STACK)};
    g_array_append_val(lock->locations[role], location);
    if (role == WAITER)
        add_figures(&lock->figures, &location.figures);
}

static bool gather(View *view, Role role, GError **error)
{
    static const char *const definitions[ROLES][5] = {
        [WAITER] = {"sync", "syncn", "longest = max(sync: EVT_TIME)", "unfinished = count(sync where SUNFINISHED)"},
        [HOLDER] = {"syncheld", "waits = count(holder)", "longest = max(holder: SCAUSED)"},
    };
    // A process's joins are one row, and so are both sides of a read-write lock.
    RkGrouping grouping = {role == WAITER ? RK_PACKET_SYNC : RK_PACKET_HOLDER,
                           {"EXPID", "STYPE == SYNC_JOIN ? 0 : SOBJ", "SNAME",
                            "STYPE == SYNC_WRLOCK ? SYNC_RDLOCK : STYPE", "STACKID", "PID", "PROCNAME"},
                           role == WAITER ? "CONTENDED || STYPE > SYNC_WRLOCK" : NULL};
    g_autoptr(RkValues) values =
        rk_session_query_private(view->session, definitions[role], &grouping, view->report, error);
    for (size_t row = 0; values && row < rk_values_row_count(values); row++) {
        add_group(view, values, row, role);
        view->has_many_processes |= rk_values_key(values, row, PROCESS) != rk_values_key(values, 0, PROCESS);
    }
    return values != NULL;
}

static void add_location(GArray *locations, Location location)
{
    RK_EACH (Location, known, locations) {
        if (known->stack == location.stack) {
            add_figures(&known->figures, &location.figures);
            return;
        }
    }
    g_array_append_val(locations, location);
}

// The `sync` packets of a futex that is known as a lock, with its name, say more than its wake-ups.
static GHashTable *list_contended_functions(const View *view)
{
    GHashTable *functions = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GList) locks = g_hash_table_get_keys(view->locks);
    for (const GList *link = locks; link; link = link->next) {
        const Lock *lock = link->data;
        RK_EACH (const Location, location, lock->locations[WAITER])
            if (lock->type <= RK_LOCK_WRITE)
                g_hash_table_add(functions, rk_unconst(rk_stack_name(view->stacks, location->stack)));
    }
    return functions;
}

// What wake-ups show to be a lock is not idle waiting as well.
static gboolean is_now_contention(void *key, G_GNUC_UNUSED void *value, void *data)
{
    const Lock *lock = key;
    const View *view = data;
    bool is_known = lock->type == RK_LOCK_SEMAPHORE || lock->type == RK_LOCK_CONDITION;
    RK_EACH (const Location, location, lock->locations[WAITER])
        is_known =
            is_known && g_hash_table_contains(view->woken_functions, rk_stack_name(view->stacks, location->stack));
    return is_known;
}

static bool gather_wakeups(View *view, bool has_sync, GError **error)
{
    RkSlice whole = rk_session_slice(view->session);
    g_autoptr(GArray) woken = rk_woken_locks(&whole, error);
    g_autoptr(GHashTable) known = list_contended_functions(view);
    g_autoptr(GHashTable) functions = view->woken_functions = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; woken && i < woken->len; i++) {
        const RkWokenLock *waits = &g_array_index(woken, RkWokenLock, i);
        const char *function = g_intern_string(rk_stack_name(view->stacks, waits->waiter));
        if (waits->type == RK_LOCK_OF_FUTEX && g_hash_table_contains(known, function))
            continue;
        Lock *lock = find_lock(view, &(Lock){.process = waits->process,
                                             waits->pid,
                                             waits->program,
                                             .address = waits->address,
                                             waits->type,
                                             waits->process ? NULL : function});
        Figures figures = {waits->time, waits->count, waits->longest, 0};
        add_figures(&lock->figures, &figures);
        add_location(lock->locations[WAITER], (Location){figures, waits->waiter});
        if (waits->has_holder)
            add_location(lock->locations[HOLDER], (Location){figures, waits->holder});
        g_hash_table_add(functions, rk_unconst(function));
        view->has_many_processes |= waits->process != g_array_index(woken, RkWokenLock, 0).process;
    }
    if (has_sync)
        g_hash_table_foreach_remove(view->locks, is_now_contention, view);
    view->woken_functions = NULL;
    rk_session_note_settings(view->session, (const char *[]){NULL}, view->report);
    return woken != NULL;
}

// Rows

static int compare_locations(const void *left, const void *right)
{
    const Location *a = left, *b = right;
    return RK_COMPARE(b->figures.time, a->figures.time);
}

static char *name_of(const View *view, const Lock *lock)
{
    if (lock->function)
        return g_strdup_printf("<shared, in %s>", lock->function);
    return lock->type == RK_LOCK_JOIN ? g_strdup("<threads>")
                                      : rk_lock_name(view->catalog, lock->symbol, lock->address);
}

static int compare_locks(const void *left, const void *right, void *data)
{
    const View *view = data;
    const Lock *a = view->reversed ? right : left, *b = view->reversed ? left : right;
    g_autofree char *a_name = view->order == RK_LOCKS_BY_NAME ? name_of(view, a) : NULL;
    g_autofree char *b_name = view->order == RK_LOCKS_BY_NAME ? name_of(view, b) : NULL;
    int by_count = view->order == RK_LOCKS_BY_COUNT ? RK_COMPARE(b->figures.count, a->figures.count) : 0;
    int order = g_strcmp0(a_name, b_name) ?: by_count ?: RK_COMPARE(b->figures.time, a->figures.time);
    return order ?: RK_COMPARE(a->process, b->process) ?: RK_COMPARE(a->address, b->address);
}

typedef struct {
    const char *role;
    const char *name;
    const char *text;
    const Lock *lock;         // NULL for a total
    const Location *location; // or NULL
    const Figures *figures;
} Row;

static void add_row(const View *view, Row row)
{
    RkReport *report = view->report;
    const Figures *figures = row.figures;
    const Lock *lock = row.lock;
    g_autofree char *lock_name = lock ? name_of(view, lock) : NULL;
    g_autofree char *text = figures->unfinished > 0 && !row.location
                                ? g_strdup_printf("%s (%.0f unfinished)", row.text, figures->unfinished)
                                : g_strdup(row.text);
    RK_REPORT_ADD_TEXTS(report, rk_lock_section_title(view->is_idle), view->is_idle ? "idle" : "contention", row.role,
                        row.name, lock_name);
    rk_report_add_cell(
        report, (RkCell){lock && lock->address ? RK_CELL_ADDRESS : RK_CELL_EMPTY, .address = lock ? lock->address : 0});
    rk_report_add_number(report, lock ? RK_CELL_NUMBER : RK_CELL_EMPTY, lock ? (double)lock->process : 0);
    rk_report_add_number(report, lock ? RK_CELL_NUMBER : RK_CELL_EMPTY, lock ? (double)lock->pid : 0);
    rk_report_add_number(report, RK_CELL_SECONDS, figures->time);
    rk_report_add_number(report, RK_CELL_PERCENT, 100 * (figures->time / view->total));
    rk_report_add_number(report, RK_CELL_COUNT, figures->count);
    rk_report_add_number(report, RK_CELL_SECONDS, figures->longest);
    rk_report_add_number(report, RK_CELL_COUNT, figures->unfinished);
    rk_report_add_text(report, lock ? rk_lock_kind(lock->type) : NULL);
    const char *label = row.location ? row.role : lock ? rk_lock_kind(lock->type) : "";
    rk_report_add_cell(report, (RkCell){RK_CELL_TEXT, .depth = row.location != NULL, .text = label});
    rk_report_add_cell(report, (RkCell){RK_CELL_TEXT, .depth = row.location != NULL, .text = text});
    rk_report_add_cell(report, row.location ? rk_stack_cell(view->stacks, row.location->stack)
                                            : (RkCell){.kind = RK_CELL_EMPTY});
}

// "insert at table.c:31 from worker", with the callers that fit a terminal.
static char *location_text(const View *view, const Location *location)
{
    RkCell stack = rk_stack_cell(view->stacks, location->stack);
    GString *text = g_string_new(NULL);
    for (int i = 0, shown = 0; i < stack.depth && shown < FRAMES_IN_A_LOCATION; i++) {
        const RkShownFrame *frame = &stack.frames[i];
        if (rk_is_runtime_frame(frame))
            continue;
        g_autofree char *part = shown == 0 ? rk_frame_text(frame) : g_strconcat(" from ", frame->function, NULL);
        if (shown++ > 0 && view->width > 0 && (int)(text->len + strlen(part)) > view->width - WIDTH_OF_FIGURES)
            break;
        g_string_append(text, part);
    }
    return g_string_free(text->len ? text : g_string_append(text, rk_stack_name(view->stacks, location->stack)), FALSE);
}

// Stacks that would read the same are one line.
static void merge_alike(const View *view, GArray *locations)
{
    g_autoptr(GHashTable) by_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    size_t kept = 0;
    for (size_t i = 0; i < locations->len; i++) {
        Location location = g_array_index(locations, Location, i);
        g_autofree char *text = location_text(view, &location);
        Location *same = g_hash_table_lookup(by_text, text);
        if (same) {
            add_figures(&same->figures, &location.figures);
        } else {
            g_array_index(locations, Location, kept) = location;
            g_hash_table_insert(by_text, g_steal_pointer(&text), &g_array_index(locations, Location, kept++));
        }
    }
    g_array_set_size(locations, kept);
}

static void add_locations(const View *view, const Lock *lock, Role role)
{
    GArray *locations = lock->locations[role];
    bool is_text = view->session->settings.print_mode.format == RK_PRINT_TEXT;
    if (is_text)
        merge_alike(view, locations);
    g_array_sort(locations, compare_locations);
    bool shows_all = !is_text || view->session->settings.limit == 0 || locations->len <= LOCATIONS_IN_TEXT + 1;
    size_t shown = shows_all ? locations->len : LOCATIONS_IN_TEXT;
    const char *role_name = role == WAITER ? "waiter" : "holder";
    for (size_t i = 0; i < shown; i++) {
        const Location *location = &g_array_index(locations, Location, i);
        g_autofree char *text = location_text(view, location);
        add_row(view, (Row){role_name, rk_stack_name(view->stacks, location->stack), text, lock, location,
                            &location->figures});
    }
    Location rest = {0};
    for (size_t i = shown; i < locations->len; i++)
        add_figures(&rest.figures, &g_array_index(locations, Location, i).figures);
    g_autofree char *text = g_strdup_printf("<%zu more places>", locations->len - shown);
    if (shown < locations->len)
        add_row(view, (Row){role_name, text, text, lock, &rest, &rest.figures});
}

static void add_lock(const View *view, const Lock *lock)
{
    g_autofree char *name = name_of(view, lock);
    g_autoptr(GString) text = g_string_new(name);
    if (view->has_many_processes && lock->process)
        g_string_append_printf(text, " [%s, pid %" PRId64 "]", rk_catalog_text(view->catalog, lock->program),
                               lock->pid);
    add_row(view, (Row){"lock", name, text->str, lock, NULL, &lock->figures});
    for (Role role = WAITER; role < ROLES; role++)
        add_locations(view, lock, role);
}

static void add_section(View *view, const GList *locks, bool is_idle)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    Figures total = {0};
    for (const GList *link = locks; link; link = link->next) {
        const Lock *lock = link->data;
        if ((lock->type > RK_LOCK_WRITE) == is_idle) {
            g_ptr_array_add(chosen, link->data);
            add_figures(&total, &lock->figures);
        }
    }
    view->is_idle = is_idle;
    view->total = total.time;
    add_row(view, (Row){"total", "<Total>", "<Total>", .figures = &total});
    size_t limit = rk_session_row_limit(view->session);
    size_t shown =
        MIN(chosen->len, view->session->settings.limit < 0 && limit != SIZE_MAX ? LOCKS_ON_A_TERMINAL : limit);
    for (size_t i = 0; i < shown; i++)
        add_lock(view, chosen->pdata[i]);
    view->report->rows_left_out += chosen->len - shown;
}

// One list and one order serve all reports, so what is about other packets is passed over.
static bool follow_settings(View *view, GError **error)
{
    static const char *const keys[] = {
        [RK_LOCKS_BY_TIME] = "sync", [RK_LOCKS_BY_COUNT] = "syncn", [RK_LOCKS_BY_NAME] = "name", NULL};
    static const char *const orders[] = {"the time that threads waited for them", "the number of waits", "name"};
    RkSession *session = view->session;
    g_autoptr(RkColumns) columns = NULL;
    if ((session->settings.metric_list || session->settings.sort) && !(columns = rk_columns_new(session, error)))
        return false;
    for (RkLockSort order = RK_LOCKS_BY_TIME; columns && session->settings.sort && keys[order]; order++) {
        if (strcmp(columns->sort.item.metric->name, keys[order]) == 0) {
            view->order = order;
            view->reversed = columns->sort.reversed;
        }
    }
    for (size_t i = 0; columns && i <= columns->items->len; i++) {
        bool is_key = i == columns->items->len;
        const RkMetric *metric = (is_key ? columns->sort.item : g_array_index(columns->items, RkItem, i)).metric;
        if ((is_key ? session->settings.sort : session->settings.metric_list) && !g_strv_contains(keys, metric->name) &&
            rk_metrics_packet_types(session->metrics, metric) & (1U << RK_PACKET_SYNC | 1U << RK_PACKET_HOLDER))
            rk_session_warn(session,
                            "-locks has fixed columns and sorts by sync, syncn or name; for %s of each lock, "
                            "use -by SNAME",
                            metric->name);
    }
    bool by_change =
        session->comparison && session->comparison->mode != RK_COMPARE_ON && view->order != RK_LOCKS_BY_NAME;
    g_ptr_array_add(view->report->captions, g_strconcat("Locks sorted by ", by_change ? "the change in " : "",
                                                        orders[view->order], view->reversed ? ", reversed" : "", NULL));
    return true;
}

RkReport *rk_view_locks(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    g_autoptr(RkReport) report = rk_report_new("locks");
    if (!rk_session_metrics(session, error))
        return NULL;
    bool has_sync = rk_dataset_has_feature(session->dataset, rk_schema_packet(RK_PACKET_SYNC)->name);
    bool has_wakeups = rk_dataset_has_feature(session->dataset, rk_schema_packet(RK_PACKET_WAKEUP)->name);
    if (!has_wakeups && !rk_session_require(session, RK_PACKET_SYNC, report, error))
        return NULL;
    g_autoptr(RkStackCells) stacks = rk_stack_cells_new(session);
    g_autoptr(GHashTable) locks = g_hash_table_new_full(hash_lock, is_same_lock, free_lock, NULL);
    View view = {session,        rk_dataset_catalog(session->dataset),     stacks, report,
                 .locks = locks, .width = rk_output_width(session->output)};
    // gprofng records no holders.
    bool has_holders = rk_dataset_has_feature(session->dataset, rk_schema_packet(RK_PACKET_HOLDER)->name);
    if (!follow_settings(&view, error))
        return NULL;
    if (session->comparison)
        return rk_lock_changes_add(session, report, view.order, view.reversed, error) ? g_steal_pointer(&report) : NULL;
    if ((has_sync && !gather(&view, WAITER, error)) || (has_holders && !gather(&view, HOLDER, error)) ||
        (has_wakeups && !gather_wakeups(&view, has_sync, error)))
        return NULL;
    rk_report_add_columns(report, layout, G_N_ELEMENTS(layout));
    g_autoptr(GList) sorted = g_list_sort_with_data(g_hash_table_get_keys(locks), compare_locks, &view);
    add_section(&view, sorted, false);
    add_section(&view, sorted, true);
    return g_steal_pointer(&report);
}
