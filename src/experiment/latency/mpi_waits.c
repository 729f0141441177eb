#include "experiment/latency/mpi_waits.h"

#include "unwind/binary_search.h"

typedef enum { SEND, RECEIVE, COLLECTIVE, OTHER } Role;

// One side of an exchange, with the call that it waited in.
typedef struct {
    int64_t channel[2]; // the sending and the receiving rank; for a collective, its name and this rank
    int32_t tag;
    uint32_t communicator; // 0 for the world; the others' numbers differ between ranks
    int64_t posted;        // decides the order within the channel
    int64_t turn;          // its place in that order
    int64_t start, end;
    int64_t bytes;
    uint32_t thread, stack;
} Side;

typedef struct {
    uint32_t thread;
    RkWakeup wake;
    RkWakeupStacks stacks;
} Found;

typedef struct {
    RkWaitGraph *graph;
    GArray *sides[OTHER];
    Side *last_calls; // by thread
    GArray *found;
    GRegex *collectives, *one_sided;
    GHashTable *roles; // by the name's text and the MPITYPE: 1 + its Role
} Pairing;

enum { THREAD, TIME, LENGTH, STACK, TYPE, NAME, IS_FIRST, PEER, BYTES, ARRIVAL, TAG, COMMUNICATOR, COLUMNS };

static Role role_of(const Pairing *pairing, const RkCatalog *catalog, RkText name, int64_t type)
{
    void *key = GSIZE_TO_POINTER((size_t)name << 2 | (type & 3));
    if (!g_hash_table_contains(pairing->roles, key)) {
        const char *text = rk_catalog_text(catalog, name);
        Role role = g_regex_match(pairing->collectives, text, 0, NULL) ? COLLECTIVE
                    : g_regex_match(pairing->one_sided, text, 0, NULL) ? OTHER
                    : type == RK_MPI_TYPE_SEND                         ? SEND
                    : type == RK_MPI_TYPE_RECEIVE                      ? RECEIVE
                                                                       : OTHER;
        g_hash_table_insert(pairing->roles, key, GINT_TO_POINTER(1 + role));
    }
    return GPOINTER_TO_INT(g_hash_table_lookup(pairing->roles, key)) - 1;
}

// The packet of a non-blocking receive follows that of the call that completed it. A further transfer of a call has no
// length of its own.
static void add_packet(Pairing *pairing, const RkRecording *recording, Role role, const int64_t *values)
{
    uint32_t thread = rk_wait_graph_thread(pairing->graph, recording, values[THREAD]);
    if (thread == RK_NO_THREAD)
        return;
    int64_t end = CLAMP(values[TIME], 0, RK_LATEST_TIME), start = end - CLAMP(values[LENGTH], 0, RK_LONGEST_WAIT - 1);
    Side *last = &pairing->last_calls[thread];
    if (values[ARRIVAL] <= 0 && (values[IS_FIRST] || last->end != end))
        *last = (Side){.start = start, end, .thread = thread, values[STACK]};
    Side side = *last;
    side.thread = thread;
    side.posted = end;
    side.bytes = values[BYTES];
    side.tag = (int32_t)values[TAG];
    side.communicator = values[COMMUNICATOR];
    side.channel[0] = role == COLLECTIVE ? values[NAME] : role == SEND ? recording->rank : values[PEER];
    side.channel[1] = role == SEND ? values[PEER] : recording->rank;
    if (role == COLLECTIVE ? values[IS_FIRST] : role != OTHER && values[PEER] >= 0)
        g_array_append_val(pairing->sides[role], side);
}

