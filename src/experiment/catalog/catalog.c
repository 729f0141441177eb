#include "experiment/base/intern.h"
#include "experiment/catalog/catalog_builder.h"

#include <inttypes.h>

struct RkCatalog {
    RkTexts texts;
    GArray *objects;
    GArray *mentions; // of uint32_t
    GArray *functions;
    GArray *frames;
    GArray *sites;
    GArray *stacks;
    RkPairs *object_numbers;      // by path and version
    GHashTable *function_numbers; // by symbol, file and object
    GHashTable *site_numbers;     // by object and address
    RkPairs *named_site_numbers;  // by name
    GHashTable *chain_numbers;    // of a described site's frames: by the outer ones and the innermost
    RkPairs *stack_numbers;       // by parent and site; see `rk_catalog_add_stack`
    bool has_stale_frames;
};

RkCatalog *rk_catalog_new(void)
{
    RkCatalog *catalog = g_new0(RkCatalog, 1);
    rk_texts_init(&catalog->texts, NULL);
    catalog->objects = g_array_set_size(g_array_new(false, true, sizeof(RkObject)), 1);
    catalog->mentions = g_array_new(false, false, sizeof(uint32_t));
    catalog->functions = g_array_new(false, true, sizeof(RkFunction));
    catalog->frames = g_array_new(false, true, sizeof(RkFrame));
    catalog->sites = g_array_new(false, true, sizeof(RkSite));
    catalog->stacks = g_array_set_size(g_array_new(false, true, sizeof(RkStack)), 1);
    catalog->object_numbers = rk_pairs_new();
    catalog->function_numbers = rk_wide_pairs_new();
    catalog->site_numbers = rk_wide_pairs_new();
    catalog->named_site_numbers = rk_pairs_new();
    catalog->chain_numbers = rk_wide_pairs_new();
    catalog->stack_numbers = rk_pairs_new();
    return catalog;
}

RkCatalog *rk_catalog_derive(const RkCatalog *base, GArray *functions, GArray *frames, GArray *objects)
{
    RkCatalog *catalog = RK_NEW((RkCatalog){.objects = g_array_ref(objects),
                                            .mentions = g_array_ref(base->mentions),
                                            .functions = g_array_ref(functions),
                                            .frames = g_array_ref(frames),
                                            .sites = g_array_ref(base->sites),
                                            .stacks = g_array_ref(base->stacks)});
    rk_texts_init(&catalog->texts, &base->texts);
    return catalog;
}

static void drop_stale_frames(RkCatalog *catalog)
{
    g_autoptr(GArray) frames = catalog->frames, functions = catalog->functions;
    catalog->frames = g_array_new(false, true, sizeof(RkFrame));
    catalog->functions = g_array_new(false, true, sizeof(RkFunction));
    g_autofree uint32_t *numbers = g_new0(uint32_t, functions->len); // the new ones, plus 1
    RK_EACH (RkSite, site, catalog->sites) {
        uint32_t first = site->first_frame;
        site->first_frame = catalog->frames->len;
        for (size_t depth = 0; depth < site->frame_count; depth++) {
            RkFrame frame = g_array_index(frames, RkFrame, first + depth);
            if (numbers[frame.function] == 0) {
                g_array_append_val(catalog->functions, g_array_index(functions, RkFunction, frame.function));
                numbers[frame.function] = catalog->functions->len;
            }
            frame.function = numbers[frame.function] - 1;
            g_array_append_val(catalog->frames, frame);
        }
    }
    catalog->has_stale_frames = false;
}

// Objects of one name share theirs, so that it matches across builds.
static void add_stand_ins(RkCatalog *catalog)
{
    g_autoptr(RkPairs) by_name = rk_pairs_new();
    for (uint32_t i = 1; i < catalog->objects->len; i++) {
        RkObject *object = &g_array_index(catalog->objects, RkObject, i);
        g_autofree char *symbol = g_strdup_printf("<%s>", rk_catalog_text(catalog, object->name));
        object->stand_in = rk_pairs_intern(by_name, 0, object->name, catalog->functions->len);
        if (object->stand_in == catalog->functions->len)
            g_array_append_vals(catalog->functions, &(RkFunction){rk_catalog_add_text(catalog, symbol), .object = i},
                                1);
    }
}

