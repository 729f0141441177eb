// Turns the agents' records of MPI calls into `mpi` packets.
#include "collect/watch/tracer.h"

#include "collect/base/say.h"
#include "collect/shared/mpi_records.h"

#include <inttypes.h>

enum {
    STACKID,
    MPITYPE,
    MPICALL,
    MPICALLS,
    MPIPEER,
    MPIBYTES,
    MPISENT,
    MPIRECEIVED,
    EVT_TIME,
    MPIARRIVAL,
    MPITAG,
    MPICOMM,
    COLUMNS
};

static const char *const column_names[COLUMNS + 1] = {"STACKID",  "MPITYPE",    "MPICALL", "MPICALLS",
                                                      "MPIPEER",  "MPIBYTES",   "MPISENT", "MPIRECEIVED",
                                                      "EVT_TIME", "MPIARRIVAL", "MPITAG",  "MPICOMM"};

#define NAME(name, pattern, roles) "MPI_" #name,
static const char *const call_names[RK_MPI_CALL_COUNT] = {RK_MPI_CALLS(NAME)};

typedef struct {
    const RkTracerContext *context;
    RkWriter *writer;
    RkJob job;
    uint32_t texts[RK_MPI_CALL_COUNT]; // 0 until the call is first made
    GHashTable *bindings;              // by module: whether it is one
    bool has_seen_mpi;
    bool has_rank_from_mpi;
    uint64_t abandoned;
} Tracer;

typedef struct {
    RkMpiRecord record;
    uint32_t thread;
    uint32_t stack;
    int64_t arrival; // of a non-blocking receive, from its call's end
} Transfer;

static void *create(const RkTracerContext *context)
{
    Tracer *tracer =
        RK_NEW((Tracer){context, context->writer, context->options->job, .bindings = g_hash_table_new(NULL, NULL)});
    // Only the critical path needs the last two.
    const char *names[COLUMNS + 1] = {NULL};
    memcpy(names, column_names, (context->options->trace.kinds & RK_TRACE_WAKEUP ? COLUMNS : MPITAG) * sizeof *names);
    rk_declare_packets(context, RK_PACKET_MPI, names);
    return tracer;
}

// Whether the module only passes calls from Fortran or C++ on to the C functions.
static bool is_binding(Tracer *tracer, const RkModule *module)
{
    void *found;
    if (!g_hash_table_lookup_extended(tracer->bindings, module, NULL, &found)) {
        const char *pattern = "/lib(mpi_mpifh|mpi_usempi|mpi_cxx|mpi(ch)?(fort|cxx))[^/]*$";
        found = GINT_TO_POINTER(module && g_regex_match_simple(pattern, rk_module_path(module), G_REGEX_RAW, 0));
        g_hash_table_insert(tracer->bindings, rk_unconst(module), found);
    }
    return found != NULL;
}

static uint32_t stack_of_caller(Tracer *tracer, const RkTraceEvent *event)
{
    const RkTracedFrames *walk = event->walk;
    size_t depth = walk->depth;
    while (depth > 0 && (rk_is_agent_frame(walk, depth - 1) ||
                         is_binding(tracer, event->modules[rk_frame_object(walk->frames[depth - 1])])))
        depth--;
    return depth > 0 ? walk->stacks[depth - 1] : event->stack;
}

static void write_transfer(Tracer *tracer, const Transfer *transfer)
{
    const RkMpiRecord *record = &transfer->record;
    uint32_t *name = &tracer->texts[record->call];
    *name = *name ?: rk_writer_text(tracer->writer, call_names[record->call]);
    const int64_t values[COLUMNS] = {
        [STACKID] = transfer->stack,
        [MPITYPE] = record->type,
        [MPICALL] = *name,
        [MPICALLS] = record->is_first,
        [MPIPEER] = record->peer,
        [MPIBYTES] = record->sent + record->received,
        [MPISENT] = record->sent,
        [MPIRECEIVED] = record->received,
        [EVT_TIME] = record->duration,
        [MPIARRIVAL] = transfer->arrival,
        [MPITAG] = record->tag,
        [MPICOMM] = record->communicator,
    };
    rk_tagger_add_packet(tracer->context->tagger, RK_PACKET_MPI, record->header.time, transfer->thread, values);
}

