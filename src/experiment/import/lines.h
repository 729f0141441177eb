// Reads a text format line by line. Lines end in LF, CRLF or CR.
#pragma once

#include "experiment/import/importer.h"

typedef struct {
    const RkImportFile *file;
    size_t number;      // of the line that is being visited, from 1
    bool is_unfinished; // that line is the last, and has no line break
} RkLines;

// Gets a line without its break or a byte-order mark, and may change it.
typedef bool (*RkLineVisit)(void *context, char *line, GError **error);

// Visits every line until `visit` fails. The last is unfinished, and empty if the file ends with a line break.
bool rk_lines_read(RkLines *lines, RkLineVisit visit, void *context, GError **error);

// Refuses the file, naming it and the line. Returns false.
bool rk_lines_fail(const RkLines *lines, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);

// The start of `text`, made fit for a message. The caller frees it.
char *rk_quote_start(const char *text);

bool rk_is_utf16(const RkImportFile *file);

// How many bytes a UTF-8 byte-order mark takes at the start of `text`: 3 or 0.
size_t rk_byte_order_mark_size(const char *text);
