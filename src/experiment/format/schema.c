#include "experiment/format/schema.h"

#include "experiment/format/property_source.h"
#include "experiment/format/snapshot_counters.h"

#include <glib.h>

#define UNTRACED .trace = 0
#define TRACED(kind, words) .trace = RK_TRACE_##kind, .topic = (words)
#define OFFERED(kind, words) .trace = RK_TRACE_##kind, .topic = (words), .is_offered = true
#define INSTANT .length = NULL
#define LASTED(property, nanoseconds) .length = (property), .unit = -(nanoseconds)
#define WILL_LAST(property, nanoseconds) .length = (property), .unit = (nanoseconds)
#define EXACT .variance = NULL
#define SAMPLED(factor, otherwise) .variance = (factor), .variance_otherwise = (otherwise)
#define NO_EVENTS .event = {NULL}
#define EVENTS(...) .event = {__VA_ARGS__}
#define INFO(id, name, help, option, tracing, report, span, sampling, events) \
    {name, help, option, report, tracing, span, sampling, events},

static const RkPacketInfo packets[] = {RK_PACKET_ROWS(INFO)};

// The numbers of codes are stored in experiments. Their names are unique across all properties.
static const RkCode thread_states[] = {
    {"USER", RK_STATE_USER},           {"SYSTEM", RK_STATE_SYSTEM},
    {"TRAP", RK_STATE_TRAP},           {"TFAULT", RK_STATE_TFAULT},
    {"DFAULT", RK_STATE_DFAULT},       {"KFAULT", RK_STATE_KFAULT},
    {"USER_LOCK", RK_STATE_USER_LOCK}, {"SLEEP", RK_STATE_SLEEP},
    {"WAIT_CPU", RK_STATE_WAIT_CPU},   {"STOPPED", RK_STATE_STOPPED},
    {"LINUX_CPU", RK_STATE_LINUX_CPU}, {"KERNEL_CPU", RK_STATE_KERNEL_CPU},
    {"UNPLACED", RK_STATE_UNPLACED},   {NULL, 0},
};

static const RkCode openmp_states[] = {
    {"OMP_NONE", RK_OMP_NONE},
    {"OMP_OVHD", RK_OMP_OVERHEAD},
    {"OMP_WORK", RK_OMP_WORK},
    {"OMP_IBAR", RK_OMP_IMPLICIT_BARRIER},
    {"OMP_EBAR", RK_OMP_EXPLICIT_BARRIER},
    {"OMP_IDLE", RK_OMP_IDLE},
    {"OMP_SERL", RK_OMP_SERIAL},
    {"OMP_RDUC", RK_OMP_REDUCTION},
    {"OMP_LKWT", RK_OMP_LOCK_WAIT},
    {"OMP_CTWT", RK_OMP_CRITICAL_WAIT},
    {"OMP_ODWT", RK_OMP_ORDERED_WAIT},
    {"OMP_ATWT", RK_OMP_ATOMIC_WAIT},
    {"OMP_TSKWT", RK_OMP_TASK_WAIT},
    {"OMP_MSTR", RK_OMP_MASTER},
    {"OMP_SNGL", RK_OMP_SINGLE},
    {"OMP_ORDD", RK_OMP_ORDERED},
    {NULL, 0},
};

static const RkCode mpi_states[] = {
    {"MPI_NONE", RK_MPI_STATE_NONE}, {"MPI_WORK", RK_MPI_STATE_WORK}, {"MPI_WAIT", RK_MPI_STATE_WAIT}, {NULL, 0}};
static const RkCode mpi_types[] = {
    {"MPI_SEND", RK_MPI_TYPE_SEND}, {"MPI_RECEIVE", RK_MPI_TYPE_RECEIVE}, {"MPI_OTHER", RK_MPI_TYPE_OTHER}, {NULL, 0}};

static const RkCode heap_types[] = {
    {"MALLOC", RK_HTYPE_MALLOC}, {"FREE", RK_HTYPE_FREE},     {"REALLOC", RK_HTYPE_REALLOC},
    {"MMAP", RK_HTYPE_MMAP},     {"MUNMAP", RK_HTYPE_MUNMAP}, {NULL, 0},
};

