#include "experiment/read/joint_log.h"

#include "experiment/base/files.h"
#include "experiment/base/intern.h"
#include "experiment/base/parallel.h"
#include "experiment/format/chunk.h"
#include "experiment/format/directory.h"

// Fewer logs are not worth a thread.
enum { LOGS_FOR_A_THREAD = 8 };

// Each table comes after those that it refers to.
static const RkTableId common_tables[] = {RK_TABLE_OBJECTS, RK_TABLE_SITES,   RK_TABLE_FRAMES,
                                          RK_TABLE_STACKS,  RK_TABLE_SPLICES, RK_TABLE_SOURCES};

struct RkJoiner {
    RkTexts texts;
    GHashTable *sites;
    RkPairs *stacks;
    GHashTable *rare_rows; // of the other tables, by table and contents
    GArray *is_named;      // by site
};

// For each table that can be referred to, the new number of each row; or NULL if they stay.
typedef GArray *Moves[RK_TABLE_NONE + 1];

#define NUMBER(numbers, row) g_array_index(numbers, uint32_t, row)

GArray *rk_numbers_new(size_t count)
{
    return g_array_set_size(g_array_sized_new(false, true, sizeof(uint32_t), count), count);
}

GArray *rk_numbers_chain(const GArray *first, GArray *then)
{
    if (!first || !then)
        return then ? g_array_ref(then) : NULL;
    GArray *numbers = rk_numbers_new(first->len);
    for (size_t i = 0; i < first->len; i++)
        NUMBER(numbers, i) = NUMBER(then, NUMBER(first, i));
    return numbers;
}

void rk_numbering_clear(RkNumbering *numbering)
{
    g_clear_pointer(&numbering->texts, g_array_unref);
    g_clear_pointer(&numbering->stacks, g_array_unref);
    g_clear_pointer(&numbering->unspliced_stacks, g_array_unref);
}

static void free_member(void *data)
{
    RkMember *member = data;
    g_free(member->folder);
    g_clear_pointer(&member->log, rk_log_free);
    g_clear_error(&member->failure);
    g_clear_pointer(&member->texts, g_array_unref);
    g_clear_pointer(&member->stacks, g_array_unref);
    g_free(member);
}

static void use_texts(RkLog *log, GPtrArray *texts)
{
    g_ptr_array_unref(log->texts);
    log->texts = g_ptr_array_ref(texts);
}

// Nothing can be joined to it.
static RkJointLog *closed_log_new(void)
{
    return RK_NEW((RkJointLog){rk_log_new(""), g_ptr_array_new_with_free_func(free_member), NULL});
}

RkJointLog *rk_joint_log_new(void)
{
    RkJointLog *joint = closed_log_new();
    joint->joiner = RK_NEW((RkJoiner){
        .sites = rk_wide_pairs_new(),
        .stacks = rk_pairs_new(),
        .rare_rows = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
        .is_named = g_array_new(false, true, sizeof(bool)),
    });
    rk_texts_init(&joint->joiner->texts, NULL);
    use_texts(joint->common, joint->joiner->texts.by_number);
    return joint;
}

void rk_joint_log_free(RkJointLog *joint)
{
    g_ptr_array_unref(joint->members);
    rk_log_free(joint->common);
    if (joint->joiner) {
        rk_texts_clear(&joint->joiner->texts);
        g_hash_table_unref(joint->joiner->sites);
        rk_pairs_free(joint->joiner->stacks);
        g_hash_table_unref(joint->joiner->rare_rows);
        g_array_unref(joint->joiner->is_named);
        g_free(joint->joiner);
    }
    g_free(joint);
}

// Joining

static inline int64_t *move_references(GArray *rows, size_t row, RkTableId table, size_t width, const Moves moves)
{
    int64_t *cells = (int64_t *)rows->data + row * width;
    for (size_t i = 0; i < width; i++)
        if (moves[rk_tables[table].targets[i]])
            cells[i] = NUMBER(moves[rk_tables[table].targets[i]], cells[i]);
    return cells;
}

