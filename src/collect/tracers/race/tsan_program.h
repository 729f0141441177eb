// What `-r race` needs of the program, and of the process that runs it.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Whether the file is a program that was linked with -fsanitize=thread.
bool rk_has_thread_sanitizer(const char *path);

// Refuses any other binary; a script may start one. Then readies the calling process for its children to inherit.
bool rk_race_prepare(const char *path, GError **error);

// Returns its path, which fits RkShared.race_logs once `rk_race_prepare` has succeeded; or NULL. The caller frees it.
char *rk_race_make_log_folder(void);
