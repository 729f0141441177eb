#include "report/html/page.h"

json_object *rk_page_add_block(RkPage *page, GBytes *block)
{
    page->size += g_bytes_get_size(block);
    g_ptr_array_add(page->blocks, block);
    return json_object_new_uint64(page->blocks->len - 1);
}

size_t rk_page_room(const RkPage *page)
{
    // Base64 makes the file a third larger.
    enum { PAGE_BYTES = 6900000 };
    return PAGE_BYTES - MIN(page->size, PAGE_BYTES);
}

size_t rk_page_part_count(const RkPage *page)
{
    return page->session->comparison ? page->session->comparison->parts->len : 1;
}

RkSlice rk_page_slice(const RkPage *page, size_t part)
{
    return rk_comparison_slice(page->session, page->session->comparison, part);
}
