#include "collect/channel.h"

#include "collect/syscall.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    int64_t time;
    uint64_t image;
    uint32_t slot;
    size_t offset; // in `copies`
} Pending;

struct RkChannel {
    int fd;
    int agent_fd; // -1 unless the agent's path is one that LD_PRELOAD cannot hold
    RkShared *shared;
    uint32_t slot_count; // a stray write by the program could change the shared one
    GPtrArray *rings;    // mapped when first used
    GByteArray *copies;
    GArray *pending;
};

static bool fail(GError **error, const char *what)
{
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(errno), "cannot %s: %s", what, g_strerror(errno));
    return false;
}

static uint32_t slots_within_limit(void)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    return limit.rlim_cur < sizeof(RkShared) ? 0
                                             : MIN((limit.rlim_cur - sizeof(RkShared)) / RK_RING_SIZE, RK_MAX_SLOTS);
}

static bool make_memory(RkChannel *channel, GError **error)
{
    channel->slot_count = slots_within_limit();
    errno = EFBIG;
    if (channel->slot_count == 0)
        return fail(error, "make shared memory under this limit on file size (ulimit -f)");
    channel->fd = memfd_create("reckon", MFD_CLOEXEC);
    if (channel->fd < 0 || ftruncate(channel->fd, rk_ring_offset(channel->slot_count)) != 0)
        return fail(error, "make shared memory");
    void *address = mmap(NULL, sizeof(RkShared), PROT_READ | PROT_WRITE, MAP_SHARED, channel->fd, 0);
    if (address == MAP_FAILED)
        return fail(error, "map shared memory");
    channel->shared = address;
    return true;
}

static void unmap_ring(void *ring)
{
    if (ring)
        munmap(ring, RK_RING_SIZE);
}

RkChannel *rk_channel_new(const char *agent_path, int64_t period, bool follow, GError **error)
{
    g_autoptr(RkChannel) channel = g_new(RkChannel, 1);
    *channel = (RkChannel){.fd = -1,
                           .agent_fd = strpbrk(agent_path, " :$") ? open(agent_path, O_RDONLY | O_CLOEXEC) : -1,
                           .rings = g_ptr_array_new_with_free_func(unmap_ring),
                           .copies = g_byte_array_new(),
                           .pending = g_array_new(FALSE, FALSE, sizeof(Pending))};
    struct stat namespace;
    if (stat("/proc/self/ns/pid", &namespace) != 0) {
        fail(error, "read /proc, which must be mounted");
        return NULL;
    }
    if (!make_memory(channel, error))
        return NULL;
    RkShared *shared = channel->shared;
    shared->token = (uint64_t)g_random_int() << 32 | g_random_int() | 1;
    shared->recorder_fd = channel->fd;
    shared->pid_namespace = namespace.st_ino;
    shared->period = period;
    shared->follow = follow;
    shared->slot_count = channel->slot_count;
    g_strlcpy(shared->agent_path, agent_path, sizeof shared->agent_path);
    return g_steal_pointer(&channel);
}

void rk_channel_free(RkChannel *channel)
{
    if (channel->shared)
        munmap(channel->shared, sizeof *channel->shared);
    if (channel->fd >= 0)
        close(channel->fd);
    if (channel->agent_fd >= 0)
        close(channel->agent_fd);
    g_ptr_array_unref(channel->rings);
    g_byte_array_unref(channel->copies);
    g_array_unref(channel->pending);
    g_free(channel);
}

RkShared *rk_channel_shared(const RkChannel *channel)
{
    return channel->shared;
}

bool rk_channel_uses(const RkChannel *channel, int fd)
{
    return fd == channel->fd || fd == channel->agent_fd;
}

void rk_channel_serve(RkChannel *channel)
{
    RkShared *shared = channel->shared;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&shared->recorder_alive, &attributes);
    pthread_mutexattr_destroy(&attributes);
    pthread_mutex_lock(&shared->recorder_alive);
    shared->recorder_pid = getpid();
    if (channel->agent_fd >= 0)
        g_snprintf(shared->agent_path, sizeof shared->agent_path, "/proc/%d/fd/%d", getpid(), channel->agent_fd);
}

