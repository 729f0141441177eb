// What the parts of `-html` share while they fill the page. page/model.d.ts describes what they write.
//
// The page gets accumulators by stack, thread and time, and the metrics' formulas, and so can work out any row of any
// selection. A part is a run of a comparison, or else everything.
#pragma once

#include "metrics/query/exported_formulas.h"
#include "report/compare/measures.h"
#include "report/html/block.h"
#include "report/html/lanes.h"
#include "report/html/stack_tree.h"

typedef struct {
    RkSession *session;
    RkReport *report; // gathers captions
    json_object *model;
    GPtrArray *blocks; // of GBytes
    size_t size;       // of them all

    GPtrArray *metrics;    // those of the tree, then some built-ins that the panes need
    GPtrArray *formulas;   // by part. Accumulators are numbered through all of them
    RkMeasures *functions; // the page numbers functions by their rows here
    RkStackTree *tree;
    RkLanes *lanes;
} RkPage;

// Takes over the block, and returns its number.
json_object *rk_page_add_block(RkPage *page, GBytes *block);

// How many more bytes of blocks keep the file under 10 MB.
size_t rk_page_room(const RkPage *page);

size_t rk_page_part_count(const RkPage *page);

RkSlice rk_page_slice(const RkPage *page, size_t part);

// Each of these fills some of the model, in this order.
bool rk_page_add_metrics(RkPage *page, GError **error);
bool rk_page_add_functions(RkPage *page, GError **error);
bool rk_page_add_lanes(RkPage *page, GError **error);
bool rk_page_add_timeline(RkPage *page, GError **error);
bool rk_page_add_heap(RkPage *page, GError **error);
bool rk_page_add_stacks(RkPage *page, GError **error);
bool rk_page_add_function_values(RkPage *page, GError **error);
bool rk_page_add_sources(RkPage *page, GError **error);
bool rk_page_add_states(RkPage *page, GError **error);
bool rk_page_add_wakeups(RkPage *page, GError **error);
bool rk_page_add_regions(RkPage *page, GError **error);
bool rk_page_add_path(RkPage *page, GError **error);
bool rk_page_add_selections(RkPage *page, GError **error);
bool rk_page_add_summary(RkPage *page, GError **error);

// The page's number for a function of the catalog that has packets.
size_t rk_page_function(const RkPage *page, uint32_t function);

// Prints the document, with the model as its last block.
void rk_page_print(const RkPage *page, const char *title, FILE *out);
