// The commands that change later reports. One that fails leaves its setting as it was.
#pragma once

#include "report/session/session.h"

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
