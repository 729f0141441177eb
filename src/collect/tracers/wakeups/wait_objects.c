#include "collect/tracers/wakeups/wait_objects.h"

enum { GENERATION = 1 << 17 };

struct RkWaitObjects {
    GHashTable *recent, *older; // by key
};

static void free_object(void *data)
{
    g_clear_pointer(&((RkWaitObject *)data)->queue, g_array_unref);
    g_clear_pointer(&((RkWaitObject *)data)->closers, g_hash_table_unref);
    g_clear_pointer(&((RkWaitObject *)data)->holders, g_hash_table_unref);
    g_free(data);
}

RkWaitObjects *rk_wait_objects_new(void)
{
    RkWaitObjects *objects = g_new(RkWaitObjects, 1);
    objects->recent = g_hash_table_new_full(NULL, NULL, NULL, free_object);
    objects->older = g_hash_table_new_full(NULL, NULL, NULL, free_object);
    return objects;
}

void rk_wait_objects_free(RkWaitObjects *objects)
{
    g_hash_table_unref(objects->recent);
    g_hash_table_unref(objects->older);
    g_free(objects);
}

RkWaitObject *rk_wait_object(RkWaitObjects *objects, uint64_t key)
{
    void *object = g_hash_table_lookup(objects->recent, GSIZE_TO_POINTER(key));
    if (object)
        return object;
    if (!g_hash_table_steal_extended(objects->older, GSIZE_TO_POINTER(key), NULL, &object))
        object = g_new0(RkWaitObject, 1);
    g_hash_table_insert(objects->recent, GSIZE_TO_POINTER(key), object);
    return object;
}

void rk_wait_objects_forget_idle(RkWaitObjects *objects)
{
    if (g_hash_table_size(objects->recent) < GENERATION)
        return;
    g_hash_table_remove_all(objects->older);
    *objects = (RkWaitObjects){objects->older, objects->recent};
}

static size_t length(const RkWaitObject *object)
{
    return object->queue ? object->queue->len - object->first : 0;
}

RkWake *rk_wakes_at(const RkWaitObject *object, size_t index)
{
    return index < length(object) ? &g_array_index(object->queue, RkWake, object->first + index) : NULL;
}

RkWake rk_wakes_take_from(RkWaitObject *object, RkWake *wake, int64_t amount)
{
    RkWake before = *wake;
    amount = CLAMP(amount, 0, wake->amount);
    wake->amount -= amount;
    object->queued -= amount;
    while (length(object) && rk_wakes_at(object, 0)->amount == 0)
        object->first++;
    if (object->first > object->queue->len / 2) {
        g_array_remove_range(object->queue, 0, object->first);
        object->first = 0;
    }
    return before;
}

void rk_wakes_push(RkWaitObject *object, RkWake wake, size_t most, bool keeps_count)
{
    if (wake.amount <= 0)
        return;
    object->queue = object->queue ?: g_array_new(false, false, sizeof wake);
    g_array_append_val(object->queue, wake);
    object->queued += wake.amount;
    if (length(object) <= most)
        return;
    RkWake *oldest = rk_wakes_at(object, 0);
    if (keeps_count) {
        oldest[1].amount += oldest->amount;
        object->queued += oldest->amount;
    }
    rk_wakes_take_from(object, oldest, oldest->amount);
}

RkWake *rk_wakes_first_after(const RkWaitObject *object, int64_t time)
{
    RkWake *found = NULL;
    for (size_t i = length(object); i > 0 && rk_wakes_at(object, i - 1)->time > time; i--)
        found = rk_wakes_at(object, i - 1)->amount ? rk_wakes_at(object, i - 1) : found;
    return found;
}

RkWake *rk_wakes_last_before(const RkWaitObject *object, int64_t time)
{
    size_t count = length(object);
    while (count > 0 && (rk_wakes_at(object, count - 1)->time > time || !rk_wakes_at(object, count - 1)->amount))
        count--;
    return count ? rk_wakes_at(object, count - 1) : NULL;
}

RkWake rk_wakes_take(RkWaitObject *object, int64_t amount, int64_t time)
{
    RkWake last = {0};
    while (amount > 0 && length(object)) {
        RkWake taken = rk_wakes_take_from(object, rk_wakes_at(object, 0), amount);
        amount -= taken.amount;
        last = taken.time <= time ? taken : last;
    }
    return last;
}

void rk_wakes_take_back(RkWaitObject *object, uint32_t thread, int64_t amount)
{
    size_t count = length(object);
    while (count > 0 && rk_wakes_at(object, count - 1)->thread != thread)
        count--;
    if (count)
        rk_wakes_take_from(object, rk_wakes_at(object, count - 1), amount);
}

void rk_wakes_drop_before(RkWaitObject *object, int64_t time)
{
    while (length(object) && rk_wakes_at(object, 0)->time < time)
        rk_wakes_take_from(object, rk_wakes_at(object, 0), INT64_MAX);
}
