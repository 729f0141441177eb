// Translating a rank searches the whole job, so answers are kept in an attribute, which MPI deletes with its owner.
#include "collect/agent/mpi/peers.h"

#include "collect/shared/mpi_records.h"

struct RkMpiPeers {
    _Atomic int holders;
    int size;
    RkWord group;
    uint32_t number;
    _Atomic int answers[]; // the rank in the world, plus ANSWERED; or 0
};

enum { ANSWERED = 2 };

static RkMpiPeers world;
static int communicator_key, window_key;
static RkMpiLock creation;
static uint32_t last_number; // under `creation`

static size_t peers_size(int ranks)
{
    return sizeof(RkMpiPeers) + ranks * sizeof(int);
}

RkMpiPeers *rk_mpi_peers_hold(RkMpiPeers *peers)
{
    if (peers)
        peers->holders++;
    return peers;
}

void rk_mpi_peers_release(RkMpiPeers *peers)
{
    if (!peers || --peers->holders > 0)
        return;
    rk_mpi.Group_free(&peers->group);
    RK_SYSCALL(munmap, peers, peers_size(peers->size));
}

#define UNUSED __attribute__((unused))

static int decline_copy(RkWord owner UNUSED, int key UNUSED, void *extra UNUSED, void *value UNUSED, void *copy UNUSED,
                        int *is_copied)
{
    *is_copied = false;
    return 0;
}

static int delete_attribute(RkWord owner UNUSED, int key UNUSED, void *peers, void *extra UNUSED)
{
    rk_mpi_peers_release(peers);
    return 0;
}

void rk_mpi_peers_start(void)
{
    rk_mpi.Comm_create_keyval(decline_copy, delete_attribute, &communicator_key, NULL);
    rk_mpi.Win_create_keyval(decline_copy, delete_attribute, &window_key, NULL);
    rk_mpi.Comm_group(rk_mpi.abi.world, &world.group);
    rk_mpi.Comm_size(rk_mpi.abi.world, &world.size);
    world.holders = 1;
}

static int get_far_group(RkWord communicator, RkWord *group)
{
    int is_inter = false;
    rk_mpi.Comm_test_inter(communicator, &is_inter);
    return (is_inter ? rk_mpi.Comm_remote_group : rk_mpi.Comm_group)(communicator, group);
}

typedef struct {
    int key;
    RkMpiQuery *get;
    RkMpiQuery *set;
    RkMpiQuery *get_group;
} Attribute;

static RkMpiPeers *look_up(const Attribute *attribute, RkWord owner)
{
    RkMpiPeers *peers = NULL;
    int is_set = false;
    attribute->get(owner, attribute->key, &peers, &is_set);
    return is_set ? peers : NULL;
}

static RkMpiPeers *attach(const Attribute *attribute, RkWord owner)
{
    RkWord group = 0;
    int size = 0;
    attribute->get_group(owner, &group);
    rk_mpi.Group_size(group, &size);
    RkMpiPeers *peers = rk_map_private(peers_size(size));
    if (!peers) {
        rk_mpi.Group_free(&group);
        return NULL;
    }
    *peers = (RkMpiPeers){1, size, group, ++last_number};
    attribute->set(owner, attribute->key, peers);
    return peers;
}

static RkMpiPeers *find_peers(const Attribute *attribute, RkWord owner)
{
    // A program that uses only sessions has no world.
    if (world.size == 0)
        return NULL;
    RkMpiPeers *peers = look_up(attribute, owner);
    if (peers)
        return peers;
    rk_mpi_lock(&creation);
    peers = look_up(attribute, owner) ?: attach(attribute, owner);
    rk_mpi_unlock(&creation);
    return peers;
}

RkMpiPeers *rk_mpi_peers_of_communicator(RkWord communicator)
{
    if (rk_mpi_handle(communicator) == rk_mpi.abi.world && world.size > 0)
        return &world;
    return find_peers(&(Attribute){communicator_key, rk_mpi.Comm_get_attr, rk_mpi.Comm_set_attr, get_far_group},
                      communicator);
}

RkMpiPeers *rk_mpi_peers_of_window(RkWord window)
{
    return find_peers(&(Attribute){window_key, rk_mpi.Win_get_attr, rk_mpi.Win_set_attr, rk_mpi.Win_get_group}, window);
}

uint32_t rk_mpi_peers_number(const RkMpiPeers *peers)
{
    return peers ? peers->number : 0;
}

int rk_mpi_world_rank(RkMpiPeers *peers, int rank)
{
    if (!peers || rank < 0 || rank >= peers->size)
        return RK_MPI_NO_PEER;
    if (peers == &world)
        return rank;
    if (!peers->answers[rank]) {
        int answer = RK_MPI_NO_PEER;
        rk_mpi.Group_translate_ranks(peers->group, 1, &rank, world.group, &answer);
        peers->answers[rank] = ANSWERED + (answer < 0 ? RK_MPI_NO_PEER : answer);
    }
    return peers->answers[rank] - ANSWERED;
}