static bool read_packets(Pairing *pairing, const RkDataset *dataset, GError **error)
{
    static const char *const names[COLUMNS] = {[TIME] = "TSTAMP", "EVT_TIME", "STACKID", "MPITYPE",
                                               "MPICALL",         "MPICALLS", "MPIPEER", "MPIBYTES",
                                               "MPIARRIVAL",      "MPITAG",   "MPICOMM"};
    const RkProperty *properties[COLUMNS] = {[THREAD] = &rk_thread_index};
    for (size_t i = TIME; i < COLUMNS; i++)
        properties[i] = rk_schema_find(names[i]);
    g_autoptr(RkCursor) cursor = rk_cursor_new(dataset, RK_PACKET_MPI, properties, COLUMNS, false);
    const GArray *chunks = rk_dataset_spans(dataset, RK_PACKET_MPI);
    for (size_t chunk = 0; chunk < chunks->len; chunk++) {
        const RkRecording *recording = g_array_index(chunks, RkChunkSpan, chunk).recording;
        const int64_t *columns[COLUMNS];
        size_t rows = 0;
        if (g_hash_table_contains(pairing->graph->first_threads, recording) &&
            !rk_cursor_read(cursor, chunk, columns, &rows, error))
            return false;
        for (size_t row = 0; row < rows; row++) {
            int64_t values[COLUMNS];
            for (size_t i = 0; i < COLUMNS; i++)
                values[i] = columns[i] ? columns[i][row] : 0;
            add_packet(pairing, recording, role_of(pairing, rk_dataset_catalog(dataset), values[NAME], values[TYPE]),
                       values);
        }
    }
    return true;
}

