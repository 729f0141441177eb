#include "report/code/rows.h"

#include <math.h>
#include <string.h>

// The query's row for all that the view does not show. Row N of the view is then the query's N + 1.
enum { ELSEWHERE };

typedef struct {
    RkCodeLocation location;
    bool is_hot;
} Row;

struct RkCodeRows {
    RkIdOfFrame id_of;
    void *view;
    RkColumns *columns; // in which hot rows are sought; or NULL
    double threshold;
    bool has_addresses;
    size_t address_part;
    RkRowSet *ids; // numbers the rows, and holds no values
    GArray *rows;
    const RkFrame *frames;
};

RkCodeRows *rk_code_rows_new(RkIdOfFrame id_of, void *view)
{
    RkCodeRows *rows =
        RK_NEW((RkCodeRows){id_of, view, .ids = rk_row_set_new(0), .rows = g_array_new(FALSE, TRUE, sizeof(Row))});
    rk_row_set_begin_layer(rows->ids);
    return rows;
}

void rk_code_rows_free(RkCodeRows *rows)
{
    rk_row_set_free(rows->ids);
    g_array_unref(rows->rows);
    g_clear_pointer(&rows->columns, rk_columns_free);
    g_free(rows);
}

bool rk_code_rows_watch(RkCodeRows *rows, RkSession *session, double threshold, GError **error)
{
    rows->threshold = threshold;
    rows->columns = rk_columns_new(session, error);
    return rows->columns != NULL;
}

void rk_code_rows_give_addresses(RkCodeRows *rows, size_t part)
{
    rows->has_addresses = true;
    rows->address_part = part;
}

static void set_address(double *values, const GPtrArray *metrics, uint64_t address)
{
    for (size_t i = 0; address != 0 && i < metrics->len; i++) {
        const RkMetric *metric = metrics->pdata[i];
        if (metric->built_in && metric->unit == RK_UNIT_ADDRESS)
            values[i * RK_FLAVORS + RK_EXCLUSIVE] = values[i * RK_FLAVORS + RK_INCLUSIVE] = (double)address;
    }
}

static uint32_t row_of(const RkSite *site, const RkFrame *frame, void *data)
{
    RkCodeRows *rows = data;
    RkRowId id = {0};
    if (!rows->id_of(rows->view, site, frame, &id))
        return ELSEWHERE;
    size_t number = rows->rows->len;
    if (!rk_row_set_find(rows->ids, &id, &number)) {
        rk_row_set_add(rows->ids, &id);
        g_array_set_size(rows->rows, number + 1);
    }
    uint32_t depth = site->frame_count ? frame - &rows->frames[site->first_frame] : 0;
    g_array_index(rows->rows, Row, number).location = (RkCodeLocation){*site, *frame, depth};
    return number + 1;
}

static void mark_column(RkCodeRows *rows, const RkValues *values, size_t metric, RkFlavor flavor)
{
    double highest = 0;
    for (size_t row = 1; row < rk_values_row_count(values); row++)
        if (rk_values_has_packets(values, row))
            highest = fmax(highest, rk_values_get(values, row, metric, flavor));
    for (size_t row = 1; row < rk_values_row_count(values); row++) {
        double value = rk_values_has_packets(values, row) ? rk_values_get(values, row, metric, flavor) : 0;
        if (value > 0 && value * 100 >= highest * rows->threshold)
            g_array_index(rows->rows, Row, row - 1).is_hot = true;
    }
}

// A ratio may be highest where next to nothing happened, so it counts only if no column adds up.
static void mark_hot_rows(RkCodeRows *rows, const GArray *items, const GPtrArray *metrics, const RkValues *values)
{
    bool any = false;
    for (int pass = 0; pass < 2 && !any; pass++) {
        RK_EACH (const RkItem, item, items) {
            if (!(item->value || item->percent) || item->metric->is_static || (pass == 0 && !item->metric->adds_up))
                continue;
            any = true;
            for (size_t metric = 0; metric < metrics->len; metric++)
                if (strcmp(((const RkMetric *)metrics->pdata[metric])->name, item->metric->name) == 0)
                    mark_column(rows, values, metric, item->flavor);
        }
    }
}

bool rk_fill_code_rows(void *view, const RkSlice *slice, const GPtrArray *metrics, RkRowSet *rows, RkReport *report,
                       GError **error)
{
    RkCodeRows *code = *(RkCodeRows **)view;
    code->frames = rk_catalog_frames(rk_dataset_catalog(slice->dataset), NULL);
    RkQuery query = rk_slice_new_query(slice, metrics);
    g_autoptr(RkValues) values = rk_query_rows(slice->metrics, &query, row_of, code, error);
    if (!values)
        return false;
    rk_session_note_query(slice->session, values, report);
    rk_row_set_copy(rows, NULL, values, RK_ROW_TOTAL);
    for (size_t row = 1; row < rk_values_row_count(values); row++) {
        if (!rk_values_has_packets(values, row))
            continue;
        const RkRowId *id = rk_row_set_id(code->ids, row - 1);
        rk_row_set_copy(rows, id, values, row);
        if (code->has_addresses)
            set_address(rk_row_set_add(rows, id), metrics, id->parts[code->address_part]);
    }
    if (code->columns)
        mark_hot_rows(code, code->columns->items, metrics, values);
    return true;
}

static Row *find(const RkCodeRows *rows, const RkRowId *id)
{
    size_t number = 0;
    rk_row_set_find(rows->ids, id, &number);
    return &g_array_index(rows->rows, Row, number);
}

const RkCodeLocation *rk_code_rows_location(const RkCodeRows *rows, const RkRowId *id)
{
    return &find(rows, id)->location;
}

bool rk_code_rows_is_hot(const RkCodeRows *rows, const RkRowId *id)
{
    return find(rows, id)->is_hot;
}

void rk_listing_label(RkCell *cells, const char *section, bool is_hot)
{
    cells[0] = (RkCell){RK_CELL_TEXT, .text = section};
    cells[1] = (RkCell){RK_CELL_TEXT, .text = is_hot ? "##" : ""};
    cells[2] = (RkCell){RK_CELL_ID, .number = is_hot};
}

RkReport *rk_listing_finish(RkMetricTable *table)
{
    RkReport *report = rk_metric_table_finish(table);
    // Only the last column can be wrapped, and -metrics may have put the name elsewhere.
    for (size_t i = report->columns->len; i-- > 0;) {
        RkColumn *column = &g_array_index(report->columns, RkColumn, i);
        if (column->layout == RK_LAYOUT_NAME)
            column->layout = RK_LAYOUT_PROSE;
        if (column->formats & RK_IN_TEXT)
            break;
    }
    return report;
}

RkCell rk_text_cell(const char *text)
{
    return (RkCell){text && *text ? RK_CELL_TEXT : RK_CELL_EMPTY, .text = text};
}

RkCell rk_line_cell(uint32_t line)
{
    return (RkCell){line ? RK_CELL_ID : RK_CELL_EMPTY, .number = line};
}
