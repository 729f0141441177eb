// What the agent says of MPI calls.
#pragma once

#include "collect/shared/mpi_calls.h"
#include "collect/shared/protocol.h"

typedef enum {
    RK_MPI_MADE,      // a call, or one of its transfers. With a receive id it is a receive whose message is yet to come
    RK_MPI_ARRIVED,   // that receive id's `peer`, `tag` and `received`
    RK_MPI_ABANDONED, // that receive id's request was freed, so nothing will tell what came
    RK_MPI_WORLD,     // MPI has started: `peer` is the rank, and `sent` the number of ranks
    RK_MPI_FOREIGN,   // the library's binary interface is unknown
} RkMpiAction;

// Its time is the call's end.
typedef struct {
    RkRecord header;
    uint8_t action;
    uint8_t type : 7;  // RkMpiType
    bool is_first : 1; // of the call's transfers
    uint16_t call;
    int32_t peer;
    int64_t duration;
    int64_t sent;
    int64_t received;
    uint64_t receive_id;
    int32_t tag;
    uint32_t communicator; // see rk_mpi_peers_number
} RkMpiRecord;

enum { RK_MPI_NO_PEER = -1, RK_MPI_NO_TAG = -1 };
