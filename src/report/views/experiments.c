// The views of what was recorded.

#include "report/views/views.h"

#include <inttypes.h>

RkReport *rk_view_header(RkSession *session, const char *id, GError **error)
{
    static const RkColumn layout[] = {
        {RK_IN_ALL, RK_LAYOUT_SECTION, .key = "experiment"},
        {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "name"},
        {RK_IN_ALL, RK_LAYOUT_LABEL, .key = "title"},
        {RK_IN_ALL, RK_LAYOUT_PROSE, .key = "value"},
    };
    size_t count = 0, chosen = 0;
    if (!rk_session_choose_experiment(session, "header", id, &chosen, error))
        return NULL;
    const RkExperiment *experiments = rk_dataset_experiments(session->dataset, &count);

    RkReport *report = rk_report_new("header");
    rk_report_add_columns(report, layout, G_N_ELEMENTS(layout));
    for (size_t i = chosen > 0 ? chosen - 1 : 0; i < (chosen > 0 ? chosen : count); i++) {
        RK_EACH (const RkFact, fact, experiments[i].facts) {
            RK_REPORT_ADD_TEXTS(report, experiments[i].path, fact->key);
            rk_report_add_cell(report, (RkCell){RK_CELL_TEXT, .depth = 1, .text = fact->title});
            rk_report_add_text(report, fact->value);
        }
    }
    return report;
}

static const char *const kind_names[] = {
    [RK_VALUE_NUMBER] = "number",   [RK_VALUE_BYTES] = "bytes", [RK_VALUE_NANOSECONDS] = "ns",
    [RK_VALUE_MICROSECONDS] = "us", [RK_VALUE_TEXT] = "text",   [RK_VALUE_STACK] = "stack",
};

static char *codes_text(const RkProperty *property)
{
    GString *text = g_string_new(NULL);
    for (const RkCode *code = property->codes; code && code->name; code++)
        g_string_append_printf(text, "%s%s=%" PRId64, text->len > 0 ? " " : "", code->name, code->value);
    return g_string_free(text, FALSE);
}

static void add_properties(RkReport *report, const RkDataset *dataset, RkPacketType type)
{
    const RkPacketInfo *packet = rk_schema_packet(type);
    uint64_t packets = rk_dataset_packet_count(dataset, type);
    g_autofree char *section =
        g_strdup_printf("%s (%" PRIu64 " packet%s): %s", packet->name, packets, packets == 1 ? "" : "s", packet->help);
    RK_EACH_OF (property, rk_dataset_properties, dataset) {
        if (!(property->packet_types & 1U << type) || !rk_dataset_has_property(dataset, type, property))
            continue;
        g_autofree char *codes = codes_text(property);
        g_autofree char *meaning = g_strconcat(property->help, *codes ? ": " : "", codes, NULL);
        RK_REPORT_ADD_TEXTS(report, section, packet->name);
        rk_report_add_number(report, RK_CELL_COUNT, packets);
        rk_report_add_cell(report, (RkCell){RK_CELL_TEXT, .depth = 1, .text = property->name});
        RK_REPORT_ADD_TEXTS(report, kind_names[property->kind], property->help, codes, meaning);
    }
}

RkReport *rk_view_describe(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    static const RkColumn layout[] = {
        {RK_IN_TEXT, RK_LAYOUT_SECTION, .key = NULL},
        {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "packet"},
        {RK_IN_DATA, RK_LAYOUT_NUMBER, "packets", .unit = RK_CELL_COUNT},
        {RK_IN_ALL, RK_LAYOUT_LABEL, .key = "name"},
        {RK_IN_ALL, RK_LAYOUT_LABEL, .key = "kind"},
        {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "help"},
        {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "codes"},
        {RK_IN_TEXT, RK_LAYOUT_PROSE, .key = NULL},
    };
    const RkDataset *dataset = rk_session_dataset(session, error);
    if (!dataset)
        return NULL;
    RkReport *report = rk_report_new("describe");
    rk_report_add_columns(report, layout, G_N_ELEMENTS(layout));
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
        if (rk_dataset_has_feature(dataset, rk_schema_packet(type)->name))
            add_properties(report, dataset, type);
    return report;
}
