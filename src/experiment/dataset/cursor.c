// Reads the stored columns of a span, and works out properties from them.
#include "experiment/base/files.h"
#include "experiment/dataset/dataset_builder.h"
#include "experiment/dataset/fate_file.h"
#include "experiment/dataset/marks_reader.h"
#include "experiment/dataset/regions.h"
#include "experiment/format/chunk.h"

const RkProperty rk_thread_index = {RK_THREAD_COLUMN, UINT32_MAX, .source = RK_SOURCE_THREAD_INDEX};

// A stored column that some property needs.
typedef struct {
    const char *name;
    bool is_reference; // its values index a table, and must lie below `limit`
    bool is_tag;       // 0 throughout a chunk that lacks it
    uint64_t limit;
    const GArray *renumbering; // or NULL
    int64_t *values;
} Input;

typedef struct {
    const RkProperty *property;
    const int64_t *values; // for the current recording: an input's, `room`, or NULL
    int64_t *room;
    const RkHeapProperty *heap; // or NULL
    bool is_interval;
    const int64_t *region_ids; // if it is the length of a region
} Output;

struct RkCursor {
    const RkDataset *dataset;
    RkPacketType type;
    bool unspliced_stacks;
    RkChunkReader *reader;
    Output *outputs;
    size_t output_count;
    GPtrArray *buffers; // the first `buffers_used` are lent to inputs and outputs

    // These follow the recording of the last span read.
    const RkRecording *recording;
    int own_fd;
    size_t buffers_used;
    GArray *inputs;
    const int64_t *times;
    const int64_t *threads;
    const int64_t *wakers;
    const int64_t *lengths; // of the time that each packet stands for; or NULL
    RkHeapRows heap;
    RkFateReader *fates;
    Output lifetimes; // a heap packet's length
};

RkCursor *rk_cursor_new(const RkDataset *dataset, RkPacketType type, const RkProperty *const *properties,
                        size_t property_count, bool unspliced_stacks)
{
    RkCursor *cursor = g_new0(RkCursor, 1);
    cursor->dataset = dataset;
    cursor->type = type;
    cursor->unspliced_stacks = unspliced_stacks;
    cursor->reader = rk_chunk_reader_new();
    cursor->outputs = g_new0(Output, property_count);
    cursor->output_count = property_count;
    for (size_t i = 0; i < property_count; i++)
        cursor->outputs[i].property = properties[i];
    cursor->buffers = g_ptr_array_new_with_free_func(g_free);
    cursor->own_fd = -1;
    cursor->inputs = g_array_new(false, true, sizeof(Input));
    return cursor;
}

static void leave_recording(RkCursor *cursor)
{
    if (cursor->own_fd >= 0)
        close(g_steal_fd(&cursor->own_fd));
    cursor->recording = NULL;
    cursor->buffers_used = 0;
    cursor->times = cursor->threads = cursor->wakers = cursor->lengths = NULL;
    g_array_set_size(cursor->inputs, 0);
    cursor->heap = (RkHeapRows){0};
    cursor->lifetimes = (Output){0};
    g_clear_pointer(&cursor->fates, rk_fate_reader_free);
}

void rk_cursor_free(RkCursor *cursor)
{
    if (!cursor)
        return;
    leave_recording(cursor);
    g_array_unref(cursor->inputs);
    g_ptr_array_unref(cursor->buffers);
    g_free(cursor->outputs);
    rk_chunk_reader_free(cursor->reader);
    g_free(cursor);
}

static int64_t *borrow_buffer(RkCursor *cursor)
{
    if (cursor->buffers_used == cursor->buffers->len)
        g_ptr_array_add(cursor->buffers, g_new0(int64_t, RK_CHUNK_MAX_ROWS));
    return cursor->buffers->pdata[cursor->buffers_used++];
}

static int64_t *need_input(RkCursor *cursor, Input input)
{
    for (size_t i = 0; i < cursor->inputs->len; i++)
        if (g_str_equal(g_array_index(cursor->inputs, Input, i).name, input.name))
            return g_array_index(cursor->inputs, Input, i).values;
    input.values = borrow_buffer(cursor);
    g_array_append_val(cursor->inputs, input);
    return input.values;
}

static bool changes_numbers(const GArray *renumbering)
{
    for (uint32_t i = 0; i < renumbering->len; i++)
        if (g_array_index(renumbering, uint32_t, i) != i)
            return true;
    return false;
}

