#include "collect/agent/mpi/library.h"

#include <string.h>

enum { LONGEST_VERSION = 8192 };

extern const char __ehdr_start __attribute__((visibility("hidden")));

RkMpiLibrary rk_mpi;

static const RkMpiAbi open_mpi = {
    .handle_size = sizeof(void *),
    .status_size = 24,
    .source_offset = 0,
    .no_status = 0,
    .in_place = 1,
    .no_process = -2,
    .any_source = -1,
    .root = -4,
    .cartesian = 1,
    .graph = 2,
};

static const RkMpiAbi mpich = {
    .handle_size = sizeof(int),
    .status_size = 20,
    .source_offset = 8,
    .no_status = 1,
    .in_place = -1,
    .world = 0x44000000,
    .byte = 0x4c00010d,
    .no_operation = 0x5800000e,
    .no_process = -1,
    .any_source = -2,
    .root = -3,
    .cartesian = 2,
    .graph = 1,
};

typedef struct {
    size_t to_skip;
    char path[RK_MAX_PATH]; // empty for the program and the agent
} Choice;

static int choose_object(struct dl_phdr_info *object, size_t size __attribute__((unused)), void *data)
{
    Choice *choice = data;
    if (choice->to_skip-- > 0)
        return false;
    size_t length = object->dlpi_addr == (uintptr_t)&__ehdr_start ? 0 : strnlen(object->dlpi_name, RK_MAX_PATH - 1);
    memcpy(choice->path, object->dlpi_name, length);
    choice->path[length] = '\0';
    return true;
}

// Python loads its modules so that their libraries are no part of the global scope. The one that is found stays open.
static void *find_in_private_objects(const char *symbol)
{
    Choice choice;
    for (size_t i = 0; choice.to_skip = i, dl_iterate_phdr(choose_object, &choice); i++) {
        void *object = choice.path[0] ? dlopen(choice.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
        void *address = object ? dlsym(object, symbol) : NULL;
        if (address)
            return address;
        if (object)
            dlclose(object);
    }
    return NULL;
}

void *rk_mpi_find(const char *symbol)
{
    return rk_wrapped_function(dlsym(RTLD_NEXT, symbol) ?: find_in_private_objects(symbol));
}

// The program's own copy of a variable is the one that the library uses.
static RkWord find_variable(const char *symbol)
{
    return (RkWord)(dlsym(RTLD_DEFAULT, symbol) ?: find_in_private_objects(symbol));
}

// MPI 5 defines a third binary interface, and the name of the library that has it.
static bool has_standard_abi(void)
{
    Dl_info library;
    return dladdr(rk_mpi_find("PMPI_Comm_rank"), &library) && strstr(library.dli_fname, "libmpi_abi");
}

static bool is_built_on_mpich(void)
{
    static char version[LONGEST_VERSION];
    RkMpiQuery *get_version = rk_mpi_find("PMPI_Get_library_version");
    return get_version && get_version(version, &(int){0}) == 0 &&
           (strstr(version, "MPICH") || strstr(version, "MVAPICH") || strstr(version, "Intel(R) MPI"));
}

static bool identify(void)
{
    if (is_built_on_mpich() && !has_standard_abi()) {
        rk_mpi.abi = mpich;
    } else {
        rk_mpi.abi = open_mpi;
        rk_mpi.abi.world = find_variable("ompi_mpi_comm_world");
        rk_mpi.abi.byte = find_variable("ompi_mpi_byte");
        rk_mpi.abi.no_operation = find_variable("ompi_mpi_op_no_op");
    }
    bool is_whole = rk_mpi.abi.world && rk_mpi.abi.byte;
#define FIND(name) is_whole = is_whole && (rk_mpi.name = rk_mpi_find("PMPI_" #name));
    RK_MPI_QUERIES(FIND)
    return is_whole;
}

bool rk_mpi_identify(void)
{
    enum { UNTRIED, KNOWN, FOREIGN };
    static _Atomic int finding;
    static RkMpiLock lock;
    if (finding == UNTRIED) {
        rk_mpi_lock(&lock);
        if (finding == UNTRIED)
            finding = identify() ? KNOWN : FOREIGN;
        rk_mpi_unlock(&lock);
    }
    return finding == KNOWN;
}

int64_t rk_mpi_bytes(int64_t count, RkWord type)
{
    int64_t size = 0;
    if (count > 0)
        rk_mpi.Type_size_x(type, &size);
    return size > 0 ? count * size : 0;
}
