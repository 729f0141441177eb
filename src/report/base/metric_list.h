// Metric lists, such as "e.%user:i.total:name", and sort keys.
#pragma once

#include "metrics/query/query.h"

// One flavor of one metric: a column of values, of percentages, both, or neither if it is hidden.
typedef struct {
    const RkMetric *metric;
    RkFlavor flavor;
    bool value;
    bool percent;
} RkItem;

typedef struct {
    RkItem item;
    bool reversed;
} RkSortKey;

// A list is a GArray of RkItem, valid as long as the RkMetrics that it was made from.
GArray *rk_metric_list_new(void);

// Checks only the form of a list, or of a list of sort keys.
bool rk_metric_list_check(const char *text, bool sort_keys, GError **error);

// Appends the items of `text`. A column that is there already is an error unless `may_repeat`.
bool rk_metric_list_add(GArray *list, RkMetrics *metrics, const char *text, bool may_repeat, GError **error);

// Appends the columns that suit what was recorded.
bool rk_metric_list_add_defaults(GArray *list, RkMetrics *metrics, GError **error);

// Appends `name` if it is missing.
bool rk_metric_list_finish(GArray *list, GError **error);

// The first exclusive item of a finished list, failing that the first inclusive one, failing that the name.
RkSortKey rk_sort_key_default(const GArray *list);

// The key need not be in the list, which only lends a bare name its flavor.
bool rk_sort_key_parse(RkSortKey *key, const GArray *list, RkMetrics *metrics, const char *text, GError **error);

// The metric's name within an item such as "e.%user".
const char *rk_item_name(const char *item);

// All but `name`, `size` and `address` do.
bool rk_metric_has_flavors(const RkMetric *metric);

// As the user would type them. The caller frees the results.
char *rk_item_text(const RkItem *item);
char *rk_metric_list_text(const GArray *list);

// The order of two rows that have these values: they descend, and undefined ones come last even if the key is reversed.
// 0 leaves it to the names, whose order is to be multiplied by `rk_sort_key_name_sign`.
int rk_sort_key_compare(const RkSortKey *key, double a, double b);
int rk_sort_key_name_sign(const RkSortKey *key);
