// perf empties each processor's ring in turn, and marks the end of each such round. No record is older than the newest
// of the round before last, so only two rounds are kept. They wait in the blocks that they were read into.
#include "experiment/import/perf/file/stream.h"

#include <zstd.h>

enum {
    FIRST_TOOL_RECORD = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_FINISHED_ROUND = 68,
    RECORD_HARDWARE_TRACE = 71,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED_PADDED = 83,
};

enum {
    BLOCK_SIZE = 1 << 17,
    BLOCK_LIMIT = 2048,
    UNTIMED_BLOCK_LIMIT = 32, // where only samples have times, and order matters less
};

typedef struct {
    size_t users;
    uint8_t bytes[BLOCK_SIZE];
} Block;

// Bytes that are being split into records.
typedef struct {
    Block *block;
    size_t at, end;
    uint64_t skip; // what is left of a payload that follows its record
} Feed;

typedef struct {
    RkPerfRecord record;
    Block *block;
} Waiting;

typedef struct {
    RkPerfStream *stream;
    RkPerfInput *input;
    RkPerfHeader *header;
    GPtrArray *blocks;
    GArray *queue; // of Waiting
    bool is_sorted;
    bool is_held_up; // by the first of the queue, which lacks its user frames
    uint64_t newest, newest_of_last_round, last_delivered;
    Feed file, unpacked;
    ZSTD_DCtx *zstd;
} Reader;

static int compare_times(const void *first, const void *second)
{
    const Waiting *a = first, *b = second;
    return (a->record.time > b->record.time) - (a->record.time < b->record.time);
}

static void sort_queue(Reader *reader)
{
    if (!reader->is_sorted)
        g_array_sort(reader->queue, compare_times); // which keeps equals in their order
    reader->is_sorted = true;
}

static bool deliver(const Reader *reader, const RkPerfRecord *record, GError **error)
{
    if (record->type == RK_PERF_RECORD_CALLCHAIN_DEFERRED)
        rk_deferred_chains_retire(reader->stream->deferred, record->body);
    return reader->stream->take(reader->stream->context, record, error);
}

static bool lacks_frames(const Reader *reader, size_t place)
{
    return rk_deferred_chains_lack(reader->stream->deferred, &g_array_index(reader->queue, Waiting, place).record,
                                   reader->header);
}

static bool deliver_until(Reader *reader, uint64_t time, bool may_wait, GError **error)
{
    if (may_wait && reader->is_held_up && lacks_frames(reader, 0))
        return true;
    reader->is_held_up = false;
    sort_queue(reader);
    Waiting *queue = (Waiting *)reader->queue->data;
    size_t count = 0;
    for (; count < reader->queue->len && queue[count].record.time <= time; count++) {
        if ((reader->is_held_up = may_wait && lacks_frames(reader, count)))
            break;
        if (!deliver(reader, &queue[count].record, error))
            return false;
        queue[count].block->users--;
        reader->last_delivered = MAX(reader->last_delivered, queue[count].record.time);
    }
    g_array_remove_range(reader->queue, 0, count);
    return true;
}

static bool changes_have_times(const RkPerfHeader *header)
{
    const RkPerfEvent *event = header->events->len ? header->events->pdata[0] : NULL;
    return event && event->attr.sample_id_all && !header->is_hiperf;
}

static Block *find_free_block(Reader *reader, GError **error)
{
    size_t limit = changes_have_times(reader->header) ? BLOCK_LIMIT : UNTIMED_BLOCK_LIMIT;
    for (;;) {
        for (size_t i = 0; i < reader->blocks->len; i++)
            if (((Block *)reader->blocks->pdata[i])->users == 0)
                return reader->blocks->pdata[i];
        if (reader->blocks->len < limit)
            break;
        sort_queue(reader);
        if (!deliver_until(reader, g_array_index(reader->queue, Waiting, reader->queue->len / 2).record.time, false,
                           error))
            return NULL;
    }
    Block *block = g_new(Block, 1);
    block->users = 0;
    g_ptr_array_add(reader->blocks, block);
    return block;
}

