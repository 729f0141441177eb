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
    uint8_t unwrapped[UINT16_MAX]; // a record that runs over the end of its buffer

    GPtrArray *ready; // in order, from `next` on
    size_t next;
    int64_t complete_until;
};

// The bytes at a position, in one piece.
static RkBytes bytes_at(RkRings *rings, const Ring *ring, uint64_t position, size_t size)
{
    const uint8_t *data = (const uint8_t *)ring->control + getpagesize();
    size_t offset = position % ring->size, first = ring->size - offset;
    if (size <= first)
        return rk_bytes(data + offset, size);
    memcpy(rings->unwrapped, data + offset, first);
    memcpy(rings->unwrapped + first, data, size - first);
    return rk_bytes(rings->unwrapped, size);
}

// The same part of the record's copy of `body`.
static RkBytes in_copy(const RkRingRecord *record, RkBytes body, RkBytes part)
{
    return rk_bytes_remain(&part)
               ? rk_bytes((const uint8_t *)record->storage + (part.at - body.at), rk_bytes_left(part))
               : (RkBytes){0};
}

// Of the room for a sample's stack, it copies only as much as the kernel filled. NULL if the record is too short.
static RkRingRecord *copy_record(const struct perf_event_header *header, RkBytes body, uint32_t cpu)
{
    RkPerfSample sample;
    RkBytes rest = body, kept = body;
    if (header->type == PERF_RECORD_SAMPLE) {
        struct perf_event_attr attr = {.sample_type = RK_SAMPLE_FIELDS, .sample_regs_user = rk_machine_perf_mask()};
        rk_perf_read_sample_start(&rest, &attr, &sample);
        rk_perf_read_sample_rest(&rest, &attr, &sample);
        kept = sample.stack;
    } else {
        rest.failed = !rk_perf_read_trailer(body, RK_SAMPLE_FIELDS, &sample);
    }
    if (rest.failed)
        return NULL;
    RkRingRecord *record = g_malloc(sizeof *record + (kept.end - body.at));
    *record = (RkRingRecord){header->type,
                             header->misc,
                             cpu,
                             sample.id,
                             sample.pid,
                             sample.tid,
                             (int64_t)sample.time,
                             sample.address,
                             .chain = in_copy(record, body, sample.chain),
                             .body = in_copy(record, body, kept)};
    if (sample.register_abi == PERF_SAMPLE_REGS_ABI_64)
        record->registers = in_copy(record, body, sample.registers);
    memcpy(record->storage, body.at, kept.end - body.at);
    return record;
}

static void pull_ring(RkRings *rings, size_t index)
{
    const Ring *ring = &rings->rings[index];
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE), tail = ring->control->data_tail;
    while (tail < head) {
        struct perf_event_header header;
        memcpy(&header, bytes_at(rings, ring, tail, sizeof header).at, sizeof header);
        if (header.size < sizeof header) {
            tail = head;
            break;
        }
        RkRingRecord *record =
            copy_record(&header, bytes_at(rings, ring, tail + sizeof header, header.size - sizeof header), index / 2);
        tail += header.size;
        __atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
        if (!record)
            continue;
        rings->pulled_bytes += sizeof *record + rk_bytes_left(record->body);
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
