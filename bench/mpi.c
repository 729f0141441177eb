// Times MPI calls that have next to nothing to do, in a job of one rank. Prints the least nanoseconds of many rounds.
#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum { ROUNDS = 200, CALLS = 1000 };

static void probe(void)
{
    MPI_Iprobe(0, 0, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
}

static void reduce(void)
{
    MPI_Allreduce(&(int){1}, &(int){0}, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

static void pass_message(void)
{
    MPI_Request request;
    int received;
    MPI_Irecv(&received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    MPI_Send(&(int){1}, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static double least_time(void (*work)(void))
{
    double least = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        double start = MPI_Wtime();
        for (int i = 0; i < CALLS; i++)
            work();
        least = fmin(least, MPI_Wtime() - start);
    }
    return least / CALLS * 1e9;
}

int main(void)
{
    MPI_Init(NULL, NULL);
    double probing = least_time(probe), reducing = least_time(reduce), passing = least_time(pass_message);
    printf("%.0f %.0f %.0f\n", probing, reducing, passing);
    return MPI_Finalize();
}
