// The inside of RkFilter. Private to src/metrics.
#pragma once

#include "expr/syntax.h"
#include "metrics/query.h"

// Each query compiles the statement into its own graphs, where it shares subexpressions with the metrics.
struct RkFilter {
    RkStatement *statement;
    GPtrArray *warnings;
};
