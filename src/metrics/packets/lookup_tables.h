// Tests of stacks and texts, worked out once for each stack or text so that a packet needs only a look-up.
// Private to src/metrics.
#pragma once

#include "metrics/stacks/calltree.h"

enum { RK_MAX_ORDERED_FUNCTIONS = 64 };

typedef enum {
    RK_TABLE_TEXT,  // by text: whether it matches the one pattern
    RK_TABLE_LEAF,  // by stack: the id of its innermost function, which is its number plus 1; 0 for none
    RK_TABLE_SHOWN, // by stack: the first that looks the same to the query; see shown_stacks.h
    RK_TABLE_SOME,  // by stack: whether it holds a function that a pattern picks
    RK_TABLE_ALL,   // whether it holds every one of them
    RK_TABLE_ONLY,  // whether it holds no others
    RK_TABLE_ORDER, // whether it has adjacent frames that the patterns pick in turn, callers first
    RK_TABLE_CALLS, // the same, with any frames between them
} RkLookupTableKind;

// What a stack is taken to consist of.
typedef enum { RK_MEMBERS_FUNCTIONS, RK_MEMBERS_LINES, RK_MEMBERS_INSTRUCTIONS, RK_MEMBER_KINDS } RkMembers;

typedef struct {
    const char *stack, *leaf; // "STACKL", "LEAFL"
    const char *call;         // that names them by a pattern: "LINE"
    const char *noun;         // "line"
    const char *example;      // of a pattern
} RkMemberWords;

extern const RkMemberWords rk_member_words[RK_MEMBER_KINDS];

// Which of a row's names a pattern is tried on. Only functions have the last two.
typedef enum { RK_BY_NAME, RK_BY_OBJECT, RK_BY_FILE, RK_NAME_KINDS } RkNameKind;

typedef struct {
    GRegex *regex; // NULL to pick the function with `id`
    char *text;    // also picks a function of exactly this name
    int64_t id;
    RkNameKind by;
    size_t step; // its place in an order, from 0; neighbours with the same step are alternatives
} RkPattern;

typedef struct {
    RkLookupTableKind kind;
    bool leaf_only; // a stack is cut to its innermost frame
    GArray *patterns;
    RkMembers members;
} RkLookupTable;

RkLookupTable *rk_lookup_table_new(RkLookupTableKind kind, bool leaf_only);
void rk_lookup_table_free(RkLookupTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkLookupTable, rk_lookup_table_free)

// Takes a reference to `regex`, and copies `text`.
void rk_lookup_table_add_pattern(RkLookupTable *table, RkPattern pattern);

// The call that makes such a pattern: "FNAME".
const char *rk_pattern_call(RkMembers members, RkNameKind by);

// Works out the entries, for the caller to free. Adds a sentence to `warnings` for a pattern that picks no function.
uint32_t *rk_lookup_table_fill(const RkLookupTable *table, const RkCallTree *tree, GPtrArray *warnings, GError **error);

// Sets any of a row's `names`, which come as NULL, for the caller to free. A pattern picks a row by any of them.
enum { RK_ROW_NAMES = 3 };
typedef void (*RkNamesOfRow)(const void *data, size_t row, RkNameKind kind, char *names[RK_ROW_NAMES]);

// The same for a test of stacks, over a tree of any rows.
uint32_t *rk_lookup_table_fill_named(const RkLookupTable *table, const RkCallTree *tree, RkNamesOfRow names_of,
                                     const void *data, GPtrArray *warnings, GError **error);
