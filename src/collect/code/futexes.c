#include "collect/code/futexes.h"

#include <glib.h>

// Older headers lack it.
enum { FUTEX_OPERATION_LOCK_PI2 = 13 };

// From glibc 2.41 on, a cancellable wait is up to four frames below the function that was called.
enum { FRAMES_EXAMINED = 5 };

// What nearly every futex mutex, glibc's and Rust's among them, holds while it has waiters. The two futexes of glibc's
// rwlock hold that or the next.
enum { LOCKED_WITH_WAITERS = 2, WRITE_PHASE_WITH_WAITERS = 3 };

enum { CEILING_SHIFT = 19, HIGHEST_PRIORITY = 99, TID_LIMIT = 1 << 22 };

// The state of Rust's RwLock. Its readers wait on that, and its writers on a counter that follows it.
#define RUST_HOLDERS ((UINT32_C(1) << 30) - 1) // all ones for a writer
#define RUST_READERS_WAIT (UINT32_C(1) << 30)
#define RUST_WRITERS_WAIT (UINT32_C(1) << 31)
enum { MOST_READERS = 1 << 16 };

// Some values say nothing alone: a condition's counter passes 2, and a parked Rust thread waits on all ones, as do the
// readers of a busy RwLock. The same futex has often waited on a plainer one before.
typedef enum { SEEN_NOTHING, SEEN_RWLOCK, SEEN_NO_LOCK } Seen;
enum { REMEMBERED_FUTEXES = 1021 };
static struct {
    uint64_t address;
    Seen seen;
} memory[REMEMBERED_FUTEXES];

static void remember(uint64_t address, Seen seen)
{
    memory[address % REMEMBERED_FUTEXES].address = address;
    memory[address % REMEMBERED_FUTEXES].seen = seen;
}

static Seen recall(uint64_t address)
{
    return memory[address % REMEMBERED_FUTEXES].address == address ? memory[address % REMEMBERED_FUTEXES].seen
                                                                   : SEEN_NOTHING;
}

static RkFutexHint hint_from_name(const char *symbol)
{
    // The first that matches decides: `std::sync::Condvar` lives in a module of locks.
    static const struct {
        const char *part;
        RkFutexHint hint;
    } hints[] = {
        {"pthread_cond_", RK_HINT_IDLE},
        {"g_cond_", RK_HINT_IDLE},
        {"condvar", RK_HINT_IDLE},
        {"condition_variable", RK_HINT_IDLE},
        {"latch", RK_HINT_IDLE},
        {"atomic_wait", RK_HINT_IDLE},
        {"platform_wait", RK_HINT_IDLE},
        {"barrier", RK_HINT_IDLE},
        {"pthread_mutex_", RK_HINT_CONTENDED},
        {"rwlock", RK_HINT_CONTENDED},
        {"lock_contended", RK_HINT_CONTENDED},
        {"lock_slow", RK_HINT_CONTENDED},
        {"lockslow", RK_HINT_CONTENDED},
        {"lll_lock", RK_HINT_CONTENDED},
        {"gomp_mutex", RK_HINT_CONTENDED},
        {"gomp_critical", RK_HINT_CONTENDED},
        {"sem_wait", RK_HINT_IDLE},
        {"sem_timedwait", RK_HINT_IDLE},
        {"sem_clockwait", RK_HINT_IDLE},
        {"join", RK_HINT_IDLE},
    };
    g_autofree char *name = g_ascii_strdown(symbol, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(hints); i++)
        if (strstr(name, hints[i].part))
            return hints[i].hint;
    return RK_HINT_NONE;
}

RkFutexCaller rk_futex_caller(RkFrameSymbol *symbol, void *stack)
{
    RkFutexCaller caller = {.is_by_number = g_strcmp0(symbol(stack, 0), "syscall") == 0};
    const char *name;
    for (size_t depth = 0; !caller.hint && depth < FRAMES_EXAMINED && (name = symbol(stack, depth)); depth++) {
        caller.hint = hint_from_name(name);
        caller.is_innermost = depth == 0;
    }
    return caller;
}

// A robust mutex holds its owner's id, and is never private; one that protects a priority has its ceiling above the 2.
static bool is_glibc_mutex_word(const RkFutexWait *wait)
{
    uint32_t value = wait->value, ceiling = value >> CEILING_SHIFT;
    if (value & FUTEX_WAITERS)
        return !(wait->operation & FUTEX_PRIVATE_FLAG) && (value & FUTEX_TID_MASK) < TID_LIMIT;
    return ceiling <= HIGHEST_PRIORITY && value - (ceiling << CEILING_SHIFT) == LOCKED_WITH_WAITERS;
}

static bool is_rust_rwlock(uint64_t address, uint32_t state, uint32_t waiting)
{
    if (state == UINT32_MAX)
        return recall(address) == SEEN_RWLOCK;
    uint32_t holders = state & RUST_HOLDERS;
    bool is_read = holders > 0 && holders < MOST_READERS && (state & RUST_WRITERS_WAIT);
    if (!(state & waiting) || !(holders == RUST_HOLDERS || is_read))
        return false;
    remember(address, SEEN_RWLOCK);
    return true;
}

static bool is_nameless_lock(const RkFutexWait *wait, bool is_by_number)
{
    bool is_private = wait->operation & FUTEX_PRIVATE_FLAG;
    bool has_bitset = (wait->operation & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
    if (is_by_number && is_private && has_bitset && wait->has_timeout) // none of Rust's locks has one
        return false;
    if (rk_futex_may_be_rusts(wait) &&
        (is_rust_rwlock(wait->address, wait->value, RUST_READERS_WAIT) ||
         is_rust_rwlock(wait->address - sizeof wait->word_before, wait->word_before, RUST_WRITERS_WAIT)))
        return true;
    // From glibc 2.43 on, pthread_join waits on a 2. A shared mutex makes this call only with a deadline.
    if (!is_by_number && !is_private && has_bitset)
        return wait->has_timeout && is_glibc_mutex_word(wait);
    bool is_glibcs = is_glibc_mutex_word(wait) || (has_bitset && wait->value == WRITE_PHASE_WITH_WAITERS);
    if (wait->value != LOCKED_WITH_WAITERS && (is_by_number || !is_glibcs)) {
        if (wait->value != UINT32_MAX)
            remember(wait->address, SEEN_NO_LOCK);
        return false;
    }
    return recall(wait->address) != SEEN_NO_LOCK;
}

bool rk_futex_is_contended(const RkFutexWait *wait, RkFutexCaller caller)
{
    int operation = (int)wait->operation & FUTEX_CMD_MASK;
    if (operation == FUTEX_LOCK_PI || operation == FUTEX_OPERATION_LOCK_PI2)
        return true;
    // glibc's mutexes wait like this, also when a condition takes its mutex back. So does a barrier, on its round.
    if (operation == FUTEX_WAIT && !caller.is_by_number && is_glibc_mutex_word(wait))
        return caller.hint != RK_HINT_IDLE || !caller.is_innermost;
    return caller.hint ? caller.hint == RK_HINT_CONTENDED : is_nameless_lock(wait, caller.is_by_number);
}
