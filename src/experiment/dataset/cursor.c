// Reads the stored columns of a span, and works out properties from them.
#include "experiment/base/files.h"
#include "experiment/dataset/cursor_shortcuts.h"
#include "experiment/dataset/dataset_builder.h"
#include "experiment/dataset/fate_file.h"
#include "experiment/dataset/marks_reader.h"
#include "experiment/dataset/regions.h"
#include "experiment/format/chunk.h"

const RkProperty rk_thread_index = {RK_THREAD_COLUMN, UINT32_MAX, .source = RK_SOURCE_THREAD_INDEX};

// Few enough for the columns to stay in the first-level cache.
enum { SLICE_ROWS = 1 << 9, CACHE_LINE_BYTES = 64 };

// A stored column that some property needs.
typedef struct {
    const char *name;
    bool is_reference; // its values index a table, and must lie below `limit`
    bool is_tag;       // 0 throughout a chunk that lacks it
    uint64_t limit;
    const GArray *renumbering; // or NULL
    int64_t *values;
    RkValueRange range;     // as stored, in the span whose ranges were last read
    RkNarrowColumn *narrow; // or NULL
    bool is_narrow;         // `values` is filled a slice at a time
} Input;

// What something is worked out from.
typedef struct {
    uint64_t inputs; // see `input_bit`
    unsigned heap;   // a bit for each RkHeapColumn
} Needs;

typedef struct {
    const RkProperty *property;
    const int64_t *values; // for the current recording: an input's, `room`, or NULL
    int64_t *room;
    const RkHeapProperty *heap; // or NULL
    bool is_interval;
    const int64_t *region_ids; // if it is the length of a region
    Needs needs;
    RkValueRange range; // what is known without a look at a chunk
    bool is_left_out;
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
    const RkChunkSpan *span; // of which the reader has buffered some
    int own_fd;
    size_t buffers_used;
    GArray *inputs;
    const int64_t *times;
    const int64_t *threads;
    const int64_t *wakers;
    const int64_t *lengths; // of the time that each packet stands for; or NULL
    RkHeapRows heap;
    RkFateReader *fates;
    const GArray *regions;
    Output lifetimes; // a heap packet's length
    Needs needs;      // of the output that is being planned, or of those that are being read

    size_t slice_rows;
    size_t next_row; // of the span
};

static void clear_input(void *input)
{
    rk_narrow_column_free(((Input *)input)->narrow);
}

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
    cursor->buffers = g_ptr_array_new_with_free_func(free);
    cursor->own_fd = -1;
    cursor->inputs = g_array_new(false, true, sizeof(Input));
    g_array_set_clear_func(cursor->inputs, clear_input);
    cursor->slice_rows = RK_CHUNK_MAX_ROWS;
    return cursor;
}

static void leave_recording(RkCursor *cursor)
{
    if (cursor->own_fd >= 0)
        close(g_steal_fd(&cursor->own_fd));
    cursor->recording = NULL;
    cursor->span = NULL;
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
        g_ptr_array_add(cursor->buffers, aligned_alloc(CACHE_LINE_BYTES, RK_CHUNK_MAX_ROWS * sizeof(int64_t)));
    return cursor->buffers->pdata[cursor->buffers_used++];
}

// Late inputs share the last bit.
static uint64_t input_bit(size_t input)
{
    return UINT64_C(1) << MIN(input, 63);
}

