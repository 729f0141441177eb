// Each view yields a report, which the caller owns, and prints nothing.
#pragma once

#include "report/session/session.h"

RkReport *rk_view_summary(RkSession *session, const char *argument, GError **error);
// The rows that programs get, but with idle threads set apart as they are for people.
RkReport *rk_summary_for_page(RkSession *session, GError **error);

// The summary, the top functions and the commands to type next, as text that fits 100 by 40 characters.
bool rk_show_first_screen(RkSession *session, GError **error);

RkReport *rk_view_functions(RkSession *session, const char *argument, GError **error);
RkReport *rk_view_fsummary(RkSession *session, const char *argument, GError **error);
RkReport *rk_view_fsingle(RkSession *session, const char *const *arguments, GError **error);

RkReport *rk_view_callers(RkSession *session, const char *argument, GError **error);
RkReport *rk_view_csingle(RkSession *session, const char *const *arguments, GError **error);
RkReport *rk_view_cprepend(RkSession *session, const char *const *arguments, GError **error);
RkReport *rk_view_cappend(RkSession *session, const char *const *arguments, GError **error);
RkReport *rk_view_crmfirst(RkSession *session, const char *argument, GError **error);
RkReport *rk_view_crmlast(RkSession *session, const char *argument, GError **error);
RkReport *rk_view_calltree(RkSession *session, const char *direction, GError **error);

RkReport *rk_view_objects(RkSession *session, const char *argument, GError **error);
RkReport *rk_view_object_list(RkSession *session, const char *argument, GError **error);

RkReport *rk_view_lines(RkSession *session, const char *argument, GError **error);

// `arguments` are a function or a source file, and perhaps its number among namesakes.
RkReport *rk_view_source(RkSession *session, const char *const *arguments, GError **error);
RkReport *rk_view_disassembly(RkSession *session, const char *const *arguments, GError **error);

RkReport *rk_view_heap(RkSession *session, const char *view, GError **error);
RkReport *rk_view_heapstat(RkSession *session, const char *argument, GError **error);

RkReport *rk_view_ioactivity(RkSession *session, const char *argument, GError **error);
RkReport *rk_view_iodetail(RkSession *session, const char *argument, GError **error);
RkReport *rk_view_iocallstack(RkSession *session, const char *argument, GError **error);
RkReport *rk_view_iostat(RkSession *session, const char *argument, GError **error);

RkReport *rk_view_overview(RkSession *session, const char *argument, GError **error);
RkReport *rk_view_metric_list(RkSession *session, const char *argument, GError **error);
RkReport *rk_view_lint(RkSession *session, const char *argument, GError **error);
RkReport *rk_view_explain(RkSession *session, const char *metric, GError **error);

// `id` counts the experiments from 1; NULL or "all" for each.
RkReport *rk_view_header(RkSession *session, const char *id, GError **error);
RkReport *rk_view_describe(RkSession *session, const char *argument, GError **error);

RkReport *rk_view_snapshots(RkSession *session, const char *mode, GError **error);
RkReport *rk_view_statistics(RkSession *session, const char *experiment, GError **error);
RkReport *rk_view_sample_detail(RkSession *session, const char *list, GError **error);

RkReport *rk_view_regions(RkSession *session, const char *argument, GError **error);
RkReport *rk_view_stalls(RkSession *session, const char *argument, GError **error);

RkReport *rk_view_locks(RkSession *session, const char *argument, GError **error);
RkReport *rk_view_races(RkSession *session, const char *argument, GError **error);
RkReport *rk_view_deadlocks(RkSession *session, const char *argument, GError **error);

RkReport *rk_view_critical(RkSession *session, const char *argument, GError **error);
RkReport *rk_view_waits(RkSession *session, const char *argument, GError **error);
RkReport *rk_view_gains(RkSession *session, const char *argument, GError **error);

// Notes a failure in the session.
RkReport *rk_view_check(RkSession *session, const char *condition, GError **error);

RkReport *rk_view_index_object(RkSession *session, const char *name, GError **error);
RkReport *rk_view_index_object_list(RkSession *session, const char *argument, GError **error);
RkReport *rk_view_data_objects(RkSession *session, const char *grain, GError **error);
RkReport *rk_view_ranks(RkSession *session, const char *argument, GError **error);
RkReport *rk_view_imbalance(RkSession *session, const char *over, GError **error);
RkReport *rk_view_by(RkSession *session, const char *expression, GError **error);

RkReport *rk_view_list(RkSession *session, const char *view, GError **error);
RkReport *rk_view_procstats(RkSession *session, const char *argument, GError **error);
