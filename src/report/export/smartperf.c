// SmartPerf's tables of samples. Its events are the counters, and then the clock's time on and off the CPU.
#include "report/export/sqlite.h"

// Two more follow, which differ by the type of packets.
#define SAMPLE_PROPERTIES "STACKID", "ATSTAMP", "PID", "TID", "THRNAME", "CPUID", "EXPGRID", "TICKET", "MSTATE"
enum { STACK, TIME, PID, TID, THREAD_NAME, CPU, GROUP, TICKET, STATE, WEIGHT, TAG, TICKS = TAG };

static const char *const clock_events[] = {"totalcpu", "offcpu"};

typedef struct {
    int64_t group, ticket;
    uint32_t stack;
} Submission;

typedef struct {
    int64_t pid, tid, named_at;
    RkText name;
} Thread;

// One packet as SmartPerf sees it.
typedef struct {
    int64_t event, count;
    const char *state;
    uint32_t stack;     // the thread's own
    uint32_t submitter; // 0 if unknown
} Sample;

typedef struct Walk Walk;
struct Walk {
    const RkExport *export;
    void (*take)(Walk *walk, const RkKeptPackets *packets, size_t packet, const Sample *sample);
    GArray *submissions; // sorted
    RkPacketType type;
    RkCursor *own_stacks;
    bool *is_used; // by stack while marking, and by path while writing

    const RkSqlExport *sql;
    RkSqlTable *samples, *async;
    int64_t sample_count, async_count;
    GTree *threads;
};

static int compare_submissions(const void *left, const void *right)
{
    const Submission *a = left, *b = right;
    return RK_COMPARE(a->group, b->group) ?: RK_COMPARE(a->ticket, b->ticket);
}

static bool add_submissions(const RkKeptPackets *packets, void *submissions, G_GNUC_UNUSED GError **error)
{
    for (size_t i = 0; i < packets->row_count; i++) {
        Submission submission = {rk_kept_value(packets, 0, i, 0), rk_kept_value(packets, 1, i, 0),
                                 rk_kept_value(packets, 2, i, 0)};
        g_array_append_val(submissions, submission);
    }
    return true;
}

// The runs of one group file may use a ticket for different things, and then it has no submitter.
static bool read_submissions(Walk *walk, GError **error)
{
    static const char *const properties[] = {"EXPGRID", "SUBMITTED", "STACKID", NULL};
    if (!rk_export_unfiltered_packets(walk->export, RK_PACKET_SUBMIT, properties, add_submissions, walk->submissions,
                                      error))
        return false;
    g_array_sort(walk->submissions, compare_submissions);
    Submission *all = (Submission *)walk->submissions->data;
    size_t kept = 0;
    for (size_t i = 0; i < walk->submissions->len; i++) {
        if (kept == 0 || compare_submissions(&all[kept - 1], &all[i]) != 0)
            all[kept++] = all[i];
        else if (all[kept - 1].stack != all[i].stack)
            all[kept - 1].stack = 0;
    }
    g_array_set_size(walk->submissions, kept);
    return true;
}

static uint32_t find_submitter(const Walk *walk, const RkKeptPackets *packets, size_t packet)
{
    Submission wanted = {.group = rk_kept_value(packets, GROUP, packet, 0),
                         .ticket = rk_kept_value(packets, TICKET, packet, 0)};
    unsigned index = 0;
    return wanted.ticket && g_array_binary_search(walk->submissions, &wanted, compare_submissions, &index)
               ? g_array_index(walk->submissions, Submission, index).stack
               : 0;
}

// False for time that is counted elsewhere: that of samples of the kernel, and the spans between perf's samples.
static bool describe(const Walk *walk, const RkKeptPackets *packets, size_t packet, Sample *sample)
{
    size_t counter_count = 0;
    const RkCounter *counters = rk_dataset_counters(walk->export->session->dataset, &counter_count);
    sample->count = rk_kept_value(packets, WEIGHT, packet, 0);
    if (walk->type == RK_PACKET_HWC) {
        sample->event = rk_kept_value(packets, TAG, packet, 0);
        const char *name = counters[sample->event].name;
        sample->state = strstr(name, "sched_switch") ? "Suspend" : strstr(name, "sched_waking") ? "Running" : "-";
        return true;
    }
    int64_t state = rk_kept_value(packets, STATE, packet, RK_STATE_LINUX_CPU);
    bool is_running =
        state == RK_STATE_USER || state == RK_STATE_SYSTEM || state == RK_STATE_TRAP || state == RK_STATE_LINUX_CPU;
    sample->event = (int64_t)counter_count + !is_running;
    sample->count = (int64_t)((uint64_t)sample->count * 1000);
    sample->state = is_running ? "Running" : "Suspend";
    return packets->columns[TICKS] && state != RK_STATE_KERNEL_CPU;
}