// clang-format off
#define IO_CODE(kind) {#kind, RK_IOTYPE_##kind}
#define IO_ERROR_CODE(kind) {#kind "_ERROR", RK_IOTYPE_##kind + RK_IOTYPE_FAILED}
// clang-format on
static const RkCode io_types[] = {
    IO_CODE(READ),       IO_CODE(WRITE),       IO_CODE(OPEN),       IO_CODE(CLOSE),       IO_CODE(OTHER),
    IO_ERROR_CODE(READ), IO_ERROR_CODE(WRITE), IO_ERROR_CODE(OPEN), IO_ERROR_CODE(CLOSE), IO_ERROR_CODE(OTHER),
    {NULL, 0},
};

static const RkCode sync_types[] = {
    {"SYNC_MUTEX", RK_SYNC_MUTEX},         {"SYNC_RDLOCK", RK_SYNC_READ_LOCK},
    {"SYNC_WRLOCK", RK_SYNC_WRITE_LOCK},   {"SYNC_CONDITION", RK_SYNC_CONDITION},
    {"SYNC_SEMAPHORE", RK_SYNC_SEMAPHORE}, {"SYNC_BARRIER", RK_SYNC_BARRIER},
    {"SYNC_JOIN", RK_SYNC_JOIN},           {NULL, 0},
};

// clang-format off
#define WAKE_CODE(kind) {"WAKE_" #kind, RK_WAKE_##kind}
#define CAUSE_CODE(kind) {"BY_" #kind, RK_CAUSE_##kind}
// clang-format on
static const RkCode wake_types[] = {
    WAKE_CODE(NONE),    WAKE_CODE(MUTEX),   WAKE_CODE(RWLOCK),       WAKE_CODE(CONDITION), WAKE_CODE(SEMAPHORE),
    WAKE_CODE(BARRIER), WAKE_CODE(FUTEX),   WAKE_CODE(THREAD_START), WAKE_CODE(JOIN),      WAKE_CODE(FORK),
    WAKE_CODE(EXEC),    WAKE_CODE(CHILD),   WAKE_CODE(SIGNAL),       WAKE_CODE(PIPE),      WAKE_CODE(SOCKET),
    WAKE_CODE(CONNECT), WAKE_CODE(EVENTFD), WAKE_CODE(ROOM),         WAKE_CODE(MESSAGE),   WAKE_CODE(EXIT),
    {NULL, 0},
};
static const RkCode wake_causes[] = {
    CAUSE_CODE(THREAD), CAUSE_CODE(TIMEOUT), CAUSE_CODE(OUTSIDE), CAUSE_CODE(UNKNOWN), {NULL, 0}};

static const RkCode snapshot_kinds[] = {
    {"SNAP_PERIODIC", RK_SNAPSHOT_PERIODIC},
    {"SNAP_NAMED", RK_SNAPSHOT_NAMED},
    {"SNAP_SIGNAL", RK_SNAPSHOT_SIGNAL},
    {"SNAP_EXEC", RK_SNAPSHOT_EXEC},
    {"SNAP_EXIT", RK_SNAPSHOT_EXIT},
    {"SNAP_LAST_SEEN", RK_SNAPSHOT_LAST_SEEN},
    {NULL, 0},
};

#define TYPE_BIT(id, ...) id = 1 << RK_PACKET_##id,
enum {
    RK_PACKET_ROWS(TYPE_BIT) // CLOCK, HWC and so on
    LOCKING = SYNC | HOLDER | DEADLOCK,
    ALL = (1 << RK_PACKET_TYPES) - 1,
};

