#include "experiment/import/gprofng/packet_file.h"

#include "experiment/base/files.h"
#include "experiment/base/order.h"

enum { EVENT_LIMIT = RK_GP_BLOCK_SIZE / 16, PEEK_SIZE = 128, PEEK_FROM = 1 << 22 };

typedef struct {
    int64_t time; // of its earliest event
    uint64_t offset;
} Start;

typedef struct {
    RkGpBlock block;
    size_t next, count;
    RkGpEvent events[EVENT_LIMIT];
} OpenBlock;

typedef struct {
    RkGpFile *file;
    const RkGpLayout *layouts;
    GArray *starts;
    size_t opened;
    int64_t time;     // of the last event handed on
    GPtrArray *open;  // a heap, by the time of each one's next event
    OpenBlock *spare; // or NULL
} Replay;

bool rk_gp_file_open(RkGpFile *file, const char *path, GError **error)
{
    struct stat status = {0};
    *file = (RkGpFile){.path = path, .fd = rk_open_regular(path, true, &status, error)};
    file->size = status.st_size;
    return file->fd >= 0;
}

void rk_gp_file_clear(RkGpFile *file)
{
    if (file->path && file->fd >= 0)
        close(file->fd);
}

bool rk_gp_block_read(RkGpBlock *block, const RkGpFile *file, uint64_t offset, GError **error)
{
    ssize_t size = rk_read_at(file->fd, offset, block->bytes, MIN(file->size - offset, RK_GP_BLOCK_SIZE));
    block->offset = offset;
    block->size = MAX(size, 0);
    block->position = 0;
    block->is_bad = false;
    memset(block->bytes + block->size, 0, sizeof(uint64_t));
    return size >= 0 || rk_fail_errno(error, "read", file->path);
}

void rk_gp_file_note(RkGpFile *file, const RkGpBlock *block)
{
    if ((block->is_bad || block->size < RK_GP_BLOCK_SIZE) && file->bad_blocks++ == 0)
        file->first_fault = block->offset + MIN(block->position, block->size);
}

static int compare_events(const void *first, const void *second)
{
    const RkGpEvent *a = first, *b = second;
    return RK_COMPARE(a->time, b->time) ?: RK_COMPARE(a->bytes, b->bytes);
}

static int compare_starts(const void *first, const void *second)
{
    return RK_COMPARE(((const Start *)first)->time, ((const Start *)second)->time);
}

// Threads that share a block may write in another order than they read the clock in.
static bool load(const Replay *replay, OpenBlock *open, uint64_t offset, GError **error)
{
    if (!rk_gp_block_read(&open->block, replay->file, offset, error))
        return false;
    size_t count = 0;
    bool is_sorted = true;
    int64_t last = INT64_MIN;
    for (const uint8_t *packet; (packet = rk_gp_block_next(&open->block));) {
        uint16_t type = rk_gp_packet_type(packet);
        RkGpEvent event = {packet, &replay->layouts[type != replay->layouts[0].type], 0};
        if (type != event.layout->type || type == 0)
            continue;
        if (rk_gp_packet_size(packet) < event.layout->size || count == EVENT_LIMIT) {
            open->block.is_bad = true;
            break;
        }
        event.time = rk_gp_field(&event, RK_GP_TSTAMP);
        is_sorted &= event.time >= last;
        last = event.time;
        open->events[count++] = event;
    }
    open->next = 0;
    open->count = count;
    if (!is_sorted)
        qsort(open->events, count, sizeof(RkGpEvent), compare_events);
    return true;
}

// Where one thread begins every block, a block's first event is its earliest, and the rest need not be read twice.
static bool peek_at_starts(Replay *replay)
{
    uint8_t bytes[PEEK_SIZE + sizeof(uint64_t)] = {0};
    RkGpEvent event = {bytes, &replay->layouts[0], 0};
    int64_t thread = 0;
    for (uint64_t offset = 0; offset < replay->file->size; offset += RK_GP_BLOCK_SIZE) {
        if (event.layout->size > PEEK_SIZE || rk_read_at(replay->file->fd, offset, bytes, PEEK_SIZE) != PEEK_SIZE)
            return false;
        bool has_event = rk_gp_packet_type(bytes) == event.layout->type;
        if (has_event && thread && thread != rk_gp_field(&event, RK_GP_LWPID))
            return false;
        thread = has_event ? rk_gp_field(&event, RK_GP_LWPID) : thread;
        g_array_append_vals(replay->starts, &(Start){has_event ? rk_gp_field(&event, RK_GP_TSTAMP) : INT64_MIN, offset},
                            1);
    }
    return true;
}