// The filter sees stacks as -async has them, but SmartPerf puts work under its submitter by itself.
static bool visit_samples(const RkKeptPackets *packets, void *data, GError **error)
{
    Walk *walk = data;
    const int64_t *own_stacks = NULL;
    bool is_read = rk_cursor_read(walk->own_stacks, packets->chunk, &own_stacks, &(size_t){0}, error);
    for (size_t i = 0; is_read && i < packets->row_count; i++) {
        size_t row = packets->origins ? packets->origins[packets->rows[i]] : packets->rows[i];
        Sample sample = {.stack = own_stacks ? own_stacks[row] : 0, .submitter = find_submitter(walk, packets, i)};
        if (describe(walk, packets, i, &sample))
            walk->take(walk, packets, i, &sample);
    }
    return is_read && (!walk->sql || rk_database_check(walk->sql->database, error));
}

static bool walk_type(Walk *walk, RkPacketType type, const char *const *properties, GError **error)
{
    const RkDataset *dataset = walk->export->session->dataset;
    const RkProperty *stack = rk_dataset_find_property(dataset, "STACKID");
    g_autoptr(RkCursor) cursor = rk_cursor_new(dataset, type, &stack, 1, true);
    walk->type = type;
    walk->own_stacks = cursor;
    return rk_export_packets(walk->export, type, properties, visit_samples, walk, error);
}

static bool walk_samples(Walk *walk, GError **error)
{
    g_autoptr(GArray) submissions = g_array_new(FALSE, FALSE, sizeof(Submission));
    walk->submissions = submissions;
    return read_submissions(walk, error) &&
           walk_type(walk, RK_PACKET_HWC, (const char *[]){SAMPLE_PROPERTIES, "HWCINT", "HWCTAG", NULL}, error) &&
           walk_type(walk, RK_PACKET_CLOCK, (const char *[]){SAMPLE_PROPERTIES, "NTICK_USEC", "NTICK", NULL}, error);
}

static void mark_sample(Walk *walk, G_GNUC_UNUSED const RkKeptPackets *packets, G_GNUC_UNUSED size_t packet,
                        const Sample *sample)
{
    walk->is_used[sample->stack] = walk->is_used[sample->submitter] = true;
}

bool rk_smartperf_mark_stacks(const RkExport *export, bool *wanted, GError **error)
{
    return walk_samples(&(Walk){export, mark_sample, .is_used = wanted}, error);
}

static int compare_threads(const void *left, const void *right, G_GNUC_UNUSED void *data)
{
    const Thread *a = left, *b = right;
    return RK_COMPARE(a->tid, b->tid);
}

// Samples are joined to threads by TID alone, so each has one row, with its last name and process.
static void note_thread(Walk *walk, const Thread *seen)
{
    Thread *thread = g_tree_lookup(walk->threads, seen);
    if (!thread) {
        thread = g_memdup2(seen, sizeof *seen);
        g_tree_insert(walk->threads, thread, thread);
    } else if (seen->named_at > thread->named_at) {
        *thread = *seen;
    }
}

