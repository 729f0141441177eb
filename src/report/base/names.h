// What functions are called in a report.
#pragma once

#include "experiment/catalog/catalog.h"

typedef struct RkNames RkNames;

// Names the functions in `functions` (a GArray of size_t). Borrows `catalog`.
RkNames *rk_names_new(const RkCatalog *catalog, const GArray *functions, RkNameStyle style, bool with_object);
void rk_names_free(RkNames *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkNames, rk_names_free)

const char *rk_names_name(const RkNames *names, size_t function);

// The least that tells the function from the others of its name, such as its object or file. NULL if none is needed.
const char *rk_names_qualifier(const RkNames *names, size_t function);
