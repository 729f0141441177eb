// The MPI functions that are traced: all that communicate or may wait. Each has a pattern, and a letter for each
// parameter up to the last that matters:
//
//   b  send buffer     n  its count   N  its counts   t  its type   T  its types    d  destination   c  communicator
//   B  receive buffer  m  its count   M  its counts   u  its type   U  its types    s  source        w  window
//   o  root            S  statuses    g  message      f  flag       _  of no interest
//   q  request made    p  persistent request made     r  requests given    k  their number
//   i  index of the one that completed                j  indices           K  their number
//   O  operation       x  partitions, each of `n`
#pragma once

typedef enum {
    RK_MPI_PLAIN,
    RK_MPI_INIT,
    RK_MPI_SENDING,
    RK_MPI_RECEIVING,
    RK_MPI_EXCHANGE,
    RK_MPI_FETCHING,
    RK_MPI_UPDATING,
    RK_MPI_MATCHING,
    RK_MPI_STARTING,
    RK_MPI_COMPLETING,
    RK_MPI_FREEING,

    RK_MPI_BROADCAST, // the collectives come last
    RK_MPI_REDUCE,
    RK_MPI_ALL_REDUCE,
    RK_MPI_EXCLUSIVE_SCAN,
    RK_MPI_REDUCE_SCATTER,
    RK_MPI_GATHER,
    RK_MPI_SCATTER,
    RK_MPI_ALL_GATHER,
    RK_MPI_ALL_TO_ALL,
    RK_MPI_NEIGHBOUR_GATHER,
    RK_MPI_NEIGHBOUR_TO_ALL,
} RkMpiPattern;

// clang-format off

// With its form for 64-bit counts.
#define RK_MPI_COUNTED(X, name, pattern, roles) X(name, pattern, roles) X(name##_c, pattern, roles)

