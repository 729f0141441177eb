// Who waits for whom: the waiting call, the thread that ended the wait and where, and what that one did meanwhile.

#include "experiment/latency/wait_graph.h"
#include "metrics/query/packet_walk.h"
#include "report/views/findings.h"
#include "report/views/latency/sections.h"
#include "report/views/latency/shares.h"
#include "report/views/views.h"

// Of a wait that covers more spans of its waker than MOST_PROBES, so many are looked at.
enum { SHARES_SHOWN = 3, CALLERS_SHOWN = 2, MOST_PROBES = 256 };

static const RkColumn layout[] = {
    {RK_IN_ALL, RK_LAYOUT_NUMBER, "time", "Wait Time", .unit = RK_CELL_SECONDS},
    {RK_IN_ALL, RK_LAYOUT_NUMBER, "%time", "%", .unit = RK_CELL_PERCENT},
    {RK_IN_ALL, RK_LAYOUT_NUMBER, "waits", "Waits", .unit = RK_CELL_COUNT},
    {RK_IN_ALL, RK_LAYOUT_LABEL, "kind", .heading = "Kind"},
    {RK_IN_TEXT, RK_LAYOUT_LINES, NULL, .heading = "Who waits for whom"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "cause"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "waiter"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "name"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "waker"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "waker_function"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "meanwhile"},
    {RK_IN_DATA, RK_LAYOUT_STACK, .key = "stack"},
};

typedef struct {
    uint32_t stack, type, cause; // these tell a row
    double time, count;
    RkShares *waiters, *wakers, *waker_functions, *meanwhile;
} Row;

// A thread, with its spans of two kinds, each in the order of the time at which they are known to hold.
typedef struct {
    const char *role;
    GPtrArray *placed, *sampled;
} Actor;

typedef struct {
    const RkSection *section;
    RkLatencyNames names;
    GHashTable *rows;
    double total;
    size_t experiment;
    RkWaitGraph *graph; // of that experiment
    Actor *actors;      // by its threads
} View;

static unsigned hash_row(const void *key)
{
    const Row *row = key;
    return (row->stack * 31 + row->type) * 4 + row->cause;
}

static int is_same_row(const void *left, const void *right)
{
    const Row *a = left, *b = right;
    return a->stack == b->stack && a->type == b->type && a->cause == b->cause;
}

static void free_row(void *data)
{
    Row *row = data;
    rk_shares_free(row->waiters);
    rk_shares_free(row->wakers);
    rk_shares_free(row->waker_functions);
    rk_shares_free(row->meanwhile);
    g_free(row);
}

static void forget_graph(View *view)
{
    for (size_t i = 0; view->graph && i < view->graph->thread_count; i++) {
        g_clear_pointer(&view->actors[i].placed, g_ptr_array_unref);
        g_clear_pointer(&view->actors[i].sampled, g_ptr_array_unref);
    }
    g_clear_pointer(&view->actors, g_free);
    g_clear_pointer(&view->graph, rk_wait_graph_free);
}

