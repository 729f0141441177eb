// Turns the agents' heap records into packets that can be matched by address alone.
#include "collect/shared/syscall.h"
#include "collect/tracers/heap/call_origin.h"
#include "collect/tracers/heap/heirs.h"
#include "collect/watch/callees.h"

#include <inttypes.h>
#include <math.h>

// A realloc or an mremap that has begun.
typedef struct {
    pid_t tid;
    uint32_t thread;
    uint64_t address;
    uint64_t size;
    uint64_t rows; // what was allocated from this row on is not the call's to give up
    bool is_mapping;
    bool is_known;
    bool is_temporary;
} Move;

typedef struct {
    RkEstate *estate;
    RkLiveHeap *live; // the estate's
    GArray *moves;
} Process;

typedef struct Tracer Tracer;

// One record on its way to being packets.
typedef struct {
    Tracer *tracer;
    Process *process;
    pid_t tid;
    RkHeapRecord record;
    RkHeapPacket packet; // what all its packets share
} Call;

struct Tracer {
    const RkTracerContext *context;
    int64_t sample_bytes;
    RkHeapWriter *writer;
    RkHeapCallers *callers;
    RkCallees *callees;
    RkHeirs *heirs;
    GRand *random;
    size_t queued;
    Call queue[RK_BLOCKS_AT_ONCE]; // calls wait here, for their blocks to be fetched from memory together
};

static void *create(const RkTracerContext *context)
{
    Tracer *tracer = g_new(Tracer, 1);
    *tracer = (Tracer){context,
                       context->options->trace.heap_sample_bytes,
                       rk_heap_writer_new(context->writer),
                       rk_heap_callers_new(),
                       rk_callees_new(context->modules),
                       .random = g_rand_new()};
    tracer->heirs = rk_heirs_new(context->tagger, tracer->writer, tracer->sample_bytes ? context->shared : NULL);
    for (size_t i = 0; i < RK_BLOCKS_AT_ONCE; i++)
        tracer->queue[i] = (Call){tracer, .packet.weight = 1};
    g_autofree char *sample = g_strdup_printf("a sample, one block in about every %" PRId64
                                              " bytes: heap metrics are estimates, and mappings are exact",
                                              tracer->sample_bytes);
    rk_writer_set_fact(context->writer, "heap", "Heap tracing", tracer->sample_bytes ? sample : "every block");
    return tracer;
}

static void finish(void *state)
{
    Tracer *tracer = state;
    rk_heirs_finish(tracer->heirs);
    rk_heap_callers_free(tracer->callers);
    rk_callees_free(tracer->callees);
    g_rand_free(tracer->random);
    g_free(tracer);
}

// The inverse of the block's chance to be sampled, rounded up or down by lot so that its mean stays the same.
static uint32_t weigh(Tracer *tracer, int64_t size)
{
    if (!tracer->sample_bytes)
        return 1;
    double weight = -1 / expm1(-(double)MAX(size, 1) / (double)tracer->sample_bytes);
    return (uint32_t)MIN(weight + g_rand_double(tracer->random), UINT32_MAX);
}

static void forget_sampled(const Tracer *tracer, uint64_t address)
{
    if (tracer->sample_bytes)
        rk_sampled_counter_add(rk_sampled_counter(tracer->context->shared, address), -1);
}

static void add(const Call *call, const RkHeapPacket *packet)
{
    rk_tagger_add_heap(call->tracer->context->tagger, call->tracer->writer, call->process->live, packet);
}

static RkBlock *find_block(const Call *call, uint64_t address)
{
    return rk_blocks_find(&call->process->live->blocks, address);
}

static void release_inherited(const Call *call, uint64_t address, uint64_t size)
{
    rk_estate_release(call->tracer->heirs, call->process->estate, address, size, call->packet.time);
}

// `block` is NULL if it is not known: inherited, or allocated while recording was paused.
static void add_free(const Call *call, uint64_t address, RkBlock *block, bool is_temporary)
{
    RkHeapPacket packet = call->packet;
    packet.type = RK_HTYPE_FREE;
    packet.address = address;
    if (block) {
        packet.weight = block->weight;
        packet.released = block;
        packet.is_temporary = is_temporary;
        forget_sampled(call->tracer, address);
    } else {
        release_inherited(call, address, 0);
    }
    if (block || (call->record.counts && !call->tracer->sample_bytes))
        add(call, &packet);
}

// The address of a live block has been given out again. So another thread's realloc has moved that block and is yet to
// return, or it was freed by a call that the agent does not see.
static void free_unseen(const Call *call, RkBlock *block)
{
    uint64_t address = block->address;
    Call unseen = *call;
    unseen.packet.stack = 0;
    bool is_temporary = false;
    for (size_t i = 0; i < call->process->moves->len; i++) {
        const Move *move = &g_array_index(call->process->moves, Move, i);
        if (!move->is_mapping && move->address == address && block->row < move->rows) {
            unseen.packet.thread = move->thread;
            is_temporary = move->is_temporary;
        }
    }
    add_free(&unseen, address, block, is_temporary);
}

