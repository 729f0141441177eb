#include "experiment/heap/mappings.h"

#include "symbols/base/address_map.h"

#include <unistd.h>

// It is freed when `live`, the bytes in its pieces, reaches 0.
typedef struct {
    uint64_t row;
    int64_t time;
    uint64_t size;
    uint64_t live;
    bool is_settled;
} Mapping;

typedef struct {
    RK_ADDRESS_RANGE;
    Mapping *mapping;
} Piece;

struct RkMappings {
    RkFates *fates;
    RkAddressMap *pieces;
};

RkMappings *rk_mappings_new(RkFates *fates)
{
    return RK_NEW((RkMappings){fates, rk_address_map_new(sizeof(Piece))});
}

static uint64_t end_of_pages(uint64_t address, uint64_t size)
{
    uint64_t end;
    return __builtin_add_overflow(address, size, &end) || __builtin_add_overflow(end, -end % getpagesize(), &end)
               ? UINT64_MAX
               : end;
}

bool rk_mappings_find(const RkMappings *mappings, uint64_t address, uint64_t size, RkMappedRange *found)
{
    uint64_t end = end_of_pages(address, size);
    const Piece *piece = rk_address_map_first(mappings->pieces, address, end);
    if (piece)
        *found = (RkMappedRange){MAX(piece->start, address), MIN(piece->end, end), piece->mapping->row};
    return piece != NULL;
}

int64_t rk_mappings_remove(RkMappings *mappings, uint64_t address, uint64_t size, int64_t time)
{
    uint64_t end = end_of_pages(address, size), total = 0, at = address;
    for (const Piece *piece; (piece = rk_address_map_first(mappings->pieces, at, end)); at = piece->end) {
        Mapping *mapping = piece->mapping;
        uint64_t bytes = MIN(piece->end, end) - MAX(piece->start, address);
        total += bytes;
        if ((mapping->live -= bytes) == 0) {
            rk_fates_settle(mappings->fates, mapping->row, 0, rk_life_encode(mapping->time, time));
            g_free(mapping);
        }
    }
    rk_address_map_cut(mappings->pieces, address, end);
    return total;
}

void rk_mappings_add(RkMappings *mappings, uint64_t address, uint64_t size, uint64_t row, int64_t time)
{
    if (address + size <= address)
        return;
    rk_mappings_remove(mappings, address, size, time);
    Mapping *mapping = g_memdup2(&(Mapping){row, time, size, size, false}, sizeof *mapping);
    rk_address_map_add(mappings->pieces, &(Piece){address, address + size, 0, mapping});
    rk_fates_open(mappings->fates, row);
}

void rk_mappings_end(RkMappings *mappings, int64_t time)
{
    uint64_t at = 0;
    for (const Piece *piece; (piece = rk_address_map_first(mappings->pieces, at, UINT64_MAX)); at = piece->end) {
        Mapping *mapping = piece->mapping;
        if (!mapping->is_settled) {
            rk_fates_settle(mappings->fates, mapping->row, RK_FATE_LIVE, rk_life_encode(mapping->time, time));
            if (mapping->live < mapping->size)
                rk_fates_set_unmapped(mappings->fates, mapping->row, mapping->size - mapping->live);
            mapping->is_settled = true;
        }
        if ((mapping->live -= piece->end - piece->start) == 0)
            g_free(mapping);
    }
    rk_address_map_free(mappings->pieces);
    g_free(mappings);
}
