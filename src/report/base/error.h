// Checking what the user asked of `analyze`, and telling of mistakes.
#pragma once

#include "base/idioms.h"

#include <glib.h>
#include <stdbool.h>

// Sets `error`, and returns false.
bool rk_refuse(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
// The same for a function that returns a pointer: gives NULL.
#define rk_refuse_null(...) (rk_refuse(__VA_ARGS__), NULL)

// Adds a warning or a caption unless it is there already, or NULL. Takes it over.
void rk_add_once(GPtrArray *sentences, char *sentence);

// The word's index among `choices`, in any letter case; or -1.
int rk_choice_of(const char *word, const char *const *choices);
// The same for a command's argument, but -1 comes with an error that lists the choices. NULL stands for the first.
int rk_choose(const char *command, const char *word, const char *const *choices, GError **error);
