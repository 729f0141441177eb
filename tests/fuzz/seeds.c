// The seeds that no command makes: perf's and hiperf's files, a labelled pprof profile, a chunk and Go's table.
#include "experiment/base/files.h"
#include "experiment/format/chunk.h"
#include "experiment/import/pprof/profile.pb-c.h"
#include "experiment/perf/perf_file.h"
#include "fuzz/fuzz.h"

#include <fcntl.h>

#define SCHEDULE UINT64_C(0xffffffc010001000)

static void write_bytes(const char *path, GByteArray *bytes)
{
    write_file(path, bytes->data, bytes->len);
    g_byte_array_unref(bytes);
}

static void add_family(PerfFile *file)
{
    add_build_id(file, "/nowhere/app", "0123");
    add_name(file, 0, "app");
    add_mapping(file, PERF_RECORD_MISC_KERNEL, 0, UINT64_MAX, 0, "[kernel.kallsyms]");
    add_mapping(file, PERF_RECORD_MISC_USER, 0x8000, 0x1000, 0x3000, "/nowhere/app");
    file->time = 1000;
    add_fork(file, 10, 11);
    add_fork(file, 20, 20);
    add_chain(file, 5, WORDS(KERNEL, SCHEDULE + 8, USER, 0x8100, 0x8021));
    add_round(file);
    file->time = 2000;
    file->pid = file->tid = 20;
    add_chain(file, 7, WORDS(USER, 0x8120));
    add_name(file, PERF_RECORD_MISC_COMM_EXEC, "tool");
    add_record(file, PERF_RECORD_EXIT, 0, WORDS(UINT64_C(10) << 32 | 20, UINT64_C(10) << 32 | 20, file->time));
    file->pid = file->tid = 10;
}

static void write_perf_seeds(void)
{
    g_autoptr(PerfFile) file = perf_file_new();
    add_event(file, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, "cpu-clock:u")->context_switch = true;
    struct perf_event_attr *attr = add_event(file, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, "cpu_core/cycles/");
    attr->sample_type |= PERF_SAMPLE_READ | PERF_SAMPLE_BRANCH_STACK;
    attr->read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
    attr->branch_sample_type = PERF_SAMPLE_BRANCH_CALL_STACK;
    attr = add_event(file, PERF_TYPE_RAW, 1, "cpu/mem-loads,ldlat=30/P");
    attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_regs_user = 3 << 7;
    put_string(feature(file, FEATURE_MACHINE), "x86_64");
    add_family(file);
    add_record(file, PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, "", 0);
    file->time = 9000;
    add_record(file, PERF_RECORD_SWITCH, 0, "", 0);
    add_record(file, PERF_RECORD_LOST, 0, WORDS(1, 7));
    add_record(file, PERF_RECORD_THROTTLE, 0, WORDS(file->time, 1, 1));
    file->event = 1;
    add_raw_sample(file, PERF_RECORD_MISC_USER, 0x8010, 1, WORDS(2, 100, 2, 40, 3, 2, USER, 0x8010, 1, 0x8110, 1, 0));
    file->event = 2;
    add_raw_sample(file, PERF_RECORD_MISC_USER, 0x8010, 1,
                   WORDS(0, PERF_SAMPLE_REGS_ABI_64, 0x7000, 0x8010, 16, 0x8200, 0x8300, 16));
    write_bytes("perf/file", file_form(file));
    write_bytes("perf/pipe", pipe_form(file));
    compress_records(file, 100, true);
    write_bytes("perf/packed", file_form(file));
}

static void put_symbols(GByteArray *bytes, const char *path, uint64_t address, uint64_t offset, const char *name)
{
    put_string(bytes, path);
    put(bytes, 0, 4);
    put(bytes, address, 8);
    put(bytes, offset, 8);
    put_string(bytes, "");
    put(bytes, 1, 4);
    put(bytes, address, 8);
    put(bytes, 0x200, 4);
    put_string(bytes, name);
}

