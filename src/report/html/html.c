// Fills the page, step by step, and writes it.
#include "report/export/export.h"

#include "report/html/page.h"

static void page_clear(RkPage *page)
{
    json_object_put(page->model);
    g_ptr_array_unref(page->blocks);
    g_ptr_array_unref(page->metrics);
    g_ptr_array_unref(page->formulas);
    g_clear_pointer(&page->functions, rk_measures_free);
    g_clear_pointer(&page->tree, rk_stack_tree_free);
    g_clear_pointer(&page->lanes, rk_lanes_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkPage, page_clear)

static bool write_page(const RkExport *export, GError **error)
{
    static bool (*const steps[])(RkPage *, GError **) = {
        rk_page_add_metrics,    rk_page_add_functions, rk_page_add_lanes,           rk_page_add_timeline,
        rk_page_add_heap,       rk_page_add_stacks,    rk_page_add_function_values, rk_page_add_sources,
        rk_page_add_states,     rk_page_add_wakeups,   rk_page_add_regions,         rk_page_add_path,
        rk_page_add_selections, rk_page_add_summary,
    };
    g_auto(RkPage) page = {export->session,
                           export->report,
                           json_object_new_object(),
                           g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                           .metrics = g_ptr_array_new(),
                           .formulas = g_ptr_array_new_with_free_func((GDestroyNotify)rk_exported_formulas_free)};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
        if (!steps[i](&page, error))
            return false;
    g_ptr_array_add(page.blocks, rk_block_pack_json(page.model));
    g_autofree char *title = rk_export_title(export);
    rk_page_print(&page, title, export->out);
    return true;
}

// The page has differences and ratios whichever was asked for, and works them out from each group's own values.
bool rk_export_html(const RkExport *export, GError **error)
{
    RkComparison *comparison = export->session->comparison;
    if (!comparison)
        return write_page(export, error);
    RkCompareMode mode = comparison->mode;
    comparison->mode = RK_COMPARE_ON;
    bool is_written = write_page(export, error);
    comparison->mode = mode;
    return is_written;
}
