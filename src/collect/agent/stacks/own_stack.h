// Walks the calling thread's stack, and tells `collect` of it and of the load objects in it.
#pragma once

#include "collect/agent/base/agent.h"
#include "unwind/machine.h"

// Call before anything can have been loaded with dlopen.
void rk_note_permanent_objects(void);

void rk_stacks_init(RkAgentThread *thread);

void rk_describe_image(RkImage *image, const struct dl_find_object *found);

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

// The basic registers of that caller.
static inline void rk_leave_agent(RkRegisters *registers, const void *frame)
{
    extern const char __ehdr_start __attribute__((visibility("hidden"))); // the linker's bounds of the agent's code
    extern const char __etext __attribute__((visibility("hidden")));
    rk_machine_leave_code(registers, frame, &__ehdr_start, &__etext);
}

// A stack of one frame.
void rk_push_entry_point(RkAgentThread *thread, uint64_t address);
