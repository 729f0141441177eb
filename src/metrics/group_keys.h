// What a user's expression for grouping packets says about its values.
#pragma once

#include "metrics/metrics.h"

typedef enum {
    RK_KEY_NUMBER,
    RK_KEY_TEXT,     // its number in the catalog
    RK_KEY_STACK,    // likewise
    RK_KEY_FUNCTION, // its number in the catalog plus 1; 0 for none
    RK_KEY_NAMED,    // a number that `names` may name: a code, or the choice among strings that a `?:` makes
} RkKeyKind;

typedef struct {
    char *expression; // for RkGrouping
    RkKeyKind kind;
    GArray *names;         // of RkCode
    uint32_t packet_types; // a bit for each type whose recorded packets can have a value
} RkKey;

// Of RkKey: one, or one for each member if `text` is a list. `origin` stands for the file's name in errors.
GPtrArray *rk_keys_parse(const RkDataset *dataset, const char *origin, const char *text, GError **error);

// Checks only the syntax.
bool rk_keys_check(const char *origin, const char *text, GError **error);
