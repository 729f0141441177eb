// The machine's processors. A task's events are opened once for each, since each has a buffer of its own.
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    int number;
    uint32_t core_type; // on a hybrid processor, the type of the PMU of its kind of core; else 0
    char core_name[32]; // of its PMU, such as "cpu_atom"; or ""
    int64_t megahertz;  // its nominal rate, or 0
} RkCpu;

// Those that are online. `root` holds sys/ and proc/.
GArray *rk_cpus_read(const char *root);
