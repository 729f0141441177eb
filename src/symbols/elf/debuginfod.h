// Fetches files by build id from the servers in $DEBUGINFOD_URLS, through libdebuginfod and its cache.
// Nothing else in Reckon uses the network for symbols. Threads may share a client.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct RkDebuginfod RkDebuginfod;

// Fails if the library is missing, or no server is named.
RkDebuginfod *rk_debuginfod_new(GError **error);
void rk_debuginfod_free(RkDebuginfod *client);

// Each returns the path of a file in the cache, which the client owns; or NULL, as always if `client` is NULL.
// An ELF file is proved to have the build id. Nothing is asked twice.
const char *rk_debuginfod_debug_file(RkDebuginfod *client, const char *build_id);
const char *rk_debuginfod_program(RkDebuginfod *client, const char *build_id);
const char *rk_debuginfod_source(RkDebuginfod *client, const char *build_id, const char *path);

// The oldest sentence, not yet taken, on a request that failed other than for want of the file; or NULL. The caller
// frees it.
char *rk_debuginfod_take_problem(RkDebuginfod *client);