// clang-format off
#define DERIVED(name, kind, source, help) {name, ALL, RK_VALUE_##kind, NULL, help, RK_SOURCE_##source}
#define OF_WAKER(name, kind, source, help) {name, WAKEUP, RK_VALUE_##kind, NULL, help, RK_SOURCE_WAKER_##source}
#define STORED(name, types, kind, help) {name, types, RK_VALUE_##kind, NULL, help, RK_SOURCE_COLUMN}
#define CODED(name, types, codes, help) {name, types, RK_VALUE_NUMBER, codes, help, RK_SOURCE_COLUMN}
#define LEVEL(property, name, heading, kind, help) STORED(#property, SNAPSHOT, kind, help "; -1 if missing"),
#define SUM(property, name, heading, kind, help) LEVEL(property, name, heading, kind, help " since the last snapshot")
// clang-format on

static const RkProperty properties[] = {
    DERIVED("THRID", NUMBER, THREAD_NUMBER, "Thread, numbered from 1 in each process; the main thread is 1"),
    DERIVED("LWPID", NUMBER, THREAD_NUMBER, "The same as THRID"),
    DERIVED("TID", NUMBER, TID, "The kernel's id of the thread"),
    DERIVED("THRNAME", TEXT, THREAD_NAME, "The thread's last name"),
    DERIVED("PID", NUMBER, PID, "Process id"),
    DERIVED("PPID", NUMBER, PARENT_PID, "Process id of the parent"),
    DERIVED("PROCNAME", TEXT, PROCESS_NAME, "Name of the process's program"),
    DERIVED("CMDLINE", TEXT, COMMAND_LINE, "Command line of the process"),
    DERIVED("PROCTITLE", TEXT, PROCESS_TITLE, "What the process was last seen to have written over its command line"),
    DERIVED("PROCTIME", NANOSECONDS, PROCESS_LIFE, "Wall time of the process, from its start to its end or exec"),
    DERIVED("DESCENDANT", NUMBER, IS_DESCENDANT, "0 in the process that was started, 1 after a fork or exec"),
    DERIVED("HOST", TEXT, HOST, "Name of the machine"),
    DERIVED("RANK", NUMBER, RANK, "MPI rank"),
    DERIVED("EXPID", NUMBER, PROCESS_NUMBER, "Process, numbered from 1 over all experiments; an exec starts a new one"),
    DERIVED("EXPID_CMP", NUMBER, MATCHED_PROCESS,
            "EXPID; in a comparison, that of the matching process in the first run"),
    DERIVED("EXPGRID", NUMBER, GROUP, "Experiment or group file, numbered from 1 in the order given"),
    DERIVED("TSTAMP", NANOSECONDS, TIME, "Time since the experiment's first process started"),
    DERIVED("ETSTAMP", NANOSECONDS, PROCESS_TIME, "Time since this process started"),
    DERIVED("ATSTAMP", NANOSECONDS, RAW_TIME, "Time on the machine's monotonic clock"),
    DERIVED("TSTAMP_LO", NANOSECONDS, SPAN_START, "TSTAMP at the start of the span, the call or the block's life"),
    DERIVED("TSTAMP_HI", NANOSECONDS, SPAN_END, "TSTAMP at the end of the span, the call or the block's life"),
    STORED("STACKID", ALL, STACK, "Call stack, as a number"),
    STORED("CPUID", ALL, NUMBER, "Processor, or -1 if unknown"),
    STORED("FREQ_MHZ", ALL, NUMBER, "Clock rate of the processor, in MHz"),
    STORED("SAMPLE_MAP", ALL, NUMBER, "Interval between snapshots, numbered from 1 in each process"),
    STORED("SAMPLE", ALL, NUMBER, "The same as SAMPLE_MAP"),
    STORED("SNAPNAME", ALL, TEXT, "Name of the snapshot that ends the interval"),
    STORED("REGION", ALL, TEXT, "Innermost region that the thread has begun"),
    STORED("REGION_ID", ALL, NUMBER, "That region, numbered from 1 in each recording as they began; or 0"),
    DERIVED("REGION_TIME", NANOSECONDS, REGION_TIME,
            "Length of that region, or -1, which an expression takes as undefined"),
    STORED("TICKET", ALL, NUMBER, "Ticket of the asynchronous work that the thread is doing, or 0"),

    CODED("MSTATE", CLOCK | HWC, thread_states, "State of the thread"),
    STORED("NTICK", CLOCK, NUMBER, "Ticks of the profiling clock"),
    STORED("TICK_USEC", CLOCK, MICROSECONDS, "The period of the profiling clock"),
    STORED("NTICK_USEC", CLOCK, MICROSECONDS, "Time that the packet stands for"),
    STORED("MEASURED", CLOCK, NUMBER, "1 if the span's start and end were timed, 0 if it is a sample's share"),
    STORED("MERGED", CLOCK, NUMBER, "1 if it is a sum of short waits, which lost their places to save room"),
    STORED("SEENLAG", CLOCK, NANOSECONDS, "Time from the taking of the sample to the end of its span; 0 if unknown"),
    {"PATHTIME", CLOCK, RK_VALUE_NANOSECONDS, NULL, "Time on the critical path that the packet stands for",
     RK_SOURCE_PATH},
    STORED("CONTENDED", CLOCK | SYNC, NUMBER, "1 if the thread waits for a lock's holder, 0 if it waits to be woken"),
    STORED("SYSCALL", CLOCK | IO, NUMBER, "Number of the system call that is made or blocked in, or -1"),
    CODED("OMPSTATE", CLOCK, openmp_states, "State of the thread in the OpenMP runtime"),
    CODED("MPISTATE", CLOCK, mpi_states, "Whether the thread works for its rank, or is inside an MPI call"),

    {"HWCTAG", HWC, RK_VALUE_NUMBER, NULL, "Counter, numbered from 0", RK_SOURCE_COUNTER},
    STORED("HWCINT", HWC, NUMBER, "Events that the packet stands for"),
    STORED("HWCFRAC", HWC, NUMBER, "Billionths of an event beyond HWCINT, where an imported count is not whole"),
    STORED("HWCSAMPLES", HWC, NUMBER, "Samples that the packet stands for, in a pprof profile"),
    STORED("VADDR", HWC | RACE, NUMBER, "Virtual address of the data"),
    STORED("DATAKIND", HWC | RACE, TEXT, "What is at VADDR: global, heap, stack, file, anonymous or unknown"),
    STORED("DATAOBJ", HWC | RACE, TEXT,
           "The variable at VADDR, the call that allocated the block there, or its mapping"),
    STORED("DATAMAP", HWC, TEXT, "The mapping that holds VADDR"),
    STORED("PADDR", HWC, NUMBER, "Physical address of the data"),
    STORED("VIRTPC", HWC, NUMBER, "Virtual address of the instruction"),
    STORED("PHYSPC", HWC, NUMBER, "Physical address of the instruction"),

    CODED("HTYPE", HEAP, heap_types, "Kind of heap call"),
    STORED("ALLOCATED", HEAP, NUMBER, "1 for a successful allocation; 0 for a mapping"),
    STORED("HSIZE", HEAP, BYTES, "Size asked for"),
    STORED("HWEIGHT", HEAP, NUMBER, "Blocks that the packet stands for: 1, except in a sample"),
    STORED("HVADDR", HEAP, NUMBER, "Address of the block"),
    STORED("HOVADDR", HEAP, NUMBER, "Address of the block before realloc"),
    STORED("HLEAKED", HEAP, BYTES, "Bytes of the block that were not freed when recording ended"),
    STORED("HHELD", HEAP, BYTES, "Bytes that were not freed, and are no leak: the C or C++ runtime keeps them"),
    STORED("HFREED", HEAP, BYTES, "Bytes that the call freed"),
    STORED("HPEAK", HEAP, BYTES, "Bytes of the block that were live at the process's peak"),
    STORED("HLEAK", HEAP, NUMBER, "1 if the block leaked, even one of 0 bytes"),
    STORED("HTEMPORARY", HEAP, NUMBER, "1 if the block's thread freed it before allocating another"),
    STORED("HLIFETIME", HEAP, NANOSECONDS, "Time from the block's allocation to its release, or to the process's end"),
    STORED("HMEM_USAGE", HEAP, BYTES, "Bytes live in the process after the call"),
    STORED("HCUR_ALLOCS", HEAP, BYTES, "Running sum of bytes allocated, less bytes freed"),
    STORED("HCUR_LEAKS", HEAP, BYTES, "Running sum of bytes leaked"),
    STORED("TSTAMP2", HEAP, NANOSECONDS, "ATSTAMP when the block was freed"),
    STORED("IOHEAPBYTES", HEAP | IO, BYTES, "HSIZE or IONBYTE"),

    CODED("IOTYPE", IO, io_types, "Kind of I/O call"),
    STORED("IONBYTE", IO, BYTES, "Bytes read or written"),
    STORED("IOFD", IO, NUMBER, "File descriptor"),
    STORED("IOOFD", IO, NUMBER, "File descriptor that was duplicated"),
    STORED("IOVFD", IO, NUMBER, "A number that is unique to each opening of a file"),
    STORED("IOFNAME", IO, TEXT, "Name of the file"),
    STORED("IOFSTYPE", IO, NUMBER, "Type of the file system"),
    STORED("IORQST", IO, NANOSECONDS, "ATSTAMP when the call began"),
    STORED("IOUNFINISHED", IO, NUMBER, "1 if the call never returned: it was left, or still waiting at the end"),
    STORED("ERRNO", IO, NUMBER, "Error number of a failed call, or 0"),
    STORED("EVT_TIME", REGION | IO | SYNC | MPI | WAKEUP, NANOSECONDS, "Time that the call or the region took"),

    STORED("SOBJ", LOCKING, NUMBER, "Address of the lock"),
    STORED("SNAME", LOCKING, TEXT, "Name of the lock, if it is a global"),
    CODED("STYPE", LOCKING, sync_types, "Kind of call that waits"),
    STORED("SRQST", SYNC, NANOSECONDS, "ATSTAMP when the wait began"),
    STORED("SUNFINISHED", SYNC, NUMBER, "1 if the wait was still going on when its process or the recording ended"),
    STORED("SCAUSED", HOLDER, NANOSECONDS, "The part of the wait that this holder answers for"),

    CODED("WAKETYPE", WAKEUP, wake_types, "What the thread waited on"),
    CODED("WAKECAUSE", WAKEUP, wake_causes, "What ended the wait"),
    STORED("WAKEOBJ", WAKEUP, NUMBER, "Address of the lock or futex in the waiter, or a number for the pipe or socket"),
    STORED("WAKER", WAKEUP, NUMBER, "The thread that ended the wait, by its number in the recording; or -1"),
    OF_WAKER("WAKERTID", NUMBER, TID, "That thread's TID, or 0"),
    OF_WAKER("WAKERNAME", TEXT, THREAD_NAME, "That thread's THRNAME"),
    OF_WAKER("WAKERPID", NUMBER, PID, "That thread's PID, or 0"),
    OF_WAKER("WAKERPROC", TEXT, PROCESS_NAME, "That thread's PROCNAME"),
    STORED("WAKERSTACK", WAKEUP, STACK, "Call stack with which that thread ended the wait"),
    STORED("WAKELAG", WAKEUP, NANOSECONDS, "Time from that thread's call to the end of the wait"),

    CODED("MPITYPE", MPI, mpi_types, "Kind of MPI call"),
    STORED("MPICALL", MPI, TEXT, "Name of the MPI function"),
    STORED("MPICALLS", MPI, NUMBER, "1, or 0 for a further transfer of the same call, as MPI_Sendrecv makes"),
    STORED("MPIPEER", MPI, NUMBER, "Rank in MPI_COMM_WORLD of the other end, or of a collective's root; or -1"),
    STORED("MPIARRIVAL", MPI, NANOSECONDS, "With -w on, time from a non-blocking receive to its completion; else 0"),
    STORED("MPITAG", MPI, NUMBER, "With -w on, the tag of a message"),
    STORED("MPICOMM", MPI, NUMBER, "With -w on, a message's communicator: 0 for the world, else the rank's own number"),
    STORED("MPIBYTES", MPI, BYTES, "Bytes sent and received"),
    STORED("MPISENT", MPI, BYTES, "Bytes sent"),
    STORED("MPIRECEIVED", MPI, BYTES, "Bytes received"),

    STORED("RACEID", RACE, NUMBER, "The race that the access belongs to"),
    STORED("RACESTEP", RACE, NUMBER, "1 for the earlier access, 2 for the later"),
    STORED("RACESIZE", RACE, BYTES, "Size of the access"),
    STORED("RACEWRITE", RACE, NUMBER, "1 for a write, 0 for a read"),
    STORED("RACEATOMIC", RACE, NUMBER, "1 if the access was atomic"),
    STORED("RACELOCKS", RACE, NUMBER, "Locks that the thread held"),
    STORED("RACECALL", RACE, TEXT, "The library function that made the access, such as memcpy or free"),
    STORED("RACEORIGIN", RACE, STACK, "Call stack that allocated the block or opened the descriptor"),
    STORED("DEADLOCKID", DEADLOCK, NUMBER, "The cycle that the acquisition belongs to"),
    STORED("DLACTUAL", DEADLOCK, NUMBER, "1 if the threads did hang, 0 if they might have"),
    STORED("DLSTEP", DEADLOCK, NUMBER, "Place in the cycle, from 1"),
    STORED("DLHELD", DEADLOCK, NUMBER, "Address of the lock that the thread holds, and that the step before asks for"),
    STORED("DLHELDNAME", DEADLOCK, TEXT, "Name of that lock, if it is a global"),
    STORED("DLHELDTYPE", DEADLOCK, NUMBER, "How that lock was taken, as a code of STYPE"),
    STORED("DLHELDSTACK", DEADLOCK, STACK, "Call stack that took that lock"),

    STORED("REGION_PARENT", REGION, NUMBER, "REGION_ID of the region that encloses it, or 0"),
    STORED("REGION_UNFINISHED", REGION, NUMBER, "1 if it was still open when its thread or the recording ended"),

    STORED("SUBMITTED", SUBMIT, NUMBER, "The ticket that was made"),

    CODED("SNAPKIND", SNAPSHOT, snapshot_kinds, "Why the snapshot was taken"),
    STORED("SNAPTIME", SNAPSHOT, NANOSECONDS, "Time since the last snapshot, or since the process started"),
    // clang-format off
    RK_SNAPSHOT_SUMS(SUM)
    RK_SNAPSHOT_LEVELS(LEVEL)
    RK_SNAPSHOT_EVENTS(SUM)
    // clang-format on
};

