// What the parts of the SQLite export share. A stack's id is its path's number in all tables.
#pragma once

#include "report/export/database.h"
#include "report/export/export_packets.h"
#include "report/export/export_stacks.h"

typedef struct {
    const RkExport *export;
    RkDatabase *database;
    RkExportStacks *stacks;
} RkSqlExport;

// A table for each type of packets that was recorded, and `threads`.
bool rk_sql_packet_tables(const RkSqlExport *sql, GError **error);

// Marks the stacks that SmartPerf's tables need beyond those of the packets.
bool rk_smartperf_mark_stacks(const RkExport *export, bool *wanted, GError **error);
bool rk_smartperf_tables(const RkSqlExport *sql, GError **error);

// `is_used` is by path.
void rk_smartperf_callchains(const RkSqlExport *sql, const bool *is_used);
