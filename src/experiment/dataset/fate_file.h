// Where a recording's fates are read from: its own file, or else they are worked out from its packets when a
// report first needs them.
#pragma once

#include "experiment/dataset/dataset_builder.h"
#include "experiment/format/log_reader.h"
#include "experiment/heap/fates.h"
#include "experiment/heap/properties.h"

typedef bool RkHeapReplay(const RkDataset *dataset, const RkRecording *recording, RkFates *fates, GError **error);

// `rows` is the number of heap packets that were found. `replay` is called if the file does not cover them.
RkFateFile *rk_fate_file_new(const RkLog *log, uint64_t rows, RkHeapReplay *replay);

// For an importer that has followed the heap itself. Takes over `fates`.
RkFateFile *rk_fate_file_adopt(RkFates *fates);
void rk_fate_file_free(RkFateFile *file);

// For one thread, and one recording.
typedef struct RkFateReader RkFateReader;

RkFateReader *rk_fate_reader_new(const RkDataset *dataset, const RkRecording *recording, GError **error);
void rk_fate_reader_free(RkFateReader *reader);

// Fills those late columns of `heap` that have a bit in `needs`.
bool rk_fate_reader_read(RkFateReader *reader, const RkChunkSpan *span, unsigned needs, const RkHeapRows *heap,
                         GError **error);

// Whether the file's headers show that RK_HEAP_FATE is 0 throughout the span.
bool rk_fate_reader_has_none(RkFateReader *reader, const RkChunkSpan *span);
