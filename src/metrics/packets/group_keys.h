// How packets are grouped, and what a user's expression for that says about its values.
#pragma once

#include "experiment/dataset/dataset.h"
#include "expr/expand.h"

enum { RK_MAX_KEYS = 8 };

// Every type that the query's metrics read, or all if they read none. A key is undefined for a type that lacks it.
#define RK_EVERY_PACKET_TYPE RK_PACKET_TYPES

// Parts packets into groups that agree in every key. A key such as "TSTAMP / 1s" cuts the spans of clock packets,
// as a filter on time does (cuts.h).
typedef struct {
    RkPacketType type;
    const char *keys[RK_MAX_KEYS]; // packet expressions, such as "STACKID", "IOFNAME" or "HSIZE / 1024"; then NULL
    const char *where;             // a condition that packets must meet beside the query's filter; or NULL
} RkGrouping;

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
GPtrArray *rk_keys_parse(const RkDataset *dataset, RkMacros *macros, const char *origin, const char *text,
                         GError **error);

// Checks only the syntax.
bool rk_keys_check(const char *origin, const char *text, GError **error);
