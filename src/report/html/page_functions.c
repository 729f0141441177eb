// The functions' names, and those of their values that the page cannot work out.
#include "report/base/names.h"
#include "report/compare/measure_cells.h"
#include "report/html/page.h"

#include <math.h>

size_t rk_page_function(const RkPage *page, uint32_t function)
{
    size_t row = 0;
    rk_row_set_find(page->functions->rows, &(RkRowId){{function}}, &row);
    return row;
}

bool rk_page_add_functions(RkPage *page, GError **error)
{
    RkSession *session = page->session;
    page->functions =
        rk_measures_new(session, session->comparison, page->metrics, rk_fill_functions, NULL, page->report, error);
    if (!page->functions)
        return false;
    rk_measures_describe(page->functions, session, page->report);
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t row = 0; row < rk_row_set_count(page->functions->rows); row++)
        g_array_append_vals(numbers, &(size_t){rk_row_set_id(page->functions->rows, row)->parts[0]}, 1);
    const RkCatalog *catalog = rk_dataset_catalog(session->dataset);
    g_autoptr(RkNames) names = rk_session_names(session, numbers);

    json_object *object_names = rk_json_set(page->model, "objects", json_object_new_array());
    RK_EACH_OF (object, rk_catalog_objects, catalog)
        rk_json_push(object_names, rk_json_text(rk_catalog_text(catalog, object->name)));

    g_autoptr(json_object) functions = json_object_new_array();
    RK_EACH (const size_t, number, numbers) {
        json_object *function = rk_json_push(functions, json_object_new_array());
        rk_json_push(function, rk_json_text(rk_names_name(names, *number)));
        rk_json_push(function, rk_json_text(rk_names_qualifier(names, *number)));
        rk_json_push(function, json_object_new_uint64(rk_catalog_functions(catalog, NULL)[*number].object));
    }
    rk_json_set(page->model, "functions", rk_page_add_block(page, rk_block_pack_json(functions)));
    return true;
}

static bool is_worked_out(const RkPage *page, size_t metric)
{
    RK_EACH_POINTER (const RkExportedFormulas, formulas, page->formulas)
        if (g_array_index(formulas->results, uint32_t, metric * RK_FLAVORS) == RK_NO_STEP)
            return false;
    return page->tree->kept == page->tree->count;
}

static bool is_within_noise(const RkMeasures *measures, size_t group, RkMeasure measure)
{
    double noise = rk_measures_noise(measures, group, measure);
    return noise > 0 &&
           fabs(rk_measures_value(measures, group, measure) - rk_measures_value(measures, 0, measure)) <= noise;
}

// For each group, metric and flavor there is a column of values and one of marks. The total is their last row.
bool rk_page_add_function_values(RkPage *page, G_GNUC_UNUSED GError **error)
{
    const RkMeasures *measures = page->functions;
    size_t count = rk_row_set_count(measures->rows);
    g_autoptr(GByteArray) block = g_byte_array_new(), values = g_byte_array_new(), marks = g_byte_array_new();
    for (size_t group = 0; group < measures->group_count; group++) {
        for (size_t column = 0; column < measures->metric_count * RK_FLAVORS; column++) {
            bool needs_values = !is_worked_out(page, column / RK_FLAVORS);
            for (size_t row = 0; (needs_values || group > 0) && row <= count; row++) {
                RkMeasure measure = {row < count ? row : RK_ROW_TOTAL, column / RK_FLAVORS, column % RK_FLAVORS};
                if (needs_values)
                    rk_column_add(values, rk_measures_value(measures, group, measure));
                if (group > 0)
                    rk_column_add(marks, is_within_noise(measures, group, measure));
            }
            rk_block_take_column(block, values);
            rk_block_take_column(block, marks);
        }
    }
    rk_json_set(page->model, "functionValues", rk_page_add_block(page, rk_block_pack(block)));
    return true;
}