// Once its block is full, a feed takes the start of its next record to another.
static bool make_room(Reader *reader, Feed *feed, GError **error)
{
    if (feed->block && feed->end < BLOCK_SIZE)
        return true;
    Block *block = find_free_block(reader, error);
    if (!block)
        return false;
    if (feed->block) {
        memcpy(block->bytes, feed->block->bytes + feed->at, feed->end - feed->at);
        feed->block->users--;
    }
    block->users++;
    *feed = (Feed){block, 0, feed->end - feed->at, feed->skip};
    return true;
}

static bool affects_samples(const RkPerfRecord *record)
{
    return record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2 || record->type == PERF_RECORD_COMM ||
           record->type == PERF_RECORD_FORK;
}

static bool enqueue(Reader *reader, Feed *feed, RkPerfRecord *record, GError **error)
{
    if (reader->header->events->len == 0)
        return rk_perf_damaged(reader->input->path, record->offset, error, "a record comes before the first event");
    if (!rk_perf_record_identify(record, reader->header) ||
        (record->type == RK_PERF_RECORD_CALLCHAIN_DEFERRED &&
         !rk_deferred_chains_add(reader->stream->deferred, record->body)))
        return rk_perf_record_refuse(record, reader->input->path, error);
    // Where no change has a time, each keeps its place in the file. Otherwise one without tells how things were at the
    // start, though `perf record --overwrite` writes it last.
    if (!record->time)
        return (!affects_samples(record) || changes_have_times(reader->header) ||
                deliver_until(reader, UINT64_MAX, false, error)) &&
               deliver(reader, record, error);
    reader->stream->late_records += affects_samples(record) && record->time < reader->last_delivered;
    reader->is_sorted &= record->time >= reader->newest;
    reader->newest = MAX(reader->newest, record->time);
    feed->block->users++;
    g_array_append_vals(reader->queue, &(Waiting){*record, feed->block}, 1);
    return true;
}

static bool take_record(Reader *reader, Feed *feed, RkPerfRecord *record, GError **error)
{
    RkBytes body = record->body;
    if (record->type < FIRST_TOOL_RECORD)
        return enqueue(reader, feed, record, error);
    if (record->type == RECORD_FINISHED_ROUND) {
        uint64_t limit = reader->newest_of_last_round;
        reader->newest_of_last_round = reader->newest;
        return deliver_until(reader, limit, true, error);
    }
    if (record->type == RECORD_TRACING_DATA) {
        // perf puts the data after the record, and simpleperf inside it.
        uint32_t size = rk_bytes_u32(&body);
        feed->skip = size > rk_bytes_left(body) ? size : 0;
    } else if (record->type == RECORD_HARDWARE_TRACE) {
        reader->stream->trace_bytes += feed->skip = rk_bytes_u64(&body);
    } else if (!rk_perf_header_add_record(reader->header, record->type, record->misc, body)) {
        body.failed = true;
    }
    return !body.failed || rk_perf_record_refuse(record, reader->input->path, error);
}

typedef enum { NEXT_FOUND, NEXT_INCOMPLETE, NEXT_FAILED } Next;

// The record's offset is the caller's to set beforehand.
static Next next_record(Reader *reader, Feed *feed, RkPerfRecord *record, GError **error)
{
    RkBytes fields = rk_bytes(feed->block->bytes + feed->at, feed->end - feed->at);
    record->type = rk_bytes_u32(&fields);
    record->misc = rk_bytes_unsigned(&fields, sizeof(uint16_t));
    size_t size = rk_bytes_unsigned(&fields, sizeof(uint16_t));
    if (!fields.failed && (size < sizeof(struct perf_event_header) || record->type == 0)) {
        rk_perf_damaged(reader->input->path, record->offset, error, "no record has type %u and %zu bytes", record->type,
                        size);
        return NEXT_FAILED;
    }
    record->body = rk_bytes_take(&fields, size - sizeof(struct perf_event_header));
    if (fields.failed)
        return NEXT_INCOMPLETE;
    feed->at += size;
    return NEXT_FOUND;
}

