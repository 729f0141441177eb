// What ran, what `-summary` finds, and the warnings.
#include "report/html/page.h"
#include "report/views/views.h"

// A finding has a value for each group.
static json_object *describe_findings(const RkReport *report)
{
    json_object *rows = json_object_new_array();
    for (size_t row = 0; row < rk_report_row_count(report); row++) {
        json_object *object = rk_json_push(rows, json_object_new_object());
        json_object *values = rk_json_set(object, "values", json_object_new_array());
        for (size_t column = 0; column < report->columns->len; column++) {
            const RkCell *cell = rk_report_cell(report, row, column);
            const char *key = rk_report_column(report, column)->key;
            if (g_strcmp0(key, "value") == 0)
                rk_json_push(values, cell->kind == RK_CELL_EMPTY ? NULL : rk_json_number(cell->number));
            else if (cell->kind == RK_CELL_TEXT)
                rk_json_set(object, key, rk_json_text(cell->text));
        }
    }
    return rows;
}

static void add_experiments(RkPage *page)
{
    json_object *list = rk_json_set(page->model, "experiments", json_object_new_array());
    RK_EACH_OF (experiment, rk_dataset_experiments, page->session->dataset) {
        json_object *object = rk_json_push(list, json_object_new_object());
        rk_json_set(object, "path", rk_json_text(experiment->path));
        json_object *facts = rk_json_set(object, "facts", json_object_new_array());
        RK_EACH (const RkFact, fact, experiment->facts) {
            json_object *written = rk_json_push(facts, json_object_new_object());
            rk_json_set(written, "key", rk_json_text(fact->key));
            rk_json_set(written, "title", rk_json_text(fact->title));
            rk_json_set(written, "value", rk_json_text(fact->value));
        }
    }
}

static json_object *new_texts(const GPtrArray *texts)
{
    json_object *array = json_object_new_array();
    for (size_t i = 0; i < texts->len; i++) {
        g_autofree char *line = g_strdelimit(g_strdup(texts->pdata[i]), "\n", ' ');
        rk_json_push(array, rk_json_text(line));
    }
    return array;
}

bool rk_page_add_summary(RkPage *page, GError **error)
{
    g_autoptr(RkReport) summary = rk_summary_for_page(page->session, error);
    if (!summary)
        return false;
    rk_json_set(page->model, "findings", describe_findings(summary));
    rk_json_set(page->model, "summaryCaptions", new_texts(summary->captions));
    add_experiments(page);
    rk_json_set(page->model, "isFiltered", json_object_new_boolean(page->session->filter != NULL));
    rk_json_set(page->model, "captions", new_texts(page->report->captions));
    rk_json_set(page->model, "warnings", new_texts(page->session->warnings));
    return true;
}
