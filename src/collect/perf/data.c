#include "collect/perf/data.h"

// A fault is reported before the stack has grown to meet it.
enum { STACK_REACH = 8 << 20, RED_ZONE = 128 };

enum { DEEPEST_ALLOCATOR = 12 }; // frames

#define CHANNEL_PATH "/memfd:reckon"

typedef struct {
    RkModule *module; // NULL if the call's place is not known
    uint64_t address;
} Site;

typedef struct {
    RK_ADDRESS_RANGE;
    Site site;
} Block;

struct RkDataNamer {
    GHashTable *sites; // their names
    char *last_name;
};

static guint hash_site(const void *site)
{
    return g_int64_hash(&((const Site *)site)->address);
}

static gboolean is_same_site(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(Site)) == 0;
}

RkDataNamer *rk_data_namer_new(void)
{
    RkDataNamer *namer = g_new0(RkDataNamer, 1);
    namer->sites = g_hash_table_new_full(hash_site, is_same_site, g_free, g_free);
    return namer;
}

void rk_data_namer_free(RkDataNamer *namer)
{
    g_hash_table_unref(namer->sites);
    g_free(namer->last_name);
    g_free(namer);
}

RkAddressMap *rk_data_blocks_new(void)
{
    return rk_address_map_new(sizeof(Block));
}

static bool is_operator_new(Site site)
{
    const char *symbol = site.module ? rk_module_symbol(site.module, site.address) : NULL;
    return symbol && (g_str_has_prefix(symbol, "_Znwm") || g_str_has_prefix(symbol, "_Znam"));
}

static Site find_caller(const RkTraceEvent *event)
{
    const RkTracedFrames *walk = event->walk;
    for (size_t i = walk->depth; i-- > 0;) {
        Site site = {event->modules[rk_frame_object(walk->frames[i])], rk_frame_address(walk->frames[i])};
        if (!rk_is_agent_frame(walk, i) && !is_operator_new(site))
            return site;
    }
    return (Site){0};
}

// malloc itself faults many a page in, before it has returned a block. If the stack is inside the agent's wrapper of an
// allocation, this finds the wrapper's caller, to which the fault is charged.
static bool find_allocation(const RkUserStack *stack, Site *site)
{
    bool allocates = false, is_outside = false;
    for (size_t i = stack->depth; i-- > 0;) {
        *site = (Site){stack->modules[rk_frame_object(stack->frames[i])], rk_frame_address(stack->frames[i])};
        if (rk_module_is_agent(site->module)) {
            is_outside = true;
        } else if (!is_outside) {
            const char *symbol = site->module ? rk_module_symbol(site->module, site->address) : NULL;
            allocates |= symbol && (g_str_has_suffix(symbol, "alloc") || g_str_has_suffix(symbol, "memalign"));
            if (stack->depth - i > DEEPEST_ALLOCATOR)
                return false;
        } else if (!is_operator_new(*site)) {
            return allocates;
        }
    }
    return false;
}

void rk_data_note_heap(RkAddressMap *blocks, const RkTraceEvent *event, const RkHeapRecord *record)
{
    uint64_t start = record->address;
    if (record->action == RK_HEAP_FREE || record->action == RK_HEAP_MOVING)
        rk_address_map_remove(blocks, start);
    else if ((record->action == RK_HEAP_ALLOCATE || record->action == RK_HEAP_REALLOCATE) && start && record->counts)
        rk_address_map_replace(blocks,
                               g_memdup2(&(Block){start, start + record->size, 0, find_caller(event)}, sizeof(Block)));
}

static const char *name_site(RkDataNamer *namer, const Site *site)
{
    char *name = g_hash_table_lookup(namer->sites, site);
    if (!name) {
        name = site->module ? rk_module_code_name(site->module, site->address) : g_strdup("<Heap>");
        g_hash_table_insert(namer->sites, g_memdup2(site, sizeof *site), name);
    }
    return name;
}

// The part of a module that starts as zeros is anonymous memory, so only the module's headers tell what it is.
static bool find_global(RkDataNamer *namer, RkProcessMap *map, const RkRegion *region, uint64_t address, RkDatum *datum)
{
    uint64_t nearest = 0;
    for (size_t i = 0; i < map->code->len; i++) {
        uint64_t start = g_array_index(map->code, uint64_t, i);
        nearest = start <= address ? MAX(nearest, start) : nearest;
    }
    const RkRegion *code = nearest ? rk_process_map_code(map, nearest) : NULL;
    RkModulePart part = code ? rk_module_part(code->module, address - code->bias) : RK_MODULE_OUTSIDE;
    if (part == RK_MODULE_OUTSIDE || (region->path != code->path && (part != RK_MODULE_ZEROS || region->inode)))
        return false;
    g_free(namer->last_name);
    namer->last_name = rk_module_is_agent(code->module) ? g_strdup("<Reckon>")
                                                        : rk_module_variable(code->module, address - code->bias);
    *datum = (RkDatum){namer->last_name ? "global" : "file", namer->last_name ?: code->path, code->path};
    return true;
}

static bool is_stack(const RkRegion *region, uint64_t address, uint64_t sp)
{
    if (g_str_equal(region->path, "[stack]"))
        return address + STACK_REACH >= region->start;
    return address >= region->start && sp >= region->start && sp < region->end && address + RED_ZONE >= sp &&
           !region->inode;
}

static RkDatum name_mapping(const RkRegion *region, uint64_t address, uint64_t sp)
{
    if (region && is_stack(region, address, sp))
        return (RkDatum){"stack", "<Stack>", "[stack]"};
    if (!region || address < region->start)
        return (RkDatum){"unknown", "<Unknown>", "<Unknown>"};
    if (g_str_equal(region->path, "[heap]"))
        return (RkDatum){"heap", "<Heap>", region->path};
    if (g_str_has_prefix(region->path, CHANNEL_PATH))
        return (RkDatum){"anonymous", "<Reckon>", CHANNEL_PATH};
    if (region->path[0] == '/' && !g_str_equal(region->path, "/dev/zero"))
        return (RkDatum){"file", region->path, region->path};
    return (RkDatum){"anonymous", "<Anonymous>", region->path[0] == '[' ? region->path : "[anonymous]"};
}

RkDatum rk_data_name(RkDataNamer *namer, RkProcessMap *map, RkAddressMap *blocks, uint64_t address, uint64_t sp,
                     const RkUserStack *stack)
{
    const RkRegion *region = rk_process_map_at_or_above(map, address);
    if (!region || (address < region->start && !is_stack(region, address, sp))) {
        rk_process_map_find_moved(map, address);
        region = rk_process_map_at_or_above(map, address);
    }
    RkDatum datum = name_mapping(region, address, sp);
    const Block *block = rk_address_map_find(blocks, address);
    if (block)
        return (RkDatum){"heap", name_site(namer, &block->site), datum.mapping};
    if (region && address >= region->start && find_global(namer, map, region, address, &datum))
        return datum;
    Site site;
    if (stack && !g_str_equal(datum.kind, "stack") && datum.mapping[0] != '/' && find_allocation(stack, &site))
        return (RkDatum){"heap", name_site(namer, &site), datum.mapping};
    return datum;
}
