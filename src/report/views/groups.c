// Tables with a row for each group of packets, of all types at once: -threads, -seconds, -by EXPR and the like.
#include "report/base/error.h"
#include "report/table/group_names.h"
#include "report/table/metric_table.h"
#include "report/table/process_tree.h"
#include "report/views/views.h"

#include <math.h>
#include <string.h>

#define UNKNOWN INT64_MIN

// What is known about a row beside its identity.
typedef struct {
    RkRowId id; // first, so that an entry is its own key
    int64_t values[RK_MAX_DETAILS];
} Details;

typedef struct {
    const RkIndexObject *object;
    const RkCatalog *catalog;
    GPtrArray *keys;
    uint32_t packet_types; // those that have every key
    size_t detail_count;
    GHashTable *details;
    RkGroupNames *names;
    RkProcessTree *processes; // NULL unless the rows are those
    bool is_text;
} View;

static bool is_text(const RkDetail *detail)
{
    return rk_schema_find(detail->property)->kind == RK_VALUE_TEXT;
}

static bool has_values_in_rows(const View *view, RkSession *session, const RkMetric *metric)
{
    uint32_t types = rk_metrics_packet_types(session->metrics, metric);
    g_autofree char *addresses = g_strconcat("VADDR.", metric->name, NULL);
    return metric->unit == RK_UNIT_TEXT || (view->object->is_data ? rk_dataset_has_feature(session->dataset, addresses)
                                                                  : (types & view->packet_types) != 0);
}

// The default columns are for functions, so those that no group could have give way to the object's own.
static void adjust_columns(void *data, RkSession *session, RkColumns *columns)
{
    const View *view = data;
    GArray *items = columns->items;
    if (session->settings.metric_list)
        return;
    for (size_t i = items->len; i-- > 0;) {
        const RkMetric *metric = g_array_index(items, RkItem, i).metric;
        if (!has_values_in_rows(view, session, metric) &&
            !(session->settings.sort && metric == columns->sort.item.metric))
            g_array_remove_index(items, i);
    }
    // Second, since on a terminal the last columns may continue in a table below.
    size_t position = 0;
    while (position + 1 < items->len &&
           g_array_index(items, RkItem, position).metric == g_array_index(items, RkItem, 0).metric)
        position++;
    for (size_t i = 0; i < G_N_ELEMENTS(view->object->metrics) && view->object->metrics[i]; i++) {
        RkItem item = {rk_metrics_find(session->metrics, view->object->metrics[i], NULL), .value = true};
        if (item.metric)
            g_array_insert_vals(items, position++, &item, 1);
    }
    if (!session->settings.sort && !has_values_in_rows(view, session, columns->sort.item.metric)) {
        columns->sort = (RkSortKey){.item = g_array_index(items, RkItem, 0)};
        g_array_index(items, RkItem, 0).percent = columns->sort.item.metric->adds_up;
    }
    rk_columns_drop_flavors(columns);
}

// Where the runs of a comparison disagree, a number is left out and the first text stays.
static void note_details(View *view, const RkRowId *id, const RkValues *values, size_t row)
{
    Details *details = g_hash_table_lookup(view->details, id);
    bool is_new = !details;
    if (is_new)
        g_hash_table_add(view->details, details = RK_NEW((Details){.id = *id}));
    for (size_t i = 0, key = view->keys->len; i < view->detail_count; i++, key++) {
        int64_t value = rk_values_has_key(values, row, key) ? rk_values_key(values, row, key) : UNKNOWN;
        if (is_new)
            details->values[i] = value;
        else if (details->values[i] != value && !is_text(&view->object->details[i]))
            details->values[i] = UNKNOWN;
    }
}

// The group of events without an address is blank, unless a metric of such events was asked for.
static bool is_blank(const RkValues *values, size_t row, size_t metric_count)
{
    for (size_t i = 0; i < metric_count; i++)
        if (fabs(rk_values_get(values, row, i, RK_EXCLUSIVE)) > 0)
            return false;
    return true;
}

