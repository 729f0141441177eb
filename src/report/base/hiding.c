#include "report/base/hiding.h"

#include "metrics/stacks/calltree.h"
#include "report/base/error.h"
#include "symbols/elf/demangle.h"

#include <string.h>

enum { OBJECTS_IN_A_CAPTION = 6 };

typedef struct {
    char *text;
    bool is_default;
    GRegex *regex;     // of -skip
    RkObjectMode mode; // of an object
} Rule;

static void clear_rule(void *data)
{
    Rule *rule = data;
    g_free(rule->text);
    g_clear_pointer(&rule->regex, g_regex_unref);
}

static GArray *new_rules(void)
{
    GArray *rules = g_array_new(FALSE, FALSE, sizeof(Rule));
    g_array_set_clear_func(rules, clear_rule);
    return rules;
}

static const Rule *rule_at(const GArray *rules, size_t i)
{
    return &g_array_index(rules, Rule, i);
}

RkHiding *rk_hiding_new(void)
{
    return RK_NEW((RkHiding){.skips = new_rules(), .object_rules = new_rules()});
}

void rk_hiding_free(RkHiding *hiding)
{
    g_array_unref(hiding->skips);
    g_array_unref(hiding->object_rules);
    g_free(hiding->skipped);
    g_free(hiding->modes);
    g_free(hiding);
}

bool rk_hiding_skip(RkHiding *hiding, const char *pattern, bool is_default, GError **error)
{
    if (!*pattern) {
        g_array_set_size(hiding->skips, 0);
        return true;
    }
    g_autoptr(GError) fault = NULL;
    GRegex *regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_DOTALL | G_REGEX_DOLLAR_ENDONLY, 0, &fault);
    if (!regex) {
        const char *cause = g_strrstr(fault->message, ": ");
        return rk_refuse(error, "skip takes a regular expression, which '%s' is not: %s", pattern,
                         cause ? cause + 2 : fault->message);
    }
    g_array_append_vals(hiding->skips, &(Rule){g_strdup(pattern), is_default, .regex = regex}, 1);
    return true;
}

void rk_hiding_set_objects(RkHiding *hiding, const char *names, RkObjectMode mode, bool is_default)
{
    g_auto(GStrv) list = g_strsplit(names, ",", -1);
    for (char **name = list; *name; name++) {
        size_t length = strlen(g_strstrip(*name));
        bool is_bracketed = **name == '<' && (*name)[length - 1] == '>';
        if (length == 0)
            continue;
        Rule rule = {g_strndup(*name + is_bracketed, is_bracketed ? length - 2 : length), is_default, .mode = mode};
        g_array_append_val(hiding->object_rules, rule);
    }
}

void rk_hiding_restore_objects(RkHiding *hiding)
{
    for (size_t i = hiding->object_rules->len; i-- > 0;)
        if (!rule_at(hiding->object_rules, i)->is_default)
            g_array_remove_index(hiding->object_rules, i);
}

void rk_hiding_suggest(RkHiding *hiding, RkPlumbingLevel level)
{
    hiding->suggested = level;
}

// Parameters are not searched, or "std::" would take every function that is given a string.
static void apply_skip(RkHiding *hiding, const Rule *rule, const RkCatalog *catalog, const GPtrArray *short_names,
                       GPtrArray *warnings)
{
    const RkFunction *functions = rk_catalog_functions(catalog, NULL);
    g_autoptr(GError) failure = NULL;
    bool is_used = rule->is_default;
    for (size_t i = 0; i < short_names->len && !failure; i++) {
        const char *symbol = rk_catalog_text(catalog, functions[i].symbol), *name = short_names->pdata[i];
        g_autofree char *long_name = strchr(rule->text, '(') ? rk_demangle(symbol, RK_NAME_LONG) : NULL;
        if (g_str_equal(rule->text, name) || g_str_equal(rule->text, symbol) || g_strcmp0(rule->text, long_name) == 0 ||
            g_regex_match_full(rule->regex, name, -1, 0, 0, NULL, &failure))
            hiding->skipped[i] = is_used = true;
    }
    if (failure)
        rk_add_once(warnings,
                    g_strdup_printf("-skip '%s' was given up part of the way: %s", rule->text, failure->message));
    else if (!is_used)
        rk_add_once(warnings, g_strdup_printf("-skip '%s' matches no function", rule->text));
}

