#include "experiment/import/gprofng/log.h"

#include "experiment/import/gprofng/xml.h"

enum { MAJOR_VERSION = 12, COMPLAINT_LIMIT = 16 };

// It comes at the end of most runs on today's kernels. Whether ticks were lost is measured instead.
enum { TIMER_CHANGED = 207 };

// The collector kept the program from blocking its signal, which costs no data.
enum { BLOCKING_IGNORED = 216 };

typedef struct {
    RkGpLog *log;
    RkGpKind kind;      // of the open <profile>, or RK_GP_KINDS
    RkGpLayout *layout; // of the open <profpckt>, or NULL
    bool is_complaint;  // the open <event>
} Reader;

const char *rk_gp_file_name(RkGpKind kind)
{
    static const char *const names[RK_GP_KINDS] = {"profile", "hwcounters", "synctrace", "iotrace", "heaptrace"};
    return names[kind];
}

static const char *keep(RkGpLog *log, const char *text)
{
    return g_string_chunk_insert_const(log->texts, text);
}

static void read_profile(Reader *reader, const RkXmlElement *element)
{
    RkGpLog *log = reader->log;
    reader->kind = 0;
    while (reader->kind < RK_GP_KINDS && !rk_xml_is(element, "name", rk_gp_file_name(reader->kind)))
        reader->kind++;
    if (reader->kind == RK_GP_CLOCK)
        log->tick = rk_xml_number(element, "ptimer") & INT32_MAX;
    if (rk_xml_is(element, "name", "hwcounter")) {
        reader->kind = RK_GP_COUNTERS;
        uint64_t tag = rk_xml_number(element, "tag");
        if (*rk_xml_text(element, "hwcname") && tag < RK_GP_COUNTER_LIMIT)
            log->counters[tag] = keep(log, rk_xml_text(element, "hwcname"));
    }
}

static void read_layout(Reader *reader, const RkXmlElement *element)
{
    uint64_t type = rk_xml_number(element, "kind");
    reader->layout = NULL;
    for (size_t i = 0; reader->kind < RK_GP_KINDS && i < RK_GP_LAYOUTS && type > 0 && type < UINT16_MAX; i++) {
        RkGpLayout *layout = &reader->log->layouts[reader->kind][i];
        if (layout->type == 0 || layout->type == type) {
            *layout = (RkGpLayout){.type = type};
            reader->layout = layout;
            return;
        }
    }
}

static void read_field(RkGpLayout *layout, const RkXmlElement *element)
{
#define NAME(name) #name,
    static const char *const names[] = {RK_GP_FIELDS(NAME)};
    const char *type = rk_xml_text(element, "type");
    uint64_t offset = MIN(rk_xml_number(element, "offset"), UINT16_MAX);
    unsigned size = g_str_has_suffix(type, "INT32") ? 4 : g_str_has_suffix(type, "INT64") ? 8 : 0;
    for (RkGpField field = 0; field < RK_GP_FIELD_COUNT; field++) {
        if (!rk_xml_is(element, "name", names[field]) || (size == 0) != (field == RK_GP_IOFNAME))
            continue;
        layout->places[field] =
            (RkGpPlace){offset, size == 4 ? 32 : 0, g_str_equal(type, "UINT32") ? UINT32_MAX : UINT64_MAX};
        layout->size = MAX(layout->size, offset + size);
    }
}

static void read_event(Reader *reader, const RkXmlElement *element)
{
    RkGpLog *log = reader->log;
    const char *kind = rk_xml_text(element, "kind");
    int64_t time = rk_xml_time(element);
    uint64_t id = rk_xml_number(element, "id");
    reader->is_complaint =
        g_str_equal(kind, "cerror") || (g_str_equal(kind, "cwarn") && id != TIMER_CHANGED && id != BLOCKING_IGNORED);
    if (g_str_equal(kind, "run")) {
        log->start = time;
        log->date = rk_xml_number(element, "time") & UINT32_MAX;
        log->has_start = true;
        return;
    }
    log->end = MAX(log->end, time);
    if (g_str_equal(kind, "exit"))
        log->has_ended = true;
    else if (g_str_equal(kind, "exec_start") || g_str_equal(kind, "exec_error"))
        log->has_ended = log->has_execed = g_str_equal(kind, "exec_start");
    else if (g_str_equal(kind, "pause") || g_str_equal(kind, "resume"))
        log->was_paused = true;
}