static void add_sample(Walk *walk, const RkKeptPackets *packets, size_t packet, const Sample *sample)
{
    const uint32_t *path_of = walk->sql->stacks->path_of;
    int64_t time = rk_kept_value(packets, TIME, packet, 0), cpu = rk_kept_value(packets, CPU, packet, -1);
    Thread thread = {rk_kept_value(packets, PID, packet, 0), rk_kept_value(packets, TID, packet, 0), time,
                     rk_kept_value(packets, THREAD_NAME, packet, 0)};
    note_thread(walk, &thread);
    walk->is_used[path_of[sample->stack]] = walk->is_used[path_of[sample->submitter]] = true;
    int64_t id = walk->sample_count++, ticket = rk_kept_value(packets, TICKET, packet, 0);
    RK_SQL_ADD_INTEGERS(walk->samples, id, path_of[sample->stack], time, thread.tid, sample->count, sample->event, time,
                        cpu);
    rk_sql_add_text(walk->samples, sample->state);
    // The column's type turns the ticket into text.
    if (ticket)
        RK_SQL_ADD_INTEGERS(walk->async, walk->async_count++, time, ticket, cpu, thread.tid, thread.pid,
                            path_of[sample->submitter], path_of[sample->stack], id, sample->count, sample->event);
}

static gboolean list_thread(void *thread, G_GNUC_UNUSED void *value, void *list)
{
    g_ptr_array_add(list, thread);
    return false;
}

static void add_threads(const RkSqlExport *sql, GTree *threads)
{
    RkSqlTable *table =
        rk_database_add_table(sql->database, "perf_thread",
                              "id INTEGER PRIMARY KEY, thread_id INTEGER, process_id INTEGER, thread_name TEXT");
    g_autoptr(GPtrArray) list = g_ptr_array_new();
    g_tree_foreach(threads, list_thread, list);
    for (int64_t id = 0; id < list->len; id++) {
        const Thread *thread = list->pdata[id];
        RK_SQL_ADD_INTEGERS(table, id, thread->tid, thread->pid);
        if (thread->name)
            rk_sql_add_text(table, rk_catalog_text(sql->stacks->catalog, thread->name));
        else
            rk_sql_add_null(table);
    }
}

static void add_report_row(RkSqlTable *table, int64_t *id, const char *type, const char *value)
{
    rk_sql_add_integer(table, (*id)++);
    RK_SQL_ADD_TEXTS(table, type, value);
}

static void add_report(const RkSqlExport *sql)
{
    RkSqlTable *table = rk_database_add_table(sql->database, "perf_report",
                                              "id INTEGER PRIMARY KEY, report_type TEXT, report_value TEXT");
    const RkDataset *dataset = sql->export->session->dataset;
    int64_t id = 0;
    RK_EACH_OF (counter, rk_dataset_counters, dataset)
        add_report_row(table, &id, "config_name", counter->event ?: counter->name);
    bool has_clock = rk_export_is_recorded(sql->export, RK_PACKET_CLOCK) &&
                     rk_dataset_has_property(dataset, RK_PACKET_CLOCK, rk_schema_find("NTICK"));
    for (size_t i = 0; has_clock && i < G_N_ELEMENTS(clock_events); i++)
        add_report_row(table, &id, "config_name", clock_events[i]);
    RK_EACH_OF (experiment, rk_dataset_experiments, dataset)
        if (rk_experiment_fact(experiment, "command"))
            add_report_row(table, &id, "cmdline", rk_experiment_fact(experiment, "command"));
}

bool rk_smartperf_tables(const RkSqlExport *sql, GError **error)
{
    g_autofree bool *is_used = g_new0(bool, rk_paths_count(sql->stacks->paths));
    g_autoptr(GTree) threads = g_tree_new_full(compare_threads, NULL, g_free, NULL);
    Walk walk = {sql->export, add_sample, .is_used = is_used, .sql = sql, .threads = threads};
    walk.samples = rk_database_add_table(
        sql->database, "perf_sample",
        "id INTEGER PRIMARY KEY, callchain_id INTEGER, timeStamp INTEGER, thread_id INTEGER, event_count INTEGER, "
        "event_type_id INTEGER, timestamp_trace INTEGER, cpu_id INTEGER, thread_state TEXT");
    walk.async = rk_database_add_table(
        sql->database, "perf_napi_async",
        "id INTEGER PRIMARY KEY, ts INTEGER, traceid TEXT, cpu_id INTEGER, thread_id INTEGER, process_id INTEGER, "
        "caller_callchainid INTEGER, callee_callchainid INTEGER, perf_sample_id INTEGER, event_count INTEGER, "
        "event_type_id INTEGER");
    if (!walk_samples(&walk, error))
        return false;
    add_threads(sql, threads);
    add_report(sql);
    rk_smartperf_callchains(sql, is_used);
    return true;
}
