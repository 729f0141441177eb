// The settings that say where sources and symbols are, and how listings look.
#pragma once

#include "report/session/session.h"

bool rk_set_debug_dir(RkSession *session, const char *path, GError **error);
bool rk_set_debuginfod(RkSession *session, const char *none, GError **error);
bool rk_set_path_map(RkSession *session, const char *const *old_and_new, GError **error);
bool rk_set_search_path(RkSession *session, const char *folders, GError **error);
bool rk_add_search_path(RkSession *session, const char *folders, GError **error);

bool rk_set_source_threshold(RkSession *session, const char *percent, GError **error);
bool rk_set_disassembly_threshold(RkSession *session, const char *percent, GError **error);

// gprofng's `scc`, `dcc` and `cc`, each a list of what a listing shows. Its classes of compiler commentary are
// accepted, though no Linux compiler writes any.
bool rk_set_source_classes(RkSession *session, const char *classes, GError **error);
bool rk_set_disassembly_classes(RkSession *session, const char *classes, GError **error);
bool rk_set_listing_classes(RkSession *session, const char *classes, GError **error);