#define RECORD_WITH(option) "record it with `collect " option "`"
#define MARK_REGIONS "the program must call reckon_region_begin"

// A code that has no row takes its property's advice, and a property that has none takes its first packet type's.
static const struct {
    const char *feature;
    const char *advice;
} special_advice[] = {
    {"MSTATE.TRAP", "Linux cannot tell traps from other time in the kernel, so that time is counted in `system`"},
    {"MSTATE.TFAULT", "Linux cannot tell text page faults from data page faults, so that time is counted in "
                      "`datapfault`"},
    {"MSTATE.KFAULT", "Linux cannot tell a page fault inside a system call from other waits there, so that time is "
                      "counted in `sleep`"},
    {"MSTATE.LINUX_CPU", "only gprofng leaves CPU time undivided; `collect -p on` counts it in `user` and `system`"},
    {"MSTATE.KERNEL_CPU",
     "it needs samples of the kernel, as root gets with `collect -P`; a program's time there is also in `system`"},
    {"TICK_USEC", "it takes the clock data of this version of `collect`"},
    {"SEENLAG", RECORD_WITH("-w on")},
    {"PATHTIME", RECORD_WITH("-w on")},
    {"DATAOBJ", RECORD_WITH("-h page-faults")},
    {"OMPSTATE", RECORD_WITH("--openmp") ", from a program that opens a parallel region"},
    {"OMPSTATE.OMP_RDUC",
     "it takes `collect --openmp` and a program built by clang; in gcc's code a reduction is work, "
     "or a wait in `ompatwt`"},
    {"OMPSTATE.OMP_MSTR", "it takes `collect --openmp` and a program built by clang; gcc's code does not tell the "
                          "runtime of a master region, so that time is in `ompwork`"},
    {"OMPSTATE.OMP_SNGL", "it takes `collect --openmp` and a program built by clang; gcc's code does not tell the "
                          "runtime where a single region ends, so that time is in `ompwork`"},
    {"OMPSTATE.OMP_ATWT", "it takes `collect --openmp` and a program built by gcc; clang's code updates atomically "
                          "without the runtime, so that time is in `ompwork`"},
    {"MPISTATE", RECORD_WITH("-m on")},
    {"HCUR_LEAKS", "`collect` keeps no running sum of leaks; sum HLEAKED up to a TSTAMP instead"},
    {"IOFSTYPE", "`collect` does not record it; filter by IOFNAME instead"},
    {"RANK", RECORD_WITH("-m on")},
    {"FREQ_MHZ", RECORD_WITH("-h cycles")},
    {"SAMPLE_MAP", RECORD_WITH("-S on")},
    {"SAMPLE", RECORD_WITH("-S on")},
    {"region", MARK_REGIONS},
    {"REGION_ID", MARK_REGIONS},
    {"REGION_TIME", MARK_REGIONS},
    {"REGION_PARENT", MARK_REGIONS},
    {"REGION_UNFINISHED", MARK_REGIONS},
    {"submit", "the program must call reckon_async_submit"},
    {"SUBMITTED", "the program must call reckon_async_submit"},
    {"TICKET", "the program must call reckon_async_begin"},
};

