#include "experiment/base/out_of_memory.h"
#include "metrics/follow.h"
#include "report/commands/command_line.h"
#include "report/mpi/join.h"
#include "report/render/text.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { EXIT_CHECK_FAILED = 1, EXIT_ERROR = 2 };

void rk_end_out_of_memory(void)
{
    fputs("analyze: out of memory; allow it more (see ulimit -a), or read fewer experiments at once\n", stderr);
    _exit(EXIT_ERROR);
}

static int run(char **arguments, const RkCluster *team)
{
    g_autoptr(RkSession) session = rk_session_new();
    session->team = team;
    g_autoptr(GError) error = NULL;
    if (rk_command_line_run(session, arguments, &error) && rk_output_print(session->output, &error) &&
        rk_output_close(session->output, &error))
        return session->has_failed ? EXIT_ERROR : session->check_has_failed ? EXIT_CHECK_FAILED : EXIT_SUCCESS;
    rk_session_say_error(session, error);
    return EXIT_ERROR;
}

static int run_in_team(char **arguments)
{
    g_autoptr(GError) error = NULL;
    const RkCluster *team = rk_mpi_join(&error);
    if (!team) {
        rk_say("%s", error->message);
        return EXIT_ERROR;
    }
    int status = EXIT_SUCCESS;
    if (team->process == RK_LEADER) {
        status = run(arguments, team);
        rk_cluster_dismiss(team);
    } else {
        rk_cluster_follow(team);
    }
    team->leave();
    return status;
}

// The locale is left as "C" on purpose: a report is the same everywhere.
int main(int argc, char **argv)
{
    // A write that fails is then seen as an error, and judged by its cause.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    char **arguments = argv + (argc > 0);
    return rk_command_line_wants_cluster(arguments) ? run_in_team(arguments) : run(arguments, NULL);
}
