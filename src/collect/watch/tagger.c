#include "collect/watch/tagger.h"

#include "unwind/binary_search.h"

// A few packets come late, such as a lock's holder's. So many changes are kept for them however old.
enum { KEPT_CHANGES = 1024, KEPT_ENDED_THREADS = 1024 };
#define KEPT_NANOSECONDS INT64_C(200000000)

// The length that a region would have had without a preemption is known to about this.
#define LIKE_NANOSECONDS INT64_C(250000)

typedef struct {
    int64_t time;
    RkThreadTags tags;
    int64_t unpreempted; // see rk_tagger_note_preemption; 0 without one
} Change;

struct RkTagger {
    RkWriter *writer;
    bool is_active;        // the recording has the feature of tags
    GHashTable *timelines; // by thread: a GArray of Change, in order
    GHashTable *joined;    // by the two stacks
    GHashTable *owed;      // by a region's name: the CPU time that its preempted ones have used and not been given
    uint32_t ended[KEPT_ENDED_THREADS];
    size_t endings;
    RkStackRewriter *rewrite; // or NULL
    void *rewriter_data;
};

RkTagger *rk_tagger_new(RkWriter *writer)
{
    RkTagger *tagger = g_new(RkTagger, 1);
    *tagger = (RkTagger){writer, .timelines = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
                         .joined = g_hash_table_new(NULL, NULL), .owed = g_hash_table_new(NULL, NULL)};
    return tagger;
}

void rk_tagger_free(RkTagger *tagger)
{
    g_hash_table_unref(tagger->timelines);
    g_hash_table_unref(tagger->joined);
    g_hash_table_unref(tagger->owed);
    g_free(tagger);
}

static void activate(RkTagger *tagger)
{
    if (!tagger->is_active)
        rk_writer_add_feature(tagger->writer, RK_TAGS_FEATURE);
    tagger->is_active = true;
}

RkThreadTags *rk_tagger_change(RkTagger *tagger, uint32_t thread, int64_t time)
{
    activate(tagger);
    GArray *changes = g_hash_table_lookup(tagger->timelines, GUINT_TO_POINTER(thread));
    Change change = changes ? g_array_index(changes, Change, changes->len - 1) : (Change){.time = time};
    change = (Change){MAX(time, change.time), .tags = change.tags};
    if (!changes)
        g_hash_table_insert(tagger->timelines, GUINT_TO_POINTER(thread),
                            changes = g_array_new(false, false, sizeof(Change)));
    g_array_append_val(changes, change);
    return &g_array_index(changes, Change, changes->len - 1).tags;
}

void rk_tagger_set_rewriter(RkTagger *tagger, RkStackRewriter *rewrite, void *data)
{
    activate(tagger);
    tagger->rewrite = rewrite;
    tagger->rewriter_data = data;
}

// How many changes there have been by `time`.
static size_t count_until(const GArray *timeline, int64_t time)
{
    const Change *changes = (const Change *)timeline->data;
    if (changes[timeline->len - 1].time <= time)
        return timeline->len;
    return RK_PARTITION_POINT(i, timeline->len, changes[i].time <= time);
}

uint32_t rk_tagger_join(RkTagger *tagger, uint32_t under, uint32_t stack)
{
    if (!under || !stack)
        return stack;
    // GLib hashes the lower half, so both numbers must reach it.
    void *key = GSIZE_TO_POINTER((uint64_t)under << 32 | (stack + under * 0x9e3779b1U));
    uint32_t joined = GPOINTER_TO_UINT(g_hash_table_lookup(tagger->joined, key));
    if (joined)
        return joined;
    uint32_t parent = stack, site = rk_writer_pop_site(tagger->writer, &parent);
    joined = rk_writer_stack(tagger->writer, rk_tagger_join(tagger, under, parent) ?: under, site);
    if (!parent)
        rk_writer_add_splice(tagger->writer, joined);
    g_hash_table_insert(tagger->joined, key, GUINT_TO_POINTER(joined));
    return joined;
}

// Gives `*stack` its final value, and returns the values of the tags or NULL.
static const int64_t *apply(RkTagger *tagger, RkPacketType type, uint32_t thread, int64_t time, uint32_t *stack)
{
    const GArray *changes = g_hash_table_lookup(tagger->timelines, GUINT_TO_POINTER(thread));
    size_t count = changes ? count_until(changes, time) : 0;
    const RkThreadTags *tags = count ? &g_array_index(changes, Change, count - 1).tags : NULL;
    if (tagger->rewrite && type != RK_PACKET_CLOCK)
        *stack = tagger->rewrite(tagger->rewriter_data, *stack, tags ? tags->region_site : 0);
    if (!tags)
        return NULL;
    *stack = rk_tagger_join(tagger, tags->under, *stack);
    return tags->values;
}

uint32_t rk_tagger_final_stack(RkTagger *tagger, RkPacketType type, int64_t time, uint32_t thread, uint32_t stack)
{
    apply(tagger, type, thread, time, &stack);
    return stack;
}

