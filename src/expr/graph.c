#include "expr/graph.h"
#include "base/idioms.h"

struct RkGraph {
    GPtrArray *operations;
    GHashTable *refs; // RkOperation to RkRef
};

static const RkOpcodeInfo opcodes[] = {[RK_OP_CONSTANT] = {"const", 0, .result = RK_TYPE_Integer},
                                       [RK_OP_COLUMN] = {"column", 0, .result = RK_TYPE_Integer},
                                       [RK_OP_PRESENT] = {"present", 0, .result = RK_TYPE_Truth},
                                       [RK_OP_LATE] = {"late", 0, .result = RK_TYPE_Real},
                                       [RK_OP_GATHER] = {"gather", 1, .result = RK_TYPE_Integer},
                                       [RK_OP_PUSH_EQUAL] = {"push.eq", 2, .result = RK_TYPE_Integer},
                                       [RK_OP_SELECT] = {"select", 3, .result = RK_TYPE_Integer},
#define RK_KERNEL(opcode, mnemonic, arity, In, Out, result) \
    [RK_OP_##opcode] = {mnemonic, arity, RK_TYPE_##Out, RK_TYPE_##In == RK_TYPE_Real},
                                       RK_KERNELS
#undef RK_KERNEL
};

const RkOpcodeInfo *rk_opcode_info(RkOpcode opcode)
{
    return &opcodes[opcode];
}

static guint operation_hash(gconstpointer key)
{
    const RkOperation *operation = key;
    uint64_t hash = operation->immediate.integer ^ ((uint64_t)operation->immediate.integer >> 32);
    for (size_t i = 0; i < G_N_ELEMENTS(operation->operands); i++)
        hash = hash * 1000003 + operation->operands[i];
    return hash * 61 + operation->opcode;
}

static gboolean operation_equal(gconstpointer left, gconstpointer right)
{
    const RkOperation *a = left, *b = right;
    return a->opcode == b->opcode && a->type == b->type && a->immediate.integer == b->immediate.integer &&
           memcmp(a->operands, b->operands, sizeof a->operands) == 0;
}

static RkRef intern(RkGraph *graph, RkOperation operation)
{
    gpointer found;
    if (g_hash_table_lookup_extended(graph->refs, &operation, NULL, &found))
        return GPOINTER_TO_UINT(found);
    RkRef ref = graph->operations->len;
    RkOperation *copy = g_memdup2(&operation, sizeof operation);
    g_ptr_array_add(graph->operations, copy);
    g_hash_table_insert(graph->refs, copy, GUINT_TO_POINTER(ref));
    return ref;
}

static RkRef constant(RkGraph *graph, RkType type, RkScalar value)
{
    if (type != RK_TYPE_Real)
        type = value.integer == 0 || value.integer == 1 ? RK_TYPE_Truth : RK_TYPE_Integer;
    return intern(graph, (RkOperation){.opcode = RK_OP_CONSTANT, .type = type, .immediate = value});
}

RkGraph *rk_graph_new(void)
{
    RkGraph *graph =
        RK_NEW((RkGraph){g_ptr_array_new_with_free_func(g_free), g_hash_table_new(operation_hash, operation_equal)});
    rk_graph_integer(graph, RK_FALSE);
    rk_graph_integer(graph, RK_TRUE);
    return graph;
}

RkGraph *rk_graph_copy_of(const RkOperation *operations, size_t count)
{
    RkGraph *graph = rk_graph_new();
    for (size_t i = 0; i < count; i++)
        intern(graph, operations[i]);
    return graph;
}

RkGraph *rk_graph_copy(const RkGraph *graph)
{
    RkGraph *copy = rk_graph_new();
    for (RkRef ref = 0; ref < rk_graph_size(graph); ref++)
        intern(copy, *rk_graph_operation(graph, ref));
    return copy;
}

void rk_graph_free(RkGraph *graph)
{
    g_hash_table_unref(graph->refs);
    g_ptr_array_unref(graph->operations);
    g_free(graph);
}

RkScalar rk_opcode_apply(RkOpcode opcode, RkScalar first, RkScalar second)
{
    RkScalar value = {0};
    switch (opcode) {
#define RK_KERNEL(opcode, mnemonic, arity, In, Out, result)                 \
    case RK_OP_##opcode: {                                                  \
        G_GNUC_UNUSED Rk##In a = *(Rk##In *)&first, b = *(Rk##In *)&second; \
        *(Rk##Out *)&value = (result);                                      \
        break;                                                              \
    }
        RK_KERNELS
#undef RK_KERNEL
    default:
        g_assert_not_reached();
    }
    return value;
}

// The opcode that gives the same result with the operands exchanged, or RK_OP_CONSTANT if there is none.
static RkOpcode mirrored(RkOpcode opcode)
{
    static const RkOpcode pairs[][2] = {
        {RK_OP_AND, RK_OP_AND},
        {RK_OP_OR, RK_OP_OR},
        {RK_OP_ADD, RK_OP_ADD},
        {RK_OP_MULTIPLY, RK_OP_MULTIPLY},
        {RK_OP_BIT_AND, RK_OP_BIT_AND},
        {RK_OP_BIT_OR, RK_OP_BIT_OR},
        {RK_OP_BIT_XOR, RK_OP_BIT_XOR},
        {RK_OP_EQUAL, RK_OP_EQUAL},
        {RK_OP_NOT_EQUAL, RK_OP_NOT_EQUAL},
        {RK_OP_LESS, RK_OP_GREATER},
        {RK_OP_LESS_EQUAL, RK_OP_GREATER_EQUAL},
        {RK_OP_REAL_ADD, RK_OP_REAL_ADD},
        {RK_OP_REAL_MULTIPLY, RK_OP_REAL_MULTIPLY},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        if (pairs[i][0] == opcode || pairs[i][1] == opcode)
            return pairs[i][pairs[i][0] == opcode];
    return RK_OP_CONSTANT;
}

// Puts a constant second, where it can be an immediate, and makes `a + b` the same node as `b + a`.
static void order_operands(const RkGraph *graph, RkOperation *operation)
{
    RkRef a = operation->operands[0], b = operation->operands[1];
    RkOpcode mirror = mirrored(operation->opcode);
    if (mirror != RK_OP_CONSTANT && !rk_graph_is_constant(graph, b) && (rk_graph_is_constant(graph, a) || a > b))
        *operation = (RkOperation){.opcode = mirror, .type = operation->type, .operands = {b, a}};
}

// Whether the operation always equals a node that is there already.
static bool find_identity(const RkGraph *graph, const RkOperation *operation, RkRef *same)
{
    RkRef a = operation->operands[0], b = operation->operands[1], c = operation->operands[2];
    *same = a;
    switch (operation->opcode) {
    case RK_OP_SELECT:
        *same = a == RK_FALSE ? c : b == RK_TRUE && c == RK_FALSE ? a : b;
        return a == RK_FALSE || a == RK_TRUE || b == c || (b == RK_TRUE && c == RK_FALSE);
    case RK_OP_AND:
    case RK_OP_OR:
        if (b == (operation->opcode == RK_OP_AND ? RK_FALSE : RK_TRUE))
            *same = b;
        return a == b || b == RK_FALSE || b == RK_TRUE;
    case RK_OP_NOT:
        *same = rk_graph_operation(graph, a)->operands[0];
        return rk_graph_operation(graph, a)->opcode == RK_OP_NOT;
    case RK_OP_NOT_EQUAL:
        return b == RK_FALSE && rk_graph_operation(graph, a)->type == RK_TYPE_Truth;
    case RK_OP_ADD:
    case RK_OP_SUBTRACT:
    case RK_OP_BIT_OR:
        return b == RK_FALSE;
    case RK_OP_MULTIPLY:
    case RK_OP_DIVIDE:
        return b == RK_TRUE;
    case RK_OP_FLOOR:
        return true;
    case RK_OP_PUSH_BIT:
        *same = b;
        return a == RK_FALSE;
    default:
        return false;
    }
}

RkRef rk_graph_add(RkGraph *graph, RkOperation operation)
{
    if (operation.opcode > RK_OP_SELECT) {
        const RkOperation *a = rk_graph_operation(graph, operation.operands[0]);
        const RkOperation *b = rk_graph_operation(graph, operation.operands[1]);
        if (a->opcode == RK_OP_CONSTANT && b->opcode == RK_OP_CONSTANT)
            return constant(graph, operation.type, rk_opcode_apply(operation.opcode, a->immediate, b->immediate));
        order_operands(graph, &operation);
    }
    RkRef same;
    return find_identity(graph, &operation, &same) ? same : intern(graph, operation);
}

RkRef rk_graph_integer(RkGraph *graph, int64_t value)
{
    return constant(graph, RK_TYPE_Integer, (RkScalar){.integer = value});
}

RkRef rk_graph_real(RkGraph *graph, double value)
{
    return constant(graph, RK_TYPE_Real, (RkScalar){.real = value});
}

RkRef rk_graph_column(RkGraph *graph, size_t column, RkType type)
{
    return intern(graph, (RkOperation){.opcode = RK_OP_COLUMN, .type = type, .immediate = {(int64_t)column}});
}

RkRef rk_graph_present(RkGraph *graph, size_t column)
{
    return intern(graph, (RkOperation){.opcode = RK_OP_PRESENT, .type = RK_TYPE_Truth, .immediate = {(int64_t)column}});
}

RkRef rk_graph_late(RkGraph *graph, size_t name)
{
    return intern(graph, (RkOperation){.opcode = RK_OP_LATE, .type = RK_TYPE_Real, .immediate = {(int64_t)name}});
}

RkRef rk_graph_gather(RkGraph *graph, size_t table, RkRef index, RkType type)
{
    return intern(graph, (RkOperation){RK_OP_GATHER, type, {index}, {(int64_t)table}});
}

RkRef rk_graph_unary(RkGraph *graph, RkOpcode opcode, RkRef a)
{
    return rk_graph_binary(graph, opcode, a, 0);
}

RkRef rk_graph_binary(RkGraph *graph, RkOpcode opcode, RkRef a, RkRef b)
{
    return rk_graph_add(graph, (RkOperation){.opcode = opcode, .type = opcodes[opcode].result, .operands = {a, b}});
}

RkRef rk_graph_select(RkGraph *graph, RkRef condition, RkRef a, RkRef b)
{
    RkType type = MAX(rk_graph_operation(graph, a)->type, rk_graph_operation(graph, b)->type);
    return rk_graph_add(graph, (RkOperation){.opcode = RK_OP_SELECT, .type = type, .operands = {condition, a, b}});
}

size_t rk_graph_size(const RkGraph *graph)
{
    return graph->operations->len;
}

const RkOperation *rk_graph_operation(const RkGraph *graph, RkRef ref)
{
    return g_ptr_array_index(graph->operations, ref);
}

bool rk_graph_is_constant(const RkGraph *graph, RkRef ref)
{
    return rk_graph_operation(graph, ref)->opcode == RK_OP_CONSTANT;
}

bool rk_graph_is_real(const RkGraph *graph, RkRef ref)
{
    return rk_graph_operation(graph, ref)->type == RK_TYPE_Real;
}

// Depth first, which keeps few registers alive. Not recursive: a long list makes a deep graph.
GArray *rk_graph_schedule(const RkGraph *graph, const RkRef *outputs, size_t count)
{
    GArray *order = g_array_new(FALSE, FALSE, sizeof(RkRef));
    g_autofree bool *done = g_new0(bool, rk_graph_size(graph));
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(RkRef));
    for (size_t i = 0; i < count; i++) {
        if (!done[outputs[i]])
            g_array_append_vals(path, &outputs[i], 1);
        while (path->len) {
            RkRef ref = g_array_index(path, RkRef, path->len - 1);
            const RkOperation *operation = rk_graph_operation(graph, ref);
            int next = 0;
            while (next < opcodes[operation->opcode].arity && done[operation->operands[next]])
                next++;
            if (next < opcodes[operation->opcode].arity) {
                g_array_append_vals(path, &operation->operands[next], 1);
            } else {
                done[ref] = true;
                g_array_append_val(order, ref);
                g_array_set_size(path, path->len - 1);
            }
        }
    }
    return order;
}

RkRef rk_graph_replace_leaves(RkGraph *graph, RkRef root, RkRef (*replace)(RkGraph *graph, RkRef leaf, void *data),
                              void *data)
{
    g_autofree RkRef *copies = g_new0(RkRef, rk_graph_size(graph));
    g_autoptr(GArray) order = rk_graph_schedule(graph, &root, 1);
    for (size_t i = 0; i < order->len; i++) {
        RkRef ref = g_array_index(order, RkRef, i);
        RkOperation operation = *rk_graph_operation(graph, ref);
        for (size_t j = 0; j < G_N_ELEMENTS(operation.operands); j++)
            operation.operands[j] = copies[operation.operands[j]];
        copies[ref] = opcodes[operation.opcode].arity ? rk_graph_add(graph, operation) : replace(graph, ref, data);
    }
    return copies[root];
}

static RkRef replace_one(G_GNUC_UNUSED RkGraph *graph, RkRef leaf, void *data)
{
    const RkRef *pair = data;
    return leaf == pair[0] ? pair[1] : leaf;
}

RkRef rk_graph_replace(RkGraph *graph, RkRef root, RkRef old, RkRef replacement)
{
    return rk_graph_replace_leaves(graph, root, replace_one, (RkRef[]){old, replacement});
}

void rk_graph_mark_inputs(const RkGraph *graph, const RkRef *outputs, size_t count, bool *columns, bool *tables)
{
    g_autoptr(GArray) order = rk_graph_schedule(graph, outputs, count);
    for (size_t i = 0; i < order->len; i++) {
        const RkOperation *operation = rk_graph_operation(graph, g_array_index(order, RkRef, i));
        if (operation->opcode == RK_OP_COLUMN || operation->opcode == RK_OP_PRESENT)
            columns[operation->immediate.integer] = true;
        else if (operation->opcode == RK_OP_GATHER)
            tables[operation->immediate.integer] = true;
    }
}
