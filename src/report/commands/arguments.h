// A command's arguments, as its usage line describes them: "OLD NEW", "FUNCTION [N]", "'NAME = EXPR'", "[on|off]".
#pragma once

#include <glib.h>
#include <stdbool.h>

// `usage` may be NULL. Those in brackets may be left out, and stand last.
size_t rk_arguments_least(const char *usage);
size_t rk_arguments_most(const char *usage);

// On the command line, whether `word` is the optional argument at `position` rather than a command or an experiment.
// [N] is a number or "all", and [a|b] one of its choices. Any other is whatever has no dash and names no file.
bool rk_arguments_accept(const char *usage, size_t position, const char *word);

// The arguments in the rest of a line of a script or an rc file; there may be too few. Blanks separate them and quotes
// group them, but the last that is required takes all surplus words as they stand, so an expression needs no quotes.
GStrv rk_arguments_split(const char *usage, const char *text);
