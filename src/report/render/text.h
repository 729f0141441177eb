// Users' text on its way to a terminal. Nothing here depends on the locale, and the caller frees every result.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Spells out the bytes that are not UTF-8, as \xff.
char *rk_text_valid(const char *text);

// Spells out control characters too, as \x1b or \u202e.
char *rk_text_harmless(const char *text);

// The same for one line of JSON, which lets the control characters above 31 stand in a string as they are.
char *rk_text_harmless_json(const char *json);

// The rest take harmless text, and count in terminal columns.
int rk_text_width(const char *text);

// Where the longest beginning that fits ends, and where the longest ending that fits begins. Both point into `text`.
const char *rk_text_head_end(const char *text, int width);
const char *rk_text_tail_start(const char *text, int width);

// Adds the lines of `text` to `lines`, broken at blanks where possible.
void rk_text_wrap(const char *text, int width, GPtrArray *lines);

// Prints "analyze: " and a message on stderr. The message may have several lines, and need not be harmless.
void rk_say(const char *format, ...) G_GNUC_PRINTF(1, 2);
