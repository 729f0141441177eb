// The facts and warnings of a recording. A value that keeps changing, such as a count, is written only now and then,
// so that a run of days does not fill its log with old values.
#pragma once

#include "experiment/write/log_writer.h"

typedef struct RkNotesWriter RkNotesWriter;

// Borrows `log`.
RkNotesWriter *rk_notes_writer_new(RkLogWriter *log);
void rk_notes_writer_free(RkNotesWriter *notes);

// `table` is RK_TABLE_FACTS, or RK_TABLE_WARNINGS, which has no titles.
void rk_notes_writer_set(RkNotesWriter *notes, RkTableId table, const char *key, const char *title, const char *value);

// Adds rows for the commit that is about to be made: new keys always, and changed values if a hundredth of the run has
// passed since they were last written, or the run is over.
void rk_notes_writer_flush(RkNotesWriter *notes, const RkCommitRow *commit);
