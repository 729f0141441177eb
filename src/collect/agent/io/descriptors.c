#include "collect/agent/io/descriptors.h"

#include "collect/agent/base/quick_clock.h"
#include "collect/agent/threads/traced_call.h"

#include <sys/mman.h>

enum { BLOCK_SIZE = 2048, BLOCKS = 2048 };

typedef struct {
    RkIoFile file;
    uint64_t identity;
    int64_t checked; // when the kernel last confirmed it
    uint32_t image;  // the one that sent its name. `collect` may not be recording a forked child's parent
    RkIoOrigin origin;
} Descriptor;

// Nobody waits for an entry. Its `opening` is 0 while it is unknown or being written, and is read before and after.
typedef volatile struct {
    Descriptor known;
    uint64_t channel_opening; // the one that `channel` describes, or 0
    RkChannelKeys channel;
} Entry;

static Entry *_Atomic blocks[BLOCKS];

static Entry *find_entry(int fd)
{
    Entry *block = (unsigned)fd < BLOCKS * BLOCK_SIZE ? blocks[fd / BLOCK_SIZE] : NULL;
    return block ? block + fd % BLOCK_SIZE : NULL;
}

static Entry *make_entry(int fd)
{
    if ((unsigned)fd >= BLOCKS * BLOCK_SIZE || find_entry(fd))
        return find_entry(fd);
    size_t size = BLOCK_SIZE * sizeof(Entry);
    Entry *block = rk_map_private(size), *none = NULL;
    if (block && !atomic_compare_exchange_strong(&blocks[fd / BLOCK_SIZE], &none, block))
        RK_SYSCALL(munmap, block, size);
    return find_entry(fd);
}

static inline Descriptor load(int fd)
{
    Entry *entry = find_entry(fd);
    if (!entry)
        return (Descriptor){0};
    uint64_t opening = __atomic_load_n(&entry->known.file.opening, __ATOMIC_ACQUIRE);
    Descriptor copy = {{opening, entry->known.file.name},
                       entry->known.identity,
                       entry->known.checked,
                       entry->known.image,
                       entry->known.origin};
    atomic_thread_fence(memory_order_acquire);
    return opening && entry->known.file.opening == opening ? copy : (Descriptor){0};
}

// A vfork child's descriptors are its own, but the table is its parent's.
static void store(int fd, const Descriptor *descriptor)
{
    Entry *entry = rk_in_vfork_child() ? NULL : make_entry(fd);
    if (!entry)
        return;
    if (entry->known.file.opening != descriptor->file.opening)
        entry->known.file.opening = 0;
    atomic_thread_fence(memory_order_release);
    entry->known.file.name = descriptor->file.name;
    entry->known.identity = descriptor->identity;
    entry->known.checked = descriptor->checked;
    entry->known.image = descriptor->image;
    entry->known.origin = descriptor->origin;
    __atomic_store_n(&entry->known.file.opening, descriptor->file.opening, __ATOMIC_RELEASE);
}

void rk_descriptors_forget(unsigned first, unsigned last)
{
    if (!rk_traces(RK_TRACE_DESCRIPTORS) || rk_in_vfork_child())
        return;
    for (unsigned fd = first; fd <= last && fd < BLOCKS * BLOCK_SIZE; fd++) {
        Entry *entry = find_entry((int)fd);
        if (!entry)
            fd += BLOCK_SIZE - 1 - fd % BLOCK_SIZE;
        else if (entry->known.file.opening)
            entry->known.file.opening = 0;
    }
}

void rk_descriptor_forget(int fd)
{
    rk_descriptors_forget(fd, fd);
}

void rk_descriptor_distrust(int fd)
{
    Entry *entry = find_entry(fd);
    if (entry && entry->known.file.opening)
        entry->known.checked = 0;
}

void rk_descriptor_copy(int from, int to)
{
    Descriptor descriptor = load(from);
    store(to, &descriptor);
}

