#include "report/code/listing.h"

#include "experiment/catalog/code_sites.h"
#include "report/base/error.h"
#include "symbols/disassembler.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// The work on one load object.
typedef struct {
    RkSession *session;
    RkCodeFiles *files;
    const RkCodeTarget *target;
    RkCodeListing *listing;
    uint32_t object;
    RkBinary *binary;
    GArray *frames;
    GHashTable *names; // demangled, by the binary's symbols
} Lister;

static const char *keep(const Lister *lister, const char *text)
{
    return text ? g_string_chunk_insert_const(lister->listing->texts, text) : NULL;
}

static const char *name_of(const Lister *lister, const char *symbol)
{
    if (symbol && !g_hash_table_contains(lister->names, symbol)) {
        g_autofree char *name = rk_demangle(symbol, lister->session->settings.name_style);
        g_hash_table_insert(lister->names, rk_unconst(symbol), rk_unconst(keep(lister, name)));
    }
    return g_hash_table_lookup(lister->names, symbol);
}

static const RkSourceFrame *resolve(const Lister *lister, uint64_t address)
{
    rk_binary_resolve(lister->binary, address, lister->frames);
    return (const RkSourceFrame *)lister->frames->data;
}

static void append_name(GString *text, const char *name, uint64_t address, uint64_t start)
{
    g_string_append_printf(text, " <%s", name);
    if (address != start)
        g_string_append_printf(text, "%c0x%" PRIx64, address > start ? '+' : '-',
                               MAX(address, start) - MIN(address, start));
    g_string_append_c(text, '>');
}

static void append_target(const Lister *lister, const RkMachineInstruction *instruction, GString *text)
{
    uint64_t target = instruction->target, offset = 0, start, end;
    if (!instruction->branches)
        g_string_append_printf(text, "  # 0x%" PRIx64, target);
    if (rk_binary_stretch(lister->binary, target, &start, &end)) {
        const RkSourceFrame *function = resolve(lister, target);
        if (function->symbol)
            append_name(text, name_of(lister, function->symbol), target, function->entry);
        return;
    }
    const char *symbol = rk_binary_variable_at(lister->binary, target, &offset);
    symbol = symbol ? symbol : rk_binary_slot_at(lister->binary, target);
    if (symbol)
        append_name(text, name_of(lister, symbol), target, target - offset);
}

// `inlined` is the target's symbol if the stretch is another function's.
static bool is_wanted(const Lister *lister, const RkSourceFrame *frames, const char *inlined)
{
    const char *path = lister->target->file ? rk_catalog_text(lister->target->catalog, lister->target->file) : NULL;
    if (path ? g_strcmp0(frames->file, path) == 0 : !inlined)
        return true;
    for (size_t depth = 0; depth < lister->frames->len; depth++)
        if (path ? g_strcmp0(frames[depth].line_file, path) == 0 : g_strcmp0(frames[depth].symbol, inlined) == 0)
            return true;
    return false;
}

static void set_line(const Lister *lister, const RkSourceFrame *frames, RkListedInstruction *listed)
{
    const RkSourceFrame *frame = &frames[lister->session->settings.fold_inlined ? 0 : lister->frames->len - 1];
    listed->function = name_of(lister, frame->symbol);
    if (!frame->line_file || frame->line == 0)
        return;
    listed->file = keep(lister, frame->line_file);
    listed->line = frame->line;
    if (!lister->session->settings.listing.hides_source)
        listed->source = rk_source_line(
            rk_code_files_source(lister->files, listed->file, lister->object, listed->address), listed->line);
}

static const char *hexadecimal(const Lister *lister, const uint8_t *bytes, size_t size)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(text, "%s%02x", i > 0 ? " " : "", bytes[i]);
    return keep(lister, text->str);
}

static void list_stretch(const Lister *lister, uint64_t start, GBytes *code, const char *section, const char *inlined)
{
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(code, &size);
    g_autoptr(GString) text = g_string_new(NULL);
    const RkDisassembler *disassembler = rk_disassembler_for(rk_binary_machine(lister->binary));
    RkMachineInstruction instruction;
    for (size_t offset = 0; offset < size; offset += instruction.size) {
        instruction = disassembler->decode(bytes + offset, size - offset, start + offset, text);
        const RkSourceFrame *frames = resolve(lister, instruction.address);
        if (!is_wanted(lister, frames, inlined))
            continue;
        RkListedInstruction listed = {lister->object, instruction.address, instruction.size, .section = section};
        set_line(lister, frames, &listed);
        if (instruction.target)
            append_target(lister, &instruction, text);
        listed.text = keep(lister, text->str);
        listed.bytes = hexadecimal(lister, bytes + offset, instruction.size);
        g_array_append_val(lister->listing->instructions, listed);
    }
}

static const char *section_title(const Lister *lister, const RkSite *site, uint64_t start)
{
    const RkCatalog *catalog = lister->target->catalog;
    const RkFrame *holder = &rk_catalog_frames(catalog, NULL)[site->first_frame];
    const char *name =
        name_of(lister, rk_catalog_text(catalog, rk_catalog_functions(catalog, NULL)[holder->function].symbol));
    bool is_inlined = !lister->target->file && holder->function != lister->target->function;
    g_autofree char *title =
        g_strdup_printf("%s%s: 0x%" PRIx64 " in %s", is_inlined ? "inlined in " : "", name, start,
                        rk_catalog_text(catalog, rk_catalog_objects(catalog, NULL)[site->object].path));
    return keep(lister, title);
}

