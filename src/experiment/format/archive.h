// Copies of the program's files, which all the recordings of an experiment share.
#pragma once

#include "experiment/base/error.h"

#include <stdint.h>

// A load object as it was when it was recorded.
typedef struct {
    const char *path;
    const char *build_id;
    int64_t size; // 0 if the file could not be opened
    int64_t modified;
} RkObjectIdentity;

// Its name in the archive, for the caller to free. Only ever hexadecimal digits and a dash.
char *rk_object_key(const RkObjectIdentity *identity);

// Whether the open file has the recorded size and date.
bool rk_object_is_unchanged(const RkObjectIdentity *identity, int fd);

// Opens an object's copy, and checks it against its checksum. -1 on failure.
int rk_archive_open(const char *experiment, const RkObjectIdentity *identity, GError **error);

// The same for a source file, by the name of its copy.
int rk_archive_open_source(const char *experiment, const char *copy, GError **error);

// The XXH3-64 of an open file.
bool rk_file_checksum(int fd, uint64_t *checksum);

// Keeps the objects of one recording at hand, and copies them on a thread of its own.
typedef struct RkArchiver RkArchiver;

// Borrows `experiment_fd`.
RkArchiver *rk_archiver_new(int experiment_fd, bool copies);
void rk_archiver_free(RkArchiver *archiver);

// Objects are numbered from 1 in the order added. Takes over `fd`, which may be -1.
void rk_archiver_add(RkArchiver *archiver, const RkObjectIdentity *identity, int fd);

// Waits for the copies. The functions below may be used only after it.
void rk_archiver_wait(RkArchiver *archiver);

const RkObjectIdentity *rk_archiver_identity(const RkArchiver *archiver, uint32_t object);

// Why the object could not be copied, or NULL.
const char *rk_archiver_failure(const RkArchiver *archiver, uint32_t object);

// The caller closes the result. -1 if the recorded contents are nowhere to be had.
int rk_archiver_open(RkArchiver *archiver, uint32_t object);

// Copies an open source file. Returns the copy's name for the caller to free, or NULL.
char *rk_archiver_copy_source(RkArchiver *archiver, const RkObjectIdentity *identity, int fd, GError **error);
