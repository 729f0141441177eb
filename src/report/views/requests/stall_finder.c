#include "report/views/requests/stall_finder.h"

#include "experiment/base/order.h"
#include "metrics/query/packet_walk.h"
#include "metrics/stacks/calltree.h"

// Clock packets lie end to end, so a gap of SHORTEST_STALL is a pause, a loss or merged spans.
enum { SHORTEST_STALL = 1000000, FEWEST_VISITS = 3, RAREST_SHARE_OF_VISITS = 10 };

static const char *const property_names[] = {"EXPID",     "THRID",    "TSTAMP_LO", "TSTAMP_HI", "STACKID",
                                             "PID",       "TID",      "THRNAME",   "PROCNAME",  "MSTATE",
                                             "CONTENDED", "MEASURED", "MERGED"};
enum { PROCESS, THREAD, START, END, STACK, PID, TID, NAME, PROGRAM, STATE, CONTENDED, MEASURED, MERGED, PROPERTIES };

typedef struct {
    int64_t start, end;
    uint32_t stack;
    uint8_t state;
    bool is_waiting; // for something to happen, and not for a lock
    bool is_timed;
} Span;

typedef struct {
    int64_t key;
    RkStall identity;
    GArray *spans, *wakeups; // of Span
    size_t first_stall, stall_count;
} Thread;

// Time in a stall that passes the filter.
typedef struct {
    uint32_t stall, stack;
    int64_t length;
} Piece;

typedef struct {
    const RkSlice *slice;
    RkPaths *paths;
    uint32_t *path_of; // by stack
    uint32_t *depths;  // by path
    GHashTable *by_key;
    GPtrArray *threads;
    GArray *stalls, *pieces;
    bool misses_visits, has_merged_spans;
} Finder;

static void free_thread(void *data)
{
    Thread *thread = data;
    g_array_unref(thread->spans);
    g_array_unref(thread->wakeups);
    g_free(thread);
}

static void finder_clear(Finder *finder)
{
    rk_paths_free(finder->paths);
    g_free(finder->path_of);
    g_free(finder->depths);
    g_hash_table_unref(finder->by_key);
    g_ptr_array_unref(finder->threads);
    g_clear_pointer(&finder->stalls, g_array_unref);
    g_array_unref(finder->pieces);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Finder, finder_clear)

// Reading

static bool walk(Finder *finder, RkPacketType type, const RkFilter *filter,
                 bool (*visit)(const RkKeptPackets *, void *, GError **), GError **error)
{
    const RkProperty *properties[PROPERTIES];
    for (size_t i = 0; i < PROPERTIES; i++)
        properties[i] = rk_dataset_find_property(finder->slice->dataset, property_names[i]);
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    RkQuery query = rk_slice_new_query(finder->slice, none);
    query.filter = filter;
    query.unspliced_stacks = true;
    return rk_query_packets(finder->slice->metrics, &query,
                            &(RkPacketWalk){type, properties, PROPERTIES, visit, finder}, error);
}

static Thread *thread_of(Finder *finder, const RkKeptPackets *packets, size_t i)
{
    int64_t number = rk_kept_value(packets, THREAD, i, 0);
    int64_t key = (int64_t)((uint64_t)rk_kept_value(packets, PROCESS, i, 0) * 0x10000000b + number);
    Thread *thread = g_hash_table_lookup(finder->by_key, &key);
    if (thread)
        return thread;
    thread = RK_NEW((Thread){key,
                             {.pid = rk_kept_value(packets, PID, i, 0),
                              .tid = rk_kept_value(packets, TID, i, 0),
                              .thread = number,
                              .thread_name = rk_kept_value(packets, NAME, i, 0),
                              .program = rk_kept_value(packets, PROGRAM, i, 0)},
                             g_array_new(FALSE, FALSE, sizeof(Span)),
                             .wakeups = g_array_new(FALSE, FALSE, sizeof(Span))});
    g_hash_table_insert(finder->by_key, &thread->key, thread);
    g_ptr_array_add(finder->threads, thread);
    return thread;
}

