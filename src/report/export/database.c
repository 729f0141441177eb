#include "report/export/database.h"

#include "experiment/base/files.h"
#include "report/base/error.h"
#include "report/render/text.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sqlite3.h>

enum { BLOCK_SIZE = 1 << 18 };

struct RkDatabase {
    sqlite3 *handle;
    int fd;
    GPtrArray *tables;
    char *failure; // the first
};

struct RkSqlTable {
    RkDatabase *database;
    sqlite3_stmt *insert;
    int width, filled;
};

static void note(RkDatabase *database, bool is_done)
{
    if (!is_done && !database->failure)
        database->failure = g_strdup(sqlite3_errmsg(database->handle));
}

static void free_table(void *table)
{
    sqlite3_finalize(((RkSqlTable *)table)->insert);
    g_free(table);
}

RkDatabase *rk_database_new(GError **error)
{
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp("reckon-XXXXXX", &path, error);
    if (fd < 0)
        return NULL;
    RkDatabase *database = RK_NEW((RkDatabase){.fd = fd, .tables = g_ptr_array_new_with_free_func(free_table)});
    note(database,
         sqlite3_open_v2(path, &database->handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) == SQLITE_OK);
    unlink(path);
    // Only a journal would need the name.
    rk_database_run(database, "PRAGMA page_size = 32768; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
    return database;
}

void rk_database_free(RkDatabase *database)
{
    g_ptr_array_unref(database->tables);
    sqlite3_close(database->handle);
    close(database->fd);
    g_free(database->failure);
    g_free(database);
}

void rk_database_run(RkDatabase *database, const char *sql)
{
    if (!database->failure)
        note(database, sqlite3_exec(database->handle, sql, NULL, NULL, NULL) == SQLITE_OK);
}

bool rk_database_check(const RkDatabase *database, GError **error)
{
    return !database->failure ||
           rk_refuse(error, "cannot build the database in %s (TMPDIR): %s", g_get_tmp_dir(), database->failure);
}

bool rk_database_write(RkDatabase *database, FILE *out, GError **error)
{
    rk_database_run(database, "COMMIT");
    g_autofree char *block = g_malloc(BLOCK_SIZE);
    ssize_t size = 0;
    for (uint64_t offset = 0; !database->failure && (size = rk_read_at(database->fd, offset, block, BLOCK_SIZE)) > 0;
         offset += size) {
        fwrite(block, 1, size, out);
        // What has been copied need never reach the disk.
        fallocate(database->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, size);
    }
    if (size < 0)
        database->failure = g_strdup(g_strerror(errno));
    return rk_database_check(database, error);
}

static sqlite3_stmt *prepare(RkDatabase *database, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    note(database, sqlite3_prepare_v2(database->handle, sql, -1, &statement, NULL) == SQLITE_OK);
    return statement;
}

RkSqlTable *rk_database_add_table(RkDatabase *database, const char *name, const char *columns)
{
    g_autofree char *create = g_strdup_printf("CREATE TABLE %s (%s)", name, columns);
    rk_database_run(database, create);
    g_autofree char *select = g_strconcat("SELECT * FROM ", name, NULL);
    sqlite3_stmt *all = prepare(database, select);
    RkSqlTable *table = RK_NEW((RkSqlTable){database, .width = sqlite3_column_count(all)});
    sqlite3_finalize(all);

    g_autoptr(GString) insert = g_string_new(NULL);
    g_string_printf(insert, "INSERT INTO %s VALUES (?", name);
    for (int i = 1; i < table->width; i++)
        g_string_append(insert, ", ?");
    table->insert = prepare(database, g_string_append_c(insert, ')')->str);
    g_ptr_array_add(database->tables, table);
    return table;
}

// A statement keeps its values from one row to the next.
void rk_sql_repeat(RkSqlTable *table, size_t count)
{
    table->filled += (int)count;
    if (table->filled < table->width)
        return;
    if (!table->database->failure)
        note(table->database, sqlite3_step(table->insert) == SQLITE_DONE);
    sqlite3_reset(table->insert);
    table->filled = 0;
}

static void end_cell(RkSqlTable *table, int status)
{
    note(table->database, status == SQLITE_OK);
    rk_sql_repeat(table, 1);
}

void rk_sql_add_null(RkSqlTable *table)
{
    end_cell(table, sqlite3_bind_null(table->insert, table->filled + 1));
}

void rk_sql_add_integer(RkSqlTable *table, int64_t value)
{
    end_cell(table, sqlite3_bind_int64(table->insert, table->filled + 1, value));
}

void rk_sql_add_integers(RkSqlTable *table, const int64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        rk_sql_add_integer(table, values[i]);
}

void rk_sql_add_real(RkSqlTable *table, double value)
{
    if (isfinite(value))
        end_cell(table, sqlite3_bind_double(table->insert, table->filled + 1, value));
    else
        rk_sql_add_null(table);
}

void rk_sql_add_text(RkSqlTable *table, const char *text)
{
    g_autofree char *valid = g_utf8_validate(text, -1, NULL) ? NULL : rk_text_valid(text);
    end_cell(table, sqlite3_bind_text(table->insert, table->filled + 1, valid ? valid : text, -1, SQLITE_TRANSIENT));
}

void rk_sql_add_texts(RkSqlTable *table, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        rk_sql_add_text(table, texts[i]);
}
