// Where the user says that files are now: -debugdir, -debuginfod, -pathmap, setpath and addpath.
#pragma once

#include "symbols/elf/debuginfod.h"

#include <glib.h>
#include <stdbool.h>

// In a search path, this stands for the folders that hold the experiments.
#define RK_EXPERIMENTS_WORD "$expts"

typedef struct RkSearch RkSearch;

// The search path starts as "$expts:.".
RkSearch *rk_search_new(void);
void rk_search_free(RkSearch *search);

// `path` is a folder, or one debug file. False if it was there already.
bool rk_search_add_debug_dir(RkSearch *search, const char *path);
void rk_search_add_map(RkSearch *search, const char *old_prefix, const char *new_prefix);

// `folders` are joined by colons. They replace the search path, or else are added to its end.
void rk_search_set_path(RkSearch *search, const char *folders, bool replace);

// Lets files that are not on this machine be fetched.
bool rk_search_add_servers(RkSearch *search, GError **error);

// NULL until then.
RkDebuginfod *rk_search_servers(const RkSearch *search);

// Ends with NULL.
const char *const *rk_search_debug_dirs(const RkSearch *search);

// A file in the debug folders that has the build id, whatever its name; or NULL. Lists the folders on first use.
const char *rk_search_debug_file(RkSearch *search, const char *build_id);

// The places where the file recorded as `path` may be, best first: as mapped, as recorded, and under each folder of the
// search path. `experiment_folders` are the folders that hold the experiments.
GPtrArray *rk_search_places(const RkSearch *search, const char *path, const GPtrArray *experiment_folders);

// Only the places that the user has named for it: as mapped, and under its own name or path in the debug folders.
GPtrArray *rk_search_named_places(const RkSearch *search, const char *path);

// Whether there is any -pathmap or -debugdir.
bool rk_search_is_directed(const RkSearch *search);
