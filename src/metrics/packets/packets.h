// Expressions over packets: what their names mean, and the graphs they are compiled into. Private to src/metrics.
#pragma once

#include "experiment/dataset/dataset.h"
#include "expr/compile.h"
#include "metrics/packets/filter.h"
#include "metrics/packets/lookup_tables.h"

// Each query compiles the statement into its own graphs, where it shares subexpressions with the metrics.
struct RkFilter {
    RkStatement *statement;
    GPtrArray *warnings;
};

// Column N of a graph is property N of the schema. Borrows the dataset.
typedef struct {
    const RkDataset *dataset;
    RkMacros *macros; // for the keys of groupings; borrowed, or NULL
    RkGraph *graphs[RK_PACKET_TYPES];
    GPtrArray *tables;       // of RkLookupTable, numbered as the graphs gather them
    GPtrArray *table_names;  // each as it was written
    size_t borrowed_tables;  // the first so many belong to the RkPackets that this is a copy of
    bool stands_for_threads; // each row is a thread, and lacks whatever varies among its packets
} RkPackets;

RkPackets *rk_packets_new(const RkDataset *dataset);

// For a query to compile its filter and keys into. Nodes and tables keep their numbers. Borrows `packets`.
RkPackets *rk_packets_copy(const RkPackets *packets);

void rk_packets_free(RkPackets *packets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkPackets, rk_packets_free)

// After the properties' columns comes one with a piece's part of NTICK_USEC (experiment/pieces.h).
size_t rk_piece_column(const RkDataset *dataset);

// The column of the property with that name.
RkRef rk_packets_column(RkPackets *packets, RkPacketType type, const char *name);

// The column of each packet's stack.
RkRef rk_packets_stack(RkPackets *packets, RkPacketType type);

// The aggregate that an expression is part of.
typedef struct {
    RkScope *formulas; // compiles `overall()`, whose value is then an RK_OP_LATE that names a node of its graph
    bool takes_text;
    char *missing; // gets the reason if something needed was not recorded, for the caller to free
} RkAggregateContext;

// Without a `context`, a property that the type lacks is absent, as in a filter, and no error.
bool rk_packets_compile(RkPackets *packets, RkPacketType type, const RkNode *node, RkAggregateContext *context,
                        RkOperand *result, GError **error);

// The same for the condition of `elapsed`, which is tested on clock packets as a filter is. Gives a truth.
bool rk_packets_compile_lenient(RkPackets *packets, RkPacketType type, const RkNode *node, RkScope *formulas,
                                RkRef *keep, GError **error);

// Compiles a filter to a truth. A test of a property that the type lacks does not drop a packet.
bool rk_packets_compile_filter(RkPackets *packets, RkPacketType type, const RkStatement *filter, RkRef *keep,
                               GError **error);
