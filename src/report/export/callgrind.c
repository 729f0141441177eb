// Callgrind's text: for each function, the costs of its lines and of its calls.
//
// Readers take a function's inclusive cost from the calls that it receives. So <Total> calls every outermost function,
// and a call of a function that is already on the stack costs nothing.
#include "config.h"
#include "report/export/profile.h"
#include "report/render/render.h"
#include "report/render/text.h"

#include <math.h>

// Beside the catalog's functions. A cost whose callee is NOBODY is the line's own.
#define ROOT UINT32_MAX
#define NOBODY (UINT32_MAX - 1)

typedef struct {
    uint32_t function, line, callee;
    uint32_t path; // whose values it has; 0 for none, except in the root's own
} Cost;

typedef struct {
    const RkProfile *profile;
    const RkExportStacks *stacks;
    size_t width;
    int64_t *own, *inclusive;                // by path and metric
    GHashTable *objects, *files, *functions; // those that have been named
    FILE *out;
} Writer;

static void sum_paths(Writer *writer)
{
    size_t count = rk_paths_count(writer->stacks->paths), width = writer->width;
    writer->own = g_new0(int64_t, count * width);
    for (size_t sample = 0; sample < writer->profile->samples->len; sample++)
        for (size_t i = 0; i < width; i++)
            writer->own[rk_profile_sample(writer->profile, sample)->path * width + i] =
                llround(rk_profile_value(writer->profile, sample, i));
    writer->inclusive = g_memdup2(writer->own, count * width * sizeof *writer->own);
    for (size_t path = count - 1; path > 0; path--)
        for (size_t i = 0; i < width; i++)
            writer->inclusive[rk_paths_parent(writer->stacks->paths, path) * width + i] +=
                writer->inclusive[path * width + i];
}

static bool is_recursive(const RkExportStacks *stacks, uint32_t path)
{
    uint32_t function = rk_export_stacks_leaf(stacks, path)->function;
    while ((path = rk_paths_parent(stacks->paths, path)) != 0)
        if (rk_export_stacks_leaf(stacks, path)->function == function)
            return true;
    return false;
}

// A line of another file would make callgrind_annotate split the function in two, so it counts as line 0.
static Cost cost_at(const RkExportStacks *stacks, uint32_t path)
{
    if (path == 0)
        return (Cost){ROOT, .callee = NOBODY};
    const RkExportFrame *frame = rk_export_stacks_leaf(stacks, path);
    bool is_at_home = frame->file == rk_catalog_functions(stacks->catalog, NULL)[frame->function].file;
    return (Cost){frame->function, is_at_home ? frame->line : 0, NOBODY, path};
}

static int compare_costs(const void *left, const void *right)
{
    const Cost *a = left, *b = right;
    return RK_COMPARE(a->function, b->function) ?: RK_COMPARE(a->line, b->line) ?: RK_COMPARE(b->callee, a->callee);
}

static GArray *list_costs(const Writer *writer)
{
    const RkExportStacks *stacks = writer->stacks;
    GArray *costs = g_array_new(FALSE, FALSE, sizeof(Cost));
    for (size_t sample = 0; sample < writer->profile->samples->len; sample++) {
        Cost own = cost_at(stacks, rk_profile_sample(writer->profile, sample)->path);
        g_array_append_val(costs, own);
    }
    for (size_t path = 1; path < rk_paths_count(stacks->paths); path++) {
        Cost call = cost_at(stacks, rk_paths_parent(stacks->paths, path));
        call.callee = rk_export_stacks_leaf(stacks, path)->function;
        call.path = is_recursive(stacks, path) ? 0 : path;
        g_array_append_val(costs, call);
    }
    g_array_sort(costs, compare_costs);
    return costs;
}

// A name is spelt once, and then known by its number.
static void print_name(const Writer *writer, const char *key, GHashTable *named, uint64_t number, const char *name)
{
    g_autofree char *harmless = g_hash_table_add(named, GSIZE_TO_POINTER(number)) ? rk_text_harmless(name) : NULL;
    fprintf(writer->out, "%s=(%" G_GUINT64_FORMAT ")", key, number);
    if (harmless)
        fprintf(writer->out, " %s", *g_strchug(harmless) ? harmless : "???");
    fputc('\n', writer->out);
}

static RkFunction function_of(const Writer *writer, uint32_t function)
{
    return function == ROOT ? (RkFunction){0} : rk_catalog_functions(writer->stacks->catalog, NULL)[function];
}