void rk_tagger_add_packet(RkTagger *tagger, RkPacketType type, int64_t time, uint32_t thread, const int64_t *values)
{
    if (!tagger->is_active) {
        rk_writer_add_packet(tagger->writer, type, time, thread, values);
        return;
    }
    uint32_t stack = rk_writer_stack_in(tagger->writer, type, values);
    const int64_t *tags = apply(tagger, type, thread, time, &stack);
    rk_writer_add_tagged(tagger->writer, type, time, thread, values, stack, tags);
}

// Returns the new sum.
static int64_t add_to_owed(RkTagger *tagger, const Change *change, int64_t amount)
{
    void *name = GSIZE_TO_POINTER(change->tags.values[RK_TAG_REGION]);
    int64_t owed = (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(tagger->owed, name)) + amount;
    g_hash_table_insert(tagger->owed, name, GSIZE_TO_POINTER(owed));
    return owed;
}

void rk_tagger_note_preemption(RkTagger *tagger, uint32_t thread, int64_t length)
{
    GArray *changes = g_hash_table_lookup(tagger->timelines, GUINT_TO_POINTER(thread));
    Change *last = &g_array_index(changes, Change, changes->len - 1);
    last->unpreempted = MAX(length, 1);
    add_to_owed(tagger, last, length);
}

// Of the thread's recent stays in regions of the same name and place, the one nearest in length; or NULL.
static const Change *find_like(const GArray *timeline, const Change *own)
{
    const Change *changes = (const Change *)timeline->data, *best = NULL;
    int64_t least = MAX(own->unpreempted / 2, LIKE_NANOSECONDS);
    size_t place = own - changes, end = MIN(place + KEPT_CHANGES / 2, timeline->len - 1);
    for (const Change *other = own - MIN(place, KEPT_CHANGES / 2); other < changes + end; other++) {
        int64_t difference = ABS(other[1].time - other->time - own->unpreempted);
        if (difference < least && !other->unpreempted && other->tags.began_at == own->tags.began_at &&
            other->tags.values[RK_TAG_REGION] == own->tags.values[RK_TAG_REGION]) {
            best = other;
            least = difference;
        }
    }
    return best;
}

// The time whose tags a span of CPU time gets, if its sample was taken at `seen`.
static int64_t unbiased_time(RkTagger *tagger, const RkClockPacket *packet, int64_t seen)
{
    const GArray *changes = g_hash_table_lookup(tagger->timelines, GUINT_TO_POINTER(packet->thread));
    size_t count = changes ? count_until(changes, seen) : 0;
    const Change *own = count ? &g_array_index(changes, Change, count - 1) : NULL;
    if (!own || !own->unpreempted)
        return seen;
    int64_t length = packet->microseconds * 1000;
    const Change *like = add_to_owed(tagger, own, 0) < length / 2 ? find_like(changes, own) : NULL;
    add_to_owed(tagger, own, like ? 0 : -length);
    return like ? like->time : seen;
}

void rk_tagger_add_clock(RkTagger *tagger, RkClockPacket *packet, int64_t seen)
{
    if (tagger->is_active && (packet->state == RK_STATE_USER || packet->state == RK_STATE_SYSTEM))
        seen = unbiased_time(tagger, packet, seen);
    if (tagger->is_active)
        packet->tags = apply(tagger, RK_PACKET_CLOCK, packet->thread, seen, &packet->stack);
    rk_writer_add_clock(tagger->writer, packet);
}

__attribute__((noinline)) static void add_tagged_heap(RkTagger *tagger, RkHeapWriter *heap, RkLiveHeap *live,
                                                      RkHeapPacket packet)
{
    packet.tags = apply(tagger, RK_PACKET_HEAP, packet.thread, packet.time, &packet.stack);
    rk_heap_writer_add(heap, live, &packet);
}

void rk_tagger_add_heap(RkTagger *tagger, RkHeapWriter *heap, RkLiveHeap *live, const RkHeapPacket *packet)
{
    if (G_UNLIKELY(tagger->is_active))
        add_tagged_heap(tagger, heap, live, *packet);
    else
        rk_heap_writer_add(heap, live, packet);
}

void rk_tagger_forget(RkTagger *tagger, int64_t time)
{
    GHashTableIter timelines;
    g_hash_table_iter_init(&timelines, tagger->timelines);
    for (GArray *changes; g_hash_table_iter_next(&timelines, NULL, (void **)&changes);) {
        size_t old = count_until(changes, time - KEPT_NANOSECONDS);
        if (old > KEPT_CHANGES)
            g_array_remove_range(changes, 0, old - KEPT_CHANGES);
    }
}

bool rk_tagger_has_tags(const RkTagger *tagger, uint32_t thread)
{
    return g_hash_table_contains(tagger->timelines, GUINT_TO_POINTER(thread));
}

void rk_tagger_end_thread(RkTagger *tagger, uint32_t thread)
{
    if (!rk_tagger_has_tags(tagger, thread))
        return;
    uint32_t *oldest = &tagger->ended[tagger->endings++ % KEPT_ENDED_THREADS];
    g_hash_table_remove(tagger->timelines, GUINT_TO_POINTER(*oldest));
    *oldest = thread;
}