static void add_stack_table(PerfFile *file)
{
    const uint64_t chain[] = {USER, 0x8110, 0x8010}, length = G_N_ELEMENTS(chain);
    GByteArray *table = feature(file, FEATURE_STACKS);
    put(table, 1, 4);
    put(table, file->pid, 4);
    put(table, 4 << 20, 4);
    put(table, length, 4);
    for (uint64_t i = 0; i < length; i++) {
        put(table, 100 + i, 4);
        put(table, (chain[i] & (UINT64_C(1) << 63 | 0xffffffffff)) | (i + 1 < length ? 101 + i : 0) << 40, 8);
    }
    add_raw_sample(file, PERF_RECORD_MISC_USER, 0x8110, 1, WORDS(0, length << 23 | 100));
}

static void add_switch(PerfFile *file)
{
    GByteArray *rest =
        g_byte_array_append(g_byte_array_new(), (const uint8_t *)WORDS(4, KERNEL, SCHEDULE, USER, 0x8010));
    put(rest, 68, 28);
    put(rest, file->tid, 8);
    put(rest, 1, 24);
    put(rest, 11, 12);
    file->event = 1;
    add_raw_sample(file, PERF_RECORD_MISC_KERNEL, SCHEDULE, 1, rest->data, rest->len);
    file->event = 0;
    g_byte_array_unref(rest);
}

static void write_hiperf_seed(void)
{
    g_autoptr(PerfFile) file = perf_file_new();
    file->is_hiperf = true;
    add_event(file, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, "hw-cpu-cycles");
    add_event(file, PERF_TYPE_TRACEPOINT, 77, "sched:sched_switch")->sample_type |= PERF_SAMPLE_RAW;
    put_string(feature(file, FEATURE_MACHINE), "aarch64");
    feature(file, FEATURE_OFF_CPU);
    GByteArray *symbols = feature(file, FEATURE_SYMBOLS);
    put(symbols, 2, 4);
    put_symbols(symbols, "/nowhere/app", 0x4000, 0x3000, "main");
    put_symbols(symbols, "[kernel.kallsyms]", SCHEDULE, 0, "schedule.llvm.123");
    add_family(file);
    add_switch(file);
    file->time = 9000000;
    add_chain(file, 1, WORDS(USER, 0x8010));
    write_bytes("hiperf/plain", file_form(file));
    add_stack_table(file);
    write_bytes("hiperf/shared-stacks", file_form(file));
}

static void write_simpleperf_seeds(void)
{
    for (SimpleperfForm form = 0; form < SIMPLEPERF_FORMS; form++) {
        g_autoptr(PerfFile) file = perf_file_new();
        add_event(file, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, "cpu-cycles");
        add_simpleperf_symbol(file, form, &(SimpleperfSymbol){"/nowhere/app", 2, 0x4000, 0x3000, 0x4100, "main"});
        add_simpleperf_symbol(file, form, &(SimpleperfSymbol){"[kernel.kallsyms]", 0, 0, 0, SCHEDULE, "schedule"});
        add_family(file);
        g_autofree char *path = g_strdup_printf("simpleperf/%d", form);
        write_bytes(path, file_form(file));
    }
}

