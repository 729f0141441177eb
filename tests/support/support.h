// What every test program shares: `main`, a scratch folder for each test, and ways to run the installed commands.
#pragma once

#include <check.h>
#include <glib.h>
#include <json.h>
#include <stdbool.h>

// Each test program defines this.
Suite *test_suite(void);

// Adds a case whose tests each run in an empty folder of their own, which is also HOME.
TCase *test_case_new(Suite *suite, const char *name);

// Says that the running test cannot run here, and why. The test should then return.
void test_skip(const char *reason);

// The path of a file in the source tree. The caller frees it.
char *test_source_path(const char *relative);

void test_write_file(const char *path, const char *text);

typedef struct {
    int status; // the exit status, or 128 plus the signal
    char *out;
    char *err;
} TestRun;

// Runs a bash command line, in which $RK_SOURCE_DIR is the source tree.
TestRun *test_run(const char *format, ...) G_GNUC_PRINTF(1, 2);
void test_run_free(TestRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TestRun, test_run_free)

// The same for a command that must succeed. Returns its output, which the caller frees.
char *test_output(const char *format, ...) G_GNUC_PRINTF(1, 2);

// The command must exit with status 2, print nothing, and give that cause.
void assert_refused(const char *command, const char *cause);

// Shell commands that poll until a condition holds, and end the shell with a message after 30 s or more.
#define UNTIL(condition)        \
    "tries=0; until " condition \
    "; do [ $((tries += 1)) -lt 1500 ] || { echo waited in vain >&2; exit 99; }; sleep 0.02; done; "

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

// Runs `analyze -norc -printmode json ARGUMENTS`, which must succeed, and returns its last report.
json_object *test_report(const char *format, ...) G_GNUC_PRINTF(1, 2);

// An object's member as text; "" if it is missing.
const char *text_of(json_object *object, const char *key);

// The first row with that name, or NULL. The report owns it.
json_object *test_row(json_object *report, const char *name);

// A row's value, or NAN if it is undefined. Fails the test if the row or the column is missing.
double test_cell(json_object *report, const char *name, const char *column);

// The same, but 0 if the row is missing: a report leaves out a function that has no packets.
double test_cell_or_zero(json_object *report, const char *name, const char *column);

#define assert_contains(text, part) ck_assert_msg(strstr(text, part), "no \"%s\" in: %.1500s", part, text)
