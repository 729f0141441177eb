// The events that perf_event_open knows on every processor. This needs libc alone, so any layer can compile it in.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Where `config` has a hybrid processor's kind of core. The headers of Linux before 5.13 lack it.
#ifndef PERF_PMU_TYPE_SHIFT
#define PERF_PMU_TYPE_SHIFT 32
#endif

typedef struct {
    const char *metric; // "page_faults": perf's name, with `_` for `-`
    const char *name;   // "page-faults"
    const char *alias;  // "faults", or NULL
    const char *title;
    uint32_t type; // as in struct perf_event_attr
    uint64_t config;
    bool is_time; // it counts nanoseconds
} RkGenericEvent;

const RkGenericEvent *rk_generic_events(size_t *count);

// By any of its names, in either letter case and with `-` or `_`. NULL if there is none.
const RkGenericEvent *rk_generic_event_named(const char *name);

// A hybrid processor's kind of core, in the upper half of `config`, is ignored. NULL if there is none.
const RkGenericEvent *rk_generic_event_of(uint32_t type, uint64_t config);
