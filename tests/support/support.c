#include "support/support.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TIMEOUT_SECONDS = 120, OPEN_FOLDERS = 16 };

static char *scratch_root;

static void enter_scratch_folder(void)
{
    g_autofree char *folder = g_build_filename(scratch_root, "XXXXXX", NULL);
    ck_assert_ptr_nonnull(g_mkdtemp(folder));
    // Some tests drop their privileges.
    ck_assert_int_eq(chmod(folder, 0777), 0);
    ck_assert_int_eq(chdir(folder), 0);
    g_setenv("HOME", folder, TRUE);
    g_setenv("NO_COLOR", "1", TRUE);
}

TCase *test_case_new(Suite *suite, const char *name)
{
    TCase *tests = tcase_create(name);
    tcase_set_timeout(tests, TIMEOUT_SECONDS);
    tcase_add_checked_fixture(tests, enter_scratch_folder, NULL);
    suite_add_tcase(suite, tests);
    return tests;
}

void test_skip(const char *reason)
{
    printf("SKIPPED %s: %s\n", tcase_name(), reason);
    fflush(stdout);
}

char *test_source_path(const char *relative)
{
    const char *root = g_getenv("RK_SOURCE_DIR");
    ck_assert_msg(root, "RK_SOURCE_DIR is not set: run the tests with `make check`");
    return g_build_filename(root, relative, NULL);
}

void test_write_file(const char *path, const char *text)
{
    ck_assert_msg(g_file_set_contents(path, text, -1, NULL), "cannot write %s", path);
}

static TestRun *run_shell(const char *command)
{
    const char *argv[] = {"bash", "-o", "pipefail", "-c", command, NULL};
    TestRun *run = g_new0(TestRun, 1);
    int status = 0;
    ck_assert_msg(
        g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &run->out, &run->err, &status, NULL),
        "cannot start bash");
    run->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    return run;
}

static char *successful_output(const char *command)
{
    g_autoptr(TestRun) run = run_shell(command);
    ck_assert_msg(run->status == 0, "%.600s: status %d: %.1200s", command, run->status, run->err);
    return g_steal_pointer(&run->out);
}

#define FORMAT_ARGUMENTS(format)                               \
    ({                                                         \
        va_list arguments;                                     \
        va_start(arguments, format);                           \
        char *formatted = g_strdup_vprintf(format, arguments); \
        va_end(arguments);                                     \
        formatted;                                             \
    })

TestRun *test_run(const char *format, ...)
{
    g_autofree char *command = FORMAT_ARGUMENTS(format);
    return run_shell(command);
}

void test_run_free(TestRun *run)
{
    g_free(run->out);
    g_free(run->err);
    g_free(run);
}

char *test_output(const char *format, ...)
{
    g_autofree char *command = FORMAT_ARGUMENTS(format);
    return successful_output(command);
}

json_object *test_report(const char *format, ...)
{
    g_autofree char *options = FORMAT_ARGUMENTS(format);
    g_autofree char *out = g_strchomp(test_output("analyze -norc -printmode json %s", options));
    const char *line_end = strrchr(out, '\n');
    json_object *report = json_tokener_parse(line_end ? line_end + 1 : out);
    ck_assert_msg(report, "not JSON: %.1000s", out);
    return report;
}

json_object *test_row(json_object *report, const char *name)
{
    json_object *rows = json_object_object_get(report, "rows");
    ck_assert_msg(rows, "the report has no rows");
    for (size_t i = 0; i < json_object_array_length(rows); i++) {
        json_object *row = json_object_array_get_idx(rows, i);
        if (g_strcmp0(json_object_get_string(json_object_object_get(row, "name")), name) == 0)
            return row;
    }
    return NULL;
}

double test_cell(json_object *report, const char *name, const char *column)
{
    json_object *row = test_row(report, name), *value = NULL;
    ck_assert_msg(row, "no row %s in: %.1500s", name, json_object_get_string(json_object_object_get(report, "rows")));
    ck_assert_msg(json_object_object_get_ex(row, column, &value), "no column %s", column);
    return value ? json_object_get_double(value) : NAN;
}

double test_cell_or_zero(json_object *report, const char *name, const char *column)
{
    return test_row(report, name) ? test_cell(report, name, column) : 0;
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status, G_GNUC_UNUSED int kind,
                        G_GNUC_UNUSED struct FTW *place)
{
    remove(path);
    return 0;
}

int main(void)
{
    // /var/tmp is on a disk, which the page-fault test needs.
    scratch_root = g_mkdtemp_full(g_strdup("/var/tmp/reckon-test-XXXXXX"), 0755);
    if (!scratch_root) {
        perror("cannot make a folder in /var/tmp");
        return EXIT_FAILURE;
    }
    SRunner *runner = srunner_create(test_suite());
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    nftw(scratch_root, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    g_free(scratch_root);
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

const char *text_of(json_object *object, const char *key)
{
    return json_object_get_string(json_object_object_get(object, key)) ?: "";
}

void assert_refused(const char *command, const char *cause)
{
    g_autoptr(TestRun) run = test_run("%s", command);
    ck_assert_msg(run->status == 2, "%s: status %d", command, run->status);
    ck_assert_str_eq(run->out, "");
    assert_contains(run->err, cause);
}
