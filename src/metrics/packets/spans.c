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

bool rk_spans_share(RkPackets *packets, RkRef value, RkRef *share)
{
    RkGraph *graph = packets->graphs[RK_PACKET_CLOCK];
    RkRef length = rk_packets_column(packets, RK_PACKET_CLOCK, "NTICK_USEC");
    RkRef piece = rk_graph_column(graph, rk_piece_column(packets->dataset), RK_TYPE_Integer);
    g_autofree RkRef *shares = g_new0(RkRef, rk_graph_size(graph));
    g_autoptr(GArray) nodes = rk_graph_schedule(graph, &value, 1);
    for (size_t i = 0; i < nodes->len; i++) {
        RkRef node = g_array_index(nodes, RkRef, i);
        shares[node] = node == length ? piece : share_of(graph, *rk_graph_operation(graph, node), shares);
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
