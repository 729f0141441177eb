// A command's arguments, as its usage line describes them: "OLD NEW", "FUNCTION [N]", "'NAME = EXPR'", "[on|off]".
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { RK_MOST_ARGUMENTS = 4 };

// `usage` may be NULL. Those in brackets may be left out, and stand last.
size_t rk_arguments_least(const char *usage);
size_t rk_arguments_most(const char *usage);

// On the command line, whether `word` is the optional argument at `position` rather than a command or an experiment.
// [N] is a number or "all", and [a|b] one of its choices. Any other is whatever has no dash and names no file.
bool rk_arguments_accept(const char *usage, size_t position, const char *word);
