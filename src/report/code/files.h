// The binaries and source texts that a listing reads. Tells the session of sources that are missing or have changed.
#pragma once

#include "report/session/session.h"

typedef struct RkCodeFiles RkCodeFiles;

// Borrows the session, whose experiments must be open.
RkCodeFiles *rk_code_files_new(RkSession *session);
void rk_code_files_free(RkCodeFiles *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkCodeFiles, rk_code_files_free)

// Valid until another object is asked for, by this function or the next.
RkBinary *rk_code_files_binary(RkCodeFiles *files, uint32_t object, GError **error);

// The lines of a source file from index 0 on, without their ends; or NULL. They last as long as `files`. The file is
// checked against the code at `address` in `object`, which was compiled from it.
const GPtrArray *rk_code_files_source(RkCodeFiles *files, const char *path, uint32_t object, uint64_t address);

// Where a source that has been read was found, if neither at its recorded path nor in the archive; else NULL.
const char *rk_code_files_found_at(const RkCodeFiles *files, const char *path);

// Line `number`, counted from 1; NULL if there is no such line, or if `lines` is NULL.
const char *rk_source_line(const GPtrArray *lines, uint32_t number);

// The caller frees the result.
char *rk_expand_tabs(const char *line);
