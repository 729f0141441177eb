// What `analyze` says about itself.
#pragma once

#include "report/session/session.h"

// `name` is that of a command, or NULL for all.
bool rk_print_help(RkSession *session, const char *name, GError **error);
bool rk_print_version(RkSession *session, const char *argument, GError **error);
