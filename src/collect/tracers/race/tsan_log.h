// A file that ThreadSanitizer writes, or may come to write, read in pieces as it grows.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct RkTsanLog RkTsanLog;

RkTsanLog *rk_tsan_log_new(const char *path);

// Removes the file.
void rk_tsan_log_free(RkTsanLog *log);

// Takes in what has been written by now.
void rk_tsan_log_read(RkTsanLog *log);

// The next whole report that has been taken in, or the next line between reports; or NULL. Once the writer
// `has_ended`, also a part of one. The caller frees it.
char *rk_tsan_log_next(RkTsanLog *log, bool has_ended);
