// The load objects: their metrics, and which of them are hidden.

#include "report/table/metric_table.h"
#include "report/views/views.h"

#define NO_OBJECT "<Unknown>"

static uint32_t object_of(const RkSite *site, G_GNUC_UNUSED const RkFrame *frame, void *rows)
{
    return ((const uint32_t *)rows)[site->object];
}

// The builds of a program are one row, as their functions are: that of the first object with the same stand-in.
static uint32_t *number_rows(const RkCatalog *catalog)
{
    size_t count;
    const RkObject *objects = rk_catalog_objects(catalog, &count);
    g_autoptr(GHashTable) firsts = g_hash_table_new(NULL, NULL);
    uint32_t *rows = g_new0(uint32_t, count);
    for (size_t i = count; i-- > 1;)
        g_hash_table_insert(firsts, GUINT_TO_POINTER(objects[i].stand_in), GSIZE_TO_POINTER(i));
    for (size_t i = 1; i < count; i++)
        rows[i] = GPOINTER_TO_SIZE(g_hash_table_lookup(firsts, GUINT_TO_POINTER(objects[i].stand_in)));
    return rows;
}

static bool fill(G_GNUC_UNUSED void *view, const RkSlice *slice, const GPtrArray *metrics, RkRowSet *rows,
                 RkReport *report, GError **error)
{
    RkQuery query = rk_slice_new_query(slice, metrics);
    g_autofree uint32_t *numbers = number_rows(rk_dataset_catalog(slice->dataset));
    g_autoptr(RkValues) values = rk_query_rows(slice->metrics, &query, object_of, numbers, error);
    if (!values)
        return false;
    rk_session_note_query(slice->session, values, report);
    rk_row_set_copy(rows, NULL, values, RK_ROW_TOTAL);
    for (size_t object = 0; object < rk_values_row_count(values); object++)
        if (rk_values_has_packets(values, object))
            rk_row_set_copy(rows, &(RkRowId){{(int64_t)object}}, values, object);
    return true;
}

static const char *name_of(const RkCatalog *catalog, size_t object)
{
    if (object == 0)
        return NO_OBJECT;
    size_t stand_in = rk_catalog_objects(catalog, NULL)[object].stand_in;
    return rk_catalog_text(catalog, rk_catalog_functions(catalog, NULL)[stand_in].symbol);
}

static void name_row(void *session, const RkRowId *id, RkCell *name)
{
    name->text = name_of(rk_dataset_catalog(((RkSession *)session)->dataset), id->parts[0]);
}

static void label(void *session, const RkRowId *id, RkCell *cells)
{
    const RkCatalog *catalog = rk_dataset_catalog(((RkSession *)session)->dataset);
    if (!id)
        return;
    const RkObject *object = &rk_catalog_objects(catalog, NULL)[id->parts[0]];
    cells[0] = (RkCell){RK_CELL_TEXT, .text = rk_catalog_text(catalog, object->name)};
    cells[1] = (RkCell){RK_CELL_TEXT, .text = rk_catalog_text(catalog, object->path)};
}

RkReport *rk_view_objects(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    static const RkColumn labels[] = {{RK_IN_JSON, RK_LAYOUT_LABEL, .key = "object"},
                                      {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "path"}};
    static const RkTableSource source = {"objects",        "Load objects",   .fill = fill,
                                         .name = name_row, .labels = labels, .label_count = G_N_ELEMENTS(labels),
                                         .label = label};
    return rk_metric_table_report(session, &source, session, error);
}

RkReport *rk_view_object_list(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    static const char *const words[] = {
        [RK_OBJECT_SHOWN] = "show", [RK_OBJECT_HIDDEN] = "hide", [RK_OBJECT_API] = "api"};
    static const RkColumn layout[] = {
        {RK_IN_ALL, RK_LAYOUT_LABEL, "selection", .heading = "Sel"},
        {RK_IN_ALL, RK_LAYOUT_LABEL, "name", .heading = "Load Object"},
        {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "build_id"},
        {RK_IN_ALL, RK_LAYOUT_NAME, "path", .heading = "Path"},
    };
    if (!rk_session_dataset(session, error))
        return NULL;
    size_t count;
    const RkCatalog *catalog = rk_dataset_catalog(session->dataset);
    const RkObject *objects = rk_catalog_objects(catalog, &count);
    const RkObjectMode *modes = rk_hiding_apply(session->hiding, catalog, session->warnings).objects;
    RkReport *report = rk_report_new("object_list");
    rk_report_add_columns(report, layout, G_N_ELEMENTS(layout));
    for (size_t i = 1; i < count; i++)
        RK_REPORT_ADD_TEXTS(report, words[modes ? modes[i] : RK_OBJECT_SHOWN], name_of(catalog, i),
                            rk_catalog_text(catalog, objects[i].build_id), rk_catalog_text(catalog, objects[i].path));
    return report;
}
