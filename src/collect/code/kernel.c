#include "collect/code/kernel.h"

#include "symbols/symbol_list.h"

// Code that the list leaves out, such as a BPF program's, is not taken for the function far below it.
enum { LARGEST_FUNCTION = 64 << 10 };

struct RkKernel {
    RkModules *modules;
    RkWriter *writer;
    RkSymbolList *symbols;
    bool has_addresses;
    GHashTable *sites; // by the function's start
};

RkKernel *rk_kernel_new(RkModules *modules, RkWriter *writer)
{
    RkKernel *kernel = RK_NEW((RkKernel){modules, writer, rk_symbol_list_new(), false, g_hash_table_new(NULL, NULL)});
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/kallsyms", &text, NULL, NULL);
    RkListedSymbol symbol;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        if (!rk_kallsyms_parse(line, &symbol) || !symbol.start)
            continue;
        rk_symbol_list_add(kernel->symbols, symbol.start, 0, symbol.is_function ? symbol.name : "");
        kernel->has_addresses |= symbol.is_function;
    }
    if (!kernel->has_addresses)
        rk_writer_set_warning(writer, "kallsyms",
                              "/proc/kallsyms hid the kernel's addresses, so its frames are all <Kernel>; "
                              "sysctl kernel.kptr_restrict=0 shows them");
    return kernel;
}

void rk_kernel_free(RkKernel *kernel)
{
    rk_symbol_list_free(kernel->symbols);
    g_hash_table_unref(kernel->sites);
    g_free(kernel);
}

static uint32_t find_site(RkKernel *kernel, uint64_t address)
{
    RkSourceFrame function = rk_symbol_list_find(kernel->symbols, address);
    if (!function.symbol || !*function.symbol || address - function.entry > LARGEST_FUNCTION)
        return rk_writer_named_site(kernel->writer, "<Kernel>");
    uint32_t site = GPOINTER_TO_UINT(g_hash_table_lookup(kernel->sites, GSIZE_TO_POINTER(function.entry)));
    if (!site) {
        site = rk_modules_symbol_site(kernel->modules, "[kernel]", function.symbol);
        g_hash_table_insert(kernel->sites, GSIZE_TO_POINTER(function.entry), GUINT_TO_POINTER(site));
    }
    return site;
}

uint32_t rk_kernel_extend(RkKernel *kernel, uint32_t parent, const uint64_t *chain, size_t length)
{
    for (size_t i = kernel->has_addresses ? length : MIN(length, 1); i-- > 0;)
        parent = rk_writer_stack(kernel->writer, parent, find_site(kernel, chain[i] - (i > 0)));
    return parent;
}
