#include "symbols/dwarf/package.h"

#include "symbols/dwarf/dies.h"
#include "symbols/dwarf/section.h"
#include "unwind/bytes.h"

#include <string.h>

// The sections of a unit's file. A package has those before ADDRESSES, and the program has the rest.
enum { NAMES = 1, INFO, ABBREV, STRING_OFFSETS, RANGE_LISTS, STRINGS, ADDRESSES, RANGES, SECTIONS };
enum { NAME_SIZE = 24 };
static const char names[SECTIONS][NAME_SIZE] = {
    "",           ".shstrtab",   ".debug_info",  ".debug_abbrev", ".debug_str_offsets", ".debug_rnglists",
    ".debug_str", ".debug_addr", ".debug_ranges"};

// DW_SECT_INFO and its kin, which older versions of dwarf.h lack.
enum { COLUMN_INFO = 1, COLUMN_ABBREV = 3, COLUMN_STR_OFFSETS = 6, COLUMN_RNGLISTS = 8 };

// What comes before DWARF 4's ranges here, since dwarf_ranges gives the offsets 0 and 1 other meanings.
enum { RANGES_PADDING = 16 };

typedef struct {
    RkElfFile *file;
    GBytes *index;    // .debug_cu_index: section 7.3.5 of DWARF 5
    GHashTable *rows; // of the index, from 1, by the unit's id
    uint32_t version, columns, units;
    RkBytes tables; // the columns' sections, then a row of offsets for each unit, then one of sizes
    GBytes *sections[ADDRESSES];
} Package;

typedef struct {
    Elf64_Ehdr file;
    Elf64_Shdr sections[SECTIONS];
    char names[sizeof names];
    Elf *elf;
    Dwarf *dwarf;
    Dwarf_Addr base;
    uint64_t ranges_offset;
    RkBytes range_lists;
} SplitUnit;

struct RkDwarfPackages {
    const RkElfFile *debug;
    GPtrArray *paths;    // NULL once they are opened
    GPtrArray *packages; // of Package
    GBytes *addresses, *ranges;
    GPtrArray *units;    // of SplitUnit
    GHashTable *by_unit; // SplitUnit, by Dwarf_CU
};

static RkBytes bytes_of(GBytes *bytes)
{
    return rk_bytes(g_bytes_get_data(bytes, NULL) ?: "", g_bytes_get_size(bytes));
}

static void free_package(void *data)
{
    Package *package = data;
    for (size_t i = 0; i < ADDRESSES; i++)
        g_bytes_unref(package->sections[i]);
    g_hash_table_unref(package->rows);
    g_bytes_unref(package->index);
    rk_elf_file_free(package->file);
    g_free(package);
}

static void free_unit(void *data)
{
    dwarf_end(((SplitUnit *)data)->dwarf);
    elf_end(((SplitUnit *)data)->elf);
    g_free(data);
}

RkDwarfPackages *rk_dwarf_packages_new(const RkElfFile *debug, const RkDebugSearch *search)
{
    RkDwarfPackages *packages = g_new(RkDwarfPackages, 1);
    *packages =
        (RkDwarfPackages){debug, rk_package_paths(debug, search), g_ptr_array_new_with_free_func(free_package),
                          .units = g_ptr_array_new_with_free_func(free_unit), .by_unit = g_hash_table_new(NULL, NULL)};
    return packages;
}

void rk_dwarf_packages_free(RkDwarfPackages *packages)
{
    g_hash_table_unref(packages->by_unit);
    g_ptr_array_unref(packages->units);
    g_bytes_unref(packages->addresses);
    g_bytes_unref(packages->ranges);
    g_ptr_array_unref(packages->packages);
    g_clear_pointer(&packages->paths, g_ptr_array_unref);
    g_free(packages);
}

// Takes over `file`. A damaged index lists no unit.
static Package *open_package(RkElfFile *file)
{
    Package *package = g_new0(Package, 1);
    package->file = file;
    package->index = rk_dwarf_section_read(file, ".debug_cu_index");
    package->rows = g_hash_table_new(NULL, NULL);
    RkBytes index = bytes_of(package->index);
    package->version = rk_bytes_u32(&index);
    package->columns = rk_bytes_u32(&index);
    package->units = rk_bytes_u32(&index);
    uint32_t slots = rk_bytes_u32(&index);
    RkBytes ids = rk_bytes_take_array(&index, slots, sizeof(uint64_t));
    RkBytes rows = rk_bytes_take_array(&index, slots, sizeof(uint32_t));
    bool is_known = (package->version == 2 || package->version == 5) && package->columns <= UINT8_MAX;
    package->tables =
        rk_bytes_take_array(&index, (2 * (uint64_t)package->units + 1) * (uint8_t)package->columns, sizeof(uint32_t));
    for (uint32_t i = 0; is_known && !index.failed && i < slots; i++) {
        uint64_t id = rk_bytes_u64(&ids), row = rk_bytes_u32(&rows);
        if (row > 0 && row <= package->units)
            g_hash_table_insert(package->rows, GSIZE_TO_POINTER(id), GSIZE_TO_POINTER(row));
    }
    return package;
}

