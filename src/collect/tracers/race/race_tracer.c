// Turns ThreadSanitizer's reports of races into `race` packets, and passes on to the user whatever else it says.
#include "collect/base/say.h"
#include "collect/shared/race_records.h"
#include "collect/shared/syscall.h"
#include "collect/tracers/race/tsan_frames.h"
#include "collect/tracers/race/tsan_log.h"
#include "collect/tracers/race/tsan_program.h"
#include "collect/watch/tracer.h"

#include <inttypes.h>
#include <unistd.h>

typedef struct {
    RkTracerContext context;
    char *log_folder; // NULL if it could not be made
    GPtrArray *processes;
    bool has_met_sanitizer;
    int64_t races;
    uint64_t forgotten_stacks;
    uint64_t other_reports;
    char *first_other_kind;
} Tracer;

typedef struct {
    RkTsanLog *log;
    RkTsanFrames *frames;
    GHashTable *threads; // their numbers in the experiment, by tid; also of those that have ended
    uint32_t main_thread;
} Process;

static void *create(const RkTracerContext *context)
{
    static const char *const names[] = {"STACKID",   "RACEID",     "RACESTEP",  "VADDR",    "RACESIZE",
                                        "RACEWRITE", "RACEATOMIC", "RACELOCKS", "RACECALL", "DATAKIND",
                                        "DATAOBJ",   "RACEORIGIN", NULL};
    rk_declare_packets(context, RK_PACKET_RACE, names);
    Tracer *tracer =
        RK_NEW((Tracer){.context = *context, .log_folder = rk_race_make_log_folder(), .processes = g_ptr_array_new()});
    if (tracer->log_folder)
        g_snprintf(context->shared->race_logs, sizeof context->shared->race_logs, "%s/", tracer->log_folder);
    else
        rk_writer_set_warning(context->writer, "race-no-folder",
                              "races went to stderr and are missing here, since no folder could be made in $TMPDIR");
    return tracer;
}

static void read_thread(void *state, const RkTraceEvent *event, const RkRecord *header)
{
    Tracer *tracer = state;
    const RkRaceRecord *record = (const RkRaceRecord *)header;
    Process *process = event->process->state;
    if (!process) {
        g_autofree char *path =
            g_strdup_printf("%s/%" PRIu64 ".%d", tracer->log_folder ?: "/dev/null", record->log, event->process->pid);
        event->process->state = process =
            RK_NEW((Process){rk_tsan_log_new(path), rk_tsan_frames_new(tracer->context.modules, event->process->pid),
                             g_hash_table_new(NULL, NULL), event->thread});
        g_ptr_array_add(tracer->processes, process);
        tracer->has_met_sanitizer = tracer->has_met_sanitizer || rk_has_thread_sanitizer(record->program);
    }
    g_hash_table_insert(process->threads, GINT_TO_POINTER(event->tid), GUINT_TO_POINTER(event->thread));
}

static char *name_data(Process *process, const RkTsanReport *report, const RkTsanStack *origin)
{
    if (report->data_name)
        return g_strdup(report->data_name);
    if (report->data_object)
        return rk_tsan_global_name(process->frames, report->data_object, report->data_offset);
    return origin->module ? rk_module_code_name(origin->module, origin->address) : g_strdup("");
}

// A block that is being released is no longer described.
static const char *data_kind(const RkTsanReport *report, const char *last_call)
{
    bool releases = last_call && (strstr(last_call, "free") || g_str_has_prefix(last_call, "realloc") ||
                                  g_str_has_prefix(last_call, "operator delete"));
    return report->data_kind ?: releases ? "heap" : "unknown";
}

static void write_race(Tracer *tracer, Process *process, const RkTsanReport *report, int64_t time)
{
    RkWriter *writer = tracer->context.writer;
    g_auto(RkTsanStack) later = rk_tsan_stack(process->frames, report->accesses[0].frames);
    g_auto(RkTsanStack) earlier = rk_tsan_stack(process->frames, report->accesses[1].frames);
    g_auto(RkTsanStack) origin = rk_tsan_stack(process->frames, report->origin);
    // With symbolize=0, gcc 14's ThreadSanitizer says nothing of a global.
    const RkTsanAccess *last = &report->accesses[0];
    char *global = report->data_kind ? NULL : rk_tsan_global_at(process->frames, last->frames, last->address);
    const char *kind = global ? "global" : data_kind(report, later.call);
    g_autofree char *data = global ?: name_data(process, report, &origin);
    tracer->races++;
    for (int step = 1; step <= 2; step++) {
        const RkTsanAccess *access = &report->accesses[2 - step];
        const RkTsanStack *stack = step == 1 ? &earlier : &later;
        tracer->forgotten_stacks += access->frames->len == 0;
        int64_t values[] = {stack->stack ?: rk_modules_extend_named(tracer->context.modules, 0, "<Unknown>"),
                            tracer->races,
                            step,
                            (int64_t)access->address,
                            access->size,
                            access->writes,
                            access->is_atomic,
                            access->locks,
                            rk_writer_text(writer, stack->call ?: ""),
                            rk_writer_text(writer, kind),
                            rk_writer_text(writer, data),
                            origin.stack};
        // After a fork, ThreadSanitizer knows the child's first thread by the id that it had in the parent.
        uint32_t thread = GPOINTER_TO_UINT(g_hash_table_lookup(process->threads, GINT_TO_POINTER(access->tid)));
        rk_tagger_add_packet(tracer->context.tagger, RK_PACKET_RACE, time, thread ?: process->main_thread, values);
    }
}

