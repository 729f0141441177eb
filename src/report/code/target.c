#include "report/code/target.h"

#include "metrics/stacks/function_lookup.h"
#include "report/base/error.h"

#include <string.h>

enum { MAX_LISTED = 20 };

bool rk_frame_has_line(const RkFrame *frame)
{
    return frame->file != 0 && frame->line != 0;
}

bool rk_code_target_holds(const RkCodeTarget *target, const RkSite *site, const RkFrame *frame)
{
    if (target->file)
        return frame->file == target->file && frame->line != 0;
    const RkFrame *outer = &rk_catalog_frames(target->catalog, NULL)[site->first_frame];
    for (size_t i = 0; i < site->frame_count && &outer[i] != frame; i++)
        if (outer[i].function == target->function)
            return true;
    return frame->function == target->function;
}

bool rk_code_target_holds_site(const RkCodeTarget *target, const RkSite *site)
{
    const RkFrame *frames = &rk_catalog_frames(target->catalog, NULL)[site->first_frame];
    for (size_t i = 0; i < site->frame_count; i++)
        if (target->file ? frames[i].file == target->file : frames[i].function == target->function)
            return true;
    return false;
}

static int compare_texts(const void *a, const void *b, void *catalog)
{
    return strcmp(rk_catalog_text(catalog, *(const RkText *)a), rk_catalog_text(catalog, *(const RkText *)b));
}

// Of RkText, sorted.
static GArray *files_with_lines(const RkCatalog *catalog)
{
    g_autofree bool *seen = g_new0(bool, rk_catalog_text_count(catalog));
    GArray *files = g_array_new(FALSE, FALSE, sizeof(RkText));
    RK_EACH_OF (frame, rk_catalog_frames, catalog) {
        if (rk_frame_has_line(frame) && !seen[frame->file]) {
            seen[frame->file] = true;
            g_array_append_val(files, frame->file);
        }
    }
    g_array_sort_with_data(files, compare_texts, rk_unconst(catalog));
    return files;
}

static void add_files_ending(GArray *found, const RkCatalog *catalog, const GArray *files, const char *ending)
{
    for (size_t i = 0; i < files->len; i++) {
        const char *path = rk_catalog_text(catalog, g_array_index(files, RkText, i));
        if (rk_path_ends_with(path, ending))
            g_array_append_val(found, g_array_index(files, RkText, i));
    }
}

// A file that exists may have moved since it was compiled, so the recorded path that ends most like its own is taken.
static GArray *files_named(const RkCatalog *catalog, const GArray *files, const char *name)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(RkText));
    add_files_ending(found, catalog, files, name);
    if (found->len > 0 || !g_file_test(name, G_FILE_TEST_IS_REGULAR))
        return found;
    g_autofree char *whole = g_canonicalize_filename(name, NULL);
    for (const char *slash = whole; slash && found->len == 0; slash = strchr(slash + 1, '/'))
        add_files_ending(found, catalog, files, slash + 1);
    return found;
}

static char *listed(const RkCatalog *catalog, const GArray *files, bool numbered)
{
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < MIN(files->len, MAX_LISTED); i++) {
        g_string_append(list, "\n  ");
        if (numbered)
            g_string_append_printf(list, "%zu  ", i + 1);
        g_string_append(list, rk_catalog_text(catalog, g_array_index(files, RkText, i)));
    }
    if (files->len > MAX_LISTED)
        g_string_append_printf(list, "\n  and %u more", files->len - MAX_LISTED);
    return g_string_free(list, FALSE);
}

static bool choose_file(const GArray *files, const char *name, const char *choice, RkCodeTarget *target, GError **error)
{
    guint64 number = 1;
    if (choice ? g_ascii_string_to_unsigned(choice, 10, 1, files->len, &number, NULL) : files->len == 1) {
        target->file = g_array_index(files, RkText, number - 1);
        return true;
    }
    g_autofree char *list = listed(target->catalog, files, true);
    if (choice)
        return rk_refuse(error, "`%s` is not the number of a source file called `%s`:%s", choice, name, list);
    return rk_refuse(error, "%u source files are called `%s`; add its number, or more of its path:%s", files->len, name,
                     list);
}

static bool looks_like_file(const char *name)
{
    return strpbrk(name, "./") && !strpbrk(name, "`(<:");
}

bool rk_code_target_find(const RkCatalog *catalog, const char *name, const char *choice, RkCodeTarget *target,
                         GError **error)
{
    *target = (RkCodeTarget){.catalog = catalog};
    g_autoptr(GArray) functions = rk_functions_named(catalog, name);
    if (functions->len == 0) {
        g_autoptr(GArray) all = files_with_lines(catalog), files = files_named(catalog, all, name);
        if (files->len > 0)
            return choose_file(files, name, choice, target, error);
        if (looks_like_file(name)) {
            g_autofree char *list = listed(catalog, all, false);
            return rk_refuse(
                error, "nothing was recorded in a source file called `%s`; %s%s", name,
                all->len ? "these have lines that were:" : "there is no line information: " RK_LINES_ADVICE, list);
        }
    }
    return rk_function_choose(catalog, functions, name, choice, &target->function, error);
}
