// What `analyze` says about itself, on stdout.
#pragma once

#include "report/session.h"

bool rk_print_help(RkSession *session, const char *argument, GError **error);
bool rk_print_version(RkSession *session, const char *argument, GError **error);
