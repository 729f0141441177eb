// One of two OpenMP threads computes, and the other spins at the barrier.
#include "mpi/programs/tally.h"

#include <omp.h>

static FRAME void unevenly(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
        double time = ACCOUNT_OF(spin(0.3)).total;
        expect_within("unevenly", "i.mpiwork", time, 0.03 + time / 3);
    }
}

int main(void)
{
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &(int){0});
    start_tally();
    unevenly();
    return MPI_Finalize();
}