static bool find_starts(Replay *replay, GError **error)
{
    OpenBlock *open = replay->spare = g_new(OpenBlock, 1);
    if (replay->file->size < PEEK_FROM || !peek_at_starts(replay)) {
        g_array_set_size(replay->starts, 0);
        for (uint64_t offset = 0; offset < replay->file->size; offset += RK_GP_BLOCK_SIZE) {
            if (!load(replay, open, offset, error))
                return false;
            g_array_append_vals(replay->starts, &(Start){open->count ? open->events[0].time : INT64_MIN, offset}, 1);
        }
    }
    g_array_sort(replay->starts, compare_starts);
    return true;
}

static int64_t time_at(const Replay *replay, size_t place)
{
    const OpenBlock *open = place < replay->open->len ? replay->open->pdata[place] : NULL;
    return open ? open->events[open->next].time : INT64_MAX;
}

static void swap(const Replay *replay, size_t a, size_t b)
{
    void *moved = replay->open->pdata[a];
    replay->open->pdata[a] = replay->open->pdata[b];
    replay->open->pdata[b] = moved;
}

static bool open_next(Replay *replay, GError **error)
{
    replay->spare = replay->spare ?: g_new(OpenBlock, 1);
    if (!load(replay, replay->spare, g_array_index(replay->starts, Start, replay->opened++).offset, error))
        return false;
    rk_gp_file_note(replay->file, &replay->spare->block);
    if (replay->spare->count == 0)
        return true;
    g_ptr_array_add(replay->open, g_steal_pointer(&replay->spare));
    for (size_t i = replay->open->len - 1; i > 0 && time_at(replay, i) < time_at(replay, (i - 1) / 2); i = (i - 1) / 2)
        swap(replay, i, (i - 1) / 2);
    return true;
}

static void sink_first(Replay *replay)
{
    const OpenBlock *first = replay->open->pdata[0];
    if (first->next == first->count) {
        g_free(replay->spare);
        replay->spare = g_ptr_array_steal_index_fast(replay->open, 0);
    }
    for (size_t i = 0, child = 1; child < replay->open->len; i = child, child = 2 * i + 1) {
        child += time_at(replay, child + 1) < time_at(replay, child);
        if (time_at(replay, i) <= time_at(replay, child))
            break;
        swap(replay, i, child);
    }
}

static bool merge(Replay *replay, RkGpTake take, void *context, GError **error)
{
    while (replay->opened < replay->starts->len || replay->open->len > 0) {
        bool has_more = replay->opened < replay->starts->len;
        int64_t limit = has_more ? g_array_index(replay->starts, Start, replay->opened).time : INT64_MAX;
        if (has_more && (replay->open->len == 0 || limit < time_at(replay, 0))) {
            if (!open_next(replay, error))
                return false;
            continue;
        }
        limit = MIN(limit, MIN(time_at(replay, 1), time_at(replay, 2)));
        OpenBlock *open = replay->open->pdata[0];
        size_t first = open->next++;
        while (open->next < open->count && open->events[open->next].time <= limit)
            open->next++;
        replay->file->is_out_of_order |= open->events[first].time < replay->time;
        replay->time = open->events[open->next - 1].time;
        if (!take(context, open->events + first, open->next - first, error))
            return false;
        sink_first(replay);
    }
    return true;
}

bool rk_gp_file_replay(RkGpFile *file, const RkGpLayout *layouts, RkGpTake take, void *context, GError **error)
{
    g_autoptr(GArray) starts = g_array_new(false, false, sizeof(Start));
    g_autoptr(GPtrArray) open = g_ptr_array_new_with_free_func(g_free);
    Replay replay = {.file = file, .layouts = layouts, .starts = starts, .open = open, .time = INT64_MIN};
    bool is_read = find_starts(&replay, error) && merge(&replay, take, context, error);
    g_free(replay.spare);
    return is_read;
}
