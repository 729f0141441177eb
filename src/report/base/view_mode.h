// -viewmode: which frames are shown of a stack that has both a language's and its interpreter's.
#pragma once

#include "experiment/catalog/catalog.h"

typedef enum { RK_VIEW_USER, RK_VIEW_EXPERT, RK_VIEW_MACHINE } RkViewMode;

// Whether the mode leaves out each function; NULL if it leaves out none. The caller frees it.
bool *rk_view_mode_skips(RkViewMode mode, const RkCatalog *catalog);
