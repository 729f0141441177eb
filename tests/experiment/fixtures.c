#include "experiment/fixtures.h"
#include "support/cursor_shortcuts.h"

#include <inttypes.h>

Suite *test_suite(void)
{
    Suite *suite = suite_create("experiment");
    add_schema_tests(suite);
    add_chunk_tests(suite);
    add_folded_tests(suite);
    add_perf_tests(suite);
    add_hiperf_tests(suite);
    add_simpleperf_tests(suite);
    add_perf_script_tests(suite);
    add_json_tests(suite);
    add_unread_tests(suite);
    add_perf_damage_tests(suite);
    add_perf_peer_tests(suite);
    add_recording_tests(suite);
    add_names_tests(suite);
    add_directory_tests(suite);
    add_damage_tests(suite);
    return suite;
}

RkWriter *start_recording(const char *experiment, RkArchiveMode archive, uint32_t *thread)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *path = g_file_test(experiment, G_FILE_TEST_EXISTS)
                                ? g_strdup(experiment)
                                : rk_experiment_create(experiment, false, &error);
    assert_ok(path, error);
    RkWriter *writer = rk_writer_new(path, START_TIME, archive, &error);
    assert_ok(writer, error);
    rk_writer_add_feature(writer, "clock");
    uint32_t process = rk_writer_add_process(writer, &(RkProcessInfo){100, 99, "app", "app --go", START_TIME});
    *thread = rk_writer_add_thread(writer, process, 100, "app", START_TIME);
    return writer;
}

uint32_t named_stack(RkWriter *writer, const char *names)
{
    g_auto(GStrv) frames = g_strsplit(names, ";", -1);
    uint32_t stack = 0;
    for (char **frame = frames; *frame; frame++)
        stack = rk_writer_stack(writer, stack, rk_writer_named_site(writer, *frame));
    return stack;
}

void add_sample(RkWriter *writer, uint32_t thread, uint32_t stack, int64_t microseconds)
{
    RkClockPacket packet = {.time = START_TIME, .thread = thread, .stack = stack, .microseconds = microseconds};
    rk_writer_add_clock(writer, &packet);
}

void commit(RkWriter *writer, int64_t time)
{
    g_autoptr(GError) error = NULL;
    assert_ok(rk_writer_commit(writer, START_TIME + time, &error), error);
}

void finish(RkWriter *writer, int64_t time)
{
    g_autoptr(GError) error = NULL;
    assert_ok(rk_writer_finish(writer, START_TIME + time, NULL, &error), error);
}

RkDataset *open_dataset(const char *paths)
{
    g_auto(GStrv) list = g_strsplit(paths, " ", -1);
    g_autoptr(GError) error = NULL;
    RkDataset *dataset = rk_dataset_open((const char *const *)list, &error);
    assert_ok(dataset, error);
    return dataset;
}

char *refusal(const char *paths)
{
    g_auto(GStrv) list = g_strsplit(paths, " ", -1);
    g_autoptr(GError) error = NULL;
    ck_assert_msg(!rk_dataset_open((const char *const *)list, &error), "%s was opened", paths);
    return g_strdup(error->message);
}

static void append_stack(GString *out, const RkCatalog *catalog, uint32_t number)
{
    size_t start = out->len, count;
    const RkStack *stacks = rk_catalog_stacks(catalog, &count);
    for (; number != 0; number = stacks[number].parent) {
        const RkSite *site = &rk_catalog_sites(catalog, &count)[stacks[number].site];
        for (uint32_t depth = site->frame_count; depth-- > 0;) {
            const RkFrame *frame = &rk_catalog_frames(catalog, &count)[site->first_frame + depth];
            if (out->len > start)
                g_string_insert_c(out, start, ';');
            g_string_insert(out, start,
                            rk_catalog_text(catalog, rk_catalog_functions(catalog, &count)[frame->function].symbol));
        }
    }
}

static void append_value(GString *out, const RkCatalog *catalog, RkValueKind kind, const int64_t *column, size_t row)
{
    if (!column)
        g_string_append_c(out, '-');
    else if (kind == RK_VALUE_STACK)
        append_stack(out, catalog, column[row]);
    else if (kind == RK_VALUE_TEXT)
        g_string_append_printf(out, "'%s'", rk_catalog_text(catalog, column[row]));
    else
        g_string_append_printf(out, "%" PRId64, column[row]);
}

char *try_dump(const RkDataset *dataset, RkPacketType type, const char *properties, GError **error)
{
    g_auto(GStrv) names = g_strsplit(properties, " ", -1);
    size_t count = g_strv_length(names);
    g_autofree const RkProperty **chosen = g_new(const RkProperty *, count);
    g_autofree const int64_t **columns = g_new(const int64_t *, count);
    for (size_t i = 0; i < count; i++)
        chosen[i] = rk_schema_find(names[i]);

    g_autoptr(RkCursor) cursor = rk_cursor_new(dataset, type, chosen, count, false);
    g_autoptr(GString) out = g_string_new(NULL);
    for (size_t chunk = 0, rows; chunk < rk_dataset_chunk_count(dataset, type); chunk++) {
        if (!rk_cursor_read(cursor, chunk, columns, &rows, error))
            return NULL;
        for (size_t row = 0; row < rows; row++)
            for (size_t i = 0; i < count; i++) {
                append_value(out, rk_dataset_catalog(dataset), chosen[i]->kind, columns[i], row);
                g_string_append_c(out, i + 1 < count ? ' ' : '\n');
            }
    }
    assert_shortcuts_agree(dataset, type, chosen, count);
    return g_strdup(out->str);
}

void assert_dump(const RkDataset *dataset, RkPacketType type, const char *properties, const char *expected)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *actual = try_dump(dataset, type, properties, &error);
    assert_ok(actual, error);
    ck_assert_msg(g_str_equal(actual, expected), "%s: read\n%.800s\nnot\n%.800s", properties, actual, expected);
}

char *warnings_of(const RkDataset *dataset)
{
    return g_strjoinv("\n", (char **)rk_dataset_warnings(dataset));
}

void assert_warns(const RkDataset *dataset, const char *part)
{
    g_autofree char *warnings = warnings_of(dataset);
    assert_contains(warnings, part);
}

void assert_no_warning(const RkDataset *dataset)
{
    ck_assert_pstr_eq(rk_dataset_warnings(dataset)[0], NULL);
}

const char *fact_of(const RkDataset *dataset, const char *key)
{
    const GArray *facts = rk_dataset_experiments(dataset, &(size_t){0})->facts;
    for (size_t i = 0; i < facts->len; i++)
        if (g_str_equal(g_array_index(facts, RkFact, i).key, key))
            return g_array_index(facts, RkFact, i).value;
    return NULL;
}

char *recording_file(const char *experiment, const char *name)
{
    return test_output("set -- %s/recordings/*; printf %%s \"$1/%s\"", experiment, name);
}

void shell(const char *command)
{
    g_free(test_output("%s", command));
}