// "epoll_wait" says more than "<static>@0x54130", so a function stays if most of its callers have no names.
// Nor has a closure of Rust without debug information.
static void keep_calls_from_nameless(RkHiding *hiding, const RkCatalog *catalog, const GPtrArray *names)
{
    size_t count;
    const RkStack *stacks = rk_catalog_stacks(catalog, &count);
    const RkSite *sites = rk_catalog_sites(catalog, NULL);
    const RkFrame *frames = rk_catalog_frames(catalog, NULL);
    const RkFunction *functions = rk_catalog_functions(catalog, NULL);
    g_autofree int64_t *votes = g_new0(int64_t, names->len);
    g_autofree uint32_t *callers = rk_stacks_without_callees(catalog);
    for (size_t i = 1; i < count; i++) {
        uint32_t callee = frames[sites[stacks[i].site].first_frame].function;
        uint32_t caller = frames[sites[stacks[stacks[i].parent].site].first_frame].function;
        if (callers[i] != i || !stacks[i].parent || !hiding->skipped[callee] || hiding->skipped[caller])
            continue;
        if (functions[caller].object != functions[callee].object)
            votes[callee] += g_str_has_prefix(names->pdata[caller], "<static>") ? 1 : -1;
        else if (strstr(names->pdata[callee], "std::"))
            votes[callee] +=
                sites[stacks[stacks[i].parent].site].frame_count == 1 && rk_is_rust_thread_body(names->pdata[caller])
                    ? 1
                    : -1;
    }
    for (size_t i = 0; i < names->len; i++)
        if (votes[i] > 0 && (!g_str_has_prefix(names->pdata[i], "<") || strstr(names->pdata[i], "::")) &&
            !g_str_has_prefix(names->pdata[i], "__libc_start"))
            hiding->skipped[i] = false;
}

// By function, whether it is in a stack that gets printed, which ends at a traced call's caller. The caller frees it.
static bool *find_printed(const RkCatalog *catalog)
{
    size_t count, function_count;
    const RkStack *stacks = rk_catalog_stacks(catalog, &count);
    const RkSite *sites = rk_catalog_sites(catalog, NULL);
    const RkFrame *frames = rk_catalog_frames(catalog, NULL);
    rk_catalog_functions(catalog, &function_count);
    bool *is_printed = g_new0(bool, function_count);
    g_autofree uint32_t *callers = rk_stacks_without_callees(catalog);
    for (size_t i = 1; i < count; i++) {
        const RkSite *site = &sites[stacks[i].site];
        for (size_t frame = 0; callers[i] == i && frame < site->frame_count; frame++)
            is_printed[frames[site->first_frame + frame].function] = true;
    }
    return is_printed;
}

static void apply_skips(RkHiding *hiding, const RkCatalog *catalog, RkPlumbingLevel level, GPtrArray *warnings)
{
    size_t count;
    const RkFunction *functions = rk_catalog_functions(catalog, &count);
    const RkObject *objects = rk_catalog_objects(catalog, NULL);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autofree bool *is_printed = find_printed(catalog);
    hiding->skipped = hiding->skipped ?: g_new0(bool, count);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(names, rk_catalog_function_name(catalog, i, RK_NAME_SHORT));
    g_autofree bool *is_listed = rk_plumbing_find(level, catalog, names);
    for (size_t i = 0; i < count; i++) {
        bool is_stand_in = functions[i].object != 0 && objects[functions[i].object].stand_in == i;
        bool is_plumbing = !hiding->skipped[i] && !is_stand_in && is_listed[i];
        hiding->skipped[i] |= is_plumbing;
        hiding->has_skipped_plumbing |= is_plumbing && is_printed[i];
    }
    if (level == RK_PLUMBING_RUNTIMES)
        keep_calls_from_nameless(hiding, catalog, names);
    for (size_t i = 0; i < hiding->skips->len; i++)
        apply_skip(hiding, rule_at(hiding->skips, i), catalog, names, warnings);
}

static bool names_object(const char *text, const RkCatalog *catalog, const RkObject *object)
{
    const char *name = rk_catalog_text(catalog, object->name);
    return g_ascii_strcasecmp(text, "all") == 0 || g_str_equal(text, name) ||
           g_str_equal(text, rk_catalog_text(catalog, object->path)) ||
           (g_str_has_prefix(name, text) && strstr(name, ".so") &&
            (g_str_has_prefix(name + strlen(text), ".so") || (strstr(text, ".so") && name[strlen(text)] == '.')));
}