static void view_clear(View *view)
{
    forget_graph(view);
    g_hash_table_unref(view->rows);
    rk_latency_names_clear(&view->names);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(View, view_clear)

static const Actor *actor_of(const View *view, uint32_t number)
{
    Actor *actor = &view->actors[number];
    const RkGraphThread *thread = &view->graph->threads[number];
    if (actor->role)
        return actor;
    *actor = (Actor){rk_latency_role(&view->names, thread->identity), g_ptr_array_new(), g_ptr_array_new()};
    for (size_t i = 0; i < thread->spans->len; i++) {
        RkTimeSpan *span = &g_array_index(thread->spans, RkTimeSpan, i);
        g_ptr_array_add(span->seen < 0 ? actor->placed : actor->sampled, span);
    }
    rk_samples_sort(actor->sampled);
    return actor;
}

static void add_meanwhile(const View *view, Row *row, const GPtrArray *list, int64_t start, int64_t end)
{
    const RkTimeSpan *const *spans = (const RkTimeSpan *const *)list->pdata;
    size_t first = 0, count = rk_time_spans_within(list, start, end, &first), probes = MIN(count, MOST_PROBES);
    for (size_t i = 0; i < probes; i++) {
        // Steps of the golden ratio do not fall in with a pattern that repeats.
        const RkTimeSpan *span =
            spans[first + (probes == count ? i : (size_t)(i * 0x9e3779b9U % (1ULL << 32) * count >> 32))];
        int64_t time = span->seen < 0 ? MIN(span->end, end) - MAX(span->start, start) : span->end - span->start;
        rk_shares_add(row->meanwhile, rk_latency_function(&view->names, span->stack),
                      (double)time * (double)count / (double)probes);
    }
}

static Row *find_row(const View *view, Row key)
{
    Row *row = g_hash_table_lookup(view->rows, &key);
    if (row)
        return row;
    row = g_new(Row, 1);
    *row = (Row){key.stack,       key.type,        key.cause,      .waiters = rk_shares_new(),
                 rk_shares_new(), rk_shares_new(), rk_shares_new()};
    g_hash_table_add(view->rows, row);
    return row;
}

enum { THREAD, TIME, MPI_PROPERTIES, LENGTH = MPI_PROPERTIES, LAG, STACK, TYPE, CAUSE, WAKER, WAKER_STACK, PROPERTIES };

// Of the graph's threads.
typedef struct {
    uint32_t waiter, waker;
    int64_t start, signal, end;
    uint32_t type, cause;
    RkWakeupStacks stacks;
} Wait;

static void add_wait(View *view, Wait wait)
{
    if (wait.cause == RK_CAUSE_THREAD && wait.waker == RK_NO_THREAD)
        wait.cause = RK_CAUSE_UNKNOWN;
    if (wait.waiter == RK_NO_THREAD || wait.start >= wait.end)
        return;
    Row *row = find_row(view, (Row){wait.stacks.waiter, wait.type, .cause = wait.cause});
    double time = (double)(wait.end - wait.start);
    row->time += time;
    row->count++;
    view->total += time;
    rk_shares_add(row->waiters, actor_of(view, wait.waiter)->role, time);
    if (wait.cause != RK_CAUSE_THREAD)
        return;
    const Actor *actor = actor_of(view, wait.waker);
    rk_shares_add(row->wakers, actor->role, time);
    rk_shares_add(row->waker_functions, rk_latency_function(&view->names, wait.stacks.waker), time);
    add_meanwhile(view, row, actor->placed, wait.start, wait.signal);
    add_meanwhile(view, row, actor->sampled, wait.start, wait.signal);
}

// The recording of the packets, once the view has the graph of its experiment. NULL on failure.
static const RkRecording *enter_recording(View *view, RkPacketType type, const RkKeptPackets *packets, GError **error)
{
    const RkDataset *dataset = view->section->slice.dataset;
    const RkRecording *recording =
        g_array_index(rk_dataset_spans(dataset, type), RkChunkSpan, packets->chunk).recording;
    if (!view->graph || view->experiment != recording->experiment) {
        forget_graph(view);
        view->experiment = recording->experiment;
        if (!(view->graph = rk_wait_graph_load(dataset, view->experiment, RK_GRAPH_STACKS, error)))
            return NULL;
        view->actors = g_new0(Actor, view->graph->thread_count);
    }
    return recording;
}

static bool add_wakeups(const RkKeptPackets *packets, void *data, GError **error)
{
    View *view = data;
    const RkRecording *recording = enter_recording(view, RK_PACKET_WAKEUP, packets, error);
    for (size_t i = 0; recording && i < packets->row_count; i++) {
        int64_t values[PROPERTIES];
        for (size_t property = 0; property < PROPERTIES; property++)
            values[property] = rk_kept_value(packets, property, i, 0);
        int64_t end = CLAMP(values[TIME], 0, RK_LATEST_TIME);
        add_wait(view, (Wait){rk_wait_graph_thread(view->graph, recording, values[THREAD]),
                              rk_wait_graph_thread(view->graph, recording, values[WAKER]),
                              end - CLAMP(values[LENGTH], 0, RK_LONGEST_WAIT),
                              end - MAX(values[LAG], 0),
                              end,
                              values[TYPE],
                              MIN((uint64_t)values[CAUSE], RK_CAUSE_UNKNOWN),
                              {values[STACK], values[WAKER_STACK]}});
    }
    return recording != NULL;
}

// The wait of an MPI call is among the graph's wakes. A call may have several packets, so a wake that is added is
// spent.
static bool add_mpi_calls(const RkKeptPackets *packets, void *data, GError **error)
{
    View *view = data;
    const RkRecording *recording = enter_recording(view, RK_PACKET_MPI, packets, error);
    if (!recording || !g_hash_table_contains(view->graph->first_threads, recording))
        return recording != NULL;
    for (size_t i = 0; i < packets->row_count; i++) {
        uint32_t waiter = rk_wait_graph_thread(view->graph, recording, rk_kept_value(packets, THREAD, i, 0));
        if (waiter == RK_NO_THREAD)
            continue;
        const RkGraphThread *thread = &view->graph->threads[waiter];
        RkWakeup *wake = rk_wake_ending_at(thread, rk_kept_value(packets, TIME, i, 0));
        if (!wake)
            continue;
        add_wait(view, (Wait){waiter, wake->waker, rk_wake_start(wake), rk_wake_signal(wake), wake->time, wake->type,
                              wake->cause,
                              g_array_index(thread->stacks, RkWakeupStacks, wake - (RkWakeup *)thread->wakes->data)});
        wake->length = 0;
    }
    return true;
}

// "mutex" for WAKE_MUTEX. The caller frees it.
static char *code_text(const char *property, int64_t value)
{
    const RkCode *code = rk_schema_find(property)->codes;
    while (code->name && code->value != value)
        code++;
    return g_strdelimit(g_ascii_strdown(code->name ? strchr(code->name, '_') + 1 : "other", -1), "_", ' ');
}

// A program's waits often go through one function of its own, and then only the callers tell them apart.
static void add_callers(const View *view, uint32_t stack, GString *text)
{
    RkCell cell = rk_stack_cell(view->names.cells, stack);
    for (int i = 0, own = 0; i < cell.depth && own <= CALLERS_SHOWN; i++) {
        const char *function = cell.frames[i].function;
        g_autofree char *brief = rk_findings_brief(function);
        if (!rk_frame_is_runtime(&cell.frames[i]) && own++ > 0 && *function != '<')
            g_string_append_printf(text, " from %s", brief);
    }
}

static char *describe(const View *view, const Row *row)
{
    static const char *const endings[] = {[RK_CAUSE_TIMEOUT] = "until its time ran out",
                                          [RK_CAUSE_OUTSIDE] = "for a device, or a process that was not recorded",
                                          [RK_CAUSE_UNKNOWN] = "for something that could not be told"};
    g_autofree char *waiters = rk_shares_text(row->waiters, 2), *wakers = rk_shares_text(row->wakers, 2),
                    *calls = rk_shares_text(row->waker_functions, 2),
                    *meanwhile = rk_shares_text(row->meanwhile, SHARES_SHOWN);
    RkShownFrame frame = {0};
    const char *function = rk_latency_function(&view->names, row->stack);
    bool has_line = rk_stack_naming_frame(view->names.cells, row->stack, &frame) && frame.line > 0 &&
                    g_str_equal(frame.function, function);
    g_autofree char *place = has_line ? rk_frame_text(&frame) : g_strdup(function);
    GString *text = g_string_new(place);
    add_callers(view, row->stack, text);
    g_string_append_printf(text, " (%s)\n", waiters);
    if (row->cause != RK_CAUSE_THREAD)
        return g_string_free(g_string_append(text, endings[row->cause]), FALSE);
    g_string_append_printf(text, "woken by %s (%s)", calls, wakers);
    if (*meanwhile)
        g_string_append_printf(text, "\nmeanwhile in %s", meanwhile);
    return g_string_free(text, FALSE);
}

static void add_row(const View *view, const Row *row)
{
    RkReport *report = view->section->report;
    g_autofree char *kind = code_text("WAKETYPE", row->type), *cause = code_text("WAKECAUSE", row->cause),
                    *text = describe(view, row);
    rk_section_begin_row(view->section);
    rk_report_add_number(report, RK_CELL_SECONDS, row->time / 1e9);
    rk_report_add_number(report, RK_CELL_PERCENT, 100 * row->time / view->total);
    rk_report_add_number(report, RK_CELL_COUNT, row->count);
    rk_report_add_text(report, kind);
    rk_report_add_text(report, text);
    rk_report_add_text(report, cause);
    rk_report_add_text(report, rk_shares_top(row->waiters, &(double){0}));
    rk_report_add_text(report, rk_latency_function(&view->names, row->stack));
    rk_report_add_text(report, rk_shares_top(row->wakers, &(double){0}));
    rk_report_add_text(report, rk_shares_top(row->waker_functions, &(double){0}));
    rk_report_add_text(report, rk_shares_top(row->meanwhile, &(double){0}));
    rk_report_add_cell(report, rk_stack_cell(view->names.cells, row->stack));
}

// Waits for other threads come first: idle threads would otherwise fill the top.
static int compare_rows(const void *left, const void *right)
{
    const Row *a = left, *b = right;
    if ((a->cause == RK_CAUSE_THREAD) != (b->cause == RK_CAUSE_THREAD))
        return a->cause == RK_CAUSE_THREAD ? -1 : 1;
    if (a->time != b->time)
        return a->time < b->time ? 1 : -1;
    return (hash_row(a) > hash_row(b)) - (hash_row(a) < hash_row(b));
}

static bool add_section(const RkSection *section, GError **error)
{
    static const char *const names[] = {[TIME] = "TSTAMP", "EVT_TIME",  "WAKELAG", "STACKID",
                                        "WAKETYPE",        "WAKECAUSE", "WAKER",   "WAKERSTACK"};
    const RkProperty *properties[PROPERTIES] = {[THREAD] = &rk_thread_index};
    for (size_t i = TIME; i < PROPERTIES; i++)
        properties[i] = rk_dataset_find_property(section->slice.dataset, names[i]);
    g_auto(View) view = {section, rk_latency_names(&section->slice),
                         .rows = g_hash_table_new_full(hash_row, is_same_row, free_row, NULL)};
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    RkQuery query = rk_slice_new_query(&section->slice, none);
    if (!rk_query_packets(section->slice.metrics, &query,
                          &(RkPacketWalk){RK_PACKET_WAKEUP, properties, PROPERTIES, add_wakeups, &view}, error) ||
        (rk_dataset_chunk_count(section->slice.dataset, RK_PACKET_MPI) > 0 &&
         !rk_query_packets(section->slice.metrics, &query,
                           &(RkPacketWalk){RK_PACKET_MPI, properties, MPI_PROPERTIES, add_mpi_calls, &view}, error)))
        return false;
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(view.rows), compare_rows);
    size_t shown = 0, limit = rk_session_stack_limit(section->slice.session);
    for (const GList *link = sorted; link && shown < limit; link = link->next, shown++)
        add_row(&view, link->data);
    section->report->rows_left_out += g_hash_table_size(view.rows) - shown;
    return true;
}

RkReport *rk_view_waits(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    RkReport *report = rk_sections_report(session, "waits", layout, G_N_ELEMENTS(layout), add_section, error);
    if (report)
        g_ptr_array_insert(report->captions, 0, g_strdup("Waits by call stack, those that another thread ended first"));
    return report;
}