static void pass_on(Tracer *tracer, const char *text, const char *kind)
{
    if (kind && tracer->other_reports++ == 0)
        tracer->first_other_kind = g_strdup(kind);
    if (g_str_has_prefix(text, "ThreadSanitizer: reported "))
        return;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        if (**line)
            rk_say("%s", *line);
}

// Without a process, races too are passed on.
static void take_reports(Tracer *tracer, Process *process, RkTsanLog *log, bool has_ended, int64_t time)
{
    for (char *text; (text = rk_tsan_log_next(log, has_ended)); g_free(text)) {
        g_autoptr(RkTsanReport) report = rk_tsan_report_parse(text);
        if (process && rk_tsan_report_is_race(report))
            write_race(tracer, process, report, time);
        else
            pass_on(tracer, text, report->kind);
    }
}

// What is read now waits for the next drain, which tells of any thread that it names.
static int64_t read_logs(void *state)
{
    Tracer *tracer = state;
    for (size_t i = 0; i < tracer->processes->len; i++) {
        Process *process = tracer->processes->pdata[i];
        take_reports(tracer, process, process->log, false, rk_now());
        rk_tsan_log_read(process->log);
    }
    return INT64_MAX;
}

static void end_process(void *state, RkTracedProcess *traced, int64_t time)
{
    Tracer *tracer = state;
    Process *process = traced->state;
    rk_tsan_log_read(process->log);
    take_reports(tracer, process, process->log, true, time);
    g_ptr_array_remove_fast(tracer->processes, process);
    g_hash_table_unref(process->threads);
    rk_tsan_frames_free(process->frames);
    rk_tsan_log_free(process->log);
    g_free(process);
}

// Those of processes that -F left out.
static void pass_on_other_logs(Tracer *tracer)
{
    g_autoptr(GDir) names = tracer->log_folder ? g_dir_open(tracer->log_folder, 0, NULL) : NULL;
    for (const char *name; names && (name = g_dir_read_name(names));) {
        g_autofree char *path = g_build_filename(tracer->log_folder, name, NULL);
        RkTsanLog *log = rk_tsan_log_new(path);
        rk_tsan_log_read(log);
        take_reports(tracer, NULL, log, true, 0);
        rk_tsan_log_free(log);
    }
}

// Takes over the sentence.
static void warn(const Tracer *tracer, const char *key, char *sentence, bool aloud)
{
    rk_writer_set_warning(tracer->context.writer, key, sentence);
    if (aloud)
        rk_say("warning: %s", sentence);
    g_free(sentence);
}

static void warn_of_omissions(const Tracer *tracer, bool aloud)
{
    if (tracer->other_reports)
        warn(tracer, "race-other-reports",
             g_strdup_printf("%" PRIu64 " of ThreadSanitizer's reports went to stderr, and not into the experiment; "
                             "the first was: %s",
                             tracer->other_reports, tracer->first_other_kind),
             aloud);
    if (tracer->forgotten_stacks)
        warn(tracer, "race-forgotten-stacks",
             g_strdup_printf("ThreadSanitizer had forgotten the stack of %" PRIu64 " of the accesses in races; "
                             "TSAN_OPTIONS=history_size=7 makes it remember more",
                             tracer->forgotten_stacks),
             aloud);
}

static void before_commit(void *tracer)
{
    warn_of_omissions(tracer, false);
}

static void finish(void *state)
{
    Tracer *tracer = state;
    pass_on_other_logs(tracer);
    warn_of_omissions(tracer, true);
    if (tracer->races)
        rk_say("ThreadSanitizer found %" PRId64 " data race%s", tracer->races, tracer->races == 1 ? "" : "s");
    else if (!tracer->has_met_sanitizer)
        warn(tracer, "race-no-sanitizer",
             g_strdup("no race could be found, since no recorded program was built with -fsanitize=thread"), true);
    if (!tracer->races && (!tracer->has_met_sanitizer || !tracer->log_folder))
        rk_gaps_add(tracer->context.writer, 0, RK_TRACE_RACE, RK_GAP_ALL,
                    tracer->log_folder ? "not built with -fsanitize=thread" : "no folder could be made in $TMPDIR");
    g_ptr_array_unref(tracer->processes);
    g_free(tracer->first_other_kind);
    // ThreadSanitizer would end a process that lives on and cannot make its log. With -F off, none is known of.
    if (tracer->log_folder && tracer->context.options->follow && !rk_channel_has_agents(tracer->context.channel))
        rmdir(tracer->log_folder);
    g_free(tracer->log_folder);
    g_free(tracer);
}

const RkTracer rk_race_tracer = {.reads_calls = true,
                                 .kind = RK_RECORD_RACE,
                                 .least_record_size = sizeof(RkRaceRecord),
                                 .create = create,
                                 .read = read_thread,
                                 .do_due = read_logs,
                                 .end_process = end_process,
                                 .before_commit = before_commit,
                                 .finish = finish};
RK_TRACER_OF(RACE, rk_race_tracer);