// Only damage makes a time negative, and nothing overflows without one.
static Span span_of(const RkKeptPackets *packets, size_t i)
{
    int64_t state = rk_kept_value(packets, STATE, i, RK_STATE_UNPLACED), start = rk_kept_value(packets, START, i, 0);
    start = MAX(start, 0);
    return (Span){start,
                  MAX(rk_kept_value(packets, END, i, 0), start),
                  rk_kept_value(packets, STACK, i, 0),
                  (uint8_t)state,
                  state == RK_STATE_SLEEP || (state == RK_STATE_USER_LOCK && !rk_kept_value(packets, CONTENDED, i, 0)),
                  rk_kept_value(packets, MEASURED, i, 0)};
}

static bool add_spans(const RkKeptPackets *packets, void *data, G_GNUC_UNUSED GError **error)
{
    Finder *finder = data;
    for (size_t i = 0; i < packets->row_count; i++) {
        Span span = span_of(packets, i);
        if (rk_kept_value(packets, MERGED, i, 0))
            finder->has_merged_spans = true;
        else if (span.state != RK_STATE_KERNEL_CPU)
            g_array_append_val(thread_of(finder, packets, i)->spans, span);
    }
    return true;
}

static bool add_wakeups(const RkKeptPackets *packets, void *finder, G_GNUC_UNUSED GError **error)
{
    for (size_t i = 0; i < packets->row_count; i++) {
        Span span = span_of(packets, i);
        span.is_timed = true;
        g_array_append_val(thread_of(finder, packets, i)->wakeups, span);
    }
    return true;
}

// Finding

// How much a wait looks like one for work: 2 for a call that multiplexes, 1 for a condition or a connection.
static int idleness(const Finder *finder, const Span *span)
{
    const RkCatalog *catalog = rk_dataset_catalog(finder->slice->dataset);
    uint32_t function = rk_paths_function(finder->paths, finder->path_of[span->stack]);
    const char *name = rk_catalog_text(catalog, rk_catalog_functions(catalog, NULL)[function].symbol);
    return strstr(name, "poll") || strstr(name, "select") ? 2
                                                          : span->state == RK_STATE_USER_LOCK || strstr(name, "accept");
}

typedef struct {
    const Span *first;
    size_t visits;
} Wait;

static bool is_more_idle(const Finder *finder, const Wait *a, const Wait *b)
{
    int kind = idleness(finder, a->first), other = idleness(finder, b->first);
    uint32_t depth = finder->depths[finder->path_of[a->first->stack]],
             other_depth = finder->depths[finder->path_of[b->first->stack]];
    return kind != other                  ? kind > other
           : kind && depth != other_depth ? depth < other_depth // a handler may wait in the same way
           : a->visits != b->visits       ? a->visits > b->visits
                                          : a->first < b->first;
}

// The first span of the thread's idle wait, or NULL.
static const Span *find_idle_wait(const Finder *finder, const Thread *thread)
{
    g_autoptr(GHashTable) waits = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const Span *spans = (const Span *)thread->spans->data;
    size_t most = 0;
    for (size_t i = 0; i < thread->spans->len; i++) {
        uint32_t path = finder->path_of[spans[i].stack];
        if (!spans[i].is_waiting || !path ||
            (i > 0 && spans[i - 1].is_waiting && finder->path_of[spans[i - 1].stack] == path))
            continue;
        Wait *wait = g_hash_table_lookup(waits, GUINT_TO_POINTER(path));
        if (!wait)
            g_hash_table_insert(waits, GUINT_TO_POINTER(path), wait = g_memdup2(&(Wait){&spans[i], 0}, sizeof *wait));
        wait->visits++;
        most = MAX(most, wait->visits);
    }
    const Wait *best = NULL;
    GHashTableIter each;
    g_hash_table_iter_init(&each, waits);
    for (const Wait *wait; g_hash_table_iter_next(&each, NULL, (void **)&wait);)
        if (wait->visits >= MAX(FEWEST_VISITS, most / RAREST_SHARE_OF_VISITS) &&
            (!best || is_more_idle(finder, wait, best)))
            best = wait;
    return best ? best->first : NULL;
}

