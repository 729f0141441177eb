// The view of deadlocks: a row for each acquisition in each cycle, the actual ones first.

#include "report/session/stack_cells.h"
#include "report/views/locks/lock_names.h"
#include "report/views/locks/packet_rows.h"
#include "report/views/views.h"

#include <inttypes.h>

// The first three tell a step from every other.
enum { PROCESS, CYCLE, STEP, ACTUAL, PID, PROGRAM, THREAD, THREAD_NAME, WANTED, HELD = WANTED + 4, FIELDS = HELD + 4 };

// Added to WANTED or HELD.
enum { ADDRESS, SYMBOL, TYPE, STACK };

static const char *const properties[FIELDS] = {"EXPID",  "DEADLOCKID", "DLSTEP",     "DLACTUAL",   "PID",   "PROCNAME",
                                               "THRID",  "THRNAME",    "SOBJ",       "SNAME",      "STYPE", "STACKID",
                                               "DLHELD", "DLHELDNAME", "DLHELDTYPE", "DLHELDSTACK"};

typedef struct {
    int64_t of[FIELDS];
} Step;

static const RkColumn layout[] = {
    {RK_IN_TEXT, RK_LAYOUT_SECTION, .key = NULL},
    {RK_IN_TEXT, RK_LAYOUT_PROSE, .key = NULL},
    {RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "deadlock"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "kind"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "name"},
    {RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "process"},
    {RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "pid"},
    {RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "thread"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "held"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "held_kind"},
    {RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "held_address"},
    {RK_IN_ALL, RK_LAYOUT_STACK, "held_stack", .heading = "holds since"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "lock"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "lock_kind"},
    {RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "address"},
    {RK_IN_ALL, RK_LAYOUT_STACK, "stack", .heading = "asks at"},
};

// The sort is stable, so cycles stay together and in order.
static int actual_first(const void *left, const void *right)
{
    return (((const Step *)right)->of[ACTUAL] != 0) - (((const Step *)left)->of[ACTUAL] != 0);
}

static bool starts_cycle(const GArray *steps, size_t i)
{
    const Step *step = &g_array_index(steps, Step, i);
    return i == 0 || step->of[PROCESS] != step[-1].of[PROCESS] || step->of[CYCLE] != step[-1].of[CYCLE];
}

static char *lock_text(const RkCatalog *catalog, const int64_t *lock)
{
    g_autofree char *name = rk_lock_name(catalog, lock[SYMBOL], lock[ADDRESS]);
    const char *mode = lock[TYPE] == RK_LOCK_READ ? " for reading" : lock[TYPE] == RK_LOCK_WRITE ? " for writing" : "";
    return g_strconcat(rk_lock_kind(lock[TYPE]), " ", name, mode, NULL);
}

static char *step_text(const RkCatalog *catalog, const Step *step)
{
    const int64_t *of = step->of;
    g_autofree char *held = lock_text(catalog, of + HELD), *wanted = lock_text(catalog, of + WANTED);
    g_autofree char *thread = rk_thread_text(catalog, of[THREAD], of[THREAD_NAME], of[PROGRAM]);
    GString *text = g_string_new(thread);
    if (of[HELD + TYPE] == RK_LOCK_MUTEX && !of[HELD + STACK]) {
        g_string_append_printf(text, " waits for %s, whose holder has ended or was left behind by fork", wanted);
        return g_string_free(text, FALSE);
    }
    if (of[HELD + TYPE] == RK_LOCK_JOIN)
        g_string_append(text, " is being joined");
    else if (!of[HELD + STACK])
        g_string_append(text, " keeps new readers out");
    else
        g_string_append_printf(text, " holds %s", held);
    if (of[WANTED + TYPE] == RK_LOCK_JOIN)
        g_string_append(text, " and waits for the next thread to end");
    else
        g_string_append_printf(text, " and %s %s", of[ACTUAL] ? "waits for" : "takes", wanted);
    return g_string_free(text, FALSE);
}

