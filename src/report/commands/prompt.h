// `-interactive`: runs commands from standard input as they come, until it ends or one is `exit`.
#pragma once

#include "report/session/session.h"

bool rk_prompt_run(RkSession *session, const char *argument, GError **error);