static uint32_t intern_rare_row(RkJoiner *joiner, RkTableId table, const int64_t *cells, uint32_t next)
{
    int64_t key[RK_TABLE_MAX_COLUMNS + 1] = {[RK_TABLE_MAX_COLUMNS] = table};
    memcpy(key, cells, rk_table_width(table) * sizeof *cells);
    g_autoptr(GBytes) bytes = g_bytes_new(key, sizeof key);
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(joiner->rare_rows, bytes));
    if (number == 0)
        g_hash_table_insert(joiner->rare_rows, g_steal_pointer(&bytes), GUINT_TO_POINTER(next));
    return number ? number : next;
}

static uint32_t intern_row(RkJoiner *joiner, RkTableId table, const int64_t *cells, uint32_t next)
{
    const RkSiteRow *site = (const RkSiteRow *)cells;
    const RkStackRow *stack = (const RkStackRow *)cells;
    if (table == RK_TABLE_SITES)
        return rk_intern_wide_pair(joiner->sites, (uint64_t)site->object << 32 | site->name, site->address, next);
    if (table == RK_TABLE_STACKS)
        return rk_pairs_intern(joiner->stacks, stack->parent, stack->site, next);
    return intern_rare_row(joiner, table, cells, next);
}

static void join_table(RkJointLog *joint, GArray *rows, RkTableId table, Moves moves)
{
    GArray *common = joint->common->tables[table];
    moves[table] = rk_numbers_new(rows->len);
    for (size_t row = 1, width = rk_table_width(table); row < rows->len; row++) {
        const int64_t *cells = move_references(rows, row, table, width, moves);
        NUMBER(moves[table], row) = intern_row(joint->joiner, table, cells, common->len);
        if (NUMBER(moves[table], row) == common->len)
            g_array_append_vals(common, cells, 1);
    }
}

// A site that an earlier recording has named keeps those frames.
static void join_frames(RkJointLog *joint, GArray *rows, const Moves moves)
{
    bool *is_named =
        (bool *)g_array_set_size(joint->joiner->is_named, rk_log_size(joint->common, RK_TABLE_SITES))->data;
    int64_t current = 0;
    bool is_wanted = false;
    for (size_t row = 1, width = rk_table_width(RK_TABLE_FRAMES); row < rows->len; row++) {
        int64_t site = g_array_index(rows, RkFrameRow, row).site;
        if (site != current) {
            current = site;
            is_wanted = !is_named[NUMBER(moves[RK_TABLE_SITES], site)];
            is_named[NUMBER(moves[RK_TABLE_SITES], site)] = true;
        }
        if (is_wanted)
            g_array_append_vals(joint->common->tables[RK_TABLE_FRAMES],
                                move_references(rows, row, RK_TABLE_FRAMES, width, moves), 1);
    }
}

static void chain_in_place(GArray **first, GArray *then)
{
    g_autoptr(GArray) old = *first;
    *first = rk_numbers_chain(old, then);
}

static void move_member(RkMember *member, GPtrArray *texts, const Moves moves)
{
    use_texts(member->log, texts);
    for (RkTableId table = 0; table < RK_TABLES; table++)
        for (size_t row = 1, width = rk_table_width(table); row < rk_log_size(member->log, table); row++)
            move_references(member->log->tables[table], row, table, width, moves);
    if (member->follower == 0) {
        chain_in_place(&member->texts, moves[RK_TABLE_TEXTS]);
        chain_in_place(&member->stacks, moves[RK_TABLE_STACKS]);
    }
}

