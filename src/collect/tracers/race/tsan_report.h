// One report of ThreadSanitizer, read from its text. gcc's and clang's differ only in details.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

// Where it knows the source, ThreadSanitizer repeats a frame for each function that is inlined there.
typedef struct {
    char *path; // NULL for code in no file
    uint64_t offset;
    uint64_t address; // in the process
    bool has_source;
} RkTsanFrame;

typedef struct {
    uint64_t address;
    int64_t size;
    bool writes;
    bool is_atomic;
    int64_t locks;  // how many the thread held
    int64_t thread; // ThreadSanitizer's number; 0 for the main thread
    pid_t tid;      // 0 if it is not told
    GArray *frames; // of RkTsanFrame, innermost first; empty if the stack is forgotten
} RkTsanAccess;

typedef struct {
    char *kind;               // "data race", "thread leak"; NULL if the text is no report
    RkTsanAccess accesses[2]; // the later one first
    size_t access_count;

    const char *data_kind; // as DATAKIND has it; or NULL
    char *data_name;       // of a global or a descriptor; or NULL
    char *data_object;     // the base name of the file that holds a global; or NULL
    uint64_t data_offset;  // in that file
    GArray *origin;        // the frames that allocated a block or opened a descriptor
} RkTsanReport;

RkTsanReport *rk_tsan_report_parse(const char *text);
void rk_tsan_report_free(RkTsanReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkTsanReport, rk_tsan_report_free)

bool rk_tsan_report_is_race(const RkTsanReport *report);