static void skip_payload(Feed *feed)
{
    size_t size = MIN(feed->skip, feed->end - feed->at);
    feed->at += size;
    feed->skip -= size;
}

static bool split_unpacked(Reader *reader, uint64_t offset, GError **error)
{
    for (;;) {
        skip_payload(&reader->unpacked);
        RkPerfRecord record = {.offset = offset};
        Next next = next_record(reader, &reader->unpacked, &record, error);
        if (next != NEXT_FOUND)
            return next == NEXT_INCOMPLETE;
        if (!take_record(reader, &reader->unpacked, &record, error))
            return false;
    }
}

// All compressed records make one zstd stream, and a record within it may begin in one and end in the next.
static bool unpack(Reader *reader, const RkPerfRecord *record, GError **error)
{
    RkBytes body = record->body, packed = body;
    if (record->type == RECORD_COMPRESSED_PADDED)
        packed = rk_bytes_take(&body, rk_bytes_u64(&body));
    if (packed.failed)
        return rk_perf_record_refuse(record, reader->input->path, error);
    if (!reader->zstd)
        reader->zstd = ZSTD_createDCtx();
    Feed *feed = &reader->unpacked;
    ZSTD_inBuffer in = {packed.at, rk_bytes_left(packed), 0};
    do {
        if (!make_room(reader, feed, error))
            return false;
        ZSTD_outBuffer out = {feed->block->bytes, BLOCK_SIZE, feed->end};
        size_t result = ZSTD_decompressStream(reader->zstd, &out, &in);
        if (ZSTD_isError(result))
            return rk_perf_damaged(reader->input->path, record->offset, error, "zstd: %s", ZSTD_getErrorName(result));
        feed->end = out.pos;
        if (!split_unpacked(reader, record->offset, error))
            return false;
    } while (in.pos < in.size || feed->end == BLOCK_SIZE);
    return true;
}

static bool split_file(Reader *reader, GError **error)
{
    for (Feed *feed = &reader->file;;) {
        skip_payload(feed);
        RkPerfRecord record = {.offset = reader->input->offset - (feed->end - feed->at)};
        Next next = next_record(reader, feed, &record, error);
        if (next != NEXT_FOUND)
            return next == NEXT_INCOMPLETE;
        bool is_packed = record.type == RECORD_COMPRESSED || record.type == RECORD_COMPRESSED_PADDED;
        if (!(is_packed ? unpack(reader, &record, error) : take_record(reader, feed, &record, error)))
            return false;
    }
}

static bool ends_within_record(const Feed *feed)
{
    return feed->at < feed->end || feed->skip;
}

static bool read_all(Reader *reader, GError **error)
{
    RkPerfInput *input = reader->input;
    Feed *feed = &reader->file;
    uint64_t end = reader->header->data_end;
    for (ssize_t size = 1; size > 0;) {
        if (!make_room(reader, feed, error))
            return false;
        size = rk_perf_input_read(input, feed->block->bytes + feed->end,
                                  MIN(BLOCK_SIZE - feed->end, end - input->offset), error);
        feed->end += MAX(size, 0);
        if (size < 0 || !split_file(reader, error))
            return false;
    }
    if (input->offset == end && ends_within_record(feed))
        return rk_perf_damaged(input->path, end - (feed->end - feed->at), error,
                               "a record reaches beyond the end of the records");
    reader->stream->is_cut =
        ends_within_record(feed) || ends_within_record(&reader->unpacked) || (end != UINT64_MAX && input->offset < end);
    return deliver_until(reader, UINT64_MAX, false, error);
}

bool rk_perf_stream_run(RkPerfStream *stream, RkPerfInput *input, RkPerfHeader *header, GError **error)
{
    g_autoptr(GPtrArray) blocks = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) queue = g_array_new(false, false, sizeof(Waiting));
    g_autoptr(RkDeferredChains) deferred = stream->deferred = rk_deferred_chains_new();
    Reader reader = {.stream = stream, .input = input, .header = header, .blocks = blocks, .queue = queue};
    bool succeeded = read_all(&reader, error);
    ZSTD_freeDCtx(reader.zstd);
    stream->deferred = NULL;
    return succeeded;
}
