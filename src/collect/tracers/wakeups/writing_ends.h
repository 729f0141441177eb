// Who holds the writing ends of a pipe or socket, and so who brought about its end of file.
#pragma once

#include "collect/tracers/wakeups/wait_objects.h"
#include "collect/watch/watch.h"

// For an RK_WAKEUP_HOLD and an RK_WAKEUP_CLOSE.
void rk_ends_note_hold(RkWaitObject *object, RkWake wake);
void rk_ends_note_close(RkWaitObject *object, RkWake wake);

// A process's end closes whatever it still holds. The second is for one that has not announced it.
void rk_ends_note_exit(RkWaitObjects *objects, RkWake exit);
void rk_ends_note_death(RkWaitObjects *objects, RkProcess *process, int64_t time);

// The last close, for a call that has met the end of the file. Its time is 0 if that cannot be told.
RkWake rk_ends_last_close(RkWaitObjects *objects, RkWatch *watch, RkWaitObject *object, RkWakeType type,
                          const RkWakeupRecord *record);

// Appends each thread's last close to `wakes`.
void rk_ends_list_closes(const RkWaitObject *object, GArray *wakes);