#define MESSAGE(Type, name, ...)                                              \
    &(RkPprof__##Type)                                                        \
    {                                                                         \
        PROTOBUF_C_MESSAGE_INIT(&rk_pprof__##name##__descriptor), __VA_ARGS__ \
    }
#define REPEATED(field, Type, ...)                                             \
    .n_##field = sizeof(Type[]){__VA_ARGS__} / sizeof(Type), .field = (Type[]) \
    {                                                                          \
        __VA_ARGS__                                                            \
    }

static void write_pprof_seed(void)
{
    const char *words[] = {"", "cpu", "nanoseconds", "inuse_space", "bytes", "main", "a.*", "thread", "/nowhere/app"};
    ProtobufCBinaryData texts[G_N_ELEMENTS(words)];
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        texts[i] = (ProtobufCBinaryData){strlen(words[i]), (uint8_t *)words[i]};
    RkPprof__ValueType *cpu = MESSAGE(ValueType, value_type, 1, 2), *space = MESSAGE(ValueType, value_type, 3, 4);
    RkPprof__Line *line = MESSAGE(Line, line, 1, 10);
    RkPprof__Sample *sample = MESSAGE(
        Sample, sample, REPEATED(location_ids, uint64_t, 1, 2), REPEATED(values, int64_t, INT64_MAX / 4, 7),
        REPEATED(labels, RkPprof__Label *, MESSAGE(Label, label, 7, 5, 0, 0), MESSAGE(Label, label, 4, 0, 64, 4)));
    RkPprof__Profile *profile =
        MESSAGE(Profile, profile, REPEATED(sample_types, RkPprof__ValueType *, cpu, space),
                REPEATED(samples, RkPprof__Sample *, sample, sample),
                REPEATED(mappings, RkPprof__Mapping *, MESSAGE(Mapping, mapping, 1, 0x1000, 0x2000, .path_text = 8)),
                REPEATED(locations, RkPprof__Location *, MESSAGE(Location, location, 1, 1, .address = 0x1100),
                         MESSAGE(Location, location, 2, 1, 0x1200, REPEATED(lines, RkPprof__Line *, line, line))),
                REPEATED(functions, RkPprof__Function *, MESSAGE(Function, function, 1, 5, 5, 8, 3)),
                REPEATED(comments_text, int64_t, 5), .n_texts = G_N_ELEMENTS(texts), .texts = texts,
                .drop_frames_text = 6, .keep_frames_text = 5, .time_nanos = INT64_MAX / 2, .duration_nanos = 1000,
                .period_type = cpu, .period = 10, .default_sample_type_text = 1);
    g_autofree uint8_t *bytes = g_malloc(rk_pprof__profile__get_packed_size(profile));
    write_file("pprof/labelled", bytes, rk_pprof__profile__pack(profile, bytes));
}

static void write_chunk_seed(const char *path, size_t rows, const GString *texts)
{
    g_auto(RkFd) fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    g_autoptr(RkChunkWriter) writer = rk_chunk_writer_new(fd, path, 0);
    const char *names[] = {"constant", "narrow", "rising", "wide"};
    g_autoptr(GArray) cells = g_array_new(false, false, sizeof(int64_t));
    for (int64_t row = 0; row < (int64_t)rows; row++)
        g_array_append_vals(cells, (int64_t[]){7, row % 3, row * 1000, (row % 5 - 2) * (INT64_MAX / 3)}, 4);
    if (texts)
        rk_chunk_writer_add_texts(writer, "texts", "text", texts, rows);
    else
        rk_chunk_writer_add(writer, "clock", names, G_N_ELEMENTS(names), (const int64_t *)cells->data, rows);
    rk_chunk_writer_flush(writer, NULL);
}

// The smallest Go program has a thousand functions. This has one, whose three lists of values are the same.
static void write_go_table_seed(void)
{
    const uint64_t header[] = {0xfffffff1, 1, 1, 0, 72, 80, 72, 84, 92};
    const uint32_t functions[] = {0, 12, 0x80, 0, 0, 0, 0, 1, 1, 1, 0, 0, 1, 0};
    GByteArray *table = g_byte_array_append(g_byte_array_new(), (const uint8_t *)header, sizeof header);
    g_byte_array_append(table, (const uint8_t *)"main.go", 8);
    put(table, 0, 4);
    g_byte_array_append(table, (const uint8_t[]){0, 2, 0x10, 16, 0x40, 15, 0x30, 0}, 8);
    write_bytes("go_table/one", g_byte_array_append(table, (const uint8_t *)functions, sizeof functions));
}

void write_seeds(void)
{
    write_perf_seeds();
    write_hiperf_seed();
    write_simpleperf_seeds();
    write_pprof_seed();
    write_go_table_seed();
    g_autoptr(GString) texts = g_string_new_len("one\0\0three", sizeof "one\0\0three");
    write_chunk_seed("chunk/texts", 3, texts);
    write_chunk_seed("chunk/few", 9, NULL);
    write_chunk_seed("chunk/packed", 3000, NULL);
}
