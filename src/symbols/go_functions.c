#include "symbols/go_functions.h"

#include "unwind/go_table.h"

RkGoFunctions rk_go_functions_read(const RkElfFile *file)
{
    bool is_go = rk_elf_section_named(file->elf, RK_GO_SECTION, NULL);
    g_autoptr(GMappedFile) mapped = is_go ? g_mapped_file_new_from_fd(file->fd, false, NULL) : NULL;
    RkImage image = {0};
    if (mapped)
        rk_image_from_file(&image, (const uint8_t *)g_mapped_file_get_contents(mapped),
                           g_mapped_file_get_length(mapped));
    RkBytes table = image.go_table ? rk_image_bytes(&image, image.go_table) : (RkBytes){0};
    return (RkGoFunctions){g_bytes_new(table.at, rk_bytes_left(table)), image.go_code};
}

bool rk_go_functions_find(RkGoFunctions functions, uint64_t address, RkSourceFrame *frame)
{
    size_t size;
    const uint8_t *table = g_bytes_get_data(functions.table, &size);
    RkGoFunction function;
    if (!size || !rk_go_find((RkBytes){.at = table, .end = table + size}, functions.code, address, &function))
        return false;
    *frame = (RkSourceFrame){.symbol = function.name, .entry = function.start, .size = function.end - function.start};
    frame->first_line = rk_go_line(&function, function.start, &frame->file);
    frame->line = rk_go_line(&function, address, &frame->line_file);
    return true;
}
