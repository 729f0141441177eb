// Many functions of one script may share a name, so JavaScript's are stored as NAME:LINE:COLUMN. Only when a run is
// over is it known which of them need those numbers.
#pragma once

#include "experiment/format/log_reader.h"

// Borrows the log's texts.
GHashTable *rk_namesakes_find(const RkLog *log);

// NAME, if the row is of such a function and no other in its file has that name; else NULL.
char *rk_namesakes_plain_name(GHashTable *namesakes, const RkLog *log, const RkFrameRow *row);
