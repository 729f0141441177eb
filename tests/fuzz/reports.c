// What lies behind a reader: the reports and exports of whatever it accepted.
#include "fuzz/fuzz.h"
#include "report/commands/arguments.h"
#include "report/commands/script.h"

#include <xxhash.h>

enum { REPORTS_FOR_EACH_INPUT = 6 };

bool wants_all_reports;

// Beside these, every report that needs no argument is made.
static const char *const scripts[] = {
    "csingle main",
    "source main",
    "disasm main",
    "calltree bottom-up",
    "snapshots differences",
    "sample_detail all",
    "dataobjects pages",
    "check partial == 0 && duration > 0",
    "by TSTAMP_LO, TSTAMP_HI, ETSTAMP, ATSTAMP, PROCTIME",
    "by THRNAME, CMDLINE, HOST, EXPID_CMP",
    "by REGION, TICKET, SNAPNAME",
    "by HLIFETIME, HMEM_USAGE, HSIZE",
    "metrics all\nfunctions\nmetrics default",
    "metrics all\nthreads\nmetrics default",
    "async off\ninline off\nfunctions",
    "compare_by THRID\nfunctions",
    ("add_exp " FUZZ_EXPERIMENT "\ncompare delta\nfunctions\nsummary\ncompare off\ndrop_exp " FUZZ_EXPERIMENT),
    "export pprof:exported",
    "export folded:exported",
    "export speedscope:exported",
    "export callgrind:exported",
    "export trace:exported",
    "export sqlite:exported",
    "export svg:exported",
    "html exported",
};

static const GPtrArray *all_scripts(void)
{
    static GPtrArray *all;
    if (all)
        return all;
    all = g_ptr_array_new();
    size_t count;
    const RkCommand *commands = rk_commands(&count);
    for (const RkCommand *command = commands; command < commands + count; command++)
        if (command->view && command->help && rk_arguments_least(command->argument) == 0)
            g_ptr_array_add(all, (char *)command->name);
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++)
        g_ptr_array_add(all, (char *)scripts[i]);
    return all;
}

static void run_script(RkSession *session, const char *script)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) steps = rk_steps_new();
    if (!rk_script_read_typed(session, script, steps, &error))
        g_error("%s", error->message);
    bool is_done = rk_steps_run(session, steps, &error) && rk_output_print(session->output, &error);
    g_assert(is_done == !error);
}

void report_on(const char *path, FuzzInput input, double share)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(RkDataset) dataset = rk_dataset_open((const char *const[]){path, NULL}, &error);
    g_assert(dataset ? !error : strstr(error->message, path) != NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(XXH3_64bits(input.data, input.size));
    if (!dataset || (!wants_all_reports && g_rand_double(random) >= share))
        return;

    g_autoptr(RkSession) session = rk_session_new();
    g_ptr_array_add(session->paths, g_strdup(path));
    const GPtrArray *all = all_scripts();
    for (size_t i = 0; i < (wants_all_reports ? all->len : REPORTS_FOR_EACH_INPUT); i++) {
        RkPrintFormat format = g_rand_int_range(random, RK_PRINT_TEXT, RK_PRINT_DELIMITED + 1);
        session->settings.print_mode = (RkPrintMode){format, ':'};
        run_script(session, all->pdata[wants_all_reports ? i : (size_t)g_rand_int_range(random, 0, all->len)]);
    }
}