static const int64_t *need_stored_property(RkCursor *cursor, const RkProperty *property)
{
    const RkCatalog *catalog = rk_dataset_catalog(cursor->dataset);
    Input input = {.name = rk_property_column(property), .is_reference = true};
    size_t count = 0;
    if (property->kind == RK_VALUE_STACK) {
        input.renumbering = cursor->recording->stacks;
        if (cursor->recording->unspliced_stacks && cursor->unspliced_stacks)
            input.renumbering = cursor->recording->unspliced_stacks;
        rk_catalog_stacks(catalog, &count);
    } else if (property->kind == RK_VALUE_TEXT) {
        input.renumbering = cursor->recording->texts;
        count = rk_catalog_text_count(catalog);
    } else if (property->source == RK_SOURCE_COUNTER) {
        input.renumbering = cursor->recording->counters;
        rk_dataset_counters(cursor->dataset, &count);
    } else {
        input.is_reference = false;
    }
    input.is_tag = rk_recording_has_tag(cursor->recording, property);
    input.limit = input.renumbering ? input.renumbering->len : count;
    // A dataset's first recording usually keeps its numbers.
    if (input.renumbering && !changes_numbers(input.renumbering))
        input.renumbering = NULL;
    return need_input(cursor, input);
}

static bool has_fates(const RkCursor *cursor)
{
    return cursor->type == RK_PACKET_HEAP && cursor->recording->fates;
}

static void plan_heap_output(RkCursor *cursor, Output *output, const RkHeapProperty *property)
{
    for (RkHeapColumn column = 0; column < RK_HEAP_COLUMNS; column++)
        if (property->needs & 1U << column && !cursor->heap.columns[column])
            cursor->heap.columns[column] = column < RK_HEAP_EARLY_COLUMNS
                                               ? need_input(cursor, (Input){.name = rk_heap_columns[column].name})
                                               : borrow_buffer(cursor);
    cursor->heap.raw_start = cursor->recording->raw_start;
    output->heap = property;
    output->values = output->room = borrow_buffer(cursor);
}

static bool is_of_waker(RkPropertySource source)
{
    return source >= RK_SOURCE_WAKER_TID && source <= RK_SOURCE_WAKER_PROCESS_NAME;
}

static void need_sources(RkCursor *cursor, RkPropertySource source)
{
    const char *length = rk_schema_packet(cursor->type)->length;
    if (is_of_waker(source))
        cursor->wakers = need_input(cursor, (Input){.name = "WAKER"});
    if (source < RK_THREAD_SOURCES || source == RK_SOURCE_THREAD_INDEX || source == RK_SOURCE_PROCESS_TIME)
        cursor->threads = need_input(
            cursor, (Input){.name = RK_THREAD_COLUMN, .is_reference = true, .limit = cursor->recording->threads->len});
    if (source >= RK_SOURCE_TIME)
        cursor->times = need_input(cursor, (Input){.name = RK_TIME_COLUMN});
    if (source < RK_SOURCE_SPAN_START || !length)
        return;
    if (rk_recording_has_column(cursor->recording, cursor->type, length)) {
        cursor->lengths = need_input(cursor, (Input){.name = length});
    } else if (has_fates(cursor) && source == RK_SOURCE_SPAN_END) {
        plan_heap_output(cursor, &cursor->lifetimes, rk_heap_property_find(length));
        cursor->lengths = cursor->lifetimes.values;
    }
}

static void plan_output(RkCursor *cursor, Output *output)
{
    static int64_t empty_texts[RK_CHUNK_MAX_ROWS]; // not const, to take no room in the program's file
    const RkProperty *property = output->property;
    *output = (Output){.property = property};
    if (property->source == RK_SOURCE_NAMED_REGION_TIME)
        property = rk_schema_find("REGION_TIME");
    if (!rk_recording_has_property(cursor->recording, cursor->type, property)) {
        bool is_text = property->kind == RK_VALUE_TEXT && property->packet_types & 1U << cursor->type;
        output->values = is_text ? empty_texts : NULL;
        return;
    }
    if (rk_recording_has_tag(cursor->recording, property)) {
        output->values = need_stored_property(cursor, property);
        return;
    }
    if (rk_recording_has_interval(cursor->recording, property)) {
        need_sources(cursor, RK_SOURCE_PROCESS_TIME);
        output->values = output->room = borrow_buffer(cursor);
        output->is_interval = true;
    } else if (property->source == RK_SOURCE_REGION_TIME) {
        output->region_ids = need_stored_property(cursor, rk_schema_find("REGION_ID"));
        output->values = output->room = borrow_buffer(cursor);
    } else if (has_fates(cursor) && rk_heap_property_find(property->name)) {
        plan_heap_output(cursor, output, rk_heap_property_find(property->name));
    } else if (property->source == RK_SOURCE_COLUMN &&
               !rk_recording_has_column(cursor->recording, cursor->type, property->name)) {
        int64_t *ones = borrow_buffer(cursor); // weights
        for (size_t i = 0; i < RK_CHUNK_MAX_ROWS; i++)
            ones[i] = 1;
        output->values = ones;
    } else if (property->source >= RK_SOURCE_COLUMN) {
        output->values = need_stored_property(cursor, property);
    } else {
        need_sources(cursor, property->source);
        output->values = output->room = borrow_buffer(cursor);
    }
}

