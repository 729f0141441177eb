// The packet schema: which packet types there are, and the properties of each.
// This header needs libc alone, so the agents can use its enums. Packet types reach the disk by name; codes by number.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RK_BLOCKED_STATES "(USER_LOCK, SLEEP, STOPPED, TFAULT, DFAULT, KFAULT)"

// All that is known of a packet type. No argument may be left out. Each fills the fields of RkPacketInfo that explain
// it:
//
//   X(ID, name, help, option, tracing, report, span, sampling, events)
//
//   tracing    UNTRACED, TRACED(trace, topic) or OFFERED(trace, topic)
//   span       INSTANT, LASTED(length, unit) or WILL_LAST(length, unit)
//   sampling   EXACT or SAMPLED(variance, variance_otherwise)
//   events     NO_EVENTS or EVENTS(property, ...)
//
// The type's own properties are listed in schema.c.
// clang-format off
#define RK_PACKET_ROWS(X)                                                                                         \
    X(CLOCK, "clock", "A span of one thread's time, in one state", "-p on",                                       \
      UNTRACED, "-metrics user:total", LASTED("NTICK_USEC", 1000),                                                \
      /* A blocked thread is seen at each tick. Other time, however much of it, was placed by one sample. */      \
      SAMPLED("MSTATE IN " RK_BLOCKED_STATES " ? 1.0 / NTICK : 1.0", 1), NO_EVENTS)                               \
    X(HWC, "hwc", "A counter's overflow, or an imported sample", "-h EVENT",                                      \
      UNTRACED, "-metrics hwc", INSTANT,                                                                          \
      SAMPLED("HWCTAG == COUNTER(\"samples\") ? 1.0 / HWCINT : 1.0", 1), EVENTS("HWCTAG", "HWCINT"))              \
    X(HEAP, "heap", "An allocation or a release of memory", "-H on",                                              \
      OFFERED(HEAP, "leaks"), "-heapstat -leaks", WILL_LAST("HLIFETIME", 1),                                      \
      /* A block is picked with the chance 1 / HWEIGHT, and so a weight of 1 is exact. */                         \
      SAMPLED("1 - 1.0 / HWEIGHT", 0), NO_EVENTS)                                                                 \
    X(IO, "io", "A call that does input or output", "-i on",                                                      \
      OFFERED(IO, "files"), "-ioactivity", LASTED("EVT_TIME", 1),                                                 \
      EXACT, EVENTS("IOTYPE", "IOFNAME", "IONBYTE", "IOFD", "ERRNO"))                                             \
    X(SYNC, "sync", "A wait for a lock, a condition or another thread", "-s on",                                  \
      OFFERED(SYNC, "locks"), "-locks", LASTED("EVT_TIME", 1),                                                    \
      EXACT, EVENTS("STYPE", "SNAME", "SOBJ"))                                                                    \
    X(MPI, "mpi", "An MPI call", "-m on",                                                                         \
      TRACED(MPI, "MPI calls"), "-metrics mpitime:mpicalls -by MPICALL", LASTED("EVT_TIME", 1),                   \
      EXACT, EVENTS("MPICALL", "MPIPEER", "MPIBYTES"))                                                            \
    X(RACE, "race", "One access in a data race", "-r race",                                                       \
      TRACED(RACE, "races"), "-races", INSTANT, EXACT, NO_EVENTS)                                                 \
    X(DEADLOCK, "deadlock", "One acquisition in a cycle of locks", "-r deadlock",                                 \
      TRACED(DEADLOCK, "deadlocks"), "-deadlocks", INSTANT, EXACT, NO_EVENTS)                                     \
    X(SNAPSHOT, "snapshot", "A reading of a process's counters", "-S on",                                         \
      UNTRACED, NULL, INSTANT, EXACT, NO_EVENTS)                                                                  \
    X(HOLDER, "holder", "A holder's share in one wait for a lock; its stack is that of the release", "-s on",     \
      TRACED(SYNC, NULL), NULL, INSTANT, EXACT, NO_EVENTS)                                                        \
    X(REGION, "region", "A region that ran; its stack is the one that began it", "PROGRAM",                       \
      UNTRACED, NULL, LASTED("EVT_TIME", 1), EXACT, EVENTS("REGION", "REGION_ID", "REGION_UNFINISHED"))     \
    X(SUBMIT, "submit", "A call of reckon_async_submit", "PROGRAM",                                               \
      UNTRACED, NULL, INSTANT, EXACT, NO_EVENTS)                                                                  \
    X(WAKEUP, "wakeup", "The end of a wait, and what ended it; its stack is the waiter's", "-w on",               \
      TRACED(WAKEUP, "wake-ups"), "-critical", LASTED("EVT_TIME", 1), EXACT, NO_EVENTS)
