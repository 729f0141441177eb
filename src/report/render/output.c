#include "report/render/output.h"

#include "metrics/interrupt.h"
#include "report/error.h"
#include "report/render/progress.h"
#include "report/render/render.h"
#include "report/render/terminal.h"
#include "report/render/text.h"

#include <errno.h>
#include <unistd.h>

typedef enum { REPORT, TEXT, REPLACE_FILE, APPEND_TO_FILE } EntryKind;

typedef struct {
    EntryKind kind;
    RkReport *report;
    RkPrintMode mode;
    char *text; // or the file's path
} Entry;

struct RkOutput {
    GArray *entries;
    bool ends_on_stdout; // once the entries are printed
    GHashTable *said;    // warnings

    FILE *stream;
    char *path; // NULL for stdout
    bool has_report;
    bool stdout_has_report;
};

static void clear_entry(void *data)
{
    Entry *entry = data;
    g_clear_pointer(&entry->report, rk_report_free);
    g_free(entry->text);
}

RkOutput *rk_output_new(void)
{
    RkOutput *output = g_new(RkOutput, 1);
    *output = (RkOutput){.entries = g_array_new(FALSE, FALSE, sizeof(Entry)),
                         .ends_on_stdout = true,
                         .said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                         .stream = stdout};
    g_array_set_clear_func(output->entries, clear_entry);
    return output;
}

void rk_output_free(RkOutput *output)
{
    if (output->path)
        fclose(output->stream);
    g_free(output->path);
    g_hash_table_unref(output->said);
    g_array_unref(output->entries);
    g_free(output);
}

void rk_output_add(RkOutput *output, RkReport *report, RkPrintMode mode)
{
    Entry entry = {REPORT, report, mode, NULL};
    g_array_append_val(output->entries, entry);
}

void rk_output_add_text(RkOutput *output, const char *text)
{
    Entry entry = {TEXT, .text = g_strdup(text)};
    g_array_append_val(output->entries, entry);
}

void rk_output_redirect(RkOutput *output, const char *path, bool append)
{
    output->ends_on_stdout = g_str_equal(path, "-");
    Entry entry = {append ? APPEND_TO_FILE : REPLACE_FILE, .text = output->ends_on_stdout ? NULL : g_strdup(path)};
    g_array_append_val(output->entries, entry);
}

int rk_terminal_width(void)
{
    return rk_terminal_width_of(stdout);
}

int rk_output_width(const RkOutput *output)
{
    return output->ends_on_stdout ? rk_terminal_width() : 0;
}

bool rk_render_goes_on(FILE *out)
{
    return !ferror(out) && !rk_is_interrupted();
}

static void render(const Entry *entry, FILE *out)
{
    switch (entry->mode.format) {
    case RK_PRINT_TEXT:
        rk_render_text(entry->report, rk_terminal_width_of(out), out);
        break;
    case RK_PRINT_CSV:
        rk_render_csv(entry->report, out);
        break;
    case RK_PRINT_DELIMITED:
        rk_render_delimited(entry->report, entry->mode.delimiter, out);
        break;
    case RK_PRINT_JSON:
        rk_render_json(entry->report, out);
        break;
    case RK_PRINT_HTML:
        rk_render_html(entry->report, out);
        break;
    }
}

static void print_report(RkOutput *output, const Entry *entry)
{
    bool *has_report = output->path ? &output->has_report : &output->stdout_has_report;
    if (*has_report && entry->mode.format != RK_PRINT_JSON)
        fputs(entry->mode.format == RK_PRINT_CSV ? "\r\n" : "\n", output->stream);
    *has_report = true;
    // Whatever reads a pipe may be writing to the terminal.
    if (lseek(fileno(output->stream), 0, SEEK_CUR) >= 0)
        rk_progress_begin("printing");
    render(entry, output->stream);
    int cause = errno;
    rk_progress_end();
    errno = cause;
}

// A reader that has gone, or a user who has seen enough, is no error.
static bool flush(const RkOutput *output, GError **error)
{
    if ((fflush(output->stream) == 0 && !ferror(output->stream)) || errno == EPIPE)
        return true;
    int cause = errno;
    clearerr(output->stream);
    return rk_check_interrupt(error) && rk_refuse(error, "cannot write to %s: %s",
                                                  output->path ? output->path : "standard output", g_strerror(cause));
}

static bool switch_stream(RkOutput *output, const Entry *entry, GError **error)
{
    bool appends = entry->kind == APPEND_TO_FILE;
    FILE *stream = entry->text ? fopen(entry->text, appends ? "ae" : "we") : stdout;
    if (!stream)
        return rk_refuse(error, "cannot write to %s: %s", entry->text, g_strerror(errno));
    g_autofree char *old_path = output->path;
    FILE *old_stream = output->stream;
    output->path = g_strdup(entry->text);
    output->stream = stream;
    output->has_report = appends && ftell(stream) > 0;
    return !old_path || fclose(old_stream) == 0 ||
           rk_refuse(error, "cannot write to %s: %s", old_path, g_strerror(errno));
}

static bool print_entry(RkOutput *output, const Entry *entry, GError **error)
{
    if (entry->kind == REPLACE_FILE || entry->kind == APPEND_TO_FILE)
        return switch_stream(output, entry, error);
    if (entry->report && entry->report->file)
        return rk_whole_file_publish(entry->report->file, error);
    if (ferror(output->stream))
        return true;
    if (entry->kind == TEXT)
        fputs(entry->text, output->stream);
    else
        print_report(output, entry);
    return flush(output, error) && rk_check_interrupt(error);
}

static void print_warnings(const RkOutput *output)
{
    for (size_t i = 0; i < output->entries->len; i++) {
        const RkReport *report = g_array_index(output->entries, Entry, i).report;
        for (size_t j = 0; report && j < report->warnings->len; j++)
            if (g_hash_table_add(output->said, g_strdup(report->warnings->pdata[j])))
                rk_say("warning: %s", (char *)report->warnings->pdata[j]);
    }
}

bool rk_output_print(RkOutput *output, GError **error)
{
    bool written = true;
    for (size_t i = 0; written && i < output->entries->len; i++)
        written = print_entry(output, &g_array_index(output->entries, Entry, i), error);
    // Below the tables, warnings do not scroll out of sight.
    print_warnings(output);
    rk_output_discard(output);
    return written;
}

void rk_output_discard(RkOutput *output)
{
    g_array_set_size(output->entries, 0);
    g_hash_table_remove_all(output->said);
    output->ends_on_stdout = !output->path;
}

void rk_output_start_afresh(RkOutput *output)
{
    output->stdout_has_report = false;
}

bool rk_output_has_reader(const RkOutput *output)
{
    return output->path || !ferror(stdout);
}