static inline void vacate(const Call *call, uint64_t address)
{
    RkBlock *block = find_block(call, address);
    if (block)
        free_unseen(call, block);
}

static RkHeapPacket describe_allocation(const Call *call, RkHeapType type)
{
    RkHeapPacket packet = call->packet;
    packet.type = type;
    packet.address = call->record.address;
    packet.size = MIN(call->record.size, INT64_MAX);
    if (!packet.is_runtime)
        call->process->estate->last_allocation = packet.time;
    if (type != RK_HTYPE_MMAP)
        packet.weight = weigh(call->tracer, packet.size);
    return packet;
}

static void read_allocation(const Call *call)
{
    vacate(call, call->record.address);
    RkHeapPacket packet = describe_allocation(call, RK_HTYPE_MALLOC);
    add(call, &packet);
}

// The agent knows the thread's last address, but not that another thread has freed it and got it again.
static bool is_temporary(const Call *call, const RkBlock *block)
{
    return block && call->record.size == RK_HEAP_LAST_ALLOCATED && block->thread == call->packet.thread;
}

static void read_free(const Call *call)
{
    RkBlock *block = find_block(call, call->record.address);
    add_free(call, call->record.address, block, is_temporary(call, block));
}

// All zeros if the thread has none.
static Move take_move(const Call *call, bool is_mapping)
{
    GArray *moves = call->process->moves;
    for (size_t i = 0; i < moves->len; i++) {
        Move move = g_array_index(moves, Move, i);
        if (move.tid == call->tid && move.is_mapping == is_mapping) {
            g_array_remove_index_fast(moves, i);
            return move;
        }
    }
    return (Move){0};
}

static void read_moving(const Call *call, bool is_mapping)
{
    const RkHeapRecord *record = &call->record;
    take_move(call, is_mapping); // one that never returned
    Move move = {call->tid,
                 call->packet.thread,
                 record->address,
                 record->size,
                 rk_heap_writer_rows(call->tracer->writer),
                 .is_mapping = is_mapping};
    if (is_mapping)
        move.is_known =
            rk_mappings_find(call->process->live->mappings, move.address, MAX(move.size, 1), &(RkMappedRange){0});
    else
        move.is_temporary = is_temporary(call, find_block(call, move.address));
    g_array_append_val(call->process->moves, move);
}

static void read_reallocation(const Call *call)
{
    const RkHeapRecord *record = &call->record;
    Move move = take_move(call, false);
    bool only_frees = !record->address && !record->size, has_failed = !record->address && !only_frees;
    if (record->address != move.address)
        vacate(call, record->address);
    RkBlock *old = has_failed ? NULL : find_block(call, move.address);
    if (old && old->row >= move.rows && record->address != move.address)
        old = NULL;

    RkHeapPacket packet = describe_allocation(call, RK_HTYPE_REALLOC);
    packet.old_address = move.address;
    bool is_allocation = record->counts && !only_frees;
    if (old && is_allocation && old->weight == packet.weight) {
        packet.released = old;
        packet.is_temporary = move.is_temporary;
        forget_sampled(call->tracer, move.address);
    } else if (old) {
        add_free(call, move.address, old, move.is_temporary);
    } else if (move.address && !has_failed) {
        release_inherited(call, move.address, 0);
    }
    if (is_allocation)
        add(call, &packet);
}

static void add_unmapping(const Call *call, uint64_t address, uint64_t size)
{
    RkHeapPacket packet = call->packet;
    packet.type = RK_HTYPE_MUNMAP;
    packet.address = address;
    packet.size = MIN(size, INT64_MAX);
    if (rk_mappings_find(call->process->live->mappings, address, size, &(RkMappedRange){0}))
        add(call, &packet);
}

static void add_mapping(const Call *call)
{
    RkHeapPacket packet = describe_allocation(call, RK_HTYPE_MMAP);
    add(call, &packet);
}

static void read_remapping(const Call *call)
{
    Move move = take_move(call, true);
    if (call->record.address && move.size)
        release_inherited(call, move.address, move.size);
    if (!move.is_known || !call->record.address)
        return;
    RkMappedRange range;
    uint64_t end = move.address + move.size;
    for (uint64_t from = move.address;
         from < end && rk_mappings_find(call->process->live->mappings, from, end - from, &range); from = range.end)
        if (range.row < move.rows)
            add_unmapping(call, range.start, range.end - range.start);
    if (call->record.counts)
        add_mapping(call);
}