void rk_catalog_seal(RkCatalog *catalog)
{
    if (catalog->has_stale_frames)
        drop_stale_frames(catalog);
    if (catalog->object_numbers)
        add_stand_ins(catalog);
    g_clear_pointer(&catalog->object_numbers, rk_pairs_free);
    g_clear_pointer(&catalog->function_numbers, g_hash_table_unref);
    g_clear_pointer(&catalog->site_numbers, g_hash_table_unref);
    g_clear_pointer(&catalog->named_site_numbers, rk_pairs_free);
    g_clear_pointer(&catalog->chain_numbers, g_hash_table_unref);
    g_clear_pointer(&catalog->stack_numbers, rk_pairs_free);
}

void rk_catalog_free(RkCatalog *catalog)
{
    rk_catalog_seal(catalog);
    rk_texts_clear(&catalog->texts);
    g_array_unref(catalog->objects);
    g_array_unref(catalog->mentions);
    g_array_unref(catalog->functions);
    g_array_unref(catalog->frames);
    g_array_unref(catalog->sites);
    g_array_unref(catalog->stacks);
    g_free(catalog);
}

RkText rk_catalog_add_text(RkCatalog *catalog, const char *text)
{
    return rk_texts_intern(&catalog->texts, text);
}

uint32_t rk_catalog_add_object(RkCatalog *catalog, const char *path, const char *build_id, const char *version)
{
    const char *slash = strrchr(path, '/');
    RkObject object = {
        .path = rk_catalog_add_text(catalog, path),
        .name = rk_catalog_add_text(catalog, slash ? slash + 1 : path),
        .build_id = rk_catalog_add_text(catalog, build_id),
    };
    uint32_t number = rk_pairs_intern(catalog->object_numbers, object.path, rk_catalog_add_text(catalog, version),
                                      catalog->objects->len);
    if (number == catalog->objects->len)
        g_array_append_val(catalog->objects, object);
    g_array_append_val(catalog->mentions, number);
    return number;
}

uint32_t rk_catalog_add_site(RkCatalog *catalog, uint32_t object, uint64_t address)
{
    uint32_t number = rk_intern_wide_pair(catalog->site_numbers, object, address, catalog->sites->len);
    if (number == catalog->sites->len)
        g_array_append_vals(catalog->sites, &(RkSite){.object = object, .address = address}, 1);
    return number;
}

static RkText made_up_symbol(RkCatalog *catalog, uint32_t object, uint64_t entry)
{
    if (object == 0)
        return rk_catalog_add_text(catalog, "<Unknown>");
    const char *name = rk_catalog_text(catalog, g_array_index(catalog->objects, RkObject, object).name);
    g_autofree char *symbol = entry ? g_strdup_printf("<static>@0x%" PRIx64 " (<%s>)", entry, name)
                                    : g_strdup_printf("<Unknown> (<%s>)", name);
    return rk_catalog_add_text(catalog, symbol);
}

// Of a function's clones and parts the largest stands for it, in whatever order they were seen.
static bool is_better_body(const RkFunction *function, const RkSourceFrame *frame)
{
    if (frame->entry == 0)
        return false;
    if (function->address == 0 || frame->size > function->size)
        return true;
    return frame->size == function->size && frame->entry < function->address;
}

static uint32_t add_function(RkCatalog *catalog, uint32_t object, const RkSourceFrame *frame)
{
    RkText symbol = rk_catalog_add_text(catalog, frame->symbol);
    if (symbol == 0)
        symbol = made_up_symbol(catalog, object, frame->entry);
    RkText file = rk_catalog_add_text(catalog, frame->file);

    uint32_t number =
        rk_intern_wide_pair(catalog->function_numbers, (uint64_t)symbol << 32 | file, object, catalog->functions->len);
    if (number == catalog->functions->len)
        g_array_append_vals(catalog->functions, &(RkFunction){.symbol = symbol, .file = file, .object = object}, 1);

    RkFunction *function = &g_array_index(catalog->functions, RkFunction, number);
    if (is_better_body(function, frame)) {
        function->address = frame->entry;
        function->size = frame->size;
    }
    return number;
}

