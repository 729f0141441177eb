// Three ranks make each kind of collective. Parameters that MPI ignores are given nonsense.
#include "mpi/programs/tally.h"

#define WORLD MPI_COMM_WORLD
#define IGNORED NULL, -7, MPI_DATATYPE_NULL

enum { ROOT = 1, INT = sizeof(int) };

static const int counts[] = {1, 2, 4}, places[] = {0, 8, 16};

static void exchanged(int peer, long sent)
{
    moved(peer, sent, bytes_in(inbox, ROOM));
}

static FRAME void broadcast_and_reduce(void)
{
    MPI_Bcast(rank == ROOT ? outbox : inbox, 3, MPI_INT, ROOT, WORLD);
    exchanged(ROOT, rank == ROOT ? 3 * INT : 0);
    MPI_Reduce(outbox, inbox, 5, MPI_INT, MPI_MAX, ROOT, WORLD);
    exchanged(ROOT, 5 * INT);
    MPI_Allreduce(outbox, inbox, 7, MPI_INT, MPI_MAX, WORLD);
    exchanged(NOBODY, 7 * INT);
    MPI_Scan(outbox, inbox, 11, MPI_INT, MPI_MAX, WORLD);
    exchanged(NOBODY, 11 * INT);
    MPI_Exscan(outbox, inbox, 13, MPI_INT, MPI_MAX, WORLD);
    exchanged(NOBODY, 13 * INT);
    MPI_Reduce_scatter(outbox, inbox, counts, MPI_INT, MPI_MAX, WORLD);
    exchanged(NOBODY, 7 * INT);
    MPI_Reduce_scatter_block(outbox, inbox, 2, MPI_INT, MPI_MAX, WORLD);
    exchanged(NOBODY, 6 * INT);
    MPI_Barrier(WORLD);
    expect_within("broadcast_and_reduce", "e.mpiother", 8, 0);
}

static FRAME void gather_and_scatter(void)
{
    if (rank == ROOT) {
        MPI_Gather(outbox, 3, MPI_INT, inbox, 3, MPI_INT, ROOT, WORLD);
        exchanged(ROOT, 3 * INT);
        memcpy(inbox + places[ROOT] * INT, outbox, counts[ROOT] * INT);
        MPI_Gatherv(MPI_IN_PLACE, -7, MPI_DATATYPE_NULL, inbox, counts, places, MPI_INT, ROOT, WORLD);
        exchanged(ROOT, counts[ROOT] * INT);
        MPI_Scatter(outbox, 5, MPI_INT, MPI_IN_PLACE, -7, MPI_DATATYPE_NULL, ROOT, WORLD);
        moved(ROOT, 15 * INT, 5 * INT);
        MPI_Scatterv(outbox, counts, places, MPI_INT, inbox, counts[rank], MPI_INT, ROOT, WORLD);
        exchanged(ROOT, 7 * INT);
        return;
    }
    MPI_Gather(outbox, 3, MPI_INT, IGNORED, ROOT, WORLD);
    MPI_Gatherv(outbox, counts[rank], MPI_INT, NULL, NULL, NULL, MPI_DATATYPE_NULL, ROOT, WORLD);
    MPI_Scatter(IGNORED, inbox, 5, MPI_INT, ROOT, WORLD);
    exchanged(ROOT, (3 + counts[rank]) * INT);
    MPI_Scatterv(NULL, NULL, NULL, MPI_DATATYPE_NULL, inbox, counts[rank], MPI_INT, ROOT, WORLD);
    exchanged(ROOT, 0);
}

static FRAME void among_all(void)
{
    const int mine[] = {counts[rank], counts[rank], counts[rank]}, offsets[] = {0, 64, 128};
    const MPI_Datatype types[] = {MPI_BYTE, MPI_SHORT, MPI_INT}, my_types[] = {types[rank], types[rank], types[rank]};
    MPI_Request request;
    MPI_Allgather(outbox, 3, MPI_INT, inbox, 3, MPI_INT, WORLD);
    exchanged(NOBODY, 3 * INT);
    MPI_Iallgatherv(outbox, counts[rank], MPI_INT, inbox, counts, places, MPI_INT, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    exchanged(NOBODY, counts[rank] * INT);
    memcpy(inbox, outbox, 15 * INT);
    MPI_Alltoall(MPI_IN_PLACE, -7, MPI_DATATYPE_NULL, inbox, 5, MPI_INT, WORLD);
    exchanged(NOBODY, 15 * INT);
    MPI_Alltoallv(outbox, counts, places, MPI_INT, inbox, mine, places, MPI_INT, WORLD);
    exchanged(NOBODY, 7 * INT);
    MPI_Alltoallw(outbox, counts, offsets, types, inbox, mine, offsets, my_types, WORLD);
    exchanged(NOBODY, 1 + 2 * 2 + 4 * INT);
#if MPI_VERSION >= 4
    MPI_Allreduce_init(outbox, inbox, 7, MPI_INT, MPI_MAX, WORLD, MPI_INFO_NULL, &request);
    for (int i = 0; i < 2; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        exchanged(NOBODY, 7 * INT);
    }
    MPI_Request_free(&request);
    MPI_Allgatherv_c(outbox, counts[rank], MPI_INT, inbox, (MPI_Count[]){1, 2, 4}, (MPI_Aint[]){0, 8, 16}, MPI_INT,
                     WORLD);
    exchanged(NOBODY, counts[rank] * INT);
#endif
}

static FRAME void among_neighbours(void)
{
    MPI_Comm line, star;
    MPI_Cart_create(WORLD, 1, &ranks, &(int){false}, false, &line);
    MPI_Neighbor_alltoall(outbox, 3, MPI_INT, inbox, 3, MPI_INT, line);
    exchanged(NOBODY, (rank == 1 ? 6 : 3) * INT);
    const int hub[] = {0}, rays[] = {1, 2};
    MPI_Dist_graph_create_adjacent(WORLD, rank > 0, hub, counts, rank > 0 ? 0 : 2, rays, counts, MPI_INFO_NULL, false,
                                   &star);
    MPI_Neighbor_allgather(outbox, 5, MPI_INT, inbox, 5, MPI_INT, star);
    exchanged(NOBODY, rank == 0 ? 5 * INT : 0);
}

// Ranks 0 and 1 are one group, and rank 2 is the other.
static FRAME void between_groups(void)
{
    MPI_Comm group, bridge;
    MPI_Comm_split(WORLD, rank / 2, rank, &group);
    MPI_Intercomm_create(group, 0, WORLD, rank < 2 ? 2 : 0, 0, &bridge);
    const int roots[] = {MPI_PROC_NULL, MPI_ROOT, 1};
    MPI_Bcast(rank == 1 ? outbox : inbox, 3, MPI_INT, roots[rank], bridge);
    exchanged(rank == 2 ? 1 : NOBODY, rank == 1 ? 3 * INT : 0);
    MPI_Allgather(outbox, 5, MPI_INT, inbox, 5, MPI_INT, bridge);
    exchanged(NOBODY, 5 * INT);
}

// The library makes collectives of its own to write a file.
static FRAME void write_file(void)
{
    MPI_File file;
    MPI_File_open(WORLD, "written", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, rank, outbox, 1, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    expect_within("write_file", "i.mpicalls", 3, 0);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    start_tally();
    SCENE(broadcast_and_reduce);
    SCENE(gather_and_scatter);
    SCENE(among_all);
    SCENE(among_neighbours);
    SCENE(between_groups);
    SCENE(write_file);
    return MPI_Finalize();
}
