// Stands in for both names of each function. Fortran's bindings call PMPI_Send, and so does a program or a tool that
// defines MPI_Send itself. Only a thread's outermost call is traced, so none is counted twice, and what MPI calls for
// its own purposes is not counted at all.
#include "collect/agent/mpi/mpi_call.h"

#include <errno.h>

enum { UNAVAILABLE = 15 }; // an error in either binary interface

#define DESCRIBE(name, pattern, roles) {"PMPI_" #name, roles, RK_MPI_##pattern},
static const struct {
    const char *name;
    const char *roles;
    RkMpiPattern pattern;
} functions[RK_MPI_CALL_COUNT] = {RK_MPI_CALLS(DESCRIBE)};

// Each function's MPI_ name, then its PMPI_ name.
static RkMpiSymbol symbols[2 * RK_MPI_CALL_COUNT];

// Which symbol has just been called. Handing it over here lets every wrapper end in a jump.
static RK_THREAD_LOCAL unsigned entered;

// The frame of the thread's outermost call, or 0. One that is no higher than a new call's was left by an exception.
static RK_THREAD_LOCAL uintptr_t outermost;

// Threads that race here store the same values.
static bool prepare(unsigned index)
{
    RkMpiSymbol *symbol = &symbols[index];
    const char *name = functions[index / 2].name, *roles = functions[index / 2].roles;
    size_t length = __builtin_strlen(name);
    symbol->number = index / 2;
    symbol->pattern = functions[index / 2].pattern;
    symbol->has_large_counts = name[length - 2] == '_' && name[length - 1] == 'c';
    symbol->has_large_counts |= index / 2 == RK_MPI_CALL_Psend_init;
    for (size_t i = 0; roles[i]; i++)
        symbol->places[roles[i] - 'A'] = i + 1;
    int error = errno;
    symbol->real = rk_mpi_find(index % 2 ? name : name + 1);
    errno = error;
    return symbol->real != NULL;
}

__attribute__((noinline)) static int wrap(RK_MPI_PARAMETERS)
{
    unsigned index = entered;
    if (!symbols[index].real && !prepare(index))
        return UNAVAILABLE;
    RkMpiCall call = {&symbols[index], .words = {RK_MPI_ARGUMENTS}};
    if (!rk_traces(RK_TRACE_MPI) || outermost > (uintptr_t)&call)
        return rk_mpi_pass_on(&call);
    outermost = (uintptr_t)&call;
    rk_set_runtime_state(RK_RUNTIME_MPI, RK_MPI_STATE_WAIT);
    rk_mpi_trace(&call);
    rk_set_runtime_state(RK_RUNTIME_MPI, RK_MPI_STATE_WORK);
    outermost = 0;
    return call.result;
}

#define WRAPPER(symbol, index)              \
    RK_EXPORT RkMpiFunction symbol;         \
    RK_EXPORT int symbol(RK_MPI_PARAMETERS) \
    {                                       \
        entered = index;                    \
        return wrap(RK_MPI_ARGUMENTS);      \
    }
#define WRAPPERS(name, pattern, roles) \
    WRAPPER(MPI_##name, 2 * RK_MPI_CALL_##name) WRAPPER(PMPI_##name, 2 * RK_MPI_CALL_##name + 1)
RK_MPI_CALLS(WRAPPERS)

// Not dlsym, which cannot fail safely before libc has started.
extern RkMpiQuery PMPI_Comm_rank __attribute__((weak));

// A program that is linked with MPI works from its start. One that loads it later does so from its first call.
static void start_working(bool is_forked)
{
    if (!is_forked && rk_traces(RK_TRACE_MPI) && PMPI_Comm_rank)
        rk_set_runtime_state(RK_RUNTIME_MPI, RK_MPI_STATE_WORK);
}
RK_AT_START(start_working);