static bool fill(void *data, const RkSlice *slice, const GPtrArray *metrics, RkRowSet *rows, RkReport *report,
                 GError **error)
{
    View *view = data;
    RkGrouping grouping = {.type = RK_EVERY_PACKET_TYPE};
    for (size_t i = 0; i < view->keys->len; i++)
        grouping.keys[i] = ((const RkKey *)view->keys->pdata[i])->expression;
    for (size_t i = 0; i < view->detail_count; i++)
        grouping.keys[view->keys->len + i] = view->object->details[i].property;
    g_autoptr(RkValues) values = rk_slice_query_groups(slice, metrics, &grouping, report, error);
    if (!values)
        return false;
    rk_row_set_copy(rows, NULL, values, RK_ROW_TOTAL);
    for (size_t row = 0; row < rk_values_row_count(values); row++) {
        if (view->object->is_data && is_blank(values, row, metrics->len))
            continue;
        RkRowId id = {{0}};
        for (size_t i = 0; i < view->keys->len; i++) {
            id.parts[0] |= (int64_t)!rk_values_has_key(values, row, i) << i;
            id.parts[i + 1] = rk_values_key(values, row, i);
        }
        rk_row_set_copy(rows, &id, values, row);
        if (view->detail_count > 0)
            note_details(view, &id, values, row);
    }
    return true;
}

static const char *first_detail(const View *view, const RkRowId *id)
{
    const Details *details = view->detail_count > 0 ? g_hash_table_lookup(view->details, id) : NULL;
    return details ? rk_catalog_text(view->catalog, details->values[0]) : "";
}

static void name_row(void *data, const RkRowId *id, RkCell *name)
{
    const View *view = data;
    const Details *details = view->processes && view->is_text ? g_hash_table_lookup(view->details, id) : NULL;
    const char *title = details ? rk_catalog_text(view->catalog, details->values[view->detail_count - 1]) : "";
    name->text = *title ? title : rk_group_name(view->names, id, first_detail(view, id));
}

static int order_rows(void *data, const RkRowId *a, const RkRowId *b)
{
    const View *view = data;
    int order = view->detail_count > 0 ? strcmp(first_detail(view, a), first_detail(view, b)) : 0;
    return order != 0 ? order : rk_group_names_compare(view->names, a, b);
}

static void label_row(void *data, const RkRowId *id, RkCell *cells)
{
    const View *view = data;
    if (id && view->detail_count == 0 && !id->parts[0])
        cells[0] = (RkCell){RK_CELL_ID, .number = (double)id->parts[1]};
    const Details *details = id && view->detail_count > 0 ? g_hash_table_lookup(view->details, id) : NULL;
    for (size_t i = 1; details && i < view->detail_count; i++) {
        int64_t value = details->values[i];
        if (is_text(&view->object->details[i]))
            cells[i - 1] = (RkCell){RK_CELL_TEXT, .text = rk_catalog_text(view->catalog, value)};
        else if (value != UNKNOWN)
            cells[i - 1] = (RkCell){RK_CELL_ID, .number = (double)value};
    }
    if (details && view->processes)
        rk_process_tree_label(view->processes, id->parts[1], cells + view->detail_count - 1);
}

// The details after the first, or for programs a lone number that names the row. Returns how many.
static size_t choose_labels(const View *view, RkColumn *labels)
{
    for (size_t i = 1; i < view->detail_count; i++) {
        const RkDetail *detail = &view->object->details[i];
        labels[i - 1] = (RkColumn){detail->heading ? RK_IN_ALL : RK_IN_DATA, RK_LAYOUT_LABEL, detail->key,
                                   .heading = detail->heading};
    }
    if (view->processes)
        memcpy(labels + view->detail_count - 1, rk_process_labels, sizeof rk_process_labels);
    if (view->detail_count > 0)
        return view->detail_count - 1 + (view->processes ? RK_PROCESS_LABELS : 0);
    bool is_class = view->object->naming == RK_NAME_SIZE_CLASS || view->object->naming == RK_NAME_TIME_CLASS;
    labels[0] = (RkColumn){RK_IN_JSON, RK_LAYOUT_LABEL, .key = "key"};
    return view->keys->len == 1 && ((const RkKey *)view->keys->pdata[0])->kind == RK_KEY_NUMBER && !is_class;
}

static bool refuse_unrecorded(const RkIndexObject *object, const RkKey *key, GError **error)
{
    if (object->naming == RK_NAME_SIZE_CLASS)
        return rk_refuse(error, "no recorded packet has a size: record them with `collect -H on` or `collect -i on`");
    if (object->is_data)
        return rk_refuse(error, "no data addresses were recorded: record them with `collect -h page-faults`");
    const char *subject = object->naming == RK_NAME_TIME_CLASS ? "a duration" : key->expression;
    const RkProperty *property = rk_schema_find(key->expression);
    const char *advice = property ? rk_schema_feature_advice(property->name) : NULL;
    return rk_refuse(error, "no recorded packet has %s to be grouped by: %s", subject,
                     advice ? advice : "`analyze -describe` lists what they have");
}

