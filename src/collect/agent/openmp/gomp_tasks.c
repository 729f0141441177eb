// The runtime copies a task's data and writes into it, so the body cannot travel there. Each stand-in knows its own.
#include "collect/agent/openmp/gomp_tasks.h"

#include "collect/agent/openmp/states.h"

enum { STAND_INS = 512 };

static RkBody *_Atomic bodies[STAND_INS];

__attribute__((noinline)) static void run_task(void *data, size_t index)
{
    RkNest before = rk_nest;
    rk_set_nest(RK_OMP_WORK);
    bodies[index](data);
    rk_set_nest(before);
}

// Each place, in octal.
// clang-format off
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define SIXTY_FOUR(X, n) \
    EIGHT(X, n##0) EIGHT(X, n##1) EIGHT(X, n##2) EIGHT(X, n##3) \
    EIGHT(X, n##4) EIGHT(X, n##5) EIGHT(X, n##6) EIGHT(X, n##7)
#define PLACES(X) \
    SIXTY_FOUR(X, 00) SIXTY_FOUR(X, 01) SIXTY_FOUR(X, 02) SIXTY_FOUR(X, 03) \
    SIXTY_FOUR(X, 04) SIXTY_FOUR(X, 05) SIXTY_FOUR(X, 06) SIXTY_FOUR(X, 07)
#define DEFINE(index) static void stand_in_##index(void *data) { run_task(data, index); }
#define LIST(index) stand_in_##index,
// clang-format on

PLACES(DEFINE)
static RkBody *const stand_ins[STAND_INS] = {PLACES(LIST)};

RkBody *rk_task_stand_in(RkBody *body)
{
    for (size_t tried = 0; tried < STAND_INS; tried++) {
        size_t index = ((uintptr_t)body / 16 + tried) % STAND_INS;
        RkBody *found = bodies[index];
        if ((!found && atomic_compare_exchange_strong(&bodies[index], &found, body)) || found == body)
            return stand_ins[index];
    }
    rk_agent_openmp_note(RK_FOUND_TOO_MANY_TASKS);
    return body;
}
