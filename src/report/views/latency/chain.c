#include "report/views/latency/chain.h"

typedef enum { BY_THREAD, BY_FUNCTION } Level;

typedef struct {
    const RkChainLink *links;
    const int64_t *before; // by link: the time of all earlier ones
    int64_t shortest;
    GArray *ends;
} Chain;

static int compare_links(const void *left, const void *right)
{
    const RkChainLink *a = left, *b = right;
    if (a->recording->experiment != b->recording->experiment)
        return a->recording->experiment < b->recording->experiment ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

static int64_t time_of(const Chain *chain, size_t first, size_t end)
{
    return chain->before[end] - chain->before[first];
}

static const void *key_of(const Chain *chain, size_t link, Level level)
{
    return level == BY_THREAD ? (const void *)chain->links[link].thread : chain->links[link].function;
}

typedef struct {
    size_t last_link;
    int64_t time;
} Part;

// A pool is cut where all the threads so far have had their last turn in it, as between the phases of a program.
static void add_pool(const Chain *chain, size_t first, size_t end, Level level)
{
    g_autoptr(GHashTable) parts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (size_t i = first; i < end; i++) {
        Part *part = g_hash_table_lookup(parts, key_of(chain, i, level));
        if (!part)
            g_hash_table_insert(parts, (void *)key_of(chain, i, level), part = g_new0(Part, 1));
        *part = (Part){i, part->time + chain->links[i].time};
    }
    int64_t whole = time_of(chain, first, end);
    for (size_t i = first, reach = first; i < end; i++) {
        const Part *part = g_hash_table_lookup(parts, key_of(chain, i, level));
        // A coordinator, whose turns are brief, takes part in all phases.
        if (part->time > whole / 20)
            reach = MAX(reach, part->last_link);
        if (i + 1 == end || (reach <= i && time_of(chain, first, i + 1) >= chain->shortest)) {
            first = i + 1;
            g_array_append_val(chain->ends, first);
        }
    }
}

static void add_steps(const Chain *chain, size_t first, size_t end, Level level)
{
    size_t pooled = first;
    for (size_t run_end = first; first < end; first = run_end) {
        while (run_end < end && key_of(chain, run_end, level) == key_of(chain, first, level))
            run_end++;
        if (time_of(chain, first, run_end) < chain->shortest)
            continue;
        add_pool(chain, pooled, first, level);
        if (level == BY_THREAD)
            add_steps(chain, first, run_end, BY_FUNCTION);
        else
            g_array_append_val(chain->ends, run_end);
        pooled = run_end;
    }
    add_pool(chain, pooled, end, level);
}

// The key that has most of the time, if that is over half of it; otherwise NULL.
static const void *majority(const Chain *chain, size_t first, size_t end, Level level)
{
    const void *leader = NULL;
    int64_t lead = 0, time = 0;
    for (size_t i = first; i < end; i++) {
        lead += key_of(chain, i, level) == leader ? chain->links[i].time : -chain->links[i].time;
        if (lead < 0) {
            leader = key_of(chain, i, level);
            lead = -lead;
        }
    }
    for (size_t i = first; i < end; i++)
        time += key_of(chain, i, level) == leader ? chain->links[i].time : 0;
    return 2 * time > time_of(chain, first, end) ? leader : NULL;
}

// Steps that would read alike become one, and a very short one joins its neighbour.
static GArray *join_steps(const Chain *chain)
{
    GArray *joined = g_array_new(false, false, sizeof(size_t));
    const void *last_thread = NULL, *last_function = NULL;
    for (size_t i = 0, first = 0; i < chain->ends->len; first = g_array_index(chain->ends, size_t, i++)) {
        size_t end = g_array_index(chain->ends, size_t, i);
        const void *thread = majority(chain, first, end, BY_THREAD),
                   *function = majority(chain, first, end, BY_FUNCTION);
        bool is_short = time_of(chain, first, end) < chain->shortest / 4;
        bool is_alike = thread == last_thread && function == last_function && (thread || function);
        if (joined->len > 0 && (is_short || is_alike || time_of(chain, 0, first) < chain->shortest / 4))
            g_array_set_size(joined, joined->len - 1);
        g_array_append_val(joined, end);
        if (!is_short) {
            last_thread = thread;
            last_function = function;
        }
    }
    return joined;
}

GArray *rk_chain_condense(GArray *links, int64_t shortest)
{
    g_array_sort(links, compare_links);
    g_autofree int64_t *before = g_new0(int64_t, links->len + 1);
    for (size_t i = 0; i < links->len; i++)
        before[i + 1] = before[i] + g_array_index(links, RkChainLink, i).time;
    g_autoptr(GArray) ends = g_array_new(false, false, sizeof(size_t));
    Chain chain = {(const RkChainLink *)links->data, before, shortest, ends};
    add_steps(&chain, 0, links->len, BY_THREAD);
    return join_steps(&chain);
}
