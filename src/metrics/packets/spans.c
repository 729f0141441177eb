#include "metrics/packets/spans.h"

#include "experiment/dataset/pieces.h"
#include "experiment/dataset/recordings.h"

static bool is_zero(const RkGraph *graph, RkRef node)
{
    return rk_graph_is_constant(graph, node) && rk_graph_operation(graph, node)->immediate.integer == 0;
}

// `shares` has each operand's, or 0 if that is not in proportion.
static RkRef share_of(RkGraph *graph, RkOperation operation, const RkRef *shares)
{
    RkRef *operands = operation.operands;
    size_t first = 0, last = 0; // the operands that must be in proportion
    switch (operation.opcode) {
    case RK_OP_TO_REAL:
        break;
    case RK_OP_DIVIDE:
    case RK_OP_REAL_DIVIDE:
        if (shares[operands[1]])
            return 0;
        break;
    case RK_OP_MULTIPLY:
    case RK_OP_REAL_MULTIPLY:
        first = last = !shares[operands[0]];
        break;
    case RK_OP_ADD:
    case RK_OP_SUBTRACT:
    case RK_OP_REAL_ADD:
    case RK_OP_REAL_SUBTRACT:
        last = 1;
        break;
    case RK_OP_SELECT:
        first = 1;
        last = 2;
        break;
    default:
        return 0;
    }
    if (!shares[operands[first]] && !shares[operands[last]])
        return 0;
    for (size_t i = first; i <= last; i++) {
        if (shares[operands[i]])
            operands[i] = shares[operands[i]];
        else if (!is_zero(graph, operands[i]))
            return 0;
    }
    return rk_graph_add(graph, operation);
}

// A piece has as great a part of the span's PATHTIME as of its length.
static RkRef share_of_path(RkGraph *graph, RkRef path_time, RkRef piece, RkRef length)
{
    RkRef part = rk_graph_binary(graph, RK_OP_REAL_DIVIDE, rk_graph_unary(graph, RK_OP_TO_REAL, piece),
                                 rk_graph_unary(graph, RK_OP_TO_REAL, length));
    RkRef share = rk_graph_binary(graph, RK_OP_REAL_MULTIPLY, rk_graph_unary(graph, RK_OP_TO_REAL, path_time), part);
    return rk_graph_select(graph, rk_graph_binary(graph, RK_OP_EQUAL, piece, length), path_time,
                           rk_graph_unary(graph, RK_OP_TO_INTEGER, share));
}

bool rk_spans_share(RkPackets *packets, RkRef value, RkRef *share)
{
    RkGraph *graph = packets->graphs[RK_PACKET_CLOCK];
    RkRef length = rk_packets_column(packets, RK_PACKET_CLOCK, "NTICK_USEC");
    RkRef piece = rk_graph_column(graph, rk_piece_column(packets->dataset), RK_TYPE_Integer);
    RkRef path_time = rk_packets_column(packets, RK_PACKET_CLOCK, "PATHTIME");
    g_autofree RkRef *shares = g_new0(RkRef, rk_graph_size(graph));
    g_autoptr(GArray) nodes = rk_graph_schedule(graph, &value, 1);
    for (size_t i = 0; i < nodes->len; i++) {
        RkRef node = g_array_index(nodes, RkRef, i);
        shares[node] = node == length      ? piece
                       : node == path_time ? share_of_path(graph, node, piece, length)
                                           : share_of(graph, *rk_graph_operation(graph, node), shares);
    }
    *share = shares[value] ?: value;
    return shares[value] != 0;
}

static bool is_input_of_thread(const RkPackets *packets, const RkOperation *operation)
{
    size_t count, column = operation->immediate.integer;
    const RkProperty *properties = rk_dataset_properties(packets->dataset, &count);
    return operation->opcode != RK_OP_COLUMN || (column < count && (rk_property_is_of_thread(&properties[column]) ||
                                                                    rk_property_is_instant(&properties[column])));
}

bool rk_spans_is_of_thread(const RkPackets *packets, RkRef node)
{
    const RkGraph *graph = packets->graphs[RK_PACKET_CLOCK];
    g_autoptr(GArray) nodes = rk_graph_schedule(graph, &node, 1);
    for (size_t i = 0; i < nodes->len; i++)
        if (!is_input_of_thread(packets, rk_graph_operation(graph, g_array_index(nodes, RkRef, i))))
            return false;
    return true;
}

