// For MPI programs that count for themselves. What arrives is measured in the buffer, not asked of MPI.
#pragma once

#include "support/measure.h"

#include <mpi.h>
#include <string.h>

enum { ROOM = 4096, NOBODY = -1 };

static int rank, ranks;
static _Thread_local char outbox[ROOM], inbox[ROOM];
static _Thread_local struct {
    long sends, receives, sent, received, by_peer;
} tally;

static inline void start_tally(void)
{
    char name[32];
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    snprintf(name, sizeof name, "expected.%d", rank);
    require(dup2(open(name, O_WRONLY | O_CREAT | O_APPEND, 0666), STDOUT_FILENO) >= 0);
    memset(outbox, 1, ROOM);
}

// Empties the buffer.
static inline long bytes_in(char *buffer, size_t size)
{
    long bytes = 0;
    for (size_t i = 0; i < size; i++)
        bytes += buffer[i] != 0;
    memset(buffer, 0, size);
    return bytes;
}

static inline void moved(int peer, long sent, long received)
{
    tally.sent += sent;
    tally.received += received;
    tally.by_peer += (peer + 2) * (sent + received);
}

static inline void gave(int peer, long bytes)
{
    tally.sends++;
    moved(peer, bytes, 0);
}

static inline void got_in(int peer, char *buffer, size_t size)
{
    tally.receives++;
    moved(peer, 0, bytes_in(buffer, size));
}

static inline void got(int peer)
{
    got_in(peer, inbox, ROOM);
}

static inline void expect_tally(const char *function)
{
    expect_within(function, "e.mpisend", (double)tally.sends, 0);
    expect_within(function, "e.mpireceive", (double)tally.receives, 0);
    expect_within(function, "e.mpibytessent", (double)tally.sent, 0);
    expect_within(function, "e.mpibytesrecv", (double)tally.received, 0);
    expect_within(function, "e.bypeer", (double)tally.by_peer, 0);
    memset(&tally, 0, sizeof tally);
}

#define SCENE(function, ...) (function(__VA_ARGS__), expect_tally(#function))
