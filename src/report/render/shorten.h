// Fits a function's name into a narrow column.
#pragma once

// Gives up what says least first: template arguments from the innermost out, parameters, the return type, outer
// scopes, and at last the middle. `name` is harmless (see text.h). The caller frees the result.
char *rk_shorten(const char *name, int width);
