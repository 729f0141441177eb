// What the tests of the experiment layer share: small recordings, and a plain way to read them back.
#pragma once

#include "experiment/dataset/dataset.h"
#include "experiment/write/writer.h"
#include "support/support.h"

#define START_TIME INT64_C(5000000000)
#define SECOND INT64_C(1000000000)

#define assert_ok(result, error) ck_assert_msg(result, "%s", (error) ? (error)->message : "no message")

void add_chunk_tests(Suite *suite);
void add_damage_tests(Suite *suite);
void add_directory_tests(Suite *suite);
void add_folded_tests(Suite *suite);
void add_json_tests(Suite *suite);
void add_names_tests(Suite *suite);
void add_perf_damage_tests(Suite *suite);
void add_perf_peer_tests(Suite *suite);
void add_perf_script_tests(Suite *suite);
void add_perf_tests(Suite *suite);
void add_hiperf_tests(Suite *suite);
void add_recording_tests(Suite *suite);
void add_schema_tests(Suite *suite);
void add_simpleperf_tests(Suite *suite);
void add_unread_tests(Suite *suite);

// Starts a recording with the feature "clock", creating the experiment if need be. `thread` gets its one thread.
RkWriter *start_recording(const char *experiment, RkArchiveMode archive, uint32_t *thread);

// `names` is as in folded stacks: "main;parse".
uint32_t named_stack(RkWriter *writer, const char *names);

void add_sample(RkWriter *writer, uint32_t thread, uint32_t stack, int64_t microseconds);
void commit(RkWriter *writer, int64_t time);
void finish(RkWriter *writer, int64_t time);

// `paths` are parted by spaces.
RkDataset *open_dataset(const char *paths);

// Why they cannot be opened.
char *refusal(const char *paths);

// A line for each packet with the named properties, parted by spaces: stacks and texts spelled out, "-" for what is
// absent. NULL if the packets cannot be read.
char *try_dump(const RkDataset *dataset, RkPacketType type, const char *properties, GError **error);
void assert_dump(const RkDataset *dataset, RkPacketType type, const char *properties, const char *expected);

// All of them, a line each.
char *warnings_of(const RkDataset *dataset);
void assert_warns(const RkDataset *dataset, const char *part);
void assert_no_warning(const RkDataset *dataset);

// Of the first experiment. NULL if there is none.
const char *fact_of(const RkDataset *dataset, const char *key);

// The path of a file in the experiment's first recording.
char *recording_file(const char *experiment, const char *name);

// Runs a command line that must succeed.
void shell(const char *command);
