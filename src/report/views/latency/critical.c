// The critical path in order of time, in about a screenful.

#include "experiment/latency/path_cache.h"
#include "metrics/query/packet_walk.h"
#include "report/compare/comparison.h"
#include "report/render/text.h"
#include "report/views/latency/chain.h"
#include "report/views/latency/sections.h"
#include "report/views/latency/shares.h"
#include "report/views/views.h"

#include <inttypes.h>

enum { USUAL_STEPS = 24, SHARES_SHOWN = 3 };

// On a terminal each step has one line, where the numbers and the state take at most FIXED_WIDTH.
enum { WHO_WIDTH = 48, FIXED_WIDTH = 44, NARROWEST_TEXT = 16 };

// A step is one thread's if it has so much of it.
#define NEARLY_ALL 0.9

static const RkColumn layout[] = {
    {RK_IN_ALL, RK_LAYOUT_NUMBER, "start", "Start", .unit = RK_CELL_SECONDS},
    {RK_IN_ALL, RK_LAYOUT_NUMBER, "critical", "Time", .unit = RK_CELL_SECONDS},
    {RK_IN_ALL, RK_LAYOUT_NUMBER, "%critical", "%", .unit = RK_CELL_PERCENT},
    {RK_IN_DATA, RK_LAYOUT_NUMBER, "threads", .unit = RK_CELL_COUNT},
    {RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "pid"},
    {RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "thread"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "command"},
    {RK_IN_ALL, RK_LAYOUT_LABEL, "who", .heading = "Who"},
    {RK_IN_TEXT, RK_LAYOUT_LABEL, NULL, .heading = "State"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "state"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "name"},
    {RK_IN_ALL, RK_LAYOUT_LABEL, "functions", .heading = "Functions"},
};

typedef struct {
    const RkSection *section;
    RkLatencyNames names;
    GArray *links;
    int64_t total;
    int who_width, functions_width;
    GHashTable *pids;   // by a process's interned `brief_command`: its pid, or -1 if several on the path share it
    int64_t next_start; // where the last step ends
    int64_t left_out;   // the most time that may yet lie between steps
} View;

enum { PATHTIME, START, END, STACK, STATE, THREAD };

static bool add_links(const RkKeptPackets *packets, void *data, G_GNUC_UNUSED GError **error)
{
    View *view = data;
    const GArray *chunks = rk_dataset_spans(view->section->slice.dataset, RK_PACKET_CLOCK);
    const RkRecording *recording = g_array_index(chunks, RkChunkSpan, packets->chunk).recording;
    for (size_t i = 0; i < packets->row_count; i++) {
        int64_t time = rk_kept_value(packets, PATHTIME, i, 0), end = rk_kept_value(packets, END, i, 0);
        if (time <= 0)
            continue;
        RkChainLink link = {MAX(MAX(rk_kept_value(packets, START, i, 0), MAX(end, 0) - time), 0),
                            end,
                            time,
                            recording,
                            &g_array_index(recording->threads, RkThread, rk_kept_value(packets, THREAD, i, 0)),
                            rk_latency_function(&view->names, rk_kept_value(packets, STACK, i, 0)),
                            rk_kept_value(packets, STATE, i, RK_STATE_UNPLACED)};
        g_array_append_val(view->links, link);
        view->total += time;
    }
    return true;
}

static const char *state_name(RkThreadState state)
{
    return g_intern_static_string(rk_state_is_on_cpu(state)     ? "running"
                                  : state == RK_STATE_WAIT_CPU  ? "queued"
                                  : state == RK_STATE_USER_LOCK ? "locked"
                                  : state == RK_STATE_SLEEP     ? "asleep"
                                  : state == RK_STATE_STOPPED   ? "stopped"
                                  : state <= RK_STATE_KFAULT    ? "paging"
                                                                : "unplaced");
}

// A long command loses its folders and its options, which leaves "cc1 parser.c" of a compiler's.
static const char *brief_command(const View *view, const RkThread *thread)
{
    const char *command = rk_catalog_text(view->names.catalog, thread->values[RK_SOURCE_PROCESS_TITLE]
                                                                   ?: thread->values[RK_SOURCE_COMMAND_LINE]);
    g_autofree char *harmless = g_strdelimit(rk_text_harmless(command), "\t\n", ' ');
    g_auto(GStrv) words = g_strsplit(harmless, " ", -1);
    g_autoptr(GString) text = g_string_new(NULL);
    bool is_long = strlen(harmless) > (size_t)view->who_width && !thread->values[RK_SOURCE_PROCESS_TITLE] &&
                   !strstr(harmless, "sh -c ");
    for (size_t i = 0; words[i]; i++) {
        const char *slash = strrchr(words[i], '/'), *word = slash && (is_long || i == 0) ? slash + 1 : words[i];
        const char *dot = strrchr(word, '.');
        bool is_file = *words[i] != '-' && dot && g_ascii_isalpha(dot[1]) && !g_str_has_prefix(words[i], "/tmp/");
        if (!is_long || i == 0 || (is_file && !strstr(text->str, word)))
            g_string_append_printf(text, "%s%s", i > 0 ? " " : "", word);
    }
    return g_intern_string(text->str);
}

