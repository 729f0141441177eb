#include "collect/tracers/openmp/region_stacks.h"

#include "unwind/machine.h"

// A thread's start, in libc and perhaps a sanitizer, is no deeper than this.
enum { DEEPEST_ROOT = 8 };

typedef enum { IN_PROGRAM = 1, IN_SYSTEM, IN_RUNTIME } Owner;

typedef struct {
    uint32_t own;
    uint32_t region_site;
    const char *end;
} Request;

struct RkOpenmpStacks {
    RkWriter *writer;
    RkModules *modules;
    GHashTable *owners;  // by module
    GHashTable *answers; // by Request
    GArray *sites;       // of the stack in hand, innermost first
};

static unsigned hash_request(const void *key)
{
    const Request *request = key;
    return request->own + request->region_site * 0x9e3779b1U + g_direct_hash(request->end);
}

static gboolean requests_are_equal(const void *one, const void *other)
{
    return memcmp(one, other, sizeof(Request)) == 0;
}

RkOpenmpStacks *rk_openmp_stacks_new(RkWriter *writer, RkModules *modules)
{
    return RK_NEW((RkOpenmpStacks){writer, modules, g_hash_table_new(NULL, NULL),
                                   g_hash_table_new_full(hash_request, requests_are_equal, g_free, NULL),
                                   g_array_new(false, false, sizeof(uint32_t))});
}

void rk_openmp_stacks_free(RkOpenmpStacks *stacks)
{
    g_hash_table_unref(stacks->owners);
    g_hash_table_unref(stacks->answers);
    g_array_unref(stacks->sites);
    g_free(stacks);
}

// Copies that come with a package have a hash in their names, as in "libgomp-a34b3233.so.1".
static Owner owner_by_name(const char *path)
{
    if (g_regex_match_simple("/lib(gomp|omp|iomp)5?[-.][^/]*$", path, 0, 0))
        return IN_RUNTIME;
    return g_regex_match_simple("/(libc\\.so|ld-linux)[^/]*$|^\\[vdso]$", path, 0, 0) ? IN_SYSTEM : IN_PROGRAM;
}

static Owner owner_of(RkOpenmpStacks *stacks, uint32_t site)
{
    RkModule *module = rk_modules_site(stacks->modules, site).module;
    Owner owner = module ? GPOINTER_TO_UINT(g_hash_table_lookup(stacks->owners, module)) : IN_PROGRAM;
    if (!owner) {
        owner = owner_by_name(rk_module_path(module));
        g_hash_table_insert(stacks->owners, module, GUINT_TO_POINTER(owner));
    }
    return owner;
}

bool rk_openmp_ends_in_runtime(RkOpenmpStacks *stacks, uint32_t own)
{
    return own && owner_of(stacks, rk_writer_pop_site(stacks->writer, &own)) == IN_RUNTIME;
}

// A function that ends with a directive may jump to the runtime, and so leave no frame. Its caller's code names it.
static uint32_t add_jumper(RkOpenmpStacks *stacks, uint32_t stack, uint32_t calling_site)
{
    RkModuleSite call = rk_modules_site(stacks->modules, calling_site);
    uint64_t target = call.module ? rk_machine_call_target(rk_module_image(call.module), call.address + 1) : 0;
    const char *symbol = target ? rk_module_symbol(call.module, target) : NULL;
    if (!symbol || symbol == rk_module_symbol(call.module, target - 1))
        return stack;
    return rk_modules_extend(stacks->modules, stack, call.module, rk_frame(1, target));
}

static uint32_t site_at(const RkOpenmpStacks *stacks, size_t index)
{
    return g_array_index(stacks->sites, uint32_t, index);
}

// How many frames are left without those in which a worker starts. A stack that is cut short has none of them.
static size_t depth_without_root(RkOpenmpStacks *stacks)
{
    size_t depth = stacks->sites->len;
    for (size_t root = 0; root < MIN(depth, DEEPEST_ROOT); root++) {
        uint32_t site = site_at(stacks, depth - 1 - root);
        if (!rk_modules_site(stacks->modules, site).module)
            break;
        if (owner_of(stacks, site) == IN_RUNTIME)
            return depth - root;
    }
    return depth;
}

static uint32_t rewrite(RkOpenmpStacks *stacks, const Request *request)
{
    g_array_set_size(stacks->sites, 0);
    for (uint32_t stack = request->own; stack;)
        g_array_append_vals(stacks->sites, &(uint32_t){rk_writer_pop_site(stacks->writer, &stack)}, 1);
    size_t depth = request->region_site ? depth_without_root(stacks) : stacks->sites->len, inner = 0;
    while (request->end && inner < depth && owner_of(stacks, site_at(stacks, inner)) != IN_PROGRAM)
        inner++;

    uint32_t stack = request->region_site;
    for (size_t i = depth; i-- > inner;) {
        uint32_t site = site_at(stacks, i);
        Owner owner = owner_of(stacks, site);
        if (owner == IN_RUNTIME)
            continue;
        stack = rk_writer_stack(stacks->writer, stack, site);
        bool calls_runtime =
            i > 0 ? owner_of(stacks, site_at(stacks, i - 1)) == IN_RUNTIME : request->end && !*request->end;
        if (owner == IN_PROGRAM && calls_runtime)
            stack = add_jumper(stacks, stack, site);
    }
    return request->end && *request->end ? rk_modules_extend_named(stacks->modules, stack, request->end) : stack;
}

uint32_t rk_openmp_stack(RkOpenmpStacks *stacks, uint32_t own, uint32_t region_site, const char *end)
{
    Request request = {own, region_site, end};
    void *answer;
    if (!g_hash_table_lookup_extended(stacks->answers, &request, NULL, &answer)) {
        answer = GUINT_TO_POINTER(rewrite(stacks, &request));
        g_hash_table_insert(stacks->answers, g_memdup2(&request, sizeof request), answer);
    }
    return GPOINTER_TO_UINT(answer);
}
