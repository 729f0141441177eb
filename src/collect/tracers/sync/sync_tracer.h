// What `collect` knows of the locks and waits of one process. Private to this folder.
#pragma once

#include "collect/shared/sync_records.h"
#include "collect/watch/tracer.h"

// A lock or the like, as a packet describes it.
typedef struct {
    uint64_t address;
    uint32_t name; // a text of the experiment; 0 unless it is a global
    RkSyncType type;
} RkSyncObject;

// A call that is blocked now.
typedef struct RkWait RkWait;
struct RkWait {
    RkSyncObject object;
    bool is_by_proxy; // the object is the thread's own, and only its name tells of the lock that it stands for
    bool is_sleep;    // a virtual machine's, which is no wait for anything
    uint32_t thread;
    uint32_t stack;
    uint32_t call_stack; // that, and the function that it waits in; see callees.h
    uint64_t self;       // its thread's pthread_t
    unsigned flags;
    int64_t start;
    bool is_in_deadlock; // which has been written
    RkWait *interrupted; // by the signal handler that makes this one

    GList link;           // among the waits for its lock
    GArray *holders;      // who has kept it waiting; or NULL
    int64_t blamed_until; // the last of their releases
    bool is_for_vm;       // it is for a virtual machine's own lock, such as the interpreter lock
};

// One acquisition in a cycle: holding one lock, a thread asks for the next.
typedef struct {
    RkSyncObject held, wanted;
    uint32_t held_stack; // 0 if the thread is in the way without holding that lock
    uint32_t stack;
    uint32_t thread;
    int64_t time;
} RkCycleStep;

// Where the cycles of all processes go.
typedef struct {
    const RkTracerContext *context;
    int64_t count;
} RkCycleLog;

// lock_order.c

// Which locks each thread holds, and in what order they have been taken.
typedef struct RkLockOrder RkLockOrder;

// Borrows both.
RkLockOrder *rk_lock_order_new(RkCycleLog *log, const RkTracedProcess *process);

// Writes the potential deadlocks, and frees the order.
void rk_lock_order_finish(RkLockOrder *order);

void rk_lock_order_acquire(RkLockOrder *order, const RkSyncObject *object, uint32_t thread, uint32_t stack,
                           unsigned flags, int64_t time);
void rk_lock_order_release(RkLockOrder *order, uint64_t address, uint32_t thread, unsigned flags);
void rk_lock_order_destroy_lock(RkLockOrder *order, uint64_t address);

// Whether the thread holds the lock in a way that keeps `wanted` out. If so, fills in the step's held lock and stack.
bool rk_lock_order_blocks(RkLockOrder *order, uint32_t thread, const RkSyncObject *wanted, RkCycleStep *step);

bool rk_lock_order_is_being_read(const RkLockOrder *order, uint64_t address);

// Keeps a step of an actual deadlock from being reported as a potential one too.
void rk_lock_order_note_reported(RkLockOrder *order, const RkCycleStep *step);

// cycle_log.c

void rk_cycle_log_start(RkCycleLog *log, const RkTracerContext *context);
void rk_cycle_log_write(RkCycleLog *log, const RkCycleStep *steps, size_t count, bool is_actual);

// actual_deadlocks.c

// Writes the cycles among those of `waits` (RkWait by thread) that began no later than `latest`.
void rk_find_actual_deadlocks(RkCycleLog *log, RkLockOrder *order, GHashTable *waits, int64_t latest);

// holders.c

// The stack of a release, with the function that held the lock. `calls` led to taking it, innermost first.
uint32_t rk_holder_stack(RkModules *modules, const RkTraceEvent *release, const RkModuleSite *calls, size_t count);
