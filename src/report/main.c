#include "report/command_line.h"
#include "report/text.h"

#include <signal.h>
#include <stdlib.h>

enum { EXIT_CHECK_FAILED = 1, EXIT_ERROR = 2 };

// The locale is left as "C" on purpose: a report is the same everywhere.
int main(int argc, char **argv)
{
    // A write that fails is then seen as an error, and judged by its cause.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    g_autoptr(RkSession) session = rk_session_new();
    g_autoptr(GError) error = NULL;
    if (rk_command_line_run(session, argv + (argc > 0), &error) && rk_output_print(session->output, &error))
        return session->has_failed ? EXIT_ERROR : session->check_has_failed ? EXIT_CHECK_FAILED : EXIT_SUCCESS;
    rk_say("%s", error->message);
    return EXIT_ERROR;
}
