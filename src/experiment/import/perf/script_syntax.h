// The lines that `perf script` prints. Parsing changes a line, and the results point into it.
//
//   app 41/42 [003] 4524.351488:     250000 cpu-clock:u:          a heading
//           11bb payload+0x4b (/usr/bin/app)                      a frame
//     app.c:17                                                    its source line, with -F +srcline
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *thread_name;
    int32_t pid, tid;          // equal if only one is printed
    int64_t cpu, time, period; // each -1 if it is not printed. The time is in nanoseconds
    const char *event;         // "" if it is not printed
    char *rest;                // a tracepoint's fields, or the frame of a sample without a call chain
} RkScriptHeading;

typedef struct {
    uint64_t address;
    const char *symbol, *object; // each NULL if unknown
    const char *file;            // or NULL
    uint32_t line;
    bool is_inlined;
} RkScriptFrame;

// Each leaves the line alone if it returns false.
bool rk_script_parse_heading(char *line, RkScriptHeading *heading);
bool rk_script_parse_frame(char *line, RkScriptFrame *frame);

// Finds the frame at the end of a heading's `rest`.
bool rk_script_parse_leaf(char *rest, RkScriptFrame *frame);

// Adds to the frame above it.
bool rk_script_parse_source_line(char *line, RkScriptFrame *frame);
