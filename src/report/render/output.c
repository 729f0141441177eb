#include "report/render/output.h"

#include "report/base/error.h"
#include "report/base/interrupt.h"
#include "report/render/progress.h"
#include "report/render/render.h"
#include "report/render/terminal.h"
#include "report/render/text.h"

#include <errno.h>
#include <unistd.h>

typedef enum { REPORT, TEXT, MISSING_REPORT, REDIRECTION } EntryKind;

typedef struct {
    EntryKind kind;
    RkReport *report;
    RkPrintMode mode;
    char *text;
    RkWholeFile *file; // NULL for stdout
} Entry;

// Where reports are being printed.
typedef struct {
    RkWholeFile *file;    // NULL for stdout
    bool has_report;      // so that the next needs an empty line before it
    bool has_unpublished; // reports were printed since the last rk_whole_file_publish
    bool is_settled;      // it was published, or is to stay as it was unless it gets a report
} Target;

struct RkOutput {
    GArray *entries;
    bool ends_on_stdout; // once the entries are printed
    GHashTable *said;    // warnings
    Target target;
    bool stdout_has_report;
};

static void clear_entry(void *data)
{
    Entry *entry = data;
    g_clear_pointer(&entry->report, rk_report_free);
    g_clear_pointer(&entry->file, rk_whole_file_free);
    g_free(entry->text);
}

RkOutput *rk_output_new(void)
{
    RkOutput *output = RK_NEW((RkOutput){.entries = g_array_new(FALSE, FALSE, sizeof(Entry)),
                                         .ends_on_stdout = true,
                                         .said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)});
    g_array_set_clear_func(output->entries, clear_entry);
    return output;
}

void rk_output_free(RkOutput *output)
{
    g_clear_pointer(&output->target.file, rk_whole_file_free);
    g_hash_table_unref(output->said);
    g_array_unref(output->entries);
    g_free(output);
}

void rk_output_add(RkOutput *output, RkReport *report, RkPrintMode mode)
{
    g_array_append_vals(output->entries, &(Entry){REPORT, report, .mode = mode}, 1);
}

void rk_output_add_text(RkOutput *output, const char *text)
{
    g_array_append_vals(output->entries, &(Entry){TEXT, .text = g_strdup(text)}, 1);
}

void rk_output_redirect(RkOutput *output, RkWholeFile *file)
{
    output->ends_on_stdout = !file;
    g_array_append_vals(output->entries, &(Entry){REDIRECTION, .file = file}, 1);
}

void rk_output_note_missing_report(RkOutput *output)
{
    g_array_append_vals(output->entries, &(Entry){.kind = MISSING_REPORT}, 1);
}

int rk_output_width(const RkOutput *output)
{
    return output->ends_on_stdout ? rk_terminal_width_of(stdout) : 0;
}

static void render(const Entry *entry, FILE *out)
{
    RkPrintFormat format = entry->mode.format;
    if (format == RK_PRINT_TEXT)
        rk_render_text(entry->report, rk_terminal_width_of(out), out);
    else if (format == RK_PRINT_JSON)
        rk_render_json(entry->report, out);
    else if (format == RK_PRINT_HTML)
        rk_render_html(entry->report, out);
    else
        rk_render_csv(entry->report, format == RK_PRINT_DELIMITED ? entry->mode.delimiter : 0, out);
}

static void print_report(RkOutput *output, const Entry *entry, FILE *out)
{
    Target *target = &output->target;
    bool *has_report = target->file ? &target->has_report : &output->stdout_has_report;
    if ((*has_report || (target->file && rk_whole_file_continues(target->file))) && entry->mode.format != RK_PRINT_JSON)
        fputs(entry->mode.format == RK_PRINT_CSV ? "\r\n" : "\n", out);
    *has_report = true;
    // Whatever reads a pipe may be writing to the terminal.
    if (lseek(fileno(out), 0, SEEK_CUR) >= 0)
        rk_progress_begin("printing");
    render(entry, out);
    int cause = errno;
    rk_progress_end();
    errno = cause;
}

// A reader that has gone, or a user who has seen enough, is no error.
static bool flush(const Target *target, FILE *out, GError **error)
{
    if ((fflush(out) == 0 && !ferror(out)) || errno == EPIPE)
        return true;
    int cause = errno;
    clearerr(out);
    const char *name = target->file ? rk_whole_file_destination(target->file)->name : "standard output";
    return rk_check_interrupt(error) && rk_refuse(error, "cannot write to %s: %s", name, g_strerror(cause));
}

static bool publish(Target *target, GError **error)
{
    target->has_unpublished = false;
    target->is_settled = true;
    return !target->file || rk_whole_file_publish(target->file, error);
}

bool rk_output_close(RkOutput *output, GError **error)
{
    Target *target = &output->target;
    return (target->is_settled && !target->has_unpublished) || publish(target, error);
}

static bool redirect(RkOutput *output, Entry *entry, GError **error)
{
    if (!rk_output_close(output, error))
        return false;
    g_clear_pointer(&output->target.file, rk_whole_file_free);
    output->target = (Target){.file = g_steal_pointer(&entry->file)};
    return true;
}

static bool publish_export(const Target *target, RkWholeFile *file, GError **error)
{
    const RkDestination *own = rk_whole_file_destination(file);
    if (target->file && own->kind == RK_DESTINATION_FILE &&
        g_strcmp0(own->path, rk_whole_file_destination(target->file)->path) == 0)
        return rk_refuse(error, "%s cannot take both reports and an export", own->name);
    return rk_whole_file_publish(file, error);
}

static bool print_entry(RkOutput *output, Entry *entry, GError **error)
{
    Target *target = &output->target;
    if (entry->kind == REDIRECTION)
        return redirect(output, entry, error);
    if (entry->kind == MISSING_REPORT) {
        target->is_settled = true;
        return true;
    }
    if (entry->report && entry->report->file)
        return publish_export(target, entry->report->file, error);
    FILE *out = target->file ? rk_whole_file_open(target->file, error) : stdout;
    if (!out || ferror(out))
        return out != NULL;
    target->has_unpublished = true;
    if (entry->kind == TEXT)
        fputs(entry->text, out);
    else
        print_report(output, entry, out);
    return flush(target, out, error) && rk_check_interrupt(error);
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
    written = written && (!output->target.has_unpublished || publish(&output->target, error));
    if (!written && output->target.file) {
        rk_whole_file_discard(output->target.file);
        output->target = (Target){output->target.file, .is_settled = true};
    }
    // Below the tables, warnings do not scroll out of sight.
    print_warnings(output);
    rk_output_discard(output);
    return written;
}

void rk_output_discard(RkOutput *output)
{
    g_array_set_size(output->entries, 0);
    g_hash_table_remove_all(output->said);
    output->ends_on_stdout = !output->target.file;
}

void rk_output_start_afresh(RkOutput *output)
{
    output->stdout_has_report = false;
}

bool rk_output_has_reader(const RkOutput *output)
{
    return output->target.file || !ferror(stdout);
}
