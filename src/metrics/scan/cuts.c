#include "metrics/scan/cuts.h"

// Finer classes of time serve to tell packets apart, not to share out their spans.
enum { SHORTEST_PERIOD_NS = 1000000 };

// How a node follows the time t: as the line `slope` * t + `offset`, as the whole part of that, or as its remainder.
typedef enum { OTHER, LINE, STEPS, SAW } Shape;

typedef struct {
    Shape shape;
    const RkProperty *clock;
    long double slope, offset;
    long double modulus; // of a saw
} Course;

// Cuts where the line has `value`, and again whenever it has risen by `repeat`, unless that is 0.
static void add_cut(GArray *cuts, const Course *line, long double value, long double repeat)
{
    long double at = roundl((value - line->offset) / line->slope), period = fabsl(repeat / line->slope);
    bool is_regular = period + 1 > SHORTEST_PERIOD_NS && period < 0x1p62 && fabsl(period - roundl(period)) < 1e-3;
    if (!(fabsl(at) < 0x1p62) || (repeat != 0 && !is_regular))
        return;
    RkCut cut = {line->clock, (int64_t)at, llroundl(period)};
    for (size_t i = 0; cut.period && i < cuts->len; i++)
        if (memcmp(&g_array_index(cuts, RkCut, i), &cut, sizeof cut) == 0)
            return;
    g_array_append_val(cuts, cut);
}

static void add_comparison(GArray *cuts, const Course *course, long double constant)
{
    if (course->shape != STEPS) {
        add_cut(cuts, course, constant, course->shape == SAW ? course->modulus : 0);
        return;
    }
    add_cut(cuts, course, floorl(constant), 0);
    add_cut(cuts, course, floorl(constant) + 1, 0);
}

static Course scaled(Course course, long double factor)
{
    course.slope *= factor;
    course.offset *= factor;
    return course;
}

static Course shifted(Course course, long double offset)
{
    course.offset += offset;
    return course;
}

static Course whole_part(GArray *cuts, Course line)
{
    add_cut(cuts, &line, 0, 1);
    line.shape = STEPS;
    return line;
}

static bool is_comparison(RkOpcode opcode)
{
    const RkOpcodeInfo *info = rk_opcode_info(opcode);
    return info->result == RK_TYPE_Truth && opcode != RK_OP_AND && opcode != RK_OP_OR;
}

// The course of `a OPCODE constant`.
static Course follow_binary(GArray *cuts, RkOpcode opcode, Course a, long double constant)
{
    if (is_comparison(opcode))
        add_comparison(cuts, &a, constant);
    else if (opcode == RK_OP_DIVIDE && a.shape != SAW)
        return whole_part(cuts, scaled(a, 1 / constant));
    if (a.shape != LINE)
        return (Course){.shape = OTHER};
    switch (opcode) {
    case RK_OP_ADD:
    case RK_OP_REAL_ADD:
        return shifted(a, constant);
    case RK_OP_SUBTRACT:
    case RK_OP_REAL_SUBTRACT:
        return shifted(a, -constant);
    case RK_OP_MULTIPLY:
    case RK_OP_REAL_MULTIPLY:
        return scaled(a, constant);
    case RK_OP_REAL_DIVIDE:
        return scaled(a, 1 / constant);
    case RK_OP_SHIFT_RIGHT:
        return whole_part(cuts, scaled(a, exp2l(-constant)));
    case RK_OP_REMAINDER:
    case RK_OP_REAL_REMAINDER:
        add_cut(cuts, &a, 0, constant);
        return (Course){SAW, a.clock, a.slope, a.offset, constant};
    default:
        return (Course){.shape = OTHER};
    }
}

static long double constant_of(const RkGraph *graph, RkRef node)
{
    RkScalar value = rk_graph_operation(graph, node)->immediate;
    return rk_graph_is_real(graph, node) ? (long double)value.real : (long double)value.integer;
}

static Course follow(GArray *cuts, const RkGraph *graph, const RkOperation *operation, const Course *courses)
{
    RkOpcode opcode = operation->opcode;
    RkRef first = operation->operands[0], second = operation->operands[1];
    Course a = courses[first], b = courses[second];
    if (opcode == RK_OP_TO_REAL)
        return a;
    if ((opcode == RK_OP_TO_INTEGER || opcode == RK_OP_REAL_FLOOR) && a.shape == LINE)
        return whole_part(cuts, a);
    if (rk_opcode_info(opcode)->arity != 2)
        return (Course){.shape = OTHER};
    if (a.shape != OTHER && rk_graph_is_constant(graph, second))
        return follow_binary(cuts, opcode, a, constant_of(graph, second));
    // The graph has put the constant second wherever else it could.
    if (b.shape != OTHER && rk_graph_is_constant(graph, first) && is_comparison(opcode))
        add_comparison(cuts, &b, constant_of(graph, first));
    if (b.shape == LINE && rk_graph_is_constant(graph, first) &&
        (opcode == RK_OP_SUBTRACT || opcode == RK_OP_REAL_SUBTRACT))
        return shifted(scaled(b, -1), constant_of(graph, first));
    return (Course){.shape = OTHER};
}

GArray *rk_plan_cuts(const RkPlan *plan, const RkDataset *dataset)
{
    GArray *cuts = g_array_new(false, false, sizeof(RkCut));
    size_t property_count;
    const RkProperty *properties = rk_dataset_properties(dataset, &property_count);
    g_autofree Course *courses = g_new0(Course, rk_graph_size(plan->graph));
    g_autoptr(GArray) nodes = rk_graph_schedule(plan->graph, (RkRef *)plan->outputs->data, plan->outputs->len);
    for (size_t i = 0; i < nodes->len; i++) {
        RkRef node = g_array_index(nodes, RkRef, i);
        const RkOperation *operation = rk_graph_operation(plan->graph, node);
        size_t column = operation->immediate.integer;
        if (operation->opcode != RK_OP_COLUMN)
            courses[node] = follow(cuts, plan->graph, operation, courses);
        else if (column < property_count && rk_property_is_instant(&properties[column]))
            courses[node] = (Course){LINE, &properties[column], .slope = 1};
    }
    return cuts;
}
