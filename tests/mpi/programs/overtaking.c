// Rank 0 receives pairs of equal messages in the reverse of their order: by tag, and then by communicator.
#include "support/measure.h"

#include <mpi.h>

#define STEP(name)               \
    FRAME static void name(void) \
    {                            \
        usleep(100000);          \
    }
STEP(between_tags)
STEP(between_communicators)
STEP(between_copies)

typedef struct {
    MPI_Comm communicator;
    int tag;
} Envelope;

static void overtake(int rank, Envelope first, void (*step)(void), Envelope second)
{
    int tokens[2] = {0};
    MPI_Request request;
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) {
        MPI_Isend(&tokens[0], 1, MPI_INT, 0, first.tag, first.communicator, &request);
        step();
        MPI_Send(&tokens[1], 1, MPI_INT, 0, second.tag, second.communicator);
    } else {
        MPI_Recv(&tokens[1], 1, MPI_INT, 1, second.tag, second.communicator, MPI_STATUS_IGNORE);
        MPI_Irecv(&tokens[0], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, first.communicator, &request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Comm copy, other_copy;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_dup(MPI_COMM_WORLD, &other_copy);
    overtake(rank, (Envelope){MPI_COMM_WORLD, 1}, between_tags, (Envelope){MPI_COMM_WORLD, 2});
    overtake(rank, (Envelope){MPI_COMM_WORLD, 3}, between_communicators, (Envelope){copy, 3});
    overtake(rank, (Envelope){copy, 4}, between_copies, (Envelope){other_copy, 4});
    MPI_Finalize();
    return 0;
}
