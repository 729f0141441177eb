#include "collect/agent/base/connection.h"

#include "collect/shared/preload.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

// A stopped `collect` is alive, and must not stop the program for ever.
#define LONGEST_WAIT (20 * RK_SECOND)
#define WAIT_STEP (100 * RK_MICROSECOND)

enum { MAX_GROWN_RINGS = 16, PREFETCH_DISTANCE = 512 };

static RkShared *map_shared(const char *path, uint64_t token)
{
    struct stat status = {0};
    if (RK_SYSCALL(newfstatat, AT_FDCWD, path, &status, 0) < 0 || !S_ISREG(status.st_mode))
        return NULL;
    long fd = RK_SYSCALL(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    uint64_t found = 0;
    long address = -1;
    RK_SYSCALL(pread64, fd, &found, sizeof found, offsetof(RkShared, token));
    // The mapping keeps the lock, also in forked children. That is how `collect` knows that some still live.
    if (found == token && RK_SYSCALL(flock, fd, LOCK_SH) == 0)
        address = RK_SYSCALL(mmap, NULL, sizeof(RkShared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    RK_SYSCALL(close, fd);
    if (rk_syscall_failed(address))
        return NULL;
    RK_SYSCALL(madvise, address, sizeof(RkShared), MADV_DONTDUMP);
    return (RkShared *)address;
}

bool rk_connect(uint64_t recorder_pid, uint64_t recorder_fd, uint64_t token)
{
    char path[RK_SHARED_PATH_SIZE];
    rk_shared_path(path, recorder_pid, recorder_fd);
    RkAgentProcess *page = rk_map_private(RK_PAGE_SIZE);
    if (!page)
        return false;
    rk_shared = map_shared(path, token);
    if (rk_shared)
        rk_process = page;
    return rk_shared != NULL;
}

bool rk_recorder_lives(void)
{
    // The kernel clears the owner of a robust mutex when it dies.
    return rk_shared && !rk_has_withdrawn &&
           (__atomic_load_n(&rk_shared->recorder_alive.__data.__lock, __ATOMIC_RELAXED) & FUTEX_TID_MASK);
}

static RkSlot *claim_slot(void)
{
    for (uint32_t index = 0; index < rk_shared->slot_count; index++) {
        RkSlot *slot = &rk_shared->slots[index];
        uint64_t owner = atomic_load_explicit(&slot->image, memory_order_relaxed);
        if (owner != 0 || !atomic_compare_exchange_strong(&slot->image, &owner, rk_process->image))
            continue;
        uint32_t used = atomic_load(&rk_shared->slots_used);
        while (used <= index && !atomic_compare_exchange_weak(&rk_shared->slots_used, &used, index + 1)) {
        }
        return slot;
    }
    return NULL;
}

// With an old size of 0, mremap maps the same file again, which needs no descriptor. Returns the address, or -errno.
static long map_ring(uint64_t offset)
{
    long ring = RK_SYSCALL(mremap, rk_shared, 0, RK_RING_SIZE, MREMAP_MAYMOVE);
    if (rk_syscall_failed(ring))
        return ring;
    long error = RK_SYSCALL(remap_file_pages, ring, RK_RING_SIZE, 0, offset / rk_page_size(), MAP_NONBLOCK);
    if (!error)
        return ring;
    RK_SYSCALL(munmap, ring, RK_RING_SIZE);
    // gVisor lacks that call. This way takes much more address space for a moment.
    ring = error == -ENOSYS ? RK_SYSCALL(mremap, rk_shared, 0, offset + RK_RING_SIZE, MREMAP_MAYMOVE) : error;
    if (rk_syscall_failed(ring))
        return ring;
    RK_SYSCALL(munmap, ring, offset);
    return ring + (long)offset;
}

bool rk_ring_open(RkAgentThread *thread)
{
    RkSlot *slot = claim_slot();
    if (!slot)
        return false;
    long ring = map_ring(rk_ring_offset(slot - rk_shared->slots, rk_shared->ring_spacing));
    if (rk_syscall_failed(ring)) {
        atomic_store(&slot->image, 0);
        return false;
    }
    RK_SYSCALL(madvise, ring, RK_RING_SIZE, MADV_DONTFORK);
    thread->slot = slot;
    thread->ring = (uint8_t *)ring;
    slot->ring_size = thread->ring_size = RK_RING_SIZE;
    return true;
}

static size_t room(const RkAgentThread *thread)
{
    return thread->ring_size - (atomic_load_explicit(&thread->slot->head, memory_order_relaxed) -
                                atomic_load_explicit(&thread->slot->tail, memory_order_acquire));
}

bool rk_ring_has_room_for_sample(const RkAgentThread *thread)
{
    return room(thread) >= RK_MAX_RECORD_SIZE || rk_process->traces || rk_process->has_marks;
}

void rk_ring_doorbell(void)
{
    if (atomic_load_explicit(&rk_shared->has_rung, memory_order_relaxed) || atomic_exchange(&rk_shared->has_rung, true))
        return;
    rk_shared->doorbell++;
    RK_SYSCALL(futex, &rk_shared->doorbell, FUTEX_WAKE, 1);
}

static void stall(void)
{
    struct timespec step = rk_timespec(WAIT_STEP);
    int64_t off_cpu = rk_now() - rk_clock(CLOCK_THREAD_CPUTIME_ID);
    RK_SYSCALL(nanosleep, &step, NULL);
    if (rk_current_thread())
        rk_own.slot->spent.stalls += rk_now() - rk_clock(CLOCK_THREAD_CPUTIME_ID) - off_cpu;
}

static bool wait_for_room(RkAgentThread *thread, size_t size, int64_t longest)
{
    for (int64_t start = rk_now(); room(thread) < size; stall()) {
        uint64_t tail = atomic_load(&thread->slot->tail);
        if (!rk_recorder_lives())
            rk_process->traces = 0;
        if (!rk_recorder_lives() || thread->stalled_tail == tail + 1 || rk_now() - start > longest) {
            thread->stalled_tail = tail + 1;
            return false;
        }
        rk_ring_doorbell();
    }
    return true;
}

bool rk_ring_flush(RkAgentThread *thread)
{
    uint64_t stalled_tail = thread->stalled_tail;
    bool is_empty = wait_for_room(thread, thread->ring_size, RK_SECOND);
    thread->stalled_tail = stalled_tail; // so short a wait is no reason to drop records
    return is_empty;
}

// A larger ring lets the thread run on while `collect` compresses a chunk.
static void grow(RkAgentThread *thread)
{
    size_t size = rk_shared->ring_spacing;
    if (thread->ring_size == size || rk_process->grown_rings >= MAX_GROWN_RINGS ||
        !wait_for_room(thread, thread->ring_size, LONGEST_WAIT))
        return;
    uint64_t mask = rk_block_signals(); // a handler that never returns must not find this half done
    long ring = RK_SYSCALL(mremap, thread->ring, thread->ring_size, size, MREMAP_MAYMOVE);
    rk_process->grown_rings++;
    if (!rk_syscall_failed(ring)) {
        thread->ring = (uint8_t *)ring;
        thread->slot->ring_size = thread->ring_size = size;
    }
    rk_restore_signals(mask);
}

void rk_forget_stacks(RkAgentThread *thread)
{
    thread->last_depth = 0;
    thread->are_stack_ids_valid = false;
}

__attribute__((noinline)) static bool make_room(RkAgentThread *thread, size_t size)
{
    grow(thread);
    if (wait_for_room(thread, size, LONGEST_WAIT))
        return true;
    // What comes after the end of the recording is not missing from it.
    atomic_fetch_add(&rk_shared->lost_samples, rk_recorder_lives());
    // What `collect` has missed must not be built on.
    rk_forget_stacks(thread);
    for (size_t i = 0; i < thread->object_count; i++)
        thread->objects[i].is_announced = false;
    return false;
}

// Whole words only, with zeros after the last byte. A word never wraps around.
static inline uint64_t copy_in(RkAgentThread *thread, uint64_t position, const uint8_t *bytes, size_t size)
{
    uint8_t *ring = thread->ring;
    uint64_t mask = thread->ring_size - 1, word = 0;
    for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word, position += sizeof word)
        __builtin_memcpy(ring + (position & mask), bytes, sizeof word);
    if (size == 0)
        return position;
    while (size-- > 0)
        word = word << 8 | bytes[size];
    __builtin_memcpy(ring + (position & mask), &word, sizeof word);
    return position + sizeof word;
}

bool rk_ring_push(RkAgentThread *thread, RkRecord *record, size_t fixed_size, const void *rest, size_t rest_size)
{
    size_t size = (fixed_size + rest_size + 7) & ~(size_t)7, free_bytes = room(thread);
    if (free_bytes < size && !make_room(thread, size))
        return false;
    uint64_t head = atomic_load_explicit(&thread->slot->head, memory_order_relaxed);
    __builtin_prefetch(thread->ring + ((head + PREFETCH_DISTANCE) & (thread->ring_size - 1)), 1);
    // Field by field, because they have just been stored so, and one load of them all would have to wait.
    RkRecord *header = (RkRecord *)(thread->ring + (head & (thread->ring_size - 1)));
    const volatile RkRecord *fields = record;
    header->size = size;
    header->kind = fields->kind;
    header->has_stack = fields->has_stack;
    header->stack_id = fields->stack_id;
    size_t done = offsetof(RkRecord, time);
    uint64_t position = copy_in(thread, head + done, (const uint8_t *)record + done, fixed_size - done);
    // The rest may start within the last word.
    size_t gap = -fixed_size % sizeof(uint64_t), lead = gap < rest_size ? gap : rest_size;
    for (size_t i = 0; i < lead; i++)
        thread->ring[(head + fixed_size + i) & (thread->ring_size - 1)] = ((const uint8_t *)rest)[i];
    if (rest_size > lead)
        copy_in(thread, position, (const uint8_t *)rest + lead, rest_size - lead);
    atomic_store_explicit(&thread->slot->head, head + size, memory_order_release);
    if (free_bytes < thread->ring_size - thread->ring_size / 4)
        rk_ring_doorbell();
    return true;
}
