#include "experiment/read/gaps_reader.h"

#include "experiment/dataset/gaps.h"

enum {
    WRAPPED_TYPES = 1 << RK_PACKET_HEAP | 1 << RK_PACKET_IO | 1 << RK_PACKET_SYNC | 1 << RK_PACKET_HOLDER |
                    1 << RK_PACKET_DEADLOCK | 1 << RK_PACKET_MPI
};

// Before format 2.0 only warnings told of gaps. In each of these, `after_name` follows the name of the one program that
// it is about, and the reason is in brackets unless it is given here.
static const struct {
    const char *key, *after_name, *reason;
    uint32_t types;
    RkGapExtent extent;
} old_warnings[] = {
    {"no-agent-7", " could only be ", NULL, WRAPPED_TYPES, RK_GAP_SOME}, // under a seccomp filter
    {"no-agent-", " could only be ", NULL, WRAPPED_TYPES, RK_GAP_ALL},
    {"outside_", " could only be ", NULL, WRAPPED_TYPES, RK_GAP_ALL},
    {"own_malloc", " has a malloc ", "it has a malloc of its own", 1 << RK_PACKET_HEAP, RK_GAP_ALL},
    {"io-streams", NULL, "stdio could not be traced", 1 << RK_PACKET_IO, RK_GAP_SOME},
    {"locks_held", NULL, "a thread held more than 32 locks", 1 << RK_PACKET_DEADLOCK, RK_GAP_SOME},
    {"lock_cycles_incomplete", NULL, "its order of locks is too tangled", 1 << RK_PACKET_DEADLOCK, RK_GAP_SOME},
    {"mpi-unseen", NULL, "no call to a shared MPI library", 1 << RK_PACKET_MPI, RK_GAP_ALL},
    {"race-no-sanitizer", NULL, "not built with -fsanitize=thread", 1 << RK_PACKET_RACE, RK_GAP_ALL},
};

typedef struct {
    RkCatalog *catalog;
    RkRecording *recording;
    const RkLog *log;
    const GArray *processes;
} Loading;

static const char *process_name(const RkLog *log, size_t process)
{
    return rk_log_text(log, ((const RkProcessRow *)rk_log_row(log, RK_TABLE_PROCESSES, process))->name);
}

static void add(const Loading *loading, size_t process, const char *name, uint32_t types, RkGapExtent extent,
                const char *reason)
{
    RkGap gap = {g_array_index(loading->processes, uint32_t, process), rk_catalog_add_text(loading->catalog, name),
                 .extent = extent, rk_catalog_add_text(loading->catalog, reason)};
    for (; gap.type < RK_PACKET_TYPES; gap.type++)
        if (types >> gap.type & 1 && loading->recording->files[gap.type].columns)
            g_array_append_val(loading->recording->gaps, gap);
}

static void load_old_warning(const Loading *loading, size_t kind, const char *sentence)
{
    uint32_t types = old_warnings[kind].types;
    if (!old_warnings[kind].after_name) {
        add(loading, 0, "", types, old_warnings[kind].extent, old_warnings[kind].reason);
        return;
    }
    const char *end = strstr(sentence, old_warnings[kind].after_name), *bracket = end ? strchr(end, '(') : NULL;
    if (!end || !(old_warnings[kind].reason || bracket))
        return;
    g_autofree char *name = g_strndup(sentence, end - sentence);
    g_autofree char *reason = g_strdup(old_warnings[kind].reason) ?: g_strndup(bracket + 1, strcspn(bracket + 1, ")"));
    size_t matches = 0, match = 0;
    for (size_t process = 1; process < loading->processes->len; process++) {
        if (g_str_equal(process_name(loading->log, process), name)) {
            matches++;
            match = process;
        }
    }
    add(loading, matches == 1 ? match : 0, name, types, matches == 1 ? old_warnings[kind].extent : RK_GAP_SOME, reason);
}

static void load_old_warnings(const Loading *loading)
{
    const RkLog *log = loading->log;
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = rk_log_size(log, RK_TABLE_WARNINGS); i-- > 1;) {
        const RkWarningRow *row = rk_log_row(log, RK_TABLE_WARNINGS, i);
        const char *key = rk_log_text(log, row->key);
        size_t kind = 0;
        while (kind < G_N_ELEMENTS(old_warnings) && !g_str_has_prefix(key, old_warnings[kind].key))
            kind++;
        if (kind < G_N_ELEMENTS(old_warnings) && g_hash_table_add(keys, (char *)key))
            load_old_warning(loading, kind, rk_log_text(log, row->sentence));
    }
}

static bool lists_gaps(const RkLog *log)
{
    RK_EACH_ROW (RkFeatureRow, row, log, RK_TABLE_FEATURES)
        if (g_str_equal(rk_log_text(log, row->name), RK_GAPS_FEATURE))
            return true;
    return false;
}

static bool has_packets(const RkLog *log, RkPacketType type)
{
    RK_EACH_ROW (RkExtentRow, row, log, RK_TABLE_EXTENTS)
        if (g_str_equal(rk_log_text(log, row->file), rk_schema_packet(type)->name))
            return true;
    return false;
}

static bool is_untraced(const Loading *loading, RkPacketType type)
{
    const GArray *gaps = loading->recording->gaps;
    g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
    RK_EACH (const RkGap, gap, gaps)
        if (gap->type == type && gap->extent == RK_GAP_ALL)
            g_hash_table_add(processes, GSIZE_TO_POINTER(gap->process));
    bool are_all =
        g_hash_table_contains(processes, NULL) || g_hash_table_size(processes) >= MAX(loading->processes->len - 1, 1);
    return are_all && !has_packets(loading->log, type);
}

uint32_t rk_gaps_load(RkCatalog *catalog, RkRecording *recording, const RkLog *log, const GArray *processes)
{
    Loading loading = {catalog, recording, log, processes};
    recording->gaps = g_array_new(false, false, sizeof(RkGap));
    RK_EACH_ROW (RkGapRow, row, log, RK_TABLE_GAPS)
        add(&loading, row->process, process_name(log, row->process),
            1U << rk_schema_find_packet(rk_log_text(log, row->type)),
            (uint64_t)row->extent < RK_GAP_EXTENTS ? row->extent : RK_GAP_SOME, rk_log_text(log, row->reason));
    if (!lists_gaps(log))
        load_old_warnings(&loading);
    uint32_t untraced = 0;
    for (RkPacketType type = 0; recording->gaps->len > 0 && type < RK_PACKET_TYPES; type++)
        untraced |= (uint32_t)is_untraced(&loading, type) << type;
    return untraced;
}
