// Commands as lines of text, without their dashes.
#pragma once

#include "report/commands/steps.h"

// Both append to `steps`, with those of any script that is named in its place. "-" is standard input.
bool rk_script_read(const RkSession *session, const char *path, GPtrArray *steps, GError **error);

// Text that was typed at the prompt, so that errors in it need no place.
bool rk_script_read_typed(const RkSession *session, const char *text, GPtrArray *steps, GError **error);