const RkPacketInfo *rk_schema_packet(RkPacketType type)
{
    return &packets[type];
}

const RkProperty *rk_schema_properties(size_t *count)
{
    *count = G_N_ELEMENTS(properties);
    return properties;
}

const RkProperty *rk_schema_find(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(properties); i++)
        if (g_ascii_strcasecmp(properties[i].name, name) == 0)
            return &properties[i];
    return NULL;
}

// The prefix keeps a label named "thread" or "time" apart from the columns of those names.
const char *rk_property_column(const RkProperty *property)
{
    if (property->source != RK_SOURCE_LABEL)
        return property->name;
    g_autofree char *column = g_strconcat("label:", property->name, NULL);
    return g_intern_string(column);
}

bool rk_property_is_of_interval(const RkProperty *property)
{
    return g_strv_contains((const char *[]){"SAMPLE_MAP", "SAMPLE", "SNAPNAME", NULL}, property->name);
}

RkPacketType rk_schema_find_packet(const char *name)
{
    RkPacketType type = 0;
    while (type < RK_PACKET_TYPES && !g_str_equal(packets[type].name, name))
        type++;
    return type;
}

static const char *packet_advice(RkPacketType type)
{
    g_autofree char *advice = g_strdup_printf(RECORD_WITH("%s"), packets[type].option);
    return g_intern_string(advice);
}

static bool has_code(const RkProperty *property, const char *name)
{
    for (const RkCode *code = property->codes; code && code->name; code++)
        if (g_str_equal(code->name, name))
            return true;
    return false;
}

const char *rk_schema_feature_advice(const char *feature)
{
    for (size_t i = 0; i < G_N_ELEMENTS(special_advice); i++)
        if (g_str_equal(special_advice[i].feature, feature))
            return special_advice[i].advice;

    RkPacketType type = rk_schema_find_packet(feature);
    if (type < RK_PACKET_TYPES)
        return packet_advice(type);

    g_auto(GStrv) parts = g_strsplit(feature, ".", 2);
    const RkProperty *property = parts[0] ? rk_schema_find(parts[0]) : NULL;
    if (!property || !g_str_equal(property->name, parts[0]))
        return NULL;
    if (parts[1])
        return has_code(property, parts[1]) ? rk_schema_feature_advice(property->name) : NULL;
    return packet_advice(g_bit_nth_lsf(property->packet_types, -1));
}