void rk_joint_log_join(RkJointLog *joint, RkJointLog *later, RkNumbering *moved)
{
    Moves moves = {[RK_TABLE_TEXTS] = rk_numbers_new(later->common->texts->len)};
    for (size_t i = 1; i < later->common->texts->len; i++)
        NUMBER(moves[RK_TABLE_TEXTS], i) = rk_texts_intern(&joint->joiner->texts, later->common->texts->pdata[i]);
    for (const RkTableId *table = common_tables; table < common_tables + G_N_ELEMENTS(common_tables); table++) {
        if (*table == RK_TABLE_FRAMES)
            join_frames(joint, later->common->tables[*table], moves);
        else
            join_table(joint, later->common->tables[*table], *table, moves);
    }
    RK_EACH_POINTER (RkMember, member, later->members) {
        if (member->log)
            move_member(member, joint->common->texts, moves);
        g_ptr_array_add(joint->members, member);
    }
    g_ptr_array_set_free_func(later->members, NULL);
    rk_joint_log_free(later);

    if (moved)
        *moved = (RkNumbering){g_array_ref(moves[RK_TABLE_TEXTS]), g_array_ref(moves[RK_TABLE_STACKS]), NULL};
    for (size_t table = 0; table < G_N_ELEMENTS(moves); table++)
        g_clear_pointer(&moves[table], g_array_unref);
}

// Reading

static int64_t size_of_file(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
}

// Joins the chunks that cursors would read as one. A long run has thousands, and all ranks' are held at once.
static void join_extents(RkMember *member)
{
    g_autoptr(GArray) all = member->log->tables[RK_TABLE_EXTENTS];
    GArray *joined = member->log->tables[RK_TABLE_EXTENTS] = g_array_new(false, true, sizeof(RkExtentRow));
    g_array_set_size(joined, 1);
    size_t lasts[RK_PACKET_TYPES + 1] = {0};
    for (size_t i = 1; i < all->len; i++) {
        const RkExtentRow *row = &g_array_index(all, RkExtentRow, i);
        RkPacketType type = rk_schema_find_packet(rk_log_text(member->log, row->file));
        RkExtentRow *last = &g_array_index(joined, RkExtentRow, lasts[type]);
        if (type < RK_PACKET_TYPES && last->end < row->end && row->end <= member->file_sizes[type] && last->rows > 0 &&
            row->rows > 0 && row->rows <= RK_JOINED_SPAN_ROWS - last->rows)
            *last = (RkExtentRow){row->file, row->end, last->rows + row->rows};
        else
            lasts[type] = g_array_append_vals(joined, row, 1)->len - 1;
    }
}

// The files are measured after the log is read, since a live writer makes them longer first.
static void read_member(RkMember *member)
{
    if (!rk_is_real_folder(member->folder)) {
        rk_fail(&member->failure, RK_EXPERIMENT_ERROR_REFUSED, "%s is not a folder", member->folder);
        return;
    }
    g_autofree char *finished_path = g_build_filename(member->folder, RK_FINISHED_FILE, NULL);
    member->was_finished = lstat(finished_path, &(struct stat){0}) == 0;
    g_autofree char *log_path = g_build_filename(member->folder, RK_LOG_FILE, NULL);
    member->log = rk_log_read(log_path, &member->failure);
    for (size_t i = 1; member->log && i < rk_log_size(member->log, RK_TABLE_COLUMNS); i++) {
        const RkColumnRow *column = rk_log_row(member->log, RK_TABLE_COLUMNS, i);
        RkPacketType type = rk_schema_find_packet(rk_log_text(member->log, column->file));
        if (type < RK_PACKET_TYPES && member->file_sizes[type] == 0)
            member->file_sizes[type] = size_of_file(member->folder, rk_schema_packet(type)->name);
    }
    if (member->log)
        join_extents(member);
}

static RkJointLog *read_one(const char *folder)
{
    RkJointLog *joint = closed_log_new();
    RkMember *member = g_memdup2(&(RkMember){.folder = g_strdup(folder)}, sizeof *member);
    g_ptr_array_add(joint->members, member);
    read_member(member);
    if (!member->log)
        return joint;
    use_texts(joint->common, member->log->texts);
    for (const RkTableId *table = common_tables; table < common_tables + G_N_ELEMENTS(common_tables); table++) {
        GArray *empty = joint->common->tables[*table];
        joint->common->tables[*table] = member->log->tables[*table];
        member->log->tables[*table] = empty;
    }
    return joint;
}

