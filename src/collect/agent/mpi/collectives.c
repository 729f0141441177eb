// The bytes of a collective: what this rank's send buffer gives, and what its receive buffer gets. How the library
// routes them is its own affair. MPI_IN_PLACE changes nothing, and a parameter that MPI ignores is never read.
#include "collect/agent/mpi/mpi_call.h"

// The roles of one buffer's parameters.
typedef struct {
    char buffer, count, counts, type, types;
} Side;

static const Side sending = {'b', 'n', 'N', 't', 'T'}, receiving = {'B', 'm', 'M', 'u', 'U'};

typedef struct {
    const RkMpiCall *call;
    RkWord communicator;
    int rank;
    int size;
    int far_size; // of the group that it exchanges with
    bool is_root;
    bool is_member; // of those that give to the root or get from it
} Collective;

static int64_t block(const Collective *collective, const Side *side, int index)
{
    const RkMpiCall *call = collective->call;
    RkWord counts = rk_mpi_word(call, side->counts), types = rk_mpi_word(call, side->types);
    int64_t count = !counts                          ? rk_mpi_count(call, side->count)
                    : call->symbol->has_large_counts ? ((const int64_t *)counts)[index]
                                                     : ((const int *)counts)[index];
    return rk_mpi_bytes(count, types ? rk_mpi_handle_at(types, index) : rk_mpi_word(call, side->type));
}

static int64_t blocks(const Collective *collective, const Side *side, int count)
{
    if (!rk_mpi_has(collective->call, side->counts))
        return count > 0 ? count * block(collective, side, 0) : 0;
    int64_t bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += block(collective, side, i);
    return bytes;
}

static bool is_in_place(const Collective *collective, const Side *side)
{
    return rk_mpi_word(collective->call, side->buffer) == rk_mpi.abi.in_place;
}

// In place, a rank's own block is described by the other side.
static int64_t own_block(const Collective *collective, const Side *side, const Side *other)
{
    return block(collective, is_in_place(collective, side) ? other : side, collective->rank);
}

// A grid has two neighbours in each dimension, of which those beyond its edge are nobody.
static int64_t grid_blocks(const Collective *collective, const Side *side)
{
    int dimensions = 0;
    int64_t bytes = 0;
    rk_mpi.Cartdim_get(collective->communicator, &dimensions);
    for (int i = 0; i < dimensions; i++) {
        int neighbours[2] = {0};
        rk_mpi.Cart_shift(collective->communicator, i, 1, &neighbours[0], &neighbours[1]);
        for (int j = 0; j < 2; j++)
            bytes += neighbours[j] == rk_mpi.abi.no_process ? 0 : block(collective, side, 2 * i + j);
    }
    return bytes;
}

static int64_t neighbour_blocks(const Collective *collective, const Side *side)
{
    int topology = 0, sources = 0, destinations = 0;
    rk_mpi.Topo_test(collective->communicator, &topology);
    if (topology == rk_mpi.abi.cartesian)
        return grid_blocks(collective, side);
    if (topology == rk_mpi.abi.graph) {
        rk_mpi.Graph_neighbors_count(collective->communicator, collective->rank, &sources);
        destinations = sources;
    } else {
        rk_mpi.Dist_graph_neighbors_count(collective->communicator, &sources, &destinations, &(int){0});
    }
    return blocks(collective, side, side == &sending ? destinations : sources);
}

static void measure_rooted(const Collective *collective, RkMpiTransfer *transfer)
{
    bool is_root = collective->is_root, is_member = collective->is_member;
    switch (collective->call->symbol->pattern) {
    case RK_MPI_BROADCAST:
        transfer->sent = is_root ? block(collective, &sending, 0) : 0;
        transfer->received = is_member && !is_root ? block(collective, &sending, 0) : 0;
        break;
    case RK_MPI_REDUCE:
        transfer->sent = is_member ? block(collective, &sending, 0) : 0;
        transfer->received = is_root ? block(collective, &sending, 0) : 0;
        break;
    case RK_MPI_GATHER:
        transfer->sent = is_member ? own_block(collective, &sending, &receiving) : 0;
        transfer->received = is_root ? blocks(collective, &receiving, collective->far_size) : 0;
        break;
    default:
        transfer->sent = is_root ? blocks(collective, &sending, collective->far_size) : 0;
        transfer->received = is_member ? own_block(collective, &receiving, &sending) : 0;
    }
}

static void measure(const Collective *collective, RkMpiTransfer *transfer)
{
    switch (collective->call->symbol->pattern) {
    case RK_MPI_ALL_REDUCE:
        transfer->sent = transfer->received = block(collective, &sending, 0);
        break;
    case RK_MPI_EXCLUSIVE_SCAN:
        transfer->sent = block(collective, &sending, 0);
        transfer->received = collective->rank > 0 ? transfer->sent : 0;
        break;
    case RK_MPI_REDUCE_SCATTER:
        transfer->sent = blocks(collective, &sending, collective->size);
        transfer->received = block(collective, &sending, collective->rank);
        break;
    case RK_MPI_ALL_GATHER:
        transfer->sent = own_block(collective, &sending, &receiving);
        transfer->received = blocks(collective, &receiving, collective->far_size);
        break;
    case RK_MPI_ALL_TO_ALL:
        transfer->received = blocks(collective, &receiving, collective->far_size);
        transfer->sent =
            is_in_place(collective, &sending) ? transfer->received : blocks(collective, &sending, collective->far_size);
        break;
    case RK_MPI_NEIGHBOUR_GATHER:
        transfer->sent = neighbour_blocks(collective, &sending) > 0 ? block(collective, &sending, 0) : 0;
        transfer->received = neighbour_blocks(collective, &receiving);
        break;
    case RK_MPI_NEIGHBOUR_TO_ALL:
        transfer->sent = neighbour_blocks(collective, &sending);
        transfer->received = neighbour_blocks(collective, &receiving);
        break;
    default:
        measure_rooted(collective, transfer);
    }
}

void rk_mpi_collective(RkMpiCall *call)
{
    if (!rk_mpi_run(call))
        return;
    Collective collective = {call, .communicator = rk_mpi_word(call, 'c')};
    RkMpiTransfer transfer = {RK_MPI_TYPE_OTHER, .peer = RK_MPI_NO_PEER};
    int is_inter = false;
    rk_mpi.Comm_test_inter(collective.communicator, &is_inter);
    rk_mpi.Comm_rank(collective.communicator, &collective.rank);
    rk_mpi.Comm_size(collective.communicator, &collective.size);
    (is_inter ? rk_mpi.Comm_remote_size : rk_mpi.Comm_size)(collective.communicator, &collective.far_size);
    if (rk_mpi_has(call, 'o')) {
        int root = rk_mpi_int(call, 'o');
        collective.is_root = root == (is_inter ? rk_mpi.abi.root : collective.rank);
        collective.is_member = root >= 0;
        transfer.peer = rk_mpi_world_rank(rk_mpi_peers_of_communicator(collective.communicator), root);
    }
    measure(&collective, &transfer);
    rk_mpi_tell_or_keep(call, &transfer);
}
