// The events of `collect -h`: their names and periods, and what to ask of the kernel for each.
#pragma once

#include "collect/perf/cpus.h"

#include <linux/perf_event.h>
#include <stdbool.h>

enum { RK_MAX_EVENTS = 32 };

typedef struct {
    char *name; // as the user wrote it
    char *metric;
    char *title;
    struct perf_event_attr attr; // what to count, in which modes, and the period
    char *core_name;             // the only kind of core that has it, or NULL
    bool is_time;
    bool has_addresses;
    bool has_modes;        // the user chose them
    bool is_kernel_denied; // it counts in user code only, for want of privilege
    int64_t top_rate;      // roughly the most that one CPU makes in a second
} RkEvent;

// An empty list of RkEvent.
GArray *rk_events_new(void);

// Appends those of "EVENT[,PERIOD][,EVENT...]".
bool rk_events_parse(GArray *events, const char *text, GError **error);

// Whether the processor counts it, and so may have to share a counter between several.
bool rk_event_is_hardware(const RkEvent *event);

// What to open on one processor. False if that kind of core does not have the event.
bool rk_event_on_cpu(const RkEvent *event, const GArray *cpus, const RkCpu *cpu, struct perf_event_attr *attr);

// Returns a descriptor, or -1 with errno set. Times are on CLOCK_MONOTONIC.
int rk_perf_open(struct perf_event_attr attr, pid_t tid, int cpu);
