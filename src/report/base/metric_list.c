#include "report/base/metric_list.h"

#include "report/base/error.h"

#include <math.h>
#include <string.h>

#define FLAVOR_LETTERS "eiad"
#define VISIBILITY_SIGNS ".+%!"

// An item as it was written. It points into its text.
typedef struct {
    const char *text;
    const char *name;
    RkFlavor flavors[RK_FLAVORS];
    size_t flavor_count;
    bool bare; // no flavor was given
    bool value;
    bool percent;
} Spelling;

static RkItem *item_at(const GArray *list, size_t i)
{
    return &g_array_index(list, RkItem, i);
}

bool rk_metric_has_flavors(const RkMetric *metric)
{
    return !(metric->is_static && metric->built_in);
}

static bool parse_flavors(Spelling *spelling, size_t letters, GError **error)
{
    const char *text = spelling->bare ? "ei" : spelling->text;
    for (size_t i = 0; i < (spelling->bare ? strlen(text) : letters); i++) {
        // A data object has no callees, so its value is the exclusive one.
        if (text[i] != 'e' && text[i] != 'i' && !(text[i] == 'd' && letters == 1))
            return rk_refuse(error, "'%s': a list takes the flavors e (exclusive) and i (inclusive), not %c", text,
                             text[i]);
        if (memchr(text, text[i], i))
            return rk_refuse(error, "'%s' has the flavor %c twice", text, text[i]);
        spelling->flavors[spelling->flavor_count++] = text[i] == 'i' ? RK_INCLUSIVE : RK_EXCLUSIVE;
    }
    return true;
}

const char *rk_item_name(const char *item)
{
    size_t letters = strspn(item, FLAVOR_LETTERS), signs = strspn(item + letters, VISIBILITY_SIGNS);
    return signs > 0 ? item + letters + signs : item;
}

static bool parse_item(Spelling *spelling, const char *text, GError **error)
{
    size_t prefix = rk_item_name(text) - text;
    size_t letters = MIN(strspn(text, FLAVOR_LETTERS), prefix), signs = prefix - letters;
    const char *sign = text + letters;
    bool hidden = memchr(sign, '!', signs);
    *spelling = (Spelling){
        .text = text,
        .name = sign + signs,
        .bare = letters == 0,
        .value = !hidden && (signs == 0 || memchr(sign, '.', signs) || memchr(sign, '+', signs)),
        .percent = !hidden && memchr(sign, '%', signs),
    };
    if (!*text)
        return rk_refuse(error, "a metric is missing: write names with one ':' between them, as in user:total");
    if (!*spelling->name)
        return rk_refuse(error, "'%s' lacks a metric's name, as in %suser", text, text);
    if (strpbrk(spelling->name, ",; \t"))
        return rk_refuse(error, "'%s' is not one metric: join metrics with ':', as in user:total", text);
    if (strpbrk(spelling->name, VISIBILITY_SIGNS))
        return rk_refuse(error, "'%s' is not a metric: write e or i, then . or %%, then a name, as in e.%%user", text);
    if (spelling->bare && spelling->percent)
        return rk_refuse(error, "'%s' needs a flavor: write e%s or i%s", text, text, text);
    return parse_flavors(spelling, letters, error);
}

static char **split_items(const char *text)
{
    // An empty text has one empty item.
    char **items = g_strsplit(*text ? text : " ", ":", -1);
    for (char **item = items; *item; item++)
        g_strstrip(*item);
    return items;
}

bool rk_metric_list_check(const char *text, bool sort_keys, GError **error)
{
    g_auto(GStrv) items = split_items(text);
    Spelling spelling;
    for (char **item = items; *item; item++)
        if (!parse_item(&spelling, *item + (sort_keys && **item == '-'), error))
            return false;
    return true;
}

GArray *rk_metric_list_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(RkItem));
}

// Leaves out the columns that the list has already, and returns whether there were none.
static bool append_item(GArray *list, RkItem item)
{
    RkItem rest = item;
    for (size_t i = 0; i < list->len; i++) {
        if (item_at(list, i)->metric == item.metric && item_at(list, i)->flavor == item.flavor) {
            rest.value &= !item_at(list, i)->value;
            rest.percent &= !item_at(list, i)->percent;
        }
    }
    bool all_new = rest.value == item.value && rest.percent == item.percent;
    if (all_new || rest.value || rest.percent)
        g_array_append_val(list, rest);
    return all_new;
}

