#include "report/output.h"

#include "report/error.h"
#include "report/render.h"
#include "report/text.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { USUAL_WIDTH = 80 };

typedef struct {
    RkReport *report;
    RkPrintMode mode;
} Entry;

struct RkOutput {
    GArray *entries;
};

static void clear_entry(void *entry)
{
    rk_report_free(((Entry *)entry)->report);
}

RkOutput *rk_output_new(void)
{
    RkOutput *output = g_new(RkOutput, 1);
    output->entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    g_array_set_clear_func(output->entries, clear_entry);
    return output;
}

void rk_output_free(RkOutput *output)
{
    g_array_unref(output->entries);
    g_free(output);
}

void rk_output_add(RkOutput *output, RkReport *report, RkPrintMode mode)
{
    Entry entry = {report, mode};
    g_array_append_val(output->entries, entry);
}

int rk_terminal_width(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col > 0 ? size.ws_col : USUAL_WIDTH;
}

static void print_entry(const Entry *entry, bool first)
{
    if (!first && entry->mode.format != RK_PRINT_JSON)
        fputs(entry->mode.format == RK_PRINT_CSV ? "\r\n" : "\n", stdout);
    switch (entry->mode.format) {
    case RK_PRINT_TEXT:
        rk_render_text(entry->report, rk_terminal_width(), stdout);
        break;
    case RK_PRINT_CSV:
        rk_render_csv(entry->report, stdout);
        break;
    case RK_PRINT_DELIMITED:
        rk_render_delimited(entry->report, entry->mode.delimiter, stdout);
        break;
    case RK_PRINT_JSON:
        rk_render_json(entry->report, stdout);
        break;
    }
}

static void print_warnings(const RkOutput *output)
{
    g_autoptr(GHashTable) said = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < output->entries->len; i++) {
        const GPtrArray *warnings = g_array_index(output->entries, Entry, i).report->warnings;
        for (size_t j = 0; j < warnings->len; j++)
            if (g_hash_table_add(said, warnings->pdata[j]))
                rk_say("warning: %s", (char *)warnings->pdata[j]);
    }
}

bool rk_output_flush(GError **error)
{
    if ((fflush(stdout) == 0 && !ferror(stdout)) || errno == EPIPE)
        return true;
    return rk_refuse(error, "cannot write to standard output: %s", g_strerror(errno));
}

bool rk_output_print(RkOutput *output, GError **error)
{
    for (size_t i = 0; i < output->entries->len && !ferror(stdout); i++)
        print_entry(&g_array_index(output->entries, Entry, i), i == 0);
    bool written = rk_output_flush(error);
    // Below the tables, warnings do not scroll out of sight.
    print_warnings(output);
    g_array_set_size(output->entries, 0);
    return written;
}
