#include "collect/base/channel.h"

#include "collect/base/hires_timer.h"
#include "collect/shared/syscall.h"
#include "experiment/base/out_of_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TAIL_STEP = 32 << 10, PREFETCH_DISTANCE = 1024, USUAL_RECORD_SIZE = 64 };

// A ring that is being drained.
typedef struct {
    RkRecord next;
    RkSlot *slot;
    const uint8_t *bytes;
    uint32_t size;
    uint64_t image;
    uint64_t head;
    uint64_t tail;
} Cursor;

typedef struct {
    char *path;
    int fd; // as `agent_fd`
} Companion;

enum { EXPECTED_DESCRIPTORS = 1024 };

struct RkChannel {
    int fd;
    int agent_fd; // -1 unless the agent's path is one that LD_PRELOAD cannot hold
    GArray *companions;
    int doorbell;
    RkShared *shared;
    uint32_t slot_count; // a stray write by the program could change the shared ones
    uint32_t ring_spacing;
    GPtrArray *rings; // mapped when first used
    GArray *cursors;  // a heap, by the time of the next record
    GArray *released; // images whose slots are freed after the next drain
    uint64_t record[RK_MAX_RECORD_SIZE / sizeof(uint64_t) + 1];
};

static bool fail(GError **error, const char *what)
{
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(errno), "cannot %s: %s", what, g_strerror(errno));
    return false;
}

static uint32_t slots_within_limit(uint32_t ring_spacing)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    uint64_t start = rk_ring_offset(0, ring_spacing);
    return limit.rlim_cur < start ? 0 : MIN((limit.rlim_cur - start) / ring_spacing, RK_MAX_SLOTS);
}

static bool make_memory(RkChannel *channel, bool traces, GError **error)
{
    bool rings_grow = traces && slots_within_limit(RK_GROWN_RING_SIZE) == RK_MAX_SLOTS;
    channel->ring_spacing = rings_grow ? RK_GROWN_RING_SIZE : RK_RING_SIZE;
    channel->slot_count = slots_within_limit(channel->ring_spacing);
    errno = EFBIG;
    if (channel->slot_count == 0)
        return fail(error, "make shared memory under this limit on file size (ulimit -f)");
    channel->fd = memfd_create("reckon", MFD_CLOEXEC);
    if (channel->fd < 0 || ftruncate(channel->fd, rk_ring_offset(channel->slot_count, channel->ring_spacing)) != 0)
        return fail(error, "make shared memory");
    void *address = mmap(NULL, sizeof(RkShared), PROT_READ | PROT_WRITE, MAP_SHARED, channel->fd, 0);
    if (address == MAP_FAILED)
        return fail(error, "map shared memory");
    channel->shared = address;
    return true;
}

