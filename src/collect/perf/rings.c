#include "collect/perf/rings.h"

#include "collect/perf/event.h"
#include "collect/shared/syscall.h"
#include "unwind/machine.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LEAST_SIZE = 128 << 10,
    SIDEBAND_SHARE = 16, // a buffer for sideband records is so many times smaller
    WAKE_SHARE = 8,
    LONGEST_QUEUE = 256 << 20, // bytes; beyond them, the kernel drops records and counts those
    WORD = sizeof(uint64_t),
};

typedef struct {
    int fd;
    struct perf_event_mmap_page *control;
    size_t size;
} Ring;

struct RkRings {
    size_t count;
    Ring *rings; // of each processor, that for sideband records and then that for samples
    int stop;
    GThread *thread;

    GMutex lock;       // for the buffers' tails, and `pulled`
    GPtrArray *pulled; // of RkRingRecord
    size_t pulled_bytes;

    GPtrArray *ready; // in order, from `next` on
    size_t next;
    int64_t complete_until;
};

static void copy_out(const Ring *ring, uint64_t position, void *bytes, size_t size)
{
    const uint8_t *data = (const uint8_t *)ring->control + getpagesize();
    size_t offset = position % ring->size, first = MIN(size, ring->size - offset);
    memcpy(bytes, data + offset, first);
    memcpy((uint8_t *)bytes + first, data, size - first);
}

static uint64_t word_at(const Ring *ring, uint64_t position)
{
    uint64_t word;
    copy_out(ring, position, &word, sizeof word);
    return word;
}

static RkRingRecord *copy_record(const Ring *ring, uint64_t position, size_t size)
{
    RkRingRecord *record = g_malloc(sizeof *record + size + 1);
    *record = (RkRingRecord){.body = (const uint8_t *)record->storage, .body_size = size};
    copy_out(ring, position, record->storage, size);
    ((uint8_t *)record->storage)[size] = 0;
    return record;
}

static void set_origin(RkRingRecord *record, uint64_t id, uint64_t thread, uint64_t time)
{
    record->id = id;
    record->pid = (pid_t)(uint32_t)thread;
    record->tid = (pid_t)(thread >> 32);
    record->time = (int64_t)time;
}

// Copies only as much of the room for the stack as the kernel filled.
static RkRingRecord *read_sample(const Ring *ring, uint64_t start, size_t size)
{
    enum { ID, THREAD, TIME, ADDRESS, CHAIN_LENGTH, CHAIN };
    size_t chain_length = MIN(word_at(ring, start + (size_t)CHAIN_LENGTH * WORD), size / WORD);
    size_t abi_at = CHAIN + chain_length;
    uint64_t abi = word_at(ring, start + abi_at * WORD);
    size_t stack_at = abi_at + 1 + (abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : RK_REGISTERS) + 1;
    if (stack_at * WORD > size)
        return NULL;
    size_t room = MIN(word_at(ring, start + (stack_at - 1) * WORD), size - stack_at * WORD);
    size_t filled = room ? MIN(word_at(ring, start + stack_at * WORD + room), room) : 0;

    RkRingRecord *record = copy_record(ring, start, stack_at * WORD + filled);
    const uint64_t *words = record->storage;
    set_origin(record, words[ID], words[THREAD], words[TIME]);
    record->address = words[ADDRESS];
    record->chain = words + CHAIN;
    record->chain_length = chain_length;
    record->registers = abi == PERF_SAMPLE_REGS_ABI_64 ? words + abi_at + 1 : NULL;
    record->body = (const uint8_t *)(words + stack_at);
    record->body_size = filled;
    return record;
}

static RkRingRecord *read_sideband(const Ring *ring, uint64_t start, size_t size)
{
    enum { THREAD, TIME, ID, TRAILER };
    if (size / WORD < TRAILER)
        return NULL;
    RkRingRecord *record = copy_record(ring, start, size);
    const uint64_t *trailer = record->storage + size / WORD - TRAILER;
    set_origin(record, trailer[ID], trailer[THREAD], trailer[TIME]);
    record->body_size -= (size_t)TRAILER * WORD;
    return record;
}

static void pull_ring(RkRings *rings, size_t index)
{
    const Ring *ring = &rings->rings[index];
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE), tail = ring->control->data_tail;
    while (tail < head) {
        struct perf_event_header header;
        copy_out(ring, tail, &header, sizeof header);
        if (header.size < sizeof header) {
            tail = head;
            break;
        }
        RkRingRecord *record = (header.type == PERF_RECORD_SAMPLE ? read_sample : read_sideband)(
            ring, tail + sizeof header, header.size - sizeof header);
        tail += header.size;
        __atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
        if (!record)
            continue;
        record->type = header.type;
        record->misc = header.misc;
        record->cpu = index / 2;
        rings->pulled_bytes += sizeof *record + record->body_size;
        g_ptr_array_add(rings->pulled, record);
    }
    __atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
}

