#include "report/commands/commands.h"

#include "report/base/error.h"
#include "report/compare/comparison.h"
#include "report/export/export.h"
#include "report/render/terminal.h"
#include "report/session/output_guard.h"

#include <string.h>

typedef struct {
    const char *name;
    bool (*write)(const RkExport *export, GError **error);
    bool is_binary;
    bool compares;
} Format;

static const Format formats[] = {
    {"pprof", .write = rk_export_pprof, .is_binary = true},
    {"folded", .write = rk_export_folded},
    {"speedscope", .write = rk_export_speedscope},
    {"callgrind", .write = rk_export_callgrind},
    {"trace", .write = rk_export_trace},
    {"sqlite", .write = rk_export_sqlite, .is_binary = true},
    {"html", rk_export_html, .compares = true},
    {"svg", rk_export_svg, .compares = true},
};

static const Format *find_format(const char *argument, GError **error)
{
    size_t length = strcspn(argument, ":");
    g_autofree char *name = g_strstrip(g_strndup(argument, length));
    bool has_file = argument[length] && argument[length + 1];
    g_autoptr(GString) names = g_string_new(NULL);
    for (const Format *format = formats; format < formats + G_N_ELEMENTS(formats); format++) {
        if (has_file && g_ascii_strcasecmp(format->name, name) == 0)
            return format;
        g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "", format->name);
    }
    if (has_file)
        return rk_refuse_null(error, "-export has no format '%s'; the formats are %s", name, names->str);
    return rk_refuse_null(error, "-export takes FORMAT:FILE, not '%s'; the formats are %s", argument, names->str);
}

RkReport *rk_view_export(RkSession *session, const char *argument, GError **error)
{
    const Format *format = find_format(argument, error);
    if (!format)
        return NULL;
    const char *path = strchr(argument, ':') + 1;
    if (format->is_binary && g_str_equal(path, "-") && rk_terminal_width_of(stdout) > 0)
        return rk_refuse_null(error, "%s is not text, so it does not go to a terminal; name a file", format->name);
    // No shell expands a tilde in the middle of a word.
    g_autofree char *expanded =
        g_str_has_prefix(path, "~/") ? g_build_filename(g_get_home_dir(), path + 1, NULL) : g_strdup(path);
    g_autoptr(RkReport) report = rk_report_new("export");
    report->file = rk_guarded_file_new(session, expanded, RK_WRITE_REPLACE, format->name, error);
    FILE *out = report->file ? rk_whole_file_open(report->file, error) : NULL;
    if (!out || !rk_session_metrics(session, error) ||
        (format->compares && !rk_comparison_split_difference(session, error)))
        return NULL;

    if (!format->compares && session->comparison && session->comparison->parts->len > 1)
        rk_session_warn(session, "-export does not compare: it writes all the %s together",
                        session->comparison->is_of_runs ? "runs" : "parts");
    RkExport export = {session, report, format->name, path, out};
    return format->write(&export, error) && rk_whole_file_finish(report->file, error) ? g_steal_pointer(&report) : NULL;
}

// Beyond what output_guard.h refuses, a page is not put in the place of something else.
static bool may_replace(const char *path)
{
    g_autofree char *name = g_ascii_strdown(path, -1);
    if (g_str_has_suffix(name, ".html") || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return true;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    size_t size = file ? g_mapped_file_get_length(file) : 0;
    return size == 0 || (size > 1 && memcmp(g_mapped_file_get_contents(file), "<!", 2) == 0);
}

RkReport *rk_view_html(RkSession *session, const char *path, GError **error)
{
    if (!*path)
        return rk_refuse_null(error, "-html needs the name of a file");
    if (!may_replace(path))
        return rk_refuse_null(
            error, "-html would replace %s, which is no web page; the report's name goes before the experiments", path);
    g_autofree char *argument = g_strconcat("html:", path, NULL);
    return rk_view_export(session, argument, error);
}
