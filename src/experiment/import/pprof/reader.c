// protobuf-c unpacks only whole messages, so the profile's outermost fields are taken apart here.
#include "experiment/import/pprof/reader.h"

#include "experiment/base/files.h"
#include "unwind/bytes.h"

#include <inttypes.h>

enum { WIRE_NUMBER = 0, WIRE_BYTES = 2, SAMPLES_FIELD = 2, LAST_KNOWN_FIELD = 16, LABELS_FIELD = 3 };
enum { ENTRY_LIMIT_MIB = 16, TABLES_LIMIT_MIB = 512, BLOCK_SIZE = 1 << 16, VARINT_LIMIT = 10 };

typedef enum { ENTRY_WHOLE, ENTRY_NONE, ENTRY_CUT, ENTRY_BAD, ENTRY_TOO_LARGE } Outcome;

// A field of a message.
typedef struct {
    uint64_t field;
    bool is_number;
    RkBytes whole;
    RkBytes contents; // after its tag and length
} Entry;

static inline Outcome take_varint(RkBytes *bytes, uint64_t *value)
{
    const uint8_t *start = bytes->at;
    *value = rk_bytes_uleb(bytes);
    return bytes->at - start + bytes->failed > VARINT_LIMIT ? ENTRY_BAD : bytes->failed ? ENTRY_CUT : ENTRY_WHOLE;
}

// Steps over the entry only if it is whole.
static inline Outcome take_entry(RkBytes *bytes, Entry *entry)
{
    RkBytes rest = *bytes;
    uint64_t tag, size;
    Outcome outcome = rk_bytes_left(rest) ? take_varint(&rest, &tag) : ENTRY_NONE;
    if (outcome != ENTRY_WHOLE)
        return outcome;
    entry->field = tag >> 3;
    entry->is_number = (tag & 7) == WIRE_NUMBER;
    if (entry->field == 0 || (!entry->is_number && (tag & 7) != WIRE_BYTES))
        return ENTRY_BAD;
    outcome = take_varint(&rest, &size);
    if (outcome != ENTRY_WHOLE)
        return outcome;
    if (!entry->is_number && size > ENTRY_LIMIT_MIB << 20)
        return ENTRY_TOO_LARGE;
    entry->contents = rk_bytes_take(&rest, entry->is_number ? 0 : size);
    if (rest.failed)
        return ENTRY_CUT;
    entry->whole = rk_bytes_take(bytes, rest.at - bytes->at);
    return ENTRY_WHOLE;
}

typedef struct {
    RkBytes unread;
    FILE *rest;
    GByteArray *buffer;
} Input;

// The entry's bytes are valid until the next call.
static Outcome read_entry(Input *input, Entry *entry)
{
    for (size_t added = 1;;) {
        Outcome outcome = take_entry(&input->unread, entry);
        if ((outcome != ENTRY_NONE && outcome != ENTRY_CUT) || added == 0)
            return outcome;
        g_autoptr(GByteArray) old = input->buffer;
        size_t left = rk_bytes_left(input->unread), wanted = MAX(left, BLOCK_SIZE);
        input->buffer = g_byte_array_set_size(g_byte_array_new(), left + wanted);
        if (left > 0)
            memcpy(input->buffer->data, input->unread.at, left);
        added = fread(input->buffer->data + left, 1, wanted, input->rest);
        input->unread = rk_bytes(input->buffer->data, left + added);
    }
}

