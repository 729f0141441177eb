// Writes one recording: what one `collect` adds to an experiment directory. For use by one thread.
// Nothing here fails by itself: the first error stops all writing, and `rk_writer_commit` returns it.
#pragma once

#include "experiment/format/directory.h"
#include "experiment/format/job.h"
#include "experiment/format/schema.h"
#include "experiment/format/tags.h"

#include <glib.h>

typedef struct RkWriter RkWriter;

typedef enum { RK_ARCHIVE_OFF, RK_ARCHIVE_OBJECTS, RK_ARCHIVE_SOURCES } RkArchiveMode;

// Times given to the writer are CLOCK_MONOTONIC nanoseconds; `start_time` is when the program started.
RkWriter *rk_writer_new(const char *experiment, int64_t start_time, RkArchiveMode archive, GError **error);

// The same for one rank of a parallel job. Of `job`, only the rank and the size are kept.
RkWriter *rk_writer_new_for_rank(const char *experiment, const RkJob *job, int64_t start_time, RkArchiveMode archive,
                                 GError **error);
void rk_writer_free(RkWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkWriter, rk_writer_free)

// Says what this recording can tell (see schema.h).
void rk_writer_add_feature(RkWriter *writer, const char *feature);

// A line of the header. Host, system, start date, folder and Reckon's version are there already.
// Setting a key again replaces its value; until the end, readers may see one that is a hundredth of the run old.
void rk_writer_set_fact(RkWriter *writer, const char *key, const char *title, const char *value);

// A sentence that every report repeats. Setting a key again replaces it.
void rk_writer_set_warning(RkWriter *writer, const char *key, const char *sentence);

// Says that the recording tells of its gaps, and adds one: the packets of that type lack something in the process, or
// in every one if that is 0. `reason` follows the program's name in brackets: "statically linked". A repeat is dropped,
// and gives false.
void rk_writer_declare_gaps(RkWriter *writer);
bool rk_writer_add_gap(RkWriter *writer, uint32_t process, RkPacketType type, RkGapExtent extent, const char *reason);

// How many packets have been lost so far.
void rk_writer_set_lost(RkWriter *writer, uint64_t packets);

// Adds a load object and archives it in the background. Takes over `fd`, the open file, which is kept for naming
// addresses even if `path` is replaced; -1 if it could not be opened. `build_id` is hexadecimal, or "".
uint32_t rk_writer_add_object(RkWriter *writer, const char *path, const char *build_id, int fd);

// Interns a code address (see symbols/binary.h). A caller's lies within its call instruction.
uint32_t rk_writer_site(RkWriter *writer, uint32_t object, uint64_t address);

// Interns a frame that has a name and no address, such as "<Truncated-stack>".
uint32_t rk_writer_named_site(RkWriter *writer, const char *name);

// A new site in an object that has no file to name it from, such as the kernel. `key` stands for its address, and tells
// it from others also across recordings. It is to be named once.
uint32_t rk_writer_add_site(RkWriter *writer, uint32_t object, uint64_t key);
void rk_writer_name_site(RkWriter *writer, uint32_t site, const char *symbol);
void rk_writer_name_line(RkWriter *writer, uint32_t site, const char *function, const char *file, uint32_t line);

// Interns the stack in which `parent` calls `site`. Stack 0 is empty.
uint32_t rk_writer_stack(RkWriter *writer, uint32_t parent, uint32_t site);

// The reverse, for any but the empty stack: returns its site, and sets `stack` to its parent.
uint32_t rk_writer_pop_site(const RkWriter *writer, uint32_t *stack);

// A process, from its fork or exec to its exit or next exec.
typedef struct {
    int32_t pid;
    int32_t parent_pid;
    const char *name;
    const char *command_line;
    int64_t start_time;
} RkProcessInfo;

uint32_t rk_writer_add_process(RkWriter *writer, const RkProcessInfo *process);
void rk_writer_end_process(RkWriter *writer, uint32_t process, int64_t time);

// A process's first thread is its main thread.
uint32_t rk_writer_add_thread(RkWriter *writer, uint32_t process, int32_t tid, const char *name, int64_t start_time);
void rk_writer_set_title(RkWriter *writer, uint32_t process, const char *title);
void rk_writer_rename_thread(RkWriter *writer, uint32_t thread, const char *name);
void rk_writer_end_thread(RkWriter *writer, uint32_t thread, int64_t time);

