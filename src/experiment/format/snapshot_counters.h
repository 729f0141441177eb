// The counters of a snapshot, in the order of a report's columns. This needs libc alone.
#pragma once

// The property; the counter's name in reports and in libreckon; its heading; the kind of value; its help.
// A packet holds a sum's growth since the process's last snapshot, and a level as it is.
// clang-format off
#define RK_SNAPSHOT_SUMS(X) \
    X(UTIME, "user", "User", NANOSECONDS, "CPU time in the program's own code") \
    X(STIME, "system", "System", NANOSECONDS, "CPU time in the kernel") \
    X(MINFLT, "minor_faults", "Minor faults", NUMBER, "Page faults that needed no I/O") \
    X(MAJFLT, "major_faults", "Major faults", NUMBER, "Page faults that needed I/O") \
    X(NVCSW, "voluntary_switches", "Voluntary switches", NUMBER, "Times that a thread gave up its CPU") \
    X(NIVCSW, "involuntary_switches", "Involuntary switches", NUMBER, "Times that a thread was preempted") \
    X(MIGRATIONS, "cpu_migrations", "Migrations", NUMBER, "Times that a thread moved to another CPU") \
    X(BYTESREAD, "bytesread", "Read", BYTES, "Bytes read") \
    X(BYTESWRITTEN, "byteswritten", "Written", BYTES, "Bytes written") \
    X(DISKREAD, "diskread", "Disk read", BYTES, "Bytes read from storage") \
    X(DISKWRITTEN, "diskwritten", "Disk written", BYTES, "Bytes written to storage")
#define RK_SNAPSHOT_LEVELS(X) \
    X(VMSIZE, "vmsize", "Virtual", BYTES, "Virtual size of the process") \
    X(VMPEAK, "vmpeak", "Virtual peak", BYTES, "Largest virtual size so far") \
    X(RSS, "rss", "Resident", BYTES, "Resident size of the process") \
    X(RSSPEAK, "rsspeak", "Resident peak", BYTES, "Largest resident size so far")
// Sums too, of the generic perf events with these names.
#define RK_SNAPSHOT_EVENTS(X) \
    X(NCYCLES, "cycles", "Cycles", NUMBER, "CPU cycles") \
    X(NINSTRUCTIONS, "instructions", "Instructions", NUMBER, "Instructions") \
    X(NCACHEREFS, "cache_references", "Cache references", NUMBER, "Cache references") \
    X(NCACHEMISSES, "cache_misses", "Cache misses", NUMBER, "Cache misses") \
    X(NBRANCHES, "branches", "Branches", NUMBER, "Branches") \
    X(NBRANCHMISSES, "branch_misses", "Branch misses", NUMBER, "Branch misses") \
    X(NBUSCYCLES, "bus_cycles", "Bus cycles", NUMBER, "Bus cycles")
#define RK_SNAPSHOT_COUNTERS(X) RK_SNAPSHOT_SUMS(X) RK_SNAPSHOT_LEVELS(X) RK_SNAPSHOT_EVENTS(X)

#define RK_SNAPSHOT_NUMBER(property, ...) RK_SNAP_##property,
typedef enum {
    RK_SNAPSHOT_COUNTERS(RK_SNAPSHOT_NUMBER)
    RK_SNAP_COUNTERS,
    RK_SNAP_FIRST_EVENT = RK_SNAP_NCYCLES,
} RkSnapshotCounter;
// clang-format on

// The value of a counter that could not be read.
enum { RK_SNAP_MISSING = -1 };

static inline _Bool rk_snapshot_is_level(RkSnapshotCounter counter)
{
    return counter >= RK_SNAP_VMSIZE && counter <= RK_SNAP_RSSPEAK;
}

// SNAPKIND. The numbers are stored.
typedef enum {
    RK_SNAPSHOT_PERIODIC,
    RK_SNAPSHOT_NAMED,
    RK_SNAPSHOT_SIGNAL,
    RK_SNAPSHOT_EXEC,
    RK_SNAPSHOT_EXIT,
    RK_SNAPSHOT_LAST_SEEN,
} RkSnapshotKind;