static void find_namesakes(const View *view)
{
    g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; view->names.has_many_processes && i < view->links->len; i++) {
        const RkThread *thread = g_array_index(view->links, RkChainLink, i).thread;
        if (!g_hash_table_add(threads, (void *)thread))
            continue;
        const char *command = brief_command(view, thread);
        void *pid = GINT_TO_POINTER(thread->values[RK_SOURCE_PID]), *other = g_hash_table_lookup(view->pids, command);
        g_hash_table_insert(view->pids, (void *)command, other && other != pid ? GINT_TO_POINTER(-1) : pid);
    }
}

static char *cut_to(const char *text, int width)
{
    bool fits = rk_text_width(text) <= width;
    return g_strdup_printf("%.*s%s", (int)(rk_text_head_end(text, fits ? width : width - 3) - text), text,
                           fits ? "" : "...");
}

static char *describe_thread(const View *view, const RkChainLink *link)
{
    const int64_t *values = link->thread->values;
    if (!view->names.has_many_processes)
        return g_strdup(rk_latency_role(&view->names, link->thread));
    const char *command = brief_command(view, link->thread);
    g_autoptr(GString) which = g_string_new(NULL);
    if (link->recording->rank >= 0)
        g_string_append_printf(which, ", rank %" PRId64, link->recording->rank);
    else if (g_hash_table_lookup(view->pids, command) == GINT_TO_POINTER(-1))
        g_string_append_printf(which, ", pid %" PRId64, values[RK_SOURCE_PID]);
    if (values[RK_SOURCE_THREAD_NUMBER] > 1)
        g_string_append_printf(which, ", thread %" PRId64, values[RK_SOURCE_THREAD_NUMBER]);
    g_autofree char *cut = cut_to(command, MAX(view->who_width - (int)which->len, NARROWEST_TEXT / 2));
    return g_strconcat(cut, which->str, NULL);
}

// A sample's span lies only near its place, so steps follow each other but for time that is left out, as by a filter.
// The paths of regions may overlap, and those of experiments each start at 0.
static int64_t place_step(View *view, const RkChainLink *first, int64_t time)
{
    if (view->section->slice.session->settings.path_of ||
        first->recording->experiment != g_array_index(view->links, RkChainLink, 0).recording->experiment)
        return first->start;
    int64_t gap = CLAMP(first->start - view->next_start, 0, view->left_out);
    view->left_out -= gap;
    view->next_start += gap + time;
    return view->next_start - time;
}

// A link of the thread that has most of the step. Sets how many threads take part, and that one's time.
static const RkChainLink *find_chief(const RkChainLink *first, const RkChainLink *end, size_t *count, int64_t *most)
{
    g_autoptr(GHashTable) times = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const RkChainLink *chief = first;
    for (const RkChainLink *link = first; link < end; link++) {
        int64_t *time = g_hash_table_lookup(times, link->thread);
        if (!time)
            g_hash_table_insert(times, (void *)link->thread, time = g_new0(int64_t, 1));
        *time += link->time;
        chief = *time > *most ? link : chief;
        *most = MAX(*most, *time);
    }
    *count = g_hash_table_size(times);
    return chief;
}

static void add_step(View *view, const RkChainLink *first, const RkChainLink *end)
{
    g_autoptr(RkShares) roles = rk_shares_new(), states = rk_shares_new(), functions = rk_shares_new();
    int64_t time = 0, chiefs_time = 0;
    const char *role = NULL;
    for (const RkChainLink *link = first; link < end; link++) {
        if (link == first || link->thread != link[-1].thread)
            role = rk_latency_role(&view->names, link->thread);
        rk_shares_add(roles, role, (double)link->time);
        rk_shares_add(states, state_name(link->state), (double)link->time);
        rk_shares_add(functions, link->function, (double)link->time);
        time += link->time;
    }
    size_t thread_count = 0;
    const RkChainLink *chief = find_chief(first, end, &thread_count, &chiefs_time);
    const int64_t *values = chief->thread->values;
    bool is_alone = (double)chiefs_time >= NEARLY_ALL * (double)time;
    g_autofree char *turns = g_strdup_printf("%zu in turn: ", thread_count);
    g_autofree char *cast = rk_shares_fitted(roles, 2, view->who_width - (int)strlen(turns)),
                    *state = rk_shares_text(states, 1),
                    *doing = rk_shares_fitted(functions, SHARES_SHOWN, view->functions_width);
    g_autofree char *who = is_alone ? describe_thread(view, chief) : g_strconcat(turns, cast, NULL);

    RkReport *report = view->section->report;
    rk_section_begin_row(view->section);
    rk_report_add_number(report, RK_CELL_SECONDS, (double)place_step(view, first, time) / 1e9);
    rk_report_add_number(report, RK_CELL_SECONDS, (double)time / 1e9);
    rk_report_add_number(report, RK_CELL_PERCENT, 100.0 * (double)time / (double)view->total);
    rk_report_add_number(report, RK_CELL_COUNT, (double)thread_count);
    rk_report_add_number(report, is_alone ? RK_CELL_ID : RK_CELL_EMPTY, (double)values[RK_SOURCE_PID]);
    rk_report_add_number(report, is_alone ? RK_CELL_ID : RK_CELL_EMPTY, (double)values[RK_SOURCE_THREAD_NUMBER]);
    rk_report_add_text(report, is_alone ? rk_catalog_text(view->names.catalog, values[RK_SOURCE_COMMAND_LINE]) : NULL);
    rk_report_add_text(report, who);
    rk_report_add_text(report, state);
    rk_report_add_text(report, rk_shares_top(states, &(double){0}));
    rk_report_add_text(report, rk_shares_top(functions, &(double){0}));
    rk_report_add_text(report, doing);
}

