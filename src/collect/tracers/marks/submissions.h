// The stacks that submitted the most recent tickets.
#pragma once

#include "collect/watch/tracer.h"

typedef struct RkSubmissions RkSubmissions;

// Borrows the context.
RkSubmissions *rk_submissions_new(const RkTracerContext *context);
void rk_submissions_free(RkSubmissions *submissions);

typedef struct {
    uint64_t ticket;
    int64_t time;
    uint32_t thread;
    uint32_t stack; // the thread's own
    uint32_t under; // that of the ticket which the thread is working for, or 0
} RkSubmission;

// Also writes its packet.
void rk_submissions_add(RkSubmissions *submissions, const RkSubmission *submission);

// The stack under which the ticket's work is to stand. 0 for ticket 0, and with a warning for one that is not known.
uint32_t rk_submissions_find(RkSubmissions *submissions, uint64_t ticket);
