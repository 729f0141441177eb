#include "experiment/dataset/instruction_starts.h"

#include "experiment/catalog/code_sites.h"
#include "symbols/disassembler.h"

// Decodes the stretch of code that holds the first site, up to its last site. Returns how many sites it has dealt with.
static size_t decode_stretch(RkBinary *binary, const RkCodeSite *sites, size_t count, uint64_t *starts)
{
    uint64_t start, end;
    if (!rk_binary_stretch(binary, sites->address, &start, &end))
        return 1;
    g_autoptr(GBytes) code = rk_binary_code(binary, start, end);
    const RkDisassembler *disassembler = rk_disassembler_for(rk_binary_machine(binary));
    size_t size = 0, done = 0;
    const uint8_t *bytes = code ? g_bytes_get_data(code, &size) : NULL;
    for (size_t offset = 0; offset < size && done < count && sites[done].address < end;) {
        RkMachineInstruction instruction = disassembler->decode(bytes + offset, size - offset, start + offset, NULL);
        offset += instruction.size;
        for (; done < count && sites[done].address < start + offset; done++)
            if (instruction.calls && sites[done].address == start + offset - 1)
                starts[sites[done].site] = instruction.address;
    }
    while (done < count && sites[done].address < end)
        done++;
    return done;
}

static void decode_object(RkLocator *locator, const RkCodeSite *sites, size_t count, uint64_t *starts)
{
    g_autoptr(RkBinary) binary = rk_locator_open(locator, sites->object, NULL);
    if (!binary || rk_disassembler_for(rk_binary_machine(binary))->obstacle)
        return;
    for (size_t done = 0; done < count;)
        done += decode_stretch(binary, sites + done, count - done, starts);
}

uint64_t *rk_instruction_starts(const RkDataset *dataset)
{
    size_t site_count;
    const RkSite *sites = rk_catalog_sites(rk_dataset_catalog(dataset), &site_count);
    uint64_t *starts = g_new(uint64_t, site_count);
    g_autoptr(GArray) sorted = g_array_new(false, false, sizeof(RkCodeSite));
    for (uint32_t i = 0; i < site_count; i++) {
        starts[i] = sites[i].address;
        if (sites[i].object != 0)
            g_array_append_vals(sorted, &(RkCodeSite){sites[i].object, i, sites[i].address}, 1);
    }
    rk_code_sites_sort(sorted);
    for (size_t first = 0, count; first < sorted->len; first += count) {
        count = rk_code_sites_run(sorted, first);
        decode_object(rk_dataset_locator(dataset), &g_array_index(sorted, RkCodeSite, first), count, starts);
    }
    return starts;
}
