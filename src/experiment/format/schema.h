// The packet schema: which packet types there are, and the properties of each.
// Only names reach the disk, so the numbers of these enums may change.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    RK_PACKET_CLOCK,
    RK_PACKET_HWC,
    RK_PACKET_HEAP,
    RK_PACKET_IO,
    RK_PACKET_SYNC,
    RK_PACKET_MPI,
    RK_PACKET_RACE,
    RK_PACKET_DEADLOCK,
    RK_PACKET_SNAPSHOT,
    RK_PACKET_HOLDER,
    RK_PACKET_SUBMIT,
    RK_PACKET_TYPES,
} RkPacketType;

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

typedef struct {
    const char *name;   // "clock"
    const char *option; // the option of `collect` that records it: "-p on"
    const char *help;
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
