// Rank 1 alone has extra work, while the others poll at a barrier. It prints the wall time of that work.
#include <mpi.h>
#include <stdio.h>

static __attribute__((noinline)) void spin(double seconds)
{
    for (double start = MPI_Wtime(); MPI_Wtime() < start + seconds;)
        for (volatile int i = 0; i < 10000; i++)
            continue;
}

static __attribute__((noinline)) void refine_mesh(void)
{
    double start = MPI_Wtime();
    spin(0.6);
    printf("%f\n", MPI_Wtime() - start);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1)
        refine_mesh();
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
