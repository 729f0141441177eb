#include "experiment/catalog/code_sites.h"

#include "base/idioms.h"

static int compare_sites(const void *first, const void *second)
{
    const RkCodeSite *a = first, *b = second;
    return RK_COMPARE(a->object, b->object) ?: RK_COMPARE(a->address, b->address);
}

void rk_code_sites_sort(GArray *sites)
{
    g_array_sort(sites, compare_sites);
}

size_t rk_code_sites_run(const GArray *sites, size_t first)
{
    const RkCodeSite *all = (const RkCodeSite *)sites->data;
    size_t end = first;
    while (end < sites->len && all[end].object == all[first].object)
        end++;
    return end - first;
}