void rk_channel_hang_up(RkChannel *channel)
{
    pthread_mutex_unlock(&channel->shared->recorder_alive);
}

bool rk_channel_has_agents(const RkChannel *channel)
{
    if (flock(channel->fd, LOCK_EX | LOCK_NB) != 0)
        return true;
    flock(channel->fd, LOCK_UN);
    return false;
}

static const uint8_t *ring_of(RkChannel *channel, uint32_t slot)
{
    if (slot >= channel->rings->len)
        g_ptr_array_set_size(channel->rings, slot + 1);
    if (!channel->rings->pdata[slot]) {
        void *ring = mmap(NULL, RK_RING_SIZE, PROT_READ, MAP_SHARED, channel->fd, rk_ring_offset(slot));
        channel->rings->pdata[slot] = ring == MAP_FAILED ? NULL : ring;
    }
    return channel->rings->pdata[slot];
}

static void copy_out(const uint8_t *ring, uint64_t position, void *bytes, size_t size)
{
    size_t offset = position % RK_RING_SIZE, first = MIN(size, RK_RING_SIZE - offset);
    memcpy(bytes, ring + offset, first);
    memcpy((uint8_t *)bytes + first, ring, size - first);
}

static void gather(RkChannel *channel, uint32_t index, int64_t until)
{
    RkSlot *slot = &channel->shared->slots[index];
    uint64_t head = atomic_load_explicit(&slot->head, memory_order_acquire);
    uint64_t tail = atomic_load_explicit(&slot->tail, memory_order_relaxed);
    const uint8_t *ring = head != tail ? ring_of(channel, index) : NULL;
    if (!ring)
        return;
    for (int64_t last_time = 0; tail != head;) {
        RkRecord header;
        copy_out(ring, tail, &header, sizeof header);
        if (head - tail > RK_RING_SIZE || header.size < sizeof header || header.size > head - tail ||
            header.size % 8 != 0 || (header.time > until && header.time > rk_now())) {
            // The program has written over the ring.
            atomic_fetch_add(&channel->shared->lost_samples, 1);
            tail = head;
            break;
        }
        if (header.time > until)
            break;
        last_time = MAX(last_time, header.time); // a ring's own order always holds
        Pending pending = {last_time, atomic_load(&slot->image), index, channel->copies->len};
        g_array_append_val(channel->pending, pending);
        g_byte_array_set_size(channel->copies, pending.offset + header.size + sizeof(uint64_t));
        copy_out(ring, tail, channel->copies->data + pending.offset, header.size);
        memset(channel->copies->data + pending.offset + header.size, 0, sizeof(uint64_t));
        tail += header.size;
    }
    atomic_store_explicit(&slot->tail, tail, memory_order_release);
}

static int compare_times(const void *a, const void *b)
{
    int64_t first = ((const Pending *)a)->time, second = ((const Pending *)b)->time;
    return (first > second) - (first < second);
}

static uint32_t slots_used(const RkChannel *channel)
{
    uint32_t used = atomic_load(&channel->shared->slots_used);
    return MIN(used, channel->slot_count);
}

void rk_channel_drain(RkChannel *channel, RkRecordHandler *handler, void *context)
{
    // Whatever led to a record stamped before this moment is already in its ring, so causes come before effects.
    int64_t until = rk_now();
    for (uint32_t index = 0, used = slots_used(channel); index < used; index++)
        gather(channel, index, until);
    g_array_sort(channel->pending, compare_times); // stable
    for (size_t i = 0; i < channel->pending->len; i++) {
        const Pending *pending = &g_array_index(channel->pending, Pending, i);
        handler(context, pending->image, pending->slot, (const RkRecord *)(channel->copies->data + pending->offset));
    }
    g_array_set_size(channel->pending, 0);
    g_byte_array_set_size(channel->copies, 0);
}

void rk_channel_release(RkChannel *channel, uint64_t image)
{
    for (uint32_t index = 0, used = slots_used(channel); index < used; index++) {
        RkSlot *slot = &channel->shared->slots[index];
        if (atomic_load(&slot->image) != image)
            continue;
        atomic_store(&slot->head, 0);
        atomic_store(&slot->tail, 0);
        atomic_store(&slot->image, 0);
    }
}
