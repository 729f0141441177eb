// What the wrappers of malloc, operator new and mmap share.
#pragma once

#include "collect/agent/threads/traced_call.h"
#include "collect/shared/heap_records.h"

void rk_heap_report(RkHeapAction action, const void *address, uint64_t size, bool counts);

// These heed sampling and pauses. Call them only if `rk_traces(RK_TRACE_HEAP)`.
void rk_heap_allocated(const void *block, uint64_t size);
void rk_heap_freeing(const void *block);
bool rk_heap_moving(const void *old); // returns `is_known`, for the next
void rk_heap_moved(bool is_known, const void *block, uint64_t size);

// The block that this thread last reported, so that an operator which calls malloc or free is counted once.
extern RK_THREAD_LOCAL const void *rk_last_allocated __attribute__((visibility("hidden")));
extern RK_THREAD_LOCAL const void *rk_being_freed __attribute__((visibility("hidden")));

// Some allocators build calloc and realloc on their own malloc and free, which are the wrappers again.
extern RK_THREAD_LOCAL bool rk_inside_allocator __attribute__((visibility("hidden")));

// Of what the thread allocates now.
extern RK_THREAD_LOCAL RkHeapOwner rk_heap_owner __attribute__((visibility("hidden")));

static inline bool rk_traces_heap_call(void)
{
    return rk_traces(RK_TRACE_HEAP) && !rk_inside_allocator;
}

static inline uint64_t rk_array_size(size_t count, size_t size)
{
    uint64_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? UINT64_MAX : bytes;
}

// Prevents a tail call before it, since `collect` tells which function was called by the exported wrapper's frame.
#define RK_KEEP_FRAME() __asm__ volatile("")

#define RK_INSIDE_ALLOCATOR(call)    \
    ({                               \
        rk_inside_allocator = true;  \
        void *result = (call);       \
        rk_inside_allocator = false; \
        result;                      \
    })

// These make the call and report it, and give its block. `size` is worked out after the call.
#define RK_ALLOCATE(call, size)                  \
    (!rk_traces_heap_call() ? (call) : ({        \
        void *given = RK_INSIDE_ALLOCATOR(call); \
        rk_heap_allocated(given, size);          \
        given;                                   \
    }))
#define RK_REALLOCATE(call, old, size)                               \
    (!(old) || !rk_traces_heap_call() ? RK_ALLOCATE(call, size) : ({ \
        bool is_known = rk_heap_moving(old);                         \
        void *given = RK_INSIDE_ALLOCATOR(call);                     \
        rk_heap_moved(is_known, given, size);                        \
        given;                                                       \
    }))

void rk_start_heap_sampling(void);

// The library that has the malloc in use; NULL if that is libc.
const struct link_map *rk_find_allocator(void);

// Whether the code lies in that library.
bool rk_is_in_allocator(const void *code);

// Takes the agent's new and delete out of its exported symbols. Where they are not needed they would only get ahead of
// a plug-in's own.
void rk_withdraw_operators(void);

// Also traces what that library has of mallocx, tc_malloc and the like.
void rk_trace_extensions(const struct link_map *allocator);

// For mmap, munmap and mremap through `syscall`.
bool rk_traces_mapping_by_number(const void *caller);
long rk_map_by_number(long number, long a, long b, long c, long d, long e, long f);
