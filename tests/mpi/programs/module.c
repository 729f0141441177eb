#include "mpi/programs/tally.h"

// Another tool's wrapper.
static FRAME int swap_profiled(int other)
{
    return PMPI_Sendrecv(outbox, 5, MPI_BYTE, other, 0, inbox, ROOM, MPI_BYTE, other, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
}

int run(void)
{
    MPI_Init(NULL, NULL);
    start_tally();
    swap_profiled(1 - rank);
    gave(1 - rank, 5);
    got(1 - rank);
    expect_tally("swap_profiled");
    return MPI_Finalize();
}
