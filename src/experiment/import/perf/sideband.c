// Follows the records that tell how processes, threads and mappings change, and what was lost.
#include "experiment/import/perf/import.h"

#define DELETED " (deleted)"

static bool is_anonymous(const char *path)
{
    static const char *const starts[] = {"//anon",  "/dev/zero", "/anon_hugepage", "/SYSV",
                                         "/memfd:", "[heap]",    "[stack",         "[anon"};
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
        if (g_str_has_prefix(path, starts[i]))
            return true;
    return !*path;
}

static void map_in_kernel(RkPerfImport *import, RkPerfMapping *mapping, const RkPerfFileIdentity *identity)
{
    RkPerfObjects *objects = &import->objects;
    if (!g_str_has_prefix(identity->path, RK_KERNEL_PATH)) {
        mapping->object = rk_perf_objects_add(objects, RK_OBJECT_MODULE, identity, mapping->start);
        rk_perf_maps_add(&import->kernel_maps, mapping, &import->census);
    } else if (!objects->kernel->number) {
        // Its name ends with that of a symbol, whose address takes the place of the offset.
        const char *listed = g_hash_table_lookup(import->header->build_ids, RK_KERNEL_PATH);
        objects->kernel_reference = g_string_chunk_insert(objects->texts, identity->path + strlen(RK_KERNEL_PATH));
        objects->kernel->base = *objects->kernel_reference ? mapping->offset : 0;
        objects->kernel->identity.build_id =
            g_string_chunk_insert(objects->texts, listed && !*identity->build_id ? listed : identity->build_id);
    }
}

static void map_in_process(RkPerfImport *import, RkImportedProcess *process, RkPerfMapping *mapping,
                           RkPerfFileIdentity identity)
{
    bool is_generated =
        is_anonymous(identity.path) &&
        (import->header->is_hiperf || !g_hash_table_contains(import->objects.embedded_files, identity.path));
    g_autofree char *path = is_generated ? g_strdup_printf("/tmp/perf-%d.map", process->pid) : g_strdup(identity.path);
    if (g_str_has_suffix(path, DELETED) && !g_hash_table_contains(import->header->build_ids, path))
        path[strlen(path) - strlen(DELETED)] = '\0';
    if (is_generated)
        identity = (RkPerfFileIdentity){.build_id = ""};
    // A 32-bit process has another vdso than the one that perf notes down.
    bool is_other_vdso =
        g_str_equal(path, RK_VDSO_PATH) && mapping->end <= UINT32_MAX && strstr(import->header->machine, "64");
    identity.path = is_other_vdso ? "[vdso32]" : path;
    if (g_str_equal(path, RK_VDSO_PATH))
        mapping->offset = 0;
    mapping->object =
        rk_perf_objects_add(&import->objects, is_generated ? RK_OBJECT_GENERATED : RK_OBJECT_FILE, &identity, 0);
    rk_perf_maps_add(&process->maps, mapping, &import->census);
}

static void add_mapping(RkPerfImport *import, const RkPerfRecord *record, RkBytes *fields)
{
    RkPerfMmap made = rk_perf_read_mmap(fields, record->type, record->misc);
    RkPerfMapping mapping = {made.start, made.end, made.offset, NULL};
    g_autofree char *build_id = rk_build_id_text(made.build_id.at, rk_bytes_left(made.build_id));
    RkPerfFileIdentity identity = {.path = made.path,
                                   .build_id = build_id,
                                   .device = made.device,
                                   .inode = made.inode,
                                   .generation = made.generation};
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (fields->failed || record->misc & PERF_RECORD_MISC_MMAP_DATA || mode > PERF_RECORD_MISC_USER)
        return;
    if (mode == PERF_RECORD_MISC_KERNEL)
        map_in_kernel(import, &mapping, &identity);
    else
        map_in_process(import, rk_perf_tasks_thread(import->tasks, made.pid, made.pid, import->now)->process, &mapping,
                       identity);
}

