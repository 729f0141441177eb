// Expressions as one graph of operations. Constants are folded as it grows, and equal subexpressions are one node.
#pragma once

#include "expr/opcodes.h"

#include <glib.h>
#include <stdbool.h>

typedef struct RkGraph RkGraph;

// A node of a graph.
typedef uint32_t RkRef;

// The integers 0 and 1, in every graph.
enum { RK_FALSE, RK_TRUE };

typedef enum { RK_TYPE_Truth, RK_TYPE_Integer, RK_TYPE_Real } RkType;

typedef struct {
    RkOpcode opcode;
    RkType type;
    RkRef operands[3]; // those it lacks are 0
    RkScalar immediate;
} RkOperation;

typedef struct {
    const char *mnemonic;
    int arity;
    RkType result;
    bool takes_reals;
} RkOpcodeInfo;

const RkOpcodeInfo *rk_opcode_info(RkOpcode opcode);

// What the machine gives for one row, if the opcode is one of RK_KERNELS.
RkScalar rk_opcode_apply(RkOpcode opcode, RkScalar first, RkScalar second);

RkGraph *rk_graph_new(void);

// Has the nodes of the graph whose operations these are, in its order, under the same references.
RkGraph *rk_graph_copy_of(const RkOperation *operations, size_t count);
RkGraph *rk_graph_copy(const RkGraph *graph);

void rk_graph_free(RkGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkGraph, rk_graph_free)

RkRef rk_graph_add(RkGraph *graph, RkOperation operation);
RkRef rk_graph_integer(RkGraph *graph, int64_t value);
RkRef rk_graph_real(RkGraph *graph, double value);
RkRef rk_graph_column(RkGraph *graph, size_t column, RkType type);
RkRef rk_graph_present(RkGraph *graph, size_t column);
RkRef rk_graph_late(RkGraph *graph, size_t name);
RkRef rk_graph_gather(RkGraph *graph, size_t table, RkRef index, RkType type);
RkRef rk_graph_unary(RkGraph *graph, RkOpcode opcode, RkRef a);
RkRef rk_graph_binary(RkGraph *graph, RkOpcode opcode, RkRef a, RkRef b);
RkRef rk_graph_select(RkGraph *graph, RkRef condition, RkRef a, RkRef b);

size_t rk_graph_size(const RkGraph *graph);
const RkOperation *rk_graph_operation(const RkGraph *graph, RkRef ref);
bool rk_graph_is_constant(const RkGraph *graph, RkRef ref);
bool rk_graph_is_real(const RkGraph *graph, RkRef ref);

// The nodes (RkRef) that `outputs` depend on, each after its operands and soon after them. The caller frees it.
GArray *rk_graph_schedule(const RkGraph *graph, const RkRef *outputs, size_t count);

// The node that `root` would be with `replacement` in the place of the leaf `old`, which is of the same type.
RkRef rk_graph_replace(RkGraph *graph, RkRef root, RkRef old, RkRef replacement);

// The same for every leaf, which is a node without operands. `replace` may add to the graph.
RkRef rk_graph_replace_leaves(RkGraph *graph, RkRef root, RkRef (*replace)(RkGraph *graph, RkRef leaf, void *data),
                              void *data);

// Sets `columns[n]` and `tables[n]` for each that `outputs` depend on. `tables` may be NULL if there are none.
void rk_graph_mark_inputs(const RkGraph *graph, const RkRef *outputs, size_t count, bool *columns, bool *tables);
