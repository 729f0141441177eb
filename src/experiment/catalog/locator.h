// Finds the programs and libraries of a dataset again, and proves that they are the ones that were recorded.
#pragma once

#include "experiment/catalog/catalog.h"
#include "experiment/catalog/search.h"
#include "experiment/format/archive.h"
#include "symbols/binary.h"

typedef struct RkLocator RkLocator;

// Borrows `catalog`, and `search`, which may be NULL and may change later.
RkLocator *rk_locator_new(const RkCatalog *catalog, RkSearch *search);
void rk_locator_free(RkLocator *locator);

// Notes the path of an experiment or an imported file, beside which its programs and sources may lie.
void rk_locator_add_experiment(RkLocator *locator, const char *experiment);

// Notes what an object of the catalog was like, and that the experiment's archive may hold it. An object that is not
// described is known by its build id alone.
void rk_locator_describe(RkLocator *locator, uint32_t object, const char *experiment, const RkObjectIdentity *identity);

// Notes where another tool keeps a copy of an object, and of its debug file, which need not exist or be given.
void rk_locator_add_copy(RkLocator *locator, uint32_t object, const char *copy, const char *debug_file);

// Valid until the next description.
const RkObjectIdentity *rk_locator_identity(RkLocator *locator, uint32_t object);

// The last experiment that described the object, or NULL.
const char *rk_locator_experiment(RkLocator *locator, uint32_t object);

// Tries the archives, the places of `rk_locator_places`, the debug folders and the servers. If the last two hold only
// its debug file, the result has names and lines but no code. `error` tells why the last archive was of no use.
RkBinary *rk_locator_open(RkLocator *locator, uint32_t object, GError **error);

// Starts to read an object's debug information on another thread, for the next `rk_locator_open` of it. It does so only
// for the first few objects, since each stays open till then.
void rk_locator_read_ahead(RkLocator *locator, uint32_t object);

// Where the file recorded as `path` may be now, best first.
GPtrArray *rk_locator_places(const RkLocator *locator, const char *path);

// Those places, and the debug folders' files that may be the object or its debug file.
GPtrArray *rk_locator_candidates(const RkLocator *locator, const char *path, const char *build_id);

// With -debuginfod, the servers' copy of a program, or else of its debug file. Otherwise NULL.
const char *rk_locator_fetch(const RkLocator *locator, const char *build_id);

const RkSearch *rk_locator_search(const RkLocator *locator);

// Ends with NULL.
const char *const *rk_locator_debug_dirs(const RkLocator *locator);
