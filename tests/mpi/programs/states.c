// Rank 0 works while rank 1 waits for it, first in one call and then by polling.
#include "mpi/programs/tally.h"

#include <pthread.h>

static FRAME void *compute(void *unused)
{
    expect("compute", "i.mpiwork", ACCOUNT_OF(spin(0.3)).total);
    expect_within("compute", "i.mpiwait", 0, 0);
    return unused;
}

static FRAME void delegate(void)
{
    pthread_t helper;
    Account used = ACCOUNT_OF(pthread_create(&helper, NULL, compute, NULL); pthread_join(helper, NULL));
    expect_within("delegate", "i.mpiwork", 0, 0.03 + used.total - used.blocked);
}

static FRAME void read_slowly(void)
{
    expect_timed("read_slowly", "i.mpiwork", ACCOUNT_OF(usleep(300000)).total);
}

static FRAME void await(void)
{
    double time = ACCOUNT_OF(MPI_Barrier(MPI_COMM_WORLD)).total;
    expect("await", "i.mpiwait", time);
    expect("await", "e.mpitime", time);
    expect("await", "i.mpiwork", 0);
}

static FRAME void poll_for_message(void)
{
    long polls = 0;
    Account start = read_account();
    // Tracing so quick a call takes longer than the call, and that time is the profiler's, under no function.
    for (int has_come = false; !has_come; polls++)
        MPI_Iprobe(0, 0, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE);
    double time = account_since(start).total;
    expect_within("poll_for_message", "i.mpiwork", 0, 0.03 + time / 10);
    expect_within("poll_for_message", "e.mpiother", (double)polls, 0);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    start_tally();
    if (rank == 0) {
        delegate();
        MPI_Barrier(MPI_COMM_WORLD);
        read_slowly();
        MPI_Send(outbox, 1, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    } else {
        await();
        poll_for_message();
        MPI_Recv(inbox, 1, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}
