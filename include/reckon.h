/* libreckon: marks up a run of `collect`, and counts for a process by itself. Link with `pkg-config --libs reckon`. */
#ifndef RECKON_H
#define RECKON_H

#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Markers. Without `collect` they do nothing. Any thread or signal handler may call them; they copy their names, and
 * leave errno alone. */

/* Stops and restarts the recording of this process. They do not nest. */
void reckon_pause(void);
void reckon_resume(void);

/* A row of `analyze -snapshots`. The name may be NULL. */
void reckon_snapshot(const char *name);

/* The calling thread's packets have the innermost name as the property REGION. */
void reckon_region_begin(const char *name);
void reckon_region_end(void);

/* Remembers the caller's stack. Work between begin and end, on any thread, is shown under that stack. The ticket is 0
 * without `collect`, and 0 stands for no submitter. */
uint64_t reckon_async_submit(void);
void reckon_async_begin(uint64_t ticket);
void reckon_async_end(void);

/* Counters of the whole process, with or without `collect`. Threads may share a set; signal handlers may not. */
typedef struct ReckonCounters ReckonCounters;

/* NULL if there is no memory. The other functions then fail with EINVAL. */
ReckonCounters *reckon_counters_new(void);
void reckon_counters_free(ReckonCounters *counters);

/* The functions that return an int give 0, or -1 with errno set. */

/* Starts counting from now, by a metric's name such as "page_faults". Adding twice is harmless. An unknown name is
 * EINVAL. A counter that the machine refuses fails with the kernel's reason, and stays in the table as missing. */
int reckon_counters_add(ReckonCounters *counters, const char *name);

/* totalcpu, vmsize, vmpeak, rss and diskread. */
int reckon_counters_add_defaults(ReckonCounters *counters);

/* Reads every counter. A snapshot whose name is NULL or "" is named by its number, from "1". */
int reckon_counters_snapshot(ReckonCounters *counters, const char *name);

/* A counter's value in the last snapshot of that name, or with NULL in the last of all: seconds, bytes or a count.
 * Sizes of memory are as they were then, and the rest are totals since they were added. NaN if it is missing. */
double reckon_counters_get(ReckonCounters *counters, const char *snapshot, const char *name);

/* A table with a row for each snapshot. */
int reckon_counters_print(ReckonCounters *counters, FILE *stream);

#ifdef __cplusplus
}
#endif

#endif
