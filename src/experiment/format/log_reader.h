// A recording's log, as of its last commit that can be read. Every reference in it has been checked.
#pragma once

#include "experiment/base/error.h"
#include "experiment/format/log_tables.h"

typedef struct {
    char *path;
    GPtrArray *texts;
    GArray *tables[RK_TABLES]; // of rows; row 0 is all zeros, and of the commits only the last is kept
    bool is_locked;
    GError *obstacle; // what stopped the reading before the end of the file, or NULL
} RkLog;

// Has no rows.
RkLog *rk_log_new(const char *path);

// Fails if not even one commit can be read.
RkLog *rk_log_read(const char *path, GError **error);
void rk_log_free(RkLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkLog, rk_log_free)

static inline const char *rk_log_text(const RkLog *log, int64_t text)
{
    return log->texts->pdata[text];
}

// One more than the number of the last row.
static inline size_t rk_log_size(const RkLog *log, RkTableId table)
{
    return log->tables[table]->len;
}

const void *rk_log_row(const RkLog *log, RkTableId table, size_t row);

// Row 0 if the table is empty.
const void *rk_log_last_row(const RkLog *log, RkTableId table);

// A loop over the table's rows, which are of `Type`.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define RK_EACH_ROW(Type, row, log, table) \
    for (const Type *row = rk_log_row(log, table, 1); row <= (const Type *)rk_log_last_row(log, table); row++)
// NOLINTEND(bugprone-macro-parentheses)
