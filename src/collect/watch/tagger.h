// The last step before the writer, which every packet takes. It gives the packet the tags (experiment/format/tags.h)
// that its thread had at the packet's time, and with them its final stack:
//
//   own stack ──▶ under its OpenMP region's site ──▶ under the stack that submitted its ticket ──▶ writer
//
// So whatever makes packets knows nothing of marks or OpenMP, and a run without them pays one test for each packet.
// A packet must follow within about a commit of its time. Clock packets come here through clock_path.h.
#pragma once

#include "experiment/heap/heap_writer.h"

typedef struct RkTagger RkTagger;

// What a thread says of itself for a while.
typedef struct {
    int64_t values[RK_TAGS];
    uint32_t under;       // the stack under which the thread's own are put, or 0
    uint32_t region_site; // the stack that opened the OpenMP region in which it is a worker, or 0
    uint32_t began_at;    // the stack that began its innermost region, or 0
} RkThreadTags;

// Borrows the writer.
RkTagger *rk_tagger_new(RkWriter *writer);
void rk_tagger_free(RkTagger *tagger);

// As the writer's functions of these names. For a clock packet, the tags are those at the time `seen`.
void rk_tagger_add_packet(RkTagger *tagger, RkPacketType type, int64_t time, uint32_t thread, const int64_t *values);
void rk_tagger_add_clock(RkTagger *tagger, RkClockPacket *packet, int64_t seen);
void rk_tagger_add_heap(RkTagger *tagger, RkHeapWriter *heap, RkLiveHeap *live, const RkHeapPacket *packet);

// The stack that a packet of that time gets, for one that is written much later.
uint32_t rk_tagger_final_stack(RkTagger *tagger, RkPacketType type, int64_t time, uint32_t thread, uint32_t stack);

// The thread's tags from `time` on, for the caller to change at once. They start as they were.
RkThreadTags *rk_tagger_change(RkTagger *tagger, uint32_t thread, int64_t time);

// The thread was preempted under its latest tags, and would otherwise have had them for `length`. A sample and a
// preemption often come together, from one tick or from the handler's reading of the CPU clock. So the preempted
// regions of a name keep only as much sampled CPU time as they used, and the rest goes to like ones that were not.
void rk_tagger_note_preemption(RkTagger *tagger, uint32_t thread, int64_t length);

// Whether the thread has ever changed them.
bool rk_tagger_has_tags(const RkTagger *tagger, uint32_t thread);

// Has every stack pass through `rewrite`, but those of clock packets, which RkTracer.amend_span has seen.
typedef uint32_t RkStackRewriter(void *data, uint32_t stack, uint32_t region_site);
void rk_tagger_set_rewriter(RkTagger *tagger, RkStackRewriter *rewrite, void *data);

// The stack in which `under` calls the outermost frame of `stack`.
uint32_t rk_tagger_join(RkTagger *tagger, uint32_t under, uint32_t stack);

// All packets up to about `time` have been written.
void rk_tagger_forget(RkTagger *tagger, int64_t time);
void rk_tagger_end_thread(RkTagger *tagger, uint32_t thread);