typedef struct {
    int64_t time; // the end of the span that the packet stands for
    uint32_t thread;
    uint32_t stack;
    int32_t cpu; // -1 if unknown
    RkThreadState state;
    bool contended;  // in RK_STATE_USER_LOCK: it waits for a lock's holder, not to be woken
    int32_t syscall; // the one that the thread is blocked in, or -1
    int64_t microseconds;
    int64_t ticks;
    uint8_t runtime_states[RK_RUNTIMES];
    bool measured; // its start and end were timed; otherwise it is a sample's share of a total
    bool merged;
    int64_t tick_microseconds;
    const int64_t *tags; // a value for each RkTag; NULL for zeros
    int64_t seen;        // when its sample was taken; 0 if that is not known
} RkClockPacket;

// Has clock packets keep their state in that runtime, and adds its property as a feature. Call before the feature
// "clock" is added.
void rk_writer_declare_runtime(RkWriter *writer, RkRuntime runtime);

// Has them keep `seen`, as SEENLAG, which the critical path needs. Call it as early.
void rk_writer_declare_sample_times(RkWriter *writer);

void rk_writer_add_clock(RkWriter *writer, const RkClockPacket *packet);

// The other packet types. A type is declared once, with the stored properties that its packets have; each packet then
// gives a value for each of them, in that order.
void rk_writer_declare_packets(RkWriter *writer, RkPacketType type, const RkProperty *const *properties, size_t count);
void rk_writer_add_packet(RkWriter *writer, RkPacketType type, int64_t time, uint32_t thread, const int64_t *values);

// The packet's STACKID among its values, or 0; and the packet with another in its place, and with `tags` as in
// RkClockPacket. A recording with tags needs RK_TAGS_FEATURE.
uint32_t rk_writer_stack_in(const RkWriter *writer, RkPacketType type, const int64_t *values);
void rk_writer_add_tagged(RkWriter *writer, RkPacketType type, int64_t time, uint32_t thread, const int64_t *values,
                          uint32_t stack, const int64_t *tags);

// Says that the stack's last frame is the outermost of a thread's own stack, which was put under another.
void rk_writer_add_splice(RkWriter *writer, uint32_t stack);

// Says that the recording has intervals between snapshots, and ends one in the thread's process.
void rk_writer_declare_intervals(RkWriter *writer);
void rk_writer_end_interval(RkWriter *writer, uint32_t thread, int64_t time, const char *name, bool is_last);

// Says that the recording has a Java machine, and adds a pause for garbage collection that ends at `time`.
void rk_writer_declare_collections(RkWriter *writer);
void rk_writer_add_collection(RkWriter *writer, uint32_t process, int64_t time, int64_t duration);

// Interns the value of a text property.
uint32_t rk_writer_text(RkWriter *writer, const char *text);

// Returns the HWCTAG of a kind of `hwc` packet. `kind` is that of its HWCINT.
uint32_t rk_writer_add_counter(RkWriter *writer, const char *name, const char *title, RkValueKind kind);

// Leaves the time of preparation out of the run. Nothing that has a time may have been added yet.
void rk_writer_restart(RkWriter *writer, int64_t start_time);

// Says that this recording is one of the `ranks` of a parallel job, if that was not known when it began.
void rk_writer_set_rank(RkWriter *writer, uint32_t rank, uint32_t ranks);

// Makes all that was added visible to readers, and safe from the death of this process.
bool rk_writer_commit(RkWriter *writer, int64_t time, GError **error);

// The bytes in this recording's files so far. The archive is not among them.
int64_t rk_writer_size(const RkWriter *writer);

// How the program ended, as `wait` tells it. Its descendants may still be recorded afterwards.
void rk_writer_set_exit(RkWriter *writer, int wait_status);

// Commits and marks the recording as over; then stores the names of its addresses and completes the archive.
// `cut_short` is NULL, or says why the recording stops before the program does: "collect was killed".
bool rk_writer_finish(RkWriter *writer, int64_t time, const char *cut_short, GError **error);
