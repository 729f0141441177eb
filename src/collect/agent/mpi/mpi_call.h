// One traced MPI call, which lives in its wrapper's frame.
//
// MPI is asked about a call's parameters only after the call has succeeded, so that a bad one fails as it always did.
#pragma once

#include "collect/agent/mpi/requests.h"
#include "collect/agent/threads/traced_call.h"
#include "collect/shared/mpi_records.h"

// No function has more parameters. Each wrapper passes this many words on, and the function ignores those it lacks.
enum { RK_MPI_WORDS = 13 };
#define RK_MPI_PARAMETERS                                                                                         \
    RkWord a, RkWord b, RkWord c, RkWord d, RkWord e, RkWord f, RkWord g, RkWord h, RkWord i, RkWord j, RkWord k, \
        RkWord l, RkWord m
#define RK_MPI_ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m

typedef int RkMpiFunction(RK_MPI_PARAMETERS);

// One of the two names of a function in calls.h.
typedef struct {
    _Atomic(RkMpiFunction *) real; // NULL until its first call; the rest is set before
    uint16_t number;
    RkMpiPattern pattern;
    bool has_large_counts;
    uint8_t places['z' - 'A' + 1]; // by role: the parameter's, from 1; or 0
} RkMpiSymbol;

typedef struct {
    const RkMpiSymbol *symbol;
    RkWord words[RK_MPI_WORDS];
    bool is_recorded;
    bool is_told;
    int result;
    int64_t start;
    int64_t end;
} RkMpiCall;

static inline bool rk_mpi_has(const RkMpiCall *call, char role)
{
    return call->symbol->places[role - 'A'] != 0;
}

// The index in `words` of a parameter that the function has.
static inline size_t rk_mpi_index(const RkMpiCall *call, char role)
{
    return call->symbol->places[role - 'A'] - 1;
}

// 0 if the function has no such parameter.
static inline RkWord rk_mpi_word(const RkMpiCall *call, char role)
{
    return rk_mpi_has(call, role) ? call->words[rk_mpi_index(call, role)] : 0;
}

static inline int rk_mpi_int(const RkMpiCall *call, char role)
{
    return (int)rk_mpi_word(call, role);
}

static inline int64_t rk_mpi_count(const RkMpiCall *call, char role)
{
    return call->symbol->has_large_counts ? rk_mpi_word(call, role) : rk_mpi_int(call, role);
}

static inline int rk_mpi_request_count(const RkMpiCall *call)
{
    return rk_mpi_has(call, 'k') ? rk_mpi_int(call, 'k') : 1;
}

// What the call has stored through a pointer to `int`.
static inline int rk_mpi_output(const RkMpiCall *call, char role, size_t index)
{
    return ((const int *)call->words[rk_mpi_index(call, role)])[index];
}

// The same for a pointer to handles.
static inline RkWord rk_mpi_handle_in(const RkMpiCall *call, char role, size_t index)
{
    return rk_mpi_handle_at(call->words[rk_mpi_index(call, role)], index);
}

static inline int rk_mpi_pass_on(const RkMpiCall *call)
{
    const RkWord *w = call->words;
    return call->symbol->real(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12]);
}

// mpi_call.c

// Makes and times the call. Returns whether it succeeded.
bool rk_mpi_run(RkMpiCall *call);

// Reports one of the call's transfers. The first has all of its time.
void rk_mpi_tell(RkMpiCall *call, const RkMpiTransfer *transfer, uint64_t receive_id);

// The same, unless the call has only made a persistent request: then the transfer is told at each start.
void rk_mpi_tell_or_keep(RkMpiCall *call, const RkMpiTransfer *transfer);

// dispatch.c

// Does all that the function's pattern calls for.
void rk_mpi_trace(RkMpiCall *call);

// messages.c: each of these runs its call.

void rk_mpi_send(RkMpiCall *call);
void rk_mpi_fetch(RkMpiCall *call);
void rk_mpi_update(RkMpiCall *call);
void rk_mpi_receive(RkMpiCall *call);
void rk_mpi_match(RkMpiCall *call);
void rk_mpi_start(RkMpiCall *call);

// Fills in a receive's size and, if there are `senders` to choose from, its peer.
void rk_mpi_read_status(const void *status, RkMpiPeers *senders, RkMpiTransfer *transfer);

// request_completion.c

void rk_mpi_complete(RkMpiCall *call);
void rk_mpi_free_request(RkMpiCall *call);

// collectives.c

void rk_mpi_collective(RkMpiCall *call);
