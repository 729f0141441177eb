#include "report/html/page.h"

#include "report/base/error.h"
#include "report/html/html.h"

#include <string.h>

json_object *rk_page_add_block(RkPage *page, GBytes *block)
{
    page->size += g_bytes_get_size(block);
    g_ptr_array_add(page->blocks, block);
    return json_object_new_uint64(page->blocks->len - 1);
}

size_t rk_page_part_count(const RkPage *page)
{
    return page->session->comparison ? page->session->comparison->parts->len : 1;
}

void rk_page_enter(const RkPage *page, size_t part)
{
    if (page->session->comparison)
        rk_comparison_enter(page->session, part);
}

void rk_page_leave(const RkPage *page, size_t part)
{
    if (page->session->comparison)
        rk_comparison_leave(page->session, part);
}

static void page_clear(RkPage *page)
{
    json_object_put(page->model);
    g_ptr_array_unref(page->blocks);
    g_ptr_array_unref(page->metrics);
    g_ptr_array_unref(page->recipes);
    g_clear_pointer(&page->functions, rk_measures_free);
    g_clear_pointer(&page->tree, rk_stack_tree_free);
    g_clear_pointer(&page->lanes, rk_lanes_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkPage, page_clear)

static bool write_page(const RkExport *export, GError **error)
{
    static bool (*const steps[])(RkPage *, GError **) = {
        rk_page_add_metrics, rk_page_add_functions,  rk_page_add_timeline,
        rk_page_add_heap,    rk_page_add_stacks,     rk_page_add_function_values,
        rk_page_add_sources, rk_page_add_selections, rk_page_add_summary,
    };
    g_auto(RkPage) page = {export->session,
                           export->report,
                           json_object_new_object(),
                           g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                           .metrics = g_ptr_array_new(),
                           .recipes = g_ptr_array_new_with_free_func((GDestroyNotify)rk_recipe_free)};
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

// Beyond what output_guard.h refuses, a page is not put in the place of something else.
static bool may_replace(const char *path)
{
    g_autofree char *name = g_ascii_strdown(path, -1);
    if (g_str_has_suffix(name, ".html") || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return true;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    size_t size = file ? g_mapped_file_get_length(file) : 0;
    return size == 0 || (size > 1 && memcmp(g_mapped_file_get_contents(file), "<!", 2) == 0);
}

RkReport *rk_view_html(RkSession *session, const char *path, GError **error)
{
    if (!*path) {
        rk_refuse(error, "-html needs the name of a file");
        return NULL;
    }
    if (!may_replace(path)) {
        rk_refuse(error, "-html would replace %s, which is no web page; the report's name goes before the experiments",
                  path);
        return NULL;
    }
    g_autofree char *argument = g_strconcat("html:", path, NULL);
    return rk_view_export(session, argument, error);
}
