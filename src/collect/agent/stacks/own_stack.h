// Walks the calling thread's stack, and tells `collect` of it and of the load objects in it.
#pragma once

#include "collect/agent/base/agent.h"
#include "unwind/machine.h"

// Call before anything can have been loaded with dlopen.
void rk_note_permanent_objects(void);

void rk_stacks_init(RkAgentThread *thread);

void rk_describe_image(RkImage *image, const struct dl_find_object *found);
uint64_t rk_identify_object(const struct link_map *map, const RkImage *image);

// Forgets what may have changed since the last walk. Needed before any other use of the thread's address space.
static inline void rk_begin_walk(RkAgentThread *thread)
{
    thread->walks++;
    thread->readable_page = 0;
    thread->space.window_size = 0;
}

// The same, from a stack pointer that points at memory. Any stack but the thread's own, such as a coroutine's, is
// probed page by page.
static inline void rk_begin_walk_at(RkAgentThread *thread, uint64_t sp)
{
    rk_begin_walk(thread);
    if (rk_own.stack_top - sp < rk_own.stack_size) {
        thread->space.window = (const uint8_t *)sp;
        thread->space.window_address = sp;
        thread->space.window_size = rk_own.stack_top - sp;
    }
}

// Whether the address can be read. Call `rk_begin_walk` first.
bool rk_is_readable(RkAgentThread *thread, uint64_t address);

// Writes a stack record, as do the other rk_push_ functions. Needs 8 KiB of stack. `is_sp_sound` says that the stack
// pointer is known to point at memory. Returns the depth, or 0 if the record was lost.
size_t rk_push_stack(RkAgentThread *thread, const RkRegisters *registers, bool is_sp_sound, int64_t time,
                     uint16_t stack_id);

// The same for a traced call, whose stack ends with the frame of the agent's wrapper: `wrapper` is a return address in
// that, or 0.
size_t rk_push_traced_stack(RkAgentThread *thread, const RkRegisters *registers, uint64_t wrapper, int64_t time,
                            uint16_t stack_id);

// An address in the library that has the malloc in use, unless that is libc. No traced stack need pass through it, yet
// `collect` looks for the function that was called there.
extern const void *rk_allocator_library __attribute__((visibility("hidden")));

// The object that the address is in, or NULL. Call `rk_begin_walk` first.
RkKnownObject *rk_known_object(RkAgentThread *thread, uint64_t address);

// Its file's name, which may be in `thread->path`.
const char *rk_object_path(RkAgentThread *thread, const RkKnownObject *object);
void rk_announce_object(RkAgentThread *thread, RkKnownObject *object, int64_t time);

// Whether it was loaded with the program.
bool rk_is_permanent_object(const struct link_map *object);

// The caller's stack, with `callee` on top unless that is 0. Needs signals blocked, as does the next.
void rk_push_own_stack(RkAgentThread *thread, uint64_t callee);

// The same for the caller of the agent's function that has that frame pointer.
void rk_push_callers_stack(RkAgentThread *thread, const void *frame, uint64_t callee);

// The basic registers of that caller. Returns the return address into the agent's outermost frame, or 0 if that is
// `frame` itself.
static inline uint64_t rk_leave_agent(RkRegisters *registers, const void *frame)
{
    extern const char __ehdr_start __attribute__((visibility("hidden"))); // the linker's bounds of the agent's code
    extern const char __etext __attribute__((visibility("hidden")));
    const uint64_t address_bits = (UINT64_C(1) << 48) - 1; // AArch64 may sign a return address in the others
    const uint64_t *record = frame;                        // the caller's frame pointer, then the return address
    uint64_t outermost = 0, start = (uint64_t)&__ehdr_start, size = (uint64_t)&__etext - start;
    for (; (record[1] & address_bits) - start < size; record = (const uint64_t *)record[0])
        outermost = record[1] & address_bits;
    rk_machine_leave_code(registers, record, &__ehdr_start, &__etext);
    return outermost;
}

// A stack of one frame.
void rk_push_entry_point(RkAgentThread *thread, uint64_t address);
