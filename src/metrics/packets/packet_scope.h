// What packet_names.c and stack_tests.c share while they compile one expression.
#pragma once

#include "metrics/packets/packets.h"

typedef struct {
    RkScope scope;
    RkPackets *packets;
    RkPacketType type;
    char **missing;    // NULL in a filter
    RkScope *formulas; // likewise
} RkPacketScope;

size_t rk_packets_column_number(const RkPackets *packets, const RkProperty *property);

// Takes over `table`. Tables of one name are one table.
RkRef rk_packet_scope_gather(RkPacketScope *scope, const char *name, RkLookupTable *table, RkRef index);

// Whether the node is STACK or LEAF, under any of their names, of functions, lines or instructions.
bool rk_is_stack_name(const RkNode *node);
bool rk_is_stack_of_functions(const RkNode *node);

// Whether it is FNAME, OBJECT, FILE, LINE or PC.
bool rk_is_pattern_call(const char *name);

bool rk_compile_stack_test(RkScope *scope, const RkNode *node, RkNodeKind kind, RkOperands left, RkOperands right,
                           RkValue *result, GError **error);

bool rk_compile_calls(RkPacketScope *scope, const RkNode *node, RkValue *result, GError **error);
