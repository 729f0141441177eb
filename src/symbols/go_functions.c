#include "symbols/go_functions.h"

#include "unwind/go_table.h"

bool rk_go_functions_find(const RkElfFile *file, uint64_t address, RkSourceFrame *frame)
{
    Elf_Scn *section = rk_elf_section_named(file->elf, ".gopclntab", NULL)
                           ?: rk_elf_section_named(file->elf, ".data.rel.ro.gopclntab", NULL);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Shdr text;
    if (!data || !data->d_buf || !rk_elf_section_named(file->elf, ".text", &text))
        return false;
    RkBytes table = {.at = data->d_buf, .end = (const uint8_t *)data->d_buf + data->d_size};
    RkGoFunction function;
    if (!rk_go_find(table, text.sh_addr, address, &function))
        return false;
    *frame = (RkSourceFrame){.symbol = function.name, .entry = function.start, .size = function.end - function.start};
    frame->first_line = rk_go_line(&function, function.start, &frame->file);
    frame->line = rk_go_line(&function, address, &frame->line_file);
    return true;
}
