#include "experiment/write/notes_writer.h"

enum { REFRESH_DIVISOR = 100 };

typedef struct {
    RkTableId table;
    uint32_t key;
    uint32_t title;
    char *unwritten_value; // or NULL
    bool is_new;
} Note;

struct RkNotesWriter {
    RkLogWriter *log;
    GArray *notes;
    int64_t refresh_time;
};

static void clear_note(void *note)
{
    g_free(((Note *)note)->unwritten_value);
}

RkNotesWriter *rk_notes_writer_new(RkLogWriter *log)
{
    RkNotesWriter *notes = RK_NEW((RkNotesWriter){log, g_array_new(false, false, sizeof(Note)), 0});
    g_array_set_clear_func(notes->notes, clear_note);
    return notes;
}

void rk_notes_writer_free(RkNotesWriter *notes)
{
    g_array_unref(notes->notes);
    g_free(notes);
}

static Note *find_or_add(GArray *notes, RkTableId table, uint32_t key)
{
    RK_EACH (Note, note, notes)
        if (note->table == table && note->key == key)
            return note;
    g_array_append_vals(notes, &(Note){.table = table, .key = key, .is_new = true}, 1);
    return &g_array_index(notes, Note, notes->len - 1);
}

void rk_notes_writer_set(RkNotesWriter *notes, RkTableId table, const char *key, const char *title, const char *value)
{
    Note *note = find_or_add(notes->notes, table, rk_log_writer_text(notes->log, key));
    note->title = rk_log_writer_text(notes->log, title);
    g_free(note->unwritten_value);
    note->unwritten_value = g_strdup(value ? value : "");
}

static void write_note(RkLogWriter *log, Note *note)
{
    uint32_t value = rk_log_writer_text(log, note->unwritten_value);
    if (note->table == RK_TABLE_FACTS)
        rk_log_writer_add(log, RK_TABLE_FACTS, &(RkFactRow){note->key, note->title, value});
    else
        rk_log_writer_add(log, RK_TABLE_WARNINGS, &(RkWarningRow){note->key, value});
    g_clear_pointer(&note->unwritten_value, g_free);
    note->is_new = false;
}

void rk_notes_writer_flush(RkNotesWriter *notes, const RkCommitRow *commit)
{
    bool refreshes = commit->stage != RK_STAGE_RECORDING || commit->time >= notes->refresh_time;
    if (refreshes)
        notes->refresh_time = commit->time + commit->time / REFRESH_DIVISOR;
    RK_EACH (Note, note, notes->notes)
        if (note->unwritten_value && (refreshes || note->is_new))
            write_note(notes->log, note);
}
