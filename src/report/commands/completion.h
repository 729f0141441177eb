// What may come next at the prompt: commands, metrics, functions, properties, files or a command's choices.
#pragma once

#include "report/session/session.h"

// The harmless words, in order, that could end `line`. `*addition` is what they all add to it, for the caller to free.
GPtrArray *rk_complete(RkSession *session, const char *line, char **addition);
