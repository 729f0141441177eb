// Recording a process that is already running (-P). Nothing is loaded into it, and it is never stopped or signalled.
#pragma once

#include "collect/watch/watch.h"

// Whether there is such a process to attach to.
bool rk_attach_check(pid_t pid, GError **error);

// Starts watching its threads and, unless -F is off, its descendants.
void rk_attach(RkWatch *watch, pid_t pid);
