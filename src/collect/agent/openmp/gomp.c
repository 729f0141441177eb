// Wrappers of the calls that gcc's code makes, to its own runtime or to LLVM's. They pass on words unread, and more of
// them than some functions take, which the calling conventions allow.
#include "collect/agent/openmp/gomp_tasks.h"
#include "collect/agent/openmp/runtimes.h"
#include "collect/agent/openmp/states.h"

#include <stdarg.h>
#include <string.h>

typedef uintptr_t Word;

RK_THREAD_LOCAL RkNest rk_nest;
RK_DECLARE_NEXT(pthread_setaffinity_np);

#define NEXT(name, caller) rk_find_runtime(RK_CALL_##name, caller)->functions[RK_CALL_##name]

typedef struct {
    Word reductions; // GOMP_parallel_reductions finds them at the start of the data
    RkBody *body;
    void *data;
    const RkRuntimeCalls *runtime;
    const RkNest *leader; // tells the thread that opened it
    RkOpenmpTeam team;
} Region;

static void run_region(void *data)
{
    const Region *region = data;
    if (region->leader != &rk_nest)
        rk_agent_join_team(region->team);
    rk_region_runtime = region->runtime;
    rk_set_nest(RK_OMP_WORK);
    region->body(region->data);
    rk_set_nest(RK_OMP_IMPLICIT_BARRIER);
}

typedef Word Opening(RkBody *body, void *data, Word, Word, Word, Word, Word, Word);

static inline Word open_region(RkCall call, RkBody *body, void *data, const Word rest[6])
{
    RkNest before = rk_enter_state(RK_OMP_OVERHEAD);
    const RkRuntimeCalls *outer = rk_region_runtime, *runtime = rk_find_runtime(call, (const void *)body);
    rk_agent_openmp_note(RK_FOUND_GCC_CODE | (runtime->is_llvms ? RK_FOUND_LIBOMP : RK_FOUND_LIBGOMP));
    Region region = {call == RK_CALL_GOMP_parallel_reductions ? *(Word *)data : 0,
                     body,
                     data,
                     runtime,
                     &rk_nest,
                     rk_agent_open_team()};
    Word result = ((Opening *)runtime->functions[call])(run_region, &region, rest[0], rest[1], rest[2], rest[3],
                                                        rest[4], rest[5]);
    rk_agent_close_team();
    rk_region_runtime = outer;
    rk_set_nest(before);
    return result;
}

