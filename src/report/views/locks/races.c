// The view of data races: a row for each access in each race, the earlier one first.

#include "report/session/stack_cells.h"
#include "report/views/locks/packet_rows.h"
#include "report/views/views.h"

#include <inttypes.h>

// The first three tell an access from every other.
// clang-format off
enum {
    PROCESS, RACE, STEP, PID, PROGRAM, THREAD, TID, THREAD_NAME, STACK,
    ADDRESS, SIZE, WRITES, ATOMIC, LOCKS, CALL, DATA_KIND, DATA, ORIGIN, FIELDS
};
static const char *const properties[FIELDS] = {
    "EXPID", "RACEID", "RACESTEP", "PID", "PROCNAME", "THRID", "TID", "THRNAME", "STACKID",
    "VADDR", "RACESIZE", "RACEWRITE", "RACEATOMIC", "RACELOCKS", "RACECALL", "DATAKIND", "DATAOBJ", "RACEORIGIN"
};
// clang-format on

static const RkColumn layout[] = {
    {RK_IN_TEXT, RK_LAYOUT_SECTION, .key = NULL},      {RK_IN_TEXT, RK_LAYOUT_PROSE, .key = NULL},
    {RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "race"},     {RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "step"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "name"},      {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "access"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "call"},      {RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "process"},
    {RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "pid"},      {RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "thread"},
    {RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "tid"},      {RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "locks"},
    {RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "address"},  {RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "size"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "data_kind"}, {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "data"},
    {RK_IN_ALL, RK_LAYOUT_STACK, .key = "stack"},      {RK_IN_DATA, RK_LAYOUT_STACK, .key = "data_stack"},
};

static const char *access_name(const int64_t *of)
{
    return of[ATOMIC] ? of[WRITES] ? "atomic write" : "atomic read" : of[WRITES] ? "write" : "read";
}

static char *data_text(const RkCatalog *catalog, RkStackCells *stacks, const int64_t *of)
{
    const char *kind = rk_catalog_text(catalog, of[DATA_KIND]), *name = rk_catalog_text(catalog, of[DATA]);
    if (g_str_equal(kind, "global") || g_str_equal(kind, "descriptor"))
        return g_strconcat(kind, " ", name, NULL);
    // A block is known by the program's own call, and not by that of a container's allocator.
    RkCell origin = rk_stack_cell(stacks, of[ORIGIN]);
    int own = 0;
    while (own < origin.depth - 1 && rk_frame_is_runtime(&origin.frames[own]))
        own++;
    g_autofree char *location = origin.depth ? rk_frame_text(&origin.frames[own]) : NULL;
    if (location)
        return g_strconcat("a heap block from ", location, NULL);
    return g_str_equal(kind, "unknown") ? g_strdup_printf("memory at 0x%" PRIx64, of[ADDRESS])
                                        : g_strdup_printf("%s memory at 0x%" PRIx64, kind, of[ADDRESS]);
}

static char *access_text(const RkCatalog *catalog, const int64_t *of)
{
    g_autofree char *thread = rk_thread_text(catalog, of[THREAD], of[THREAD_NAME], of[PROGRAM]);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s %s", thread, of[STEP] == 1 ? "first" : "then");
    if (g_str_equal(rk_catalog_text(catalog, of[DATA_KIND]), "descriptor"))
        g_string_append(text, of[WRITES] ? " opens or closes it" : " uses it");
    else
        g_string_append_printf(text, " %s %" PRId64 " byte%s%s", of[WRITES] ? "writes" : "reads", of[SIZE],
                               of[SIZE] == 1 ? "" : "s", of[ATOMIC] ? " atomically" : "");
    if (of[CALL])
        g_string_append_printf(text, " through %s", rk_catalog_text(catalog, of[CALL]));
    if (of[LOCKS])
        g_string_append_printf(text, ", holding %" PRId64 " lock%s", of[LOCKS], of[LOCKS] == 1 ? "" : "s");
    return g_string_free(text, FALSE);
}

static char *race_text(const RkCatalog *catalog, RkStackCells *stacks, const int64_t *of, size_t number)
{
    g_autofree char *data = data_text(catalog, stacks, of);
    return g_strdup_printf("Race %zu, in %s (pid %" PRId64 "): on %s", number, rk_catalog_text(catalog, of[PROGRAM]),
                           of[PID], data);
}

// Text leaves out the layers by which the C++ library starts a thread.
static RkCell without_start(RkCell stack)
{
    int depth = stack.depth;
    while (depth > 0 && rk_frame_is_runtime(&stack.frames[depth - 1]))
        depth--;
    stack.depth = depth ?: stack.depth;
    return stack;
}

static void add_access(RkReport *report, const RkSession *session, RkStackCells *stacks, const int64_t *of,
                       size_t number)
{
    const RkCatalog *catalog = rk_dataset_catalog(session->dataset);
    g_autofree char *text = access_text(catalog, of);
    rk_report_add_text(report, text);
    rk_report_add_number(report, RK_CELL_NUMBER, (double)number);
    rk_report_add_number(report, RK_CELL_NUMBER, (double)of[STEP]);
    rk_report_add_text(report, rk_stack_name(stacks, of[STACK]));
    rk_report_add_text(report, access_name(of));
    rk_report_add_text(report, rk_catalog_text(catalog, of[CALL]));
    static const int numbers[] = {PROCESS, PID, THREAD, TID, LOCKS};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        rk_report_add_number(report, RK_CELL_NUMBER, (double)of[numbers[i]]);
    rk_report_add_cell(report, (RkCell){RK_CELL_ADDRESS, .address = of[ADDRESS]});
    rk_report_add_number(report, RK_CELL_NUMBER, (double)of[SIZE]);
    RK_REPORT_ADD_TEXTS(report, rk_catalog_text(catalog, of[DATA_KIND]), rk_catalog_text(catalog, of[DATA]));
    RkCell stack = rk_stack_cell(stacks, of[STACK]);
    rk_report_add_cell(report, session->settings.print_mode.format == RK_PRINT_TEXT ? without_start(stack) : stack);
    rk_report_add_cell(report, rk_stack_cell(stacks, of[ORIGIN]));
}

RkReport *rk_view_races(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    static const RkPacketRows wanted = {RK_PACKET_RACE, "raccess", properties, FIELDS};
    g_autoptr(RkReport) report = rk_report_new("races");
    g_autoptr(GArray) accesses = rk_packet_rows_read(session, &wanted, report, error);
    if (!accesses)
        return NULL;
    rk_report_add_columns(report, layout, G_N_ELEMENTS(layout));
    const RkCatalog *catalog = rk_dataset_catalog(session->dataset);
    g_autoptr(RkStackCells) stacks = rk_stack_cells_new(session);
    g_autofree char *section = NULL;
    size_t races = 0, limit = rk_session_row_limit(session);
    for (size_t i = 0; i < accesses->len; i++) {
        const int64_t *of = &g_array_index(accesses, int64_t, i * FIELDS);
        bool starts_race = i == 0 || of[PROCESS] != of[PROCESS - FIELDS] || of[RACE] != of[RACE - FIELDS];
        races += starts_race;
        if (races > limit) {
            report->rows_left_out++;
            continue;
        }
        if (starts_race) {
            g_free(section);
            section = race_text(catalog, stacks, of, races);
        }
        rk_report_add_text(report, section);
        add_access(report, session, stacks, of, races);
    }
    g_ptr_array_insert(report->captions, 0,
                       races ? g_strdup_printf("Data races: %zu", races) : g_strdup("No data races were found"));
    return g_steal_pointer(&report);
}
