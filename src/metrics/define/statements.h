// What a set of definitions holds. Private to src/metrics.
#pragma once

#include "expr/syntax.h"
#include "metrics/define/metrics.h"

struct RkDefinitions {
    GPtrArray *built_in; // of RkStatement, in order
    GPtrArray *users;
    RkMacros *macros; // users'
};

// What a `unit` clause can say.
typedef struct {
    const char *name;
    RkUnit unit;
    double per_second; // for a time
} RkUnitClause;

// By the argument of the clause; NULL if that is NULL.
const RkUnitClause *rk_unit_clause(const RkNode *clause);
