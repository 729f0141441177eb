// Reads a pprof profile: its tables into memory, and its samples, which may come before them, one at a time.
#pragma once

#include "experiment/import/importer.h"
#include "experiment/import/pprof/profile.pb-c.h"

typedef struct {
    const char *path;
    RkPprof__Profile *tables; // all but the samples
    GPtrArray *texts;         // its texts, each ended by a zero byte
    bool is_cut;              // the file ends within an entry
    uint64_t size;            // of its whole entries
    FILE *samples;
    bool may_have_labels;
} RkPprofReader;

bool rk_pprof_recognises(const RkImportFile *file);

RkPprofReader *rk_pprof_reader_new(const RkImportFile *file, GError **error);
void rk_pprof_reader_free(RkPprofReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkPprofReader, rk_pprof_reader_free)

// Visits every sample, until `visit` fails.
typedef bool (*RkPprofVisit)(void *context, const RkPprof__Sample *sample, GError **error);
bool rk_pprof_each_sample(RkPprofReader *reader, RkPprofVisit visit, void *context, GError **error);

// "" if the profile lacks it.
const char *rk_pprof_text(const RkPprofReader *reader, int64_t index);

// Tells the kind of value that a unit stands for, and what to multiply by to get bytes or nanoseconds.
RkValueKind rk_pprof_unit(const char *unit, int64_t *scale);
