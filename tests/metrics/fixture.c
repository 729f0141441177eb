// Builds a dataset from its description, the way an importer does.
#include "experiment/import/packet_sink.h"
#include "metrics/suite.h"

enum { MAX_COLUMNS = 16, FIRST_ADDRESS = 0x1000 };

typedef struct {
    RkDataset *dataset;
    RkCatalog *catalog;
    RkRecording *recording;
    GHashTable *sites; // by their text
    uint32_t object;
    RkPacketSink *sink;
    const char *columns[MAX_COLUMNS];
} Fixture;

static uint32_t add_site(Fixture *fixture, const char *text)
{
    gpointer known;
    if (g_hash_table_lookup_extended(fixture->sites, text, NULL, &known))
        return GPOINTER_TO_UINT(known);
    uint32_t site =
        rk_catalog_add_site(fixture->catalog, fixture->object, FIRST_ADDRESS + g_hash_table_size(fixture->sites));
    g_auto(GStrv) names = g_strsplit(text, "+", -1);
    for (size_t i = 0; names[i]; i++)
        rk_catalog_add_frame(fixture->catalog, site, &(RkSourceFrame){.symbol = names[i]});
    g_hash_table_insert(fixture->sites, g_strdup(text), GUINT_TO_POINTER(site));
    return site;
}

static void add_packet(Fixture *fixture, char **words)
{
    int64_t values[MAX_COLUMNS] = {0};
    g_auto(GStrv) sites = g_strsplit(strcmp(words[0], "-") == 0 ? "" : words[0], ";", -1);
    for (size_t i = 0; sites[i]; i++)
        values[0] = rk_catalog_add_stack(fixture->catalog, values[0], add_site(fixture, sites[i]));
    for (size_t i = 1; words[i]; i++) {
        const RkProperty *property = rk_schema_find(fixture->columns[i]);
        bool is_text = property && property->kind == RK_VALUE_TEXT;
        values[i] = is_text ? rk_catalog_add_text(fixture->catalog, words[i]) : g_ascii_strtoll(words[i], NULL, 10);
    }
    if (!rk_packet_sink_add(fixture->sink, values, NULL))
        ck_abort_msg("cannot add a packet");
}

static void end_table(Fixture *fixture)
{
    ck_assert(!fixture->sink || rk_packet_sink_flush(fixture->sink, NULL));
    g_clear_pointer(&fixture->sink, rk_packet_sink_free);
}

static void begin_table(Fixture *fixture, char **words)
{
    end_table(fixture);
    size_t count = g_strv_length(words);
    for (size_t i = 0; i < count; i++)
        fixture->columns[i] = i ? g_intern_string(words[i]) : "STACKID";
    rk_dataset_add_feature(fixture->dataset, words[0]);
    fixture->sink = rk_packet_sink_new(fixture->dataset, fixture->recording, rk_schema_find_packet(words[0]),
                                       fixture->columns, count);
}

static void add_line(Fixture *fixture, char *line)
{
    char *words[MAX_COLUMNS + 2] = {NULL}, *rest = NULL;
    for (size_t i = 0; i <= MAX_COLUMNS && (words[i] = strtok_r(i ? NULL : line, " ", &rest));)
        i++;
    if (!words[0] || words[0][0] == '#')
        return;
    if (strcmp(words[0], "features") == 0) {
        for (size_t i = 1; words[i]; i++)
            rk_dataset_add_feature(fixture->dataset, words[i]);
    } else if (strcmp(words[0], "counter") == 0) {
        rk_dataset_add_counter(fixture->dataset, &(RkCounter){words[1], words[1], RK_VALUE_NUMBER, NULL});
    } else if (strcmp(words[0], "recording") == 0) {
        fixture->recording = rk_dataset_add_recording(fixture->dataset);
    } else if (strcmp(words[0], "packets") == 0) {
        begin_table(fixture, words + 1);
    } else {
        add_packet(fixture, words);
    }
}

RkDataset *dataset_from_text(const char *text)
{
    RkDataset *dataset = rk_dataset_new(NULL);
    rk_dataset_begin_group(dataset, "fixture");
    rk_dataset_begin_experiment(dataset, "fixture");
    g_autoptr(GHashTable) sites = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Fixture fixture = {.dataset = dataset,
                       .catalog = rk_dataset_edit_catalog(dataset),
                       .recording = rk_dataset_add_recording(dataset),
                       .sites = sites};
    fixture.object = rk_catalog_add_object(fixture.catalog, "/bin/app", "", "");
    g_autofree char *copy = g_strdup(text);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
        add_line(&fixture, line);
    end_table(&fixture);
    rk_catalog_seal(fixture.catalog);
    return dataset;
}

RkDataset *dataset_named(const char *name)
{
    g_autofree char *relative = g_strdup_printf("tests/metrics/data/%s.txt", name);
    g_autofree char *path = test_source_path(relative);
    g_autofree char *text = NULL;
    ck_assert_msg(g_file_get_contents(path, &text, NULL, NULL), "cannot read %s", path);
    return dataset_from_text(text);
}
