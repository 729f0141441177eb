#include "report/commands/settings/settings.h"

#include "report/base/error.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

// Addresses are named when the experiments are opened, so those that are open already are opened anew.
static bool open_again(RkSession *session, GError **error)
{
    bool was_open = session->dataset != NULL;
    rk_session_close(session);
    return !was_open || rk_session_dataset(session, error);
}

bool rk_set_debug_dir(RkSession *session, const char *path, GError **error)
{
    if (access(path, R_OK) != 0)
        return rk_refuse(error, "debugdir cannot read %s: %s", path, g_strerror(errno));
    return !rk_search_add_debug_dir(session->search, path) || open_again(session, error);
}

bool rk_set_debuginfod(RkSession *session, G_GNUC_UNUSED const char *none, GError **error)
{
    g_autoptr(GError) obstacle = NULL;
    if (rk_search_add_servers(session->search, &obstacle))
        return open_again(session, error);
    if (!session->is_in_rc)
        return rk_refuse(error, "%s", obstacle->message);
    // One home may serve machines with and without servers.
    rk_session_warn(session, "%s", obstacle->message);
    return true;
}

bool rk_set_path_map(RkSession *session, const char *const *old_and_new, GError **error)
{
    if (!*old_and_new[0])
        return rk_refuse(error, "pathmap needs the start of the recorded paths, such as /build/app, and then its "
                                "replacement");
    rk_search_add_map(session->search, old_and_new[0], old_and_new[1]);
    return true;
}

bool rk_set_search_path(RkSession *session, const char *folders, G_GNUC_UNUSED GError **error)
{
    rk_search_set_path(session->search, folders, true);
    return true;
}

bool rk_add_search_path(RkSession *session, const char *folders, G_GNUC_UNUSED GError **error)
{
    rk_search_set_path(session->search, folders, false);
    return true;
}

static bool parse_threshold(const char *text, double *threshold, GError **error)
{
    return rk_parse_percent(text, threshold) ||
           rk_refuse(error, "a threshold is a percentage from 0 to 100, not '%s'", text);
}

bool rk_set_source_threshold(RkSession *session, const char *percent, GError **error)
{
    return parse_threshold(percent, &session->settings.listing.source_threshold, error);
}

bool rk_set_disassembly_threshold(RkSession *session, const char *percent, GError **error)
{
    return parse_threshold(percent, &session->settings.listing.disassembly_threshold, error);
}

static bool is_class(const char *word, const char *name, size_t shortest)
{
    return strlen(word) >= shortest && g_str_has_prefix(name, word);
}

static bool is_commentary(const char *word)
{
    static const char *const classes[] = {"basic",  "version", "warn",       "parallel", "query",   "loop",
                                          "pipe",   "inline",  "memops",     "fe",       "codegen", "cg",
                                          "cflags", "cf",      "srcmetrics", "all",      "none"};
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        if (is_class(word, classes[i], 1))
            return true;
    return false;
}

static bool set_classes(RkSession *session, const char *classes, bool of_source, bool of_disassembly, GError **error)
{
    RkListingSettings listing = session->settings.listing;
    g_autofree char *lower = g_ascii_strdown(classes, -1);
    g_auto(GStrv) words = g_strsplit(lower, ":", -1);
    for (char **word = words; *word; word++) {
        char *equals = strchr(g_strstrip(*word), '=');
        if (equals)
            *equals = '\0';
        if (equals && is_class(*word, "threshold", 1)) {
            if ((of_source && !parse_threshold(equals + 1, &listing.source_threshold, error)) ||
                (of_disassembly && !parse_threshold(equals + 1, &listing.disassembly_threshold, error)))
                return false;
        } else if (is_class(*word, "hex", 1) || is_class(*word, "nohex", 3)) {
            listing.shows_bytes = of_disassembly ? **word == 'h' : listing.shows_bytes;
        } else if (is_class(*word, "src", 1) || is_class(*word, "nosrc", 3)) {
            listing.hides_source = of_disassembly ? **word == 'n' : listing.hides_source;
        } else if (!is_commentary(*word)) {
            return rk_refuse(error,
                             "'%s' is no class of a listing: the list takes hex, nohex, src, nosrc, threshold=N, "
                             "and gprofng's classes of commentary, such as all and none",
                             *word);
        }
    }
    session->settings.listing = listing;
    return true;
}

bool rk_set_source_classes(RkSession *session, const char *classes, GError **error)
{
    return set_classes(session, classes, true, false, error);
}

bool rk_set_disassembly_classes(RkSession *session, const char *classes, GError **error)
{
    return set_classes(session, classes, false, true, error);
}

bool rk_set_listing_classes(RkSession *session, const char *classes, GError **error)
{
    return set_classes(session, classes, true, true, error);
}
