// The source text of the heaviest functions.
#include "report/code/source_listing.h"
#include "report/html/page.h"

#include <string.h>

enum { MOST_FUNCTIONS = 2000, FUNCTIONS_IN_A_ROUND = 250, MOST_BYTES = 2500000, LONGEST_LINE = 1000 };

typedef struct {
    uint32_t function;
    GArray *lines; // of RkLineValues
} Listing;

static void listing_free(void *listing)
{
    g_array_unref(((Listing *)listing)->lines);
    g_free(listing);
}

// Nodes come heaviest first, and so then do the functions.
static GPtrArray *gather_lines(const RkStackTree *tree)
{
    GPtrArray *listings = g_ptr_array_new_with_free_func(listing_free);
    g_autoptr(GHashTable) by_function = g_hash_table_new(NULL, NULL);
    g_autofree bool *seen = g_new0(bool, tree->locations->len);
    for (size_t node = 1; node < tree->kept; node++) {
        uint32_t number = tree->nodes[node].location;
        const RkCodeLocation *location = &g_array_index(tree->locations, RkCodeLocation, number);
        if (seen[number] || !rk_frame_has_line(&location->frame))
            continue;
        seen[number] = true;
        Listing *listing = g_hash_table_lookup(by_function, GUINT_TO_POINTER(location->frame.function));
        if (!listing) {
            listing = RK_NEW((Listing){location->frame.function, g_array_new(FALSE, FALSE, sizeof(RkLineValues))});
            g_hash_table_insert(by_function, GUINT_TO_POINTER(listing->function), listing);
            g_ptr_array_add(listings, listing);
        }
        g_array_append_vals(listing->lines, &(RkLineValues){*location, number}, 1);
    }
    return listings;
}

// Only one binary is open at a time.
static int compare_objects(const void *left, const void *right, G_GNUC_UNUSED void *data)
{
    uint32_t a = g_array_index((*(Listing *const *)left)->lines, RkLineValues, 0).location.site.object;
    uint32_t b = g_array_index((*(Listing *const *)right)->lines, RkLineValues, 0).location.site.object;
    return (a > b) - (a < b);
}

static json_object *new_line(const char *text)
{
    g_autofree char *head = g_strndup(text, LONGEST_LINE), *expanded = rk_expand_tabs(head);
    g_autofree char *marked = g_strconcat(expanded, strlen(text) > LONGEST_LINE ? " <cut short>" : "", NULL);
    return rk_json_text(marked);
}

// A section for each file. Adds the lines' length to `*size`.
static json_object *list_function(RkCodeFiles *files, const RkCatalog *catalog, const Listing *listing, size_t *size)
{
    RkCodeTarget target = {catalog, .function = listing->function};
    g_autoptr(GArray) listed = rk_source_listing(files, &target, listing->lines);
    json_object *sections = json_object_new_array(), *lines = NULL;
    for (size_t i = 0; i < listed->len; i++) {
        const RkListedLine *line = &g_array_index(listed, RkListedLine, i);
        if (i == 0 || line->file != line[-1].file) {
            json_object *section = rk_json_push(sections, json_object_new_object());
            rk_json_set(section, "file", rk_json_text(rk_catalog_text(catalog, line->file)));
            lines = rk_json_set(section, "lines", json_object_new_array());
        }
        if (!line->text)
            continue;
        json_object *pair = rk_json_push(lines, json_object_new_array());
        rk_json_push(pair, json_object_new_uint64(line->line));
        rk_json_push(pair, new_line(line->text));
        *size += MIN(strlen(line->text), LONGEST_LINE) + 1;
    }
    return sections;
}

static void list_functions(const RkPage *page, json_object *functions)
{
    g_autoptr(GPtrArray) listings = gather_lines(page->tree);
    g_ptr_array_set_size(listings, (int)MIN(listings->len, MOST_FUNCTIONS));
    // In rounds, or the light functions of one binary could take the room of the heavy ones of the next.
    for (size_t first = 0; first < listings->len; first += FUNCTIONS_IN_A_ROUND)
        g_qsort_with_data(listings->pdata + first, (int)MIN(listings->len - first, FUNCTIONS_IN_A_ROUND),
                          sizeof(void *), compare_objects, NULL);
    g_autoptr(RkCodeFiles) files = rk_code_files_new(page->session);
    for (size_t i = 0, size = 0; i < listings->len && size < MOST_BYTES; i++) {
        const Listing *listing = listings->pdata[i];
        g_autofree char *key = g_strdup_printf("%zu", rk_page_function(page, listing->function));
        rk_json_set(functions, key, list_function(files, rk_dataset_catalog(page->session->dataset), listing, &size));
    }
}

bool rk_page_add_sources(RkPage *page, G_GNUC_UNUSED GError **error)
{
    // Nobody asked for these files by name, so what is wrong with one is told where it is shown.
    GPtrArray *warnings = page->session->warnings;
    size_t earlier = warnings->len;
    g_autoptr(json_object) sources = json_object_new_object();
    list_functions(page, rk_json_set(sources, "functions", json_object_new_object()));
    json_object *notes = rk_json_set(sources, "notes", json_object_new_array());
    for (size_t i = earlier; i < warnings->len; i++)
        rk_json_push(notes, rk_json_text(warnings->pdata[i]));
    g_ptr_array_set_size(warnings, (int)earlier);
    rk_json_set(page->model, "sources", rk_page_add_block(page, rk_block_pack_json(sources)));
    return true;
}
