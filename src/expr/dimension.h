// What a number measures, and how that follows through arithmetic.
#pragma once

#include "expr/operators.h"

#include <stdbool.h>

// All zero for a number that measures nothing known, which may stand beside any other.
typedef struct {
    int time, bytes;   // powers: bytes a second are -1 and 1
    int decades;       // the number is 10^decades times its value in seconds and bytes: 9 for nanoseconds
    bool is_pure;      // a count or a ratio, and so certainly no time
    bool is_converted; // by a factor such as 1000 or 1024, which may have changed the unit and not the amount
} RkDimension;

// `dimension`, or all zero if it was converted.
RkDimension rk_dimension_known(RkDimension dimension);

// Whether the two may be added or compared.
bool rk_dimensions_agree(RkDimension a, RkDimension b);

RkDimension rk_dimension_of_result(RkUnitRule rule, RkDimension a, RkDimension b);

// "seconds", "bytes / nanoseconds". The caller frees it.
char *rk_dimension_text(RkDimension dimension);
