// Finds the function that a user names.
#pragma once

#include "experiment/catalog/catalog.h"

#define RK_LOOKUP_ERROR rk_lookup_error_quark()
GQuark rk_lookup_error_quark(void);

// Each message lists the candidates.
typedef enum { RK_LOOKUP_UNKNOWN, RK_LOOKUP_AMBIGUOUS, RK_LOOKUP_BAD_CHOICE } RkLookupError;

// The functions (uint32_t) whose mangled, long or short name is `name`, whatever its spaces; perhaps none.
// "NAME`PLACE`" picks those of one source file or load object. Their order does not depend on the order of the packets.
GArray *rk_functions_named(const RkCatalog *catalog, const char *name);

// `choice` is NULL, or the user's N, which counts from 1 among the functions of that name.
bool rk_function_look_up(const RkCatalog *catalog, const char *name, const char *choice, uint32_t *function,
                         GError **error);

// The same among `functions`, which are some of rk_functions_named: those of one build, for instance.
bool rk_function_choose(const RkCatalog *catalog, const GArray *functions, const char *name, const char *choice,
                        uint32_t *function, GError **error);

// In whole parts of the path.
bool rk_path_ends_with(const char *path, const char *end);
