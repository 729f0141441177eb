// For --openmp=libomp: LLVM's runtime, in the place of gcc's.
#pragma once

#include <glib.h>

// Its path, which the caller frees. Fails if it is missing, or if `program` calls what it does not have.
char *rk_find_libomp(const char *program, GError **error);
