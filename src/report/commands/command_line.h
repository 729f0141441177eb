// The arguments of `analyze`.
#pragma once

#include "report/session/session.h"

// Checks all of `arguments`, which ends with NULL, and then runs their commands. The reports are left in the
// session's output.
bool rk_command_line_run(RkSession *session, char **arguments, GError **error);

// Whether -mpi is among the commands. Has no effect, so every process of a team can ask.
bool rk_command_line_wants_cluster(char **words);
