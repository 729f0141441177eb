#include "collect/tracers/heap/runtime_owned.h"

#include "unwind/cfi.h"

#include <gelf.h>

// All their code keeps: the loader, and the modules of the name service and of iconv.
#define KEEPING_FILES "/(ld-linux[^/]*|ld-[0-9.]+\\.so|libnss_[^/]*|gconv/[^/]*)$"
#define RUNTIME_FILES "/lib(c|stdc\\+\\+|c\\+\\+|c\\+\\+abi|gcc_s|resolv|jemalloc|tcmalloc\\w*)\\.so[.0-9]*$"

// A function that can hand a block to its caller, as fopen and getaddrinfo do, must not be listed. _IO_file_fopen
// allocates only the converters for "ccs=".
#define KEEPING_FUNCTIONS                                                                                         \
    "^(_IO_file_fopen|getutx?(ent|id|line)|pututx?line|utmpx?name|getdate(_r)?|getpass"                           \
    "|setlocale|nl_langinfo(_l)?|d?c?n?gettext|(bind_?)?textdomain(_codeset)?"                                    \
    "|str(error(_[lr])?|signal)|perror|q?fcvt"                                                                    \
    "|(mb|wc)\\w*to(mb|wc)s?|btowc|wctob|fwide"                                                                   \
    "|tzset|(local|gm|c)time(_r)?|mktime|timegm|(str|wcs)[fp]time(_l)?"                                           \
    "|__cxa_(atexit|at_quick_exit|thread_atexit(_impl)?)|on_exit|__register_atfork|pthread_setspecific"           \
    "|(set|put)env|register_printf_\\w+|backtrace|(f?getpw|f?getgr|getsp)(nam|uid|gid|ent)(_r)?|ttyname|getlogin" \
    "|get(host|net|proto|serv|rpc)(by\\w+|ent(_r)?)|getmntent|v?syslog|[gs]etusershell"                           \
    "|(aio_(read|write|fsync)|lio_listio)(64)?"                                                                   \
    "|dl(m?open|v?sym|error)|_dl_catch_\\w+|__?nss_\\w+|__resolv_context_\\w+|__res_init"                         \
    "|_ZNSt[0-9]+__(num|money)punct_cache\\w+8_M_cache\\w+"                                                       \
    "|_ZNSt8ios_base(15sync_with_stdio|4InitC)\\w+)$"

// These allocate the handle that they give out. Their callees load converters and locale data, which handles share.
#define OPENING_FUNCTIONS "^(__gconv_open|newlocale|_ZNSt6localeC[12]EPKc)$"

enum { JUMP_OPCODE = 0xe9, JUMP_SIZE = 5, MOST_JUMPS = 2 };

typedef struct {
    RkCodeRole role;
    GHashTable *roles; // of the functions that have another, by the addresses at which they start
} Library;

struct RkRuntimeOwned {
    GHashTable *libraries; // by module
};

static void free_library(void *library)
{
    g_hash_table_unref(((Library *)library)->roles);
    g_free(library);
}

RkRuntimeOwned *rk_runtime_owned_new(void)
{
    RkRuntimeOwned *runtime_owned = g_new(RkRuntimeOwned, 1);
    runtime_owned->libraries = g_hash_table_new_full(NULL, NULL, NULL, free_library);
    return runtime_owned;
}

void rk_runtime_owned_free(RkRuntimeOwned *runtime_owned)
{
    g_hash_table_unref(runtime_owned->libraries);
    g_free(runtime_owned);
}

