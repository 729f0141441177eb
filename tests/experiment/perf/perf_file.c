#include "experiment/perf/perf_file.h"

#include <zstd.h>

enum { FEATURE_BUILD_IDS = 2, FEATURE_EVENTS = 12, HEADER_SIZE = 104, SECTION_SIZE = 16 };
enum { TOOL_ATTR = 64, TOOL_BUILD_ID = 67, TOOL_ROUND = 68, TOOL_FEATURE = 80, TOOL_ZSTD = 81, TOOL_ZSTD_PADDED = 83 };

PerfFile *perf_file_new(void)
{
    PerfFile *file = g_new0(PerfFile, 1);
    file->attrs = g_array_new(false, true, sizeof(struct perf_event_attr));
    file->names = g_ptr_array_new();
    file->records = g_byte_array_new();
    file->pid = file->tid = 10;
    return file;
}

void perf_file_free(PerfFile *file)
{
    for (size_t i = 0; i < FEATURES; i++)
        g_clear_pointer(&file->features[i], g_byte_array_unref);
    g_array_unref(file->attrs);
    g_ptr_array_unref(file->names);
    g_byte_array_unref(file->records);
    g_free(file);
}

void put(GByteArray *bytes, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++, value >>= 8)
        g_byte_array_append(bytes, &(uint8_t){value}, 1);
}

void put_string(GByteArray *bytes, const char *text)
{
    put(bytes, strlen(text) + 1, 4);
    g_byte_array_append(bytes, (const uint8_t *)text, strlen(text) + 1);
}

static void put_header(GByteArray *bytes, uint32_t type, uint16_t misc, size_t body_size)
{
    struct perf_event_header header = {type, misc, sizeof header + body_size};
    g_byte_array_append(bytes, (const uint8_t *)&header, sizeof header);
}

static void put_name(const PerfFile *file, GByteArray *body, const char *name)
{
    g_byte_array_append(body, (const uint8_t *)name, strlen(name) + 1);
    put(body, 0, file->is_hiperf ? 0 : -body->len % 8);
}

struct perf_event_attr *add_event(PerfFile *file, uint32_t type, uint64_t config, const char *name)
{
    struct perf_event_attr attr = {.type = type,
                                   .size = sizeof attr,
                                   .config = config,
                                   .sample_period = 1,
                                   .sample_type = USUAL_FIELDS | PERF_SAMPLE_CALLCHAIN,
                                   .mmap2 = true,
                                   .sample_id_all = !file->is_hiperf};
    g_array_append_val(file->attrs, attr);
    g_ptr_array_add(file->names, (char *)name);
    return &g_array_index(file->attrs, struct perf_event_attr, file->attrs->len - 1);
}

GByteArray *feature(PerfFile *file, unsigned number)
{
    return file->features[number] = file->features[number] ? file->features[number] : g_byte_array_new();
}

void add_build_id(PerfFile *file, const char *path, const char *digits)
{
    g_autoptr(GByteArray) body = g_byte_array_new();
    put(body, -1, 4);
    for (; *digits; digits += 2)
        put(body, g_ascii_xdigit_value(digits[0]) << 4 | g_ascii_xdigit_value(digits[1]), 1);
    put(body, 0, 4 + 24 - body->len);
    put_name(file, body, path);
    put_header(feature(file, FEATURE_BUILD_IDS), TOOL_BUILD_ID, PERF_RECORD_MISC_USER, body->len);
    g_byte_array_append(feature(file, FEATURE_BUILD_IDS), body->data, body->len);
}

void add_record(PerfFile *file, uint32_t type, uint16_t misc, const void *body, size_t size)
{
    uint64_t trailer[] = {(uint64_t)file->tid << 32 | file->pid, file->time, file->cpu, file->event + 1};
    size_t trailer_size = type != PERF_RECORD_SAMPLE && type < TOOL_ATTR && !file->is_hiperf ? sizeof trailer : 0;
    put_header(file->records, type, misc, size + trailer_size);
    g_byte_array_append(file->records, body, size);
    g_byte_array_append(file->records, (const uint8_t *)trailer, trailer_size);
}

void add_round(PerfFile *file)
{
    add_record(file, TOOL_ROUND, 0, "", 0);
}

