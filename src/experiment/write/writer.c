#include "experiment/write/writer.h"

#include "experiment/base/files.h"
#include "experiment/base/intern.h"
#include "experiment/catalog/catalog.h"
#include "experiment/catalog/code_sites.h"
#include "experiment/format/property_source.h"
#include "experiment/write/names_writer.h"
#include "experiment/write/notes_writer.h"
#include "experiment/write/writer_files.h"

#include <config.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <sys/wait.h>

struct RkWriter {
    // Files are made through descriptors, so that the experiment may be moved during the run.
    int experiment_fd;
    int folder_fd;
    mode_t final_mode; // of the folder, or 0
    char *folder;
    RkArchiveMode archive;
    RkArchiver *archiver;
    RkLogWriter *log;
    RkNotesWriter *notes;
    GPtrArray *files;                         // of RkPacketWriter
    RkPacketWriter *packets[RK_PACKET_TYPES]; // those of them that were declared by their properties
    RkOriginRow origin;
    RkCommitRow commit;
    RkPairs *objects;                      // by path and key
    GHashTable *sites;                     // by object and address
    RkPairs *named_sites;                  // by name
    RkPairs *stacks;                       // by parent and site
    GHashTable *gaps;                      // by process and type, and reason
    GArray *stack_rows;                    // of RkStack
    size_t stack_columns[RK_PACKET_TYPES]; // the place of STACKID, plus 1; or 0
    bool has_runtime[RK_RUNTIMES];
    bool keeps_sample_times;
    GArray *code_sites;
    GPtrArray *source_files; // of the sites that came with their lines; interned, and some more than once
    RkLastJob last_job;
    GError *failure;
};

static int64_t elapsed(const RkWriter *writer, int64_t time)
{
    return time - writer->origin.clock;
}

static void describe_machine(RkWriter *writer)
{
    struct utsname machine = {0};
    uname(&machine);
    writer->origin.date = (g_get_real_time() - g_get_monotonic_time()) * 1000 + writer->origin.clock;
    writer->origin.host = rk_writer_text(writer, machine.nodename);
    rk_log_writer_add(writer->log, RK_TABLE_ORIGINS, &writer->origin);

    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *date = g_date_time_format(now, "%F %T %z");
    g_autofree char *folder = g_get_current_dir();
    g_autofree char *system = g_strjoin(" ", machine.sysname, machine.release, machine.machine, NULL);
    rk_writer_set_fact(writer, "started", "Started", date);
    rk_writer_set_fact(writer, "folder", "Folder", folder);
    rk_writer_set_fact(writer, "host", "Host", machine.nodename);
    rk_writer_set_fact(writer, "system", "System", system);
    rk_writer_set_fact(writer, "version", "Recorded by", "Reckon " PACKAGE_VERSION);
}

// Until rk_writer_free. A file system that has no permissions is no reason to fail.
static void keep_others_out(RkWriter *writer, const char *folder)
{
    struct stat status;
    if (stat(folder, &status) == 0 && chmod(folder, status.st_mode & ~(S_IRWXG | S_IRWXO)) == 0)
        writer->final_mode = status.st_mode;
}

