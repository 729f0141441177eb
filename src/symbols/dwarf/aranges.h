// .debug_aranges, which tells an address's unit without a look at any unit. It may lack some: clang writes none.
#pragma once

#include "symbols/base/range_map.h"
#include "unwind/bytes.h"

// The ranges that start in `code`. Each one's value is 1 more than its unit's offset in .debug_info.
RkRangeMap *rk_aranges_read(RkBytes section, RkRangeMap *code);
