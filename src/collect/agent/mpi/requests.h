// What is to be remembered of a request or a matched message, by its handle: receives that are under way, and
// persistent requests.
//
// MPI frees a handle inside the call that completes it, and another thread may be given it again before that call has
// returned. So a look-up says when its call began, and finds the entry that was the newest then.
#pragma once

#include "collect/agent/mpi/peers.h"

typedef struct {
    RkMpiType type;
    int peer;
    int64_t sent;
    int64_t received;
    int tag;
    uint32_t communicator;
} RkMpiTransfer;

typedef enum { RK_MPI_ONCE, RK_MPI_PERSISTENT, RK_MPI_MESSAGE } RkMpiHandleKind;

typedef struct RkMpiEntry RkMpiEntry;
struct RkMpiEntry {
    RkMpiEntry *next;
    RkWord handle;
    uint64_t birth;

    // These are for the thread that has the handle.
    RkMpiHandleKind kind;
    RkMpiTransfer transfer;
    bool is_from_nobody;
    RkMpiPeers *senders; // held, for a receive from any source
    uint64_t receive_id; // of a receive that `collect` is waiting to hear the end of; or 0
};

// Counts up, from 1.
uint64_t rk_mpi_next_number(void);
uint64_t rk_mpi_last_number(void);

// NULL, and counted as a loss, if memory has run out.
RkMpiEntry *rk_mpi_entry_add(RkWord handle, RkMpiHandleKind kind, const RkMpiTransfer *transfer);

// `began` is what `rk_mpi_last_number` gave before the call. NULL if there is none.
RkMpiEntry *rk_mpi_entry_find(RkWord handle, uint64_t began);

void rk_mpi_entry_rename(RkMpiEntry *entry, RkWord handle);
void rk_mpi_entry_remove(RkMpiEntry *entry);

enum { RK_MPI_FEW_REQUESTS = 128 };

// The requests given to a call, as they were before it, with room for a status each.
typedef struct {
    size_t count; // 0 if none of them can have an entry
    uint64_t began;
    RkWord *handles;
    void *statuses;
    RkWord room[RK_MPI_FEW_REQUESTS * (1 + RK_MPI_LARGEST_STATUS / sizeof(RkWord))];
} RkMpiRequests;

void rk_mpi_requests_note(RkMpiRequests *requests, RkWord array, int count);
RkMpiEntry *rk_mpi_requests_find(const RkMpiRequests *requests, size_t index);
void rk_mpi_requests_clear(RkMpiRequests *requests);
