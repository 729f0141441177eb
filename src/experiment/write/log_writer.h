// Appends rows to the tables of a recording's log.
#pragma once

#include "experiment/base/error.h"
#include "experiment/format/log_tables.h"

typedef struct RkLogWriter RkLogWriter;

// Takes over `fd`, an empty file, and locks it.
RkLogWriter *rk_log_writer_new(int fd, const char *path);
void rk_log_writer_free(RkLogWriter *log);

// Interns a text. NULL is "".
uint32_t rk_log_writer_text(RkLogWriter *log, const char *text);

// `row` is the table's struct. Returns its number.
uint32_t rk_log_writer_add(RkLogWriter *log, RkTableId table, const void *row);

// The number that the table's next row will get.
uint32_t rk_log_writer_next(const RkLogWriter *log, RkTableId table);

// Writes the rows added since the last commit, and then this one.
bool rk_log_writer_commit(RkLogWriter *log, const RkCommitRow *commit, GError **error);

// The bytes written so far.
int64_t rk_log_writer_size(const RkLogWriter *log);
