#include "collect/agent/mpi/requests.h"

enum { BUCKET_BITS = 14, ENTRIES_IN_BLOCK = 1024 };

static RkMpiEntry *buckets[1 << BUCKET_BITS]; // each has its newest entry first
static RkMpiEntry *unused;
static _Atomic size_t entry_count;
static _Atomic uint64_t last_number;
static RkMpiLock lock;

uint64_t rk_mpi_next_number(void)
{
    return ++last_number;
}

uint64_t rk_mpi_last_number(void)
{
    return last_number;
}

static RkMpiEntry **bucket_of(RkWord handle)
{
    return &buckets[(uint64_t)handle * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

static RkMpiEntry *take_unused(void)
{
    if (!unused) {
        unused = rk_map_private(ENTRIES_IN_BLOCK * sizeof *unused);
        for (size_t i = 0; unused && i + 1 < ENTRIES_IN_BLOCK; i++)
            unused[i].next = &unused[i + 1];
    }
    RkMpiEntry *entry = unused;
    if (entry)
        unused = entry->next;
    return entry;
}

static void link_entry(RkMpiEntry *entry, RkWord handle)
{
    RkMpiEntry **bucket = bucket_of(handle);
    entry->handle = handle;
    entry->birth = rk_mpi_next_number();
    entry->next = *bucket;
    *bucket = entry;
}

RkMpiEntry *rk_mpi_entry_add(RkWord handle, RkMpiHandleKind kind, const RkMpiTransfer *transfer)
{
    rk_mpi_lock(&lock);
    RkMpiEntry *entry = take_unused();
    if (entry) {
        *entry = (RkMpiEntry){.kind = kind, .transfer = *transfer};
        link_entry(entry, handle);
        entry_count++;
    } else {
        atomic_fetch_add(&rk_shared->lost_samples, 1);
    }
    rk_mpi_unlock(&lock);
    return entry;
}

RkMpiEntry *rk_mpi_entry_find(RkWord handle, uint64_t began)
{
    rk_mpi_lock(&lock);
    RkMpiEntry *entry = *bucket_of(handle);
    while (entry && (entry->handle != handle || entry->birth > began))
        entry = entry->next;
    rk_mpi_unlock(&lock);
    return entry;
}

static void unlink_entry(RkMpiEntry *entry)
{
    RkMpiEntry **link = bucket_of(entry->handle);
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
}

void rk_mpi_entry_rename(RkMpiEntry *entry, RkWord handle)
{
    rk_mpi_lock(&lock);
    unlink_entry(entry);
    link_entry(entry, handle);
    rk_mpi_unlock(&lock);
}

void rk_mpi_entry_remove(RkMpiEntry *entry)
{
    rk_mpi_peers_release(entry->senders);
    rk_mpi_lock(&lock);
    unlink_entry(entry);
    entry->next = unused;
    unused = entry;
    entry_count--;
    rk_mpi_unlock(&lock);
}

static size_t room_for(size_t requests)
{
    return requests * (sizeof(RkWord) + RK_MPI_LARGEST_STATUS);
}

void rk_mpi_requests_note(RkMpiRequests *requests, RkWord array, int count)
{
    requests->count = 0;
    if (!array || count <= 0 || entry_count == 0)
        return;
    requests->handles = count <= RK_MPI_FEW_REQUESTS ? requests->room : rk_map_private(room_for(count));
    if (!requests->handles) {
        atomic_fetch_add(&rk_shared->lost_samples, 1);
        return;
    }
    requests->count = count;
    requests->began = last_number;
    requests->statuses = requests->handles + count;
    for (int i = 0; i < count; i++)
        requests->handles[i] = rk_mpi_handle_at(array, i);
}

RkMpiEntry *rk_mpi_requests_find(const RkMpiRequests *requests, size_t index)
{
    return rk_mpi_entry_find(requests->handles[index], requests->began);
}

void rk_mpi_requests_clear(RkMpiRequests *requests)
{
    if (requests->count > RK_MPI_FEW_REQUESTS)
        RK_SYSCALL(munmap, requests->handles, room_for(requests->count));
}
