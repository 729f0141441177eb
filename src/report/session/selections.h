// What decides which packets count: the user's filter, gprofng's selections, and `en_desc`. Together they make the
// session's one filter.
#pragma once

#include "report/session/session.h"

// `expression` is the user's filter.
bool rk_set_filter(RkSession *session, const char *expression, GError **error);

// `list` is "all" or "1,3-5", perhaps after such a list of processes and ":". Several may be joined by "+".
bool rk_select_threads(RkSession *session, const char *list, GError **error);
bool rk_select_cpus(RkSession *session, const char *list, GError **error);
bool rk_select_samples(RkSession *session, const char *list, GError **error);

// "on", "off" or "=REGEX".
bool rk_select_descendants(RkSession *session, const char *choice, GError **error);

// The expression that such a list of a property's values stands for, for the caller to free: "" for all.
char *rk_selection_condition(const char *property, const char *list, GError **error);

// Adds a condition to the session's filter for one report: it is taken back when `narrowing` is cleared.
typedef struct {
    RkSession *session;
} RkNarrowing;
bool rk_selections_narrow(RkSession *session, const char *condition, RkNarrowing *narrowing, GError **error);
void rk_narrowing_clear(RkNarrowing *narrowing);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkNarrowing, rk_narrowing_clear)
