#include "experiment/import/perf/file/header.h"

#include "experiment/base/error.h"
#include "symbols/elf/elf_file.h"

#include <inttypes.h>

enum {
    PIPE_HEADER_SIZE = 16,
    SHORT_HEADER_SIZE = 72,
    FILE_HEADER_SIZE = 104,
    SECTION_SIZE = 16,
    EVENT_LIMIT = 1 << 14
};

enum {
    RECORD_ATTR = 64,
    RECORD_EVENT_TYPE = 65,
    RECORD_BUILD_ID = 67,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_SIMPLEPERF_IDS = 32774
};

enum {
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST = 3,
    FEATURE_RELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_MACHINE = 6,
    FEATURE_PROCESSOR = 8,
    FEATURE_COMMAND = 11,
    FEATURE_EVENTS = 12,
    FEATURE_FOLDER = 24,
    FEATURE_SIMPLEPERF_FILE = 128,
    FEATURE_SIMPLEPERF_FACTS = 129,
    FEATURE_SIMPLEPERF_FILE2 = 132,
    FEATURE_HIPERF_SYMBOLS = 192,
    FEATURE_HIPERF_DATE = 194,
    FEATURE_HIPERF_OFF_CPU = 195,
    FEATURE_HIPERF_STACKS = 197,
    FEATURES = 256,
};

typedef struct {
    uint64_t offset, size;
} Section;

static Section take_section(RkBytes *fields)
{
    uint64_t offset = rk_bytes_u64(fields);
    return (Section){offset, rk_bytes_u64(fields)};
}

