// Rc files: definitions, and the settings that the command table allows there.
#pragma once

#include "report/session/session.h"

bool rk_rc_read(RkSession *session, const char *path, GError **error);

// ~/.analyzerc and then ./.analyzerc, where they exist.
bool rk_rc_read_usual(RkSession *session, GError **error);
