// A hidden stand-in for _dl_find_object, which came with glibc 2.35. On an older one it reads the loader's list. The
// list's lock cannot be taken in a signal handler, so every page is probed first, in case another thread unloads.
#include "collect/agent/base/agent.h"

#include <errno.h>
#include <sys/param.h>

enum { MOST_OBJECTS = 1 << 14 };

static bool describe(struct link_map *object, const Elf64_Phdr *segments, size_t count, uintptr_t address,
                     struct dl_find_object *found)
{
    uintptr_t start = UINTPTR_MAX, end = 0, frames = 0;
    for (const Elf64_Phdr *segment = segments; segments && segment < segments + count; segment++) {
        uintptr_t begin = object->l_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD) {
            start = MIN(start, begin - begin % RK_PAGE_SIZE);
            end = MAX(end, begin + segment->p_memsz);
        } else if (segment->p_type == PT_GNU_EH_FRAME) {
            frames = begin;
        }
    }
    if (address < start || address >= end)
        return false;
    *found = (struct dl_find_object){.dlfo_map_start = (void *)start,
                                     .dlfo_map_end = (void *)end,
                                     .dlfo_link_map = object,
                                     .dlfo_eh_frame = (void *)frames};
    return true;
}

static int search_list(void *address, struct dl_find_object *found)
{
    struct link_map *program = _r_debug.r_map, *nearest = NULL;
    if (describe(program, (const Elf64_Phdr *)getauxval(AT_PHDR), getauxval(AT_PHNUM), (uintptr_t)address, found))
        return 0;
    // A library's bias is the address of its ELF header.
    uintptr_t start = 0;
    size_t seen = 0;
    for (struct link_map *object = program->l_next;
         object && seen++ < MOST_OBJECTS && rk_can_read((uintptr_t)object) && rk_can_read((uintptr_t)&object->l_next);
         object = object->l_next) {
        uintptr_t bias = object->l_addr;
        if (bias <= (uintptr_t)address && bias > start) {
            start = bias;
            nearest = object;
        }
    }
    if (!nearest || start % RK_PAGE_SIZE != 0 || !rk_can_read(start))
        return -1;
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)start;
    if (header->e_phoff > RK_PAGE_SIZE || header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > RK_PAGE_SIZE)
        return -1;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(start + header->e_phoff);
    return describe(nearest, segments, header->e_phnum, (uintptr_t)address, found) ? 0 : -1;
}

// The first call comes from a constructor.
int _dl_find_object(void *address, struct dl_find_object *found)
{
    static __typeof__(&_dl_find_object) find;
    if (!find)
        find = rk_find_next("_dl_find_object", NULL) ?: (void *)search_list;
    return find(address, found);
}
