#include "experiment/recognise.h"

#include "experiment/format/directory.h"
#include "experiment/group_file.h"
#include "experiment/import/gprofng/gprofng.h"
#include "experiment/import/gzip.h"
#include "experiment/import/lines.h"
#include "experiment/import/unread.h"

#include <string.h>

enum { HEAD_SIZE = 1 << 16 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

// The importer tries any text in which one line ends with a number, as a line of a report or of a log often does.
static bool is_surely_folded(const RkImportFile *file)
{
    if (rk_is_utf16(file))
        return false;
    g_autoptr(GRegex) counted = g_regex_new("\\S\\s+[-+]?\\d[\\d.,]*([eE][-+]?\\d+)?$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) flat = g_regex_new("^\\S+(\\s+\\d+){1,2}$", G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) lines = g_strsplit_set(file->head, "\r\n", -1);
    size_t line_count = 0, counted_count = 0, flat_count = 0;
    bool has_calls = false;
    for (size_t i = 0; lines[i]; i++) {
        const char *line = g_strstrip(lines[i]);
        if (!*line || *line == '#')
            continue;
        bool is_cut = !lines[i + 1] && file->head_size == HEAD_SIZE;
        bool is_counted = is_cut || g_regex_match(counted, line, 0, NULL);
        line_count++;
        counted_count += is_counted;
        flat_count += is_cut || g_regex_match(flat, line, 0, NULL);
        has_calls |= is_counted && strchr(line, ';');
    }
    if (has_calls || strstr(file->path, ".folded"))
        return counted_count * 2 >= line_count;
    return line_count > 1 && flat_count == line_count;
}

static RkFileKind kind_of(const RkImportFile *file, bool is_packed)
{
    const RkImporter *importer = rk_unread_format(file) ? NULL : rk_importer_for(file);
    if (importer == &rk_folded_importer)
        return (RkFileKind){is_surely_folded(file), is_packed ? NULL : "folded"};
    if (importer == &rk_speedscope_importer)
        return (RkFileKind){true, !is_packed && rk_speedscope_is_own_export(file) ? "speedscope" : NULL};
    // An export starts with the string table's empty string, where pprof and Go start with a field of the header.
    bool is_own_pprof = importer == &rk_pprof_importer && is_packed && memcmp(file->head, "\x32\0", 2) == 0;
    return (RkFileKind){importer != NULL, is_own_pprof ? "pprof" : NULL};
}

RkFileKind rk_file_kind(const char *path)
{
    g_autoptr(FILE) stream = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "rbe") : NULL;
    if (!stream)
        return (RkFileKind){0};
    g_autofree char *head = g_malloc0(HEAD_SIZE + 1);
    RkImportFile file = {path, head, fread(head, 1, HEAD_SIZE, stream), stream};
    if (rk_is_group_file(&file))
        return (RkFileKind){.is_recording = true};
    if (!rk_gzip_recognises(&file) || rk_perf_importer.recognises(&file))
        return kind_of(&file, false);
    g_autoptr(RkGzip) gzip = rk_gzip_new(&file);
    g_autofree char *contents = g_malloc0(HEAD_SIZE + 1);
    FILE *rest = rk_gzip_stream(gzip);
    return kind_of(&(RkImportFile){path, contents, fread(contents, 1, HEAD_SIZE, rest), rest}, true);
}

// Any folder may have a file with the marker's name, and an experiment may have lost its marker's text.
static bool is_experiment(const char *folder)
{
    g_autofree char *recordings = g_build_filename(folder, RK_RECORDINGS_FOLDER, NULL);
    if (rk_marker_exists(folder) && g_file_test(recordings, G_FILE_TEST_IS_DIR))
        return true;
    return rk_marker_read(folder, &(RkMarker){0}, NULL) || rk_gprofng_recognises(folder);
}

char *rk_enclosing_experiment(const char *path)
{
    g_autofree char *folder = g_strdup(path);
    for (char *slash; (slash = strrchr(folder, '/')) && slash > folder;) {
        *slash = '\0';
        if (is_experiment(folder))
            return g_steal_pointer(&folder);
    }
    return NULL;
}
