// The command line of `collect`.
#pragma once

#include "collect/shared/protocol.h"
#include "experiment/write/writer.h"

#include <regex.h>

// As `env` and `timeout` have them.
enum { RK_EXIT_FAILED = 125, RK_EXIT_CANNOT_RUN = 126, RK_EXIT_NOT_FOUND = 127 };

typedef enum { RK_ACTION_RUN, RK_ACTION_HELP, RK_ACTION_EVENTS, RK_ACTION_VERSION, RK_ACTION_DIAGNOSE } RkAction;

typedef struct {
    RkAction action;
    int64_t period; // nanoseconds; 0 for no clock data
    GArray *events; // of RkEvent
    bool chooses_events;
    pid_t attach_pid; // or 0
    RkTraceSettings trace;
    RkOpenmpMode openmp;
    int64_t window_start, window_end; // nanoseconds into the run; an end of 0 is none
    int pause_signal;                 // or 0
    bool starts_paused;
    int64_t snapshot_period;     // nanoseconds; 0 for none
    int snapshot_signal;         // or 0
    bool snapshots_count_events; // with perf events
    int64_t size_limit;          // bytes, or 0
    const char *output;
    bool replace;
    bool ignores_job; // -m off
    RkJob job;
    bool follow;
    regex_t *follow_pattern; // NULL for every descendant
    bool wait;
    RkArchiveMode archive;
    GPtrArray *notes;
    char **command; // borrowed from the arguments
} RkOptions;

bool rk_options_parse(RkOptions *options, int count, char **arguments, GError **error);
void rk_options_clear(RkOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkOptions, rk_options_clear)

void rk_print_usage(void);