static void warn_of_own_malloc(const Tracer *tracer, const RkTracedProcess *process)
{
    rk_gaps_add(tracer->context->writer, process->id, RK_TRACE_HEAP, RK_GAP_ALL, "it has a malloc of its own");
    g_autofree char *sentence = g_strdup_printf("%s has a malloc of its own, whose blocks cannot be traced; link its "
                                                "allocator as a shared library, or build it without a sanitizer",
                                                process->name);
    rk_writer_set_warning(tracer->context->writer, "own_malloc", sentence);
}

static Process *process_new(const Tracer *tracer)
{
    Process *process = g_new(Process, 1);
    RkEstate *estate = rk_estate_new(tracer->heirs);
    *process = (Process){estate, estate->live, g_array_new(false, false, sizeof(Move))};
    return process;
}

static void read_call(const Call *call)
{
    switch ((RkHeapAction)call->record.action) {
    case RK_HEAP_ALLOCATE:
        read_allocation(call);
        break;
    case RK_HEAP_FREE:
        read_free(call);
        break;
    case RK_HEAP_MOVING:
    case RK_HEAP_MOVING_MAP:
        read_moving(call, call->record.action == RK_HEAP_MOVING_MAP);
        break;
    case RK_HEAP_REALLOCATE:
        read_reallocation(call);
        break;
    case RK_HEAP_MAP:
        add_mapping(call);
        break;
    case RK_HEAP_UNMAP:
        add_unmapping(call, call->record.address, call->record.size);
        release_inherited(call, call->record.address, call->record.size);
        break;
    case RK_HEAP_REMAP:
        read_remapping(call);
        break;
    case RK_HEAP_FORKING:
        rk_estate_fork(call->tracer->heirs, call->process->estate, call->record.address, call->packet.thread,
                       call->packet.time);
        break;
    case RK_HEAP_FORKED:
        rk_estate_inherit(call->tracer->heirs, call->process->estate, call->record.address);
        break;
    case RK_HEAP_DESERTING:
        call->process->estate->is_deserting = true;
        break;
    case RK_HEAP_OWN_MALLOC:
        break;
    }
}

static void empty_queue(void *state)
{
    Tracer *tracer = state;
    uint64_t addresses[RK_BLOCKS_AT_ONCE];
    for (const Call *call = tracer->queue, *end = call + tracer->queued; call < end;) {
        size_t count = 0;
        for (; call + count < end && call[count].process == call->process; count++)
            addresses[count] = call[count].record.address;
        rk_blocks_prefetch(&call->process->live->blocks, addresses, count);
        for (; count > 0; count--)
            read_call(call++);
    }
    tracer->queued = 0;
}

static inline RkStackMemo find_caller(Tracer *tracer, const RkTraceEvent *event, const RkHeapRecord *record)
{
    RkStackMemo *memo = record->owner == RK_OWNER_BY_STACK ? event->memo : NULL;
    if (G_LIKELY(memo && memo->stack))
        return *memo;
    RkHeapCaller caller = rk_heap_caller(tracer->callers, event, record);
    RkStackMemo found = {rk_callees_extend(tracer->callees, event, caller.stack, NULL), caller.is_runtime};
    if (memo && !caller.depends_on_size)
        *memo = found;
    return found;
}

static void read_record(void *state, const RkTraceEvent *event, const RkRecord *header)
{
    Tracer *tracer = state;
    const RkHeapRecord *record = (const RkHeapRecord *)header;
    if (record->action == RK_HEAP_OWN_MALLOC)
        warn_of_own_malloc(tracer, event->process);
    if (!event->process->state)
        event->process->state = process_new(tracer);
    if (tracer->queued == RK_BLOCKS_AT_ONCE)
        empty_queue(tracer);

    RkStackMemo caller = find_caller(tracer, event, record);
    Call *call = &tracer->queue[tracer->queued++];
    call->process = event->process->state;
    call->tid = event->tid;
    call->record = *record;
    call->packet.time = header->time;
    call->packet.thread = event->thread;
    call->packet.stack = caller.stack;
    call->packet.is_runtime = caller.is_runtime;
}

static void end_process(void *state, RkTracedProcess *traced, int64_t time)
{
    Tracer *tracer = state;
    Process *process = g_steal_pointer(&traced->state);
    if (!process)
        return;
    empty_queue(tracer);
    rk_estate_end(tracer->heirs, process->estate, time);
    g_array_unref(process->moves);
    g_free(process);
}

static void before_commit(void *state)
{
    Tracer *tracer = state;
    empty_queue(tracer);
    rk_heirs_review(tracer->heirs, rk_now());
}

const RkTracer rk_heap_tracer = {
    .reads_calls = true,
    .kind = RK_RECORD_HEAP,
    .least_record_size = sizeof(RkHeapRecord),
    .create = create,
    .read = read_record,
    .end_process = end_process,
    .before_commit = before_commit,
    .finish = finish,
};
RK_TRACER_OF(HEAP, rk_heap_tracer);
