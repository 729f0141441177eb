#include "experiment/write/stamper.h"

#include "experiment/catalog/catalog.h"

// A few packets come late, such as a lock's holder's. So many changes are kept for them however old.
enum { KEPT_CHANGES = 1024, KEPT_ENDED_THREADS = 1024 };
#define KEPT_NANOSECONDS INT64_C(200000000)

typedef struct {
    int64_t time;
    RkTags stamps;
} Change;

struct RkStamper {
    RkWriter *writer;
    RkLogWriter *log;
    const GArray *stacks;
    GHashTable *timelines; // by thread: a GArray of Change, in order
    GHashTable *joined;    // by the two stacks
    uint32_t ended[KEPT_ENDED_THREADS];
    size_t endings;
    RkStackRewriter *rewrite; // or NULL
    void *rewriter_data;
};

RkStamper *rk_stamper_new(RkWriter *writer, RkLogWriter *log, const GArray *stacks)
{
    RkStamper *stamper = g_new(RkStamper, 1);
    *stamper = (RkStamper){writer, log, stacks, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
                           .joined = g_hash_table_new(NULL, NULL)};
    rk_writer_add_feature(writer, RK_TAGS_FEATURE);
    return stamper;
}

void rk_stamper_free(RkStamper *stamper)
{
    g_hash_table_unref(stamper->timelines);
    g_hash_table_unref(stamper->joined);
    g_free(stamper);
}

void rk_stamper_set(RkStamper *stamper, uint32_t thread, int64_t time, const RkTags *stamps)
{
    GArray *changes = g_hash_table_lookup(stamper->timelines, GUINT_TO_POINTER(thread));
    if (changes)
        time = MAX(time, g_array_index(changes, Change, changes->len - 1).time);
    else
        g_hash_table_insert(stamper->timelines, GUINT_TO_POINTER(thread),
                            changes = g_array_new(false, false, sizeof(Change)));
    g_array_append_vals(changes, &(Change){time, *stamps}, 1);
}

void rk_stamper_set_rewriter(RkStamper *stamper, RkStackRewriter *rewrite, void *data)
{
    stamper->rewrite = rewrite;
    stamper->rewriter_data = data;
}

// How many changes there have been by `time`.
static size_t count_until(const GArray *timeline, int64_t time)
{
    const Change *changes = (const Change *)timeline->data;
    size_t low = 0, high = timeline->len;
    if (changes[high - 1].time <= time)
        return high;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (changes[middle].time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t rk_stamper_join(RkStamper *stamper, uint32_t under, uint32_t stack)
{
    if (!under || !stack)
        return stack;
    // GLib hashes the lower half, so both numbers must reach it.
    void *key = GSIZE_TO_POINTER((uint64_t)under << 32 | (stack + under * 0x9e3779b1U));
    uint32_t joined = GPOINTER_TO_UINT(g_hash_table_lookup(stamper->joined, key));
    if (joined)
        return joined;
    RkStack own = g_array_index(stamper->stacks, RkStack, stack);
    joined = rk_writer_stack(stamper->writer, rk_stamper_join(stamper, under, own.parent) ?: under, own.site);
    if (!own.parent)
        rk_log_writer_add(stamper->log, RK_TABLE_SPLICES, &(RkSpliceRow){joined});
    g_hash_table_insert(stamper->joined, key, GUINT_TO_POINTER(joined));
    return joined;
}

uint32_t rk_stamper_apply(RkStamper *stamper, RkPacketType type, RkPacketWriter *file, uint32_t thread, int64_t time,
                          uint32_t stack)
{
    const GArray *changes = g_hash_table_lookup(stamper->timelines, GUINT_TO_POINTER(thread));
    size_t count = changes ? count_until(changes, time) : 0;
    const RkTags *stamps = count ? &g_array_index(changes, Change, count - 1).stamps : NULL;
    if (stamper->rewrite && type != RK_PACKET_CLOCK)
        stack = stamper->rewrite(stamper->rewriter_data, stack, stamps ? stamps->team : 0);
    if (!stamps)
        return stack;
    rk_packet_writer_tag(file, stamps->values);
    return rk_stamper_join(stamper, stamps->under, stack);
}

void rk_stamper_forget(RkStamper *stamper, int64_t time)
{
    GHashTableIter timelines;
    g_hash_table_iter_init(&timelines, stamper->timelines);
    for (GArray *changes; g_hash_table_iter_next(&timelines, NULL, (void **)&changes);) {
        size_t old = count_until(changes, time - KEPT_NANOSECONDS);
        if (old > KEPT_CHANGES)
            g_array_remove_range(changes, 0, old - KEPT_CHANGES);
    }
}

void rk_stamper_end_thread(RkStamper *stamper, uint32_t thread)
{
    if (!g_hash_table_contains(stamper->timelines, GUINT_TO_POINTER(thread)))
        return;
    uint32_t *oldest = &stamper->ended[stamper->endings++ % KEPT_ENDED_THREADS];
    g_hash_table_remove(stamper->timelines, GUINT_TO_POINTER(*oldest));
    *oldest = thread;
}
