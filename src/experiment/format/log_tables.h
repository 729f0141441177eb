// The tables of a recording's log. In memory a row is a struct of int64_t, one for each column in log_tables.c.
// Rows are numbered from 1, and a reference to row 0 means none. Times are nanoseconds since the recording started.
#pragma once

#include "experiment/format/schema.h"

#define RK_TEXTS_TABLE "texts"
#define RK_TEXTS_COLUMN "text"

typedef enum {
    RK_TABLE_ORIGINS,
    RK_TABLE_FACTS,
    RK_TABLE_WARNINGS,
    RK_TABLE_FEATURES,
    RK_TABLE_COUNTERS,
    RK_TABLE_COLUMNS,
    RK_TABLE_OBJECTS,
    RK_TABLE_SITES,
    RK_TABLE_FRAMES,
    RK_TABLE_STACKS,
    RK_TABLE_SOURCES,
    RK_TABLE_PROCESSES,
    RK_TABLE_PROCESS_TITLES,
    RK_TABLE_PROCESS_ENDS,
    RK_TABLE_THREADS,
    RK_TABLE_THREAD_NAMES,
    RK_TABLE_THREAD_ENDS,
    RK_TABLE_SPLICES,
    RK_TABLE_INTERVALS,
    RK_TABLE_COLLECTIONS,
    RK_TABLE_GAPS,
    RK_TABLE_EXITS,
    RK_TABLE_EXTENTS,
    RK_TABLE_COMMITS, // last, since a commit covers what was written before it
    RK_TABLES,

    // For RkLogTable.targets only.
    RK_TABLE_TEXTS,
    RK_TABLE_NONE,
} RkTableId;

enum { RK_TABLE_MAX_COLUMNS = 8 };

typedef struct {
    const char *name;
    const char *columns[RK_TABLE_MAX_COLUMNS + 1]; // ends with NULL
    RkTableId targets[RK_TABLE_MAX_COLUMNS];       // the table whose rows each column refers to
} RkLogTable;

extern const RkLogTable rk_tables[RK_TABLES];

size_t rk_table_width(RkTableId table);

// RK_TABLES if there is no such table.
RkTableId rk_table_find(const char *name);

// The unit of a counter, as it is stored. An unknown one reads as a plain number.
const char *rk_counter_unit_name(RkValueKind kind);
RkValueKind rk_counter_unit_kind(const char *name);

typedef struct {
    int64_t clock; // CLOCK_MONOTONIC at time 0
    int64_t date;  // CLOCK_REALTIME at time 0
    int64_t host, rank, ranks;
} RkOriginRow;

typedef struct {
    int64_t key, title, value;
} RkFactRow;

typedef struct {
    int64_t key, sentence;
} RkWarningRow;

typedef struct {
    int64_t name;
} RkFeatureRow;

typedef struct {
    int64_t name, title, unit;
} RkCounterRow;

typedef struct {
    int64_t file, name;
} RkColumnRow;

typedef struct {
    int64_t path, build_id, size, modified;
} RkObjectRow;

typedef struct {
    int64_t object, address, name;
} RkSiteRow;

typedef struct {
    int64_t site, symbol, file, entry, size, line_file, line;
} RkFrameRow;

typedef struct {
    int64_t parent, site;
} RkStackRow;

typedef struct {
    int64_t path, copy, size, modified, checksum;
} RkSourceRow;

typedef struct {
    int64_t pid, parent_pid, name, command_line, time;
} RkProcessRow;

typedef struct {
    int64_t process, tid, name, time;
} RkThreadRow;

typedef struct {
    int64_t thread, name;
} RkThreadNameRow;

typedef struct {
    int64_t process, title;
} RkTitleRow;

// Of a process or of a thread.
typedef struct {
    int64_t owner, time;
} RkEndRow;

// A splice point, on disk a row of `seams`: `stack` is a thread's outermost frame, and its parent is the stack of the
// thread that submitted the work.
typedef struct {
    int64_t stack;
} RkSpliceRow;

// A snapshot, which ends an interval of the thread's process. A recording that has them has this feature.
#define RK_INTERVALS_FEATURE "SAMPLE_MAP"
typedef struct {
    int64_t thread, time, name, is_last;
} RkIntervalRow;

// A pause of a Java machine, which ends at `time`.
typedef struct {
    int64_t process, time, duration;
} RkCollectionRow;

// What is missing from a process, or from all if that is 0. A recording that would have such rows has this feature.
#define RK_GAPS_FEATURE "gaps"
typedef struct {
    int64_t process, type, extent, reason;
} RkGapRow;

typedef struct {
    int64_t code, signal;
} RkExitRow;

// One chunk of a packet file, which starts where the file's last extent ends.
typedef struct {
    int64_t file, end, rows;
} RkExtentRow;

// The numbers are stored.
typedef enum { RK_STAGE_RECORDING, RK_STAGE_ENDED, RK_STAGE_NAMED } RkStage;

typedef struct {
    int64_t time, lost, stage, cut_short;
} RkCommitRow;