static void *pull_when_woken(void *data)
{
    RkRings *rings = data;
    g_autofree struct pollfd *sources = g_new(struct pollfd, rings->count + 1);
    for (size_t i = 0; i <= rings->count; i++)
        sources[i] = (struct pollfd){i < rings->count ? rings->rings[i].fd : rings->stop, POLLIN, 0};
    while (!sources[rings->count].revents) {
        poll(sources, rings->count + 1, -1);
        g_mutex_lock(&rings->lock);
        for (size_t i = 0; i < rings->count; i++)
            if (sources[i].revents && (i % 2 == 0 || rings->pulled_bytes < LONGEST_QUEUE))
                pull_ring(rings, i);
        g_mutex_unlock(&rings->lock);
    }
    return NULL;
}

static void close_rings(RkRings *rings)
{
    for (; rings->count > 0; rings->count--) {
        const Ring *ring = &rings->rings[rings->count - 1];
        munmap(ring->control, getpagesize() + ring->size);
        close(ring->fd);
    }
}

// A buffer belongs to an event of the recorder's own, which outlives those of the program. Returns 0 or an errno.
static int open_ring(RkRings *rings, int cpu, size_t size)
{
    struct perf_event_attr owner = {.type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .disabled = 1,
                                    .exclude_kernel = 1,
                                    .watermark = 1,
                                    .wakeup_watermark = size / WAKE_SHARE};
    int fd = rk_perf_open(owner, 0, cpu);
    if (fd < 0)
        return errno;
    void *control = mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (control == MAP_FAILED) {
        close(fd);
        return ENOMEM;
    }
    rings->rings[rings->count++] = (Ring){fd, control, size};
    return 0;
}

RkRings *rk_rings_new(const GArray *cpus, size_t size)
{
    RkRings *rings = g_new0(RkRings, 1);
    rings->rings = g_new(Ring, 2 * (size_t)cpus->len);
    rings->pulled = g_ptr_array_new();
    rings->ready = g_ptr_array_new();
    rings->stop = eventfd(0, EFD_CLOEXEC);
    g_mutex_init(&rings->lock);
    int error = ENOMEM;
    for (; error == ENOMEM && size >= LEAST_SIZE; size /= 2) {
        close_rings(rings);
        error = 0;
        for (size_t i = 0; !error && i < 2 * (size_t)cpus->len; i++)
            error = open_ring(rings, g_array_index(cpus, RkCpu, i / 2).number,
                              i % 2 ? size : MAX(size / SIDEBAND_SHARE, (size_t)getpagesize()));
    }
    if (!error && (rings->thread = g_thread_try_new("reckon-perf", pull_when_woken, rings, NULL)))
        return rings;
    rk_rings_free(rings);
    errno = error ?: EAGAIN;
    return NULL;
}

void rk_rings_free(RkRings *rings)
{
    if (rings->thread) {
        eventfd_write(rings->stop, 1);
        g_thread_join(rings->thread);
    }
    close_rings(rings);
    close(rings->stop);
    g_ptr_array_remove_range(rings->ready, 0, rings->next);
    g_ptr_array_extend_and_steal(rings->ready, rings->pulled);
    g_ptr_array_set_free_func(rings->ready, g_free);
    g_ptr_array_unref(rings->ready);
    g_mutex_clear(&rings->lock);
    g_free(rings->rings);
    g_free(rings);
}

size_t rk_rings_sample_size(const RkRings *rings)
{
    return rings->rings[1].size;
}

bool rk_rings_connect(RkRings *rings, int fd, size_t cpu, bool is_for_samples)
{
    return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, rings->rings[2 * cpu + is_for_samples].fd) == 0;
}

static int compare_times(const void *left, const void *right)
{
    int64_t a = (*(RkRingRecord *const *)left)->time, b = (*(RkRingRecord *const *)right)->time;
    return (a > b) - (a < b);
}

// Whatever led to a record is in a buffer before that record gets its time, so causes come before their effects.
static void refill(RkRings *rings)
{
    rings->complete_until = rk_now();
    g_ptr_array_remove_range(rings->ready, 0, rings->next);
    rings->next = 0;
    g_mutex_lock(&rings->lock);
    for (size_t i = 0; i < rings->count; i++)
        pull_ring(rings, i);
    g_ptr_array_extend(rings->ready, rings->pulled, NULL, NULL);
    g_ptr_array_set_size(rings->pulled, 0);
    rings->pulled_bytes = 0;
    g_mutex_unlock(&rings->lock);
    g_ptr_array_sort(rings->ready, compare_times);
}

RkRingRecord *rk_rings_take(RkRings *rings, int64_t time)
{
    if (time > rings->complete_until)
        refill(rings);
    RkRingRecord *record = rings->next < rings->ready->len ? rings->ready->pdata[rings->next] : NULL;
    if (!record || record->time > time)
        return NULL;
    rings->next++;
    return record;
}
