// protobuf-c unpacks only whole messages, so the profile's outermost fields are taken apart here.
#include "experiment/import/pprof/reader.h"

#include "experiment/base/files.h"

#include <inttypes.h>

enum { WIRE_NUMBER = 0, WIRE_BYTES = 2, SAMPLES_FIELD = 2, LAST_KNOWN_FIELD = 16 };
enum { ENTRY_LIMIT_MIB = 16, TABLES_LIMIT_MIB = 512, BLOCK_SIZE = 1 << 16, VARINT_LIMIT = 10 };

typedef struct {
    const char *head;
    size_t head_size;
    FILE *rest; // or NULL
} Input;

typedef enum { ENTRY_WHOLE, ENTRY_NONE, ENTRY_CUT, ENTRY_BAD, ENTRY_TOO_LARGE } Outcome;

typedef struct {
    uint64_t field;
    bool is_number;
    size_t start; // of its contents, after its tag and length
} Entry;

static size_t take(Input *input, GByteArray *bytes, size_t size)
{
    size_t old = bytes->len, taken = MIN(size, input->head_size);
    g_byte_array_set_size(bytes, old + size);
    if (taken > 0) {
        memcpy(bytes->data + old, input->head, taken);
        input->head += taken;
        input->head_size -= taken;
    }
    if (input->rest)
        taken += fread_unlocked(bytes->data + old + taken, 1, size - taken, input->rest);
    g_byte_array_set_size(bytes, old + taken);
    return taken;
}

static Outcome take_varint(Input *input, GByteArray *bytes, uint64_t *value)
{
    *value = 0;
    for (unsigned i = 0; i < VARINT_LIMIT; i++) {
        if (!take(input, bytes, 1))
            return bytes->len ? ENTRY_CUT : ENTRY_NONE;
        uint64_t byte = bytes->data[bytes->len - 1];
        *value |= (byte & 0x7f) << 7 * i;
        if (byte < 0x80)
            return ENTRY_WHOLE;
    }
    return ENTRY_BAD;
}

static Outcome take_entry(Input *input, GByteArray *bytes, Entry *entry)
{
    uint64_t tag, size;
    g_byte_array_set_size(bytes, 0);
    Outcome outcome = take_varint(input, bytes, &tag);
    if (outcome != ENTRY_WHOLE)
        return outcome;
    *entry = (Entry){.field = tag >> 3, .is_number = (tag & 7) == WIRE_NUMBER};
    if (entry->field == 0 || (!entry->is_number && (tag & 7) != WIRE_BYTES))
        return ENTRY_BAD;
    outcome = take_varint(input, bytes, &size);
    if (outcome != ENTRY_WHOLE || entry->is_number)
        return outcome;
    if (size > ENTRY_LIMIT_MIB << 20)
        return ENTRY_TOO_LARGE;
    entry->start = bytes->len;
    for (size_t taken; size > 0; size -= taken)
        if (!(taken = take(input, bytes, MIN(size, BLOCK_SIZE))))
            return ENTRY_CUT;
    return ENTRY_WHOLE;
}

static bool is_valid(const GByteArray *bytes)
{
    RkPprof__Profile *profile = rk_pprof__profile__unpack(NULL, bytes->len, bytes->data);
    if (profile)
        rk_pprof__profile__free_unpacked(profile, NULL);
    return profile != NULL;
}

// The format has no magic number. Its first entries must be sound, and hold bytes that no text has.
bool rk_pprof_recognises(const RkImportFile *file)
{
    Input input = {file->head, file->head_size, NULL};
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    bool is_binary = false;
    for (unsigned count = 0; count < 4; count++) {
        Entry entry;
        Outcome outcome = take_entry(&input, bytes, &entry);
        if (outcome != ENTRY_WHOLE)
            return is_binary && (outcome == ENTRY_NONE || (outcome == ENTRY_CUT && count > 1));
        if (entry.field > LAST_KNOWN_FIELD || !is_valid(bytes))
            return false;
        for (size_t i = 0; i < bytes->len; i++)
            is_binary |= bytes->data[i] < '\t';
    }
    return is_binary;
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
    Input input = {file->head, file->head_size, file->rest};
    GByteArray *bytes = reader->entry;
    Entry entry;
    Outcome outcome;
    for (; (outcome = take_entry(&input, bytes, &entry)) == ENTRY_WHOLE; reader->size += bytes->len) {
        if (entry.field == SAMPLES_FIELD && !entry.is_number)
            fwrite_unlocked(bytes->data, 1, bytes->len, reader->samples);
        else if (entry.field == SAMPLES_FIELD || !is_valid(bytes))
            return fail_entry(reader, ENTRY_BAD, error);
        else if (entry.field <= LAST_KNOWN_FIELD)
            g_byte_array_append(tables, bytes->data, bytes->len);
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
    reader->entry = g_byte_array_new();
    reader->texts = g_ptr_array_new_with_free_func(g_free);
    int fd = rk_open_nameless(-1);
    if (fd < 0 || !(reader->samples = fdopen(fd, "w+"))) {
        rk_fail_errno(error, "create a file in", g_get_tmp_dir());
        return NULL;
    }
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
    g_byte_array_unref(reader->entry);
    g_ptr_array_unref(reader->texts);
    g_free(reader);
}

bool rk_pprof_each_sample(RkPprofReader *reader, RkPprofVisit visit, void *context, GError **error)
{
    rewind(reader->samples);
    Input input = {.rest = reader->samples};
    GByteArray *bytes = reader->entry;
    Entry entry;
    for (uint64_t number = 1; take_entry(&input, bytes, &entry) == ENTRY_WHOLE; number++) {
        RkPprof__Sample *sample = rk_pprof__sample__unpack(NULL, bytes->len - entry.start, bytes->data + entry.start);
        bool is_visited = sample ? visit(context, sample, error)
                                 : rk_fail(error, RK_EXPERIMENT_ERROR_DAMAGED, "it cannot be decoded");
        if (sample)
            rk_pprof__sample__free_unpacked(sample, NULL);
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
