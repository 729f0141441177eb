#include "experiment/import/gprofng/frame_info.h"

enum { FRAME_PACKET = 11, UID_PACKET = 17, NATIVE_STACK = 1, RECORD_HEADER_SIZE = 16, LINKED_BIT = 31 };

// In place of an address.
enum { STALE_LINK_REGISTER = -1, TOO_DEEP = -2, UNWINDING_FAILED = -3 };

static const RkGpPeriod never = {1, 0}, always = {INT64_MIN, INT64_MAX};

// The inner part of a stack. The rest is the part whose key is `link`.
typedef struct {
    uint64_t link;
    RkGpPeriod period; // in which `stack` is right
    uint32_t stack;
    bool has_plt_leaf;
    bool is_open; // it waits for its outer parts
    uint32_t count;
    uint64_t addresses[]; // leaf first
} Part;

typedef struct {
    Part *part; // or NULL, if the frame only names it
    uint64_t part_key;
    RkGpPeriod period;
    uint32_t stack;
} Frame;

// A frame whose stack is the same at all times. Every event looks one up, so they lie in the table itself.
typedef struct {
    uint64_t key; // 0 if the slot is empty
    uint32_t stack;
} Shortcut;

struct RkGpStacks {
    Shortcut *shortcuts;
    unsigned shortcut_bits;
    RkCatalog *catalog;
    RkGpMaps *maps;
    size_t word_size;
    GPtrArray *owned;
    GHashTable *parts, *frames; // by key
    GPtrArray *chain;
};

static void *look_up(GHashTable *table, uint64_t key)
{
    return key ? g_hash_table_lookup(table, GSIZE_TO_POINTER(key)) : NULL;
}

// A stack's record and a uid packet are alike from their fourth byte on.
static Part *read_part(RkGpStacks *stacks, const uint8_t *record, size_t size)
{
    uint64_t key = rk_gp_load(record + 8, 8), link = 0;
    Part *part = look_up(stacks->parts, key);
    if (part || size <= RECORD_HEADER_SIZE)
        return part;
    if (rk_gp_load(record + 4, 4) >> LINKED_BIT && size >= RECORD_HEADER_SIZE + sizeof link) {
        size -= sizeof link;
        link = rk_gp_load(record + size, sizeof link);
    }
    size_t count = (size - RECORD_HEADER_SIZE) / stacks->word_size;
    part = g_malloc(sizeof *part + count * sizeof *part->addresses);
    *part = (Part){.link = link, .period = never, .count = count};
    for (size_t i = 0; i < count; i++) {
        uint64_t address = rk_gp_load(record + RECORD_HEADER_SIZE + i * stacks->word_size, stacks->word_size);
        bool is_narrow_marker = stacks->word_size == 4 && address >= (uint32_t)UNWINDING_FAILED;
        part->addresses[i] = is_narrow_marker ? (uint64_t)(int32_t)address : address;
    }
    g_ptr_array_add(stacks->owned, part);
    g_hash_table_insert(stacks->parts, GSIZE_TO_POINTER(key), part);
    return part;
}

static void read_frame(RkGpStacks *stacks, const uint8_t *packet, size_t size)
{
    uint64_t key = rk_gp_load(packet + 8, 8);
    size_t length;
    for (size_t at = rk_gp_load(packet + 4, 4); at + RECORD_HEADER_SIZE <= size; at += length) {
        length = rk_gp_load(packet + at, 4);
        if (length < RECORD_HEADER_SIZE || length > size - at)
            return;
        if ((rk_gp_load(packet + at + 4, 4) & INT32_MAX) != NATIVE_STACK)
            continue;
        Frame frame = {read_part(stacks, packet + at, length), rk_gp_load(packet + at + 8, 8), never, 0};
        if (!look_up(stacks->frames, key))
            g_hash_table_insert(stacks->frames, GSIZE_TO_POINTER(key), g_memdup2(&frame, sizeof frame));
    }
}

static bool read_file(RkGpStacks *stacks, const RkGpProcess *process, GError **error)
{
    g_autofree char *path = g_build_filename(process->folder, RK_GP_FRAMES_FILE, NULL);
    g_auto(RkGpFile) file = {0};
    if (!rk_gp_file_open(&file, path, error))
        return false;
    g_autofree RkGpBlock *block = g_new(RkGpBlock, 1);
    for (uint64_t offset = 0; offset < file.size; offset += RK_GP_BLOCK_SIZE) {
        if (!rk_gp_block_read(block, &file, offset, error))
            return false;
        for (const uint8_t *packet; (packet = rk_gp_block_next(block));) {
            size_t size = rk_gp_packet_size(packet);
            if (size >= RECORD_HEADER_SIZE && rk_gp_packet_type(packet) == FRAME_PACKET)
                read_frame(stacks, packet, size);
            else if (size >= RECORD_HEADER_SIZE && rk_gp_packet_type(packet) == UID_PACKET)
                read_part(stacks, packet, size);
        }
        rk_gp_file_note(&file, block);
    }
    rk_gp_check_file(process->experiment, &file);
    return true;
}

