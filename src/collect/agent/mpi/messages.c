// The calls that send or receive between two processes.
#include "collect/agent/mpi/mpi_call.h"

typedef struct {
    _Alignas(8) char bytes[RK_MPI_LARGEST_STATUS];
} Status;

static RkMpiPeers *peers_of(const RkMpiCall *call)
{
    return rk_mpi_has(call, 'w') ? rk_mpi_peers_of_window(rk_mpi_word(call, 'w'))
                                 : rk_mpi_peers_of_communicator(rk_mpi_word(call, 'c'));
}

static int64_t bytes_for(const RkMpiCall *call, int peer, char count, char type)
{
    return peer == rk_mpi.abi.no_process ? 0 : rk_mpi_bytes(rk_mpi_count(call, count), rk_mpi_word(call, type));
}

static void tell_of_sending(RkMpiCall *call)
{
    int destination = rk_mpi_int(call, 'd'), partitions = rk_mpi_has(call, 'x') ? rk_mpi_int(call, 'x') : 1;
    // Each call that sends within a communicator has its tag after the destination.
    int tag = rk_mpi_has(call, 'c') ? (int)call->words[rk_mpi_index(call, 'd') + 1] : 0;
    RkMpiPeers *peers = peers_of(call);
    rk_mpi_tell_or_keep(call, &(RkMpiTransfer){RK_MPI_TYPE_SEND, rk_mpi_world_rank(peers, destination),
                                               .sent = partitions * bytes_for(call, destination, 'n', 't'), .tag = tag,
                                               .communicator = rk_mpi_peers_number(peers)});
}

void rk_mpi_send(RkMpiCall *call)
{
    if (rk_mpi_run(call))
        tell_of_sending(call);
}

void rk_mpi_fetch(RkMpiCall *call)
{
    int source = rk_mpi_int(call, 's');
    if (rk_mpi_run(call))
        rk_mpi_tell_or_keep(call, &(RkMpiTransfer){RK_MPI_TYPE_RECEIVE, rk_mpi_world_rank(peers_of(call), source),
                                                   .received = bytes_for(call, source, 'm', 'u')});
}

// MPI_NO_OP only reads, and its origin's type may be null. The forms without counts move one element each way.
void rk_mpi_update(RkMpiCall *call)
{
    if (!rk_mpi_run(call))
        return;
    int target = rk_mpi_int(call, 'd');
    RkMpiTransfer transfer = {RK_MPI_TYPE_OTHER, .peer = rk_mpi_world_rank(peers_of(call), target)};
    RkWord operation = rk_mpi.abi.handle_size == sizeof(int) ? rk_mpi_int(call, 'O') : rk_mpi_word(call, 'O');
    bool only_reads = rk_mpi_has(call, 'O') && operation == rk_mpi.abi.no_operation;
    if (rk_mpi_has(call, 'n')) {
        transfer.received = bytes_for(call, target, 'm', 'u');
        transfer.sent = only_reads ? 0 : bytes_for(call, target, 'n', 't');
    } else if (target != rk_mpi.abi.no_process) {
        transfer.received = rk_mpi_bytes(1, rk_mpi_word(call, 't'));
        transfer.sent = only_reads ? 0 : transfer.received;
    }
    rk_mpi_tell(call, &transfer, 0);
}

static int source_of(const void *status)
{
    return *(const int *)((const char *)status + rk_mpi.abi.source_offset);
}

// It follows the source in both binary interfaces.
static int tag_of(const void *status)
{
    return source_of((const int *)status + 1);
}

void rk_mpi_read_status(const void *status, RkMpiPeers *senders, RkMpiTransfer *transfer)
{
    int is_cancelled = false;
    int64_t bytes = 0;
    rk_mpi.Test_cancelled(status, &is_cancelled);
    if (is_cancelled)
        return;
    rk_mpi.Get_elements_x(status, rk_mpi.abi.byte, &bytes);
    transfer->received = bytes > 0 ? bytes : 0;
    transfer->tag = tag_of(status);
    if (senders)
        transfer->peer = rk_mpi_world_rank(senders, source_of(status));
}

// Only a status tells what came, so the call is given one if the program wants none. NULL if it takes none.
static const void *need_status(RkMpiCall *call, Status *own)
{
    if (rk_mpi_has(call, 'S') && rk_mpi_word(call, 'S') == rk_mpi.abi.no_status)
        call->words[rk_mpi_index(call, 'S')] = (RkWord)own;
    return (const void *)rk_mpi_word(call, 'S');
}

// Whom a receive expects its message from.
typedef struct {
    int peer;
    bool is_nobody;
    RkMpiPeers *senders; // for any source
    uint32_t communicator;
} Origin;