void add_mapping(PerfFile *file, uint16_t mode, uint64_t start, uint64_t size, uint64_t offset, const char *path)
{
    g_autoptr(GByteArray) body = g_byte_array_new();
    uint64_t words[] = {(uint64_t)file->tid << 32 | file->pid, start, size, offset};
    put_name(file, g_byte_array_append(body, (const uint8_t *)words, sizeof words), path);
    add_record(file, PERF_RECORD_MMAP, mode, body->data, body->len);
}

void add_name(PerfFile *file, uint16_t misc, const char *name)
{
    g_autoptr(GByteArray) body = g_byte_array_new();
    put(body, (uint64_t)file->tid << 32 | file->pid, 8);
    put_name(file, body, name);
    add_record(file, PERF_RECORD_COMM, misc, body->data, body->len);
}

void add_fork(PerfFile *file, uint32_t pid, uint32_t tid)
{
    add_record(file, PERF_RECORD_FORK, 0,
               WORDS((uint64_t)file->pid << 32 | pid, (uint64_t)file->tid << 32 | tid, file->time));
}

void add_raw_sample(PerfFile *file, uint16_t mode, uint64_t ip, uint64_t period, const void *rest, size_t size)
{
    uint64_t words[] = {file->event + 1, ip, (uint64_t)file->tid << 32 | file->pid, file->time, file->cpu, period};
    g_autoptr(GByteArray) body = g_byte_array_append(g_byte_array_new(), (const uint8_t *)words, sizeof words);
    g_byte_array_append(body, rest, size);
    add_record(file, PERF_RECORD_SAMPLE, mode, body->data, body->len);
}

void add_chain(PerfFile *file, uint64_t period, const uint64_t *chain, size_t size)
{
    g_autoptr(GByteArray) rest = g_byte_array_new();
    put(rest, size / 8, 8);
    g_byte_array_append(rest, (const uint8_t *)chain, size);
    add_raw_sample(file, chain[0] == KERNEL ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER, chain[1], period,
                   rest->data, rest->len);
}

void compress_records(PerfFile *file, size_t piece, bool is_padded)
{
    g_autoptr(GByteArray) plain = g_steal_pointer(&file->records);
    g_autofree uint8_t *packed = g_malloc(ZSTD_compressBound(plain->len));
    size_t size = ZSTD_compress(packed, ZSTD_compressBound(plain->len), plain->data, plain->len, 1);
    file->records = g_byte_array_new();
    for (size_t at = 0; at < size; at += piece) {
        size_t length = MIN(piece, size - at), padding = is_padded ? -length % 8 : 0;
        put_header(file->records, is_padded ? TOOL_ZSTD_PADDED : TOOL_ZSTD, 0, (is_padded ? 8 : 0) + length + padding);
        put(file->records, length, is_padded ? 8 : 0);
        put(g_byte_array_append(file->records, packed + at, length), 0, padding);
    }
}

static void put_attr(GByteArray *bytes, const PerfFile *file, size_t event)
{
    g_byte_array_append(bytes, (const uint8_t *)&g_array_index(file->attrs, struct perf_event_attr, event),
                        sizeof(struct perf_event_attr));
}

static void describe_events(PerfFile *file)
{
    GByteArray *bytes = g_byte_array_set_size(feature(file, FEATURE_EVENTS), 0);
    put(bytes, file->attrs->len, 4);
    put(bytes, sizeof(struct perf_event_attr), 4);
    for (size_t i = 0; i < file->attrs->len; i++) {
        put_attr(bytes, file, i);
        put(bytes, 1, 4);
        put_string(bytes, file->names->pdata[i]);
        put(bytes, i + 1, 8);
    }
}

static void put_section(GByteArray *bytes, uint64_t offset, uint64_t size)
{
    put(bytes, offset, 8);
    put(bytes, size, 8);
}