static bool enter_recording(RkCursor *cursor, const RkRecording *recording, GError **error)
{
    leave_recording(cursor);
    const RkPacketFile *file = &recording->files[cursor->type];
    if (file->fd < 0) {
        cursor->own_fd = rk_open_regular(file->path, false, &(struct stat){0}, error);
        if (cursor->own_fd < 0)
            return false;
    }
    rk_dataset_fetch(cursor->dataset, recording);
    cursor->recording = recording;
    for (size_t i = 0; i < cursor->output_count; i++)
        plan_output(cursor, &cursor->outputs[i]);
    if (cursor->heap.columns[RK_HEAP_FATE] || cursor->heap.columns[RK_HEAP_LIFE]) {
        cursor->fates = rk_fate_reader_new(cursor->dataset, recording, error);
        if (!cursor->fates)
            leave_recording(cursor);
    }
    return cursor->recording != NULL;
}

static bool read_input(RkCursor *cursor, const RkChunk *chunk, const Input *input, size_t first_row, GError **error)
{
    const RkChunkColumn *column = rk_chunk_find(chunk, input->name);
    if (!column && input->is_tag) {
        memset(input->values + first_row, 0, chunk->rows * sizeof *input->values);
        return true;
    }
    if (!column)
        return rk_chunk_reader_fail(cursor->reader, error, "column %s is missing", input->name);
    if (input->is_reference && (column->minimum < 0 || (uint64_t)column->maximum >= input->limit))
        return rk_chunk_reader_fail(cursor->reader, error, "column %s refers to something that the log lacks",
                                    input->name);
    int64_t *values = input->values + first_row;
    if (!rk_chunk_reader_decode(cursor->reader, column, values, error))
        return false;
    if (input->renumbering) {
        const uint32_t *numbers = (const uint32_t *)input->renumbering->data;
        for (size_t i = 0, rows = chunk->rows; i < rows; i++)
            values[i] = numbers[values[i]];
    }
    return true;
}

static bool read_inputs(RkCursor *cursor, const RkChunkSpan *span, GError **error)
{
    const RkPacketFile *file = &span->recording->files[cursor->type];
    rk_chunk_reader_use(cursor->reader, file->fd < 0 ? cursor->own_fd : file->fd, file->path, span->end);
    size_t row = 0;
    for (uint64_t offset = span->offset; row < span->rows;) {
        const RkChunk *chunk = rk_chunk_reader_seek(cursor->reader, offset, error);
        if (!chunk)
            return false;
        bool is_last = chunk->end == span->end;
        if (!g_str_equal(chunk->table, rk_schema_packet(cursor->type)->name) || chunk->rows > span->rows - row ||
            is_last != (row + chunk->rows == span->rows))
            return rk_chunk_reader_fail(cursor->reader, error, "the chunk is not the one that the log lists");
        for (size_t i = 0; i < cursor->inputs->len; i++)
            if (!read_input(cursor, chunk, &g_array_index(cursor->inputs, Input, i), row, error))
                return false;
        if (cursor->heap.columns[RK_HEAP_USAGE])
            rk_heap_rows_sum_usage(&cursor->heap, row, chunk->rows);
        row += chunk->rows;
        offset = chunk->end;
    }
    return !cursor->fates || rk_fate_reader_read(cursor->fates, span, &cursor->heap, error);
}

static void fill(int64_t *values, size_t rows, int64_t value)
{
    for (size_t i = 0; i < rows; i++)
        values[i] = value;
}