static bool append_metric(GArray *list, const RkMetric *metric, const Spelling *spelling)
{
    if (!rk_metric_has_flavors(metric))
        return append_item(list, (RkItem){metric, RK_EXCLUSIVE, spelling->value || spelling->percent, false});
    bool all_new = true;
    for (size_t i = 0; i < spelling->flavor_count; i++)
        all_new &= append_item(list, (RkItem){metric, spelling->flavors[i], spelling->value, spelling->percent});
    return all_new;
}

// NULL unless the name is a branch of the tree that may be asked for as a whole.
static const char *empty_branch_text(const char *name)
{
    return g_str_equal(name, "hwc")      ? "no counters were recorded: record them with collect -h EVENT"
           : g_str_equal(name, "openmp") ? "no OpenMP states were recorded: record them with collect --openmp"
           : g_str_equal(name, "mpi")    ? "no MPI calls were recorded: record them with collect -m on"
                                         : NULL;
}

// `all`, `any` and those branches stand for several metrics, unless the user has defined one of that name.
static bool is_wildcard(RkMetrics *metrics, const char *name)
{
    if (!g_str_equal(name, "all") && !g_str_equal(name, "any") && !empty_branch_text(name))
        return false;
    g_autoptr(GError) error = NULL;
    return !rk_metrics_find(metrics, name, &error) && error->domain == RK_METRICS_ERROR;
}

static bool append_wildcard(GArray *list, RkMetrics *metrics, const Spelling *spelling, GError **error)
{
    const char *if_empty = empty_branch_text(spelling->name);
    bool one_branch = if_empty != NULL, wanted = false, found = false;
    RK_EACH_OF (node, rk_metrics_tree, metrics) {
        if (node->depth == 0)
            wanted = !one_branch || g_str_equal(node->name, spelling->name);
        if (!wanted || !node->metric || node->metric->unit == RK_UNIT_TEXT)
            continue;
        Spelling fitting = *spelling;
        fitting.value |= fitting.percent && !node->metric->adds_up;
        fitting.percent &= node->metric->adds_up;
        append_metric(list, node->metric, &fitting);
        found = true;
    }
    if (!found)
        g_set_error_literal(error, RK_METRICS_ERROR, RK_METRICS_ERROR_NOT_RECORDED, if_empty ?: "nothing was recorded");
    return found;
}

static const RkMetric *find_metric(RkMetrics *metrics, const Spelling *spelling, GError **error)
{
    const RkMetric *metric = rk_metrics_find(metrics, spelling->name, error);
    if (!metric || spelling->bare || rk_metric_has_flavors(metric))
        return metric;
    return rk_refuse_null(error, "'%s': %s has no flavors; write just %s", spelling->text, metric->name, metric->name);
}

bool rk_metric_list_add(GArray *list, RkMetrics *metrics, const char *text, bool may_repeat, GError **error)
{
    g_auto(GStrv) items = split_items(text);
    for (char **item = items; *item; item++) {
        Spelling spelling;
        if (!parse_item(&spelling, *item, error))
            return false;
        if (is_wildcard(metrics, spelling.name)) {
            if (!append_wildcard(list, metrics, &spelling, error))
                return false;
            may_repeat = true;
            continue;
        }
        const RkMetric *metric = find_metric(metrics, &spelling, error);
        if (!metric)
            return false;
        if (!append_metric(list, metric, &spelling) && !may_repeat)
            return rk_refuse(error, "'%s' repeats a column that the list has already: leave one out", *item);
    }
    return true;
}

static bool has_metric(const GArray *list, const RkMetric *metric)
{
    for (size_t i = 0; i < list->len; i++)
        if (item_at(list, i)->metric == metric)
            return true;
    return false;
}

bool rk_metric_list_add_defaults(GArray *list, RkMetrics *metrics, GError **error)
{
    static const char *const clock_items[] = {"ei.%totalcpu", "i.%total"};
    for (size_t i = 0; i < G_N_ELEMENTS(clock_items); i++) {
        g_autoptr(GError) problem = NULL;
        if (!rk_metric_list_add(list, metrics, clock_items[i], true, &problem) && problem->domain != RK_METRICS_ERROR)
            return RK_PASS_ON(error, g_steal_pointer(&problem));
    }
    RK_EACH_OF (node, rk_metrics_tree, metrics) {
        if (!node->metric || !node->metric->chief || has_metric(list, node->metric))
            continue;
        bool percent = list->len == 0 && node->metric->adds_up;
        append_item(list, (RkItem){node->metric, RK_EXCLUSIVE, true, percent});
        append_item(list, (RkItem){node->metric, RK_INCLUSIVE, true, percent});
    }
    return true;
}