// Sets `left_out` to the whole length of the path.
static bool add_caption(View *view, GError **error)
{
    const RkSection *section = view->section;
    const RkSession *session = section->slice.session;
    uint64_t handoffs = 0, unknown = 0;
    int64_t length = 0;
    for (size_t i = 0, end = rk_section_experiments(section, &i); i < end; i++) {
        const RkCriticalPath *path = rk_path_cache_get(session->dataset, i, error);
        if (!path)
            return false;
        length += path->length;
        handoffs += path->handoffs;
        unknown += path->breaks.unknown_waits;
    }
    view->left_out = length;
    GString *text = g_string_new("Critical path");
    if (section->title && session->comparison->is_of_runs)
        g_string_append_printf(text, " of %s", section->title);
    if (session->settings.path_of)
        g_string_append_printf(text, " of the regions where %s", session->settings.path_of);
    g_string_append_printf(text, ": %.3f s, with %" PRIu64 " hand-off%s", (double)length / 1e9, handoffs,
                           handoffs == 1 ? "" : "s");
    if (unknown > 0)
        g_string_append_printf(text, " and %" PRIu64 " wait%s of unknown cause", unknown, unknown == 1 ? "" : "s");
    bool is_new = !g_ptr_array_find_with_equal_func(section->report->captions, text->str, g_str_equal, NULL);
    char *caption = g_string_free(text, !is_new);
    if (is_new)
        g_ptr_array_add(section->report->captions, caption);
    return true;
}

static GArray *choose_steps(const View *view)
{
    int64_t limit = view->section->slice.session->settings.limit, most = limit < 0 ? USUAL_STEPS : limit;
    for (int64_t shortest = most ? view->total / MIN(most, 1 << 20) / 2 : 0;; shortest += shortest / 2 + 1) {
        g_autoptr(GArray) ends = rk_chain_condense(view->links, shortest);
        if (most == 0 || ends->len <= most)
            return g_steal_pointer(&ends);
    }
}

static bool add_chain(const RkSection *section, GError **error)
{
    static const char *const names[] = {"PATHTIME", "TSTAMP_LO", "TSTAMP_HI", "STACKID", "MSTATE"};
    const RkProperty *properties[] = {[THREAD] = &rk_thread_index};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        properties[i] = rk_dataset_find_property(section->slice.dataset, names[i]);
    g_autoptr(GArray) links = g_array_new(false, false, sizeof(RkChainLink));
    g_auto(RkLatencyNames) naming = rk_latency_names(&section->slice);
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    const RkSession *session = section->slice.session;
    int width = session->settings.print_mode.format == RK_PRINT_TEXT ? rk_output_width(session->output) : 0;
    int room = width > 0 ? MAX(width - FIXED_WIDTH, 2 * NARROWEST_TEXT) : G_MAXINT,
        who_width = MIN(room / 2, WHO_WIDTH);
    View view = {section, naming, links, .who_width = who_width, room - who_width, pids};
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    RkQuery query = rk_slice_new_query(&section->slice, none);
    RkPacketWalk walk = {RK_PACKET_CLOCK, properties, G_N_ELEMENTS(properties), add_links, &view};
    if (!add_caption(&view, error) || !rk_query_packets(section->slice.metrics, &query, &walk, error))
        return false;
    view.left_out = MAX(view.left_out - view.total, 0);
    find_namesakes(&view);
    g_autoptr(GArray) ends = choose_steps(&view);
    for (size_t i = 0, first = 0; i < ends->len; first = g_array_index(ends, size_t, i++))
        add_step(&view, &g_array_index(links, RkChainLink, first),
                 &g_array_index(links, RkChainLink, g_array_index(ends, size_t, i)));
    return true;
}

RkReport *rk_view_critical(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    return rk_sections_report(session, "critical", layout, G_N_ELEMENTS(layout), add_chain, error);
}
