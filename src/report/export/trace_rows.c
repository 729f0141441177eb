#include "report/export/json_text.h"
#include "report/export/trace.h"

#include <inttypes.h>

// Above every id that Linux gives.
enum { FIRST_SPARE_ID = 5000000 };

static unsigned hash_process(const void *data)
{
    const RkTraceProcessKey *key = data;
    return (unsigned)key->number * 1000003U + (unsigned)key->pid;
}

static gboolean are_same_process(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(RkTraceProcessKey)) == 0;
}

static unsigned hash_thread(const void *data)
{
    const RkTraceThread *thread = data;
    return g_direct_hash(thread->process) + (unsigned)thread->tid;
}

static gboolean are_same_thread(const void *left, const void *right)
{
    const RkTraceThread *a = left, *b = right;
    return a->process == b->process && a->tid == b->tid;
}

static void free_thread(void *thread)
{
    g_clear_pointer(&((RkTraceThread *)thread)->spans, g_array_unref);
    g_free(thread);
}

RkTraceExport *rk_trace_new(const RkExport *export, const bool *wanted)
{
    RkTraceExport *trace = RK_NEW((RkTraceExport){
        .export = export,
        .out = export->out,
        .stacks = rk_export_stacks_new(export->session, RK_BY_FUNCTION, wanted),
        .names = g_ptr_array_new_with_free_func(g_free),
        .has_several_experiments = RK_COUNT_OF(rk_dataset_experiments, export->session->dataset) > 1,
        .known_processes = g_hash_table_new(hash_process, are_same_process),
        .known_threads = g_hash_table_new(hash_thread, are_same_thread),
        .processes = g_ptr_array_new_with_free_func(g_free),
        .threads = g_ptr_array_new_with_free_func(free_thread),
        .process_ids = g_hash_table_new(NULL, NULL),
        .thread_ids = g_hash_table_new(NULL, NULL),
        .spare_id = FIRST_SPARE_ID,
    });
    g_ptr_array_set_size(trace->names, (int)trace->stacks->frames->len);
    fputs("{\"traceEvents\":[", trace->out);
    return trace;
}

void rk_trace_free(RkTraceExport *trace)
{
    rk_export_stacks_free(trace->stacks);
    g_ptr_array_unref(trace->names);
    g_hash_table_unref(trace->known_processes);
    g_hash_table_unref(trace->known_threads);
    g_ptr_array_unref(trace->processes);
    g_ptr_array_unref(trace->threads);
    g_hash_table_unref(trace->process_ids);
    g_hash_table_unref(trace->thread_ids);
    g_free(trace);
}

bool rk_trace_accepts(RkTraceExport *trace, const RkKeptPackets *packets)
{
    bool has_times = packets->columns[RK_TRACE_START] && packets->columns[RK_TRACE_END];
    trace->untimed += has_times ? 0 : packets->row_count;
    return has_times;
}

// Another run or machine may have had the same id.
static int64_t claim_id(RkTraceExport *trace, GHashTable *taken, int64_t id)
{
    return id > 0 && id < FIRST_SPARE_ID && g_hash_table_add(taken, GINT_TO_POINTER(id)) ? id : trace->spare_id++;
}

RkTraceProcess *rk_trace_process(RkTraceExport *trace, RkTraceProcessKey key)
{
    key.number = trace->has_several_experiments ? key.number : 0;
    RkTraceProcess *process = g_hash_table_lookup(trace->known_processes, &key);
    if (!process) {
        process = RK_NEW((RkTraceProcess){key, claim_id(trace, trace->process_ids, key.pid), .named_at = INT64_MIN});
        g_hash_table_insert(trace->known_processes, &process->key, process);
        g_ptr_array_add(trace->processes, process);
    }
    return process;
}

RkTraceThread *rk_trace_thread(RkTraceExport *trace, const RkKeptPackets *packets, size_t packet)
{
    RkTraceProcessKey key = {rk_kept_value(packets, RK_TRACE_EXPID, packet, 0),
                             rk_kept_value(packets, RK_TRACE_HOST, packet, 0),
                             rk_kept_value(packets, RK_TRACE_PID, packet, 0)};
    RkTraceThread wanted = {rk_trace_process(trace, key), rk_kept_value(packets, RK_TRACE_TID, packet, 0),
                            .named_at = INT64_MIN};
    RkTraceThread *thread = g_hash_table_lookup(trace->known_threads, &wanted);
    if (!thread) {
        thread = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(trace->known_threads, thread);
        g_ptr_array_add(trace->threads, thread);
    }
    int64_t time = rk_kept_value(packets, RK_TRACE_END, packet, 0);
    trace->end = MAX(trace->end, time);
    if (time >= thread->named_at) {
        thread->name = rk_kept_value(packets, RK_TRACE_THRNAME, packet, 0);
        thread->named_at = time;
    }
    if (time >= thread->process->named_at) {
        thread->process->name = rk_kept_value(packets, RK_TRACE_PROCNAME, packet, 0);
        thread->process->named_at = time;
    }
    return thread;
}