static bool lies_under(const Finder *finder, uint32_t path, uint32_t outer)
{
    while (path > outer)
        path = rk_paths_parent(finder->paths, path);
    return path == outer;
}

RK_DEFINE_ORDER(compare_spans, Span, start)

static void add_stall(Finder *finder, const Thread *thread, int64_t start, int64_t end, bool is_unfinished)
{
    RkStall stall = thread->identity;
    stall.start = start;
    stall.end = end;
    stall.is_unfinished = is_unfinished;
    if (start >= 0 && end - start >= SHORTEST_STALL)
        g_array_append_val(finder->stalls, stall);
}

// Whether much of the thread's time in its idle wait was in waits that were only sampled.
static bool waits_briefly(const Finder *finder, const Thread *thread, uint32_t path)
{
    double times[2] = {0}; // by whether they were timed
    RK_EACH (const Span, span, thread->spans)
        if (span->is_waiting && finder->path_of[span->stack] == path)
            times[span->is_timed] += (double)(span->end - span->start);
    return times[false] > times[true] / RAREST_SHARE_OF_VISITS;
}

static void find_stalls(Finder *finder, Thread *thread)
{
    g_array_sort(thread->spans, compare_spans);
    const Span *idle = find_idle_wait(finder, thread);
    if (!idle)
        return;
    thread->identity.idle_stack = idle->stack;
    thread->first_stall = finder->stalls->len;
    uint32_t path = finder->path_of[idle->stack];
    bool is_brief = thread->wakeups->len == 0 && waits_briefly(finder, thread, path);
    RK_EACH (Span, wakeup, thread->wakeups) {
        uint32_t own = finder->path_of[wakeup->stack];
        if (lies_under(finder, own, path))
            g_array_append_val(thread->spans, *wakeup);
    }
    if (thread->wakeups->len > 0)
        g_array_sort(thread->spans, compare_spans);
    int64_t left = -1, reached = 0; // when it last left the idle wait; how far the spans have come
    RK_EACH (const Span, span, thread->spans) {
        if (span->start - reached >= SHORTEST_STALL) {
            add_stall(finder, thread, left, reached, true);
            left = -1;
        }
        reached = MAX(reached, span->end);
        // A sample's share may lie far from its true place, so it counts only for want of better.
        if (!(span->is_timed || is_brief) || !lies_under(finder, finder->path_of[span->stack], path))
            continue;
        add_stall(finder, thread, left, span->start, false);
        left = MAX(left, span->end);
    }
    add_stall(finder, thread, left, reached, true);
    thread->stall_count = finder->stalls->len - thread->first_stall;
    finder->misses_visits |= is_brief && thread->stall_count > 0;
}

// Explaining

static bool add_pieces(const RkKeptPackets *packets, void *data, G_GNUC_UNUSED GError **error)
{
    Finder *finder = data;
    for (size_t i = 0; i < packets->row_count; i++) {
        const Thread *thread = thread_of(finder, packets, i);
        Span span = span_of(packets, i);
        if (thread->stall_count == 0 || span.state == RK_STATE_KERNEL_CPU)
            continue;
        RkStall *stalls = &g_array_index(finder->stalls, RkStall, thread->first_stall);
        for (size_t at = RK_PARTITION_POINT(stall, thread->stall_count, stalls[stall].end <= span.start);
             at < thread->stall_count && stalls[at].start < span.end; at++) {
            Piece piece = {thread->first_stall + at, span.stack,
                           MIN(span.end, stalls[at].end) - MAX(span.start, stalls[at].start)};
            if (piece.length > stalls[at].end - stalls[at].start - stalls[at].kept) // spans overlap only by damage
                continue;
            bool is_on_cpu =
                span.state == RK_STATE_USER || span.state == RK_STATE_SYSTEM || span.state == RK_STATE_LINUX_CPU;
            stalls[at].kept += piece.length;
            stalls[at].on_cpu += is_on_cpu ? piece.length : 0;
            stalls[at].queued += span.state == RK_STATE_WAIT_CPU ? piece.length : 0;
            g_array_append_val(finder->pieces, piece);
        }
    }
    return true;
}