// clang-format on

#define RK_PACKET_NUMBER(id, ...) RK_PACKET_##id,
typedef enum { RK_PACKET_ROWS(RK_PACKET_NUMBER) RK_PACKET_TYPES } RkPacketType;

// A trace is what one option of `collect` turns on. Its bit is that of the packet type that it is named after.
#define RK_TRACE_BIT(id, ...) RK_TRACE_##id = 1 << RK_PACKET_##id,
typedef enum { RK_PACKET_ROWS(RK_TRACE_BIT) } RkTraceKind;

// The packet columns that are no property: the time since the recording started, and the recording's thread.
#define RK_TIME_COLUMN "time"
#define RK_THREAD_COLUMN "thread"

// What a process's packets of one type lack. The numbers are stored.
typedef enum {
    RK_GAP_SOME,       // some of the packets, or of their values
    RK_GAP_ALL,        // it could not be traced at all
    RK_GAP_CPU_STACKS, // of clock packets: the stacks of CPU time
    RK_GAP_BLOCKS,     // of clock packets: the stacks of blocked time, and which of it was on a lock
    RK_GAP_EXTENTS,
} RkGapExtent;

// Every value is a signed 64-bit integer; this says what it stands for.
typedef enum {
    RK_VALUE_NUMBER,
    RK_VALUE_BYTES,
    RK_VALUE_NANOSECONDS,
    RK_VALUE_MICROSECONDS,
    RK_VALUE_TEXT,  // a text of the catalog; 0 is ""
    RK_VALUE_STACK, // a stack of the catalog; 0 is the empty stack
} RkValueKind;

typedef struct {
    const char *name;
    int64_t value;
} RkCode;

typedef struct {
    const char *name;
    uint32_t packet_types; // a bit for each RkPacketType that has it
    RkValueKind kind;
    const RkCode *codes; // the names of its values, ended by a NULL name; or NULL
    const char *help;
    int source; // where the reader gets it; private to src/experiment
} RkProperty;

enum { RK_MOST_EVENT_PROPERTIES = 5 };

typedef struct {
    const char *name; // "clock"
    const char *help;
    const char *option; // of `collect`, which records it: "-p on"
    const char *report; // the options of `analyze` that the first screen then suggests; or NULL

    unsigned trace;    // the RkTraceKind under which every process is meant to have these packets; or 0
    const char *topic; // what the summary says is missing where they are: "locks". NULL if another type speaks for it
    bool is_offered;   // by the summary, to a run that did not ask for it

    // TSTAMP_LO and TSTAMP_HI: one is the packet's time, and the other is `length` times `unit` nanoseconds from that.
    const char *length; // a property; NULL for an instant
    int64_t unit;       // negative if the span ends at the packet's time

    // What a packet's squared value is multiplied by in a sum's sampling variance (src/metrics, variance.c).
    const char *variance;      // an expression; NULL if every event has a packet
    double variance_otherwise; // where that is undefined

    // If each packet is an event in an exported trace: the property that names it, and then its arguments.
    const char *event[RK_MOST_EVENT_PROPERTIES + 1];
} RkPacketInfo;

// MSTATE. The codes up to 11 are gprofng's.
typedef enum {
    RK_STATE_USER,
    RK_STATE_SYSTEM,
    RK_STATE_TRAP,
    RK_STATE_TFAULT,
    RK_STATE_DFAULT,
    RK_STATE_KFAULT,
    RK_STATE_USER_LOCK,
    RK_STATE_SLEEP,
    RK_STATE_WAIT_CPU,
    RK_STATE_STOPPED,
    RK_STATE_LINUX_CPU,
    RK_STATE_KERNEL_CPU,
    RK_STATE_UNPLACED,
    RK_STATES,
} RkThreadState;

// MPISTATE and MPITYPE.
typedef enum { RK_MPI_STATE_NONE, RK_MPI_STATE_WORK, RK_MPI_STATE_WAIT } RkMpiState;
typedef enum { RK_MPI_TYPE_SEND, RK_MPI_TYPE_RECEIVE, RK_MPI_TYPE_OTHER } RkMpiType;