static void open_packages(RkDwarfPackages *packages)
{
    g_autoptr(GPtrArray) paths = g_steal_pointer(&packages->paths);
    for (size_t i = 0; i < paths->len; i++) {
        g_autoptr(RkElfFile) file = rk_elf_file_try(paths->pdata[i]);
        if (file && rk_elf_section_named(file->elf, ".debug_cu_index", NULL))
            g_ptr_array_add(packages->packages, open_package(g_steal_pointer(&file)));
    }
    if (packages->packages->len == 0)
        return;
    packages->addresses = rk_dwarf_section_read(packages->debug, names[ADDRESSES]);
    g_autoptr(GBytes) ranges = rk_dwarf_section_read(packages->debug, names[RANGES]);
    size_t size = g_bytes_get_size(ranges);
    uint8_t *padded = g_malloc0(RANGES_PADDING + size);
    memcpy(padded + RANGES_PADDING, bytes_of(ranges).at, size);
    packages->ranges = g_bytes_new_take(padded, RANGES_PADDING + size);
}

static uint32_t cell(const Package *package, uint64_t row, uint32_t column)
{
    RkBytes tables = package->tables;
    rk_bytes_take_array(&tables, row * package->columns + column, sizeof(uint32_t));
    return rk_bytes_u32(&tables);
}

// The unit's share of one of the package's sections. All units share the strings.
static RkBytes contribution(Package *package, uint32_t row, size_t section)
{
    static const uint32_t kinds[] = {[INFO] = COLUMN_INFO,
                                     [ABBREV] = COLUMN_ABBREV,
                                     [STRING_OFFSETS] = COLUMN_STR_OFFSETS,
                                     [RANGE_LISTS] = COLUMN_RNGLISTS};
    if (!package->sections[section]) {
        g_autofree char *name = g_strconcat(names[section], ".dwo", NULL);
        package->sections[section] = rk_dwarf_section_read(package->file, name);
    }
    RkBytes whole = bytes_of(package->sections[section]);
    if (section == STRINGS) {
        while (whole.end > whole.at && whole.end[-1]) // libdw takes the last one to be ended
            whole.end--;
        return whole;
    }
    for (uint32_t column = 0; column < package->columns; column++) {
        if (cell(package, 0, column) == kinds[section] && (section != RANGE_LISTS || package->version == 5)) {
            rk_bytes_take(&whole, cell(package, row, column));
            return rk_bytes_take(&whole, cell(package, (uint64_t)package->units + row, column));
        }
    }
    return rk_bytes_take(&whole, 0);
}

// The image has only headers. Each section's data is then pointed at its part, so that nothing is copied.
static bool open_image(SplitUnit *unit, const RkElfFile *debug, const RkBytes parts[SECTIONS])
{
    unit->file = debug->header;
    unit->file.e_phoff = unit->file.e_phnum = 0;
    unit->file.e_shoff = offsetof(SplitUnit, sections);
    unit->file.e_shnum = SECTIONS;
    unit->file.e_shstrndx = NAMES;
    memcpy(unit->names, names, sizeof names);
    for (size_t i = NAMES; i < SECTIONS; i++) {
        Elf64_Word type = i == NAMES ? SHT_STRTAB : rk_bytes_left(parts[i]) ? SHT_PROGBITS : SHT_NOBITS;
        unit->sections[i] =
            (Elf64_Shdr){i * NAME_SIZE, type, .sh_offset = offsetof(SplitUnit, names), .sh_size = sizeof names};
    }
    unit->elf = elf_memory((char *)unit, offsetof(SplitUnit, elf));
    for (size_t i = INFO; i < SECTIONS; i++) {
        Elf_Data *data = elf_getdata(elf_getscn(unit->elf, i), NULL);
        if (!data)
            return false;
        data->d_buf = (void *)parts[i].at;
        data->d_size = rk_bytes_left(parts[i]);
    }
    return (unit->dwarf = dwarf_begin_elf(unit->elf, DWARF_C_READ, NULL)) != NULL;
}

