// The commands that change later reports. One that fails leaves its setting as it was.
#pragma once

#include "report/session/session.h"

// "75" or "75%", from 0 to 100. Leaves `percent` alone if it is neither.
bool rk_parse_percent(const char *text, double *percent);

bool rk_set_metrics(RkSession *session, const char *list, GError **error);
bool rk_set_sort(RkSession *session, const char *key, GError **error);
bool rk_set_default_metrics(RkSession *session, const char *list, GError **error);
bool rk_set_default_sort(RkSession *session, const char *keys, GError **error);
bool rk_set_limit(RkSession *session, const char *rows, GError **error);
bool rk_set_name(RkSession *session, const char *style, GError **error);
bool rk_set_inline(RkSession *session, const char *choice, GError **error);
bool rk_set_async(RkSession *session, const char *choice, GError **error);
bool rk_set_print_mode(RkSession *session, const char *mode, GError **error);
bool rk_set_definition(RkSession *session, const char *definition, GError **error);

// attribution_settings.c: those that choose which frames are shown, and the shape of the call tree.
bool rk_set_skip(RkSession *session, const char *pattern, GError **error);
bool rk_set_plumbing(RkSession *session, const char *choice, GError **error);

bool rk_set_view_mode(RkSession *session, const char *mode, GError **error);
bool rk_set_object_show(RkSession *session, const char *names, GError **error);
bool rk_set_object_hide(RkSession *session, const char *names, GError **error);
bool rk_set_object_api(RkSession *session, const char *names, GError **error);
bool rk_set_object_select(RkSession *session, const char *names, GError **error);
bool rk_set_objects_default(RkSession *session, const char *argument, GError **error);

bool rk_set_tree_threshold(RkSession *session, const char *percent, GError **error);
bool rk_set_tree_depth(RkSession *session, const char *depth, GError **error);

// code_settings.c: those that say where sources and symbols are, and how listings look.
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

// compare_settings.c: those of comparisons and checks.
bool rk_set_compare(RkSession *session, const char *mode, GError **error);
bool rk_set_compare_by(RkSession *session, const char *expression, GError **error);
bool rk_set_legend(RkSession *session, const char *names, GError **error);
bool rk_set_partial(RkSession *session, const char *argument, GError **error);

// controls.c: those that choose the experiments and where reports go, and those of gprofng's that mean nothing here.
bool rk_open_experiment(RkSession *session, const char *path, GError **error);
bool rk_add_experiment(RkSession *session, const char *path, GError **error);
bool rk_drop_experiment(RkSession *session, const char *path, GError **error);

bool rk_set_output_file(RkSession *session, const char *path, GError **error);
bool rk_set_append_file(RkSession *session, const char *path, GError **error);

bool rk_pass_over_preload_libdirs(RkSession *session, const char *argument, GError **error);
bool rk_pass_over_ifreq(RkSession *session, const char *argument, GError **error);
