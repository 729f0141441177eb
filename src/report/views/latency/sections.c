#include "report/views/latency/sections.h"

#include "experiment/dataset/dataset_builder.h"
#include "report/compare/comparison.h"

static bool add_group(RkSession *session, const RkGroup *group, RkReport *report, RkSectionFill fill, GError **error)
{
    for (size_t i = 0; i < group->part_count; i++) {
        g_autofree char *title =
            group->part_count > 1 ? g_strdup_printf("%s, run %zu", group->label, i + 1) : g_strdup(group->label);
        RkSection section = {rk_comparison_slice(session, session->comparison, group->first_part + i), report, title};
        if (!rk_slice_require(&section.slice, RK_PACKET_WAKEUP, report, error) || !fill(&section, error))
            return false;
    }
    return true;
}

RkReport *rk_sections_report(RkSession *session, const char *view, const RkColumn *columns, size_t column_count,
                             RkSectionFill fill, GError **error)
{
    static const RkColumn titles[] = {{RK_IN_TEXT, RK_LAYOUT_SECTION, .key = NULL},
                                      {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "group"}};
    g_autoptr(RkReport) report = rk_report_new(view);
    if (!rk_session_require(session, RK_PACKET_WAKEUP, report, error) ||
        !rk_session_require(session, RK_PACKET_CLOCK, report, error))
        return NULL;
    RkComparison *comparison = session->comparison;
    rk_report_add_columns(report, titles, comparison ? G_N_ELEMENTS(titles) : 0);
    rk_report_add_columns(report, columns, column_count);
    if (!comparison && !fill(&(RkSection){rk_session_slice(session), report, NULL}, error))
        return NULL;
    for (size_t i = 0; comparison && i < comparison->groups->len; i++) {
        comparison->was_shown = true;
        if (!add_group(session, rk_comparison_group(comparison, i), report, fill, error))
            return NULL;
    }
    rk_session_note_settings(session, (const char *[]){NULL}, report);
    return g_steal_pointer(&report);
}

void rk_section_begin_row(const RkSection *section)
{
    for (int i = 0; section->title && i < 2; i++)
        rk_report_add_text(section->report, section->title);
}

size_t rk_section_experiments(const RkSection *section, size_t *first)
{
    size_t count = 0, sliced = rk_dataset_sliced_experiment(section->slice.dataset);
    rk_dataset_experiments(section->slice.dataset, &count);
    *first = sliced == RK_WHOLE_DATASET ? 0 : sliced;
    return *first + count;
}
