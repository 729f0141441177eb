// The commands that choose the experiments and where reports go, and those of gprofng's that mean nothing here.
#pragma once

#include "report/session/session.h"

// One that fails leaves the experiments as they were.
bool rk_open_experiment(RkSession *session, const char *path, GError **error);
bool rk_add_experiment(RkSession *session, const char *path, GError **error);
bool rk_drop_experiment(RkSession *session, const char *path, GError **error);

bool rk_set_output_file(RkSession *session, const char *path, GError **error);
bool rk_set_append_file(RkSession *session, const char *path, GError **error);

bool rk_pass_over_preload_libdirs(RkSession *session, const char *argument, GError **error);
bool rk_pass_over_ifreq(RkSession *session, const char *argument, GError **error);
