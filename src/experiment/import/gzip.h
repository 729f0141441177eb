// Unpacks a gzip file as it is read.
#pragma once

#include "experiment/import/importer.h"

typedef struct RkGzip RkGzip;

bool rk_gzip_recognises(const RkImportFile *file);

// Borrows `file`.
RkGzip *rk_gzip_new(const RkImportFile *file);
void rk_gzip_free(RkGzip *gzip);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkGzip, rk_gzip_free)

// The contents, borrowed. They cannot seek. They end early if the file is cut short, and fail if it is damaged.
FILE *rk_gzip_stream(const RkGzip *gzip);

bool rk_gzip_is_cut(const RkGzip *gzip);

// What zlib says of the damage that was met before `offset`; NULL if none was.
const char *rk_gzip_damage(const RkGzip *gzip, uint64_t *offset);

// If damage was met, replaces `error` with one that says so, and returns false.
bool rk_gzip_check(const RkGzip *gzip, GError **error);
