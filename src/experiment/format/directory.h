// The experiment directory: the names in it, and the marker that makes it one.
#pragma once

#include "experiment/base/error.h"

#include <stdint.h>

#define RK_MARKER_FILE "reckon"
#define RK_ARCHIVE_FOLDER "archive"
#define RK_SOURCES_FOLDER "sources"
#define RK_RECORDINGS_FOLDER "recordings"
#define RK_JOB_PREFIX "job-" // and the job's id: the folder in which ranks claim their numbers

// In a recording's folder, beside a file for each packet type.
#define RK_LOG_FILE "log"
#define RK_FINISHED_FILE "finished"

// In the archive, after a file's name.
#define RK_CHECKSUM_SUFFIX ".sum"
#define RK_PARTIAL_SUFFIX ".part"

enum { RK_FORMAT_MAJOR = 2, RK_FORMAT_MINOR = 0 };

typedef struct {
    unsigned major;
    unsigned minor;
    int64_t created; // microseconds since 1970
} RkMarker;

// The N of test.N.er, or 0 for any other name.
uint64_t rk_default_number(const char *name);

// With a slash at its end, a link would pass for the folder that it points to. The caller frees the result.
char *rk_without_last_slashes(const char *path);

// Makes an empty experiment directory and returns its path, which the caller frees. With no `path` it is the next
// free test.N.er. `replace` lets it take the place of a finished experiment, and never of anything else.
char *rk_experiment_create(const char *path, bool replace, GError **error);

// Removes an experiment, and refuses anything else.
bool rk_experiment_remove(const char *path, GError **error);

// The path of the experiment in `folder` that was started last, for the caller to free; or NULL.
char *rk_experiment_find_newest(const char *folder);

// Whether `rk_experiment_remove` would accept it.
bool rk_experiment_is_removable(const char *path, GError **error);

// Whether the folder has a marker, valid or not.
bool rk_marker_exists(const char *experiment);

// Removes the new folder if it cannot be marked.
bool rk_marker_write(const char *experiment, GError **error);

// Refuses a format that is too new.
bool rk_marker_read(const char *experiment, RkMarker *marker, GError **error);

// A writer locks its log for as long as it lives, which tells a running recording from one that was killed.
void rk_log_lock(int fd);
bool rk_log_is_locked(int fd);
