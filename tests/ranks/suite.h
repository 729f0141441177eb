#pragma once

#include "support/support.h"

#include <stdint.h>

enum { RANKS = 7, THREADS = 3, FUNCTIONS = 14, IDLE_RANK = 4 };

// What a job's packets add up to, in microseconds, by the plainest way of counting. The last function is the total.
typedef struct {
    int thread_counts[RANKS];
    int64_t work[RANKS][THREADS][FUNCTIONS + 1][2]; // exclusive, then inclusive
    int64_t packets[RANKS][THREADS][FUNCTIONS + 1]; // with the function on their stack
} Truth;

// Writes a random job, whose functions are f0, f1 and so on. IDLE_RANK has no packets. The caller frees the result.
Truth *write_job(const char *path, uint32_t seed);

// Overwrites some bytes in the second half of a file, which a shell pattern names.
void damage(const char *pattern);

// How to start the processes of a job on this machine alone. False, with the test marked as skipped, without MPI.
// Open MPI 5 refuses to keep its own messages to loopback.
#define MPIRUN                                                                       \
    "mpirun --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl self,vader " \
    "$(mpirun --version | grep -q ') [1-4]\\.' && echo --mca oob_tcp_if_include lo)"
bool has_mpi(void);

void add_imbalance_tests(Suite *suite);
void add_losses_tests(Suite *suite);
void add_team_tests(Suite *suite);