RkGpStacks *rk_gp_stacks_read(const RkGpProcess *process)
{
    RkGpStacks *stacks = RK_NEW((RkGpStacks){.catalog = rk_dataset_edit_catalog(process->experiment->dataset),
                                             .maps = rk_gp_maps_read(process),
                                             .word_size = process->log->word_size,
                                             .owned = g_ptr_array_new_with_free_func(g_free),
                                             .parts = g_hash_table_new(NULL, NULL),
                                             .frames = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                             .chain = g_ptr_array_new()});
    g_autoptr(GError) error = NULL;
    if (!read_file(stacks, process, &error)) {
        rk_dataset_warn(process->experiment->dataset, "%s; that process's call stacks are missing", error->message);
        process->experiment->is_partial = true;
    }
    stacks->shortcut_bits = g_bit_storage(g_hash_table_size(stacks->frames)) + 1;
    stacks->shortcuts = g_new0(Shortcut, (size_t)1 << stacks->shortcut_bits);
    return stacks;
}

void rk_gp_stacks_free(RkGpStacks *stacks)
{
    g_ptr_array_unref(stacks->chain);
    g_hash_table_unref(stacks->frames);
    g_hash_table_unref(stacks->parts);
    g_ptr_array_unref(stacks->owned);
    rk_gp_maps_free(stacks->maps);
    g_free(stacks->shortcuts);
    g_free(stacks);
}

static void add_address(RkGpStacks *stacks, Part *part, uint64_t address, int64_t time)
{
    RkGpCode code = {.period = always};
    if (address == (uint64_t)STALE_LINK_REGISTER)
        return;
    if (address == (uint64_t)TOO_DEEP || address == (uint64_t)UNWINDING_FAILED)
        code.site = rk_catalog_add_named_site(stacks->catalog, "<Truncated-stack>");
    else
        code = *rk_gp_maps_find(stacks->maps, address, time);
    part->period = (RkGpPeriod){MAX(part->period.first, code.period.first), MIN(part->period.last, code.period.last)};
    part->has_plt_leaf = code.is_plt;
    part->stack = rk_catalog_add_stack(stacks->catalog, part->stack, code.site);
}

// A link to a part that is missing, or that leads in a circle, ends the stack.
static void settle(RkGpStacks *stacks, Part *innermost, int64_t time)
{
    Part *outer = innermost;
    for (; outer && !outer->is_open && !rk_gp_period_holds(outer->period, time);
         outer = look_up(stacks->parts, outer->link)) {
        outer->is_open = true;
        g_ptr_array_add(stacks->chain, outer);
    }
    if (outer && outer->is_open)
        outer = NULL;
    while (stacks->chain->len > 0) {
        Part *part = g_ptr_array_steal_index(stacks->chain, stacks->chain->len - 1);
        part->is_open = false;
        part->stack = outer ? outer->stack : 0;
        part->period = outer ? outer->period : always;
        part->has_plt_leaf = outer && outer->has_plt_leaf;
        for (size_t i = part->count; i-- > 0;)
            add_address(stacks, part, part->addresses[i], time);
        outer = part;
    }
}

static Part *part_of(const RkGpStacks *stacks, const Frame *frame)
{
    return frame ? frame->part ?: look_up(stacks->parts, frame->part_key) : NULL;
}

static size_t home_of(const RkGpStacks *stacks, uint64_t key)
{
    return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - stacks->shortcut_bits);
}

void rk_gp_stacks_prefetch(const RkGpStacks *stacks, uint64_t key)
{
    __builtin_prefetch(&stacks->shortcuts[home_of(stacks, key)]);
}

// The slot that has the key, or an empty one; NULL if its few places are taken.
static Shortcut *find_shortcut(const RkGpStacks *stacks, uint64_t key)
{
    for (size_t home = home_of(stacks, key), step = 0; step < 4; step++) {
        Shortcut *slot = &stacks->shortcuts[home ^ step];
        if (slot->key == key || slot->key == 0)
            return slot;
    }
    return NULL;
}

uint32_t rk_gp_stacks_find(RkGpStacks *stacks, uint64_t key, int64_t time)
{
    Shortcut *shortcut = find_shortcut(stacks, key);
    if (shortcut && shortcut->key == key)
        return shortcut->stack;
    Frame *frame = look_up(stacks->frames, key);
    if (frame && rk_gp_period_holds(frame->period, time))
        return frame->stack;
    Part *part = part_of(stacks, frame);
    if (!frame || !part)
        return 0;
    settle(stacks, part, time);
    frame->period = part->period;
    // As in gprofng, a stub's time is its caller's.
    uint32_t caller = part->has_plt_leaf ? rk_catalog_stacks(stacks->catalog, NULL)[part->stack].parent : 0;
    frame->stack = caller ?: part->stack;
    if (shortcut && frame->period.first == always.first && frame->period.last == always.last)
        *shortcut = (Shortcut){key, frame->stack};
    return frame->stack;
}

RkGpFileAddress rk_gp_stacks_leaf(RkGpStacks *stacks, uint64_t key, int64_t time)
{
    const Part *part = part_of(stacks, look_up(stacks->frames, key));
    return rk_gp_maps_file_address(stacks->maps, part && part->count > 0 ? part->addresses[0] : 0, time);
}