// What one thread reads.
typedef struct {
    const char *const *folders;
    size_t count;
    RkJointLog *joint;
} Block;

static void read_block(void *data, G_GNUC_UNUSED void *unused)
{
    Block *block = data;
    block->joint = rk_joint_log_new();
    for (size_t i = 0; i < block->count; i++)
        rk_joint_log_join(block->joint, read_one(block->folders[i]), NULL);
}

RkJointLog *rk_joint_log_read(const char *const *folders, size_t count)
{
    if (count == 1)
        return read_one(folders[0]);
    size_t block_count = CLAMP(count / LOGS_FOR_A_THREAD, 1, rk_usable_cpus());
    g_autofree Block *blocks = g_new0(Block, block_count);
    for (size_t i = 0; i < block_count; i++) {
        size_t first = count * i / block_count;
        blocks[i] = (Block){folders + first, count * (i + 1) / block_count - first, NULL};
    }
    rk_run_at_once(read_block, blocks, block_count, sizeof *blocks);
    for (size_t i = 1; i < block_count; i++)
        rk_joint_log_join(blocks[0].joint, blocks[i].joint, NULL);
    return blocks[0].joint;
}

// Messages

static void put_tables(const RkLog *log, RkMessage *message)
{
    for (RkTableId table = 0; table < RK_TABLES; table++)
        rk_message_put_array(message, rk_log_size(log, table) > 1 ? log->tables[table] : NULL);
}

static void take_tables(RkLog *log, RkMessage *message)
{
    for (RkTableId table = 0; table < RK_TABLES; table++) {
        GArray *rows = rk_message_take_array(message);
        if (rows) {
            g_array_unref(log->tables[table]);
            log->tables[table] = rows;
        }
    }
}

static void put_member(const RkMember *member, RkMessage *message)
{
    rk_message_put_text(message, member->folder);
    rk_message_put_error(message, member->failure);
    if (member->failure)
        return;
    rk_message_put_number(message, member->was_finished);
    rk_message_put(message, member->file_sizes, sizeof member->file_sizes);
    rk_message_put_text(message, member->log->path);
    rk_message_put_number(message, member->log->is_locked);
    rk_message_put_error(message, member->log->obstacle);
    put_tables(member->log, message);
}

static void take_member(RkMember *member, GPtrArray *texts, RkMessage *message)
{
    member->folder = g_strdup(rk_message_take_text(message));
    member->failure = rk_message_take_error(message);
    if (member->failure)
        return;
    member->was_finished = rk_message_take_number(message);
    memcpy(member->file_sizes, rk_message_take(message, sizeof member->file_sizes), sizeof member->file_sizes);
    member->log = rk_log_new(rk_message_take_text(message));
    member->log->is_locked = rk_message_take_number(message);
    member->log->obstacle = rk_message_take_error(message);
    take_tables(member->log, message);
    use_texts(member->log, texts);
}

void rk_joint_log_put(const RkJointLog *joint, RkMessage *message)
{
    rk_message_put_number(message, joint->common->texts->len);
    for (size_t i = 1; i < joint->common->texts->len; i++)
        rk_message_put_text(message, joint->common->texts->pdata[i]);
    put_tables(joint->common, message);
    rk_message_put_number(message, joint->members->len);
    for (size_t i = 0; i < joint->members->len; i++)
        put_member(joint->members->pdata[i], message);
}

RkJointLog *rk_joint_log_take(RkMessage *message, int follower)
{
    RkJointLog *joint = closed_log_new();
    for (size_t count = rk_message_take_number(message); joint->common->texts->len < count;)
        g_ptr_array_add(joint->common->texts, g_strdup(rk_message_take_text(message)));
    take_tables(joint->common, message);
    for (size_t count = rk_message_take_number(message); joint->members->len < count;) {
        RkMember *member = g_memdup2(&(RkMember){.follower = follower}, sizeof *member);
        take_member(member, joint->common->texts, message);
        g_ptr_array_add(joint->members, member);
    }
    return joint;
}
