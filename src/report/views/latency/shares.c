#include "report/views/latency/shares.h"

#include "report/render/shorten.h"
#include "report/render/text.h"
#include "report/views/findings.h"

#include <inttypes.h>

#define NOTABLE 0.05

enum { LEGIBLE_WIDTH = 20 };

typedef struct {
    const char *name;
    double time;
} Share;

struct RkShares {
    GHashTable *by_name;
    double total;
};

RkShares *rk_shares_new(void)
{
    return g_memdup2(&(RkShares){g_hash_table_new_full(NULL, NULL, NULL, g_free), 0}, sizeof(RkShares));
}

void rk_shares_free(RkShares *shares)
{
    g_hash_table_unref(shares->by_name);
    g_free(shares);
}

void rk_shares_add(RkShares *shares, const char *name, double time)
{
    Share *share = g_hash_table_lookup(shares->by_name, name);
    if (!share)
        g_hash_table_insert(shares->by_name, (char *)name, share = g_memdup2(&(Share){name, 0}, sizeof *share));
    share->time += time;
    shares->total += time;
}

static int compare_shares(const void *left, const void *right)
{
    const Share *a = left, *b = right;
    return a->time != b->time ? (a->time < b->time) - (a->time > b->time) : strcmp(a->name, b->name);
}

const char *rk_shares_top(const RkShares *shares, double *fraction)
{
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(shares->by_name), compare_shares);
    const Share *top = sorted ? sorted->data : NULL;
    *fraction = top ? top->time / shares->total : 0;
    return top ? top->name : NULL;
}

char *rk_shares_fitted(const RkShares *shares, size_t most, int width)
{
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(shares->by_name), compare_shares);
    GString *text = g_string_new(NULL);
    for (const GList *link = sorted; link && most-- > 0; link = link->next) {
        const Share *share = link->data;
        double fraction = share->time / shares->total;
        g_autofree char *percent = fraction > 1 - NOTABLE ? g_strdup("") : g_strdup_printf(" %.0f%%", 100 * fraction);
        g_autofree char *brief = rk_findings_brief(share->name);
        const char *comma = link == sorted ? "" : ", ";
        int room = width - rk_text_width(text->str) - (int)(strlen(comma) + strlen(percent));
        if (link != sorted && (fraction < NOTABLE || room < MIN(rk_text_width(brief), LEGIBLE_WIDTH)))
            break;
        g_autofree char *name = rk_shorten(brief, MAX(room, LEGIBLE_WIDTH / 2));
        g_string_append_printf(text, "%s%s%s", comma, name, percent);
    }
    return g_string_free(text, FALSE);
}

char *rk_shares_text(const RkShares *shares, size_t most)
{
    return rk_shares_fitted(shares, most, G_MAXINT);
}

static bool has_many_processes(const RkDataset *dataset)
{
    const GPtrArray *recordings = rk_dataset_recordings(dataset);
    for (size_t i = 0; i < recordings->len; i++) {
        const RkRecording *recording = recordings->pdata[i];
        for (size_t j = 1; j < recording->threads->len; j++)
            if (recording->rank >= 0 || g_array_index(recording->threads, RkThread, j).values[RK_SOURCE_IS_DESCENDANT])
                return true;
    }
    return false;
}

RkLatencyNames rk_latency_names(const RkSlice *slice)
{
    const RkCatalog *catalog = rk_dataset_catalog(slice->dataset);
    size_t count = 0;
    rk_catalog_stacks(catalog, &count);
    return (RkLatencyNames){catalog, rk_stack_cells_new(slice->session), g_new0(const char *, count),
                            has_many_processes(slice->dataset)};
}

void rk_latency_names_clear(RkLatencyNames *names)
{
    rk_stack_cells_free(names->cells);
    g_free(names->functions);
}

bool rk_latency_is_library(const RkShownFrame *frame)
{
    return rk_frame_is_runtime(frame) || g_str_has_prefix(frame->object, "ld-linux") ||
           g_str_has_prefix(frame->function, "__vdso_");
}

static const char *find_function(RkStackCells *cells, uint32_t stack)
{
    const char *name = rk_stack_name(cells, stack);
    RkCell cell = rk_stack_cell(cells, stack);
    const char *call = NULL;
    for (int i = 0; i < cell.depth && rk_latency_is_library(&cell.frames[i]); i++) {
        call = cell.frames[i].function;
        if (g_str_equal(call, "exit"))
            return call;
    }
    return call && g_str_has_prefix(name, "<static>") ? call : name;
}

const char *rk_latency_function(const RkLatencyNames *names, uint32_t stack)
{
    if (!names->functions[stack])
        names->functions[stack] = g_intern_string(find_function(names->cells, stack));
    return names->functions[stack];
}

const char *rk_latency_role(const RkLatencyNames *names, const RkThread *thread)
{
    const char *program = rk_catalog_text(names->catalog, thread->values[RK_SOURCE_PROCESS_NAME]);
    const char *own = rk_catalog_text(names->catalog, thread->values[RK_SOURCE_THREAD_NAME]);
    if (!g_str_has_prefix(program, own))
        return g_intern_string(own);
    if (names->has_many_processes)
        return g_intern_string(program);
    g_autofree char *number = g_strdup_printf("thread %" PRId64, thread->values[RK_SOURCE_THREAD_NUMBER]);
    return g_intern_string(thread->values[RK_SOURCE_THREAD_NUMBER] == 1 ? "main thread" : number);
}
