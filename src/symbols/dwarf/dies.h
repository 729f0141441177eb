// Small helpers for DWARF's debugging information entries.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

// Bounds every walk, since damaged DWARF may nest without end, or refer to itself.
enum { RK_DIE_MAX_DEPTH = 256 };

// 0 if neither the entry nor those it inherits from have the attribute.
static inline uint64_t rk_die_number(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(die, attribute, &value), &number) == 0 ? number : 0;
}

static inline const char *rk_die_string(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    return dwarf_formstring(dwarf_attr_integrate(die, attribute, &value));
}

static inline bool rk_die_has_code(Dwarf_Die *die)
{
    return dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges);
}

// The last of the chain of entries that `attribute` links, starting with `die`.
static inline Dwarf_Die rk_die_follow(Dwarf_Die die, unsigned attribute)
{
    Dwarf_Attribute link;
    Dwarf_Die next;
    for (int i = 0; i < RK_DIE_MAX_DEPTH && dwarf_formref_die(dwarf_attr(&die, attribute, &link), &next); i++)
        die = next;
    return die;
}

// C has no namespaces, and no functions in its types.
static inline bool rk_die_is_of_c(Dwarf_Die *die)
{
    Dwarf_Die root;
    int language = dwarf_diecu(die, &root, NULL, NULL) ? dwarf_srclang(&root) : -1;
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 || language == DW_LANG_C11;
}

static inline bool rk_tag_is_class(int tag)
{
    return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type;
}

// Whether a function may be declared or defined inside such an entry.
static inline bool rk_tag_may_hold_functions(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
           rk_tag_is_class(tag);
}
