// Call stacks as cells of a report, under the settings of -name, -inline and those that hide frames.
#pragma once

#include "report/session/session.h"

// The experiments must be open. Borrows the session.
typedef struct RkStackCells RkStackCells;

RkStackCells *rk_stack_cells_new(const RkSession *session);
void rk_stack_cells_free(RkStackCells *cells);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkStackCells, rk_stack_cells_free)

// A stack of the catalog, for a column with RK_LAYOUT_STACK. It is valid until the next call.
RkCell rk_stack_cell(RkStackCells *cells, uint32_t stack);

// The innermost frame that is not the runtime's, failing that the innermost. False for the empty stack. The texts
// belong to `cells` and the catalog.
bool rk_stack_naming_frame(RkStackCells *cells, uint32_t stack, RkShownFrame *frame);

// That frame's function.
const char *rk_stack_name(RkStackCells *cells, uint32_t stack);
