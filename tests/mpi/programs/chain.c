// Two ranks take turns, through a receive, a wait and a barrier. Each step that is off the path is a quarter as long.
#include "support/measure.h"

#include <mpi.h>

#define STEP(name, microseconds) \
    FRAME static void name(void) \
    {                            \
        usleep(microseconds);    \
    }
STEP(before_send, 200000)
STEP(before_isend, 200000)
STEP(before_barrier, 200000)
STEP(off_the_path, 50000)

int main(int argc, char **argv)
{
    int rank, token = 0;
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        before_send();
        MPI_Send(&token, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        MPI_Irecv(&token, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
        off_the_path();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        before_barrier();
    } else {
        off_the_path();
        MPI_Recv(&token, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        before_isend();
        MPI_Isend(&token, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        off_the_path();
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
