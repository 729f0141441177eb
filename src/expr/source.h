// The text that an expression came from, and errors that point into it.
#pragma once

#include "base/idioms.h"

#include <glib.h>
#include <stdbool.h>

#define RK_SOURCE_ERROR rk_source_error_quark()
GQuark rk_source_error_quark(void);

typedef struct {
    const char *origin; // a file's name, or an option such as "-define"
    const char *text;
    int line; // of the text's first byte, counted from 1
    int column;
} RkSourceText;

// Bytes of a source's text.
typedef struct {
    size_t start;
    size_t end;
} RkTextRange;

// Sets `error` to "origin:line:column: message", the line and a caret. Returns false, for the caller to return.
bool rk_source_fail(const RkSourceText *source, RkTextRange span, GError **error, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
#define rk_source_fail_null(...) (rk_source_fail(__VA_ARGS__), NULL)

// Finds the known name that a wrong one was most likely meant to be. Set `wanted` and leave the rest zero.
typedef struct {
    const char *wanted;
    const char *best; // borrowed from an offer; NULL if none was near
    size_t distance;
} RkSuggestion;

// Of equally near names, the first wins.
void rk_suggestion_offer(RkSuggestion *suggestion, const char *name);

// "; did you mean `name`?", or else `otherwise`. The caller frees it.
char *rk_suggestion_text(const RkSuggestion *suggestion, const char *otherwise);
