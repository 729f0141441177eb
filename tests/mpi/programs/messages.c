// Ranks pass messages round a ring, in every way. Receives always have more room than they need.
#include "mpi/programs/tally.h"

#include <pthread.h>

#define WORLD MPI_COMM_WORLD

static int left, right;

static FRAME void blocking(void)
{
    MPI_Datatype strided;
    MPI_Type_vector(5, 2, 4, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    for (int turn = 0; turn < 2; turn++) {
        if (turn == (rank > 0)) {
            MPI_Ssend(outbox, rank + 1, strided, right, 0, WORLD);
            gave(right, (rank + 1) * 10 * (long)sizeof(int));
        } else {
            MPI_Recv(inbox, 7, strided, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
            got(left);
        }
    }
    MPI_Type_free(&strided);
    MPI_Sendrecv(outbox, 10 + rank, MPI_BYTE, right, 0, inbox, ROOM, MPI_BYTE, left, 0, WORLD, MPI_STATUS_IGNORE);
    gave(right, 10 + rank);
    got(left);
    inbox[0] = 1;
    MPI_Sendrecv_replace(inbox, 1, MPI_BYTE, left, 0, right, 0, WORLD, MPI_STATUS_IGNORE);
    gave(left, 1);
    got(right);
    expect_within("blocking", "e.mpicalls", 4, 0);
    expect_within("blocking", "e.mpiother", 0, 0);
}

typedef enum { WAIT, TEST, WAITANY, TESTANY, WAITALL, TESTALL, WAITSOME, TESTSOME, WAYS } Way;
enum { MANY = 150, SLOT = 16 };

// Returns how many requests it completed.
static FRAME int complete_some(Way way, int done, int count, MPI_Request *requests, MPI_Status *statuses)
{
    int flag = true, index, indices[2 * MANY];
    switch (way) {
    case WAIT:
        return MPI_Wait(&requests[done], statuses) == 0;
    case TEST:
        return MPI_Test(&requests[done], &flag, statuses) == 0 && flag;
    case WAITANY:
        return MPI_Waitany(count, requests, &index, statuses) == 0;
    case TESTANY:
        return MPI_Testany(count, requests, &index, &flag, statuses) == 0 && flag;
    case WAITALL:
        return MPI_Waitall(count, requests, statuses) == 0 ? count : 0;
    case TESTALL:
        return MPI_Testall(count, requests, &flag, statuses) == 0 && flag ? count : 0;
    default:
        (way == WAITSOME ? MPI_Waitsome : MPI_Testsome)(count, requests, &index, indices, statuses);
        return index;
    }
}

static FRAME void immediate(void)
{
    MPI_Request requests[2 * MANY];
    MPI_Status statuses[2 * MANY];
    long completions = 0;
    for (int round = 0; round < 2 * WAYS; round++) {
        int count = round % WAYS == WAITALL ? MANY : 3;
        for (int i = 0; i < count; i++) {
            int size = (round + i + rank) % SLOT;
            MPI_Irecv(inbox + i * SLOT, SLOT, MPI_BYTE, i % 2 ? MPI_ANY_SOURCE : left, i, WORLD, &requests[2 * i]);
            MPI_Isend(outbox, size, MPI_BYTE, right, i, WORLD, &requests[2 * i + 1]);
            gave(right, size);
        }
        for (int done = 0; done < 2 * count; completions++)
            done +=
                complete_some(round % WAYS, done, 2 * count, requests, round < WAYS ? statuses : MPI_STATUSES_IGNORE);
        for (int i = 0; i < count; i++)
            got_in(left, inbox + i * SLOT, SLOT);
    }
    expect_within("complete_some", "e.mpiother", (double)completions, 0);
}

// The communicator has its ranks the other way round, and is gone before the receive ends.
static FRAME void renumbered(void)
{
    MPI_Comm reversed;
    MPI_Request request;
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Irecv(inbox, ROOM, MPI_BYTE, MPI_ANY_SOURCE, 0, reversed, &request);
    MPI_Send(outbox, 20 + rank, MPI_BYTE, ranks - 1 - right, 0, reversed);
    gave(right, 20 + rank);
    MPI_Comm_free(&reversed);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    got(left);
}

static FRAME void persistent(void)
{
    MPI_Request requests[2];
    MPI_Recv_init(inbox, ROOM, MPI_BYTE, MPI_ANY_SOURCE, 1000, WORLD, &requests[0]);
    MPI_Send_init(outbox, 3 + rank, MPI_INT, right, 1000, WORLD, &requests[1]);
    for (int i = 0; i < 4; i++) {
        require(i % 2 ? MPI_Startall(2, requests) == 0 : MPI_Start(&requests[0]) + MPI_Start(&requests[1]) == 0);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        gave(right, (3 + rank) * (long)sizeof(int));
        got(left);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    expect_within("persistent", "e.mpicalls", 2 + 6 + 8 + 2, 0);
}

static FRAME void matched(void)
{
    MPI_Message message;
    MPI_Request request;
    for (int i = 0; i < 2; i++) {
        MPI_Send(outbox, 30 + rank, MPI_BYTE, right, 1001, WORLD);
        gave(right, 30 + rank);
    }
    MPI_Mprobe(MPI_ANY_SOURCE, 1001, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(inbox, ROOM, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    got(left);
    for (int found = false; !found;)
        MPI_Improbe(left, 1001, WORLD, &found, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(inbox, ROOM, MPI_BYTE, &message, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    got(left);
}

static FRAME void fruitless(void)
{
    MPI_Request requests[2];
    MPI_Comm forgiving;
    MPI_Comm_dup(WORLD, &forgiving);
    MPI_Comm_set_errhandler(forgiving, MPI_ERRORS_RETURN);
    require(MPI_Send(outbox, 9, MPI_DATATYPE_NULL, right, 0, forgiving) != MPI_SUCCESS);
    MPI_Send(outbox, 9, MPI_BYTE, MPI_PROC_NULL, 0, forgiving);
    MPI_Irecv(inbox, ROOM, MPI_BYTE, MPI_PROC_NULL, 0, forgiving, &requests[0]);
    MPI_Irecv(inbox, ROOM, MPI_BYTE, left, 0, forgiving, &requests[1]);
    MPI_Cancel(&requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Comm_free(&forgiving);
    tally.sends = tally.receives = 2;
}

static FRAME void abandoned(void)
{
    MPI_Request request;
    MPI_Irecv(inbox, ROOM, MPI_BYTE, rank, 1002, WORLD, &request);
    MPI_Request_free(&request);
    MPI_Ssend(outbox, 0, MPI_BYTE, rank, 1002, WORLD);
    tally.sends = tally.receives = 1;
}

static FRAME void freed_when_complete(void)
{
    MPI_Request request;
    MPI_Irecv(inbox, ROOM, MPI_BYTE, MPI_ANY_SOURCE, 1003, WORLD, &request);
    MPI_Send(outbox, 13, MPI_BYTE, right, 1003, WORLD);
    gave(right, 13);
    for (int is_complete = 0; !is_complete;)
        MPI_Request_get_status(request, &is_complete, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    got(left);
}

static FRAME void one_sided(void)
{
    MPI_Win window;
    char *base;
    MPI_Win_allocate(ROOM, 1, MPI_INFO_NULL, WORLD, &base, &window);
    memset(base, 1, ROOM);
    MPI_Win_fence(0, window);
    MPI_Put(outbox, 5, MPI_INT, right, 0, 5, MPI_INT, window);
    MPI_Get(inbox, 7, MPI_INT, left, 100, 7, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    gave(right, 5 * sizeof(int));
    got(left);
}

static FRAME void atomics(void)
{
    MPI_Win window;
    char *base;
    int old[9];
    MPI_Win_allocate(ROOM, 1, MPI_INFO_NULL, WORLD, &base, &window);
    MPI_Win_fence(0, window);
    MPI_Get_accumulate(outbox, 3, MPI_INT, old, 3, MPI_INT, right, 0, 3, MPI_INT, MPI_SUM, window);
    moved(right, 3 * sizeof(int), 3 * sizeof(int));
    MPI_Get_accumulate(NULL, 0, MPI_DATATYPE_NULL, old + 3, 2, MPI_INT, left, 64, 2, MPI_INT, MPI_NO_OP, window);
    moved(left, 0, 2 * sizeof(int));
    MPI_Fetch_and_op(outbox, old + 5, MPI_INT, right, 128, MPI_SUM, window);
    moved(right, sizeof(int), sizeof(int));
    MPI_Fetch_and_op(outbox, old + 6, MPI_INT, right, 192, MPI_NO_OP, window);
    moved(right, 0, sizeof(int));
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

// Not every library tells what it received.
static FRAME void exchange_later(void)
{
#if MPI_VERSION >= 4
    MPI_Request request;
    MPI_Isendrecv(outbox, 20 + rank, MPI_BYTE, right, 0, inbox, ROOM, MPI_BYTE, left, 0, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    require(bytes_in(inbox, ROOM) == 20 + left);
    expect_within("exchange_later", "e.mpibytessent", 20 + rank, 0);
    expect_within("exchange_later", "e.mpireceive", 1, 0);
#endif
}

static FRAME void partitioned(void)
{
#if MPI_VERSION >= 4
    MPI_Request requests[2];
    MPI_Psend_init(outbox, 4, 3, MPI_INT, right, 0, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(inbox, 2, 6, MPI_INT, left, 0, WORLD, MPI_INFO_NULL, &requests[1]);
    for (int round = 0; round < 2; round++) {
        MPI_Startall(2, requests);
        MPI_Pready_range(0, 3, requests[0]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        gave(right, 12 * sizeof(int));
        got(left);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
#endif
}

// Threads are given each other's freed handles.
static FRAME void *converse(void *tag)
{
    memset(outbox, 1, ROOM);
    for (int i = 0; i < 500; i++) {
        MPI_Request requests[2];
        int size = (i + (int)(long)tag) % 100;
        MPI_Irecv(inbox, 100, MPI_BYTE, 0, (int)(long)tag, MPI_COMM_SELF, &requests[0]);
        MPI_Isend(outbox, size, MPI_BYTE, 0, (int)(long)tag, MPI_COMM_SELF, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        gave(rank, size);
        got_in(rank, inbox, 100);
    }
    return memcpy(malloc(sizeof tally), &tally, sizeof tally);
}

static void converse_in_threads(void)
{
    pthread_t threads[3];
    for (long i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, converse, (void *)(7 * i));
    for (int i = 0; i < 3; i++) {
        __typeof__(tally) *theirs;
        pthread_join(threads[i], (void **)&theirs);
        tally.sends += theirs->sends;
        tally.receives += theirs->receives;
        moved(rank, theirs->sent, theirs->received);
    }
    expect_tally("converse");
}

int main(int count, char **arguments)
{
    int threading;
    MPI_Init_thread(&count, &arguments, MPI_THREAD_MULTIPLE, &threading);
    start_tally();
    left = (rank + ranks - 1) % ranks;
    right = (rank + 1) % ranks;
    SCENE(blocking);
    SCENE(immediate);
    SCENE(renumbered);
    SCENE(persistent);
    SCENE(matched);
    SCENE(fruitless);
    SCENE(abandoned);
    SCENE(freed_when_complete);
    SCENE(one_sided);
    SCENE(atomics);
    SCENE(partitioned);
    exchange_later();
    if (threading == MPI_THREAD_MULTIPLE)
        converse_in_threads();
    return MPI_Finalize();
}
