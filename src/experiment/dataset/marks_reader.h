// What a recording's log says of tags, of stacks that stand under others, and of the intervals between snapshots.
#pragma once

#include "experiment/dataset/dataset_builder.h"
#include "experiment/format/log_reader.h"

// Like `joined`, the catalog's number for each of the log's stacks, but with no thread's stack under another. NULL if
// none is.
GArray *rk_marks_unsplice_stacks(RkCatalog *catalog, GArray *joined, const RkLog *log);

// The recording's texts and threads must have been loaded.
void rk_marks_load(RkRecording *recording, const RkLog *log);

// For an importer, in the order of processes and then of times.
void rk_intervals_append(RkRecording *recording, int64_t thread, int64_t end, int64_t number, RkText name);

// Whether the property is a tag that the recording has; a chunk may lack its column.
bool rk_recording_has_tag(const RkRecording *recording, const RkProperty *property);

// Whether the recording works the property out with `rk_intervals_derive`.
bool rk_recording_has_interval(const RkRecording *recording, const RkProperty *property);

// Sets each value to the number of the packet's interval, or for a text property to its name.
void rk_intervals_derive(const RkRecording *recording, const RkProperty *property, const int64_t *threads,
                         const int64_t *times, int64_t *values, size_t rows);

// The time of the last snapshot before `time` in the thread's process, or INT64_MIN.
int64_t rk_intervals_start(const RkRecording *recording, int64_t thread, int64_t time);