void rk_trace_print_time(const RkTraceExport *trace, const char *key, int64_t time)
{
    time = MAX(time, 0);
    fprintf(trace->out, ",\"%s\":%" PRId64 ".%03d", key, time / 1000, (int)(time % 1000));
}

void rk_trace_begin_process_event(RkTraceExport *trace, char phase, const RkTraceProcess *process, int64_t time)
{
    fprintf(trace->out, "%s\n{\"ph\":\"%c\",\"pid\":%" PRId64, trace->has_event ? "," : "", phase, process->id);
    rk_trace_print_time(trace, "ts", time);
    trace->has_event = true;
}

void rk_trace_begin_event(RkTraceExport *trace, char phase, RkTraceThread *thread, RkLane lane, int64_t time)
{
    if (!thread->lanes[lane])
        thread->lanes[lane] = claim_id(trace, trace->thread_ids, lane == RK_LANE_STATES ? thread->tid : 0);
    rk_trace_begin_process_event(trace, phase, thread->process, time);
    fprintf(trace->out, ",\"tid\":%" PRId64, thread->lanes[lane]);
}

const char *rk_trace_name(const RkTraceExport *trace, uint32_t path)
{
    if (path == 0)
        return "\"" RK_NO_STACK_NAME "\"";
    uint32_t function = rk_export_stacks_leaf(trace->stacks, path)->function;
    if (!trace->names->pdata[function]) {
        g_autofree char *label = rk_export_stacks_label(trace->stacks, function);
        trace->names->pdata[function] = rk_json_string(label);
    }
    return trace->names->pdata[function];
}

static void print_row_name(const RkTraceExport *trace, const char *kind, const char *name)
{
    fprintf(trace->out, ",\"name\":\"%s_name\",\"args\":{\"name\":", kind);
    rk_json_print_string(name, trace->out);
    fputs("}}", trace->out);
}

static void name_lane(RkTraceExport *trace, size_t number, RkLane lane)
{
    static const char *const contents[RK_LANES] = {
        [RK_LANE_REGIONS] = "regions", [RK_LANE_STACKS] = "stacks", [RK_LANE_CALLS] = "calls"};
    RkTraceThread *thread = trace->threads->pdata[number];
    const char *own = rk_catalog_text(trace->stacks->catalog, thread->name);
    g_autofree char *name =
        contents[lane] ? g_strdup_printf("%s %" PRId64 " %s", own, thread->tid, contents[lane]) : g_strdup(own);
    rk_trace_begin_event(trace, 'M', thread, lane, 0);
    print_row_name(trace, "thread", name);
    rk_trace_begin_event(trace, 'M', thread, lane, 0);
    fprintf(trace->out, ",\"name\":\"thread_sort_index\",\"args\":{\"sort_index\":%zu}}", number * RK_LANES + lane);
}

void rk_trace_finish(RkTraceExport *trace)
{
    RK_EACH_POINTER (const RkTraceProcess, process, trace->processes) {
        rk_trace_begin_process_event(trace, 'M', process, 0);
        print_row_name(trace, "process", rk_catalog_text(trace->stacks->catalog, process->name));
    }
    for (size_t i = 0; i < trace->threads->len; i++)
        for (RkLane lane = 0; lane < RK_LANES; lane++)
            if (((const RkTraceThread *)trace->threads->pdata[i])->lanes[lane])
                name_lane(trace, i, lane);
    fputs("\n],\"stackFrames\":{", trace->out);
    const RkPaths *paths = trace->stacks->paths;
    for (size_t path = 0; path < rk_paths_count(paths); path++) {
        fprintf(trace->out, "%s\n\"%zu\":{\"name\":%s", path > 0 ? "," : "", path, rk_trace_name(trace, path));
        if (path > 0 && rk_paths_parent(paths, path) != 0)
            fprintf(trace->out, ",\"parent\":\"%u\"", rk_paths_parent(paths, path));
        fputc('}', trace->out);
    }
    fputs("}}\n", trace->out);
}
