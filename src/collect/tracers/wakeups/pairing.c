#include "collect/tracers/wakeups/pairing.h"

#include "collect/shared/syscall.h"

#include <errno.h>

enum { MOST_NOTIFICATIONS = 256, MOST_TOKENS = 1 << 16 };

// The capacity of a pipe, unless F_SETPIPE_SZ has changed it. It is full at half of that if no two writes share a page.
enum { PIPE_BYTES = 65536, PAGE_BYTES = 4096 };

// A signal is timed before its call, so it may end a wait that began a little later.
#define SIGNAL_LEAD RK_MILLISECOND

// Data that a reader never found, although it was announced so long before, went to a reader that is not recorded.
#define STALE_DATA (100 * RK_MILLISECOND)

void rk_note_signal(RkWaitObject *object, const RkWakeupRecord *record, RkWake wake)
{
    switch (record->type) {
    case RK_WAKE_CONDITION:
    case RK_WAKE_FUTEX:
    case RK_WAKE_SIGNAL:
        rk_wakes_push(object, wake, MOST_NOTIFICATIONS, false);
        break;
    case RK_WAKE_SEMAPHORE: // its value tells of posts that were not seen
        rk_wakes_push(object, (RkWake){.amount = (int64_t)record->other - object->queued}, MOST_TOKENS, true);
        rk_wakes_push(object, wake, MOST_TOKENS, true);
        break;
    case RK_WAKE_BARRIER:
    case RK_WAKE_CONNECT:
        rk_wakes_push(object, wake, MOST_TOKENS, false);
        if (record->type == RK_WAKE_BARRIER && object->queued < (int64_t)record->other)
            return;
        break;
    case RK_WAKE_PIPE:
    case RK_WAKE_SOCKET:
    case RK_WAKE_EVENTFD: // nothing takes from the queue if the reader is not recorded
        rk_wakes_push(object, wake, object->room.time ? MOST_TOKENS : MOST_NOTIFICATIONS, true);
        object->filled = object->queued;
        break;
    default:
        break;
    }
    object->last = wake;
}

void rk_note_read(RkWaitObject *object, const RkWakeupRecord *record, RkWake wake)
{
    object->is_being_read = record->action == RK_WAKEUP_READING;
    // A read makes room as it starts, unless it had to wait for its data, and then for a CPU.
    const RkWake *first = rk_wakes_at(object, 0);
    if (!object->is_being_read && !(first && first->time > record->start))
        wake.time = record->start;
    object->room = wake;
}

RkWake rk_pair_write(const RkWaitObject *object, const RkWakeupRecord *record)
{
    if (record->error == EPIPE)
        return rk_wake_during(object->abandoned, record);
    if (object->filled < PAGE_BYTES)
        return (RkWake){0};
    // It has preempted the reader, whose call began earlier and has yet to return.
    RkWake room = object->room;
    if (room.time <= record->start && object->is_being_read && object->queued > PIPE_BYTES / 2)
        room.time = record->header.time;
    return rk_wake_during(room, record);
}

static RkWake take_notification(RkWaitObject *object, const RkWakeupRecord *record)
{
    RkWake *wake = rk_wakes_first_after(object, record->start);
    if (wake)
        return rk_wakes_take_from(object, wake, 1);
    RkWake last = object->last;
    if (last.time <= record->start - SIGNAL_LEAD)
        return (RkWake){0};
    last.time = MAX(last.time, record->start + 1);
    return last;
}

// Two takers may report in the other order than they took, so one that has blocked passes over older posts.
static RkWake take_token(RkWaitObject *object, const RkWakeupRecord *record)
{
    RkWake *wake = record->has_blocked ? rk_wakes_first_after(object, record->start) : NULL;
    if (wake)
        return rk_wakes_take_from(object, wake, 1);
    RkWake oldest = rk_wakes_take(object, 1, INT64_MAX);
    return record->has_blocked && object->last.time > record->start ? object->last : oldest;
}

// A unix socket knows its peer's process, so a client that is not recorded takes no other's place.
static RkWake take_connection(RkWaitObject *object, const RkWakeupRecord *record)
{
    for (size_t i = 0; record->other && rk_wakes_at(object, i); i++)
        if (rk_wakes_at(object, i)->pid == record->pid && rk_wakes_at(object, i)->amount)
            return rk_wakes_take_from(object, rk_wakes_at(object, i), 1);
    return record->other ? (RkWake){0} : take_token(object, record);
}

// Signals of one number merge while they are pending.
static RkWake take_signal(RkWaitObject *object, const RkWakeupRecord *record)
{
    RkWake found = {0};
    for (size_t i = 0; rk_wakes_at(object, i) && found.time <= record->start; i++) {
        RkWake *wake = rk_wakes_at(object, i);
        if (wake->amount && (!record->signal || wake->other == record->signal)) {
            found = *wake;
            wake->amount = 0;
        }
    }
    return found;
}

static void list_writes(const RkWaitObject *object, int64_t amount, GArray *writes)
{
    for (size_t i = 0; amount > 0 && rk_wakes_at(object, i); i++) {
        const RkWake *wake = rk_wakes_at(object, i);
        if (!wake->amount)
            continue;
        amount -= wake->amount;
        size_t place = writes->len;
        while (place > 0 && g_array_index(writes, RkWake, place - 1).thread != wake->thread)
            place--;
        if (place)
            g_array_index(writes, RkWake, place - 1) = *wake;
        else
            g_array_append_vals(writes, wake, 1);
    }
}

RkWake rk_pair_read(RkWaitObject *object, const RkWakeupRecord *record, GArray *writes)
{
    bool awaits_all = record->other;
    if (record->has_blocked && !awaits_all && rk_wakes_first_after(object, record->start))
        rk_wakes_drop_before(object, record->start);
    RkWake first = rk_wakes_at(object, 0) ? *rk_wakes_at(object, 0) : (RkWake){0};
    if (first.amount < record->amount)
        list_writes(object, record->amount, writes);
    // A read that has not waited depends on the last write whose data was there.
    RkWake last = rk_wakes_take(object, record->amount, awaits_all ? INT64_MAX : record->start);
    if (record->is_drained)
        rk_wakes_drop_before(object, record->start - STALE_DATA);
    return last.time ? last : first;
}

RkWake rk_pair_wait(RkWaitObject *object, const RkWakeupRecord *record)
{
    switch (record->type) {
    case RK_WAKE_CONDITION:
    case RK_WAKE_FUTEX:
        return take_notification(object, record);
    case RK_WAKE_SEMAPHORE:
        return take_token(object, record);
    case RK_WAKE_CONNECT:
        return take_connection(object, record);
    case RK_WAKE_SIGNAL:
        return take_signal(object, record);
    case RK_WAKE_BARRIER: // the last to arrive finds its own signal, even if it was preempted in the call
        return object->last.time > record->start - SIGNAL_LEAD ? object->last : (RkWake){0};
    case RK_WAKE_THREAD_START:
    case RK_WAKE_JOIN: { // once only: the key will serve another thread
        RkWake last = object->last;
        object->last = (RkWake){0};
        return last;
    }
    default:
        return rk_wake_during(object->last, record);
    }
}

RkWake rk_pair_poll(const RkWaitObject *object, RkWakeType type, const RkWakeupRecord *record)
{
    // An edge-triggered epoll waits although older data is there, and a signalfd although other signals have come.
    const RkWake *wake =
        record->has_blocked || type == RK_WAKE_SIGNAL ? rk_wakes_first_after(object, record->start) : NULL;
    wake = wake ?: rk_wakes_at(object, 0);
    return wake ? *wake : (RkWake){0};
}