// With its non-blocking and persistent forms. `info` is the parameter that only the last may have.
#define RK_MPI_FAMILY(X, name, immediate, pattern, roles, info) \
    RK_MPI_COUNTED(X, name, pattern, roles)                     \
    RK_MPI_COUNTED(X, immediate, pattern, roles "q")            \
    RK_MPI_COUNTED(X, name##_init, pattern, roles info "p")

#define RK_MPI_POINT_TO_POINT(X)                                  \
    RK_MPI_FAMILY(X, Send, Isend, SENDING, "_ntd_c", "")          \
    RK_MPI_FAMILY(X, Bsend, Ibsend, SENDING, "_ntd_c", "")        \
    RK_MPI_FAMILY(X, Rsend, Irsend, SENDING, "_ntd_c", "")        \
    RK_MPI_FAMILY(X, Ssend, Issend, SENDING, "_ntd_c", "")        \
    RK_MPI_COUNTED(X, Recv, RECEIVING, "___s_cS")                 \
    RK_MPI_COUNTED(X, Irecv, RECEIVING, "___s_cq")                \
    RK_MPI_COUNTED(X, Recv_init, RECEIVING, "___s_cp")            \
    RK_MPI_COUNTED(X, Mrecv, RECEIVING, "___gS")                  \
    RK_MPI_COUNTED(X, Imrecv, RECEIVING, "___gq")                 \
    RK_MPI_COUNTED(X, Sendrecv, EXCHANGE, "_ntd____s_cS")         \
    RK_MPI_COUNTED(X, Sendrecv_replace, EXCHANGE, "_ntd_s_cS")    \
    RK_MPI_COUNTED(X, Isendrecv, EXCHANGE, "_ntd____s_cq")        \
    RK_MPI_COUNTED(X, Isendrecv_replace, EXCHANGE, "_ntd_s_cq")   \
    X(Psend_init, SENDING, "_xntd_c_p")                           \
    X(Precv_init, RECEIVING, "____s_c_p")                         \
    X(Mprobe, MATCHING, "s_cgS") X(Improbe, MATCHING, "s_cfgS")   \
    X(Start, STARTING, "r") X(Startall, STARTING, "kr")           \
    X(Wait, COMPLETING, "rS") X(Test, COMPLETING, "rfS")          \
    X(Waitany, COMPLETING, "kriS") X(Testany, COMPLETING, "krifS") \
    X(Waitall, COMPLETING, "krS") X(Testall, COMPLETING, "krfS")  \
    X(Waitsome, COMPLETING, "krKjS") X(Testsome, COMPLETING, "krKjS") \
    X(Request_free, FREEING, "r")

#define RK_MPI_COLLECTIVES(X)                                                                          \
    RK_MPI_FAMILY(X, Bcast, Ibcast, BROADCAST, "_ntoc", "_")                                           \
    RK_MPI_FAMILY(X, Reduce, Ireduce, REDUCE, "__nt_oc", "_")                                          \
    RK_MPI_FAMILY(X, Allreduce, Iallreduce, ALL_REDUCE, "__nt_c", "_")                                 \
    RK_MPI_FAMILY(X, Scan, Iscan, ALL_REDUCE, "__nt_c", "_")                                           \
    RK_MPI_FAMILY(X, Exscan, Iexscan, EXCLUSIVE_SCAN, "__nt_c", "_")                                   \
    RK_MPI_FAMILY(X, Reduce_scatter, Ireduce_scatter, REDUCE_SCATTER, "__Nt_c", "_")                   \
    RK_MPI_FAMILY(X, Reduce_scatter_block, Ireduce_scatter_block, REDUCE_SCATTER, "__nt_c", "_")       \
    RK_MPI_FAMILY(X, Gather, Igather, GATHER, "bnt_muoc", "_")                                         \
    RK_MPI_FAMILY(X, Gatherv, Igatherv, GATHER, "bnt_M_uoc", "_")                                      \
    RK_MPI_FAMILY(X, Scatter, Iscatter, SCATTER, "_ntBmuoc", "_")                                      \
    RK_MPI_FAMILY(X, Scatterv, Iscatterv, SCATTER, "_N_tBmuoc", "_")                                   \
    RK_MPI_FAMILY(X, Allgather, Iallgather, ALL_GATHER, "bnt_muc", "_")                                \
    RK_MPI_FAMILY(X, Allgatherv, Iallgatherv, ALL_GATHER, "bnt_M_uc", "_")                             \
    RK_MPI_FAMILY(X, Alltoall, Ialltoall, ALL_TO_ALL, "bnt_muc", "_")                                  \
    RK_MPI_FAMILY(X, Alltoallv, Ialltoallv, ALL_TO_ALL, "bN_t_M_uc", "_")                              \
    RK_MPI_FAMILY(X, Alltoallw, Ialltoallw, ALL_TO_ALL, "bN_T_M_Uc", "_")                              \
    RK_MPI_FAMILY(X, Neighbor_allgather, Ineighbor_allgather, NEIGHBOUR_GATHER, "_nt_muc", "_")        \
    RK_MPI_FAMILY(X, Neighbor_allgatherv, Ineighbor_allgatherv, NEIGHBOUR_GATHER, "_nt_M_uc", "_")     \
    RK_MPI_FAMILY(X, Neighbor_alltoall, Ineighbor_alltoall, NEIGHBOUR_TO_ALL, "_nt_muc", "_")          \
    RK_MPI_FAMILY(X, Neighbor_alltoallv, Ineighbor_alltoallv, NEIGHBOUR_TO_ALL, "_N_t_M_uc", "_")      \
    RK_MPI_FAMILY(X, Neighbor_alltoallw, Ineighbor_alltoallw, NEIGHBOUR_TO_ALL, "_N_T_M_Uc", "_")

#define RK_MPI_ONE_SIDED(X)                                                                                  \
    RK_MPI_COUNTED(X, Put, SENDING, "_ntd___w") RK_MPI_COUNTED(X, Rput, SENDING, "_ntd___w")                 \
    RK_MPI_COUNTED(X, Get, FETCHING, "_mus___w") RK_MPI_COUNTED(X, Rget, FETCHING, "_mus___w")               \
    RK_MPI_COUNTED(X, Accumulate, SENDING, "_ntd____w") RK_MPI_COUNTED(X, Raccumulate, SENDING, "_ntd____w") \
    RK_MPI_COUNTED(X, Get_accumulate, UPDATING, "_nt_mud___Ow")                                              \
    RK_MPI_COUNTED(X, Rget_accumulate, UPDATING, "_nt_mud___Ow")                                             \
    X(Fetch_and_op, UPDATING, "__td_Ow") X(Compare_and_swap, UPDATING, "___td_w")

// Only the time of these is taken.
#define RK_MPI_TIMED(T, X)                                                                                          \
    T(X, Finalize) T(X, Session_init) T(X, Session_finalize) T(X, Barrier) T(X, Ibarrier) T(X, Barrier_init)        \
    T(X, Probe) T(X, Iprobe) T(X, Cancel) T(X, Request_get_status) T(X, Buffer_detach) T(X, Pready)                 \
    T(X, Pready_list) T(X, Pready_range) T(X, Parrived) T(X, Comm_create) T(X, Comm_create_group)                   \
    T(X, Comm_create_from_group) T(X, Comm_dup) T(X, Comm_dup_with_info) T(X, Comm_idup) T(X, Comm_split)           \
    T(X, Comm_split_type) T(X, Comm_free) T(X, Comm_accept) T(X, Comm_connect) T(X, Comm_disconnect)                \
    T(X, Comm_join) T(X, Comm_spawn) T(X, Comm_spawn_multiple) T(X, Intercomm_create) T(X, Intercomm_merge)         \
    T(X, Cart_create) T(X, Cart_sub) T(X, Graph_create) T(X, Dist_graph_create) T(X, Dist_graph_create_adjacent)    \
    T(X, Win_create) T(X, Win_create_dynamic) T(X, Win_allocate) T(X, Win_allocate_shared) T(X, Win_free)           \
    T(X, Win_fence) T(X, Win_start) T(X, Win_complete) T(X, Win_post) T(X, Win_wait) T(X, Win_test) T(X, Win_lock)  \
    T(X, Win_lock_all) T(X, Win_unlock) T(X, Win_unlock_all) T(X, Win_flush) T(X, Win_flush_all)                    \
    T(X, Win_flush_local) T(X, Win_flush_local_all) T(X, Win_sync) T(X, File_open) T(X, File_close)                 \
    T(X, File_delete) T(X, File_sync) T(X, File_preallocate) T(X, File_set_size) T(X, File_set_view)                \
    T(X, File_set_info) T(X, File_set_atomicity) T(X, File_seek_shared)                                             \
    RK_MPI_FILE_ACCESS(T, X, read) RK_MPI_FILE_ACCESS(T, X, write)

#define RK_MPI_FILE_ACCESS(T, X, verb)                                                                              \
    T(X, File_##verb) T(X, File_##verb##_at) T(X, File_##verb##_all) T(X, File_##verb##_at_all)                     \
    T(X, File_##verb##_shared) T(X, File_##verb##_ordered) T(X, File_i##verb) T(X, File_i##verb##_at)               \
    T(X, File_i##verb##_all) T(X, File_i##verb##_at_all) T(X, File_i##verb##_shared)                                \
    T(X, File_##verb##_all_begin) T(X, File_##verb##_all_end) T(X, File_##verb##_at_all_begin)                      \
    T(X, File_##verb##_at_all_end) T(X, File_##verb##_ordered_begin) T(X, File_##verb##_ordered_end)

#define RK_MPI_WITHOUT_ROLES(X, name) X(name, PLAIN, "")

// X(name without "MPI_", pattern without "RK_MPI_", roles)
#define RK_MPI_CALLS(X)                                                  \
    X(Init, INIT, "") X(Init_thread, INIT, "")                           \
    RK_MPI_POINT_TO_POINT(X) RK_MPI_COLLECTIVES(X) RK_MPI_ONE_SIDED(X)   \
    RK_MPI_TIMED(RK_MPI_WITHOUT_ROLES, X)

// clang-format on

#define RK_MPI_NUMBER(name, pattern, roles) RK_MPI_CALL_##name,
enum { RK_MPI_CALLS(RK_MPI_NUMBER) RK_MPI_CALL_COUNT };