RK_DEFINE_ORDER(compare_pieces, Piece, stall)

// `times` are by path, and 0 before and after.
static void explain(const Finder *finder, const Piece *pieces, size_t count, int64_t *times)
{
    RkStall *stall = &g_array_index(finder->stalls, RkStall, pieces->stall);
    uint32_t deepest = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t own = finder->path_of[pieces[i].stack];
        for (uint32_t path = own; path; path = rk_paths_parent(finder->paths, path)) {
            times[path] += pieces[i].length;
            if (times[path] > stall->kept / 2 && path > deepest) {
                deepest = path;
                stall->stack = pieces[i].stack;
                stall->extra_frames = finder->depths[own] - finder->depths[path];
            }
        }
    }
    stall->in_stack = times[deepest];
    for (size_t i = 0; i < count; i++)
        for (uint32_t path = finder->path_of[pieces[i].stack]; path; path = rk_paths_parent(finder->paths, path))
            times[path] = 0;
}

static void explain_all(const Finder *finder)
{
    g_array_sort(finder->pieces, compare_pieces);
    const Piece *pieces = (const Piece *)finder->pieces->data;
    g_autofree int64_t *times = g_new0(int64_t, rk_paths_count(finder->paths));
    for (size_t first = 0, end = 0; first < finder->pieces->len; first = end) {
        while (end < finder->pieces->len && pieces[end].stall == pieces[first].stall)
            end++;
        explain(finder, pieces + first, end - first, times);
    }
    size_t count = 0;
    RkStall *stalls = (RkStall *)finder->stalls->data;
    for (size_t i = 0; i < finder->stalls->len; i++)
        if (stalls[i].kept > 0)
            stalls[count++] = stalls[i];
    g_array_set_size(finder->stalls, count);
}

static void number_paths(Finder *finder)
{
    RkSession *session = finder->slice->session;
    const RkCatalog *catalog = rk_dataset_catalog(finder->slice->dataset);
    RkRowRules rules = {session->settings.fold_inlined,
                        .visibility = rk_hiding_apply(session->hiding, catalog, session->warnings)};
    g_autoptr(RkCallTree) tree = rk_call_tree_new(catalog, rules);
    finder->path_of = g_new(uint32_t, tree->stack_count);
    finder->paths = rk_call_tree_paths(tree, NULL, finder->path_of);
    finder->depths = g_new0(uint32_t, rk_paths_count(finder->paths));
    for (uint32_t path = 1; path < rk_paths_count(finder->paths); path++)
        finder->depths[path] = finder->depths[rk_paths_parent(finder->paths, path)] + 1;
}

GArray *rk_stalls_find(const RkSlice *slice, GError **error)
{
    g_auto(Finder) finder = {slice, .by_key = g_hash_table_new(g_int64_hash, g_int64_equal),
                             .threads = g_ptr_array_new_with_free_func(free_thread),
                             .stalls = g_array_new(FALSE, FALSE, sizeof(RkStall)),
                             .pieces = g_array_new(FALSE, FALSE, sizeof(Piece))};
    number_paths(&finder);
    if (!walk(&finder, RK_PACKET_CLOCK, NULL, add_spans, error) ||
        !walk(&finder, RK_PACKET_WAKEUP, NULL, add_wakeups, error))
        return NULL;
    for (size_t i = 0; i < finder.threads->len; i++)
        find_stalls(&finder, finder.threads->pdata[i]);
    if (!walk(&finder, RK_PACKET_CLOCK, slice->filter, add_pieces, error))
        return NULL;
    explain_all(&finder);
    if (finder.misses_visits)
        rk_session_warn(slice->session, "many idle waits were too brief to be timed, so a stall may hold several turns "
                                        "of its loop; `collect -w on` tells them apart");
    if (finder.has_merged_spans)
        rk_session_warn(slice->session, "short waits were merged to save room, so a stall that consists of them is "
                                        "not found; `collect -w on` keeps each in its place");
    return g_steal_pointer(&finder.stalls);
}