static uint64_t own_number(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute value;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(die, name, &value), &number) == 0 ? number : 0;
}

static bool open_unit(RkDwarfPackages *packages, Package *package, uint32_t row, Dwarf_Die *skeleton, Dwarf_Die *root)
{
    RkBytes parts[SECTIONS] = {[ADDRESSES] = bytes_of(packages->addresses), [RANGES] = bytes_of(packages->ranges)};
    rk_bytes_take(&parts[ADDRESSES],
                  own_number(skeleton, DW_AT_addr_base) ?: own_number(skeleton, DW_AT_GNU_addr_base));
    for (size_t i = INFO; i < ADDRESSES; i++)
        parts[i] = contribution(package, row, i);
    SplitUnit *unit = g_new0(SplitUnit, 1);
    g_ptr_array_add(packages->units, unit);
    dwarf_lowpc(skeleton, &unit->base);
    unit->ranges_offset = RANGES_PADDING + own_number(skeleton, DW_AT_GNU_ranges_base);
    unit->range_lists = parts[RANGE_LISTS];
    Dwarf_CU *split = NULL;
    if (!open_image(unit, packages->debug, parts) ||
        dwarf_get_units(unit->dwarf, NULL, &split, NULL, NULL, root, NULL) != 0)
        return false;
    g_hash_table_insert(packages->by_unit, split, unit);
    return root->addr != NULL;
}

bool rk_dwarf_packages_find(RkDwarfPackages *packages, Dwarf_Die *skeleton, Dwarf_Die *root)
{
    uint8_t type;
    uint64_t id;
    const unsigned char *form = packages->debug->header.e_ident;
    if (dwarf_cu_info(skeleton->cu, NULL, &type, NULL, NULL, &id, NULL, NULL) != 0 || type != DW_UT_skeleton ||
        form[EI_CLASS] != ELFCLASS64 || form[EI_DATA] != ELFDATA2LSB)
        return false;
    if (packages->paths)
        open_packages(packages);
    for (size_t i = 0; i < packages->packages->len; i++) {
        Package *package = packages->packages->pdata[i];
        uint32_t row = GPOINTER_TO_SIZE(g_hash_table_lookup(package->rows, GSIZE_TO_POINTER(id)));
        if (row && open_unit(packages, package, row, skeleton, root))
            return true;
    }
    return false;
}

// Where the attribute's list lies in the unit's file, or 0. libdw would add bases to the number, so it is read here.
static uint64_t list_offset(const SplitUnit *unit, Dwarf_Attribute *ranges)
{
    Dwarf_Half version;
    uint8_t offset_size;
    Dwarf_Word number;
    if (dwarf_cu_info(ranges->cu, &version, NULL, NULL, NULL, NULL, NULL, &offset_size) != 0)
        return 0;
    bool is_index = ranges->form == DW_FORM_rnglistx;
    Dwarf_Attribute plain = *ranges;
    plain.code = DW_AT_const_value;
    plain.form = is_index ? DW_FORM_udata : offset_size == 8 ? DW_FORM_data8 : DW_FORM_data4;
    if (dwarf_formudata(&plain, &number) != 0)
        return 0;
    if (!is_index)
        return version < 5 ? unit->ranges_offset + number : number;
    size_t header_size = offset_size == 8 ? 20 : 12;
    RkBytes table = unit->range_lists;
    rk_bytes_take(&table, header_size);
    rk_bytes_take_array(&table, number, offset_size);
    uint64_t offset = rk_bytes_unsigned(&table, offset_size);
    return table.failed ? 0 : header_size + offset;
}

ptrdiff_t rk_dwarf_packages_ranges(const RkDwarfPackages *packages, Dwarf_Die *die, ptrdiff_t offset, Dwarf_Addr *base,
                                   Dwarf_Addr *start, Dwarf_Addr *end)
{
    const SplitUnit *unit = offset == 0 ? g_hash_table_lookup(packages->by_unit, die->cu) : NULL;
    Dwarf_Attribute ranges;
    if (unit && dwarf_attr(die, DW_AT_ranges, &ranges)) {
        *base = unit->base;
        if ((offset = (ptrdiff_t)list_offset(unit, &ranges)) <= 1)
            return -1;
    }
    return dwarf_ranges(die, offset, base, start, end);
}
