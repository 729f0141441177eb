// The tests of what docs/limits.md promises.
#pragma once

#include "support/programs.h"

// For programs/steady.c.
#define ALL_TRACES "-H on -i on -s all"

void add_compatibility_tests(Suite *suite);
void add_damage_tests(Suite *suite);
void add_interruption_tests(Suite *suite);
void add_limits_tests(Suite *suite);
void add_neighbour_tests(Suite *suite);
void add_stranger_tests(Suite *suite);

// Copies an experiment of fixtures/, such as "1.0/traces", to x.er.
void copy_fixture(const char *name);

// The lines that a command prints. The caller frees them.
GStrv lines_of(const char *command);

// 1, or as many as $RK_SEEDS asks for.
int count_seeds(void);
