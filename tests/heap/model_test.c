// Gives the tracer random records, and holds every packet to a naive account of the same calls.
#include "collect/shared/heap_records.h"
#include "collect/watch/tracer.h"
#include "experiment/dataset/dataset.h"
#include "heap/heap_tests.h"
#include "support/cursor_shortcuts.h"

extern const RkTracer rk_heap_tracer;

enum { PROCESSES = 2, THREADS = 2 * PROCESSES, SLOTS = 3000, PAGES = 48, PAGE = 4096, TICK = 16, START = 1 << 20 };
enum { TYPE, SIZE, ADDRESS, FREED, USAGE, LEAKED, PEAK, TEMPORARY, ALLOCATED, TIME, LIFETIME, END, COLUMNS };
static const char *const names[COLUMNS] = {"HTYPE", "HSIZE",      "HVADDR",    "HFREED", "HMEM_USAGE", "HLEAKED",
                                           "HPEAK", "HTEMPORARY", "ALLOCATED", "TSTAMP", "HLIFETIME",  "TSTAMP_HI"};

typedef struct {
    int64_t values[COLUMNS];
    int process;
    size_t released_by; // a packet's number; 0 for none
} Packet;

// Packets are numbered from 1.
typedef struct {
    RkTracedProcess traced;
    size_t blocks[SLOTS];
    size_t pages[PAGES];
    int64_t usage;
} Process;

typedef struct {
    RkOptions options;
    RkTracerContext context;
    void *tracer;
    GRand *random;
    GArray *packets;
    Process processes[PROCESSES];
    size_t last_allocated[THREADS];
    uint64_t last_address[THREADS];
    int64_t time;
    int thread; // that makes the current call
} Model;

static Packet *packet_at(const Model *model, size_t number)
{
    return &g_array_index(model->packets, Packet, number);
}

static Process *current(Model *model)
{
    return &model->processes[model->thread % PROCESSES];
}

static int pick(Model *model, int count)
{
    return g_rand_int_range(model->random, 0, count);
}

static uint64_t address_of(int slot)
{
    return UINT64_C(0x550000000000) + (uint64_t)slot * 48;
}

static void send(Model *model, RkHeapAction action, uint64_t address, uint64_t size, bool counts)
{
    if ((action == RK_HEAP_FREE || action == RK_HEAP_MOVING) && address == model->last_address[model->thread])
        size = RK_HEAP_LAST_ALLOCATED;
    if ((action == RK_HEAP_ALLOCATE || action == RK_HEAP_REALLOCATE) && address)
        model->last_address[model->thread] = address;
    RkHeapRecord record = {{.time = START + model->time}, address, size, action, .counts = counts};
    RkTraceEvent event = {.process = &current(model)->traced,
                          .tid = model->thread,
                          .thread = model->thread + 1,
                          .walk = &(RkTracedFrames){0}};
    rk_heap_tracer.read(model->tracer, &event, &record.header);
}

static size_t note(Model *model, RkHeapType type, uint64_t address, int64_t size)
{
    Packet packet = {{[TYPE] = type, [SIZE] = size, [ADDRESS] = address, [TIME] = model->time},
                     .process = model->thread % PROCESSES};
    packet.values[USAGE] = current(model)->usage;
    g_array_append_val(model->packets, packet);
    return model->packets->len - 1;
}

static void note_release(Model *model, size_t by, int slot)
{
    Process *process = current(model);
    size_t number = process->blocks[slot];
    if (!number)
        return;
    Packet *block = packet_at(model, number);
    block->released_by = by;
    block->values[LEAKED] = 0;
    block->values[TEMPORARY] = model->last_allocated[model->thread] == number;
    packet_at(model, by)->values[FREED] = block->values[SIZE];
    packet_at(model, by)->values[USAGE] = process->usage -= block->values[SIZE];
    process->blocks[slot] = 0;
}

static void note_block(Model *model, size_t number, int slot)
{
    int64_t *values = packet_at(model, number)->values;
    values[ALLOCATED] = 1;
    values[LEAKED] = values[SIZE];
    values[USAGE] = current(model)->usage += values[SIZE];
    current(model)->blocks[slot] = model->last_allocated[model->thread] = number;
}