#define WRAP_OPENING(name)                                                                        \
    RK_EXPORT Word name(RkBody *body, void *data, Word a, Word b, Word c, Word d, Word e, Word f) \
    {                                                                                             \
        return open_region(RK_CALL_##name, body, data, (Word[]){a, b, c, d, e, f});               \
    }
RK_OPENING_CALLS(WRAP_OPENING)

typedef void Submitting(RkBody *body, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

// Of the flags that gcc passes with a task or a loop of them.
enum { HAS_DEPENDENCES = 1 << 3, HAS_NO_GROUP = 1 << 11 };

// A task that may not be deferred first waits for those that it depends on.
static RkOpenmpState state_of_task(uint8_t may_defer, unsigned flags)
{
    return !may_defer && flags & HAS_DEPENDENCES ? RK_OMP_TASK_WAIT : RK_OMP_OVERHEAD;
}

// The call makes the tasks and then waits for them. Only LLVM's runtime says when the one turns into the other.
static RkOpenmpState state_of_taskloop(const RkRuntimeCalls *runtime, unsigned flags)
{
    return flags & HAS_NO_GROUP || runtime == rk_tooled_runtime ? RK_OMP_OVERHEAD : RK_OMP_TASK_WAIT;
}

#define WRAP_TASK(name)                                                                                                \
    RK_EXPORT void name(RkBody *body, Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j)  \
    {                                                                                                                  \
        const RkRuntimeCalls *runtime = rk_find_runtime(RK_CALL_##name, (const void *)body);                           \
        RkNest before =                                                                                                \
            rk_enter_state(RK_CALL_##name == RK_CALL_GOMP_task ? state_of_task(e, f) : state_of_taskloop(runtime, e)); \
        ((Submitting *)runtime->functions[RK_CALL_##name])(rk_task_stand_in(body), a, b, c, d, e, f, g, h, i, j);      \
        rk_set_nest(before);                                                                                           \
    }
RK_TASK_CALLS(WRAP_TASK)

typedef Word Waiting(Word, Word, Word, Word, Word, Word, Word);

#define WRAP_WAITING(name, state)                                                                \
    RK_EXPORT Word name(Word a, Word b, Word c, Word d, Word e, Word f, Word g)                  \
    {                                                                                            \
        RkNest before = rk_enter_state(RK_OMP_##state);                                          \
        Word result = ((Waiting *)NEXT(name, __builtin_return_address(0)))(a, b, c, d, e, f, g); \
        rk_set_nest(before);                                                                     \
        return result;                                                                           \
    }
RK_WAITING_CALLS(WRAP_WAITING)

// Only the runtime knows how many loops there are.
enum { DEEPEST_LOOP_NEST = 16 };

static void wait_across(void (*next)(Word, ...), Word first, va_list others)
{
    Word at[DEEPEST_LOOP_NEST] = {first};
    for (size_t i = 1; i < DEEPEST_LOOP_NEST; i++)
        at[i] = va_arg(others, Word);
    RkNest before = rk_enter_state(RK_OMP_ORDERED_WAIT);
    next(at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7], at[8], at[9], at[10], at[11], at[12], at[13], at[14],
         at[15]);
    rk_set_nest(before);
}

#define WRAP_DOACROSS(name)                                                  \
    RK_EXPORT void name(Word first, ...)                                     \
    {                                                                        \
        va_list others;                                                      \
        va_start(others, first);                                             \
        wait_across(NEXT(name, __builtin_return_address(0)), first, others); \
        va_end(others);                                                      \
    }
RK_DOACROSS_CALLS(WRAP_DOACROSS)

typedef void Plain(void);

RK_EXPORT void GOMP_ordered_start(void)
{
    RkNest before = rk_enter_state(RK_OMP_ORDERED_WAIT);
    ((Plain *)NEXT(GOMP_ordered_start, __builtin_return_address(0)))();
    rk_set_nest(before);
    rk_enter_state(RK_OMP_ORDERED);
}

RK_EXPORT void GOMP_ordered_end(void)
{
    RkNest inside = rk_nest;
    ((Plain *)NEXT(GOMP_ordered_end, __builtin_return_address(0)))();
    rk_set_nest(inside >> RK_STATE_BITS);
}

// Before version 4.9, gcc opened regions in two halves.
RK_EXPORT void GOMP_parallel_end(void)
{
    rk_agent_openmp_note(RK_FOUND_OLD_CODE);
    ((Plain *)NEXT(GOMP_parallel_end, __builtin_return_address(0)))();
}

// Displaced by LLVM's runtime, gcc's still starts up. Under OMP_PROC_BIND it would then bind the first thread to one
// place, and LLVM's would take that for the whole machine.
static int set_affinity(void *return_address, pthread_t thread, size_t size, const cpu_set_t *cpus)
{
    struct dl_find_object caller;
    if (rk_agent_openmp_mode() == RK_OPENMP_ON_LIBOMP && _dl_find_object(return_address, &caller) == 0 &&
        strstr(caller.dlfo_link_map->l_name, "/libgomp"))
        return 0;
    return RK_NEXT(pthread_setaffinity_np)(thread, size, cpus);
}

RK_EXPORT int pthread_setaffinity_np(pthread_t thread, size_t size, const cpu_set_t *cpus)
{
    return set_affinity(__builtin_return_address(0), thread, size, cpus);
}

#ifdef __x86_64__
// The version that it had in libpthread. The one before that takes no size, and is left to libc.
RK_EXPORT int rk_old_setaffinity(pthread_t thread, size_t size, const cpu_set_t *cpus)
{
    return set_affinity(__builtin_return_address(0), thread, size, cpus);
}
__asm__(".symver rk_old_setaffinity, pthread_setaffinity_np@GLIBC_2.3.4");
#endif
