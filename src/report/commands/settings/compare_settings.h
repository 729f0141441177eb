// The settings of comparisons and checks. One that fails changes nothing.
#pragma once

#include "report/session/session.h"

bool rk_set_compare(RkSession *session, const char *mode, GError **error);
bool rk_set_compare_by(RkSession *session, const char *expression, GError **error);
bool rk_set_legend(RkSession *session, const char *names, GError **error);
bool rk_set_partial(RkSession *session, const char *argument, GError **error);
