// The commands that choose which frames are shown, and the shape of the call tree.
#pragma once

#include "report/session/session.h"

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