static int open_if_unfit(const char *path)
{
    return strpbrk(path, " :$") ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

void rk_channel_add_companion(RkChannel *channel, const char *path)
{
    g_array_append_vals(channel->companions, &(Companion){g_strdup(path), open_if_unfit(path)}, 1);
}

static void clear_companion(void *data)
{
    Companion *companion = data;
    g_free(companion->path);
    if (companion->fd >= 0)
        close(companion->fd);
}

static void list_companions(RkChannel *channel)
{
    RK_EACH (const Companion, companion, channel->companions) {
        g_autofree char *entry = companion->fd >= 0 ? g_strdup_printf(":/proc/%d/fd/%d", getpid(), companion->fd)
                                                    : g_strconcat(":", companion->path, NULL);
        g_strlcat(channel->shared->companions, entry, sizeof channel->shared->companions);
    }
}

RkChannel *rk_channel_new(const char *agent_path, const RkOptions *options, GError **error)
{
    g_autoptr(RkChannel) channel = RK_NEW((RkChannel){.fd = -1,
                                                      .agent_fd = open_if_unfit(agent_path),
                                                      .companions = g_array_new(FALSE, FALSE, sizeof(Companion)),
                                                      .doorbell = -1,
                                                      .rings = g_ptr_array_new(),
                                                      .cursors = g_array_new(FALSE, FALSE, sizeof(Cursor)),
                                                      .released = g_array_new(FALSE, FALSE, sizeof(uint64_t))});
    g_array_set_clear_func(channel->companions, clear_companion);
    struct stat namespace;
    if (stat("/proc/self/ns/pid", &namespace) != 0) {
        fail(error, "read /proc, which must be mounted");
        return NULL;
    }
    if (!make_memory(channel, options->trace.kinds, error))
        return NULL;
    RkShared *shared = channel->shared;
    shared->token = (uint64_t)g_random_int() << 32 | g_random_int() | 1;
    shared->parent_pid = getpid();
    shared->recorder_fd = channel->fd;
    // gVisor gives each process another number, which its link does not even show.
    g_autofree char *link = g_file_read_link("/proc/self/ns/pid", NULL),
                    *expected = g_strdup_printf("pid:[%ju]", (uintmax_t) namespace.st_ino);
    shared->pid_namespace = g_strcmp0(link, expected) == 0 ? namespace.st_ino : 0;
    shared->start_date = rk_clock(CLOCK_REALTIME_COARSE);
    shared->period = options->period;
    shared->kernel_tick = rk_kernel_tick();
    shared->timers_interrupt = rk_kernel_timers_interrupt();
    shared->follow = options->follow;
    shared->trace = options->trace;
    shared->openmp.mode = options->openmp;
    shared->openmp.announces_joins = options->trace.kinds || options->events->len;
    shared->takes_snapshots = options->snapshot_period || options->snapshot_signal;
    shared->snapshot_signal = options->snapshot_signal;
    shared->ring_spacing = channel->ring_spacing;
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
    for (size_t i = 0; i < channel->rings->len; i++)
        if (channel->rings->pdata[i])
            munmap(channel->rings->pdata[i], channel->ring_spacing);
    g_array_unref(channel->companions);
    g_ptr_array_unref(channel->rings);
    g_array_unref(channel->cursors);
    g_array_unref(channel->released);
    g_free(channel);
}

RkShared *rk_channel_shared(const RkChannel *channel)
{
    return channel->shared;
}

bool rk_channel_uses(const RkChannel *channel, int fd)
{
    for (size_t i = 0; i < channel->companions->len; i++)
        if (fd == g_array_index(channel->companions, Companion, i).fd)
            return true;
    return fd == channel->fd || fd == channel->agent_fd;
}

// Agents have no descriptor to write to, so they use a futex, and this thread passes that on until the recorder exits.
static void *answer_doorbell(void *data)
{
    RkChannel *channel = data;
    while (true) {
        uint32_t rings = channel->shared->doorbell;
        eventfd_write(channel->doorbell, 1);
        RK_SYSCALL(futex, &channel->shared->doorbell, FUTEX_WAIT, rings, NULL);
    }
    return NULL;
}

static void answer_doorbell_from_now(RkChannel *channel)
{
    // Once there are two threads, each doubling of the table of descriptors waits milliseconds for RCU.
    int far = fcntl(channel->doorbell, F_DUPFD_CLOEXEC, EXPECTED_DESCRIPTORS - 1);
    if (far >= 0)
        close(far);
    pthread_t doorman;
    if (pthread_create(&doorman, NULL, answer_doorbell, channel) == 0)
        pthread_detach(doorman);
}

int rk_channel_doorbell(const RkChannel *channel)
{
    return channel->doorbell;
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
    channel->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    answer_doorbell_from_now(channel);
    if (channel->agent_fd >= 0)
        g_snprintf(shared->agent_path, sizeof shared->agent_path, "/proc/%d/fd/%d", getpid(), channel->agent_fd);
    list_companions(channel);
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
        void *ring = mmap(NULL, channel->ring_spacing, PROT_READ, MAP_SHARED, channel->fd,
                          rk_ring_offset(slot, channel->ring_spacing));
        if (ring == MAP_FAILED && errno == ENOMEM)
            rk_end_out_of_memory();
        channel->rings->pdata[slot] = ring == MAP_FAILED ? NULL : ring;
    }
    return channel->rings->pdata[slot];
}

// `bytes` has room for `usual_size` too: a copy of a constant size takes few instructions.
static inline void copy_out(const Cursor *cursor, void *bytes, size_t size, size_t usual_size)
{
    size_t start = cursor->tail & (cursor->size - 1);
    if (size <= usual_size && start + usual_size <= cursor->size) {
        memcpy(bytes, cursor->bytes + start, usual_size);
        return;
    }
    for (size_t done = 0; done < size; done += sizeof(uint64_t))
        memcpy((uint8_t *)bytes + done, cursor->bytes + ((cursor->tail + done) & (cursor->size - 1) & ~UINT64_C(7)),
               sizeof(uint64_t));
}

