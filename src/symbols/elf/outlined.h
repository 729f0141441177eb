// The functions into which compilers move the bodies of OpenMP directives: gcc's "f._omp_fn.0", and clang's
// ".omp_outlined.", which until version 17 does not say where it came from.
#pragma once

#include "symbols/elf/elf_file.h"

// Where the part of `symbol` begins that the compiler added to its parent's name; NULL for any other function.
const char *rk_outlined_suffix(const char *symbol);

// What to show for that part, as in "[OpenMP body 0]". The caller frees it.
char *rk_outlined_label(const char *suffix);

// The instruction nearest to the code from `start` to `end` that calls it or takes its address; 0 if none is near.
uint64_t rk_outlined_find_user(const RkElfFile *file, uint64_t start, uint64_t end);