// Sorts the exported functions, by their addresses, into `keeping` and `others`.
static void read_exports(const RkModule *module, Library *library, GArray *keeping, GHashTable *others)
{
    g_autoptr(GRegex) names = g_regex_new(KEEPING_FUNCTIONS, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    g_autoptr(GRegex) region_sites = g_regex_new(OPENING_FUNCTIONS, G_REGEX_RAW, 0, NULL);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(rk_module_fd(module), ELF_C_READ_MMAP, NULL);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        GElf_Sym symbol;
        Elf_Data *data =
            gelf_getshdr(section, &header) && header.sh_type == SHT_DYNSYM ? elf_getdata(section, NULL) : NULL;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            if (!name || GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
                continue;
            RkCodeRole role = g_regex_match(region_sites, name, 0, NULL) ? RK_CODE_OPENER
                              : g_str_equal(name, "getaddrinfo")         ? RK_CODE_RESOLVER
                              : g_str_equal(name, "strdup")              ? RK_CODE_COPIER
                                                                         : RK_CODE_RUNTIME;
            if (role != RK_CODE_RUNTIME)
                g_hash_table_insert(library->roles, GSIZE_TO_POINTER(symbol.st_value), GINT_TO_POINTER(role));
            if (g_regex_match(names, name, 0, NULL))
                g_array_append_val(keeping, symbol.st_value);
            else
                g_hash_table_add(others, GSIZE_TO_POINTER(symbol.st_value));
        }
    }
    elf_end(elf);
}

// A function that ends by jumping to a nameless one, as localtime does, is not on the stack when that allocates.
// Bytes that only look like a jump hardly ever lead to the start of a function.
static void add_jump_targets(const RkImage *image, uint64_t start, GHashTable *exported, GArray *targets)
{
    RkCfiFrame function, callee;
    if (!rk_cfi_find(image, start, &function))
        return;
    RkBytes all = rk_image_bytes(image, start), code = rk_bytes_take(&all, function.end - start);
    while (rk_bytes_remain(&code)) {
        if (rk_bytes_unsigned(&code, 1) != JUMP_OPCODE)
            continue;
        RkBytes operand = code;
        int64_t distance = rk_bytes_signed(&operand, JUMP_SIZE - 1);
        uint64_t target = operand.address + distance;
        if (!operand.failed && (target < start || target >= function.end) &&
            !g_hash_table_contains(exported, GSIZE_TO_POINTER(target)) && rk_cfi_find(image, target, &callee) &&
            callee.start == target)
            g_array_append_val(targets, target);
    }
}

static void find_owners(const RkModule *module, Library *library)
{
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GHashTable) others = g_hash_table_new(NULL, NULL);
    read_exports(module, library, found, others);
    for (size_t jumps = 0, next = 0; jumps <= MOST_JUMPS; jumps++) {
        for (size_t end = found->len; next < end; next++) {
            uint64_t start = g_array_index(found, uint64_t, next);
            if (g_hash_table_contains(library->roles, GSIZE_TO_POINTER(start)))
                continue;
            g_hash_table_insert(library->roles, GSIZE_TO_POINTER(start), GINT_TO_POINTER(RK_CODE_RUNTIME_OWNED));
            add_jump_targets(rk_module_image(module), start, others, found);
        }
    }
}

static const Library *find_library(RkRuntimeOwned *runtime_owned, const RkModule *module)
{
    Library *library = g_hash_table_lookup(runtime_owned->libraries, module);
    if (library)
        return library;
    library = g_new(Library, 1);
    *library = (Library){RK_CODE_PROGRAM, g_hash_table_new(NULL, NULL)};
    if (g_regex_match_simple(KEEPING_FILES, rk_module_path(module), G_REGEX_RAW, 0)) {
        library->role = RK_CODE_RUNTIME_OWNED;
    } else if (g_regex_match_simple(RUNTIME_FILES, rk_module_path(module), G_REGEX_RAW, 0)) {
        library->role = RK_CODE_RUNTIME;
        find_owners(module, library);
    }
    g_hash_table_insert(runtime_owned->libraries, (void *)module, library);
    return library;
}

RkCodeRole rk_runtime_owned_role(RkRuntimeOwned *runtime_owned, const RkModule *module, uint64_t address)
{
    if (!module)
        return RK_CODE_PROGRAM;
    const Library *library = find_library(runtime_owned, module);
    RkCfiFrame function;
    if (library->role != RK_CODE_RUNTIME || !rk_cfi_find(rk_module_image(module), address, &function))
        return library->role;
    return GPOINTER_TO_INT(g_hash_table_lookup(library->roles, GSIZE_TO_POINTER(function.start))) ?: RK_CODE_RUNTIME;
}