void rk_catalog_add_frame(RkCatalog *catalog, uint32_t site, const RkSourceFrame *frame)
{
    RkSite *owner = &g_array_index(catalog->sites, RkSite, site);
    if (owner->frame_count++ == 0)
        owner->first_frame = catalog->frames->len;
    RkFrame added = {.function = add_function(catalog, owner->object, frame), .line = frame->line};
    added.file = rk_catalog_add_text(catalog, frame->line_file);
    g_array_append_val(catalog->frames, added);
}

void rk_catalog_clear_frames(RkCatalog *catalog, uint32_t site)
{
    RkSite *owner = &g_array_index(catalog->sites, RkSite, site);
    catalog->has_stale_frames |= owner->frame_count > 0;
    owner->frame_count = 0;
}

uint32_t rk_catalog_add_named_site(RkCatalog *catalog, const char *name)
{
    uint32_t number =
        rk_pairs_intern(catalog->named_site_numbers, 0, rk_catalog_add_text(catalog, name), catalog->sites->len);
    if (number == catalog->sites->len) {
        g_array_set_size(catalog->sites, number + 1);
        rk_catalog_add_frame(catalog, number, &(RkSourceFrame){.symbol = name});
    }
    return number;
}

uint32_t rk_catalog_add_described_site(RkCatalog *catalog, uint32_t object, uint64_t address,
                                       const RkSourceFrame *frames, size_t count)
{
    uint64_t chain = 0;
    for (size_t i = 0; i < count; i++)
        chain = rk_intern_wide_pair(catalog->chain_numbers, chain << 32 | add_function(catalog, object, &frames[i]),
                                    (uint64_t)rk_catalog_add_text(catalog, frames[i].line_file) << 32 | frames[i].line,
                                    g_hash_table_size(catalog->chain_numbers) + 1);
    uint32_t number = rk_intern_wide_pair(catalog->site_numbers, chain << 32 | object, address, catalog->sites->len);
    if (number == catalog->sites->len) {
        g_array_append_vals(catalog->sites, &(RkSite){.object = object, .address = address}, 1);
        for (size_t i = 0; i < count; i++)
            rk_catalog_add_frame(catalog, number, &frames[i]);
    }
    return number;
}

// Most stacks are added straight after their parents. Those are found there, and need no place in `stack_numbers`.
uint32_t rk_catalog_add_stack(RkCatalog *catalog, uint32_t parent, uint32_t site)
{
    GArray *stacks = catalog->stacks;
    uint32_t number = parent + 1;
    const RkStack *next = &g_array_index(stacks, RkStack, number);
    if (number < stacks->len && (next->parent != parent || next->site != site))
        number = rk_pairs_intern(catalog->stack_numbers, parent, site, stacks->len);
    if (number == stacks->len)
        g_array_append_vals(stacks, &(RkStack){parent, site}, 1);
    return number;
}

static const void *lend(const GArray *array, size_t *count)
{
    if (count)
        *count = array->len;
    return array->data;
}

const RkObject *rk_catalog_objects(const RkCatalog *catalog, size_t *count)
{
    return lend(catalog->objects, count);
}

const uint32_t *rk_catalog_mentions(const RkCatalog *catalog, size_t *count)
{
    return lend(catalog->mentions, count);
}

const RkFunction *rk_catalog_functions(const RkCatalog *catalog, size_t *count)
{
    return lend(catalog->functions, count);
}

const RkFrame *rk_catalog_frames(const RkCatalog *catalog, size_t *count)
{
    return lend(catalog->frames, count);
}

const RkSite *rk_catalog_sites(const RkCatalog *catalog, size_t *count)
{
    return lend(catalog->sites, count);
}

const RkStack *rk_catalog_stacks(const RkCatalog *catalog, size_t *count)
{
    return lend(catalog->stacks, count);
}

char *rk_catalog_function_name(const RkCatalog *catalog, size_t function, RkNameStyle style)
{
    return rk_demangle(rk_catalog_text(catalog, g_array_index(catalog->functions, RkFunction, function).symbol), style);
}

size_t rk_catalog_text_count(const RkCatalog *catalog)
{
    return catalog->texts.by_number->len;
}

const char *rk_catalog_text(const RkCatalog *catalog, RkText text)
{
    return g_ptr_array_index(catalog->texts.by_number, text);
}