// The kernel has made code, such as a BPF program.
static void add_kernel_symbol(RkPerfImport *import, RkBytes *fields)
{
    uint64_t start = rk_bytes_u64(fields), size = rk_bytes_u32(fields);
    uint16_t type = rk_bytes_unsigned(fields, sizeof type), flags = rk_bytes_unsigned(fields, sizeof flags);
    const char *name = rk_bytes_text(fields);
    if (fields->failed || flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
        return;
    g_autofree char *path = g_strdup_printf("[%s]", name);
    RkPerfFileIdentity identity = {.path = path, .build_id = ""};
    RkPerfObject *object = rk_perf_objects_add(&import->objects, RK_OBJECT_GENERATED, &identity, 0);
    if (!object->symbols)
        object->symbols = rk_symbol_list_new();
    rk_symbol_list_add(object->symbols, start, size, name);
    rk_perf_maps_add(&import->kernel_maps, &(RkPerfMapping){start, start + size, 0, object}, &import->census);
}

static void rename_thread(RkPerfImport *import, const RkPerfRecord *record, RkBytes *fields)
{
    RkPerfComm comm = rk_perf_read_comm(fields);
    RkImportedThread *thread = rk_perf_tasks_thread(import->tasks, comm.pid, comm.tid, import->now);
    RkCatalog *catalog = rk_dataset_edit_catalog(import->dataset);
    RkText text = rk_catalog_add_text(catalog, comm.name);
    // Old kernels do not tell an exec from a change of name. Either way, earlier samples keep the earlier name.
    const RkPerfEvent *first = import->header->events->pdata[0];
    bool may_be_exec = comm.pid == comm.tid && !first->attr.mmap2;
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
        thread = rk_perf_tasks_exec(import->tasks, thread, false, import->now);
    else if (may_be_exec && thread->row && thread->name && thread->name != text && thread->process->living_threads == 1)
        thread = rk_perf_tasks_exec(import->tasks, thread, true, import->now);
    thread->name = text;
    // hiperf gives a program's whole path.
    if (may_be_exec || (comm.pid == comm.tid && !thread->process->name))
        thread->process->name =
            rk_catalog_add_text(catalog, *comm.name == '/' ? strrchr(comm.name, '/') + 1 : comm.name);
}

static void fork_or_exit(RkPerfImport *import, const RkPerfRecord *record, RkBytes *fields)
{
    RkPerfFork ids = rk_perf_read_fork(fields);
    if (record->type == PERF_RECORD_FORK) {
        const RkImportedThread *parent =
            rk_perf_tasks_thread(import->tasks, ids.parent_pid, ids.parent_tid, import->now);
        rk_perf_tasks_fork(import->tasks, parent, ids.pid, ids.tid, !(record->misc & PERF_RECORD_MISC_FORK_EXEC),
                           import->now);
        return;
    }
    RkImportedThread *thread = rk_perf_tasks_thread(import->tasks, ids.pid, ids.tid, import->now);
    rk_perf_tasks_exit(import->tasks, thread, import->now);
    if (!thread->process->parent_pid && ids.parent_pid != ids.pid)
        thread->process->parent_pid = ids.parent_pid;
}

static void add_up(uint64_t *total, uint64_t count)
{
    *total += MIN(count, INT64_MAX - *total);
}

bool rk_perf_apply_sideband(RkPerfImport *import, const RkPerfRecord *record)
{
    enum { DROPPED_BY_FILTER = 1 << 15 };
    RkBytes fields = record->body;
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        add_mapping(import, record, &fields);
        break;
    case PERF_RECORD_KSYMBOL:
        add_kernel_symbol(import, &fields);
        break;
    case PERF_RECORD_COMM:
        rename_thread(import, record, &fields);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        fork_or_exit(import, record, &fields);
        break;
    case PERF_RECORD_LOST:
        add_up(&import->lost_records, rk_perf_read_lost(&fields));
        break;
    case PERF_RECORD_LOST_SAMPLES:
        add_up(&import->lost_samples, record->misc & DROPPED_BY_FILTER ? 0 : rk_bytes_u64(&fields));
        break;
    case PERF_RECORD_THROTTLE:
        import->throttles++;
        break;
    default:
        break;
    }
    return !fields.failed;
}