// `caller` is NOBODY for a function's own heading. A call leaves out what it shares with its caller.
static void print_function(const Writer *writer, uint32_t number, uint32_t caller)
{
    const RkCatalog *catalog = writer->stacks->catalog;
    RkFunction function = function_of(writer, number);
    bool is_call = caller != NOBODY;
    if (!is_call || function.object != function_of(writer, caller).object)
        print_name(writer, is_call ? "cob" : "ob", writer->objects, function.object + 1ULL,
                   rk_catalog_text(catalog, rk_catalog_objects(catalog, NULL)[function.object].path));
    if (!is_call || function.file != function_of(writer, caller).file)
        print_name(writer, is_call ? "cfi" : "fl", writer->files, function.file + 1ULL,
                   rk_catalog_text(catalog, function.file));
    g_autofree char *label = number == ROOT ? g_strdup("<Total>") : rk_export_stacks_label(writer->stacks, number);
    print_name(writer, is_call ? "cfn" : "fn", writer->functions, number == ROOT ? 1 : number + 2ULL, label);
}

static void print_values(const Writer *writer, const int64_t *values)
{
    for (size_t i = 0; i < writer->width; i++)
        fprintf(writer->out, " %" G_GINT64_FORMAT, values[i]);
    fputc('\n', writer->out);
}

// Prints the sum of the costs that equal the first, and returns how many they are.
static size_t print_cost(const Writer *writer, const Cost *costs, size_t count)
{
    g_autofree int64_t *sums = g_new0(int64_t, writer->width);
    bool is_call = costs->callee != NOBODY;
    size_t equal = 0;
    for (; equal < count && compare_costs(costs, &costs[equal]) == 0; equal++)
        for (size_t i = 0; i < writer->width && (!is_call || costs[equal].path != 0); i++)
            sums[i] += (is_call ? writer->inclusive : writer->own)[costs[equal].path * writer->width + i];
    if (is_call) {
        print_function(writer, costs->callee, costs->function);
        fputs("calls=1 0\n", writer->out);
    }
    fprintf(writer->out, "%u", costs->line);
    print_values(writer, sums);
    return equal;
}

static void print_header(const Writer *writer, const RkExport *export, const char *const *units)
{
    g_autofree char *title = rk_export_title(export), *command = rk_text_harmless(title);
    fprintf(writer->out, "# callgrind format\nversion: 1\ncreator: " PACKAGE_STRING "\ncmd: %s\n", command);
    const RkMetric *const *metrics = (const RkMetric *const *)writer->profile->metrics->pdata;
    for (size_t i = 0; i < writer->width; i++) {
        g_autofree char *long_name = rk_text_harmless(metrics[i]->title);
        fprintf(writer->out, "desc: Unit of %s: %s\n", metrics[i]->name, units[i]);
        fprintf(writer->out, "event: %s : %s (%s)\n", metrics[i]->name, long_name, units[i]);
    }
    fputs("positions: line\nevents:", writer->out);
    for (size_t i = 0; i < writer->width; i++)
        fprintf(writer->out, " %s", metrics[i]->name);
    fputs("\nsummary:", writer->out);
    print_values(writer, writer->inclusive);
}

bool rk_export_callgrind(const RkExport *export, GError **error)
{
    g_autoptr(RkProfile) profile = rk_profile_new(export, &(RkProfileShape){.grain = RK_BY_ADDRESS}, error);
    g_autofree const char **units = profile ? rk_profile_make_whole(profile, export, error) : NULL;
    if (!units)
        return false;
    g_autoptr(GHashTable) objects = g_hash_table_new(NULL, NULL), files = g_hash_table_new(NULL, NULL),
                          functions = g_hash_table_new(NULL, NULL);
    Writer writer = {profile,   profile->stacks, profile->metrics->len, NULL, NULL, objects, files,
                     functions, export->out};
    sum_paths(&writer);
    print_header(&writer, export, units);
    g_autoptr(GArray) costs = list_costs(&writer);
    for (size_t i = 0; i < costs->len && rk_render_goes_on(export->out);) {
        const Cost *cost = &g_array_index(costs, Cost, i);
        if (i == 0 || cost[-1].function != cost->function) {
            fputc('\n', export->out);
            print_function(&writer, cost->function, NOBODY);
        }
        i += print_cost(&writer, cost, costs->len - i);
    }
    g_free(writer.own);
    g_free(writer.inclusive);
    return true;
}
