#include "collect/code/kernel.h"

#include "unwind/binary_search.h"

#include <stdlib.h>

// Code that the list leaves out, such as a BPF program's, is not taken for the function far below it.
enum { LARGEST_FUNCTION = 64 << 10 };

typedef struct {
    uint64_t address;
    const char *name;
    uint32_t site; // 0 until a stack has it
} Symbol;

struct RkKernel {
    RkModules *modules;
    RkWriter *writer;
    char *text;
    GArray *symbols; // in order
};

static int compare_symbols(const void *left, const void *right)
{
    uint64_t a = ((const Symbol *)left)->address, b = ((const Symbol *)right)->address;
    return (a > b) - (a < b);
}

RkKernel *rk_kernel_new(RkModules *modules, RkWriter *writer)
{
    RkKernel *kernel = g_new(RkKernel, 1);
    *kernel = (RkKernel){modules, writer, NULL, g_array_new(false, false, sizeof(Symbol))};
    g_file_get_contents("/proc/kallsyms", &kernel->text, NULL, NULL);
    for (char *rest = kernel->text, *line; (line = strsep(&rest, "\n"));) {
        Symbol symbol = {.address = strtoull(line, &line, 16)};
        if (!symbol.address || strlen(line) <= strlen(" t ") || !strchr("tTwW", line[1]))
            continue;
        // What follows is a module's name, or a compiler's mark on a piece of the function.
        char *name = line + strlen(" t ");
        name[1 + strcspn(name + 1, ".\t")] = '\0';
        symbol.name = name;
        g_array_append_val(kernel->symbols, symbol);
    }
    g_array_sort(kernel->symbols, compare_symbols);
    if (kernel->symbols->len == 0)
        rk_writer_set_warning(writer, "kallsyms",
                              "/proc/kallsyms hid the kernel's addresses, so its frames are all <Kernel>; "
                              "sysctl kernel.kptr_restrict=0 shows them");
    return kernel;
}

void rk_kernel_free(RkKernel *kernel)
{
    g_array_unref(kernel->symbols);
    g_free(kernel->text);
    g_free(kernel);
}

static uint32_t find_site(RkKernel *kernel, uint64_t address)
{
    Symbol *symbols = (Symbol *)kernel->symbols->data;
    size_t low = RK_PARTITION_POINT(i, kernel->symbols->len, symbols[i].address <= address);
    if (low == 0 || address - symbols[low - 1].address > LARGEST_FUNCTION)
        return rk_writer_named_site(kernel->writer, "<Kernel>");
    Symbol *symbol = &symbols[low - 1];
    return symbol->site = symbol->site ?: rk_modules_symbol_site(kernel->modules, "[kernel]", symbol->name);
}

uint32_t rk_kernel_extend(RkKernel *kernel, uint32_t parent, const uint64_t *chain, size_t length)
{
    for (size_t i = kernel->symbols->len ? length : MIN(length, 1); i-- > 0;)
        parent = rk_writer_stack(kernel->writer, parent, find_site(kernel, chain[i] - (i > 0)));
    return parent;
}
