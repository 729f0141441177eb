// A wait for a condition ends by taking a mutex again, which is contention if another thread holds it. libc does both
// in one call, so the threads that signal and unlock leave their times for the waiter to find.
#pragma once

#include "collect/agent/threads/call_timer.h"

// Before any timed call.
void rk_note_release(const RkTimedCall *call);

// After a call that has returned 0: when it began to wait for the mutex, or 0 if it did not.
int64_t rk_retake_start(const RkTimedCall *call);