// The arithmetic is unsigned, so that absurd times wrap.
static void derive_time(const RkCursor *cursor, RkPropertySource source, uint64_t *values, size_t rows)
{
    const RkRecording *recording = cursor->recording;
    const RkThread *threads = (const RkThread *)recording->threads->data;
    if (source == RK_SOURCE_PROCESS_TIME) {
        for (size_t i = 0; i < rows; i++)
            values[i] = (uint64_t)cursor->times[i] - threads[cursor->threads[i]].values[RK_SOURCE_PROCESS_START];
        return;
    }
    uint64_t origin = source == RK_SOURCE_RAW_TIME ? recording->raw_start : recording->delay;
    for (size_t i = 0; i < rows; i++)
        values[i] = origin + cursor->times[i];

    int64_t unit = rk_schema_packet(cursor->type)->unit;
    if (cursor->lengths && source == (unit > 0 ? RK_SOURCE_SPAN_END : RK_SOURCE_SPAN_START))
        for (size_t i = 0; i < rows; i++)
            values[i] += (uint64_t)unit * cursor->lengths[i];
}

// Thread 0 stands for none, and has 0 and "".
static void derive_waker(const RkCursor *cursor, RkPropertySource source, int64_t *values, size_t rows)
{
    static const RkPropertySource of_thread[] = {RK_SOURCE_TID, RK_SOURCE_THREAD_NAME, RK_SOURCE_PID,
                                                 RK_SOURCE_PROCESS_NAME};
    const GArray *threads = cursor->recording->threads;
    for (size_t i = 0; i < rows; i++) {
        size_t waker = (uint64_t)cursor->wakers[i] < threads->len ? cursor->wakers[i] : 0;
        values[i] = g_array_index(threads, RkThread, waker).values[of_thread[source - RK_SOURCE_WAKER_TID]];
    }
}

static void derive(const RkCursor *cursor, RkPropertySource source, int64_t *values, size_t rows)
{
    const RkRecording *recording = cursor->recording;
    if (source == RK_SOURCE_MATCHED_PROCESS) {
        derive(cursor, RK_SOURCE_PROCESS_NUMBER, values, rows);
        for (size_t i = 0; i < rows; i++)
            values[i] = rk_dataset_match_of_process(cursor->dataset, values[i]);
    } else if (source < RK_THREAD_SOURCES) {
        const RkThread *threads = (const RkThread *)recording->threads->data;
        for (size_t i = 0; i < rows; i++)
            values[i] = threads[cursor->threads[i]].values[source];
    } else if (source == RK_SOURCE_THREAD_INDEX) {
        memcpy(values, cursor->threads, rows * sizeof *values);
    } else if (is_of_waker(source)) {
        derive_waker(cursor, source, values, rows);
    } else if (source == RK_SOURCE_HOST) {
        fill(values, rows, recording->host);
    } else if (source == RK_SOURCE_RANK) {
        fill(values, rows, recording->rank);
    } else if (source == RK_SOURCE_GROUP) {
        fill(values, rows, recording->group);
    } else {
        derive_time(cursor, source, (uint64_t *)values, rows);
    }
}

bool rk_cursor_read(RkCursor *cursor, size_t chunk, const int64_t **columns, size_t *rows, GError **error)
{
    const RkChunkSpan *span = &g_array_index(rk_dataset_spans(cursor->dataset, cursor->type), RkChunkSpan, chunk);
    if (span->recording != cursor->recording && !enter_recording(cursor, span->recording, error))
        return false;
    if (!read_inputs(cursor, span, error))
        return false;
    if (cursor->lifetimes.heap)
        cursor->lifetimes.heap->derive(&cursor->heap, (uint64_t *)cursor->lifetimes.room, span->rows);
    bool is_read = true;
    for (size_t i = 0; is_read && i < cursor->output_count; i++) {
        const Output *output = &cursor->outputs[i];
        if (output->region_ids) {
            const GArray *regions = rk_regions_load(cursor->dataset, cursor->recording, error);
            if (!regions)
                return false;
            rk_regions_derive(cursor->dataset, regions, output->property, output->region_ids, output->room, span->rows);
        } else if (output->heap) {
            output->heap->derive(&cursor->heap, (uint64_t *)output->room, span->rows);
        } else if (output->is_interval) {
            rk_intervals_derive(cursor->recording, output->property, cursor->threads, cursor->times, output->room,
                                span->rows);
        } else if (output->room && output->property->source == RK_SOURCE_PATH) {
            is_read = rk_dataset_read_path_times(cursor->dataset, span, output->room, error);
        } else if (output->room) {
            derive(cursor, output->property->source, output->room, span->rows);
        }
        columns[i] = output->values;
    }
    *rows = span->rows;
    return is_read;
}

const int64_t *rk_cursor_threads(const RkCursor *cursor)
{
    return cursor->threads;
}