GByteArray *file_form(PerfFile *file)
{
    describe_events(file);
    size_t count = file->attrs->len, entry_size = sizeof(struct perf_event_attr) + SECTION_SIZE;
    size_t events = HEADER_SIZE + 8 * count, data = events + entry_size * count, next = data + file->records->len;
    GByteArray *bytes = g_byte_array_append(g_byte_array_new(), (const uint8_t *)"PERFILE2", 8);
    put_section(bytes, HEADER_SIZE, entry_size);
    put_section(bytes, events, data - events);
    put_section(bytes, data, file->records->len);
    put_section(bytes, 0, 0);
    uint8_t bits[FEATURES / 8] = {0};
    for (size_t i = 0; i < FEATURES; i++) {
        bits[i / 8] |= !!file->features[i] << i % 8;
        next += file->features[i] ? SECTION_SIZE : 0;
    }
    g_byte_array_append(bytes, bits, sizeof bits);
    for (size_t i = 0; i < count; i++)
        put(bytes, i + 1, 8);
    for (size_t i = 0; i < count; i++) {
        put_attr(bytes, file, i);
        put_section(bytes, HEADER_SIZE + 8 * i, 8);
    }
    g_byte_array_append(bytes, file->records->data, file->records->len);
    for (size_t i = 0; i < FEATURES; i++) {
        if (file->features[i]) {
            put_section(bytes, next, file->features[i]->len);
            next += file->features[i]->len;
        }
    }
    for (size_t i = 0; i < FEATURES; i++)
        if (file->features[i])
            g_byte_array_append(bytes, file->features[i]->data, file->features[i]->len);
    return bytes;
}

GByteArray *pipe_form(PerfFile *file)
{
    describe_events(file);
    GByteArray *bytes = g_byte_array_append(g_byte_array_new(), (const uint8_t *)"PERFILE2", 8);
    put(bytes, 16, 8);
    for (size_t i = 0; i < file->attrs->len; i++) {
        put_header(bytes, TOOL_ATTR, 0, sizeof(struct perf_event_attr) + 8);
        put_attr(bytes, file, i);
        put(bytes, i + 1, 8);
    }
    for (size_t i = 0; i < FEATURES; i++) {
        if (file->features[i]) {
            put_header(bytes, TOOL_FEATURE, 0, 8 + file->features[i]->len);
            put(bytes, i, 8);
            g_byte_array_append(bytes, file->features[i]->data, file->features[i]->len);
        }
    }
    return g_byte_array_append(bytes, file->records->data, file->records->len);
}

static void put_varint(GByteArray *bytes, unsigned field, uint64_t value)
{
    put(bytes, field << 3, 1);
    for (; value >= 0x80; value >>= 7)
        put(bytes, value | 0x80, 1);
    put(bytes, value, 1);
}

// Of fewer than 128 bytes.
static void put_delimited(GByteArray *bytes, unsigned field, const void *data, size_t size)
{
    put(bytes, field << 3 | 2, 1);
    put(bytes, size, 1);
    g_byte_array_append(bytes, data, size);
}

void add_simpleperf_symbol(PerfFile *file, SimpleperfForm form, const SimpleperfSymbol *symbol)
{
    enum { MODULE = 1, ELF_FILE = 2, SIZE = 32 };
    bool has_offset = form != WITHOUT_OFFSETS && (symbol->type == MODULE || symbol->type == ELF_FILE);
    g_autoptr(GByteArray) entry = g_byte_array_new(), function = g_byte_array_new(), place = g_byte_array_new();
    if (form == IN_PROTOBUF) {
        put_delimited(entry, 1, symbol->path, strlen(symbol->path));
        put_varint(entry, 2, symbol->type);
        put_varint(entry, 3, symbol->code_address);
        put_varint(function, 1, symbol->address);
        put_varint(function, 2, SIZE);
        put_delimited(function, 3, symbol->name, strlen(symbol->name));
        put_delimited(entry, 4, function->data, function->len);
        put_varint(place, 1, symbol->code_offset);
        if (has_offset)
            put_delimited(entry, symbol->type == MODULE ? 7 : 6, place->data, place->len);
    } else {
        g_byte_array_append(entry, (const uint8_t *)symbol->path, strlen(symbol->path) + 1);
        put(entry, symbol->type, 4);
        put(entry, symbol->code_address, 8);
        put(entry, 1, 4);
        put(entry, symbol->address, 8);
        put(entry, SIZE, 4);
        g_byte_array_append(entry, (const uint8_t *)symbol->name, strlen(symbol->name) + 1);
        if (has_offset)
            put(entry, symbol->code_offset, 8);
    }
    GByteArray *table = feature(file, form == IN_PROTOBUF ? FEATURE_FILE2 : FEATURE_FILE);
    put(table, entry->len, 4);
    g_byte_array_append(table, entry->data, entry->len);
}
