// Turns the agents' records of input and output into `io` packets.
#include "collect/watch/tracer.h"

#include "collect/shared/syscall.h"
#include "collect/tracers/io/file_names.h"
#include "collect/watch/callees.h"

enum {
    STACKID,
    IOTYPE,
    IONBYTE,
    IOHEAPBYTES,
    IOFD,
    IOOFD,
    IOVFD,
    IOFNAME,
    IORQST,
    ERRNO,
    EVT_TIME,
    SYSCALL,
    IOUNFINISHED,
    COLUMNS
};

static const char *const column_names[COLUMNS + 1] = {"STACKID",  "IOTYPE",  "IONBYTE",     "IOHEAPBYTES", "IOFD",
                                                      "IOOFD",    "IOVFD",   "IOFNAME",     "IORQST",      "ERRNO",
                                                      "EVT_TIME", "SYSCALL", "IOUNFINISHED"};

typedef struct {
    const RkTracerContext *context;
    RkWriter *writer;
    GHashTable *texts; // by a name's key
    GHashTable *begun; // the stack of each thread's last RK_IO_BEGIN
    RkCallees *callees;
} Tracer;

static void *create(const RkTracerContext *context)
{
    Tracer *tracer = RK_NEW((Tracer){context, context->writer, g_hash_table_new(NULL, NULL),
                                     g_hash_table_new(NULL, NULL), rk_callees_new(context->modules)});
    rk_declare_packets(context, RK_PACKET_IO, column_names);
    return tracer;
}

static void read_name(Tracer *tracer, const RkIoNameRecord *record)
{
    void *key = GSIZE_TO_POINTER(record->key);
    if (record->size > record->io.header.size - sizeof *record || g_hash_table_contains(tracer->texts, key))
        return;
    g_autofree char *name = rk_io_name(record);
    g_hash_table_insert(tracer->texts, key, GUINT_TO_POINTER(rk_writer_text(tracer->writer, name)));
}

static uint32_t name_text(Tracer *tracer, uint64_t key)
{
    uint32_t text = GPOINTER_TO_UINT(g_hash_table_lookup(tracer->texts, GSIZE_TO_POINTER(key)));
    return text ?: rk_writer_text(tracer->writer, key ? "<unknown>" : "<no file>");
}

// What stdio does is exclusive to the function that called stdio. The flush after `main` has no such caller.
static uint32_t stack_outside_libc(const RkTraceEvent *event)
{
    size_t depth = event->walk->depth;
    while (depth > 0 && rk_is_agent_frame(event->walk, depth - 1))
        depth--;
    if (depth == 0)
        return event->stack;
    const RkModule *libc = event->modules[rk_frame_object(event->walk->frames[depth - 1])];
    while (libc && depth > 0 && event->modules[rk_frame_object(event->walk->frames[depth - 1])] == libc)
        depth--;
    return depth > 1 ? event->walk->stacks[depth - 1] : event->stack;
}

// The function that stdio's own ends in.
static const char *stream_callee(int syscall)
{
    return syscall == SYS_read ? "read" : syscall == SYS_write ? "write" : syscall == SYS_lseek ? "lseek" : "close";
}

static uint32_t call_stack(const Tracer *tracer, const RkTraceEvent *event, const RkIoRecord *record)
{
    if (record->has_begun)
        return GPOINTER_TO_UINT(g_hash_table_lookup(tracer->begun, GUINT_TO_POINTER(event->thread)));
    if (record->in_stream)
        return rk_callees_extend(tracer->callees, event, stack_outside_libc(event), stream_callee(record->syscall));
    return rk_callees_extend(tracer->callees, event, event->stack, NULL);
}

static bool is_among(int syscall, const int *syscalls, size_t count)
{
    while (count > 0 && syscalls[count - 1] != syscall)
        count--;
    return count > 0;
}