static void input_clear(Input *input)
{
    g_clear_pointer(&input->buffer, g_byte_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Input, input_clear)

static bool is_valid(RkBytes bytes)
{
    RkPprof__Profile *profile = rk_pprof__profile__unpack(NULL, rk_bytes_left(bytes), bytes.at);
    if (profile)
        rk_pprof__profile__free_unpacked(profile, NULL);
    return profile != NULL;
}

// The format has no magic number. Its first entries must be sound, and hold bytes that no text has.
bool rk_pprof_recognises(const RkImportFile *file)
{
    RkBytes head = rk_bytes(file->head, file->head_size);
    bool is_binary = false;
    for (unsigned count = 0; count < 4; count++) {
        Entry entry;
        Outcome outcome = take_entry(&head, &entry);
        if (outcome != ENTRY_WHOLE)
            return is_binary && (outcome == ENTRY_NONE || (outcome == ENTRY_CUT && count > 1));
        if (entry.field > LAST_KNOWN_FIELD || !is_valid(entry.whole))
            return false;
        for (const uint8_t *byte = entry.whole.at; byte < entry.whole.end; byte++)
            is_binary |= *byte < '\t';
    }
    return is_binary;
}

static bool may_have_labels(RkBytes sample)
{
    Entry entry;
    Outcome outcome;
    do
        outcome = take_entry(&sample, &entry);
    while (outcome == ENTRY_WHOLE && entry.field != LABELS_FIELD);
    return outcome != ENTRY_NONE;
}

static bool fail_entry(const RkPprofReader *reader, Outcome outcome, GError **error)
{
    return rk_fail(error, RK_EXPERIMENT_ERROR_DAMAGED, "%s is damaged at offset %" PRIu64 " of the profile: %s",
                   reader->path, reader->size,
                   outcome == ENTRY_TOO_LARGE ? "an entry is larger than the limit of 16 MiB"
                                              : "this is no entry of a pprof profile");
}

static bool split(RkPprofReader *reader, const RkImportFile *file, GByteArray *tables, GError **error)
{
    g_auto(Input) input = {rk_bytes(file->head, file->head_size), file->rest, NULL};
    Entry entry;
    Outcome outcome;
    while ((outcome = read_entry(&input, &entry)) == ENTRY_WHOLE) {
        size_t size = rk_bytes_left(entry.whole);
        if (entry.field == SAMPLES_FIELD && !entry.is_number) {
            fwrite_unlocked(entry.whole.at, 1, size, reader->samples);
            reader->may_have_labels = reader->may_have_labels || may_have_labels(entry.contents);
        } else if (entry.field == SAMPLES_FIELD || !is_valid(entry.whole)) {
            return fail_entry(reader, ENTRY_BAD, error);
        } else if (entry.field <= LAST_KNOWN_FIELD) {
            g_byte_array_append(tables, entry.whole.at, size);
        }
        reader->size += size;
        if (tables->len > TABLES_LIMIT_MIB << 20)
            return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED,
                           "%s: its locations, functions and names are larger than the limit of %d MiB", reader->path,
                           TABLES_LIMIT_MIB);
    }
    if (ferror(file->rest))
        return rk_fail_errno(error, "read", file->path);
    if (fflush(reader->samples) != 0 || ferror(reader->samples))
        return rk_fail_errno(error, "write a file in", g_get_tmp_dir());
    reader->is_cut = outcome == ENTRY_CUT;
    return outcome == ENTRY_NONE || outcome == ENTRY_CUT || fail_entry(reader, outcome, error);
}

RkPprofReader *rk_pprof_reader_new(const RkImportFile *file, GError **error)
{
    g_autoptr(RkPprofReader) reader = g_new0(RkPprofReader, 1);
    reader->path = file->path;
    reader->texts = g_ptr_array_new_with_free_func(g_free);
    int fd = rk_open_nameless(-1);
    if (fd < 0 || !(reader->samples = fdopen(fd, "w+")))
        return rk_fail_errno_null(error, "create a file in", g_get_tmp_dir());
    g_autoptr(GByteArray) tables = g_byte_array_sized_new(BLOCK_SIZE);
    if (!split(reader, file, tables, error))
        return NULL;
    reader->tables = rk_pprof__profile__unpack(NULL, tables->len, tables->data);
    if (!reader->tables) {
        fail_entry(reader, ENTRY_BAD, error);
        return NULL;
    }
    for (size_t i = 0; i < reader->tables->n_texts; i++) {
        ProtobufCBinaryData text = reader->tables->texts[i];
        g_ptr_array_add(reader->texts, g_strndup(text.len ? (const char *)text.data : "", text.len));
    }
    return g_steal_pointer(&reader);
}

