#include "metrics/query/parts.h"

#include "base/idioms.h"
#include "metrics/define/binding.h"
#include "metrics/query/overall_pass.h"

// Beyond this, the accumulators of all the parts would cost more than reading the packets again.
enum { SHARING_BUDGET_BYTES = 32 << 20 };

struct RkParts {
    GPtrArray *filters;
    GPtrArray *waiting;
};

// Its parts take their shares in order.
typedef struct {
    // What was asked.
    RkPacketType type;
    GPtrArray *aggregates;
    bool fold_inlined, unspliced_stacks;

    RkPartsScan scan;
    unsigned first_filter;
    size_t next_part, part_count;
} Waiting;

static void free_waiting(void *data)
{
    Waiting *waiting = data;
    g_ptr_array_unref(waiting->aggregates);
    g_ptr_array_unref(waiting->scan.aggregates);
    g_ptr_array_unref(waiting->scan.accumulators);
    g_free(waiting->scan.seen);
    g_free(waiting);
}

RkParts *rk_parts_new(void)
{
    RkParts *parts = g_new(RkParts, 1);
    *parts = (RkParts){g_ptr_array_new(), g_ptr_array_new_with_free_func(free_waiting)};
    return parts;
}

void rk_parts_add(RkParts *parts, const RkFilter *filter)
{
    g_ptr_array_add(parts->filters, rk_unconst(filter));
}

void rk_parts_free(RkParts *parts)
{
    g_ptr_array_unref(parts->filters);
    g_ptr_array_unref(parts->waiting);
    g_free(parts);
}

static bool find_filter(const RkQuery *query, unsigned *index)
{
    return query->parts && g_ptr_array_find(query->parts->filters, query->filter, index);
}

size_t rk_parts_choose(const RkScanResult *scanned, RkPacketType type, const RkFilter *filters[RK_MAX_PARTS])
{
    const RkQuery *query = scanned->query;
    unsigned first;
    filters[0] = query->filter;
    if (!find_filter(query, &first))
        return 1;
    size_t bytes_each = scanned->stack_count * sizeof(RkPartSet);
    for (size_t i = 0; i < scanned->aggregates->len; i++) {
        const RkAggregate *aggregate = scanned->aggregates->pdata[i];
        // `overall()` has another value in each part.
        if (rk_aggregate_needs_overall_pass(scanned->packets, aggregate))
            return 1;
        bytes_each += aggregate->type == type ? scanned->stack_count * sizeof(int64_t) : 0;
    }
    size_t count = MIN(query->parts->filters->len - first, CLAMP(SHARING_BUDGET_BYTES / bytes_each, 1, RK_MAX_PARTS));
    for (size_t i = 1; i < count; i++)
        filters[i] = query->parts->filters->pdata[first + i];
    return count;
}

// Returns whether any part is still to come. A plan lists an aggregate for each part in turn, so the first one that is
// left is this part's.
static bool take_share(Waiting *waiting, RkScanResult *scanned)
{
    const RkPartsScan *scan = &waiting->scan;
    for (size_t i = 0; i < scan->aggregates->len; i++) {
        void **own = &scanned->accumulators->pdata[rk_aggregate_number(scanned->metrics, scan->aggregates->pdata[i])];
        *own = *own ?: g_steal_pointer(&scan->accumulators->pdata[i]);
    }
    for (size_t stack = 0; stack < scanned->stack_count; stack++)
        scanned->seen[stack] |= scan->seen[stack] >> waiting->next_part & 1;
    return ++waiting->next_part < waiting->part_count;
}

void rk_parts_share_out(RkScanResult *scanned, RkPacketType type, RkPartsScan scan, size_t part_count)
{
    const RkQuery *query = scanned->query;
    Waiting *waiting = g_new(Waiting, 1);
    *waiting = (Waiting){type,
                         g_ptr_array_ref(scanned->aggregates),
                         query->fold_inlined,
                         query->unspliced_stacks,
                         scan,
                         .part_count = part_count};
    if (take_share(waiting, scanned) && find_filter(query, &waiting->first_filter))
        g_ptr_array_add(query->parts->waiting, waiting);
    else
        free_waiting(waiting);
}

static bool asks_the_same(const Waiting *waiting, const RkScanResult *scanned)
{
    const GPtrArray *a = waiting->aggregates, *b = scanned->aggregates;
    return waiting->fold_inlined == scanned->query->fold_inlined &&
           waiting->unspliced_stacks == scanned->query->unspliced_stacks && a->len == b->len &&
           (a->len == 0 || memcmp(a->pdata, b->pdata, a->len * sizeof *a->pdata) == 0);
}

bool rk_parts_take(RkScanResult *scanned, RkPacketType type)
{
    unsigned filter;
    GPtrArray *all = find_filter(scanned->query, &filter) ? scanned->query->parts->waiting : NULL;
    for (size_t i = 0; all && i < all->len; i++) {
        Waiting *waiting = all->pdata[i];
        if (waiting->type != type || waiting->first_filter + waiting->next_part != filter ||
            !asks_the_same(waiting, scanned))
            continue;
        if (!take_share(waiting, scanned))
            g_ptr_array_remove_index(all, i);
        return true;
    }
    return false;
}
