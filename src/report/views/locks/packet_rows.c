#include "report/views/locks/packet_rows.h"

#include <inttypes.h>

enum { IDENTIFYING = 3, FIELDS_IN_A_QUERY = 4 };

// A packet has more fields than a grouping has keys, so several queries each give some. Their rows agree.
GArray *rk_packet_rows_read(RkSession *session, const RkPacketRows *wanted, RkReport *report, GError **error)
{
    if (!rk_session_require(session, wanted->type, report, error))
        return NULL;
    g_autoptr(GPtrArray) metrics = rk_private_metrics(session->metrics, (const char *[]){wanted->metric, NULL}, error);
    if (!metrics)
        return NULL;
    g_autoptr(GArray) rows = g_array_new(FALSE, TRUE, wanted->count * sizeof(int64_t));
    for (size_t first = IDENTIFYING; first < wanted->count; first += FIELDS_IN_A_QUERY) {
        size_t keys = IDENTIFYING + MIN(wanted->count - first, FIELDS_IN_A_QUERY), fields[RK_MAX_KEYS];
        RkGrouping grouping = {.type = wanted->type};
        for (size_t key = 0; key < keys; key++) {
            fields[key] = key < IDENTIFYING ? key : first + key - IDENTIFYING;
            grouping.keys[key] = wanted->properties[fields[key]];
        }
        g_autoptr(RkValues) values = rk_session_query_groups(session, metrics, &grouping, report, error);
        if (!values)
            return NULL;
        g_array_set_size(rows, rk_values_row_count(values));
        for (size_t row = 0; row < rows->len; row++)
            for (size_t key = 0; key < keys; key++)
                g_array_index(rows, int64_t, row * wanted->count + fields[key]) = rk_values_key(values, row, key);
    }
    return g_steal_pointer(&rows);
}

char *rk_thread_text(const RkCatalog *catalog, int64_t number, RkText name, RkText program)
{
    return g_str_has_prefix(rk_catalog_text(catalog, program), rk_catalog_text(catalog, name))
               ? g_strdup_printf("Thread %" PRId64, number)
               : g_strdup_printf("Thread %" PRId64 " (%s)", number, rk_catalog_text(catalog, name));
}