static bool start_log(RkWriter *writer, const char *hidden, GError **error)
{
    g_autofree char *path = g_build_filename(writer->folder, RK_LOG_FILE, NULL);
    writer->folder_fd = open(hidden, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int fd = writer->folder_fd < 0
                 ? -1
                 : openat(writer->folder_fd, RK_LOG_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return rk_fail_errno(error, "create", path);
    writer->log = rk_log_writer_new(fd, path);
    writer->notes = rk_notes_writer_new(writer->log);
    describe_machine(writer);
    return rk_writer_commit(writer, writer->origin.clock, error);
}

// The folder is hidden until its log is locked and has a commit, so that no reader sees half a recording.
static bool create_recording(RkWriter *writer, const char *experiment, GError **error)
{
    g_autofree char *recordings = g_build_filename(experiment, RK_RECORDINGS_FOLDER, NULL);
    g_autofree char *host = g_strcanon(g_strdup(g_get_host_name()), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-", '_');
    g_autofree char *rank = writer->origin.ranks ? g_strdup_printf("rank%07d-", (int)writer->origin.rank) : NULL;
    g_autofree char *name = g_strdup_printf("%s%s-%d-%08x", rank ?: "", host, getpid(), g_random_int());
    g_autofree char *hidden = g_strconcat(recordings, "/.", name, NULL);
    writer->folder = g_build_filename(recordings, name, NULL);
    if ((mkdir(recordings, 0777) < 0 && errno != EEXIST) || mkdir(hidden, 0777) < 0)
        return rk_fail_errno(error, "create", writer->folder);
    keep_others_out(writer, hidden);
    return start_log(writer, hidden, error) &&
           (rename(hidden, writer->folder) == 0 || rk_fail_errno(error, "create", writer->folder));
}

RkWriter *rk_writer_new(const char *experiment, int64_t start_time, RkArchiveMode archive, GError **error)
{
    return rk_writer_new_for_rank(experiment, &(RkJob){0}, start_time, archive, error);
}

RkWriter *rk_writer_new_for_rank(const char *experiment, const RkJob *job, int64_t start_time, RkArchiveMode archive,
                                 GError **error)
{
    int experiment_fd = open(experiment, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (experiment_fd < 0) {
        rk_fail_errno(error, "open", experiment);
        return NULL;
    }
    g_autoptr(RkWriter) writer = RK_NEW((RkWriter){
        .experiment_fd = experiment_fd,
        .folder_fd = -1,
        .archive = archive,
        .archiver = rk_archiver_new(experiment_fd, archive != RK_ARCHIVE_OFF),
        .files = g_ptr_array_new_with_free_func((GDestroyNotify)rk_packet_writer_free),
        .origin = {.clock = start_time, .rank = job->rank, .ranks = job->ranks},
        .objects = rk_pairs_new(),
        .sites = rk_wide_pairs_new(),
        .named_sites = rk_pairs_new(),
        .stacks = rk_pairs_new(),
        .gaps = rk_wide_pairs_new(),
        .stack_rows = g_array_set_size(g_array_new(false, true, sizeof(RkStack)), 1),
        .code_sites = g_array_new(false, false, sizeof(RkCodeSite)),
        .source_files = g_ptr_array_new(),
    });
    return create_recording(writer, experiment, error) ? g_steal_pointer(&writer) : NULL;
}

void rk_writer_free(RkWriter *writer)
{
    if (!writer)
        return;
    if (writer->final_mode)
        fchmodat(writer->folder_fd, ".", writer->final_mode, 0);
    if (writer->last_job.run)
        writer->last_job.free(writer->last_job.data);
    rk_archiver_free(writer->archiver);
    g_ptr_array_unref(writer->files);
    g_clear_pointer(&writer->notes, rk_notes_writer_free);
    g_clear_pointer(&writer->log, rk_log_writer_free);
    rk_pairs_free(writer->objects);
    g_hash_table_unref(writer->sites);
    rk_pairs_free(writer->named_sites);
    rk_pairs_free(writer->stacks);
    g_hash_table_unref(writer->gaps);
    g_array_unref(writer->stack_rows);
    g_array_unref(writer->code_sites);
    g_ptr_array_unref(writer->source_files);
    g_clear_error(&writer->failure);
    if (writer->folder_fd >= 0)
        close(writer->folder_fd);
    close(writer->experiment_fd);
    g_free(writer->folder);
    g_free(writer);
}

uint32_t rk_writer_text(RkWriter *writer, const char *text)
{
    return rk_log_writer_text(writer->log, text);
}

uint32_t rk_writer_stack_in(const RkWriter *writer, RkPacketType type, const int64_t *values)
{
    return writer->stack_columns[type] ? values[writer->stack_columns[type] - 1] : 0;
}

void rk_writer_add_tagged(RkWriter *writer, RkPacketType type, int64_t time, uint32_t thread, const int64_t *values,
                          uint32_t stack, const int64_t *tags)
{
    if (writer->failure)
        return;
    int64_t row[RK_CHUNK_COLUMN_LIMIT];
    size_t count = rk_packet_writer_width(writer->packets[type]) - 2;
    memcpy(row, values, count * sizeof *values);
    row[count] = thread;
    row[count + 1] = elapsed(writer, time);
    if (writer->stack_columns[type])
        row[writer->stack_columns[type] - 1] = stack;
    if (tags)
        rk_packet_writer_tag(writer->packets[type], tags);
    rk_packet_writer_add(writer->packets[type], row, &writer->failure);
}

enum { PLAIN_CLOCK_COLUMNS = 10 };
static const char *const runtime_properties[RK_RUNTIMES] = {RK_RUNTIME_PROPERTIES};

void rk_writer_declare_runtime(RkWriter *writer, RkRuntime runtime)
{
    g_assert(!writer->packets[RK_PACKET_CLOCK]);
    writer->has_runtime[runtime] = true;
    rk_writer_add_feature(writer, runtime_properties[runtime]);
}

void rk_writer_declare_sample_times(RkWriter *writer)
{
    g_assert(!writer->packets[RK_PACKET_CLOCK]);
    writer->keeps_sample_times = true;
}

static void declare_clock_packets(RkWriter *writer)
{
    const RkProperty *properties[PLAIN_CLOCK_COLUMNS + 1 + RK_RUNTIMES] = {
        rk_schema_find("STACKID"),   rk_schema_find("MSTATE"),   rk_schema_find("NTICK_USEC"),
        rk_schema_find("CONTENDED"), rk_schema_find("NTICK"),    rk_schema_find("CPUID"),
        rk_schema_find("SYSCALL"),   rk_schema_find("MEASURED"), rk_schema_find("TICK_USEC"),
        rk_schema_find("MERGED"),
    };
    size_t count = PLAIN_CLOCK_COLUMNS;
    if (writer->keeps_sample_times)
        properties[count++] = rk_schema_find("SEENLAG");
    for (size_t i = 0; i < RK_RUNTIMES; i++)
        if (writer->has_runtime[i])
            properties[count++] = rk_schema_find(runtime_properties[i]);
    rk_writer_declare_packets(writer, RK_PACKET_CLOCK, properties, count);
}

void rk_writer_add_clock(RkWriter *writer, const RkClockPacket *packet)
{
    if (!writer->packets[RK_PACKET_CLOCK])
        declare_clock_packets(writer);
    int64_t values[PLAIN_CLOCK_COLUMNS + 1 + RK_RUNTIMES] = {
        packet->stack, packet->state,   packet->microseconds, packet->contended,         packet->ticks,
        packet->cpu,   packet->syscall, packet->measured,     packet->tick_microseconds, packet->merged};
    size_t count = PLAIN_CLOCK_COLUMNS;
    if (writer->keeps_sample_times)
        values[count++] = packet->seen && !packet->measured ? packet->time - packet->seen ?: 1 : 0;
    for (size_t i = 0; i < RK_RUNTIMES; i++)
        if (writer->has_runtime[i])
            values[count++] = packet->runtime_states[i];
    rk_writer_add_tagged(writer, RK_PACKET_CLOCK, packet->time, packet->thread, values, packet->stack, packet->tags);
}

void rk_writer_add_feature(RkWriter *writer, const char *feature)
{
    rk_log_writer_add(writer->log, RK_TABLE_FEATURES, &(RkFeatureRow){rk_writer_text(writer, feature)});
    // A run too short for a packet has the properties all the same.
    if (rk_schema_find_packet(feature) == RK_PACKET_CLOCK && !writer->packets[RK_PACKET_CLOCK])
        declare_clock_packets(writer);
}

RkWriterParts rk_writer_parts(RkWriter *writer)
{
    return (RkWriterParts){writer->folder_fd, &writer->origin.clock, &writer->failure};
}

RkPacketWriter *rk_writer_add_file(RkWriter *writer, const char *name, const RkColumnSpec *columns, size_t count)
{
    if (writer->failure)
        return NULL;
    RkPacketWriter *file =
        rk_packet_writer_new(writer->log, writer->folder_fd, writer->folder, name, columns, count, &writer->failure);
    if (file)
        g_ptr_array_add(writer->files, file);
    return file;
}

// The thread and the time follow the properties, so that what most reports need lies next to the chunk's header.
void rk_writer_declare_packets(RkWriter *writer, RkPacketType type, const RkProperty *const *properties, size_t count)
{
    RkColumnSpec columns[RK_CHUNK_COLUMN_LIMIT];
    // Clock data is what a run of hours collects by default, and is little to read beside a trace.
    bool is_clock = type == RK_PACKET_CLOCK;
    uint8_t lengths = 0;
    for (size_t i = 0; i < count; i++) {
        g_assert(properties[i]->source >= RK_SOURCE_COLUMN && properties[i]->packet_types & 1U << type);
        columns[i] = (RkColumnSpec){properties[i]->name, .is_seldom_read = is_clock};
        if (g_str_equal(properties[i]->name, "NTICK_USEC"))
            lengths = i + 1;
        if (g_str_equal(properties[i]->name, "STACKID"))
            writer->stack_columns[type] = i + 1;
    }
    columns[count++] = (RkColumnSpec){RK_THREAD_COLUMN, .is_seldom_read = is_clock};
    columns[count++] = (RkColumnSpec){RK_TIME_COLUMN, is_clock, .lengths = lengths};
    writer->packets[type] = rk_writer_add_file(writer, rk_schema_packet(type)->name, columns, count);
}

void rk_writer_add_packet(RkWriter *writer, RkPacketType type, int64_t time, uint32_t thread, const int64_t *values)
{
    rk_writer_add_tagged(writer, type, time, thread, values, rk_writer_stack_in(writer, type, values), NULL);
}

void rk_writer_add_splice(RkWriter *writer, uint32_t stack)
{
    rk_log_writer_add(writer->log, RK_TABLE_SPLICES, &(RkSpliceRow){stack});
}

void rk_writer_declare_intervals(RkWriter *writer)
{
    rk_writer_add_feature(writer, RK_INTERVALS_FEATURE);
}

void rk_writer_end_interval(RkWriter *writer, uint32_t thread, int64_t time, const char *name, bool is_last)
{
    rk_log_writer_add(writer->log, RK_TABLE_INTERVALS,
                      &(RkIntervalRow){thread, elapsed(writer, time), rk_writer_text(writer, name), is_last});
}

void rk_writer_declare_collections(RkWriter *writer)
{
    rk_writer_add_feature(writer, RK_COLLECTIONS_FEATURE);
}

void rk_writer_add_collection(RkWriter *writer, uint32_t process, int64_t time, int64_t duration)
{
    rk_log_writer_add(writer->log, RK_TABLE_COLLECTIONS, &(RkCollectionRow){process, elapsed(writer, time), duration});
}

uint32_t rk_writer_add_counter(RkWriter *writer, const char *name, const char *title, RkValueKind kind)
{
    RkCounterRow row = {.name = rk_writer_text(writer, name)};
    row.title = rk_writer_text(writer, title);
    row.unit = rk_writer_text(writer, rk_counter_unit_name(kind));
    return rk_log_writer_add(writer->log, RK_TABLE_COUNTERS, &row) - 1;
}

void rk_writer_restart(RkWriter *writer, int64_t start_time)
{
    writer->origin.date += elapsed(writer, start_time);
    writer->origin.clock = start_time;
    rk_log_writer_add(writer->log, RK_TABLE_ORIGINS, &writer->origin);
}

void rk_writer_set_rank(RkWriter *writer, uint32_t rank, uint32_t ranks)
{
    writer->origin.rank = rank;
    writer->origin.ranks = ranks;
    rk_log_writer_add(writer->log, RK_TABLE_ORIGINS, &writer->origin);
}

void rk_writer_set_fact(RkWriter *writer, const char *key, const char *title, const char *value)
{
    rk_notes_writer_set(writer->notes, RK_TABLE_FACTS, key, title, value);
}

void rk_writer_set_warning(RkWriter *writer, const char *key, const char *sentence)
{
    rk_notes_writer_set(writer->notes, RK_TABLE_WARNINGS, key, NULL, sentence);
}

void rk_writer_set_lost(RkWriter *writer, uint64_t packets)
{
    writer->commit.lost = packets;
}

// Adds the row if the interning table gave its key the next number.
static bool add_if_new(RkWriter *writer, RkTableId table, uint32_t number, const void *row)
{
    bool is_new = number == rk_log_writer_next(writer->log, table);
    if (is_new)
        rk_log_writer_add(writer->log, table, row);
    return is_new;
}

void rk_writer_declare_gaps(RkWriter *writer)
{
    rk_writer_add_feature(writer, RK_GAPS_FEATURE);
}

bool rk_writer_add_gap(RkWriter *writer, uint32_t process, RkPacketType type, RkGapExtent extent, const char *reason)
{
    RkGapRow row = {process, rk_writer_text(writer, rk_schema_packet(type)->name), extent,
                    rk_writer_text(writer, reason)};
    uint32_t gap = rk_intern_wide_pair(writer->gaps, row.reason, (uint64_t)process << 32 | type << 8 | extent,
                                       rk_log_writer_next(writer->log, RK_TABLE_GAPS));
    return add_if_new(writer, RK_TABLE_GAPS, gap, &row);
}

uint32_t rk_writer_add_object(RkWriter *writer, const char *path, const char *build_id, int fd)
{
    struct stat status = {0};
    if (fd >= 0 && (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode)))
        close(g_steal_fd(&fd));
    RkObjectIdentity identity = {path, build_id, status.st_size, rk_modified_time(&status)};
    RkObjectRow row = {rk_writer_text(writer, path), rk_writer_text(writer, build_id), identity.size,
                       identity.modified};
    g_autofree char *key = rk_object_key(&identity);
    uint32_t object = rk_pairs_intern(writer->objects, row.path, rk_writer_text(writer, key),
                                      rk_log_writer_next(writer->log, RK_TABLE_OBJECTS));
    if (add_if_new(writer, RK_TABLE_OBJECTS, object, &row))
        rk_archiver_add(writer->archiver, &identity, fd);
    else if (fd >= 0)
        close(fd);
    return object;
}

uint32_t rk_writer_site(RkWriter *writer, uint32_t object, uint64_t address)
{
    uint32_t site =
        rk_intern_wide_pair(writer->sites, object, address, rk_log_writer_next(writer->log, RK_TABLE_SITES));
    if (add_if_new(writer, RK_TABLE_SITES, site, &(RkSiteRow){.object = object, .address = address}) && object != 0)
        g_array_append_vals(writer->code_sites, &(RkCodeSite){object, site, address}, 1);
    return site;
}

uint32_t rk_writer_named_site(RkWriter *writer, const char *name)
{
    RkSiteRow row = {.name = rk_writer_text(writer, name)};
    uint32_t site = rk_pairs_intern(writer->named_sites, 0, row.name, rk_log_writer_next(writer->log, RK_TABLE_SITES));
    add_if_new(writer, RK_TABLE_SITES, site, &row);
    return site;
}

uint32_t rk_writer_add_site(RkWriter *writer, uint32_t object, uint64_t key)
{
    return rk_log_writer_add(writer->log, RK_TABLE_SITES, &(RkSiteRow){.object = object, .address = key});
}

void rk_writer_name_site(RkWriter *writer, uint32_t site, const char *symbol)
{
    rk_log_writer_add(writer->log, RK_TABLE_FRAMES,
                      &(RkFrameRow){.site = site, .symbol = rk_writer_text(writer, symbol)});
}

void rk_writer_name_line(RkWriter *writer, uint32_t site, const char *function, const char *file, uint32_t line)
{
    RkFrameRow row = {.site = site, .symbol = rk_writer_text(writer, function), .line = line};
    row.file = row.line_file = rk_writer_text(writer, file);
    rk_log_writer_add(writer->log, RK_TABLE_FRAMES, &row);
    if (g_path_is_absolute(file))
        g_ptr_array_add(writer->source_files, (void *)g_intern_string(file));
}

uint32_t rk_writer_stack(RkWriter *writer, uint32_t parent, uint32_t site)
{
    uint32_t stack = rk_pairs_intern(writer->stacks, parent, site, rk_log_writer_next(writer->log, RK_TABLE_STACKS));
    if (add_if_new(writer, RK_TABLE_STACKS, stack, &(RkStackRow){parent, site}))
        g_array_append_vals(writer->stack_rows, &(RkStack){parent, site}, 1);
    return stack;
}

uint32_t rk_writer_pop_site(const RkWriter *writer, uint32_t *stack)
{
    RkStack row = g_array_index(writer->stack_rows, RkStack, *stack);
    *stack = row.parent;
    return row.site;
}

uint32_t rk_writer_add_process(RkWriter *writer, const RkProcessInfo *process)
{
    RkProcessRow row = {process->pid, process->parent_pid, rk_writer_text(writer, process->name),
                        rk_writer_text(writer, process->command_line), elapsed(writer, process->start_time)};
    return rk_log_writer_add(writer->log, RK_TABLE_PROCESSES, &row);
}

void rk_writer_end_process(RkWriter *writer, uint32_t process, int64_t time)
{
    rk_log_writer_add(writer->log, RK_TABLE_PROCESS_ENDS, &(RkEndRow){process, elapsed(writer, time)});
}

uint32_t rk_writer_add_thread(RkWriter *writer, uint32_t process, int32_t tid, const char *name, int64_t start_time)
{
    return rk_log_writer_add(writer->log, RK_TABLE_THREADS,
                             &(RkThreadRow){process, tid, rk_writer_text(writer, name), elapsed(writer, start_time)});
}

void rk_writer_set_title(RkWriter *writer, uint32_t process, const char *title)
{
    rk_log_writer_add(writer->log, RK_TABLE_PROCESS_TITLES, &(RkTitleRow){process, rk_writer_text(writer, title)});
}

void rk_writer_rename_thread(RkWriter *writer, uint32_t thread, const char *name)
{
    rk_log_writer_add(writer->log, RK_TABLE_THREAD_NAMES, &(RkThreadNameRow){thread, rk_writer_text(writer, name)});
}

void rk_writer_end_thread(RkWriter *writer, uint32_t thread, int64_t time)
{
    rk_log_writer_add(writer->log, RK_TABLE_THREAD_ENDS, &(RkEndRow){thread, elapsed(writer, time)});
}

int64_t rk_writer_size(const RkWriter *writer)
{
    int64_t size = rk_log_writer_size(writer->log);
    for (size_t i = 0; i < writer->files->len; i++)
        size += rk_packet_writer_size(writer->files->pdata[i]);
    return size;
}

void rk_writer_set_exit(RkWriter *writer, int wait_status)
{
    RkExitRow row = {
        .code = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 0,
        .signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0,
    };
    rk_log_writer_add(writer->log, RK_TABLE_EXITS, &row);
}

// Packets reach their files before the log mentions them.
bool rk_writer_commit(RkWriter *writer, int64_t time, GError **error)
{
    for (size_t i = 0; i < writer->files->len && !writer->failure; i++)
        rk_packet_writer_flush(writer->files->pdata[i], &writer->failure);
    writer->commit.time = elapsed(writer, time);
    rk_notes_writer_flush(writer->notes, &writer->commit);
    if (!writer->failure && rk_log_writer_commit(writer->log, &writer->commit, &writer->failure))
        return true;
    g_propagate_error(error, g_error_copy(writer->failure));
    return false;
}

// Thousands of ranks would read the same debug information, and store the same names.
static RkNaming choose_naming(const RkWriter *writer)
{
    enum { MOST_RANKS_THAT_NAME = 16 };
    if (writer->archive == RK_ARCHIVE_SOURCES)
        return RK_NAME_ALL_AND_COPY_SOURCES;
    if (writer->archive == RK_ARCHIVE_OFF || writer->origin.ranks <= MOST_RANKS_THAT_NAME)
        return RK_NAME_ALL;
    return writer->origin.rank == 0 ? RK_NAME_UNARCHIVED_AND_NOTE_SOURCES : RK_NAME_UNARCHIVED;
}

void rk_writer_set_last_job(RkWriter *writer, RkLastJob job)
{
    g_assert(!writer->last_job.run);
    writer->last_job = job;
}

bool rk_writer_finish(RkWriter *writer, int64_t time, const char *cut_short, GError **error)
{
    writer->commit.stage = RK_STAGE_ENDED;
    writer->commit.cut_short = rk_writer_text(writer, cut_short);
    if (!rk_writer_commit(writer, time, error))
        return false;

    RkNamesWriter *names = rk_names_look_up(writer->archiver, writer->code_sites, choose_naming(writer));
    if (writer->last_job.run)
        writer->last_job.run(writer->last_job.data);
    rk_names_write(names, writer->log, writer->source_files);
    writer->commit.stage = RK_STAGE_NAMED;
    if (!rk_writer_commit(writer, time, error))
        return false;

    g_auto(RkFd) mark = openat(writer->folder_fd, RK_FINISHED_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    return mark >= 0 || rk_fail_errno(error, "finish", writer->folder);
}
