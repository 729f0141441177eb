// Time summed by name, and the names that the reports of wake-ups give to stacks and threads. All names are interned.
#pragma once

#include "experiment/dataset/dataset_builder.h"
#include "report/session/stack_cells.h"

typedef struct RkShares RkShares;

RkShares *rk_shares_new(void);
void rk_shares_free(RkShares *shares);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkShares, rk_shares_free)

void rk_shares_add(RkShares *shares, const char *name, double time);

// The name that has most, and its part of the whole. NULL if there is none.
const char *rk_shares_top(const RkShares *shares, double *fraction);

// "parse 62%, lex 20%", or "parse" if that is nearly all. The caller frees it.
char *rk_shares_text(const RkShares *shares, size_t most);

// The same in so many columns, by shorter names and then fewer.
char *rk_shares_fitted(const RkShares *shares, size_t most, int width);

typedef struct {
    const RkCatalog *catalog;
    RkStackCells *cells;
    const char **functions; // by stack; NULL until needed
    bool has_many_processes;
} RkLatencyNames;

RkLatencyNames rk_latency_names(const RkSlice *slice);
void rk_latency_names_clear(RkLatencyNames *names);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkLatencyNames, rk_latency_names_clear)

// As `rk_stack_name`, but in a program without symbols the library call that it made, if any.
const char *rk_latency_function(const RkLatencyNames *names, uint32_t stack);

// What threads of one kind have in common: their own name, or their program's, or in a lone process "thread 2".
const char *rk_latency_role(const RkLatencyNames *names, const RkThread *thread);

// Whether it is of the C or C++ library, the loader or the vDSO.
bool rk_latency_is_library(const RkShownFrame *frame);
