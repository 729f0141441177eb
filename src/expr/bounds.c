#include "expr/bounds.h"

static RkBounds integers(int64_t low, int64_t high)
{
    return (RkBounds){{low}, {high}};
}

static RkBounds anything(RkType type)
{
    if (type == RK_TYPE_Real)
        return (RkBounds){{.real = -INFINITY}, {.real = INFINITY}};
    return type == RK_TYPE_Truth ? integers(0, 1) : integers(INT64_MIN, INT64_MAX);
}

static bool is_finite(RkBounds real)
{
    return isfinite(real.low.real) && isfinite(real.high.real);
}

static bool is_less(bool is_real, RkScalar a, RkScalar b)
{
    return is_real ? a.real < b.real : a.integer < b.integer;
}

static bool are_apart(bool is_real, RkBounds a, RkBounds b)
{
    return is_less(is_real, a.high, b.low) || is_less(is_real, b.high, a.low);
}

static bool is_single(bool is_real, RkBounds a)
{
    return !is_less(is_real, a.low, a.high);
}

static RkBounds hull(bool is_real, RkBounds a, RkBounds b)
{
    return (RkBounds){is_less(is_real, b.low, a.low) ? b.low : a.low,
                      is_less(is_real, a.high, b.high) ? b.high : a.high};
}

// Whether the result only rises, or only falls, as either operand goes through its bounds, unless it wraps.
static bool is_monotonic(RkOpcode opcode, RkBounds a, RkBounds b)
{
    switch (opcode) {
    case RK_OP_DIVIDE:
        return b.low.integer > 0;
    case RK_OP_REAL_DIVIDE:
        return are_apart(true, b, (RkBounds){{.real = 0}, {.real = 0}});
    case RK_OP_SHIFT_RIGHT:
        return b.low.integer >= 0;
    case RK_OP_TO_INTEGER:
        return a.low.real > -0x1p63 && a.high.real < 0x1p63;
    case RK_OP_PUSH_BIT:
        return a.low.integer >= 0 && a.high.integer <= INT64_MAX / 2 && b.low.integer >= 0 && b.high.integer <= 1;
    case RK_OP_NOT:
    case RK_OP_AND:
    case RK_OP_OR:
    case RK_OP_TO_REAL:
    case RK_OP_REAL_FLOOR:
#define BOTH(name) RK_OP_##name : case RK_OP_REAL_##name
    case BOTH(ADD):
    case BOTH(SUBTRACT):
    case BOTH(MULTIPLY):
    case BOTH(MINIMUM):
    case BOTH(MAXIMUM):
    case BOTH(LESS):
    case BOTH(LESS_EQUAL):
    case BOTH(GREATER):
    case BOTH(GREATER_EQUAL):
#undef BOTH
        return true;
    default:
        return false;
    }
}

static bool wraps(RkOpcode opcode, int64_t a, int64_t b)
{
    int64_t result;
    return (opcode == RK_OP_ADD && __builtin_add_overflow(a, b, &result)) ||
           (opcode == RK_OP_SUBTRACT && __builtin_sub_overflow(a, b, &result)) ||
           (opcode == RK_OP_MULTIPLY && __builtin_mul_overflow(a, b, &result));
}

// The extremes of a monotonic operation are among its results for those of its operands.
static RkBounds bound_by_corners(const RkOperation *operation, RkBounds a, RkBounds b)
{
    bool is_real = operation->type == RK_TYPE_Real;
    RkBounds all = {0};
    for (int corner = 0; corner < 4; corner++) {
        RkScalar x = corner & 1 ? a.high : a.low, y = corner & 2 ? b.high : b.low;
        RkScalar result = rk_opcode_apply(operation->opcode, x, y);
        if (is_real ? !isfinite(result.real) : wraps(operation->opcode, x.integer, y.integer))
            return anything(operation->type);
        all = corner ? hull(is_real, all, (RkBounds){result, result}) : (RkBounds){result, result};
    }
    return all;
}

