// Finds the source files of a dataset, reads them, and tells whether they still are what was compiled.
#pragma once

#include "experiment/catalog/locator.h"

// A longer file is neither read nor checksummed.
enum { RK_SOURCE_SIZE_LIMIT = 256 << 20 };

// A source file as a recording found it.
typedef struct {
    const char *experiment;
    const char *copy; // its name in the archive, or ""
    int64_t size;
    int64_t modified; // 0 if the recording noted nothing but the copy
    uint64_t checksum;
} RkSourceRecord;

// What the load object that was compiled from a file says of it.
typedef struct {
    const char *object; // its name
    int64_t built;      // its date, or 0
    const char *md5;    // of the source, in hexadecimal; or NULL
    const char *build_id;
} RkSourceOrigin;

// Owns its members.
typedef struct {
    char *found_at;
    bool is_archived;
    char *bytes;
    size_t size;
    char *caveat; // a sentence on why its lines may not be those of the profile; or NULL
} RkSourceFile;

void rk_source_file_free(RkSourceFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkSourceFile, rk_source_file_free)

typedef struct RkSources RkSources;

// Borrows `locator`.
RkSources *rk_sources_new(const RkLocator *locator);
void rk_sources_free(RkSources *sources);

void rk_sources_note(RkSources *sources, const char *path, const RkSourceRecord *record);

// Of the archive's copy and the files at the locator's places, reads the first that is known to be right, or else the
// first. Only regular files are opened.
RkSourceFile *rk_sources_read(const RkSources *sources, const char *path, const RkSourceOrigin *origin, GError **error);