static int compare_numbers(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int compare_channels(const Side *a, const Side *b)
{
    return compare_numbers(a->channel[0], b->channel[0]) ?: compare_numbers(a->channel[1], b->channel[1]) ?: compare_numbers(a->tag, b->tag) ?: compare_numbers(a->communicator > 0, b->communicator > 0);
}

static int compare_postings(const void *left, const void *right)
{
    const Side *a = left, *b = right;
    return compare_channels(a, b) ?: compare_numbers(a->posted, b->posted);
}

static void number_turns(GArray *array)
{
    g_array_sort(array, compare_postings);
    Side *sides = (Side *)array->data;
    for (size_t i = 0; i < array->len; i++)
        sides[i].turn = i > 0 && compare_channels(&sides[i - 1], &sides[i]) == 0 ? sides[i - 1].turn + 1 : 0;
}

// `cause` is NULL if it is unknown.
static void add_wait(const Pairing *pairing, const Side *waiter, const Side *cause)
{
    int64_t length = waiter->end - waiter->start, lag = cause ? MIN(waiter->end - cause->start, RK_LONGEST_WAIT) : 1;
    Found found = {waiter->thread,
                   {waiter->end, lag > length ? 0 : length, lag, cause ? cause->thread : RK_NO_THREAD, RK_WAKE_MESSAGE,
                    cause ? RK_CAUSE_THREAD : RK_CAUSE_UNKNOWN},
                   {waiter->stack, cause ? cause->stack : 0}};
    if (!cause || cause->thread != waiter->thread)
        g_array_append_val(pairing->found, found);
}

// The sides of one channel, in their order.
typedef struct {
    const Side *sides;
    size_t count;
    bool mixes_communicators;
} Channel;

// Takes those of the channel of `like`, from `*next` on, and passes over earlier channels.
static Channel take_channel(const GArray *array, size_t *next, const Side *like)
{
    const Side *sides = (const Side *)array->data;
    while (*next < array->len && compare_channels(&sides[*next], like) < 0)
        ++*next;
    Channel channel = {.sides = *next < array->len ? &sides[*next] : NULL};
    for (; *next < array->len && compare_channels(&sides[*next], like) == 0; ++*next, channel.count++)
        channel.mixes_communicators |= sides[*next].communicator != channel.sides->communicator;
    return channel;
}

// Messages keep their order within a communicator. Among several, a message is known only if no other was under way.
static void pair_channel(const Pairing *pairing, Channel sends, Channel receives)
{
    bool is_ordered = !sends.mixes_communicators && !receives.mixes_communicators;
    int64_t earlier_end = INT64_MIN;
    for (size_t i = 0; i < receives.count; i++) {
        const Side *receive = &receives.sides[i], *send = i < sends.count ? &sends.sides[i] : NULL;
        bool fits =
            send && send->bytes == receive->bytes && send->start < receive->end &&
            (is_ordered || (earlier_end <= send->start && (i + 1 == sends.count || send[1].start >= receive->end)));
        add_wait(pairing, receive, fits ? send : NULL);
        earlier_end = MAX(earlier_end, receive->end);
    }
}

static void pair_messages(const Pairing *pairing)
{
    for (size_t send = 0, receive = 0; receive < pairing->sides[RECEIVE]->len;) {
        const Side *first = &g_array_index(pairing->sides[RECEIVE], Side, receive);
        pair_channel(pairing, take_channel(pairing->sides[SEND], &send, first),
                     take_channel(pairing->sides[RECEIVE], &receive, first));
    }
}

static int compare_rounds(const Side *a, const Side *b)
{
    return compare_numbers(a->channel[0], b->channel[0]) ?: compare_numbers(a->turn, b->turn);
}

static int compare_entries(const void *left, const void *right)
{
    const Side *a = left, *b = right;
    return compare_rounds(a, b) ?: compare_numbers(a->start, b->start);
}

static void pair_collectives(const Pairing *pairing)
{
    GArray *array = pairing->sides[COLLECTIVE];
    g_array_sort(array, compare_entries);
    const Side *sides = (const Side *)array->data;
    for (size_t first = 0, end = 0; first < array->len; first = end) {
        while (end < array->len && compare_rounds(&sides[first], &sides[end]) == 0)
            end++;
        for (size_t own = first; own < end; own++) {
            size_t entered = first + RK_PARTITION_POINT(i, end - first, sides[first + i].start < sides[own].end);
            if (entered > own + 1)
                add_wait(pairing, &sides[own], &sides[entered - 1]);
        }
    }
}

// Of the receives that one call completes, the one whose send came last is the one that it waited for.
static int compare_found(const void *left, const void *right)
{
    const Found *a = left, *b = right;
    return compare_numbers(a->thread, b->thread) ?: compare_numbers(a->wake.time, b->wake.time) ?: compare_numbers(b->wake.lag, a->wake.lag);
}

// Merges the new wakes, which are in order, with each thread's own.
static void merge_found(const Pairing *pairing)
{
    const Found *found = (const Found *)pairing->found->data;
    for (size_t next = 0; next < pairing->found->len;) {
        uint32_t number = found[next].thread;
        RkGraphThread *thread = &pairing->graph->threads[number];
        g_autoptr(GArray) wakes = g_steal_pointer(&thread->wakes), stacks = g_steal_pointer(&thread->stacks);
        thread->wakes = g_array_new(false, false, sizeof(RkWakeup));
        thread->stacks = stacks ? g_array_new(false, false, sizeof(RkWakeupStacks)) : NULL;
        for (size_t own = 0; own <= wakes->len; own++) {
            int64_t time = own < wakes->len ? g_array_index(wakes, RkWakeup, own).time : INT64_MAX;
            for (; next < pairing->found->len && found[next].thread == number && found[next].wake.time < time; next++)
                rk_graph_thread_add_wake(thread, found[next].wake, found[next].stacks);
            if (own < wakes->len)
                rk_graph_thread_add_wake(thread, g_array_index(wakes, RkWakeup, own),
                                         stacks ? g_array_index(stacks, RkWakeupStacks, own) : (RkWakeupStacks){0});
        }
    }
}

bool rk_mpi_waits_add(RkWaitGraph *graph, const RkDataset *dataset, GError **error)
{
    if (rk_dataset_chunk_count(dataset, RK_PACKET_MPI) == 0)
        return true;
    g_autoptr(GArray) sends = g_array_new(false, false, sizeof(Side)), receives = g_array_copy(sends),
                      entries = g_array_copy(sends), found = g_array_new(false, false, sizeof(Found));
    g_autofree Side *last_calls = g_new0(Side, graph->thread_count);
    g_autoptr(GRegex) collectives = g_regex_new(
        "^MPI_(Barrier|Bcast|(All)?[Rr]educe(_scatter(_block)?)?|(All)?[Gg]atherv?|Scatterv?|Alltoall[vw]?|(Exs|S)can|"
        "Win_fence|Init(_thread)?|Finalize)$",
        G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) one_sided = g_regex_new("^MPI_(R?[Pp]ut|R?[Gg]et|R?[Aa]ccumulate)$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GHashTable) roles = g_hash_table_new(NULL, NULL);
    Pairing pairing = {graph, {sends, receives, entries}, last_calls, found, collectives, one_sided, roles};
    if (!read_packets(&pairing, dataset, error))
        return false;
    for (Role role = SEND; role < OTHER; role++)
        number_turns(pairing.sides[role]);
    pair_messages(&pairing);
    pair_collectives(&pairing);
    g_array_sort(found, compare_found);
    merge_found(&pairing);
    return true;
}
