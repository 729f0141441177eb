// What ran, what `-summary` finds in each part, and the warnings.
#include "report/html/page.h"
#include "report/views/views.h"

static json_object *describe_findings(const RkReport *report)
{
    json_object *rows = json_object_new_array();
    for (size_t row = 0; row < rk_report_row_count(report); row++) {
        json_object *object = rk_json_push(rows, json_object_new_object());
        for (size_t column = 0; column < report->columns->len; column++) {
            const RkCell *cell = rk_report_cell(report, row, column);
            if (cell->kind != RK_CELL_EMPTY)
                rk_json_set(object, rk_report_column(report, column)->key,
                            cell->kind == RK_CELL_TEXT ? rk_json_text(cell->text) : rk_json_number(cell->number));
        }
    }
    return rows;
}

static bool add_findings(RkPage *page, GError **error)
{
    RkSession *session = page->session;
    RkPrintMode mode = session->print_mode;
    session->print_mode.format = RK_PRINT_JSON;
    json_object *findings = rk_json_set(page->model, "findings", json_object_new_array());
    bool is_done = true;
    for (size_t part = 0; is_done && part < rk_page_part_count(page); part++) {
        rk_page_enter(page, part);
        g_autoptr(RkReport) report = rk_view_summary(session, NULL, error);
        if ((is_done = report != NULL))
            rk_json_push(findings, describe_findings(report));
        rk_page_leave(page, part);
    }
    session->print_mode = mode;
    return is_done;
}

static void add_experiments(RkPage *page)
{
    size_t count;
    const RkExperiment *experiments = rk_dataset_experiments(page->session->dataset, &count);
    json_object *list = rk_json_set(page->model, "experiments", json_object_new_array());
    for (const RkExperiment *experiment = experiments; experiment < experiments + count; experiment++) {
        json_object *object = rk_json_push(list, json_object_new_object());
        rk_json_set(object, "path", rk_json_text(experiment->path));
        json_object *facts = rk_json_set(object, "facts", json_object_new_array());
        for (size_t i = 0; i < experiment->facts->len; i++) {
            const RkFact *fact = &g_array_index(experiment->facts, RkFact, i);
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
    if (!add_findings(page, error))
        return false;
    add_experiments(page);
    rk_json_set(page->model, "captions", new_texts(page->report->captions));
    rk_json_set(page->model, "warnings", new_texts(page->session->warnings));
    return true;
}
