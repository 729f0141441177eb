// Careful access to files that somebody else may have made.
#pragma once

#include "experiment/base/error.h"

#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

// `g_auto(RkFd)` closes a descriptor at the end of its scope.
typedef int RkFd;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(RkFd, close, -1)

// Opens a regular file for reading, or returns -1. A FIFO or a device is never opened.
int rk_open_regular(const char *path, bool follow_link, struct stat *status, GError **error);

// Makes a scratch file in an open folder, or in the temporary one if `folder_fd` is -1. Sets `errno` and returns -1 on
// failure.
int rk_open_nameless(int folder_fd);

// Nanoseconds since 1970.
int64_t rk_modified_time(const struct stat *status);

// False for a symbolic link.
bool rk_is_real_folder(const char *path);

// The names in a folder, sorted.
GPtrArray *rk_list_folder(const char *path, GError **error);

// Sets `errno` on failure.
bool rk_write_at(int fd, uint64_t offset, const void *data, size_t size);

// Reads less than `size` only at the end of the file. -1 on failure.
ssize_t rk_read_at(int fd, uint64_t offset, void *data, size_t size);

// The text as one word for a shell, in quotes only if it needs them. The caller frees it.
char *rk_shell_word(const char *text);