void rk_pprof_reader_free(RkPprofReader *reader)
{
    if (reader->tables)
        rk_pprof__profile__free_unpacked(reader->tables, NULL);
    if (reader->samples)
        fclose(reader->samples);
    g_ptr_array_unref(reader->texts);
    g_free(reader);
}

// Most samples are unpacked here, without a call of malloc.
typedef struct {
    size_t used;
    max_align_t cells[256];
} Arena;

static void *arena_allocate(void *data, size_t size)
{
    Arena *arena = data;
    size_t count = size / sizeof *arena->cells + 1;
    if (count > G_N_ELEMENTS(arena->cells) - arena->used)
        return g_malloc(size);
    arena->used += count;
    return &arena->cells[arena->used - count];
}

static void arena_free(void *data, void *block)
{
    if ((uintptr_t)block - (uintptr_t)data >= sizeof(Arena))
        g_free(block);
}

bool rk_pprof_each_sample(RkPprofReader *reader, RkPprofVisit visit, void *context, GError **error)
{
    rewind(reader->samples);
    g_auto(Input) input = {.rest = reader->samples};
    Arena arena;
    ProtobufCAllocator allocator = {arena_allocate, arena_free, &arena};
    Entry entry;
    for (uint64_t number = 1; read_entry(&input, &entry) == ENTRY_WHOLE; number++) {
        arena.used = 0;
        RkPprof__Sample *sample =
            rk_pprof__sample__unpack(&allocator, rk_bytes_left(entry.contents), entry.contents.at);
        bool is_visited = sample ? visit(context, sample, error)
                                 : rk_fail(error, RK_EXPERIMENT_ERROR_DAMAGED, "it cannot be decoded");
        if (sample)
            rk_pprof__sample__free_unpacked(sample, &allocator);
        if (!is_visited) {
            g_prefix_error(error, "%s: sample %" PRIu64 ": ", reader->path, number);
            return false;
        }
    }
    return !ferror(reader->samples) || rk_fail_errno(error, "read a file in", g_get_tmp_dir());
}

const char *rk_pprof_text(const RkPprofReader *reader, int64_t index)
{
    return index > 0 && index < reader->texts->len ? reader->texts->pdata[index] : "";
}

RkValueKind rk_pprof_unit(const char *unit, int64_t *scale)
{
    static const struct {
        const char *name, *symbol;
        RkValueKind kind;
        int64_t scale;
    } units[] = {
        {"nanosecond", "ns", RK_VALUE_NANOSECONDS, 1},
        {"microsecond", "us", RK_VALUE_NANOSECONDS, 1000},
        {"millisecond", "ms", RK_VALUE_NANOSECONDS, 1000000},
        {"second", "s", RK_VALUE_NANOSECONDS, 1000000000},
        {"byte", "b", RK_VALUE_BYTES, 1},
        {"kilobyte", "kb", RK_VALUE_BYTES, 1 << 10},
        {"megabyte", "mb", RK_VALUE_BYTES, 1 << 20},
        {"gigabyte", "gb", RK_VALUE_BYTES, 1 << 30},
    };
    g_autofree char *word = g_ascii_strdown(unit, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        const char *ending = g_str_has_prefix(word, units[i].name) ? word + strlen(units[i].name) : "-";
        if (!*ending || g_str_equal(ending, "s") || g_str_equal(word, units[i].symbol)) {
            *scale = units[i].scale;
            return units[i].kind;
        }
    }
    *scale = 1;
    return RK_VALUE_NUMBER;
}