static void allocate(Model *model, int slot)
{
    int size = pick(model, 1 << pick(model, 20));
    send(model, RK_HEAP_ALLOCATE, address_of(slot), size, true);
    note_block(model, note(model, RK_HTYPE_MALLOC, address_of(slot), size), slot);
}

// Now and then while recording is paused.
static void release(Model *model, int slot)
{
    bool counts = pick(model, 10) > 0;
    send(model, RK_HEAP_FREE, address_of(slot), 0, counts);
    if (counts || current(model)->blocks[slot])
        note_release(model, note(model, RK_HTYPE_FREE, address_of(slot), 0), slot);
}

// Another thread may get the old address before the call returns.
static void reallocate(Model *model, int slot)
{
    int other = pick(model, SLOTS), size = 1 + pick(model, 5000), target = current(model)->blocks[other] ? slot : other;
    bool fails = pick(model, 10) == 0, is_overtaken = !fails && target != slot && pick(model, 3) == 0;
    send(model, RK_HEAP_MOVING, address_of(slot), 0, true);
    if (is_overtaken) {
        note_release(model, note(model, RK_HTYPE_FREE, address_of(slot), 0), slot);
        model->thread ^= PROCESSES;
        allocate(model, slot);
        model->thread ^= PROCESSES;
    }
    send(model, RK_HEAP_REALLOCATE, fails ? 0 : address_of(target), size, true);
    size_t number = note(model, RK_HTYPE_REALLOC, fails ? 0 : address_of(target), size);
    if (!fails && !is_overtaken)
        note_release(model, number, slot);
    if (!fails)
        note_block(model, number, target);
}

static void map_or_unmap(Model *model)
{
    size_t *pages = current(model)->pages, number = 0;
    int first = 1 + pick(model, PAGES - 9), count = 1 + pick(model, 8);
    int64_t address = (int64_t)first * PAGE, size = (int64_t)count * PAGE;
    send(model, RK_HEAP_UNMAP, address, size, true);
    for (int page = first; page < first + count; page++) {
        if (!pages[page])
            continue;
        number = number ?: note(model, RK_HTYPE_MUNMAP, address, size);
        packet_at(model, number)->values[FREED] += PAGE;
        if ((packet_at(model, pages[page])->values[LEAKED] -= PAGE) == 0)
            packet_at(model, pages[page])->released_by = number;
        pages[page] = 0;
    }
    if (pick(model, 2))
        return;
    send(model, RK_HEAP_MAP, address, size, true);
    number = note(model, RK_HTYPE_MMAP, address, size);
    packet_at(model, number)->values[LEAKED] = size;
    for (int page = first; page < first + count; page++)
        pages[page] = number;
}

// The lower slots are picked more often, so that some blocks outlive many chunks.
static void step(Model *model)
{
    model->time += (int64_t)TICK * pick(model, 1 << pick(model, 16));
    model->thread = pick(model, THREADS);
    int slot = pick(model, 1 + pick(model, 1 + pick(model, SLOTS))), choice = pick(model, 20);
    if (choice == 0)
        map_or_unmap(model);
    else if (choice > 4 && !current(model)->blocks[slot])
        allocate(model, slot);
    else if (choice > 14)
        reallocate(model, slot);
    else
        release(model, slot);
}

static void note_fates(Model *model)
{
    size_t peaks[PROCESSES] = {0};
    for (size_t i = 1; i < model->packets->len; i++) {
        size_t *peak = &peaks[packet_at(model, i)->process];
        if (packet_at(model, i)->values[USAGE] > packet_at(model, *peak)->values[USAGE])
            *peak = i;
    }
    for (size_t i = 1; i < model->packets->len; i++) {
        Packet *packet = packet_at(model, i);
        int64_t *values = packet->values;
        size_t peak = peaks[packet->process], end = packet->released_by;
        if (values[ALLOCATED] && i <= peak && (!end || end > peak))
            values[PEAK] = values[SIZE];
        if (values[ALLOCATED] || values[TYPE] == RK_HTYPE_MMAP)
            values[LIFETIME] = (end ? packet_at(model, end)->values[TIME] : model->time) - values[TIME];
        values[END] = values[TIME] + values[LIFETIME];
    }
}

