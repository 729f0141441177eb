// The program's MPI library. Open MPI and MPICH, with the libraries built on each, have binary interfaces that differ
// in a few sizes and constants. They are told apart at run time, so one agent serves both and needs no mpi.h.
//
// Nothing in this folder is async-signal-safe, and nor is MPI.
#pragma once

#include "collect/agent/base/agent.h"

// Every parameter of MPI is an integer, a handle or a pointer, and takes one register or one word of the stack.
// The upper half of an `int`, or of MPICH's handles, is undefined.
typedef intptr_t RkWord;

typedef struct {
    size_t handle_size;
    size_t status_size;
    size_t source_offset; // within a status
    RkWord no_status;
    RkWord in_place;
    RkWord world;
    RkWord byte;
    RkWord no_operation;
    int no_process;
    int any_source;
    int root;
    int cartesian;
    int graph;
} RkMpiAbi;

enum { RK_MPI_LARGEST_STATUS = 24 };

// The functions that the agent asks its questions with. None of these calls is traced.
// clang-format off
#define RK_MPI_QUERIES(X)                                                                                             \
    X(Comm_rank) X(Comm_size) X(Comm_remote_size) X(Comm_test_inter) X(Comm_group) X(Comm_remote_group)               \
    X(Comm_create_keyval) X(Comm_get_attr) X(Comm_set_attr) X(Win_get_group) X(Win_create_keyval) X(Win_get_attr)     \
    X(Win_set_attr) X(Group_size) X(Group_translate_ranks) X(Group_free) X(Type_size_x) X(Get_elements_x)             \
    X(Test_cancelled) X(Topo_test) X(Cartdim_get) X(Cart_shift) X(Graph_neighbors_count)                              \
    X(Dist_graph_neighbors_count) X(Request_get_status)
// clang-format on

// Takes handles, pointers and `int`s.
typedef int RkMpiQuery();
#define RK_MPI_QUERY_FIELD(name) RkMpiQuery *name; // NOLINT(bugprone-macro-parentheses)

typedef struct {
    RkMpiAbi abi;
    RK_MPI_QUERIES(RK_MPI_QUERY_FIELD)
} RkMpiLibrary;

// Filled by `rk_mpi_identify`.
extern RkMpiLibrary rk_mpi __attribute__((visibility("hidden")));

// The definition that the agent's own hides, even in a library that was loaded privately; or NULL.
void *rk_mpi_find(const char *symbol);

// False if the library's binary interface is unknown.
bool rk_mpi_identify(void);

static inline RkWord rk_mpi_handle(RkWord parameter)
{
    return rk_mpi.abi.handle_size == sizeof(RkWord) ? parameter : (uint32_t)parameter;
}

static inline RkWord rk_mpi_handle_at(RkWord array, size_t index)
{
    return rk_mpi.abi.handle_size == sizeof(RkWord) ? ((const RkWord *)array)[index] : ((const uint32_t *)array)[index];
}

// With a count of 0, the type need not be valid.
int64_t rk_mpi_bytes(int64_t count, RkWord type);

// For sections of a few instructions. pthread's locks would show in a trace of the program's.
typedef _Atomic bool RkMpiLock;

static inline void rk_mpi_lock(RkMpiLock *lock)
{
    while (atomic_exchange_explicit(lock, true, memory_order_acquire))
        RK_SYSCALL(sched_yield);
}

static inline void rk_mpi_unlock(RkMpiLock *lock)
{
    atomic_store_explicit(lock, false, memory_order_release);
}