// The binary's own word for the target, if it is inlined at the site.
static const char *inlined_symbol(const Lister *lister, const RkSite *site)
{
    const RkFrame *recorded = &rk_catalog_frames(lister->target->catalog, NULL)[site->first_frame];
    if (lister->target->file || recorded->function == lister->target->function)
        return NULL;
    const RkSourceFrame *frames = resolve(lister, site->address);
    for (size_t depth = 1; depth < MIN(site->frame_count, lister->frames->len); depth++)
        if (recorded[depth].function == lister->target->function)
            return frames[depth].symbol;
    return NULL;
}

static bool list_sites(const Lister *lister, const RkCodeSite *sites, size_t count, GError **error)
{
    const char *obstacle = rk_disassembler_for(rk_binary_machine(lister->binary))->obstacle;
    if (obstacle || !rk_binary_has_code(lister->binary))
        return rk_refuse(error, "%s", obstacle ? obstacle : "only its debug file was found, which has no code");
    size_t unlisted = 0;
    uint64_t listed_to = 0, start, end;
    for (size_t i = 0; i < count; i++) {
        if (sites[i].address < listed_to)
            continue;
        bool is_bounded = rk_binary_stretch(lister->binary, sites[i].address, &start, &end);
        g_autoptr(GBytes) code = is_bounded ? rk_binary_code(lister->binary, start = MAX(start, listed_to), end) : NULL;
        if (!code) {
            unlisted++;
            continue;
        }
        const RkSite *site = &rk_catalog_sites(lister->target->catalog, NULL)[sites[i].site];
        list_stretch(lister, start, code, section_title(lister, site, start), inlined_symbol(lister, site));
        listed_to = end;
    }
    return unlisted == 0 || rk_refuse(error, "%zu recorded %s in no function whose bounds are known", unlisted,
                                      unlisted == 1 ? "address lies" : "addresses lie");
}

static bool list_object(Lister lister, const RkCodeSite *sites, size_t count, GError **error)
{
    if (sites->object == 0)
        return rk_refuse(error, "there is no code to disassemble, since no load object was recorded for it");
    g_autoptr(GArray) frames = lister.frames = g_array_new(FALSE, FALSE, sizeof(RkSourceFrame));
    g_autoptr(GHashTable) names = lister.names = g_hash_table_new(NULL, NULL);
    lister.object = sites->object;
    lister.binary = rk_code_files_binary(lister.files, lister.object, error);
    if (lister.binary && list_sites(&lister, sites, count, error))
        return true;
    const RkCatalog *catalog = lister.target->catalog;
    g_prefix_error(error, "cannot disassemble %s: ",
                   rk_catalog_text(catalog, rk_catalog_objects(catalog, NULL)[lister.object].path));
    return false;
}

// Of RkCodeSite, sorted.
static GArray *sites_of(const RkCodeTarget *target)
{
    size_t count;
    const RkSite *sites = rk_catalog_sites(target->catalog, &count);
    GArray *found = g_array_new(FALSE, FALSE, sizeof(RkCodeSite));
    for (uint32_t i = 0; i < count; i++)
        if (rk_code_target_holds_site(target, &sites[i]))
            g_array_append_vals(found, &(RkCodeSite){sites[i].object, i, sites[i].address}, 1);
    rk_code_sites_sort(found);
    return found;
}

RkCodeListing *rk_code_listing_new(RkSession *session, RkCodeFiles *files, const RkCodeTarget *target, GError **error)
{
    g_autoptr(RkCodeListing) listing =
        RK_NEW((RkCodeListing){g_array_new(FALSE, FALSE, sizeof(RkListedInstruction)), g_string_chunk_new(1 << 16)});
    g_autoptr(GPtrArray) failures = g_ptr_array_new_with_free_func((GDestroyNotify)g_error_free);
    g_autoptr(GArray) sites = sites_of(target);
    for (size_t first = 0, count; first < sites->len; first += count) {
        count = rk_code_sites_run(sites, first);
        GError *failure = NULL;
        Lister lister = {session, files, target, .listing = listing};
        if (!list_object(lister, &g_array_index(sites, RkCodeSite, first), count, &failure))
            g_ptr_array_add(failures, failure);
    }
    if (listing->instructions->len == 0 && failures->len > 0) {
        g_propagate_error(error, g_ptr_array_steal_index(failures, 0));
        return NULL;
    }
    for (size_t i = 0; i < failures->len; i++)
        rk_session_warn(session, "%s", ((const GError *)failures->pdata[i])->message);
    return g_steal_pointer(&listing);
}

void rk_code_listing_free(RkCodeListing *listing)
{
    g_array_unref(listing->instructions);
    g_string_chunk_free(listing->texts);
    g_free(listing);
}

static int compare_with_instruction(const void *key, const void *element)
{
    const RkCodeSite *site = key;
    const RkListedInstruction *instruction = element;
    if (site->object != instruction->object)
        return site->object < instruction->object ? -1 : 1;
    return site->address < instruction->address ? -1 : site->address - instruction->address >= instruction->size;
}

bool rk_code_listing_find(const RkCodeListing *listing, uint32_t object, uint64_t address, size_t *number)
{
    const RkListedInstruction *all = (const RkListedInstruction *)listing->instructions->data;
    RkCodeSite site = {object, .address = address};
    const RkListedInstruction *found =
        all ? bsearch(&site, all, listing->instructions->len, sizeof *all, compare_with_instruction) : NULL;
    if (found)
        *number = found - all;
    return found != NULL;
}
