#include "experiment/heap/mappings.h"

#include <unistd.h>

// Its pieces own it together.
typedef struct {
    uint64_t row;
    int64_t time;
    uint64_t size;
    uint64_t live;
} Mapping;

typedef struct {
    uint64_t start;
    uint64_t end;
    Mapping *mapping;
} Piece;

struct RkMappings {
    RkFates *fates;
    GTree *pieces; // a set, ordered by their ends
};

static int compare_ends(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    uint64_t first = ((const Piece *)a)->end, second = ((const Piece *)b)->end;
    return (first > second) - (first < second);
}

RkMappings *rk_mappings_new(RkFates *fates)
{
    RkMappings *mappings = g_new(RkMappings, 1);
    *mappings = (RkMappings){fates, g_tree_new_full(compare_ends, NULL, g_free, NULL)};
    return mappings;
}

static void add_piece(RkMappings *mappings, uint64_t start, uint64_t end, Mapping *mapping)
{
    if (start < end)
        g_tree_insert(mappings->pieces, g_memdup2(&(Piece){start, end, g_rc_box_acquire(mapping)}, sizeof(Piece)),
                      NULL);
}

static uint64_t end_of_pages(uint64_t address, uint64_t size)
{
    uint64_t end;
    return __builtin_add_overflow(address, size, &end) || __builtin_add_overflow(end, -end % getpagesize(), &end)
               ? UINT64_MAX
               : end;
}

static const Piece *first_piece(const RkMappings *mappings, uint64_t start, uint64_t end)
{
    GTreeNode *node = g_tree_upper_bound(mappings->pieces, &(Piece){.end = start});
    const Piece *piece = node ? g_tree_node_key(node) : NULL;
    return piece && start < end && piece->start < end ? piece : NULL;
}

bool rk_mappings_find(const RkMappings *mappings, uint64_t address, uint64_t size, RkMappedRange *found)
{
    uint64_t end = end_of_pages(address, size);
    const Piece *piece = first_piece(mappings, address, end);
    if (piece)
        *found = (RkMappedRange){MAX(piece->start, address), MIN(piece->end, end), piece->mapping->row};
    return piece != NULL;
}

int64_t rk_mappings_remove(RkMappings *mappings, uint64_t address, uint64_t size, int64_t time)
{
    uint64_t end = end_of_pages(address, size), total = 0;
    for (const Piece *found; (found = first_piece(mappings, address, end));) {
        Piece piece = *found;
        g_tree_remove(mappings->pieces, &piece);
        add_piece(mappings, piece.start, address, piece.mapping);
        add_piece(mappings, end, piece.end, piece.mapping);
        uint64_t bytes = MIN(piece.end, end) - MAX(piece.start, address);
        total += bytes;
        piece.mapping->live -= bytes;
        if (piece.mapping->live == 0)
            rk_fates_settle(mappings->fates, piece.mapping->row, 0, rk_life_encode(piece.mapping->time, time));
        g_rc_box_release(piece.mapping);
    }
    return total;
}

void rk_mappings_add(RkMappings *mappings, uint64_t address, uint64_t size, uint64_t row, int64_t time)
{
    if (address + size <= address)
        return;
    rk_mappings_remove(mappings, address, size, time);
    Mapping *mapping = g_rc_box_new(Mapping);
    *mapping = (Mapping){row, time, size, size};
    add_piece(mappings, address, address + size, mapping);
    g_rc_box_release(mapping);
    rk_fates_open(mappings->fates, row);
}

void rk_mappings_end(RkMappings *mappings, int64_t time)
{
    for (GTreeNode *node = g_tree_node_first(mappings->pieces); node; node = g_tree_node_next(node)) {
        Mapping *mapping = ((const Piece *)g_tree_node_key(node))->mapping;
        if (mapping->live > 0) {
            rk_fates_settle(mappings->fates, mapping->row, RK_FATE_LIVE, rk_life_encode(mapping->time, time));
            if (mapping->live < mapping->size)
                rk_fates_set_unmapped(mappings->fates, mapping->row, mapping->size - mapping->live);
            mapping->live = 0;
        }
        g_rc_box_release(mapping);
    }
    g_tree_unref(mappings->pieces);
    g_free(mappings);
}
