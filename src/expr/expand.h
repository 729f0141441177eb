// Puts the bodies of macros (syntax.h) in the place of their uses.
#pragma once

#include "expr/syntax.h"

// The most nodes that one expression may come to, and all the expressions that share a budget.
enum { RK_MAX_EXPANSION = 100000, RK_EXPANSION_BUDGET = 2000000, RK_MAX_MACRO_DEPTH = 64 };

// Names to the RkStatement of each, of which it holds a reference.
typedef GHashTable RkMacros;
RkMacros *rk_macros_new(void);

// A macro takes the place of any of its name. Any other definition takes that one away.
void rk_macros_note(RkMacros *macros, RkStatement *statement);

// A statement whose expression uses no macro, and which has the other's name and clauses. `macros` and `budget` may be
// NULL. The nodes that macros add are taken from `*budget`.
RkStatement *rk_statement_expand(RkStatement *statement, RkMacros *macros, size_t *budget, GError **error);