static void apply_object_rules(RkHiding *hiding, const RkCatalog *catalog, GPtrArray *warnings)
{
    size_t count;
    const RkObject *objects = rk_catalog_objects(catalog, &count);
    hiding->modes = g_new0(RkObjectMode, count);
    for (size_t i = 0; i < hiding->object_rules->len; i++) {
        const Rule *rule = rule_at(hiding->object_rules, i);
        bool is_used = rule->is_default || g_ascii_strcasecmp(rule->text, "all") == 0;
        for (size_t object = 1; object < count; object++) {
            if (names_object(rule->text, catalog, &objects[object])) {
                hiding->modes[object] = rule->mode;
                is_used = true;
            }
        }
        if (!is_used)
            rk_add_once(warnings,
                        g_strdup_printf("no load object is called '%s'; -object_list lists them", rule->text));
    }
}

RkVisibility rk_hiding_apply(RkHiding *hiding, const RkCatalog *catalog, GPtrArray *warnings)
{
    RkPlumbingLevel level = hiding->plumbing == RK_PLUMBING_AUTO ? hiding->suggested
                            : hiding->plumbing == RK_PLUMBING_ON ? RK_PLUMBING_RUNTIMES
                                                                 : RK_PLUMBING_NONE;
    g_clear_pointer(&hiding->skipped, g_free);
    g_clear_pointer(&hiding->modes, g_free);
    hiding->has_skipped_plumbing = false;
    hiding->skipped = rk_view_mode_skips(hiding->view_mode, catalog);
    hiding->has_skipped_by_mode = hiding->skipped;
    if (level != RK_PLUMBING_NONE || hiding->skips->len > 0)
        apply_skips(hiding, catalog, level, warnings);
    if (hiding->object_rules->len > 0)
        apply_object_rules(hiding, catalog, warnings);
    bool skips_any = hiding->has_skipped_by_mode || hiding->has_skipped_plumbing || hiding->skips->len > 0;
    return (RkVisibility){skips_any ? hiding->skipped : NULL, hiding->modes};
}

static void list_objects(GString *caption, const RkHiding *hiding, const RkCatalog *catalog, RkObjectMode mode)
{
    size_t count, listed = 0;
    const RkObject *objects = rk_catalog_objects(catalog, &count);
    for (size_t i = 0; hiding->modes && i < count; i++) {
        if (hiding->modes[i] != mode || listed++ >= OBJECTS_IN_A_CAPTION)
            continue;
        const char *title = mode == RK_OBJECT_HIDDEN ? "Hidden: " : "Entry points only: ";
        g_string_append_printf(caption, "%s%s%s", listed == 1 && caption->len ? ". " : "", listed == 1 ? title : ", ",
                               rk_catalog_text(catalog, objects[i].name));
    }
    if (listed > OBJECTS_IN_A_CAPTION)
        g_string_append_printf(caption, " and %zu more", listed - OBJECTS_IN_A_CAPTION);
}

char *rk_hiding_caption(const RkHiding *hiding, const RkCatalog *catalog)
{
    GString *caption = g_string_new(NULL);
    for (size_t i = 0; i < hiding->skips->len; i++)
        g_string_append_printf(caption, "%s%s", i > 0 ? ", " : "", rule_at(hiding->skips, i)->text);
    if (hiding->has_skipped_plumbing)
        g_string_append_printf(caption, "%slibrary internals (-plumbing off shows them)", caption->len ? ", " : "");
    if (hiding->has_skipped_by_mode)
        g_string_append_printf(caption, "%s%s (-viewmode expert shows %s)", caption->len ? ", " : "",
                               hiding->view_mode == RK_VIEW_USER ? "the interpreter" : "interpreted functions",
                               hiding->view_mode == RK_VIEW_USER ? "it" : "them");
    if (caption->len)
        g_string_prepend(caption, "Charged to callers: ");
    list_objects(caption, hiding, catalog, RK_OBJECT_HIDDEN);
    list_objects(caption, hiding, catalog, RK_OBJECT_API);
    return g_string_free(caption, caption->len == 0);
}
