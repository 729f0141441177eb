// Metric definitions: the built-ins, then what rc files and `-define` add. Only syntax is checked here; names and
// cycles are checked when a metric is first used (metrics.h).
// An error's message has several lines: "file:line:column: what is wrong", the line at fault, and a caret.
#pragma once

#include "expr/expand.h"

typedef struct RkDefinitions RkDefinitions;

// Starts with the built-ins.
RkDefinitions *rk_definitions_new(void);
void rk_definitions_free(RkDefinitions *definitions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkDefinitions, rk_definitions_free)

// Adds the argument of `-define`: "NAME = EXPR", then any clauses.
bool rk_definitions_add(RkDefinitions *definitions, const char *text, GError **error);

// Users' `let`s and definitions with parameters, for filters and keys. Borrowed.
RkMacros *rk_definitions_macros(const RkDefinitions *definitions);

// A line of an rc file that is no `define`, `let`, `group` or `include`, for the caller to interpret.
typedef struct {
    char *text; // continued lines joined; no comment, no space at either end; never empty
    char *file;
    int line;
    int column; // where `text` starts, counted from 1
} RkSetting;

// An error about the `length` bytes at `offset` in the setting's text, laid out like those about definitions.
void rk_setting_error(const RkSetting *setting, size_t offset, size_t length, GError **error, const char *format, ...)
    G_GNUC_PRINTF(5, 6);

// Adds the definitions of an rc file and of those that it includes. Returns their settings in order (RkSetting
// pointers, which the array frees). A `path` of "<NAME>" is a shipped file.
GPtrArray *rk_definitions_load(RkDefinitions *definitions, const char *path, GError **error);
