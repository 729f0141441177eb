// A layer holds every accumulator by stack, and perhaps also by lane and by time.
#pragma once

#include "report/html/page.h"

typedef struct {
    bool has_lanes;
    size_t step; // time is told apart in runs of so many slices; 0 for not at all
    size_t kept; // nodes of the tree that are told apart; 0 for a layer without stacks
} RkLayerShape;

typedef struct {
    uint32_t node;
    uint32_t bucket; // the lane, and within it the time
    double value;
} RkLayerEntry;

typedef struct {
    RkLayerShape shape;
    GPtrArray *accumulators; // of GArray of RkLayerEntry
    GArray *is_maximum;      // of bool
    size_t group_count;      // that the queries made, which is what they cost in memory
} RkLayer;

// `folded` is that of the shape's `kept` (stack_tree.h), or NULL if that is all or none.
RkLayer *rk_layer_new(const RkPage *page, RkLayerShape shape, const uint32_t *folded, GError **error);
void rk_layer_free(RkLayer *layer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkLayer, rk_layer_free)

// Gives each entry the node `nodes[node]`, and joins those that then agree.
void rk_layer_renumber(RkLayer *layer, const uint32_t *nodes);

// The block: the parents of the nodes that stand for merged ones; then, for each accumulator, where its entries are,
// and their values.
GBytes *rk_layer_pack(const RkLayer *layer, const RkPage *page);

// Adds the block to the page, and returns the layer's part of the model.
json_object *rk_layer_describe(const RkLayer *layer, RkPage *page, GBytes *block);
