#include "symbols/dwarf/aranges.h"

// Section 6.1.2 of DWARF 5. libdw's reader would visit every unit.
RkRangeMap *rk_aranges_read(RkBytes section, RkRangeMap *code)
{
    RkRangeMap *units = rk_range_map_new();
    while (rk_bytes_remain(&section)) {
        const uint8_t *start_of_set = section.at;
        uint64_t length = rk_bytes_u32(&section);
        bool is_64_bit = length == UINT32_MAX;
        RkBytes set = rk_bytes_take(&section, is_64_bit ? rk_bytes_u64(&section) : length);
        uint64_t version = rk_bytes_unsigned(&set, 2), unit = is_64_bit ? rk_bytes_u64(&set) : rk_bytes_u32(&set);
        size_t address_size = rk_bytes_unsigned(&set, 1), segment_size = rk_bytes_unsigned(&set, 1);
        if (version != 2 || segment_size != 0 || (address_size != 4 && address_size != 8))
            continue;
        rk_bytes_take(&set, -(size_t)(set.at - start_of_set) % (2 * address_size));
        while (rk_bytes_remain(&set)) {
            uint64_t start = rk_bytes_unsigned(&set, address_size), size = rk_bytes_unsigned(&set, address_size);
            if (start != 0 && rk_range_map_find(code, start))
                rk_range_map_add(units, start, start + size, GSIZE_TO_POINTER(unit + 1));
        }
    }
    return units;
}