// A non-blocking receive's packet waits here, by its receive id, until its size and sender are known.
static GHashTable *posted_receives(RkTracedProcess *process)
{
    return process->state = process->state ?: g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static void read_call(Tracer *tracer, const RkTraceEvent *event, const RkMpiRecord *record)
{
    Transfer transfer = {*record, event->thread, stack_of_caller(tracer, event), 0};
    if (record->call == RK_MPI_CALL_Comm_spawn || record->call == RK_MPI_CALL_Comm_spawn_multiple)
        rk_mark_partial(tracer->context, event->process, ~0U,
                        "the processes that MPI_Comm_spawn starts are not recorded");
    if (record->receive_id)
        g_hash_table_insert(posted_receives(event->process), GSIZE_TO_POINTER(record->receive_id),
                            g_memdup2(&transfer, sizeof transfer));
    else
        write_transfer(tracer, &transfer);
}

static void read_arrival(Tracer *tracer, RkTracedProcess *process, const RkMpiRecord *record)
{
    Transfer *transfer = g_hash_table_lookup(posted_receives(process), GSIZE_TO_POINTER(record->receive_id));
    if (!transfer)
        return;
    // MPICH leaves the status of these empty.
    if (!record->received && g_str_has_prefix(call_names[transfer->record.call], "MPI_Isendrecv"))
        rk_mark_partial(tracer->context, process, RK_TRACE_MPI, "its MPI did not tell what MPI_Isendrecv received");
    // Only the critical path needs it, and a column of zeros takes no room.
    if (tracer->context->options->trace.kinds & RK_TRACE_WAKEUP)
        transfer->arrival = MAX(record->header.time - transfer->record.header.time, 1);
    transfer->record.peer = record->peer;
    transfer->record.tag = record->tag;
    transfer->record.received = record->received;
    write_transfer(tracer, transfer);
    g_hash_table_remove(process->state, GSIZE_TO_POINTER(record->receive_id));
}

static void warn_of_abandoned(Tracer *tracer)
{
    g_autofree char *sentence =
        g_strdup_printf("The bytes of %" PRIu64 " of the receives are missing: their requests were freed too early.",
                        ++tracer->abandoned);
    rk_writer_set_warning(tracer->writer, "mpi-abandoned", sentence);
}

// Under a launcher that is not known, each rank has an experiment of its own, and MPI says whose it is.
static void read_world(Tracer *tracer, uint32_t rank, uint32_t ranks)
{
    if (rank == tracer->job.rank && ranks == tracer->job.ranks)
        return;
    if (tracer->job.ranks == 1 && !tracer->has_rank_from_mpi) {
        tracer->has_rank_from_mpi = true;
        tracer->job = (RkJob){.rank = rank, .ranks = ranks};
        rk_writer_set_rank(tracer->writer, rank, ranks);
        return;
    }
    rk_writer_set_warning(tracer->writer, "mpi-world",
                          "RANK is not the rank that MPI gave to every process. Start one collect for each rank, as in "
                          "`mpirun -n 4 collect -m on ./app`, with the mpirun of the program's own MPI.");
}

static void read_record(void *state, const RkTraceEvent *event, const RkRecord *header)
{
    Tracer *tracer = state;
    const RkMpiRecord *record = (const RkMpiRecord *)header;
    tracer->has_seen_mpi = true;
    switch ((RkMpiAction)record->action) {
    case RK_MPI_MADE:
        if (record->call < RK_MPI_CALL_COUNT)
            read_call(tracer, event, record);
        break;
    case RK_MPI_ABANDONED:
        warn_of_abandoned(tracer);
        rk_gaps_add(tracer->writer, event->process->id, RK_TRACE_MPI, RK_GAP_SOME, "it freed a pending receive");
        read_arrival(tracer, event->process, record);
        break;
    case RK_MPI_ARRIVED:
        read_arrival(tracer, event->process, record);
        break;
    case RK_MPI_WORLD:
        read_world(tracer, record->peer, record->sent);
        break;
    case RK_MPI_FOREIGN:
        rk_gaps_add(tracer->writer, event->process->id, RK_TRACE_MPI, RK_GAP_SOME, "its MPI gives no bytes or peers");
        rk_writer_set_warning(tracer->writer, "mpi-foreign",
                              "The MPI library is built on neither Open MPI nor MPICH, so its calls have their times "
                              "and counts, but no bytes or peers.");
        break;
    }
}

static void end_process(void *state, RkTracedProcess *process, int64_t time G_GNUC_UNUSED)
{
    g_autoptr(GHashTable) posted = posted_receives(process);
    GHashTableIter transfers;
    g_hash_table_iter_init(&transfers, posted);
    for (void *transfer; g_hash_table_iter_next(&transfers, NULL, &transfer);)
        write_transfer(state, transfer);
}

static void finish(void *state)
{
    static const char unseen[] = "No MPI call was seen. Calls are traced only in a program that is linked with a "
                                 "shared MPI library.";
    Tracer *tracer = state;
    if (!tracer->has_seen_mpi) {
        rk_gaps_add(tracer->writer, 0, RK_TRACE_MPI, RK_GAP_ALL, "no call to a shared MPI library");
        rk_writer_set_warning(tracer->writer, "mpi-unseen", unseen);
    }
    if (!tracer->has_seen_mpi && tracer->job.rank == 0)
        rk_say("warning: %s", unseen);
    g_hash_table_unref(tracer->bindings);
    g_free(tracer);
}

const RkTracer rk_mpi_tracer = {
    .reads_calls = true,
    .kind = RK_RECORD_MPI,
    .least_record_size = sizeof(RkMpiRecord),
    .create = create,
    .read = read_record,
    .end_process = end_process,
    .finish = finish,
};
RK_TRACER_OF(MPI, rk_mpi_tracer);