static void read_element(void *context, const RkXmlElement *element)
{
    Reader *reader = context;
    RkGpLog *log = reader->log;
    if (g_str_equal(element->name, "experiment")) {
        log->version = keep(log, rk_xml_text(element, "version"));
    } else if (g_str_equal(element->name, "system")) {
        log->host = keep(log, rk_xml_text(element, "hostname"));
        log->system = keep(log, rk_xml_text(element, "os"));
        log->machine = keep(log, rk_xml_text(element, "arch"));
    } else if (g_str_equal(element->name, "cpu")) {
        log->megahertz = log->megahertz ?: (int32_t)rk_xml_number(element, "clk");
    } else if (g_str_equal(element->name, "process")) {
        log->pid = log->pid ?: (int32_t)rk_xml_number(element, "pid");
        log->parent_pid = log->parent_pid ?: (int32_t)rk_xml_number(element, "ppid");
        log->word_size = rk_xml_is(element, "wsize", "32") ? 4 : log->word_size;
        log->folder = *log->folder ? log->folder : keep(log, rk_xml_text(element, "cwd"));
    } else if (g_str_equal(element->name, "setting")) {
        log->was_paused |= *rk_xml_text(element, "start_delay") || *rk_xml_text(element, "terminate") ||
                           *rk_xml_text(element, "pause_signal");
    } else if (g_str_equal(element->name, "profile")) {
        read_profile(reader, element);
    } else if (g_str_equal(element->name, "profpckt")) {
        read_layout(reader, element);
    } else if (g_str_equal(element->name, "field") && reader->layout) {
        read_field(reader->layout, element);
    } else if (g_str_equal(element->name, "event")) {
        read_event(reader, element);
    }
}

static void read_text(void *context, const char *element_name, const char *text)
{
    const Reader *reader = context;
    RkGpLog *log = reader->log;
    if (g_str_equal(element_name, "collector"))
        log->collector = keep(log, text);
    else if (g_str_equal(element_name, "process") && !g_str_equal(text, "(fork)"))
        log->command = keep(log, text);
    else if (g_str_equal(element_name, "event") && reader->is_complaint && log->complaints->len < COMPLAINT_LIMIT)
        g_ptr_array_add(log->complaints, rk_unconst(keep(log, text)));
}

static bool check(const RkGpLog *log, const char *path, GError **error)
{
    if (!*log->version)
        return rk_fail(error, RK_EXPERIMENT_ERROR_DAMAGED, "%s is damaged: it states no version", path);
    if (g_ascii_strtoll(log->version, NULL, 10) != MAJOR_VERSION)
        return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED,
                       "%s is of version %.20s of gprofng's format; Reckon reads %d", path, log->version,
                       MAJOR_VERSION);
    if (g_str_has_prefix(log->machine, "sun4") || g_str_has_prefix(log->machine, "sparc"))
        return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED, "%s is from a big-endian machine, which Reckon cannot read",
                       path);
    return log->has_start || rk_fail(error, RK_EXPERIMENT_ERROR_CUT,
                                     "%s is cut short or damaged: it never says that the run began", path);
}

RkGpLog *rk_gp_log_read(const char *folder, GError **error)
{
    g_autoptr(RkGpLog) log = g_new0(RkGpLog, 1);
    log->texts = g_string_chunk_new(1 << 8);
    log->version = log->collector = log->host = log->system = log->machine = log->folder = log->command = "";
    log->word_size = 8;
    log->complaints = g_ptr_array_new();
    Reader reader = {.log = log, .kind = RK_GP_KINDS};
    RkXmlReader xml = {.element = read_element, .text = read_text, .context = &reader};
    g_autofree char *path = g_build_filename(folder, RK_GP_LOG_FILE, NULL);
    if (!rk_xml_read(&xml, path, error) || !check(log, path, error))
        return NULL;
    log->first_bad_line = xml.first_bad_line;
    return g_steal_pointer(&log);
}

void rk_gp_log_free(RkGpLog *log)
{
    g_ptr_array_unref(log->complaints);
    g_string_chunk_free(log->texts);
    g_free(log);
}
