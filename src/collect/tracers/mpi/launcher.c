#include "collect/tracers/mpi/launcher.h"

#include "collect/base/procfs.h"

#include <unistd.h>
#include <xxhash.h>

typedef struct {
    const char *rank;
    const char *size;
    const char *identity[10]; // the same in all ranks; those that are set tell the job from others
} Launcher;

// The innermost comes first: within a Slurm job, mpirun's ranks also have Slurm's variables, which are its daemons'.
// Open MPI's job number is 16 bits of a hash, so mpirun's address goes with it. A batch script has SLURM_PROCID too,
// but only the tasks of srun have a step.
#define SLURM_JOB "SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_RESTART_COUNT"
static const Launcher open_mpi = {"OMPI_COMM_WORLD_RANK",
                                  "OMPI_COMM_WORLD_SIZE",
                                  {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_hnp_uri", SLURM_JOB}};
static const Launcher hydra = {"PMI_RANK", "PMI_SIZE", {"I_MPI_HYDRA_UUID", SLURM_JOB}};
static const Launcher other_pmi = {
    "PMI_RANK", "PMI_SIZE", {"PMI_JOBID", "PMI_KVSNAME", "FLUX_JOB_ID", "PALS_APID", SLURM_JOB, "SLURM_STEP_ID"}};
static const Launcher srun = {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", {SLURM_JOB, "SLURM_STEP_ID"}};
static const Launcher bare_srun = {"SLURM_PROCID", "SLURM_NTASKS", {SLURM_JOB, "SLURM_STEP_ID"}};

// Steps from here on are the shells of sbatch and salloc.
#define FIRST_SPECIAL_STEP 0xfffffff0

static bool is_in_slurm_step(void)
{
    return g_ascii_string_to_unsigned(g_getenv("SLURM_STEP_ID") ?: "", 10, 0, FIRST_SPECIAL_STEP - 1, NULL, NULL);
}

static bool has_started_us(const Launcher *launcher)
{
    return g_getenv(launcher->rank) && g_getenv(launcher->size);
}

// MPICH's mpiexec names the job in no variable. Its proxy on each host is given mpiexec's own address, and the number
// of the group of processes. NULL if there is no such proxy among our ancestors.
static char *ask_hydra_proxy(void)
{
    g_autoptr(GRegex) pattern =
        g_regex_new("^\\S*pmi_proxy .*?(?:--control-port|--upstream-host) (\\S+(?: --upstream-port \\d+)?)"
                    "(?:.* --pgid( \\d+))?",
                    G_REGEX_RAW, 0, NULL);
    for (pid_t pid = getppid(); pid > 0; pid = (pid_t)rk_proc_status_number(pid, "PPid", 0)) {
        g_autofree char *command = rk_proc_command_line(pid);
        g_autoptr(GMatchInfo) match = NULL;
        if (command && g_regex_match(pattern, command, 0, &match))
            return g_match_info_expand_references(match, "\\1\\2", NULL);
    }
    return NULL;
}

static bool read_number(const char *variable, uint32_t least, uint32_t most, uint32_t *number, GError **error)
{
    guint64 value;
    if (!g_ascii_string_to_unsigned(g_getenv(variable), 10, least, most, &value, NULL))
        return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED,
                       "%s is '%s', and should be a number from %u to %u; outside a parallel job, give -m off",
                       variable, g_getenv(variable), least, most);
    *number = value;
    return true;
}

static bool read_job(const Launcher *launcher, const char *address, RkJob *job, GError **error)
{
    if (!read_number(launcher->size, 1, INT32_MAX, &job->ranks, error) ||
        !read_number(launcher->rank, 0, job->ranks - 1, &job->rank, error))
        return false;
    g_autoptr(GString) identity = g_string_new(address);
    for (const char *const *variable = launcher->identity; *variable; variable++)
        g_string_append_printf(identity, "\n%s=%s", *variable, g_getenv(*variable) ?: "");
    job->id = XXH3_64bits_withSeed(identity->str, identity->len, job->ranks);
    return true;
}

bool rk_launcher_find_job(RkJob *job, GError **error)
{
    if (has_started_us(&open_mpi))
        return read_job(&open_mpi, NULL, job, error);
    if (has_started_us(&hydra)) {
        g_autofree char *address = ask_hydra_proxy();
        return read_job(address || g_getenv("I_MPI_HYDRA_UUID") ? &hydra : &other_pmi, address, job, error);
    }
    const Launcher *slurm = has_started_us(&srun) ? &srun : &bare_srun;
    return !is_in_slurm_step() || !has_started_us(slurm) || read_job(slurm, NULL, job, error);
}

bool rk_is_launcher(const char *program)
{
    return g_regex_match_simple("(^|/)(mpirun|mpiexec|orterun|prterun|srun)(\\.(openmpi|mpich|hydra))?$", program,
                                G_REGEX_RAW, 0);
}
