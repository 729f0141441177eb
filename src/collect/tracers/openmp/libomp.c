#include "collect/tracers/openmp/libomp.h"

#include "symbols/elf/elf_file.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

// Such a call would go to gcc's runtime, which knows nothing of the team. LLVM's has omp_fulfill_event, but its
// GOMP_task makes no event for it.
static bool is_unsafe(void *libomp, const char *name)
{
    return (g_str_has_prefix(name, "GOMP_") && !dlsym(libomp, name)) || g_str_has_prefix(name, "omp_fulfill_event");
}

// The caller frees the result.
static char *find_unsafe_call(void *libomp, const char *program)
{
    g_autoptr(RkElfFile) file = rk_elf_file_try(program);
    GElf_Shdr header;
    Elf_Scn *section = file ? rk_elf_section_of_type(file->elf, SHT_DYNSYM, &header) : NULL;
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    const char *unsafe = NULL;
    bool is_gccs = false;
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = symbol.st_shndx == SHN_UNDEF ? elf_strptr(file->elf, header.sh_link, symbol.st_name) : NULL;
        is_gccs |= name && g_str_has_prefix(name, "GOMP_");
        if (name && is_unsafe(libomp, name))
            unsafe = name;
    }
    return is_gccs ? g_strdup(unsafe) : NULL;
}

char *rk_find_libomp(const char *program, GError **error)
{
    void *libomp = dlopen("libomp.so.5", RTLD_LAZY) ?: dlopen("libomp.so", RTLD_LAZY);
    struct link_map *object;
    if (!libomp || dlinfo(libomp, RTLD_DI_LINKMAP, &object) != 0) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
                    "--openmp=libomp needs LLVM's libomp.so: install Debian's package libomp5, put its folder in "
                    "LD_LIBRARY_PATH, or use plain --openmp");
        return NULL;
    }
    g_autofree char *path = g_canonicalize_filename(object->l_name, NULL);
    g_autofree char *unsafe = find_unsafe_call(libomp, program);
    dlclose(libomp);
    if (unsafe)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                    "%s calls %s, which LLVM's runtime cannot do for gcc's code; use plain --openmp", program, unsafe);
    return unsafe ? NULL : g_steal_pointer(&path);
}
