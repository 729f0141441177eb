// What the wrappers of malloc, operator new and mmap share.
#pragma once

#include "collect/agent/trace.h"
#include "collect/heap/protocol.h"

void rk_heap_report(RkHeapAction action, const void *address, uint64_t size, bool counts);

// These two heed sampling and pauses. Call them only if `rk_traces(RK_TRACE_HEAP)`.
void rk_heap_allocated(const void *block, uint64_t size);
void rk_heap_freeing(const void *block);

// The block that this thread last reported, so that an operator which calls malloc or free is counted once.
extern RK_THREAD_LOCAL const void *rk_last_allocated __attribute__((visibility("hidden")));
extern RK_THREAD_LOCAL const void *rk_being_freed __attribute__((visibility("hidden")));

// Some allocators build calloc and realloc on their own malloc and free, which are the wrappers again.
extern RK_THREAD_LOCAL bool rk_inside_allocator __attribute__((visibility("hidden")));

// Whether the code lies in the library that has the malloc in use, and that is not libc.
bool rk_is_in_allocator(const void *code);

// Takes the agent's new and delete out of its exported symbols. Where they are not needed they would only get ahead of
// a plug-in's own.
void rk_withdraw_operators(void);
