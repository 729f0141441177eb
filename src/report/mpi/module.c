// Carries a team's messages over MPI, whose default on any error is to end the job. A message is its size, and then its
// bytes.
#include "report/mpi/join.h"

#include <mpi.h>

enum { TAG_SIZE, TAG_BYTES, PIECE_BYTES = 1 << 30, LONGEST_NAP_US = 2000, WAIT_PER_NAP = 32 };

// MPI_Wait spins. Followers are idle for as long as the leader prints or prompts, so they nap, which makes a wait at
// most 3% longer.
static void nap_until_done(MPI_Request request)
{
    int64_t start = g_get_monotonic_time();
    for (int is_done; MPI_Request_get_status(request, &is_done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !is_done;)
        g_usleep(MIN((g_get_monotonic_time() - start) / WAIT_PER_NAP, LONGEST_NAP_US));
}

static void send_message(int to, const GString *bytes)
{
    uint64_t size = bytes->len;
    MPI_Request request;
    MPI_Issend(&size, 1, MPI_UINT64_T, to, TAG_SIZE, MPI_COMM_WORLD, &request);
    nap_until_done(request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (size_t done = 0; done < size; done += PIECE_BYTES)
        MPI_Send(bytes->str + done, (int)MIN(size - done, PIECE_BYTES), MPI_BYTE, to, TAG_BYTES, MPI_COMM_WORLD);
}

static void receive_message(int from, GString *bytes)
{
    uint64_t size = 0;
    MPI_Request request;
    MPI_Status status;
    MPI_Irecv(&size, 1, MPI_UINT64_T, from == RK_ANY_PROCESS ? MPI_ANY_SOURCE : from, TAG_SIZE, MPI_COMM_WORLD,
              &request);
    nap_until_done(request);
    MPI_Wait(&request, &status);
    g_string_set_size(bytes, size);
    for (size_t done = 0; done < size; done += PIECE_BYTES)
        MPI_Recv(bytes->str + done, (int)MIN(size - done, PIECE_BYTES), MPI_BYTE, status.MPI_SOURCE, TAG_BYTES,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void leave(void)
{
    MPI_Finalize();
}

const RkCluster *rk_mpi_start(void)
{
    static RkCluster team = {.send = send_message, .receive = receive_message, .leave = leave};
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &team.process);
    MPI_Comm_size(MPI_COMM_WORLD, &team.size);
    return &team;
}