// Text shows the program's own frames, if there are any.
static void add_stack(RkReport *report, RkCell stack, bool is_text)
{
    g_autoptr(GArray) own = g_array_new(FALSE, FALSE, sizeof(RkShownFrame));
    for (int i = 0; is_text && i < stack.depth; i++)
        if (!rk_is_runtime_frame(&stack.frames[i]))
            g_array_append_vals(own, &stack.frames[i], 1);
    if (own->len > 0)
        stack = (RkCell){RK_CELL_STACK, .depth = (int)own->len, .frames = (RkShownFrame *)own->data};
    rk_report_add_cell(report, stack);
}

static void add_lock(RkReport *report, const RkSession *session, RkStackCells *stacks, const int64_t *lock)
{
    const RkCatalog *catalog = rk_dataset_catalog(session->dataset);
    g_autofree char *name = rk_lock_name(catalog, lock[SYMBOL], lock[ADDRESS]);
    RK_REPORT_ADD_TEXTS(report, name, rk_lock_kind(lock[TYPE]));
    rk_report_add_cell(report, (RkCell){RK_CELL_ADDRESS, .address = lock[ADDRESS]});
    add_stack(report, rk_stack_cell(stacks, lock[STACK]), session->settings.print_mode.format == RK_PRINT_TEXT);
}

static void add_step(RkReport *report, const RkSession *session, RkStackCells *stacks, const Step *step, size_t number)
{
    const RkCatalog *catalog = rk_dataset_catalog(session->dataset);
    const int64_t *of = step->of;
    g_autofree char *text = step_text(catalog, step);
    g_autofree char *section =
        g_strdup_printf("Deadlock %zu, in %s (pid %" PRId64 "): %s", number, rk_catalog_text(catalog, of[PROGRAM]),
                        of[PID], of[ACTUAL] ? "actual; the run hung here" : "potential; other timing would hang here");
    RK_REPORT_ADD_TEXTS(report, section, text);
    rk_report_add_number(report, RK_CELL_NUMBER, (double)number);
    rk_report_add_text(report, of[ACTUAL] ? "actual" : "potential");
    rk_report_add_text(report, rk_stack_name(stacks, of[WANTED + STACK]));
    rk_report_add_number(report, RK_CELL_NUMBER, (double)of[PROCESS]);
    rk_report_add_number(report, RK_CELL_NUMBER, (double)of[PID]);
    rk_report_add_number(report, RK_CELL_NUMBER, (double)of[THREAD]);
    add_lock(report, session, stacks, of + HELD);
    add_lock(report, session, stacks, of + WANTED);
}

RkReport *rk_view_deadlocks(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    g_autoptr(RkReport) report = rk_report_new("deadlocks");
    g_autoptr(GArray) steps = rk_packet_rows_read(
        session, &(RkPacketRows){RK_PACKET_DEADLOCK, "deadlocks", properties, FIELDS}, report, error);
    if (!steps)
        return NULL;
    g_array_sort(steps, actual_first);
    rk_report_add_columns(report, layout, G_N_ELEMENTS(layout));
    g_autoptr(RkStackCells) stacks = rk_stack_cells_new(session);
    size_t cycles = 0, actual = 0, limit = rk_session_row_limit(session);
    for (size_t i = 0; i < steps->len; i++) {
        const Step *step = &g_array_index(steps, Step, i);
        cycles += starts_cycle(steps, i);
        actual += starts_cycle(steps, i) && step->of[ACTUAL];
        if (cycles <= limit)
            add_step(report, session, stacks, step, cycles);
        else
            report->rows_left_out++;
    }
    g_ptr_array_insert(report->captions, 0,
                       cycles ? g_strdup_printf("Deadlocks: %zu actual, %zu potential", actual, cycles - actual)
                              : g_strdup("No deadlocks were found"));
    return g_steal_pointer(&report);
}
