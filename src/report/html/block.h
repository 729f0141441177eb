// The page's data: columns of numbers, and JSON, in compressed blocks. page/blocks.js reads them.
#pragma once

#include <glib.h>
#include <json.h>
#include <stdint.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

// A column is a GByteArray of numbers. Any double comes back exactly, and small whole ones take least room.
void rk_column_add(GByteArray *column, double number);

// Appends the column to a block, and empties it.
void rk_block_take_column(GByteArray *block, GByteArray *column);

GBytes *rk_block_pack(const GByteArray *block);
GBytes *rk_block_pack_json(json_object *value);

// Users' text, with control characters and stray bytes spelt out. NULL is "".
json_object *rk_json_text(const char *text);

// null unless it is finite.
json_object *rk_json_number(double number);

// These add a member, and return it.
json_object *rk_json_set(json_object *object, const char *key, json_object *value);
json_object *rk_json_push(json_object *array, json_object *value);