// Reads the next record's header. False if the ring has no more up to `until`.
static inline bool advance(RkChannel *channel, Cursor *cursor, int64_t until)
{
    if (cursor->tail == cursor->head)
        return false;
    RkRecord *next = &cursor->next;
    uint64_t unread = cursor->head - cursor->tail;
    __builtin_prefetch(cursor->bytes + ((cursor->tail + PREFETCH_DISTANCE) & (cursor->size - 1)));
    copy_out(cursor, next, sizeof *next, sizeof *next);
    if (unread > cursor->size || next->size < sizeof *next || next->size > MIN(unread, RK_MAX_RECORD_SIZE) ||
        next->size % 8 != 0 || (next->time > until && next->time > rk_now() + RK_MILLISECOND)) {
        // The program has written over the ring.
        atomic_fetch_add(&channel->shared->lost_samples, 1);
        cursor->tail = cursor->head;
        return false;
    }
    return next->time <= until;
}

static void give_back_room(const Cursor *cursor)
{
    atomic_store_explicit(&cursor->slot->tail, cursor->tail, memory_order_release);
}

static void open_cursor(RkChannel *channel, uint32_t index, int64_t until)
{
    RkSlot *slot = &channel->shared->slots[index];
    Cursor cursor = {.slot = slot, .head = atomic_load_explicit(&slot->head, memory_order_acquire), .tail = slot->tail};
    if (cursor.head == cursor.tail || !(cursor.bytes = ring_of(channel, index)))
        return;
    cursor.size = slot->ring_size == RK_RING_SIZE ? RK_RING_SIZE : channel->ring_spacing;
    cursor.image = slot->image;
    if (advance(channel, &cursor, until))
        g_array_append_val(channel->cursors, cursor);
    else
        give_back_room(&cursor);
}

static void sift_down(Cursor *heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].next.time < heap[child].next.time;
        if (heap[at].next.time <= heap[child].next.time)
            return;
        Cursor swapped = heap[at];
        heap[at] = heap[child];
        heap[child] = swapped;
    }
}

static uint32_t slots_used(const RkChannel *channel)
{
    uint32_t used = atomic_load(&channel->shared->slots_used);
    return MIN(used, channel->slot_count);
}

static void free_slots(RkChannel *channel, uint64_t image)
{
    for (uint32_t index = 0, used = slots_used(channel); index < used; index++) {
        RkSlot *slot = &channel->shared->slots[index];
        if (slot->image != image)
            continue;
        if (slot->ring_size != RK_RING_SIZE)
            fallocate(channel->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                      rk_ring_offset(index, channel->ring_spacing), channel->ring_spacing);
        slot->head = 0;
        slot->tail = 0;
        slot->image = 0;
    }
}

void rk_channel_drain(RkChannel *channel, RkRecordHandler *handler, void *context)
{
    eventfd_t rings;
    eventfd_read(channel->doorbell, &rings);
    if (channel->shared->has_rung)
        channel->shared->has_rung = false;
    // Whatever led to a record stamped before this moment is already in its ring, so causes come before effects.
    int64_t until = rk_now();
    for (uint32_t index = 0, used = slots_used(channel); index < used; index++)
        open_cursor(channel, index, until);
    Cursor *heap = (Cursor *)channel->cursors->data;
    size_t count = channel->cursors->len;
    for (size_t at = count / 2; at-- > 0;)
        sift_down(heap, count, at);
    while (count > 0) {
        size_t size = heap->next.size;
        copy_out(heap, channel->record, size, USUAL_RECORD_SIZE);
        memcpy(channel->record, &heap->next, sizeof heap->next); // as it was checked
        channel->record[size / sizeof(uint64_t)] = 0;
        handler(context, heap->image, heap->slot - channel->shared->slots, (const RkRecord *)channel->record);
        heap->tail += size;
        bool has_more = advance(channel, heap, until);
        if (!has_more || heap->tail % TAIL_STEP < size)
            give_back_room(heap);
        if (!has_more)
            *heap = heap[--count];
        if (count > 1)
            sift_down(heap, count, 0);
    }
    g_array_set_size(channel->cursors, 0);
    for (size_t i = 0; i < channel->released->len; i++)
        free_slots(channel, g_array_index(channel->released, uint64_t, i));
    g_array_set_size(channel->released, 0);
}

void rk_channel_release(RkChannel *channel, uint64_t image)
{
    g_array_append_val(channel->released, image);
}
