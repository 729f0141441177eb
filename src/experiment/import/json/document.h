// A JSON file, parsed whole by json-c within limits, and checked access to its members.
#pragma once

#include "experiment/import/importer.h"

#include <json.h>

// `g_autoptr(RkJson)` releases a document.
typedef json_object RkJson;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkJson, json_object_put)

// Whether the file starts as a JSON object does, and its first bytes match `pattern`.
bool rk_json_head_matches(const RkImportFile *file, const char *pattern);

RkJson *rk_json_read(const RkImportFile *file, GError **error);

// NULL if `object`, which may be NULL or of any type, has no member of that name and type.
RkJson *rk_json_member(RkJson *object, const char *name, json_type type);

// "" likewise.
const char *rk_json_get_text(RkJson *object, const char *name);

// 0 for NULL.
size_t rk_json_length(RkJson *array);

// NAN unless it is a number.
double rk_json_get_number(RkJson *value);

// False unless it is a whole number from 0 to just below `count`.
bool rk_json_index(RkJson *value, size_t count, size_t *index);

// Refuses the file as damaged. The message starts with the place, such as "nodes[3].id". Returns false.
bool rk_json_fail(const char *path, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