static int unfinished_action(int syscall)
{
    if (is_among(syscall, RK_LIST(int, SYS_read, SYS_pread64, SYS_readv, SYS_preadv, SYS_preadv2, SYS_recvfrom,
                                  SYS_recvmsg, SYS_recvmmsg)))
        return RK_IO_READ;
    if (is_among(syscall,
                 RK_LIST(int, SYS_write, SYS_pwrite64, SYS_writev, SYS_pwritev, SYS_pwritev2, SYS_sendto, SYS_sendmsg,
                         SYS_sendmmsg, SYS_sendfile, SYS_copy_file_range, SYS_splice, SYS_tee, SYS_vmsplice)))
        return RK_IO_WRITE;
    if (is_among(syscall, RK_LIST(int, SYS_openat, SYS_openat2, SYS_accept, SYS_accept4)))
        return RK_IO_OPEN;
    return syscall == SYS_close ? RK_IO_CLOSE : RK_IO_OTHER;
}

static void read_call(Tracer *tracer, const RkTraceEvent *event, const RkIoCallRecord *call)
{
    int64_t end = call->io.header.time;
    bool is_unfinished = call->io.action == RK_IO_UNFINISHED;
    const int64_t values[COLUMNS] = {
        [STACKID] = call_stack(tracer, event, &call->io),
        [IOTYPE] = is_unfinished ? unfinished_action(call->io.syscall)
                                 : call->io.action + (call->io.error ? RK_IOTYPE_FAILED : 0),
        [IONBYTE] = call->bytes,
        [IOHEAPBYTES] = call->bytes,
        [IOFD] = call->fd,
        [IOOFD] = call->old_fd,
        [IOVFD] = (int64_t)call->opening,
        [IOFNAME] = name_text(tracer, call->name),
        [IORQST] = call->start,
        [ERRNO] = call->io.error,
        [EVT_TIME] = end - call->start,
        [SYSCALL] = call->io.syscall,
        [IOUNFINISHED] = is_unfinished,
    };
    rk_tagger_add_packet(tracer->context->tagger, RK_PACKET_IO, end, event->thread, values);
}

static void warn_of_replacement(Tracer *tracer, const RkTracedProcess *process)
{
    g_autofree char *sentence = g_strdup_printf(
        "%s replaced a descriptor without calling the C library, so up to %d ms of the calls that followed may be "
        "listed under the earlier file's name.",
        process->name, RK_IO_TRUST_MILLISECONDS);
    rk_writer_set_warning(tracer->writer, "io-replaced", sentence);
}

static void warn_of_streams(Tracer *tracer, const RkTracedProcess *process)
{
    rk_gaps_add(tracer->writer, process->id, RK_TRACE_IO, RK_GAP_SOME, "stdio could not be traced");
    rk_writer_set_warning(tracer->writer, "io-streams",
                          "What stdio (printf, fread and the like) reads and writes is missing, because the C "
                          "library's tables of stream functions could not be found or changed.");
}

static void read_record(void *state, const RkTraceEvent *event, const RkRecord *record)
{
    Tracer *tracer = state;
    RkIoAction action = ((const RkIoRecord *)record)->action;
    if (action <= RK_IO_UNFINISHED && record->size >= sizeof(RkIoCallRecord))
        read_call(tracer, event, (const RkIoCallRecord *)record);
    else if (action == RK_IO_NAME && record->size >= sizeof(RkIoNameRecord))
        read_name(tracer, (const RkIoNameRecord *)record);
    else if (action == RK_IO_BEGIN)
        g_hash_table_insert(tracer->begun, GUINT_TO_POINTER(event->thread),
                            GUINT_TO_POINTER(call_stack(tracer, event, (const RkIoRecord *)record)));
    else if (action == RK_IO_REPLACED_UNSEEN)
        warn_of_replacement(tracer, event->process);
    else if (action == RK_IO_NO_STREAMS)
        warn_of_streams(tracer, event->process);
}

static void finish(void *state)
{
    Tracer *tracer = state;
    g_hash_table_unref(tracer->texts);
    g_hash_table_unref(tracer->begun);
    rk_callees_free(tracer->callees);
    g_free(tracer);
}

const RkTracer rk_io_tracer = {
    .reads_calls = true,
    .kind = RK_RECORD_IO,
    .least_record_size = sizeof(RkIoRecord),
    .create = create,
    .read = read_record,
    .finish = finish,
};
RK_TRACER_OF(IO, rk_io_tracer);
