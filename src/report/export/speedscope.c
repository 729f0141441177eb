// speedscope's own JSON: one sampled profile for each metric, over shared frames.
#include "config.h"
#include "report/export/json_text.h"
#include "report/export/profile.h"
#include "report/render/figure.h"
#include "report/render/render.h"

// Returns each function's index among the frames. The last frame is for packets without a stack.
static uint32_t *print_frames(const RkExportStacks *stacks, FILE *out)
{
    uint32_t *indices = g_new0(uint32_t, stacks->frames->len + 1);
    fputs("\"shared\":{\"frames\":[\n", out);
    for (size_t i = 0; i < stacks->functions->len; i++) {
        size_t function = g_array_index(stacks->functions, size_t, i);
        indices[function] = i;
        g_autofree char *label = rk_export_stacks_label(stacks, function);
        fputs("{\"name\":", out);
        rk_json_print_string(label, out);
        const char *file = rk_export_stacks_function(stacks, function).file;
        if (*file) {
            fputs(",\"file\":", out);
            rk_json_print_string(file, out);
        }
        fputs("},\n", out);
    }
    fputs("{\"name\":\"" RK_NO_STACK_NAME "\"}]}", out);
    return indices;
}

static void print_samples(const RkProfile *profile, size_t metric, const uint32_t *indices, FILE *out)
{
    const RkExportStacks *stacks = profile->stacks;
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    const char *separator = "";
    for (size_t sample = 0; sample < profile->samples->len && rk_render_goes_on(out); sample++) {
        if (rk_profile_value(profile, sample, metric) == 0)
            continue;
        rk_export_stacks_steps(stacks, rk_profile_sample(profile, sample)->path, steps);
        fprintf(out, "%s\n[", separator);
        for (size_t i = 0; i < steps->len; i++)
            fprintf(out, i > 0 ? ",%u" : "%u",
                    indices[rk_paths_function(stacks->paths, g_array_index(steps, uint32_t, i))]);
        if (steps->len == 0)
            fprintf(out, "%u", stacks->functions->len);
        fputc(']', out);
        separator = ",";
    }
}

// Returns their sum.
static double print_weights(const RkProfile *profile, size_t metric, FILE *out)
{
    double sum = 0;
    for (size_t sample = 0; sample < profile->samples->len; sample++) {
        double weight = rk_profile_value(profile, sample, metric);
        if (weight != 0)
            fprintf(out, "%s%s", sum > 0 ? "," : "", rk_figure_exact(weight).digits);
        sum += weight;
    }
    return sum;
}

static void print_profile(const RkProfile *profile, size_t index, const uint32_t *indices, FILE *out)
{
    const RkMetric *metric = profile->metrics->pdata[index];
    bool has_unit = metric->unit == RK_UNIT_SECONDS || metric->unit == RK_UNIT_BYTES;
    fputs("{\"type\":\"sampled\",\"name\":", out);
    rk_json_print_string(metric->name, out);
    fprintf(out, ",\"unit\":\"%s\",\"samples\":[", has_unit ? rk_unit_name(metric->unit) : "none");
    print_samples(profile, index, indices, out);
    fputs("],\n\"weights\":[", out);
    double sum = print_weights(profile, index, out);
    fprintf(out, "],\"startValue\":0,\"endValue\":%s}", rk_figure_exact(sum).digits);
}

bool rk_export_speedscope(const RkExport *export, GError **error)
{
    g_autoptr(RkProfile) profile = rk_profile_new(export, &(RkProfileShape){.grain = RK_BY_FUNCTION}, error);
    if (!profile)
        return false;
    FILE *out = export->out;
    g_autofree char *title = rk_export_title(export);
    fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\"exporter\":\"" PACKAGE_STRING
          "\",\"activeProfileIndex\":0,\"name\":",
          out);
    rk_json_print_string(title, out);
    fputs(",\n", out);
    g_autofree uint32_t *indices = print_frames(profile->stacks, out);
    fputs(",\n\"profiles\":[", out);
    for (size_t metric = 0; metric < profile->metrics->len; metric++) {
        fputs(metric > 0 ? ",\n" : "\n", out);
        print_profile(profile, metric, indices, out);
    }
    fputs("]}\n", out);
    return true;
}
