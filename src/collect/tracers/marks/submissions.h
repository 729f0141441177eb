// The stacks that submitted the most recent tickets.
#pragma once

#include "collect/code/modules.h"

typedef struct RkTickets RkTickets;

// Borrows both.
RkTickets *rk_tickets_new(RkWriter *writer, RkModules *modules);
void rk_tickets_free(RkTickets *tickets);

typedef struct {
    uint64_t ticket;
    int64_t time;
    uint32_t thread;
    uint32_t stack; // the thread's own
    uint32_t under; // that of the ticket which the thread is working for, or 0
} RkSubmission;

// Also writes its packet.
void rk_tickets_add(RkTickets *tickets, const RkSubmission *submission);

// The stack under which the ticket's work is to stand. 0 for ticket 0, and with a warning for one that is not known.
uint32_t rk_tickets_find(RkTickets *tickets, uint64_t ticket);