static int64_t *need_input(RkCursor *cursor, Input input)
{
    size_t i = 0;
    while (i < cursor->inputs->len && !g_str_equal(g_array_index(cursor->inputs, Input, i).name, input.name))
        i++;
    if (i == cursor->inputs->len) {
        input.values = borrow_buffer(cursor);
        g_array_append_val(cursor->inputs, input);
    }
    cursor->needs.inputs |= input_bit(i);
    return g_array_index(cursor->inputs, Input, i).values;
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
    for (RkHeapColumn column = 0; column < RK_HEAP_COLUMNS; column++) {
        int64_t **values = &cursor->heap.columns[column];
        if (property->needs & 1U << column)
            *values = column < RK_HEAP_EARLY_COLUMNS ? need_input(cursor, (Input){.name = rk_heap_columns[column].name})
                                                     : *values ?: borrow_buffer(cursor);
    }
    cursor->needs.heap |= property->needs;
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
    *output = (Output){.property = property, .range = RK_ANY_VALUE, .is_left_out = output->is_left_out};
    if (property->source == RK_SOURCE_NAMED_REGION_TIME)
        property = rk_schema_find("REGION_TIME");
    if (!rk_recording_has_property(cursor->recording, cursor->type, property)) {
        bool is_text = property->kind == RK_VALUE_TEXT && property->packet_types & 1U << cursor->type;
        output->values = is_text ? empty_texts : NULL;
        output->range = (RkValueRange){.is_missing = !is_text};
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
        for (size_t i = 0; i < cursor->slice_rows; i++)
            ones[i] = 1;
        output->values = ones;
        output->range = rk_value_range_of(1);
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
    for (size_t i = 0; i < cursor->output_count; i++) {
        cursor->needs = (Needs){0};
        plan_output(cursor, &cursor->outputs[i]);
        cursor->outputs[i].needs = cursor->needs;
    }
    if (cursor->heap.columns[RK_HEAP_FATE] || cursor->heap.columns[RK_HEAP_LIFE]) {
        cursor->fates = rk_fate_reader_new(cursor->dataset, recording, error);
        if (!cursor->fates)
            leave_recording(cursor);
    }
    return cursor->recording != NULL;
}

static const RkChunkColumn *find_column(const RkCursor *cursor, const RkChunk *chunk, const Input *input,
                                        GError **error)
{
    static const RkChunkColumn zeros = {.encoding = RK_ENCODING_CONSTANT};
    const RkChunkColumn *column = rk_chunk_find(chunk, input->name) ?: input->is_tag ? &zeros : NULL;
    if (column && (!input->is_reference || (column->minimum >= 0 && (uint64_t)column->maximum < input->limit)))
        return column;
    rk_chunk_reader_fail(cursor->reader, error, "column %s %s", input->name,
                         column ? "refers to something that the log lacks" : "is missing");
    return NULL;
}

static bool read_input(RkCursor *cursor, const RkChunk *chunk, Input *input, size_t first_row, GError **error)
{
    const RkChunkColumn *column = find_column(cursor, chunk, input, error);
    if (!column)
        return false;
    // The heap's usage is summed over whole chunks.
    input->is_narrow = chunk->rows == cursor->span->rows && rk_chunk_column_is_plain(column) &&
                       !(cursor->needs.heap & 1U << RK_HEAP_USAGE);
    if (!input->is_narrow)
        return rk_chunk_reader_decode(cursor->reader, column, input->values + first_row, error);
    input->narrow = input->narrow ?: rk_narrow_column_new();
    return rk_chunk_reader_unpack(cursor->reader, column, input->narrow, error);
}

static bool read_inputs(RkCursor *cursor, const RkChunk *chunk, size_t first_row, GError **error)
{
    for (size_t i = 0; i < cursor->inputs->len; i++)
        if (cursor->needs.inputs & input_bit(i) &&
            !read_input(cursor, chunk, &g_array_index(cursor->inputs, Input, i), first_row, error))
            return false;
    if (cursor->needs.heap & 1U << RK_HEAP_USAGE)
        rk_heap_rows_sum_usage(&cursor->heap, first_row, chunk->rows);
    return true;
}

typedef bool Visit(RkCursor *cursor, const RkChunk *chunk, size_t first_row, GError **error);

// Visits the stored chunks that make up the dataset's chunk of that number, and returns their span; or NULL.
static const RkChunkSpan *visit_span(RkCursor *cursor, size_t number, Visit *visit, GError **error)
{
    const RkChunkSpan *span = &g_array_index(rk_dataset_spans(cursor->dataset, cursor->type), RkChunkSpan, number);
    if (span->recording != cursor->recording && !enter_recording(cursor, span->recording, error))
        return NULL;
    cursor->needs = (Needs){0};
    for (const Output *output = cursor->outputs; output < cursor->outputs + cursor->output_count; output++)
        if (!output->is_left_out)
            cursor->needs =
                (Needs){cursor->needs.inputs | output->needs.inputs, cursor->needs.heap | output->needs.heap};

    const RkPacketFile *file = &span->recording->files[cursor->type];
    if (span != cursor->span)
        rk_chunk_reader_use(cursor->reader, file->fd < 0 ? cursor->own_fd : file->fd, file->path, span->end);
    cursor->span = span;
    size_t row = 0;
    for (uint64_t offset = span->offset; row < span->rows;) {
        const RkChunk *chunk = rk_chunk_reader_seek(cursor->reader, offset, error);
        if (!chunk)
            return NULL;
        bool is_last = chunk->end == span->end;
        if (!g_str_equal(chunk->table, rk_schema_packet(cursor->type)->name) || chunk->rows > span->rows - row ||
            is_last != (row + chunk->rows == span->rows)) {
            rk_chunk_reader_fail(cursor->reader, error, "the chunk is not the one that the log lists");
            return NULL;
        }
        if (!visit(cursor, chunk, row, error))
            return NULL;
        row += chunk->rows;
        offset = chunk->end;
    }
    return span;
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

// Brings a slice of a column that was read whole to its start.
static void move_up(int64_t *values, size_t first, size_t rows)
{
    if (first > 0)
        memcpy(values, values + first, rows * sizeof *values);
}

static void slice_input(const Input *input, size_t first, size_t rows)
{
    int64_t *values = input->values;
    if (input->is_narrow)
        rk_narrow_column_widen(input->narrow, first, rows, values);
    else
        move_up(values, first, rows);
    if (!input->renumbering)
        return;
    const uint32_t *numbers = (const uint32_t *)input->renumbering->data;
    for (size_t i = 0; i < rows; i++)
        values[i] = numbers[values[i]];
}

static void slice_output(const RkCursor *cursor, const Output *output, size_t first, size_t rows)
{
    if (output->region_ids)
        rk_regions_derive(cursor->dataset, cursor->regions, output->property, output->region_ids, output->room, rows);
    else if (output->heap)
        output->heap->derive(&cursor->heap, (uint64_t *)output->room, rows);
    else if (output->is_interval)
        rk_intervals_derive(cursor->recording, output->property, cursor->threads, cursor->times, output->room, rows);
    else if (output->property->source == RK_SOURCE_PATH)
        move_up(output->room, first, rows);
    else
        derive(cursor, output->property->source, output->room, rows);
}

size_t rk_cursor_next_slice(RkCursor *cursor, const int64_t **columns)
{
    size_t first = cursor->next_row, rows = MIN(cursor->slice_rows, cursor->span->rows - first);
    if (rows == 0)
        return 0;
    cursor->next_row += rows;
    for (size_t i = 0; i < cursor->inputs->len; i++)
        if (cursor->needs.inputs & input_bit(i))
            slice_input(&g_array_index(cursor->inputs, Input, i), first, rows);
    for (RkHeapColumn late = RK_HEAP_EARLY_COLUMNS; late < RK_HEAP_COLUMNS; late++)
        if (cursor->needs.heap & 1U << late)
            move_up(cursor->heap.columns[late], first, rows);
    if (cursor->lifetimes.heap && cursor->needs.heap & 1U << RK_HEAP_LIFE)
        slice_output(cursor, &cursor->lifetimes, first, rows);
    for (size_t i = 0; i < cursor->output_count; i++) {
        const Output *output = &cursor->outputs[i];
        if (output->room && !output->is_left_out)
            slice_output(cursor, output, first, rows);
        columns[i] = output->is_left_out ? NULL : output->values;
    }
    return rows;
}

// All that can fail is done here, so that a damaged chunk gives no slice at all.
bool rk_cursor_read(RkCursor *cursor, size_t chunk, const int64_t **columns, size_t *rows, GError **error)
{
    const RkChunkSpan *span = visit_span(cursor, chunk, read_inputs, error);
    if (!span || (cursor->fates && !rk_fate_reader_read(cursor->fates, span, cursor->needs.heap, &cursor->heap, error)))
        return false;
    for (const Output *output = cursor->outputs; output < cursor->outputs + cursor->output_count; output++) {
        if (!output->room || output->is_left_out)
            continue;
        if (output->region_ids && !(cursor->regions = rk_regions_load(cursor->dataset, cursor->recording, error)))
            return false;
        if (output->property->source == RK_SOURCE_PATH &&
            !rk_dataset_read_path_times(cursor->dataset, span, output->room, error))
            return false;
    }
    cursor->next_row = 0;
    *rows = rk_cursor_next_slice(cursor, columns);
    return true;
}

void rk_cursor_use_slices(RkCursor *cursor)
{
    cursor->slice_rows = SLICE_ROWS;
}

const int64_t *rk_cursor_threads(const RkCursor *cursor)
{
    return cursor->threads;
}

void rk_cursor_leave_out(RkCursor *cursor, size_t property, bool is_left_out)
{
    cursor->outputs[property].is_left_out = is_left_out;
}

// Ranges

static bool note_ranges(RkCursor *cursor, const RkChunk *chunk, size_t first_row, GError **error)
{
    for (size_t i = 0; i < cursor->inputs->len; i++) {
        Input *input = &g_array_index(cursor->inputs, Input, i);
        const RkChunkColumn *column = find_column(cursor, chunk, input, error);
        if (!column)
            return false;
        RkValueRange own = {column->minimum, column->maximum, false};
        input->range = first_row == 0 ? own : rk_value_range_join(input->range, own);
    }
    return true;
}

// That of the input which has those values; or `otherwise`, if none does.
static RkValueRange range_of_input(const RkCursor *cursor, const int64_t *values, RkValueRange otherwise)
{
    for (size_t i = 0; i < cursor->inputs->len; i++) {
        const Input *input = &g_array_index(cursor->inputs, Input, i);
        if (input->values != values)
            continue;
        if (!input->renumbering)
            return input->range;
        if (input->range.minimum != input->range.maximum)
            return RK_ANY_VALUE;
        return rk_value_range_of(g_array_index(input->renumbering, uint32_t, input->range.minimum));
    }
    return otherwise;
}

static RkValueRange range_of_threads(const RkCursor *cursor, RkPropertySource source)
{
    const RkThread *threads = (const RkThread *)cursor->recording->threads->data;
    RkValueRange indices = range_of_input(cursor, cursor->threads, RK_ANY_VALUE);
    RkValueRange range = rk_value_range_of(threads[indices.minimum].values[source]);
    for (int64_t i = indices.minimum + 1; i <= indices.maximum; i++)
        range = rk_value_range_join(range, rk_value_range_of(threads[i].values[source]));
    return range;
}

// Follows `derive_time`.
static RkValueRange range_of_time(const RkCursor *cursor, RkPropertySource source)
{
    const RkRecording *recording = cursor->recording;
    RkValueRange range = range_of_input(cursor, cursor->times, RK_ANY_VALUE);
    if (source == RK_SOURCE_PROCESS_TIME)
        return rk_value_range_add(range, -1, range_of_threads(cursor, RK_SOURCE_PROCESS_START));
    range = rk_value_range_add(
        range, 1, rk_value_range_of(source == RK_SOURCE_RAW_TIME ? recording->raw_start : recording->delay));
    int64_t unit = rk_schema_packet(cursor->type)->unit;
    if (cursor->lengths && source == (unit > 0 ? RK_SOURCE_SPAN_END : RK_SOURCE_SPAN_START))
        return rk_value_range_add(range, unit, range_of_input(cursor, cursor->lengths, RK_ANY_VALUE));
    return range;
}

static RkValueRange range_of_output(const RkCursor *cursor, const Output *output, bool has_no_fate)
{
    RkPropertySource source = output->property->source;
    if (!output->room)
        return range_of_input(cursor, output->values, output->range);
    if (output->heap && output->heap->is_of_fate && has_no_fate)
        return rk_value_range_of(0);
    if (output->heap && output->heap->limit < RK_HEAP_EARLY_COLUMNS) {
        RkValueRange limit = range_of_input(cursor, cursor->heap.columns[output->heap->limit], RK_ANY_VALUE);
        return limit.minimum < 0 ? RK_ANY_VALUE : rk_value_range_join(limit, rk_value_range_of(0));
    }
    if (output->heap || output->is_interval || output->region_ids || source == RK_SOURCE_MATCHED_PROCESS)
        return RK_ANY_VALUE;
    if (source < RK_THREAD_SOURCES)
        return range_of_threads(cursor, source);
    if (source == RK_SOURCE_HOST || source == RK_SOURCE_RANK || source == RK_SOURCE_GROUP) {
        int64_t value;
        derive(cursor, source, &value, 1);
        return rk_value_range_of(value);
    }
    return source >= RK_SOURCE_TIME ? range_of_time(cursor, source) : RK_ANY_VALUE;
}

bool rk_cursor_read_ranges(RkCursor *cursor, size_t chunk, RkValueRange *ranges, GError **error)
{
    const RkChunkSpan *span = visit_span(cursor, chunk, note_ranges, error);
    if (!span)
        return false;
    bool has_no_fate = cursor->heap.columns[RK_HEAP_FATE] && rk_fate_reader_has_none(cursor->fates, span);
    for (size_t i = 0; i < cursor->output_count; i++)
        ranges[i] = range_of_output(cursor, &cursor->outputs[i], has_no_fate);
    return true;
}
