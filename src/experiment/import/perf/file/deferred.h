// With `--call-graph fp,defer`, a sample's chain ends in PERF_CONTEXT_USER_DEFERRED and a cookie. Its user frames come
// when the thread leaves the kernel, in a PERF_RECORD_CALLCHAIN_DEFERRED with the same cookie.
#pragma once

#include "experiment/import/perf/file/record.h"

// Newer than some systems' headers.
enum { RK_PERF_RECORD_CALLCHAIN_DEFERRED = 22 };
#define RK_PERF_CONTEXT_USER_DEFERRED ((uint64_t)-640)

typedef struct RkDeferredChains RkDeferredChains;

RkDeferredChains *rk_deferred_chains_new(void);
void rk_deferred_chains_free(RkDeferredChains *chains);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkDeferredChains, rk_deferred_chains_free)

// For such a record: as it is read, and once the samples before it are done with. False if it is too short.
bool rk_deferred_chains_add(RkDeferredChains *chains, RkBytes body);
void rk_deferred_chains_retire(RkDeferredChains *chains, RkBytes body);

// Whether the record is a sample whose user frames have not been added.
bool rk_deferred_chains_lack(const RkDeferredChains *chains, const RkPerfRecord *record, const RkPerfHeader *header);

// The sample's chain with its user frames, valid until the next call; or the same chain, if there are none to add.
RkBytes rk_deferred_chains_complete(RkDeferredChains *chains, RkBytes chain);