// HTYPE. The codes are gprofng's.
typedef enum { RK_HTYPE_MALLOC, RK_HTYPE_FREE, RK_HTYPE_REALLOC, RK_HTYPE_MMAP, RK_HTYPE_MUNMAP } RkHeapType;

// IOTYPE. The codes are gprofng's. A failed call has its kind's code plus RK_IOTYPE_FAILED.
typedef enum {
    RK_IOTYPE_READ,
    RK_IOTYPE_WRITE,
    RK_IOTYPE_OPEN,
    RK_IOTYPE_CLOSE,
    RK_IOTYPE_OTHER,
    RK_IOTYPE_FAILED,
} RkIoType;

// STYPE.
typedef enum {
    RK_SYNC_MUTEX,
    RK_SYNC_READ_LOCK,
    RK_SYNC_WRITE_LOCK,
    RK_SYNC_CONDITION,
    RK_SYNC_SEMAPHORE,
    RK_SYNC_BARRIER,
    RK_SYNC_JOIN,
} RkSyncType;

// WAKETYPE.
typedef enum {
    RK_WAKE_NONE, // a wait on several descriptors that none of them ended
    RK_WAKE_MUTEX,
    RK_WAKE_RWLOCK,
    RK_WAKE_CONDITION,
    RK_WAKE_SEMAPHORE,
    RK_WAKE_BARRIER,
    RK_WAKE_FUTEX,
    RK_WAKE_THREAD_START,
    RK_WAKE_JOIN,
    RK_WAKE_FORK,
    RK_WAKE_EXEC,
    RK_WAKE_CHILD,
    RK_WAKE_SIGNAL,
    RK_WAKE_PIPE,
    RK_WAKE_SOCKET,
    RK_WAKE_CONNECT,
    RK_WAKE_EVENTFD,
    RK_WAKE_ROOM,    // a reader made room in a full pipe or socket
    RK_WAKE_MESSAGE, // of MPI
    RK_WAKE_EXIT,    // another thread has ended the process, and so this one
} RkWakeType;

// WAKECAUSE.
typedef enum {
    RK_CAUSE_THREAD,
    RK_CAUSE_TIMEOUT,
    RK_CAUSE_OUTSIDE, // a device, another machine or a process that is not recorded
    RK_CAUSE_UNKNOWN,
} RkWakeCause;

const RkPacketInfo *rk_schema_packet(RkPacketType type);
const RkProperty *rk_schema_properties(size_t *count);

// Ignores letter case. NULL if there is no such property.
const RkProperty *rk_schema_find(const char *name);

// Whether it tells the intervals between snapshots apart.
bool rk_property_is_of_interval(const RkProperty *property);

// The name of the column that stores the property.
const char *rk_property_column(const RkProperty *property);

// RK_PACKET_TYPES if there is no such type.
RkPacketType rk_schema_find_packet(const char *name);

// The parallel runtimes whose states clock packets may carry, each in a property of its own.
typedef enum { RK_RUNTIME_OPENMP, RK_RUNTIME_MPI, RK_RUNTIMES } RkRuntime;
#define RK_RUNTIME_PROPERTIES "OMPSTATE", "MPISTATE"

// The codes of OMPSTATE, which are stored in experiments.
typedef enum {
    RK_OMP_NONE,
    RK_OMP_OVERHEAD,
    RK_OMP_WORK,
    RK_OMP_IMPLICIT_BARRIER,
    RK_OMP_EXPLICIT_BARRIER,
    RK_OMP_IDLE,
    RK_OMP_SERIAL,
    RK_OMP_REDUCTION,
    RK_OMP_LOCK_WAIT,
    RK_OMP_CRITICAL_WAIT,
    RK_OMP_ORDERED_WAIT,
    RK_OMP_ATOMIC_WAIT,
    RK_OMP_TASK_WAIT,
    RK_OMP_MASTER,
    RK_OMP_SINGLE,
    RK_OMP_ORDERED,
    RK_OMP_STATES,
} RkOpenmpState;

// The function that the agent's own time is charged to. It has no callers.
#define RK_OVERHEAD_NAME "<Profiling-overhead>"

// The feature of a recording that has a Java machine.
#define RK_COLLECTIONS_FEATURE "collections"

// A feature is something that a recording can tell: a packet type ("clock"), one of a property's codes
// ("MSTATE.USER"), or a property that not every recording has ("OMPSTATE").
// Returns the end of the sentence "X was not recorded: ...", which names the option that records it or says where
// that time goes instead. NULL if there is no such feature.
const char *rk_schema_feature_advice(const char *feature);