RkRef rk_spans_tests_of_threads(RkPackets *packets, RkRef condition)
{
    RkGraph *graph = packets->graphs[RK_PACKET_CLOCK];
    g_autofree RkRef *tests = g_new0(RkRef, rk_graph_size(graph));
    g_autofree bool *is_of_thread = g_new0(bool, rk_graph_size(graph));
    g_autoptr(GArray) nodes = rk_graph_schedule(graph, &condition, 1);
    for (size_t i = 0; i < nodes->len; i++) {
        RkRef node = g_array_index(nodes, RkRef, i);
        const RkOperation *operation = rk_graph_operation(graph, node);
        const RkRef *operands = operation->operands;
        is_of_thread[node] = is_input_of_thread(packets, operation);
        for (int j = 0; j < rk_opcode_info(operation->opcode)->arity; j++)
            is_of_thread[node] &= is_of_thread[operands[j]];
        if (is_of_thread[node])
            tests[node] = node;
        else if (operation->opcode == RK_OP_AND)
            tests[node] = rk_graph_binary(graph, RK_OP_AND, tests[operands[0]], tests[operands[1]]);
        else
            tests[node] = RK_TRUE;
    }
    return tests[condition];
}

// For each of `nodes`, which are a schedule, whether it is of a stretch.
static bool *mark_stretches(const RkPackets *packets, const GArray *nodes)
{
    const RkGraph *graph = packets->graphs[RK_PACKET_CLOCK];
    size_t count;
    const RkProperty *properties = rk_dataset_properties(packets->dataset, &count);
    bool *marks = g_new0(bool, rk_graph_size(graph));
    for (size_t i = 0; i < nodes->len; i++) {
        RkRef node = g_array_index(nodes, RkRef, i);
        const RkOperation *operation = rk_graph_operation(graph, node);
        size_t column = operation->immediate.integer;
        marks[node] = is_input_of_thread(packets, operation) ||
                      (column < count && (rk_property_is_of_interval(&properties[column]) ||
                                          g_str_equal(properties[column].name, "REGION")));
        for (int j = 0; j < rk_opcode_info(operation->opcode)->arity; j++)
            marks[node] &= marks[operation->operands[j]];
    }
    return marks;
}

bool rk_spans_is_of_stretch(const RkPackets *packets, RkRef node)
{
    g_autoptr(GArray) nodes = rk_graph_schedule(packets->graphs[RK_PACKET_CLOCK], &node, 1);
    g_autofree bool *marks = mark_stretches(packets, nodes);
    return marks[node];
}

RkRef rk_spans_may_hold(RkPackets *packets, RkRef condition)
{
    RkGraph *graph = packets->graphs[RK_PACKET_CLOCK];
    g_autoptr(GArray) nodes = rk_graph_schedule(graph, &condition, 1);
    g_autofree bool *is_of_stretch = mark_stretches(packets, nodes);
    g_autofree RkRef *may_hold = g_new0(RkRef, rk_graph_size(graph)), *may_fail = g_new0(RkRef, rk_graph_size(graph));
    for (size_t i = 0; i < nodes->len; i++) {
        RkRef node = g_array_index(nodes, RkRef, i);
        const RkOperation *operation = rk_graph_operation(graph, node);
        RkRef a = operation->operands[0], b = operation->operands[1];
        may_hold[node] = may_fail[node] = RK_TRUE;
        if (is_of_stretch[node] && operation->type == RK_TYPE_Truth) {
            may_hold[node] = node;
            may_fail[node] = rk_graph_unary(graph, RK_OP_NOT, node);
        } else if (operation->opcode == RK_OP_NOT) {
            may_hold[node] = may_fail[a];
            may_fail[node] = may_hold[a];
        } else if (operation->opcode == RK_OP_AND || operation->opcode == RK_OP_OR) {
            may_hold[node] = rk_graph_binary(graph, operation->opcode, may_hold[a], may_hold[b]);
            may_fail[node] =
                rk_graph_binary(graph, operation->opcode == RK_OP_AND ? RK_OP_OR : RK_OP_AND, may_fail[a], may_fail[b]);
        }
    }
    return may_hold[condition];
}

bool rk_spans_cover_all_time(const RkDataset *dataset)
{
    size_t count = RK_COUNT_OF(rk_dataset_experiments, dataset);
    bool covers = rk_dataset_has_feature(dataset, "MSTATE.SLEEP");
    for (size_t i = 0; covers && count > 1 && i < count; i++) {
        g_autoptr(RkDataset) experiment = rk_dataset_slice(dataset, i);
        covers = rk_dataset_has_feature(experiment, "MSTATE.SLEEP");
    }
    return covers;
}
