// Folded stacks: on each line, function names from the outermost in, joined by semicolons, then a count.
#include "experiment/import/folded.h"
#include "report/export/profile.h"
#include "report/render/render.h"
#include "report/render/text.h"

static char *spell(const RkExportStacks *stacks, uint32_t function)
{
    g_autofree char *label = rk_export_stacks_label(stacks, function), *harmless = rk_text_harmless(label);
    GString *name = g_string_new(harmless);
    g_string_replace(name, ";", RK_FOLDED_SEMICOLON, 0);
    return g_string_free(name, FALSE);
}

bool rk_export_folded(const RkExport *export, GError **error)
{
    g_autoptr(RkProfile) profile = rk_profile_new(export, &(RkProfileShape){.has_one_metric = true}, error);
    g_autofree const char **units = profile ? rk_profile_make_whole(profile, export, error) : NULL;
    if (!units)
        return false;
    const RkExportStacks *stacks = profile->stacks;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(names, (int)stacks->frames->len);
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (size_t sample = 0; sample < profile->samples->len && rk_render_goes_on(export->out); sample++) {
        if (rk_profile_value(profile, sample, 0) == 0)
            continue;
        rk_export_stacks_steps(stacks, rk_profile_sample(profile, sample)->path, steps);
        for (size_t i = 0; i < steps->len; i++) {
            uint32_t function = rk_paths_function(stacks->paths, g_array_index(steps, uint32_t, i));
            if (!names->pdata[function])
                names->pdata[function] = spell(stacks, function);
            if (i > 0)
                putc_unlocked(';', export->out);
            fputs_unlocked(names->pdata[function], export->out);
        }
        fprintf(export->out, "%s %.0f\n", steps->len > 0 ? "" : RK_NO_STACK_NAME, rk_profile_value(profile, sample, 0));
    }
    return true;
}
