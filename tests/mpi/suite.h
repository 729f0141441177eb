#pragma once

#include "support/programs.h"

typedef struct {
    const char *suffix;   // of Debian's names for its commands
    const char *launcher; // which keeps to shared memory and loopback
} Implementation;

enum { OPEN_MPI, MPICH, IMPLEMENTATIONS };
extern const Implementation implementations[IMPLEMENTATIONS];

// False, with the test marked as skipped, if it is not installed or `collect` was built without MPI.
bool has_mpi(int implementation);

void add_call_tests(Suite *suite);
void add_job_tests(Suite *suite);