static uint64_t new_opening(void)
{
    return atomic_fetch_add(&rk_shared->last_opening, 1) + 1;
}

static void report_replacement(void)
{
    RkIoRecord record = {.header.kind = RK_RECORD_IO, .action = RK_IO_REPLACED_UNSEEN};
    rk_trace(&record.header, sizeof record, NULL, 0, RK_WITHOUT_STACK);
}

__attribute__((noinline)) static RkIoFile ask_kernel(int fd, bool may_add, int64_t now)
{
    RkIoStatus status;
    if (fd < 0 || !rk_read_status(fd, &status)) {
        rk_descriptor_forget(fd);
        return (RkIoFile){0};
    }
    Descriptor known = load(fd);
    uint32_t image = rk_process->image;
    if (known.file.opening && known.identity != status.identity) {
        if (known.image == image && rk_traces(RK_TRACE_IO) && !rk_in_vfork_child())
            report_replacement();
        rk_descriptor_forget(fd);
        known = (Descriptor){0};
    }
    if (known.image != image && rk_traces(RK_TRACE_IO))
        known.file.name = rk_describe_descriptor(fd, &status, known.origin, NULL, now);
    if (!known.file.opening && !may_add)
        return known.file;
    RkIoFile file = {known.file.opening ?: new_opening(), known.file.name};
    store(fd, &(Descriptor){file, status.identity, now, image, known.origin});
    return file;
}

// A system call that the program makes by itself can replace a descriptor, so trust runs out.
static inline RkIoFile look_up(int fd, bool may_add, int64_t *now)
{
    Descriptor known = load(fd);
    if (known.image == (uint32_t)rk_process->image &&
        *now - known.checked < RK_IO_TRUST_MILLISECONDS * RK_MILLISECOND && !rk_in_vfork_child())
        return known.file;
    RkIoFile file = ask_kernel(fd, may_add, *now);
    *now = rk_call_time();
    return file;
}

RkIoFile rk_descriptor_find(int fd, int64_t *now)
{
    return look_up(fd, true, now);
}

RkIoFile rk_descriptor_peek(int fd, int64_t *now)
{
    return look_up(fd, false, now);
}

RkChannelKeys rk_descriptor_channel(int fd, RkChannelKeys (*describe)(int fd, uint64_t opening))
{
    uint64_t opening = rk_descriptor_find(fd, &(int64_t){rk_call_time()}).opening;
    Entry *entry = opening && !rk_in_vfork_child() ? find_entry(fd) : NULL;
    if (entry && __atomic_load_n(&entry->channel_opening, __ATOMIC_ACQUIRE) == opening)
        return entry->channel;
    RkChannelKeys keys = describe(fd, opening);
    if (entry && keys.is_known) {
        entry->channel = keys;
        __atomic_store_n(&entry->channel_opening, opening, __ATOMIC_RELEASE);
    }
    return keys;
}

bool rk_descriptor_has_channel(int fd)
{
    uint64_t opening = load(fd).file.opening;
    return opening && find_entry(fd)->channel_opening == opening;
}

static RkIoFile replace(int fd, RkIoFile file, RkIoOrigin origin, const char *path, int64_t now)
{
    RkIoStatus status;
    rk_read_status(fd, &status);
    file.name = file.name ?: rk_describe_descriptor(fd, &status, origin, path, now);
    store(fd, &(Descriptor){file, status.identity, now, rk_process->image, origin});
    return file;
}

RkIoFile rk_descriptor_opened(int fd, RkIoOrigin origin, const char *path, int64_t now)
{
    return replace(fd, (RkIoFile){.opening = new_opening()}, origin, path, now);
}

RkIoFile rk_descriptor_rename(int fd, uint64_t name, int64_t now)
{
    if (find_entry(fd))
        find_entry(fd)->channel_opening = 0;
    RkIoFile file = {load(fd).file.opening ?: new_opening(), name};
    return replace(fd, file, name ? RK_SEEN_OPENED : RK_SERVING, NULL, now);
}