static RkBounds bound_kernel(const RkOperation *operation, RkBounds a, RkBounds b)
{
    RkOpcode opcode = operation->opcode;
    bool takes_reals = rk_opcode_info(opcode)->takes_reals;
    if (takes_reals && !(is_finite(a) && is_finite(b)))
        return anything(operation->type);
    if (is_monotonic(opcode, a, b) || (is_single(takes_reals, a) && is_single(takes_reals, b)))
        return bound_by_corners(operation, a, b);
    switch (opcode) {
    case RK_OP_EQUAL:
    case RK_OP_REAL_EQUAL:
        return integers(0, !are_apart(takes_reals, a, b));
    case RK_OP_NOT_EQUAL:
    case RK_OP_REAL_NOT_EQUAL:
        return integers(are_apart(takes_reals, a, b), 1);
    case RK_OP_BIT_AND:
        if (b.low.integer >= 0)
            return integers(0, a.low.integer >= 0 ? MIN(a.high.integer, b.high.integer) : b.high.integer);
        break;
    case RK_OP_REMAINDER:
        if (b.low.integer > 0)
            return integers(a.low.integer < 0 ? 1 - b.high.integer : 0, b.high.integer - 1);
        break;
    default:
        break;
    }
    return anything(operation->type);
}

// A register may be read as the other type, of which its bounds say nothing.
static RkBounds read_as(bool is_real, const RkGraph *graph, const RkBounds *bounds, RkRef node)
{
    if (rk_graph_is_real(graph, node) == is_real || node == RK_FALSE)
        return bounds[node];
    return anything(is_real ? RK_TYPE_Real : RK_TYPE_Integer);
}

static RkBounds bound_node(const RkGraph *graph, const RkOperation *operation, RkInputBounds input,
                           const RkBounds *bounds)
{
    const RkRef *operands = operation->operands;
    RkScalar immediate = operation->immediate;
    RkBounds first = bounds[operands[0]];
    bool is_real = operation->type == RK_TYPE_Real, takes_reals = rk_opcode_info(operation->opcode)->takes_reals;
    switch (operation->opcode) {
    case RK_OP_CONSTANT:
        return is_real && !isfinite(immediate.real) ? anything(RK_TYPE_Real) : (RkBounds){immediate, immediate};
    case RK_OP_COLUMN:
        return input.missing[immediate.integer] ? integers(0, 0) : input.columns[immediate.integer];
    case RK_OP_PRESENT:
        return integers(!input.missing[immediate.integer], !input.missing[immediate.integer]);
    case RK_OP_LATE:
    case RK_OP_PUSH_EQUAL:
        return anything(operation->type);
    case RK_OP_GATHER:
        if (!is_single(false, first))
            return anything(operation->type);
        return integers(input.tables[immediate.integer][first.low.integer],
                        input.tables[immediate.integer][first.low.integer]);
    case RK_OP_SELECT:
        return hull(is_real, read_as(is_real, graph, bounds, operands[first.high.integer ? 1 : 2]),
                    read_as(is_real, graph, bounds, operands[first.low.integer ? 1 : 2]));
    case RK_OP_IS_FINITE:
        return integers(is_finite(read_as(true, graph, bounds, operands[0])), 1);
    default:
        return bound_kernel(operation, read_as(takes_reals, graph, bounds, operands[0]),
                            read_as(takes_reals, graph, bounds, operands[1]));
    }
}

void rk_graph_bound(const RkGraph *graph, const GArray *schedule, RkInputBounds input, RkBounds *bounds)
{
    bounds[RK_FALSE] = integers(0, 0); // it stands for the operands that an operation lacks
    for (size_t i = 0; i < schedule->len; i++) {
        RkRef node = g_array_index(schedule, RkRef, i);
        bounds[node] = bound_node(graph, rk_graph_operation(graph, node), input, bounds);
    }
}
