#pragma once

#include "support/programs.h"

// Stands in awkward.txt, with a recursion: it has 7 of 100 samples itself, and 12 with its callees.
#define AWKWARD_NAME "f<a, \"b\">('é\\日本'); -- (1)"

void write_awkward_stacks(void);

// Records programs/relay.c as a.er, with every kind of tracing.
bool record_relay(void);

// Holds each function's values of these metrics in one recording to those in another. Arguments may precede the names.
void assert_same_functions(const char *metrics, const char *expected, const char *actual);

// The file must be strict JSON, in UTF-8.
json_object *read_json(const char *path);

double number_member(json_object *object, const char *key);

void add_file_tests(Suite *suite);
void add_profile_tests(Suite *suite);
void add_sqlite_tests(Suite *suite);
void add_trace_tests(Suite *suite);
