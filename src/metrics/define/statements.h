// What a set of definitions holds. Private to src/metrics.
#pragma once

#include "expr/syntax.h"
#include "metrics/define/metrics.h"

struct RkDefinitions {
    GPtrArray *built_in; // of RkStatement, in order
    GPtrArray *users;
};

// What a `unit` clause can say.
typedef struct {
    const char *name;
    RkUnit unit;
    double per_second; // for a time
} RkUnitClause;

// NULL if the statement has no such clause.
const RkUnitClause *rk_statement_unit(const RkStatement *statement);