static Origin named_origin(const RkMpiCall *call)
{
    int source = rk_mpi_int(call, 's');
    RkMpiPeers *peers = peers_of(call);
    return (Origin){rk_mpi_world_rank(peers, source), source == rk_mpi.abi.no_process,
                    source == rk_mpi.abi.any_source ? peers : NULL, rk_mpi_peers_number(peers)};
}

// A message from MPI_PROC_NULL has no entry.
static Origin take_message(const RkMpiCall *call)
{
    RkWord message = rk_mpi_word(call, 'g');
    RkMpiEntry *entry = message ? rk_mpi_entry_find(rk_mpi_handle_at(message, 0), rk_mpi_last_number()) : NULL;
    Origin origin = {entry ? entry->transfer.peer : RK_MPI_NO_PEER, .is_nobody = !entry,
                     .communicator = entry ? entry->transfer.communicator : 0};
    if (entry)
        rk_mpi_entry_remove(entry);
    return origin;
}

void rk_mpi_match(RkMpiCall *call)
{
    Status own;
    const void *status = need_status(call, &own);
    if (!rk_mpi_run(call) || (rk_mpi_has(call, 'f') && !rk_mpi_output(call, 'f', 0)) ||
        rk_mpi_int(call, 's') == rk_mpi.abi.no_process)
        return;
    RkMpiPeers *peers = peers_of(call);
    RkMpiTransfer match = {RK_MPI_TYPE_OTHER, .peer = rk_mpi_world_rank(peers, source_of(status)),
                           .tag = tag_of(status), .communicator = rk_mpi_peers_number(peers)};
    rk_mpi_entry_add(rk_mpi_handle_in(call, 'g', 0), RK_MPI_MESSAGE, &match);
    rk_mpi_tell(call, &match, 0);
}

static void begin_transfer(RkMpiCall *call, RkMpiEntry *entry)
{
    if (entry->transfer.type == RK_MPI_TYPE_RECEIVE && !entry->is_from_nobody && call->is_recorded)
        entry->receive_id = rk_mpi_next_number();
    rk_mpi_tell(call, &entry->transfer, entry->receive_id);
}

// Requests from nobody may all have one handle, unless they are persistent.
static void post_receive(RkMpiCall *call, const Origin *origin)
{
    bool is_persistent = rk_mpi_has(call, 'p');
    if (!is_persistent && (origin->is_nobody || !call->is_recorded))
        return;
    RkMpiEntry *entry = rk_mpi_entry_add(rk_mpi_handle_in(call, is_persistent ? 'p' : 'q', 0),
                                         is_persistent ? RK_MPI_PERSISTENT : RK_MPI_ONCE,
                                         &(RkMpiTransfer){RK_MPI_TYPE_RECEIVE, .peer = origin->peer,
                                                          .tag = RK_MPI_NO_TAG, .communicator = origin->communicator});
    if (!entry)
        return;
    entry->is_from_nobody = origin->is_nobody;
    entry->senders = rk_mpi_peers_hold(origin->senders);
    if (!is_persistent)
        begin_transfer(call, entry);
}

void rk_mpi_receive(RkMpiCall *call)
{
    Status own;
    const void *status = need_status(call, &own);
    Origin origin = take_message(call);
    if (!rk_mpi_run(call))
        return;
    if (!rk_mpi_has(call, 'g'))
        origin = named_origin(call);
    if (status) {
        RkMpiTransfer transfer = {RK_MPI_TYPE_RECEIVE, .peer = origin.peer, .communicator = origin.communicator};
        if (!origin.is_nobody)
            rk_mpi_read_status(status, origin.senders, &transfer);
        rk_mpi_tell(call, &transfer, 0);
    } else {
        post_receive(call, &origin);
    }
    if (call->symbol->pattern == RK_MPI_EXCHANGE)
        tell_of_sending(call);
}

void rk_mpi_start(RkMpiCall *call)
{
    RkMpiRequests requests;
    rk_mpi_requests_note(&requests, rk_mpi_word(call, 'r'), rk_mpi_request_count(call));
    size_t started = rk_mpi_run(call) ? requests.count : 0;
    for (size_t i = 0; i < started; i++) {
        RkMpiEntry *entry = rk_mpi_requests_find(&requests, i);
        // Open MPI puts a new request in the place of one that it is still using.
        RkWord handle = rk_mpi_handle_in(call, 'r', i);
        if (entry && entry->handle != handle)
            rk_mpi_entry_rename(entry, handle);
        if (entry)
            begin_transfer(call, entry);
    }
    rk_mpi_requests_clear(&requests);
}
