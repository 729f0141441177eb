#include "report/mpi/join.h"

#include "config.h"
#include "report/base/error.h"
#include "report/render/terminal.h"

#include <dlfcn.h>

#ifdef HAVE_MPI_MODULE
static const bool is_built = true;
#else
static const bool is_built = false;
#endif

// MPI's own plug-ins look for its symbols among the global ones.
static void *load_entry(GError **error)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", error);
    if (!program)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(program);
    g_autofree char *path = g_canonicalize_filename(RK_AGENT_FROM_BINDIR "/libreckon-team.so", folder);
    void *module = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    void *entry = module ? dlsym(module, RK_MPI_ENTRY) : NULL;
    if (!entry)
        rk_refuse(error, "-mpi cannot load its module: %s; without -mpi, analyze needs no MPI", dlerror());
    return entry;
}

// Under another implementation's launcher each process takes itself to be alone, and all would print.
static bool is_stray(const RkCluster *team)
{
    const char *size = g_getenv("PMI_SIZE");
    return team->size == 1 && size && g_ascii_strtoll(size, NULL, 10) > 1;
}

const RkCluster *rk_mpi_join(GError **error)
{
    if (!is_built)
        return rk_refuse_null(
            error, "this analyze was built without MPI, so it has no -mpi; it reads a job's experiment without");
    const RkCluster *(*start)(void) = load_entry(error);
    const RkCluster *team = start ? start() : NULL;
    if (team && is_stray(team)) {
        team->leave();
        return rk_refuse_null(
            error, "-mpi cannot reach the other processes: use the mpirun of the MPI that Reckon was built with");
    }
    rk_terminal_disown();
    return team;
}