static void assert_packets(const Model *model)
{
    g_autoptr(RkDataset) dataset = rk_dataset_open((const char *[]){"x.er", NULL}, NULL);
    ck_assert_uint_eq(rk_dataset_packet_count(dataset, RK_PACKET_HEAP), model->packets->len - 1);
    const RkProperty *properties[COLUMNS];
    for (int i = 0; i < COLUMNS; i++)
        properties[i] = rk_schema_find(names[i]);
    assert_shortcuts_agree(dataset, RK_PACKET_HEAP, properties, COLUMNS);
    g_autoptr(RkCursor) cursor = rk_cursor_new(dataset, RK_PACKET_HEAP, properties, COLUMNS, false);
    for (size_t chunk = 0, number = 1, rows; chunk < rk_dataset_chunk_count(dataset, RK_PACKET_HEAP); chunk++) {
        const int64_t *columns[COLUMNS];
        ck_assert(rk_cursor_read(cursor, chunk, columns, &rows, NULL));
        for (size_t row = 0; row < rows; row++, number++) {
            const int64_t *values = packet_at(model, number)->values;
            for (int i = 0; i < COLUMNS; i++)
                if (llabs(columns[i][row] - values[i]) > (i >= LIFETIME ? values[LIFETIME] / 1000 : 0))
                    ck_abort_msg("packet %zu has %s %jd, not %jd", number, names[i], columns[i][row], values[i]);
        }
    }
}

static Model *begin(int seed)
{
    Model *model = g_new0(Model, 1);
    g_free(rk_experiment_create("x.er", false, NULL));
    RkWriter *writer = rk_writer_new("x.er", START, RK_ARCHIVE_OFF, NULL);
    for (int i = 0; i < PROCESSES; i++)
        rk_writer_add_process(writer, &(RkProcessInfo){i + 1, 0, "p", "p", START});
    for (int i = 0; i < THREADS; i++)
        rk_writer_add_thread(writer, i % PROCESSES + 1, i, "t", START);
    model->context = (RkTracerContext){.options = &model->options, .writer = writer, .tagger = rk_tagger_new(writer)};
    model->tracer = rk_heap_tracer.create(&model->context);
    model->random = g_rand_new_with_seed(seed);
    model->packets = g_array_set_size(g_array_new(false, true, sizeof(Packet)), 1);
    return model;
}

static void commit(const Model *model)
{
    rk_heap_tracer.before_commit(model->tracer);
    ck_assert(rk_writer_commit(model->context.writer, START + model->time, NULL));
}

START_TEST(packets_match_a_naive_account)
{
    static const int steps[] = {0, 1, 300, 40000, 250000};
    Model *model = begin(_i);
    RkWriter *writer = model->context.writer;
    for (int i = 0; i < steps[_i]; i++) {
        step(model);
        if (pick(model, 9000) == 0)
            commit(model);
    }
    commit(model);
    note_fates(model);
    assert_packets(model); // as a running recording

    for (int i = 0; i < PROCESSES; i++)
        rk_heap_tracer.end_process(model->tracer, &model->processes[i].traced, START + model->time);
    rk_heap_tracer.finish(model->tracer);
    rk_tagger_free(model->context.tagger);
    ck_assert(rk_writer_finish(writer, START + model->time, NULL, NULL));
    rk_writer_free(writer);
    assert_packets(model);

    g_free(test_output("truncate -s '<99' x.er/recordings/*/heap.fates"));
    assert_packets(model);
    g_array_unref(model->packets);
    g_rand_free(model->random);
    g_free(model);
}
END_TEST

void add_model_tests(Suite *suite)
{
    tcase_add_loop_test(test_case_new(suite, "model"), packets_match_a_naive_account, 0, 5);
}