static const RkItem *find_name(const GArray *list)
{
    for (size_t i = 0; i < list->len; i++)
        if (item_at(list, i)->metric->unit == RK_UNIT_TEXT)
            return item_at(list, i);
    return NULL;
}

bool rk_metric_list_finish(GArray *list, GError **error)
{
    // Rows need their names even if the user has defined a metric called `name`.
    static const RkMetric name = {
        .name = "name", .title = "Name", .help = "", .unit = RK_UNIT_TEXT, .is_static = true, .built_in = true};
    if (!find_name(list))
        append_item(list, (RkItem){&name, RK_EXCLUSIVE, true, false});
    for (size_t i = 0; i < list->len; i++)
        if (item_at(list, i)->value || item_at(list, i)->percent)
            return true;
    return rk_refuse(error, "every column is hidden: take a '!' away");
}

// Prefers one that is shown. A NULL `metric` stands for any.
static const RkItem *find_flavor(const GArray *list, const RkMetric *metric, RkFlavor flavor)
{
    const RkItem *hidden = NULL;
    for (size_t i = 0; i < list->len; i++) {
        const RkItem *item = item_at(list, i);
        if (item->flavor != flavor || !rk_metric_has_flavors(item->metric) || (metric && item->metric != metric))
            continue;
        if (item->value || item->percent)
            return item;
        hidden = hidden ? hidden : item;
    }
    return hidden;
}

RkSortKey rk_sort_key_default(const GArray *list)
{
    const RkItem *item = find_flavor(list, NULL, RK_EXCLUSIVE);
    if (!item)
        item = find_flavor(list, NULL, RK_INCLUSIVE);
    return (RkSortKey){.item = *(item ? item : find_name(list))};
}

bool rk_sort_key_parse(RkSortKey *key, const GArray *list, RkMetrics *metrics, const char *text, GError **error)
{
    g_auto(GStrv) items = split_items(text);
    if (items[1])
        return rk_refuse(error, "'%s' is a list: sort by one metric, such as %s", text, items[0]);
    bool reversed = items[0][0] == '-';
    Spelling spelling;
    if (!parse_item(&spelling, items[0] + reversed, error))
        return false;
    const RkMetric *metric = NULL;
    if (!is_wildcard(metrics, spelling.name) && !(metric = find_metric(metrics, &spelling, error)))
        return false;

    const RkItem *listed = find_flavor(list, metric, spelling.flavors[0]);
    if (!listed && spelling.flavor_count > 1)
        listed = find_flavor(list, metric, spelling.flavors[1]);
    if (!listed && !metric) {
        g_set_error(error, RK_METRICS_ERROR, RK_METRICS_ERROR_UNKNOWN, "'%s' matches nothing in the metric list", text);
        return false;
    }
    *key = (RkSortKey){listed ? *listed : (RkItem){metric, spelling.flavors[0], true, false}, reversed};
    return true;
}

char *rk_item_text(const RkItem *item)
{
    const char *hidden = item->value || item->percent ? "" : "!";
    if (!rk_metric_has_flavors(item->metric))
        return g_strconcat(hidden, item->metric->name, NULL);
    return g_strconcat(item->flavor == RK_EXCLUSIVE ? "e" : "i", hidden, item->value ? "." : "",
                       item->percent ? "%" : "", item->metric->name, NULL);
}

char *rk_metric_list_text(const GArray *list)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < list->len; i++) {
        g_autofree char *item = rk_item_text(item_at(list, i));
        g_string_append_printf(text, "%s%s", i > 0 ? ":" : "", item);
    }
    return g_string_free(text, FALSE);
}

int rk_sort_key_compare(const RkSortKey *key, double a, double b)
{
    if (key->item.metric->unit == RK_UNIT_TEXT || a == b)
        return 0;
    if (isnan(a) || isnan(b))
        return !!isnan(a) - !!isnan(b);
    return (a > b) != key->reversed ? -1 : 1;
}

int rk_sort_key_name_sign(const RkSortKey *key)
{
    return key->reversed && key->item.metric->unit == RK_UNIT_TEXT ? -1 : 1;
}
