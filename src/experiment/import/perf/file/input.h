// The bytes of a recording, whether they come from a file, through a pipe or out of gzip.
#pragma once

#include "experiment/import/importer.h"

typedef struct {
    const char *path;
    int64_t modified; // when the file was last written, in nanoseconds since 1970; INT64_MAX if it is no file
    const char *head; // bytes that come before the stream's
    size_t head_size;
    FILE *stream;
    FILE *copy;    // the stream, if that is a temporary file of ours
    uint64_t base; // where the recording starts in the stream
    uint64_t size; // UINT64_MAX for a pipe
    uint64_t offset;
} RkPerfInput;

bool rk_perf_input_recognises(const RkImportFile *file);

// The file form keeps its header's second half at the end, so it is copied to a temporary file if it cannot seek.
bool rk_perf_input_open(RkPerfInput *input, const RkImportFile *file, GError **error);
void rk_perf_input_clear(RkPerfInput *input);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkPerfInput, rk_perf_input_clear)

// Reads less than `size` only at the end. -1 on failure.
ssize_t rk_perf_input_read(RkPerfInput *input, void *bytes, size_t size, GError **error);

// These two are for the file form. A section that does not lie within the file fails with RK_EXPERIMENT_ERROR_CUT.
bool rk_perf_input_seek(RkPerfInput *input, uint64_t offset, GError **error);
GBytes *rk_perf_input_section(RkPerfInput *input, uint64_t offset, uint64_t size, const char *what, GError **error);

// Returns false.
bool rk_perf_damaged(const char *path, uint64_t offset, GError **error, const char *format, ...) G_GNUC_PRINTF(4, 5);