static RkBytes fields_of(GBytes *bytes)
{
    return rk_bytes(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static const char *keep(RkPerfHeader *header, const char *text)
{
    return g_string_chunk_insert_const(header->texts, text);
}

const RkPerfEvent *rk_perf_header_event(const RkPerfHeader *header, uint64_t id)
{
    return g_hash_table_lookup(header->events_by_id, GSIZE_TO_POINTER(id));
}

static bool add_event(RkPerfHeader *header, RkBytes attr, RkBytes ids)
{
    if (rk_bytes_left(attr) < PERF_ATTR_SIZE_VER0 || header->events->len == EVENT_LIMIT)
        return false;
    RkPerfEvent *event = g_new0(RkPerfEvent, 1);
    memcpy(&event->attr, attr.at, MIN(rk_bytes_left(attr), sizeof event->attr));
    event->index = header->events->len;
    g_ptr_array_add(header->events, event);
    while (rk_bytes_left(ids) >= sizeof(uint64_t))
        g_hash_table_insert(header->events_by_id, GSIZE_TO_POINTER(rk_bytes_u64(&ids)), event);
    return true;
}

static bool add_build_id(RkPerfHeader *header, uint16_t misc, RkBytes body)
{
    enum { LONGEST = 20, ROOM = 24, HAS_SIZE = 1 << 15 };
    rk_bytes_u32(&body);
    RkBytes id = rk_bytes_take(&body, ROOM);
    const char *path = rk_bytes_text(&body);
    if (body.failed)
        return false;
    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    g_autofree char *digits = rk_build_id_text(id.at, misc & HAS_SIZE ? MIN(id.at[LONGEST], LONGEST) : LONGEST);
    if (mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER && digits[strspn(digits, "0")])
        g_hash_table_insert(header->build_ids, rk_unconst(keep(header, path)), rk_unconst(keep(header, digits)));
    return true;
}

static void read_build_ids(RkPerfHeader *header, RkBytes *fields)
{
    while (rk_bytes_remain(fields)) {
        rk_bytes_u32(fields);
        uint16_t misc = rk_bytes_unsigned(fields, sizeof misc), size = rk_bytes_unsigned(fields, sizeof size);
        if (!add_build_id(header, misc, rk_bytes_take(fields, size - sizeof(struct perf_event_header))))
            fields->failed = true;
    }
}

static void read_command(RkPerfHeader *header, RkBytes *fields)
{
    g_autoptr(GString) command = g_string_new(NULL);
    for (uint32_t words = header->is_hiperf ? 1 : rk_bytes_u32(fields); words > 0 && !fields->failed; words--)
        g_string_append_printf(command, "%s%s", command->len ? " " : "", rk_perf_take_string(fields));
    header->command = keep(header, command->str);
}

static void read_event_names(RkPerfHeader *header, RkBytes *fields)
{
    uint32_t count = rk_bytes_u32(fields), attr_size = rk_bytes_u32(fields);
    for (uint32_t i = 0; i < count && !fields->failed; i++) {
        rk_bytes_take(fields, attr_size);
        uint32_t id_count = rk_bytes_u32(fields);
        const char *name = rk_perf_take_string(fields);
        RkBytes ids = rk_bytes_take_array(fields, id_count, sizeof(uint64_t));
        const RkPerfEvent *owner = id_count ? rk_perf_header_event(header, rk_bytes_u64(&ids)) : NULL;
        size_t index = owner ? owner->index : i;
        if (index < header->events->len && *name)
            ((RkPerfEvent *)header->events->pdata[index])->name = keep(header, name);
    }
}

// A line for each event: its name, type and config, joined by commas.
static void name_events(RkPerfHeader *header, const char *list)
{
    for (size_t i = 0; i < header->events->len && *list; i++) {
        g_autofree char *name = g_strndup(list, strcspn(list, ",\n"));
        if (*name)
            ((RkPerfEvent *)header->events->pdata[i])->name = keep(header, name);
        list += strcspn(list, "\n");
        list += *list != '\0';
    }
}

// Keys and values in turn, each ended by a zero byte.
static void read_simpleperf_facts(RkPerfHeader *header, RkBytes *fields)
{
    while (rk_bytes_remain(fields)) {
        const char *key = rk_bytes_text(fields);
        const char *value = rk_bytes_text(fields);
        if (g_str_equal(key, "event_type_info"))
            name_events(header, value);
    }
}

static const char **text_of_feature(RkPerfHeader *header, uint64_t feature)
{
    const char **texts[] = {[FEATURE_HOST] = &header->host,
                            [FEATURE_RELEASE] = &header->release,
                            [FEATURE_VERSION] = &header->version,
                            [FEATURE_MACHINE] = &header->machine,
                            [FEATURE_PROCESSOR] = &header->processor};
    return feature == FEATURE_HIPERF_DATE ? &header->date : feature < G_N_ELEMENTS(texts) ? texts[feature] : NULL;
}

static bool add_feature(RkPerfHeader *header, uint64_t feature, RkBytes fields)
{
    const char **text = text_of_feature(header, feature);
    if (!rk_bytes_left(fields)) // perf could not find it out
        return !fields.failed;
    if (text)
        *text = keep(header, rk_perf_take_string(&fields));
    else if (feature == FEATURE_BUILD_IDS)
        read_build_ids(header, &fields);
    else if (feature == FEATURE_COMMAND)
        read_command(header, &fields);
    else if (feature == FEATURE_EVENTS)
        read_event_names(header, &fields);
    else if (feature == FEATURE_SIMPLEPERF_FACTS)
        read_simpleperf_facts(header, &fields);
    return !fields.failed;
}

static bool add_attr_record(RkPerfHeader *header, RkBytes body)
{
    RkBytes start = body;
    rk_bytes_u32(&start);
    uint32_t size = rk_bytes_u32(&start);
    RkBytes attr = rk_bytes_take(&body, size ? size : PERF_ATTR_SIZE_VER0);
    return add_event(header, attr, body);
}

// Old versions of perf name their tracepoints so.
static bool add_event_type(RkPerfHeader *header, RkBytes body)
{
    uint64_t config = rk_bytes_u64(&body);
    g_autofree char *name = g_strndup((const char *)body.at, rk_bytes_left(body));
    for (size_t i = 0; i < header->events->len; i++) {
        RkPerfEvent *event = header->events->pdata[i];
        if (event->attr.type == PERF_TYPE_TRACEPOINT && event->attr.config == config && !event->name)
            event->name = keep(header, name);
    }
    return !body.failed;
}

static bool update_event(RkPerfHeader *header, RkBytes body)
{
    enum { NAME = 2 };
    uint64_t what = rk_bytes_u64(&body);
    RkPerfEvent *event = g_hash_table_lookup(header->events_by_id, GSIZE_TO_POINTER(rk_bytes_u64(&body)));
    if (what == NAME && event)
        event->name = keep(header, rk_bytes_text(&body));
    return !body.failed;
}

// The ids of events that were opened after the header was written, each with its event's index.
static bool add_ids(RkPerfHeader *header, RkBytes body)
{
    for (uint64_t count = rk_bytes_u64(&body); count > 0 && !body.failed; count--) {
        uint64_t index = rk_bytes_u64(&body), id = rk_bytes_u64(&body);
        if (index < header->events->len)
            g_hash_table_insert(header->events_by_id, GSIZE_TO_POINTER(id), header->events->pdata[index]);
    }
    return !body.failed;
}

bool rk_perf_header_add_record(RkPerfHeader *header, uint32_t type, uint16_t misc, RkBytes body)
{
    switch (type) {
    case RECORD_ATTR:
        return !header->is_pipe || add_attr_record(header, body);
    case RECORD_EVENT_TYPE:
        return add_event_type(header, body);
    case RECORD_BUILD_ID:
        return add_build_id(header, misc, body);
    case RECORD_EVENT_UPDATE:
        return update_event(header, body);
    case RECORD_SIMPLEPERF_IDS:
        return add_ids(header, body);
    case RECORD_FEATURE: {
        uint64_t feature = rk_bytes_u64(&body);
        return add_feature(header, feature, body);
    }
    default:
        return true;
    }
}

static bool read_events(RkPerfHeader *header, RkPerfInput *input, Section list, uint64_t entry_size, GError **error)
{
    if (entry_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE || list.size % entry_size != 0 || list.size == 0)
        return rk_perf_damaged(input->path, PIPE_HEADER_SIZE, error,
                               "%" PRIu64 " bytes are no list of events of %" PRIu64 " bytes each", list.size,
                               entry_size);
    g_autoptr(GBytes) bytes = rk_perf_input_section(input, list.offset, list.size, "its list of events", error);
    if (!bytes)
        return false;
    uint64_t room = input->size;
    for (RkBytes entries = fields_of(bytes); rk_bytes_left(entries);) {
        RkBytes attr = rk_bytes_take(&entries, entry_size - SECTION_SIZE);
        Section place = take_section(&entries);
        g_autoptr(GBytes) ids = rk_perf_input_section(input, place.offset, place.size, "the ids of its events", error);
        if (!ids)
            return false;
        if (__builtin_sub_overflow(room, place.size, &room))
            return rk_perf_damaged(input->path, place.offset, error, "the ids of its events overlap");
        if (!add_event(header, attr, fields_of(ids)))
            return rk_perf_damaged(input->path, list.offset, error, "it lists more than %d events", EVENT_LIMIT);
    }
    return true;
}

static bool has_feature(const uint8_t *bits, unsigned feature)
{
    return bits[feature / 8] >> feature % 8 & 1;
}

static bool read_feature(RkPerfHeader *header, RkPerfInput *input, unsigned feature, Section place, GError **error)
{
    bool has_symbols =
        feature == FEATURE_HIPERF_SYMBOLS || feature == FEATURE_SIMPLEPERF_FILE || feature == FEATURE_SIMPLEPERF_FILE2;
    bool is_wanted = text_of_feature(header, feature) || feature == FEATURE_BUILD_IDS || feature == FEATURE_COMMAND ||
                     feature == FEATURE_EVENTS || feature == FEATURE_SIMPLEPERF_FACTS || has_symbols ||
                     feature == FEATURE_HIPERF_STACKS;
    if (!is_wanted)
        return true;
    g_autoptr(GBytes) bytes = rk_perf_input_section(input, place.offset, place.size, "a part of its header", error);
    if (!bytes)
        return false;
    if (has_symbols) {
        g_clear_pointer(&header->symbol_tables, g_bytes_unref);
        header->symbol_form = feature == FEATURE_HIPERF_SYMBOLS    ? RK_SYMBOLS_HIPERF
                              : feature == FEATURE_SIMPLEPERF_FILE ? RK_SYMBOLS_SIMPLEPERF
                                                                   : RK_SYMBOLS_SIMPLEPERF_PROTOBUF;
        header->symbol_tables = g_bytes_ref(bytes);
        header->symbol_tables_offset = place.offset;
    } else if (feature == FEATURE_HIPERF_STACKS) {
        header->stack_tables = g_bytes_ref(bytes);
        header->stack_tables_offset = place.offset;
    }
    return add_feature(header, feature, fields_of(bytes)) ||
           rk_perf_damaged(input->path, place.offset, error, "part %u of the header is shorter than its contents",
                           feature);
}

// Each feature that is present has a section, and the list of these follows the records.
static bool read_features(RkPerfHeader *header, RkPerfInput *input, const uint8_t *bits, GError **error)
{
    uint64_t offset = header->data_end;
    for (unsigned feature = 0; feature < FEATURES; feature++) {
        if (!has_feature(bits, feature))
            continue;
        g_autoptr(GError) failure = NULL;
        g_autoptr(GBytes) entry = rk_perf_input_section(input, offset, SECTION_SIZE, "its header", &failure);
        if (entry) {
            RkBytes fields = fields_of(entry);
            read_feature(header, input, feature, take_section(&fields), &failure);
            offset += SECTION_SIZE;
        }
        if (g_error_matches(failure, RK_EXPERIMENT_ERROR, RK_EXPERIMENT_ERROR_CUT)) {
            header->lacks_features = true;
        } else if (failure) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
    }
    return true;
}

static bool read_file_form(RkPerfHeader *header, RkPerfInput *input, uint64_t size, GError **error)
{
    if (size != SHORT_HEADER_SIZE && size < FILE_HEADER_SIZE)
        return rk_perf_damaged(input->path, sizeof(uint64_t), error, "no header has %" PRIu64 " bytes", size);
    g_autoptr(GBytes) bytes = rk_perf_input_section(input, 0, MIN(size, FILE_HEADER_SIZE), "a whole header", error);
    if (!bytes)
        return false;
    RkBytes fields = fields_of(bytes);
    rk_bytes_take(&fields, PIPE_HEADER_SIZE);
    uint64_t entry_size = rk_bytes_u64(&fields);
    Section events = take_section(&fields), data = take_section(&fields);
    take_section(&fields);
    uint8_t bits[FEATURES / 8] = {0};
    memcpy(bits, fields.at, rk_bytes_left(fields));
    for (unsigned feature = FEATURE_HIPERF_SYMBOLS; feature < FEATURES; feature++)
        header->is_hiperf |= has_feature(bits, feature);
    header->is_off_cpu = has_feature(bits, FEATURE_HIPERF_OFF_CPU);
    g_autofree char *sibling = g_strconcat(input->path, ".0", NULL);
    if (has_feature(bits, FEATURE_FOLDER) && g_file_test(sibling, G_FILE_TEST_EXISTS))
        return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED,
                       "%s is one file of a folder that `perf record --threads` wrote; record without that option",
                       input->path);

    header->is_unfinished = data.size == 0;
    if (data.offset < MIN(size, FILE_HEADER_SIZE) || data.size >= UINT64_MAX - data.offset)
        return rk_perf_damaged(input->path, 0, error, "the header gives the records an impossible place");
    if (!header->is_unfinished)
        header->data_end = data.offset + data.size;
    return read_events(header, input, events, entry_size, error) &&
           (header->is_unfinished || read_features(header, input, bits, error)) &&
           rk_perf_input_seek(input, data.offset, error);
}

bool rk_perf_header_read(RkPerfHeader *header, RkPerfInput *input, GError **error)
{
    *header = (RkPerfHeader){
        .texts = g_string_chunk_new(1 << 12),
        .events = g_ptr_array_new_with_free_func(g_free),
        .events_by_id = g_hash_table_new(NULL, NULL),
        .build_ids = g_hash_table_new(g_str_hash, g_str_equal),
        .data_end = UINT64_MAX,
    };
    header->host = header->release = header->machine = header->processor = "";
    header->command = header->version = header->date = "";
    uint8_t start[PIPE_HEADER_SIZE];
    ssize_t count = rk_perf_input_read(input, start, sizeof start, error);
    if (count < 0)
        return false;
    RkBytes fields = rk_bytes(start, count);
    uint64_t size = take_section(&fields).size;
    if (fields.failed)
        return rk_fail(error, RK_EXPERIMENT_ERROR_CUT, "%s is cut short: it ends at offset %zd, without a whole header",
                       input->path, count);
    header->is_pipe = size == PIPE_HEADER_SIZE;
    return header->is_pipe || read_file_form(header, input, size, error);
}

void rk_perf_header_clear(RkPerfHeader *header)
{
    g_clear_pointer(&header->symbol_tables, g_bytes_unref);
    g_clear_pointer(&header->stack_tables, g_bytes_unref);
    g_clear_pointer(&header->build_ids, g_hash_table_unref);
    g_clear_pointer(&header->events_by_id, g_hash_table_unref);
    g_clear_pointer(&header->events, g_ptr_array_unref);
    g_clear_pointer(&header->texts, g_string_chunk_free);
}
