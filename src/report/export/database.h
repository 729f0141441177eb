// A new SQLite database. After a failure it does nothing more, and tells of that at the end.
#pragma once

#include "base/idioms.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct RkDatabase RkDatabase;

// It is built in the temporary folder, without a name.
RkDatabase *rk_database_new(GError **error);
void rk_database_free(RkDatabase *database);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkDatabase, rk_database_free)

void rk_database_run(RkDatabase *database, const char *sql);

// Fails if anything has.
bool rk_database_check(const RkDatabase *database, GError **error);

// Completes the database, and copies it.
bool rk_database_write(RkDatabase *database, FILE *out, GError **error);

// Belongs to its database.
typedef struct RkSqlTable RkSqlTable;

// `columns` is SQL: "id INTEGER PRIMARY KEY, name TEXT".
RkSqlTable *rk_database_add_table(RkDatabase *database, const char *name, const char *columns);

// Cells are added from left to right and row by row. An undefined number is NULL.
void rk_sql_add_null(RkSqlTable *table);
void rk_sql_add_integer(RkSqlTable *table, int64_t value);
void rk_sql_add_integers(RkSqlTable *table, const int64_t *values, size_t count);
void rk_sql_add_real(RkSqlTable *table, double value);
void rk_sql_add_text(RkSqlTable *table, const char *text);
void rk_sql_add_texts(RkSqlTable *table, const char *const *texts, size_t count);

// Adds cells that equal those above them, which costs nearly nothing.
void rk_sql_repeat(RkSqlTable *table, size_t count);

#define RK_SQL_ADD_INTEGERS(table, ...) rk_sql_add_integers(table, RK_LIST(int64_t, __VA_ARGS__))
#define RK_SQL_ADD_TEXTS(table, ...) rk_sql_add_texts(table, RK_LIST(const char *, __VA_ARGS__))