static bool check_keys(View *view, GError **error)
{
    if (view->keys->len > RK_MAX_GROUP_KEYS)
        return rk_refuse(error, "packets can be grouped by at most %d expressions at once", RK_MAX_GROUP_KEYS);
    RK_EACH_POINTER (const RkKey, key, view->keys) {
        if (!key->packet_types && (!view->object->details[0].property || view->object->is_data))
            return refuse_unrecorded(view->object, key, error);
        view->packet_types &= key->packet_types ? key->packet_types : UINT32_MAX;
    }
    return true;
}

static RkReport *report_on(RkSession *session, const RkIndexObject *object, const char *view_name, GError **error)
{
    const RkDataset *dataset = rk_session_dataset(session, error);
    g_autoptr(GPtrArray) keys = dataset ? rk_keys_parse(dataset, rk_definitions_macros(session->definitions),
                                                        object->name, object->expression, error)
                                        : NULL;
    g_autoptr(GHashTable) details = g_hash_table_new_full(rk_row_id_hash, rk_row_id_equal, g_free, NULL);
    View view = {object, .keys = keys, .packet_types = UINT32_MAX, .details = details};
    if (!keys || !check_keys(&view, error))
        return NULL;
    while (view.detail_count < RK_MAX_DETAILS && object->details[view.detail_count].property)
        view.detail_count++;
    view.catalog = rk_dataset_catalog(dataset);
    g_autoptr(RkGroupNames) names = view.names = rk_group_names_new(session, object, keys);
    g_autoptr(RkProcessTree) processes = view.processes =
        object->naming == RK_NAME_COMMAND ? rk_process_tree_new(session) : NULL;
    view.is_text = session->settings.print_mode.format == RK_PRINT_TEXT;

    RkColumn labels[RK_MAX_DETAILS + RK_PROCESS_LABELS];
    RkTableSource source = {view_name,
                            object->subject,
                            object->is_data ? RK_TABLE_DATA : RK_TABLE_EXCLUSIVE,
                            .fill = fill,
                            .name = name_row,
                            .order = order_rows,
                            .adjust_columns = adjust_columns,
                            .labels = labels,
                            .label_count = choose_labels(&view, labels)};
    source.label = source.label_count > 0 ? label_row : NULL;
    if (processes && view.is_text && !session->settings.sort)
        return rk_process_tree_report(processes, session, &source, &view, error);
    return rk_metric_table_report(session, &source, &view, error);
}

RkReport *rk_view_index_object(RkSession *session, const char *name, GError **error)
{
    const RkIndexObject *object = rk_index_object_find(session, name);
    if (object)
        return report_on(session, object, object->name, error);
    return rk_refuse_null(error, "there is no index object '%s'; indxobj_list shows them, and indxobj_define adds one",
                          name);
}

RkReport *rk_view_data_objects(RkSession *session, const char *grain, GError **error)
{
    static const RkIndexObject objects[] = {
        {"objects", "Data objects", "DATAOBJ, DATAKIND", RK_NAME_BY_DETAIL,
         .details = {{.property = "DATAOBJ"}, {"DATAKIND", "kind", "Kind"}}, .is_data = true},
        {"mappings", "Mappings", "DATAMAP", RK_NAME_BY_VALUES, .is_data = true},
        {"pages", "Pages", "VADDR & -4096, DATAMAP", RK_NAME_BY_ADDRESS, .is_data = true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(objects); i++)
        if (!grain || g_ascii_strcasecmp(grain, objects[i].name) == 0)
            return report_on(session, &objects[i], "dataobjects", error);
    return rk_refuse_null(error, "dataobjects takes objects, mappings or pages, not '%s'", grain);
}

RkReport *rk_view_by(RkSession *session, const char *expression, GError **error)
{
    g_autofree char *subject = g_strdup_printf("Groups by %s,", expression);
    return report_on(session, &(RkIndexObject){"-by", subject, expression, .naming = RK_NAME_BY_VALUES}, "by", error);
}

RkReport *rk_view_index_object_list(RkSession *session, G_GNUC_UNUSED const char *argument,
                                    G_GNUC_UNUSED GError **error)
{
    static const RkColumn layout[] = {
        {RK_IN_ALL, RK_LAYOUT_LABEL, "name", .heading = "Name"},
        {RK_IN_ALL, RK_LAYOUT_PROSE, "expression", .heading = "Expression"},
    };
    RkReport *report = rk_report_new("indxobj_list");
    rk_report_add_columns(report, layout, G_N_ELEMENTS(layout));
    g_autoptr(GPtrArray) objects = rk_index_objects(session);
    RK_EACH_POINTER (const RkIndexObject, object, objects)
        RK_REPORT_ADD_TEXTS(report, object->name, object->expression);
    return report;
}
