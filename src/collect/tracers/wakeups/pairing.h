// Finds the signal that ended a wait, by the rules of the kind of object:
//
//   mutex, rwlock      the last release during the wait
//   condition, futex   the first signal during the wait that has woken nobody else
//   semaphore          the oldest post that has not been taken
//   signal             the first of its number during the wait, or else the last before it
//   barrier            the last arrival of the round
//   pipe, socket       the write of the first byte, or with MSG_WAITALL of the last; see also writing_ends.h
//   a full one         the last read
#pragma once

#include "collect/tracers/wakeups/wait_objects.h"

// `wake` has the record's time, thread and amount. The record is an RK_WAKEUP_SIGNAL.
void rk_note_signal(RkWaitObject *object, const RkWakeupRecord *record, RkWake wake);

// The same for an RK_WAKEUP_READING, or the RK_WAKEUP_WAIT of a read that has yet to take its data.
void rk_note_read(RkWaitObject *object, const RkWakeupRecord *record, RkWake wake);

// Takes what an RK_WAKEUP_WAIT has taken. The time of the result is 0 if no signal is known.
RkWake rk_pair_wait(RkWaitObject *object, const RkWakeupRecord *record);

// The same for a read. If it took several writes, each thread's last is appended to `writes`.
RkWake rk_pair_read(RkWaitObject *object, const RkWakeupRecord *record, GArray *writes);

// What has let an RK_WAKEUP_WRITTEN end that was off the CPU. Nothing has, if it was only preempted.
RkWake rk_pair_write(const RkWaitObject *object, const RkWakeupRecord *record);

// What has made a descriptor ready to be read. Takes nothing.
RkWake rk_pair_poll(const RkWaitObject *object, RkWakeType type, const RkWakeupRecord *record);

// `wake`, if it came while the call waited.
static inline RkWake rk_wake_during(RkWake wake, const RkWakeupRecord *record)
{
    return wake.time > record->start ? wake : (RkWake){0};
}
