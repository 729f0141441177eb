// What log.xml says about one process: its run, and the layout of its packets.
#pragma once

#include "experiment/base/error.h"

#include <stdint.h>

#define RK_GP_LOG_FILE "log.xml"

// clang-format off
#define RK_GP_FIELDS(X) \
    X(LWPID) X(CPUID) X(TSTAMP) X(FRINFO) X(MSTATE) X(NTICK) X(HWCTAG) X(HWCINT) X(VADDR) X(SRQST) X(SOBJ) \
    X(HTYPE) X(HSIZE) X(HVADDR) X(HOVADDR) X(IOTYPE) X(IOFD) X(IONBYTE) X(IORQST) X(IOOFD) X(IOFSTYPE) X(IOFNAME)
#define RK_GP_FIELD(name) RK_GP_##name,
typedef enum { RK_GP_FIELDS(RK_GP_FIELD) RK_GP_FIELD_COUNT } RkGpField;
#undef RK_GP_FIELD
// clang-format on

typedef enum { RK_GP_CLOCK, RK_GP_COUNTERS, RK_GP_SYNC, RK_GP_IO, RK_GP_HEAP, RK_GP_KINDS } RkGpKind;

// A field is the 8 bytes at its offset, shifted left and back; a mask makes it unsigned, or 0 if it is missing.
typedef struct {
    uint16_t offset;
    uint8_t shift;
    uint64_t mask;
} RkGpPlace;

typedef struct {
    uint16_t type; // 0 for none
    uint32_t size; // the least that holds the fields
    RkGpPlace places[RK_GP_FIELD_COUNT];
} RkGpLayout;

enum { RK_GP_LAYOUTS = 2, RK_GP_COUNTER_LIMIT = 64 };

// Its texts are "" if unknown. Times are nanoseconds since `start`.
typedef struct {
    GStringChunk *texts;
    const char *version, *collector, *host, *system, *machine, *folder, *command;
    int64_t pid, parent_pid, word_size, megahertz;
    int64_t start; // on the raw clock
    int64_t date;  // seconds since 1970
    int64_t end;   // the last time that it mentions
    bool has_start, has_ended, has_execed, was_paused;
    int64_t tick;                                   // microseconds
    const char *counters[RK_GP_COUNTER_LIMIT];      // by tag; NULL if there is none
    RkGpLayout layouts[RK_GP_KINDS][RK_GP_LAYOUTS]; // the first has no type if that kind was not recorded
    GPtrArray *complaints;                          // the collector's
    size_t first_bad_line;
} RkGpLog;

// The name of the file that holds that kind of packet.
const char *rk_gp_file_name(RkGpKind kind);

RkGpLog *rk_gp_log_read(const char *folder, GError **error);
void rk_gp_log_free(RkGpLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkGpLog, rk_gp_log_free)
