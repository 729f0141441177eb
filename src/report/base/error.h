// Checking what the user asked of `analyze`, and telling of mistakes.
#pragma once

#include "base/idioms.h"

#include <glib.h>
#include <stdbool.h>

// Sets `error`, and returns false.
bool rk_refuse(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Adds a warning or a caption unless it is there already, or NULL. Takes it over.
void rk_add_once(GPtrArray *sentences, char *sentence);

// The word's index among `choices`, in any letter case; or -1.
int rk_choice_of(const char *word, const char *const *choices);
