// The calls that wait for requests, test them or free them. They end the receives among those.
#include "collect/agent/mpi/mpi_call.h"

static void tell_of_end(RkMpiEntry *entry, RkMpiAction action, const void *status)
{
    if (!entry->receive_id)
        return;
    RkMpiTransfer transfer = entry->transfer;
    if (status)
        rk_mpi_read_status(status, entry->senders, &transfer);
    RkMpiRecord record = {.header.kind = RK_RECORD_MPI,
                          .action = action,
                          .peer = transfer.peer,
                          .received = transfer.received,
                          .receive_id = entry->receive_id,
                          .tag = transfer.tag};
    rk_trace(&record.header, sizeof record, NULL, 0, RK_WITHOUT_STACK);
    entry->receive_id = 0;
}

static void end_request(const RkMpiCall *call, const RkMpiRequests *requests, int index, size_t status)
{
    RkMpiEntry *entry = index >= 0 ? rk_mpi_requests_find(requests, index) : NULL;
    if (!entry)
        return;
    tell_of_end(entry, RK_MPI_ARRIVED, (const char *)rk_mpi_word(call, 'S') + status * rk_mpi.abi.status_size);
    if (entry->kind != RK_MPI_PERSISTENT)
        rk_mpi_entry_remove(entry);
}

// Where nothing has completed, an index or their number is MPI_UNDEFINED, which is negative.
static void end_completed(const RkMpiCall *call, const RkMpiRequests *requests)
{
    if (rk_mpi_has(call, 'f') && !rk_mpi_output(call, 'f', 0))
        return;
    if (rk_mpi_has(call, 'i'))
        end_request(call, requests, rk_mpi_output(call, 'i', 0), 0);
    else if (rk_mpi_has(call, 'j'))
        for (int i = 0; i < rk_mpi_output(call, 'K', 0); i++)
            end_request(call, requests, rk_mpi_output(call, 'j', i), i);
    else
        for (size_t i = 0; i < requests->count; i++)
            end_request(call, requests, (int)i, i);
}

// A request that is gone has had its handle overwritten.
static void end_freed(const RkMpiCall *call, const RkMpiRequests *requests)
{
    for (size_t i = 0; i < requests->count; i++) {
        RkMpiEntry *entry = rk_mpi_requests_find(requests, i);
        if (entry && rk_mpi_handle_in(call, 'r', i) != entry->handle) {
            tell_of_end(entry, RK_MPI_ABANDONED, NULL);
            rk_mpi_entry_remove(entry);
        }
    }
}

void rk_mpi_complete(RkMpiCall *call)
{
    RkMpiRequests requests;
    rk_mpi_requests_note(&requests, rk_mpi_word(call, 'r'), rk_mpi_request_count(call));
    if (requests.count > 0 && rk_mpi_word(call, 'S') == rk_mpi.abi.no_status)
        call->words[rk_mpi_index(call, 'S')] = (RkWord)requests.statuses;
    bool has_succeeded = rk_mpi_run(call);
    // The call's own record is the earlier one.
    rk_mpi_tell(call, &(RkMpiTransfer){RK_MPI_TYPE_OTHER, .peer = RK_MPI_NO_PEER}, 0);
    if (has_succeeded && requests.count > 0)
        end_completed(call, &requests);
    else
        end_freed(call, &requests);
    rk_mpi_requests_clear(&requests);
}

// A receive may be freed because the program knows that it is complete. This is the last chance to ask what came.
static void end_if_arrived(const RkMpiRequests *requests)
{
    RkMpiEntry *entry = requests->count > 0 ? rk_mpi_requests_find(requests, 0) : NULL;
    int has_arrived = false;
    if (entry && entry->receive_id && rk_mpi.Request_get_status(entry->handle, &has_arrived, requests->statuses) == 0 &&
        has_arrived)
        tell_of_end(entry, RK_MPI_ARRIVED, requests->statuses);
}

void rk_mpi_free_request(RkMpiCall *call)
{
    RkMpiRequests requests;
    rk_mpi_requests_note(&requests, rk_mpi_word(call, 'r'), rk_mpi_request_count(call));
    end_if_arrived(&requests);
    rk_mpi_run(call);
    rk_mpi_tell(call, &(RkMpiTransfer){RK_MPI_TYPE_OTHER, .peer = RK_MPI_NO_PEER}, 0);
    end_freed(call, &requests);
    rk_mpi_requests_clear(&requests);
}
